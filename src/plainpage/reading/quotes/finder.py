"""The steps from a quote to its verdict."""

import re
from bisect import bisect_left
from typing import Literal, NamedTuple

from plainpage.model import media
from plainpage.model.document import Document, Quote
from plainpage.model.lazy import lazy
from plainpage.model.tree import Block
from plainpage.reading.quotes import MAX_QUOTE_CHARS, checked_quote, meaning
from plainpage.reading.quotes.directives import directive_for
from plainpage.reading.quotes.flat import EXTRA, STRUCK, Flat, shown
from plainpage.reading.quotes.readings import Reading, readings_of, without_syntax
from plainpage.reading.quotes.similar import find_similar
from plainpage.reading.quotes.tokens import Tokens, respell
from plainpage.reading.quotes.verbatim import MAX_GAP, find_verbatim

_OUTSIDE = (
    "The passage lies at least partly in a part of the page that was left out of its content, "
    "such as a comment, a teaser or a menu."
)
_REPEATED = "The quote stands in several places on the page. This is the first that fits."
_AFTER_NEGATION = "A negation comes before the quote in its sentence, so read all of that."
_UNSURE_LINK = "The link may not scroll to this very place."

_SHOWN_AS_TEXT = (media.HTML, media.PLAIN, media.MARKDOWN)
_OPENING = re.compile(r"""(?<!\w)["']{1,2}\Z""")
_CLOSING = re.compile(r"""["']?[.!?।]?["']{0,2}(?!\w)""")
_EXTRAS = re.compile(f" ?{EXTRA}[^{EXTRA}]*{EXTRA} ?")
_WORDS_AN_ELLIPSIS = 30


class _Text:
    def __init__(self, blocks: list[Block]) -> None:
        self.flat = Flat(blocks)

    @lazy
    def tokens(self) -> Tokens:
        return Tokens(self.flat.text)


class _Passage(NamedTuple):
    match: Literal["exact", "near"]
    share: float
    """Of the quote that the passage has."""
    text: _Text
    start: int
    end: int
    """In the respelt text."""
    warnings: list[str]
    has_extras: bool = False


class Finder:
    """A page made ready for quotes. What it prepares for one quote serves the next."""

    def __init__(self, page: Document) -> None:
        self._original, self._lang = page.original, (page.lang or "").lower()
        self._url, self._media_type = page.final_url or page.url or "", page.content_type
        self._warnings = page.warnings
        self._content = _Text(page.whole.blocks)

    @lazy
    def _everything(self) -> _Text:
        whole = _Text(self._original.content(main=False)) if self._original else self._content
        return self._content if whole.flat.text == self._content.flat.text else whole

    def find(self, quote: str) -> Quote:
        quote = checked_quote(quote)
        readings, wording = readings_of(quote), respell(without_syntax(quote))
        best = self._passage(self._content, readings, wording)
        if not (best and best.match == "exact") and self._everything is not self._content:
            other = self._passage(self._everything, readings, wording)
            if other and (best is None or other.match == "exact" or other.share > best.share):
                best = other._replace(warnings=[*other.warnings, _OUTSIDE])
        if best is None:
            checked_quote(wording[:MAX_QUOTE_CHARS])  # it may be only an image, or a link's target
            return Quote("absent", "", [], None, list(self._warnings))
        start, end = map(best.text.tokens.in_source, (best.start, best.end))
        url, is_sure = self._link(best.text, start, end)
        warnings = [*best.warnings, *[_UNSURE_LINK] * (not is_sure), *self._warnings]
        text = _wording(best.text.flat.text, start, end, best.has_extras)
        return Quote(best.match, text, best.text.flat.headings_at(start), url, warnings)

    def _passage(self, text: _Text, readings: list[Reading], wording: str) -> _Passage | None:
        page = text.tokens
        found = find_verbatim(page, readings, wording, self._lang)
        if found is None:
            return _similar_passage(text, readings)
        if found.objection:
            start, end = _sentences(page, found.start, found.end)
            return _Passage("near", 1, text, start, end, [found.objection], found.has_extras)
        start, end = page.starts[found.start], page.ends[found.end - 1]
        warnings = [_REPEATED] * found.is_repeated
        warnings += [_AFTER_NEGATION] * meaning.follows_negation(page.plain, start, self._lang)
        if closing := _CLOSING.match(page.plain, end):
            end = closing.end()
        return _Passage("exact", 1, text, _opened(page, start), end, warnings, found.has_extras)

    def _link(self, text: _Text, start: int, end: int) -> tuple[str | None, bool]:
        """With whether it is sure to lead there."""
        if self._media_type == media.PDF:
            return f"{self._url.partition('#')[0]}#page={text.flat.page_at(start)}", True
        if self._media_type not in _SHOWN_AS_TEXT:
            return self._url or None, True
        directive, is_sure = directive_for(text.tokens, start, end, self._everything.tokens)
        if not directive:
            return self._url or None, False
        return f"{self._url.partition('#')[0]}#:~:{directive}", is_sure


def _similar_passage(text: _Text, readings: list[Reading]) -> _Passage | None:
    pieces = min(readings, key=lambda reading: sum(map(len, reading)), default=())
    words = [word for piece in pieces for word in piece]
    similar = find_similar(text.tokens, words, min(_WORDS_AN_ELLIPSIS * (len(pieces) - 1), MAX_GAP))
    if similar is None:
        return None
    share, first, last = similar
    is_struck = any(kind & ord(STRUCK) for kind in text.tokens.kinds[first:last])
    start, end = _sentences(text.tokens, first, last)
    return _Passage("near", share, text, start, end, [meaning.STRUCK_OUT] * is_struck)


def _sentences(page: Tokens, first: int, last: int) -> tuple[int, int]:
    """Around `words[first:last]`, since the difference may lie just outside them."""
    start, end = meaning.sentence_around(page.plain, page.starts[first], page.ends[last - 1])
    return _opened(page, page.starts[bisect_left(page.starts, start)]), end


def _opened(page: Tokens, start: int) -> int:
    """With the quotation mark before it."""
    opening = _OPENING.search(page.plain, max(0, start - 2), start)
    return opening.start() if opening else start


def _wording(flat: str, start: int, end: int, has_extras: bool) -> str:
    """Struck-out text keeps its marks, even where the passage has only a part of it."""
    passage = flat[start:end]
    if flat.count(STRUCK, 0, start) % 2 and not passage.startswith("~~"):
        passage = f"~~{passage}"
    if flat.count(STRUCK, 0, end) % 2 and not passage.endswith("~~"):
        passage = f"{passage}~~"
    if not has_extras:
        whole = EXTRA * (flat.count(EXTRA, 0, start) % 2) + passage
        passage = _EXTRAS.sub(lambda extra: " " * (" " in extra[0]), whole)
    return shown(passage)
