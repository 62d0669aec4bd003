"""Cut a page at its weakest bond, and each half again, until every piece fits.

Where a stretch is cut does not depend on how long its paragraphs are. So an edit moves no cut
outside the piece that holds it, whereas filling one chunk after another would move all later ones.
"""

import zlib
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from plainpage.model.options import invalid
from plainpage.model.tree import Paragraph, Span
from plainpage.model.writers.markdown import write_markdown
from plainpage.reading.chunks.lines import Line
from plainpage.reading.chunks.units import AFTER_TITLE, Unit, units_of
from plainpage.reading.ruler import Ruler

# Shares of the size:
_SMALL = 1 / 4
_LONGEST_TITLES = 1 / 2
_MOSTLY_MARKUP = 3 / 4
_SURELY_OVER = 1.5
"""Tokens do not add up exactly. Past this, a stretch is not even written."""

_MAX_OUTER_TITLES = 32
_MANY_CUTS = 32
_KEY_CHARS = 40


class Piece(NamedTuple):
    start: int
    end: int
    text: str
    is_plain: bool = False
    """It has lost its markup, so it cannot be written again with a neighbour."""


class Splitter:
    def __init__(
        self, ruler: Ruler, units: list[Unit], size: int, length: Callable[[str], int]
    ) -> None:
        self._ruler, self._size, self._length = ruler, size, length
        self.units = units
        self.starts = [*(unit.start for unit in self.units), ruler.length]
        of_nothing = length("")
        sizes = [length(unit.ruler.text) - of_nothing for unit in self.units]
        self._totals = [0, *accumulate(sizes)]

    def pieces(self) -> list[Piece]:
        return self._between(0, len(self.units))

    def _between(self, first: int, end: int) -> list[Piece]:
        """The pieces of `units[first:end]`."""
        if whole := self._whole(first, end):
            return [whole]
        units, last = self.units, end - 1
        weakest = min((unit.bond for unit in units[first + 1 : end]), default=AFTER_TITLE)
        if split := self._without_outer_titles(first, end, weakest):
            return split
        if weakest >= AFTER_TITLE and self._is_short(first, last):
            line = Line(units[last].ruler, units[last].start)
            return self._inside(first, last, line, self.starts[first], self.starts[end])
        cuts = [at for at in range(first + 1, end) if units[at].bond == weakest]
        cut = _choose(cuts, lambda at: units[at].ruler.text[:_KEY_CHARS])
        return self._joined(self._between(first, cut), self._between(cut, end))

    def _whole(self, first: int, end: int) -> Piece | None:
        is_over = self._is_over(first, end)
        return None if is_over else self._fitting(self.starts[first], self.starts[end])

    def _is_over(self, first: int, end: int) -> bool:
        return self._totals[end] - self._totals[first] > _SURELY_OVER * self._size

    def _fitting(self, start: int, end: int, share: float = 1) -> Piece | None:
        header = self.units[bisect_right(self.starts, start) - 1].header
        if header is not None and self._is_over(header, header + 1):
            return None  # or a vast header would be written again for every row
        text = write_markdown(self._ruler.blocks(start, end))
        return Piece(start, end, text) if self._length(text) <= share * self._size else None

    def _is_short(self, first: int, end: int) -> bool:
        start, stop = self.starts[first], self.starts[end]
        return first == end or self._fitting(start, stop, _LONGEST_TITLES) is not None

    def _without_outer_titles(self, first: int, end: int, weakest: int) -> list[Piece]:
        """A section or an entry that fits stays whole, even if the heading above it must go."""
        # A longer run is an index. Taking a chunk at a time off its end would be quadratic.
        for at in range(first + 1, min(end, first + 1 + _MAX_OUTER_TITLES)):
            if not self.units[at - 1].is_title:
                break
            if weakest > self.units[at].ends_at > 0 and (rest := self._whole(at, end)):
                return [*self._between(first, at), rest]
        return []

    def _inside(self, first: int, last: int, line: Line, start: int, end: int) -> list[Piece]:
        """A stretch of unit `last`. It may begin with the titles from unit `first` on."""
        own = max(start, line.start)
        size = (self._totals[last + 1] - self._totals[last]) * (end - own) / len(line.text)
        if size <= 2 * _SURELY_OVER * self._size and (whole := self._fitting(start, end)):
            return [whole]
        is_styled_alike = type(self.units[last].ruler.value) is list or line.is_one_style(own, end)
        is_hopeless = is_styled_alike and not self._fitting(own, own + 1, _MOSTLY_MARKUP)
        if is_hopeless or not (cuts := line.cuts(own, end)):
            titles = self._between(first, last) if start < own else []
            return [*titles, *self._plain(line, own, end)]
        cut = _choose(cuts, lambda at: line.text[at - line.start : at - line.start + _KEY_CHARS])
        return self._joined(
            self._inside(first, last, line, start, cut), self._inside(first, last, line, cut, end)
        )

    def _plain(self, line: Line, start: int, end: int) -> list[Piece]:
        """A link or a table's header leaves no room. Give up the markup, and never the text."""
        if not (text := line.plain(start, end)):
            return []
        blocks = [Paragraph([Span(text)])]
        if self._ruler.value == blocks:
            raise invalid("size", f"is too small: {self._size:,} has no room for {text[:20]!r}")
        ruler = Ruler(blocks)
        pieces = Splitter(ruler, units_of(ruler, ()), self._size, self._length).pieces()
        return [Piece(start, end, piece.text, is_plain=True) for piece in pieces]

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
