"""Cut a page at its weakest bond, and each half again, until every piece fits.

Where a stretch is cut does not depend on how long its paragraphs are. So an edit moves no cut
outside the piece that holds it, whereas filling one chunk after another would move all later ones.
"""

import re
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import accumulate, pairwise
from typing import NamedTuple

from plainpage.model.options import invalid
from plainpage.model.tree import ATOMIC, CODE, Block, Cell, Paragraph, Span
from plainpage.model.writers.markdown import write_markdown
from plainpage.reading.chunks.units import AFTER_TITLE, Bond, Unit, units_of
from plainpage.reading.fragments import Notes
from plainpage.reading.nodes import Node, padded_text

# Shares of the size:
_SMALL = 1 / 4
_LONGEST_TITLES = _LONGEST_NOTE = 1 / 2
_MOSTLY_MARKUP = 3 / 4
_SURELY_OVER = 1.5
"""Tokens do not add up exactly. Past this, a stretch is not even written."""

_MAX_OUTER_TITLES = 32
_MANY_CUTS = 32
_KEY_CHARS = 40
_PAUSES = [
    re.compile(p) for p in (r"\n\n+", r"\n", r"[.!?][\"”’)]? (?![a-z])|[。！？]", r"[ ，、]")
]
_SIGN = re.compile(r"\W")


class Piece(NamedTuple):
    start: int
    end: int
    text: str
    is_plain: bool = False
    """It has lost its markup, so it cannot be written again with a neighbour."""


class Splitter:
    def __init__(
        self, root: Node, earlier_headings: Sequence[Block], size: int, length: Callable[[str], int]
    ) -> None:
        self._root, self._size, self._length = root, size, length
        self._notes = Notes(root, links=False)
        self._units = units_of(root, earlier_headings)
        self._starts = [*(unit.node.start for unit in self._units), root.end]
        self._note = cache(partial(self._written, share=_LONGEST_NOTE))
        of_nothing = length("")
        self._totals = [0, *accumulate(length(u.node.text) - of_nothing for u in self._units)]

    def pieces(self, apart: bool = False) -> list[Piece]:
        """With `apart`, no two sections, or pages of a PDF, share one."""
        openings = [at for at, u in enumerate(self._units) if apart and u.bond < Bond.ANCHOR]
        bounds = sorted({0, *openings, len(self._units)})
        return [piece for first, end in pairwise(bounds) for piece in self._between(first, end)]

    def units_in(self, start: int, end: int) -> list[Unit]:
        return self._units[bisect_right(self._starts, start) - 1 : bisect_left(self._starts, end)]

    def _between(self, first: int, end: int) -> list[Piece]:
        """The pieces of `units[first:end]`."""
        if whole := self._whole(first, end):
            return [whole]
        units, last = self._units, end - 1
        weakest = min((unit.bond for unit in units[first + 1 : end]), default=AFTER_TITLE)
        # A section or an entry that fits stays whole, even if the heading above it must go.
        # A longer run is an index. Taking a chunk at a time off its end would be quadratic.
        for at in range(first + 1, min(end, first + 1 + _MAX_OUTER_TITLES)):
            if not units[at - 1].is_title:
                break
            if weakest > units[at].ends_at > 0 and (rest := self._whole(at, end)):
                return [*self._between(first, at), rest]
        start, node = self._starts[first], units[last].node
        if weakest >= AFTER_TITLE and self._is_within(start, node.start, _LONGEST_TITLES):
            return self._inside(first, last, _LongUnit(node), start, node.end)
        cuts = [at for at in range(first + 1, end) if units[at].bond == weakest]
        cut = _choose(cuts, lambda at: units[at].node.text[:_KEY_CHARS])
        return self._joined(self._between(first, cut), self._between(cut, end))

    def _whole(self, first: int, end: int) -> Piece | None:
        is_over = self._is_over(first, end)
        return None if is_over else self._fitting(self._starts[first], self._starts[end])

    def _is_over(self, first: int, end: int) -> bool:
        return self._totals[end] - self._totals[first] > _SURELY_OVER * self._size

    def _is_within(self, start: int, end: int, share: float) -> bool:
        return start == end or self._written(start, end, share) is not None

    def _written(self, start: int, end: int, share: float) -> str | None:
        """The Markdown of a stretch, if it is within this share of the size."""
        header = self._units[bisect_right(self._starts, start) - 1].header
        if header is not None and self._is_over(header, header + 1):
            return None  # or a vast header would be written again for every row
        text = write_markdown(self._root.take(start, end))
        return text if self._length(text) <= share * self._size else None

    def _fitting(self, start: int, end: int) -> Piece | None:
        """With the notes that it cites. Only a small stretch gives up a note for lack of room."""
        if (own := self._written(start, end, 1)) is None:
            return None
        text = own
        for stretch in self._notes.cited_in(own, start, end):
            if not (note := self._note(*stretch)):
                continue
            if self._length(longer := f"{text}\n\n{note}") <= self._size:
                text = longer
            elif self._length(own) > _SMALL * self._size:
                return None
        return Piece(start, end, text)

    def _inside(
        self, first: int, last: int, unit: "_LongUnit", start: int, end: int
    ) -> list[Piece]:
        """A stretch of unit `last`. It may begin with the titles from unit `first` on."""
        own = max(start, unit.start)
        size = (self._totals[last + 1] - self._totals[last]) * (end - own) / len(unit.text)
        if size <= 2 * _SURELY_OVER * self._size and (whole := self._fitting(start, end)):
            return [whole]
        is_hopeless = unit.is_one_style(own, end) and not self._is_within(
            own, own + 1, _MOSTLY_MARKUP
        )
        if is_hopeless or not (cuts := unit.cuts(own, end)):
            titles = self._between(first, last) if start < own else []
            return [*titles, *(Piece(own, end, text, True) for text in self._plain(unit, own, end))]
        cut = _choose(cuts, lambda at: unit.text[at - unit.start : at - unit.start + _KEY_CHARS])
        return self._joined(
            self._inside(first, last, unit, start, cut), self._inside(first, last, unit, cut, end)
        )

    def _plain(self, unit: "_LongUnit", start: int, end: int) -> list[str]:
        """A link or a table's header leaves no room. Give up the markup, and never the text."""
        blocks = [Paragraph([Span(text := unit.plain(start, end))])]
        if self._root.value == blocks:
            raise invalid("size", f"is too small: {self._size:,} has no room for {text[:20]!r}")
        pieces = Splitter(Node(blocks), (), self._size, self._length).pieces() if text else []
        return [piece.text for piece in pieces]

    def _joined(self, left: list[Piece], right: list[Piece]) -> list[Piece]:
        """A small side joins the piece beside it, if there is room."""
        if not (left and right) or left[-1].is_plain or right[0].is_plain:
            return left + right
        lone = [side[0].text for side in (left, right) if len(side) == 1]
        is_small = len(lone) == 1 and self._length(lone[0]) < _SMALL * self._size
        if is_small and (both := self._fitting(left[-1].start, right[0].end)):
            return [*left[:-1], both, *right[1:]]
        return left + right


def _choose(cuts: Sequence[int], words_at: Callable[[int], str]) -> int:
    """One near the middle. Among many, the words decide, so that an insertion seldom moves it."""
    if len(cuts) < _MANY_CUTS:
        return cuts[len(cuts) // 2]
    middle = cuts[len(cuts) * 3 // 8 : len(cuts) * 5 // 8]
    return min(middle, key=lambda at: zlib.crc32(words_at(at).encode(errors="replace")))


class _LongUnit:
    """A paragraph, listing or row that is too long for one chunk, and the places to cut it."""

    def __init__(self, node: Node) -> None:
        self.start, self.text = node.start, padded_text(node.value)
        self._leaves = [
            leaf for part in node.children or [node] for leaf in part.children or [part]
        ]
        self._starts = [leaf.start for leaf in self._leaves]
        self._cells = [cell.start for cell in node.children if type(cell.value) is Cell]
        self._prose = "".join(map(_without_inner_pauses, self._leaves))

    def cuts(self, start: int, end: int) -> Sequence[int]:
        """The best kind that lies within a stretch; none inside an image or a formula."""
        found = _within(self._cells, start, end) or self._at(_PAUSES, self._prose, start, end)
        leaf = self._leaves[bisect_right(self._starts, start) - 1].value
        if (found := found or _within(self._starts, start, end)) or getattr(
            leaf, "marks", 0
        ) & ATOMIC:
            return found
        return self._at([*_PAUSES, _SIGN], self.text, start, end) or range(start + 1, end)

    def is_one_style(self, start: int, end: int) -> bool:
        """A row counts as such, since any part of it has the table's header."""
        return bool(self._cells) or not _within(self._starts, start, end)

    def plain(self, start: int, end: int) -> str:
        """A stretch without its markup. Targets follow their words, so that nothing is lost."""
        within = slice(bisect_right(self._starts, start) - 1, bisect_left(self._starts, end))
        parts, cells = [], set(_within(self._cells, start, end))
        for leaf in self._leaves[within]:
            parts.append(" | " if leaf.start in cells else "")
            parts.append(leaf.text[max(start - leaf.start, 0) : end - leaf.start])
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


def _without_inner_pauses(leaf: Node) -> str:
    value = leaf.value
    is_whole = type(value) is Span and (value.link or value.marks & (ATOMIC | CODE))
    return "X" * leaf.length if is_whole or type(value) is Cell else leaf.text or " "
