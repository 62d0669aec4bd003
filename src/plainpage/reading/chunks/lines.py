"""The places to cut a paragraph, listing or row that is too long for one chunk."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

from plainpage.model.tree import ATOMIC, CODE, Cell, Span
from plainpage.reading.ruler import Ruler

_PAUSES = [
    re.compile(pause)
    for pause in (r"\n\n+", r"\n", r"[.!?][\"”’)]? (?![a-z])|[。！？]", r"[ ，、]")
]
_SIGN = re.compile(r"\W")


class Line:
    """A unit's text, with the offsets of its page's ruler."""

    def __init__(self, unit: Ruler, start: int) -> None:
        self.start = start
        leaves = list(_leaves(unit, start))
        self._starts = [at for at, _ in leaves]
        self._leaves = [leaf for _, leaf in leaves]
        self._cells = [start + at for at in unit.starts] if type(unit.value) is list else []
        self.text = "".join([leaf.text.ljust(leaf.length) for leaf in self._leaves])
        self._prose = "".join(map(_without_inner_pauses, self._leaves))

    def cuts(self, start: int, end: int) -> Sequence[int]:
        """The best kind that lies within a stretch; none inside an image or a formula."""
        if found := _within(self._cells, start, end) or self._at(_PAUSES, self._prose, start, end):
            return found
        if found := _within(self._starts, start, end):
            return found
        leaf = self._leaves[bisect_right(self._starts, start) - 1].value
        if type(leaf) is Span and leaf.marks & ATOMIC:
            return []
        return self._at([*_PAUSES, _SIGN], self.text, start, end) or range(start + 1, end)

    def is_one_style(self, start: int, end: int) -> bool:
        return not _within(self._starts, start, end)

    def plain(self, start: int, end: int) -> str:
        """A stretch without its markup. Targets follow their words, so that nothing is lost."""
        within = slice(bisect_right(self._starts, start) - 1, bisect_left(self._starts, end))
        parts, cells = [], set(_within(self._cells, start, end))
        for at, leaf in zip(self._starts[within], self._leaves[within], strict=True):
            parts.append(" | " * (at in cells) + leaf.text[max(start - at, 0) : end - at])
            if type(span := leaf.value) is Span:
                parts += [f" ({url})" for url in (span.source, span.link) if url]
        return "".join(parts).strip()

    def _at(self, pauses: list[re.Pattern[str]], text: str, start: int, end: int) -> list[int]:
        for pause in pauses:
            matches = pause.finditer(text, start - self.start, end - self.start)
            if found := [at for match in matches if (at := self.start + match.end()) < end]:
                return found
        return []


def _within(offsets: list[int], start: int, end: int) -> list[int]:
    return offsets[bisect_right(offsets, start) : bisect_left(offsets, end)]


def _leaves(ruler: Ruler, start: int) -> Iterator[tuple[int, Ruler]]:
    if not ruler.children:
        yield start, ruler
    for child, at in zip(ruler.children, ruler.starts, strict=False):
        yield from _leaves(child, start + at)


def _without_inner_pauses(leaf: Ruler) -> str:
    value = leaf.value
    is_whole = type(value) is Span and (value.link or value.marks & (ATOMIC | CODE))
    return "X" * leaf.length if is_whole or type(value) is Cell else leaf.text.ljust(leaf.length)
