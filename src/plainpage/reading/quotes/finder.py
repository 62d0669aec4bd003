"""Where a quote's words stand on the page: all of them in their order, or else many of them."""

import re
from array import array
from bisect import insort
from collections import Counter, deque
from collections.abc import Collection, Iterator
from itertools import chain, compress, count
from operator import and_
from typing import NamedTuple

from plainpage.model import media
from plainpage.model.document import Document, Quote
from plainpage.model.errors import Notice
from plainpage.model.lazy import lazy
from plainpage.model.urls import route_of
from plainpage.model.words import tidy
from plainpage.reading.nodes import Stretch
from plainpage.reading.quotes import MAX_QUOTE_CHARS, checked_quote, meaning, tokens
from plainpage.reading.quotes.flat import Flat
from plainpage.reading.quotes.tokens import EXTRA, NOTE, STRUCK, Reading, Tokens, is_word

_OUTSIDE = Notice(
    "QUOTE_OUTSIDE_CONTENT",
    "The passage lies at least partly in a part of the page that was left out of its content, "
    "such as a comment, a teaser or a menu.",
)
_UNSURE_LINK = Notice("QUOTE_LINK_UNSURE", "The link may not scroll to this very place.")
_OPENING = re.compile(r"""(?<!\w)["']{1,2}\Z""")
_CLOSING = re.compile(r"""["']?[.!?।]?["']{0,2}(?!\w)""")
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
Hit = tuple[int, int, Pair]
"""Two words, after their indexes."""


class _Match(NamedTuple):
    is_exact: bool
    share: float
    """Of the quote that the passage has."""
    start: int
    end: int
    """Both are offsets in the respelt text."""
    warning: Notice | None
    has_extras: bool = False
    """The quote has words that only the Markdown has."""


class Finder:
    """A page made ready for quotes. What it prepares for one quote serves the next."""

    def __init__(self, page: Document) -> None:
        self._page, self._content = page, Flat(page.whole.blocks)

    @lazy
    def _everything(self) -> Flat:
        original, content = self._page.original, self._page.whole.blocks
        blocks = original.content(main=False) if original else content
        return self._content if blocks == content else Flat(blocks)

    def find(self, quote: str) -> Quote:
        quote, lang = checked_quote(quote), (self._page.lang or "").lower()
        readings = tokens.readings_of(quote, self._content.scripts)
        wording = tokens.respell(tokens.without_syntax(quote))
        flat, match = self._content, _best_match(self._content, readings, wording, lang)
        if not (match and match.is_exact) and self._everything is not flat:
            other = _best_match(self._everything, readings, wording, lang)
            if other and (match is None or other.is_exact or other.share > match.share):
                flat, match = self._everything, other
        if match is None:
            checked_quote(wording[:MAX_QUOTE_CHARS])  # it may be only an image, or a link's target
            return Quote("absent", "", [], None, list(self._page.warnings))
        start, end = map(flat.in_source, _passage(flat, match))
        url, link_warning = self._link(flat, start, end)
        own = [match.warning, None if flat is self._content else _OUTSIDE, link_warning]
        return Quote(
            "exact" if match.is_exact else "near",
            flat.wording(start, end, match.has_extras),
            [tidy(section.title) for section in flat.place_of(start)[0]],
            url or None,
            [*filter(None, own), *self._page.warnings],
        )

    def _link(self, flat: Flat, start: int, end: int) -> tuple[str, Notice | None]:
        url = self._page.final_url or self._page.url or ""
        if self._page.content_type == media.PDF:
            return f"{url.partition('#')[0]}#page={flat.place_of(start)[1]}", None
        if self._page.content_type not in (media.HTML, media.PLAIN, media.MARKDOWN):
            return url, None
        directive, is_sure = flat.directive(start, end, self._everything)
        url = f"{url.partition('#')[0]}{route_of(url) or '#'}:~:{directive}" if directive else url
        return url, None if is_sure else _UNSURE_LINK


def _passage(page: Tokens, match: _Match) -> tuple[int, int]:
    """With its quotation marks. If it is not exact, the difference may lie just outside its words."""
    start, end = match.start, match.end
    if not match.is_exact:
        start, end = meaning.sentence_around(page.plain, start, end)
        start = page.word_from(start)
    elif closing := _CLOSING.match(page.plain, end):
        end = closing.end()
    opening = _OPENING.search(page.plain, max(0, start - 2), start)
    return opening.start() if opening else start, end


def _best_match(page: Tokens, readings: list[Reading], quote: str, lang: str) -> _Match | None:
    """The first place with no objection, or else the first with one, or else a similar passage."""
    spell = tokens.speller(chain(*readings))
    letters, spelt = spell(page.words), [list(map(spell, reading)) for reading in readings]
    choices = [""]
    for kind in filter(page.source.__contains__, tokens.OPTIONAL):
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
    """In the page without some kinds of its optional stretches, spelt with a letter for each word."""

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

    def places(self, pieces: list[str]) -> Iterator[_Match]:
        """The rarest piece is sought first, and the others from there outwards."""
        if not all(counts := [self._letters.count(piece) for piece in pieces]):
            return
        rarest = counts.index(min(counts))
        for span in self._occurrences(pieces[rarest], 0, len(self._letters)):
            spans = [span]
            for index in (*range(rarest + 1, len(pieces)), *reversed(range(rarest))):
                if not (beside := self._beside(spans, pieces[index], is_after=index > rarest)):
                    break
                insort(spans, beside)
            else:
                yield self._judged(spans, is_repeated=len(pieces) == 1 and counts[0] > 1)
        if len(pieces) > 1 and len(longest := max(pieces, key=len)) >= _MIN_PIECE:
            at = self._letters.find(longest)
            start, end = self._offsets(at, at + len(longest))
            yield _Match(False, 1, start, end, meaning.SPLICED, self._has_extras)

    def _occurrences(self, piece: str, start: int, end: int) -> Iterator[Stretch]:
        at = self._letters.find(piece, max(0, start), end)
        while at >= 0 and next(self._tries, None):
            yield at, at + len(piece)
            at = self._letters.find(piece, at + 1, end)

    def _beside(self, spans: list[Stretch], piece: str, is_after: bool) -> Stretch | None:
        """The nearest place for the piece that is sound, or else the nearest."""
        known, reach = spans[-1 if is_after else 0], _MAX_GAP + len(piece)
        window = (known[1], known[1] + reach) if is_after else (known[0] - reach, known[0])
        found = sorted(self._occurrences(piece, *window), reverse=not is_after)
        sound = (span for span in found if not self._in_pieces(sorted([known, span])))
        return next(chain(sound if len(found) > 1 else (), found), None)

    def _offsets(self, start: int, end: int) -> Stretch:
        return self._page.span(self._indexes[start])[0], self._page.span(self._indexes[end - 1])[1]

    def _judged(self, spans: list[Stretch], is_repeated: bool) -> _Match:
        plain, (start, end) = self._page.plain, self._offsets(spans[0][0], spans[-1][1])
        objection = self._in_pieces(spans) or meaning.at_edges(plain, start, end, self._lang)
        objection = objection or meaning.in_wording(plain, start, end, self._quote)
        warning = objection or (meaning.REPEATED if is_repeated else None)
        return _Match(not objection, 1, start, end, warning, self._has_extras)

    def _in_pieces(self, spans: list[Stretch]) -> Notice | None:
        page, reached = self._page, 0
        for first, stop in spans:
            kinds = page.kinds[self._indexes[first]] | page.kinds[self._indexes[stop - 1]]
            if kinds & ord(STRUCK) and "~~" not in self._quote:
                return meaning.STRUCK_OUT
            start, end = self._offsets(first, stop)
            gap = meaning.in_gap(page.plain, reached, start, self._lang) if reached else None
            if objection := gap or meaning.at_cuts(page.plain, start, end):
                return objection
            reached = end
        return None


def _similar(page: Tokens, readings: list[Reading]) -> _Match | None:
    """The passage that shares the most pairs of neighbouring words with the quote."""
    pieces = min(readings, key=lambda reading: sum(map(len, reading)), default=())
    if len(sought := list(filter(is_word, chain.from_iterable(pieces)))) < 2:
        return None
    vocabulary = set(filter(is_word, set(page.words)))
    is_read = map(and_, page.is_outside(EXTRA, NOTE), map(vocabulary.__contains__, page.words))
    indexes = array("I", compress(count(), is_read))
    words = list(map(page.words.__getitem__, indexes))

    # A window slides over the page. A pair counts no more often than the quote has it.
    width = len(sought) * 5 // 4 + _SPARE_WORDS + min(_USUAL_GAP * (len(pieces) - 1), _MAX_GAP)
    spare = dict(Counter(pair for _, _, pair in _pairs(sought)))
    window, hits, score, best = deque[Hit](), list[Hit](), 0, 0
    for first, last, pair in _pairs(words, among=spare):
        window.append((first, last, pair))
        spare[pair] -= 1
        score += spare[pair] >= 0
        while last - window[0][0] > width or spare[window[0][2]] < 0:
            oldest = window.popleft()[2]
            score -= spare[oldest] >= 0
            spare[oldest] += 1
        if score > best:
            best, hits = score, list(window)
    # A lone pair far from the rest, such as "of the", would add its sentence to the passage.
    while len(hits) > 2 and hits[1][0] - hits[0][1] > 2:
        del hits[0]
    while len(hits) > 2 and hits[-1][0] - hits[-2][1] > 2:
        del hits[-1]
    if (share := _share(sought, Counter(pair for _, _, pair in hits))) < _MIN_SHARE:
        return None
    first, last = indexes[min(hits)[0]], indexes[hits[-1][1]]
    is_struck = any(kind & ord(STRUCK) for kind in page.kinds[first : last + 1])
    warning = meaning.STRUCK_OUT if is_struck else None
    return _Match(False, share, page.span(first)[0], page.span(last)[1], warning)


def _pairs(words: list[str], among: Collection[Pair] = ()) -> Iterator[Hit]:
    """Neighbours, and words with one between, which may have been changed, added or dropped."""
    for last in range(1, len(words)):
        for first in (last - 2, last - 1):
            pair = words[first], words[last]
            if first >= 0 and (not among or pair in among):
                yield first, last, pair


def _share(sought: list[str], found: Counter[Pair]) -> float:
    """Short words are common everywhere, so they count for less."""
    shared: set[int] = set()
    for first, last, pair in _pairs(sought):
        if found[pair] > 0:
            found[pair] -= 1
            shared |= {first, last}
    weights = [min(len(word), _LONG_WORD) for word in sought]
    return sum([weights[index] for index in shared]) / sum(weights)
