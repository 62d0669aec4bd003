"""Where a quote's words stand on the page: all of them in their order, or else many of them."""

from array import array
from collections import Counter, deque
from collections.abc import Container, Iterator
from itertools import chain, compress, count
from operator import and_
from typing import NamedTuple

from plainpage.model.lazy import lazy
from plainpage.model.warnings import Notice
from plainpage.reading.quotes import meaning
from plainpage.reading.quotes.readings import Reading
from plainpage.reading.quotes.tokens import EXTRA, NOTE, OPTIONAL, STRUCK, Alphabet, Tokens

_MAX_GAP = 150
"""The words and signs that one ellipsis may stand for."""
_USUAL_GAP = 30
# On repetitive text the search ends after this many places, and the quote is then not exact.
_MAX_PLACES = 3000
_MIN_PIECE = 3
_MIN_SHARE = 0.55
_SPARE_WORDS = 6
_LONG_WORD = 6

Pair = tuple[str, str]


class Match(NamedTuple):
    is_exact: bool
    share: float
    """Of the quote that the passage has."""
    start: int
    end: int
    """It is `words[start:end]`."""
    warning: Notice | None
    has_extras: bool = False
    """The quote has words that only the Markdown has."""


def best_match(page: Tokens, readings: list[Reading], quote: str, lang: str) -> Match | None:
    """The first place with no objection, or else the first with one, or else a similar passage."""
    alphabet = Alphabet(word for reading in readings for piece in reading for word in piece)
    spelt = [[alphabet.spell(piece) for piece in reading] for reading in readings]
    letters = alphabet.spell(page.words)
    choices = [""]
    for kind in filter(page.source.__contains__, OPTIONAL):
        choices += [kinds + kind for kinds in choices]
    tries = iter(range(1, _MAX_PLACES))
    doubted = None
    for left_out in sorted(choices, key=lambda kinds: EXTRA not in kinds):
        search = _Search(page, letters, left_out, quote, lang, tries)
        for match in chain.from_iterable(map(search.places, spelt)):
            if match.is_exact:
                return match
            doubted = doubted or match
    return doubted or _similar(page, readings)


class _Search:
    """In the page without some kinds of its optional stretches."""

    def __init__(
        self, page: Tokens, letters: str, left_out: str, quote: str, lang: str, tries: Iterator[int]
    ) -> None:
        self._page, self._quote, self._lang, self._tries = page, quote, lang, tries
        self._has_extras = EXTRA not in left_out
        self._is_kept = page.is_outside(*left_out)
        self._letters = "".join(compress(letters, self._is_kept))

    @lazy
    def _indexes(self) -> "array[int]":
        """Of each letter's word in the page."""
        return array("I", compress(count(), self._is_kept))

    def places(self, pieces: list[str]) -> Iterator[Match]:
        """The rarest piece is sought first, and the others from there outwards."""
        counts = [self._letters.count(piece) for piece in pieces]
        if not all(counts):
            return
        rarest = counts.index(min(counts))
        for at in self._occurrences(pieces[rarest], 0, len(self._letters)):
            spans = [(at, at + len(pieces[rarest]))]
            for index in (*range(rarest + 1, len(pieces)), *reversed(range(rarest))):
                is_after = index > rarest
                if not (
                    span := self._beside(spans[-1 if is_after else 0], pieces[index], is_after)
                ):
                    break
                spans.insert(len(spans) if is_after else 0, span)
            else:
                is_repeated = len(pieces) == 1 and counts[0] > 1
                yield self._match(spans[0][0], spans[-1][1], self._objection(spans), is_repeated)
        if len(pieces) > 1 and len(longest := max(pieces, key=len)) >= _MIN_PIECE:
            at = self._letters.find(longest)
            yield self._match(at, at + len(longest), meaning.SPLICED, False)

    def _match(self, start: int, end: int, objection: Notice | None, is_repeated: bool) -> Match:
        first, last = self._indexes[start], self._indexes[end - 1]
        warning = objection or (meaning.REPEATED if is_repeated else None)
        return Match(not objection, 1, first, last + 1, warning, self._has_extras)

    def _occurrences(self, piece: str, start: int, end: int) -> Iterator[int]:
        at = self._letters.find(piece, max(0, start), end)
        while at >= 0 and next(self._tries, None):
            yield at
            at = self._letters.find(piece, at + 1, end)

    def _beside(self, known: tuple[int, int], piece: str, is_after: bool) -> tuple[int, int] | None:
        """The nearest place for the piece that is sound, or else the nearest."""
        reach = _MAX_GAP + len(piece)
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

    def _objection(self, spans: list[tuple[int, int]]) -> Notice | None:
        plain, (start, end) = self._page.plain, self._offsets((spans[0][0], spans[-1][1]))
        return (
            self._in_pieces(spans)
            or meaning.at_edges(plain, start, end, self._lang)
            or meaning.in_wording(plain, start, end, self._quote)
        )

    def _in_pieces(self, spans: list[tuple[int, int]]) -> Notice | None:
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


def _similar(page: Tokens, readings: list[Reading]) -> Match | None:
    """The passage that shares the most pairs of neighbouring words with the quote."""
    pieces = min(readings, key=lambda reading: sum(map(len, reading)), default=())
    if len(sought := list(filter(_is_word, chain.from_iterable(pieces)))) < 2:
        return None
    wanted = Counter(pair for _, _, pair in _pairs(sought))
    vocabulary = set(filter(_is_word, set(page.words)))
    is_read = map(and_, page.is_outside(EXTRA, NOTE), map(vocabulary.__contains__, page.words))
    indexes = array("I", compress(count(), is_read))
    words = list(map(page.words.__getitem__, indexes))

    # A window slides over the page. A pair counts no more often than the quote has it.
    width = len(sought) * 5 // 4 + _SPARE_WORDS + min(_USUAL_GAP * (len(pieces) - 1), _MAX_GAP)
    window: deque[tuple[int, Pair]] = deque()
    spare = dict(wanted)
    score, best = 0, (0, 0, 0)
    for first, last, pair in _pairs(words, wanted):
        window.append((first, pair))
        spare[pair] -= 1
        score += spare[pair] >= 0
        while last - window[0][0] > width or spare[window[0][1]] < 0:
            oldest = window.popleft()[1]
            score -= spare[oldest] >= 0
            spare[oldest] += 1
        if score > best[0]:
            best = score, window[0][0], last + 1
    start, end = _without_strays(words, *best[1:], wanted)
    if (share := _share(sought, words[start:end])) < _MIN_SHARE:
        return None
    start, end = indexes[start], indexes[end - 1] + 1
    is_struck = any(kind & ord(STRUCK) for kind in page.kinds[start:end])
    return Match(False, share, start, end, meaning.STRUCK_OUT if is_struck else None)


def _is_word(token: str) -> bool:
    return token[0].isalnum() or token[-1].isalnum()


def _pairs(
    words: list[str], among: Container[Pair] | None = None
) -> Iterator[tuple[int, int, Pair]]:
    """Neighbours, and words with one between, which may have been changed, added or dropped."""
    for last in range(1, len(words)):
        for first in (last - 2, last - 1):
            pair = words[first], words[last]
            if first >= 0 and (among is None or pair in among):
                yield first, last, pair


def _without_strays(
    words: list[str], start: int, end: int, wanted: Counter[Pair]
) -> tuple[int, int]:
    """A lone pair far from the rest, such as "of the", would add its sentence to the passage."""
    hits = [
        (start + first, start + last + 1) for first, last, _ in _pairs(words[start:end], wanted)
    ]
    while len(hits) > 2 and hits[1][0] - hits[0][1] > 1:
        del hits[0]
    while len(hits) > 2 and hits[-1][0] - hits[-2][1] > 1:
        del hits[-1]
    return (min(hits)[0], hits[-1][1]) if hits else (start, end)


def _share(sought: list[str], passage: list[str]) -> float:
    """Short words are common everywhere, so they count for less."""
    left = Counter(pair for _, _, pair in _pairs(passage))
    shared: set[int] = set()
    for first, last, pair in _pairs(sought):
        if left[pair] > 0:
            left[pair] -= 1
            shared |= {first, last}
    weights = [min(len(word), _LONG_WORD) for word in sought]
    return sum([weights[index] for index in shared]) / max(1, sum(weights))
