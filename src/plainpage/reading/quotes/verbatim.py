"""Where a quote's words stand on the page, all of them and in their order."""

from array import array
from collections.abc import Iterator
from itertools import chain, compress, count
from typing import NamedTuple

from plainpage.model.lazy import lazy
from plainpage.reading.quotes import meaning
from plainpage.reading.quotes.flat import EXTRA, OPTIONAL, STRUCK
from plainpage.reading.quotes.readings import Reading
from plainpage.reading.quotes.tokens import Alphabet, Tokens

MAX_GAP = 150
"""The words and signs that one ellipsis may stand for."""
# On repetitive text the search ends after this many places, and the quote is then not exact.
_MAX_PLACES = 3000
_MIN_PIECE = 3


class Found(NamedTuple):
    start: int
    end: int
    """It is `words[start:end]`."""
    objection: str | None = None
    has_extras: bool = False
    """The quote has words that only the Markdown has."""
    is_repeated: bool = False


def find_verbatim(page: Tokens, readings: list[Reading], quote: str, lang: str) -> Found | None:
    """The first place with no objection, or else the first with one."""
    alphabet = Alphabet(word for reading in readings for piece in reading for word in piece)
    spelt = [[alphabet.spell(piece) for piece in reading] for reading in readings]
    letters = alphabet.spell(page.words)
    present = sum([ord(kind) for kind in OPTIONAL if kind in page.source])
    choices = [kinds for kinds in range(present + 1) if kinds & present == kinds]
    tries = iter(range(1, _MAX_PLACES))
    doubted = None
    for left_out in sorted(choices, key=lambda kinds: not kinds & ord(EXTRA)):
        search = _Search(page, letters, left_out, quote, lang, tries)
        for pieces in spelt:
            for found in search.places(pieces):
                if not found.objection:
                    return found
                doubted = doubted or found
    return doubted


class _Search:
    """In the page without some kinds of its optional stretches."""

    def __init__(
        self, page: Tokens, letters: str, left_out: int, quote: str, lang: str, tries: Iterator[int]
    ) -> None:
        self._page, self._quote, self._lang, self._tries = page, quote, lang, tries
        self._has_extras = not left_out & ord(EXTRA)
        self._is_kept = page.is_outside(left_out)
        self._letters = "".join(compress(letters, self._is_kept))

    @lazy
    def _indexes(self) -> "array[int]":
        """Of each letter's word in the page."""
        return array("I", compress(count(), self._is_kept))

    def places(self, pieces: list[str]) -> Iterator[Found]:
        """The rarest piece is sought first, and the others from there outwards."""
        counts = [self._letters.count(piece) for piece in pieces]
        if not all(counts):
            return
        rarest = counts.index(min(counts))
        for at in self._occurrences(pieces[rarest], 0, len(self._letters)):
            spans = [(at, at + len(pieces[rarest]))]
            for piece in pieces[rarest + 1 :]:
                if not (span := self._beside(spans[-1], piece, is_after=True)):
                    break
                spans.append(span)
            for piece in reversed(pieces[:rarest]):
                if not (span := self._beside(spans[0], piece, is_after=False)):
                    break
                spans.insert(0, span)
            if len(spans) == len(pieces):
                found = self._found(spans[0][0], spans[-1][1], self._objection(spans))
                yield found._replace(is_repeated=len(pieces) == 1 and counts[0] > 1)
        if len(pieces) > 1 and len(longest := max(pieces, key=len)) >= _MIN_PIECE:
            at = self._letters.find(longest)
            yield self._found(at, at + len(longest), meaning.SPLICED)

    def _found(self, start: int, end: int, objection: str | None) -> Found:
        return Found(self._indexes[start], self._indexes[end - 1] + 1, objection, self._has_extras)

    def _occurrences(self, piece: str, start: int, end: int) -> Iterator[int]:
        at = self._letters.find(piece, max(0, start), end)
        while at >= 0 and next(self._tries, None):
            yield at
            at = self._letters.find(piece, at + 1, end)

    def _beside(self, known: tuple[int, int], piece: str, is_after: bool) -> tuple[int, int] | None:
        """The nearest place for the piece that is sound, or else the nearest."""
        reach = MAX_GAP + len(piece)
        window = (known[1], known[1] + reach) if is_after else (known[0] - reach, known[0])
        spans = [(at, at + len(piece)) for at in self._occurrences(piece, *window)]
        if len(spans) < 2:
            return spans[0] if spans else None
        spans = spans if is_after else spans[::-1]
        sound = (span for span in spans if not self._in_pieces(sorted([known, span])))
        return next(chain(sound, spans))

    def _offsets(self, span: tuple[int, int]) -> tuple[int, int]:
        first, last = self._indexes[span[0]], self._indexes[span[1] - 1]
        return self._page.starts[first], self._page.ends[last]

    def _objection(self, spans: list[tuple[int, int]]) -> str | None:
        plain, (start, end) = self._page.plain, self._offsets((spans[0][0], spans[-1][1]))
        return (
            self._in_pieces(spans)
            or meaning.at_edges(plain, start, end, self._lang)
            or meaning.in_wording(plain, start, end, self._quote)
        )

    def _in_pieces(self, spans: list[tuple[int, int]]) -> str | None:
        page, reached = self._page, 0
        for span in spans:
            start, end = self._offsets(span)
            for index in (self._indexes[span[0]], self._indexes[span[1] - 1]):
                if page.kinds[index] & ord(STRUCK) and "~~" not in self._quote:
                    return meaning.STRUCK_OUT
            gap = meaning.in_gap(page.plain, reached, start, self._lang) if reached else None
            objection = gap or meaning.at_cut(page.plain, start) or meaning.at_cut(page.plain, end)
            if objection:
                return objection
            reached = end
        return None
