"""The steps from a quote to its verdict."""

import re
from bisect import bisect_left

from plainpage.model import media
from plainpage.model.document import Document, Quote
from plainpage.model.lazy import lazy
from plainpage.model.urls import route_of
from plainpage.model.warnings import Notice
from plainpage.model.words import tidy
from plainpage.reading.quotes import MAX_QUOTE_CHARS, checked_quote
from plainpage.reading.quotes.directives import directive_for
from plainpage.reading.quotes.flat import Flat
from plainpage.reading.quotes.meaning import sentence_around
from plainpage.reading.quotes.readings import readings_of, without_syntax
from plainpage.reading.quotes.search import Match, best_match
from plainpage.reading.quotes.tokens import Tokens, respell

_OUTSIDE = Notice(
    "QUOTE_OUTSIDE_CONTENT",
    "The passage lies at least partly in a part of the page that was left out of its content, "
    "such as a comment, a teaser or a menu.",
)
_UNSURE_LINK = Notice("QUOTE_LINK_UNSURE", "The link may not scroll to this very place.")
_OPENING = re.compile(r"""(?<!\w)["']{1,2}\Z""")
_CLOSING = re.compile(r"""["']?[.!?।]?["']{0,2}(?!\w)""")


class Finder:
    """A page made ready for quotes. What it prepares for one quote serves the next."""

    def __init__(self, page: Document) -> None:
        self._page, self._content = page, Flat(page.whole.blocks)

    @lazy
    def _everything(self) -> Flat:
        original = self._page.original
        whole = Flat(original.content(main=False)) if original else self._content
        return self._content if whole.text == self._content.text else whole

    def find(self, quote: str) -> Quote:
        quote, lang = checked_quote(quote), (self._page.lang or "").lower()
        readings, wording = (
            readings_of(quote, self._content.scripts),
            respell(without_syntax(quote)),
        )
        flat, match = self._content, best_match(self._content.tokens, readings, wording, lang)
        if not (match and match.is_exact) and self._everything is not flat:
            other = best_match(self._everything.tokens, readings, wording, lang)
            if other and (match is None or other.is_exact or other.share > match.share):
                flat, match = self._everything, other
        if match is None:
            checked_quote(wording[:MAX_QUOTE_CHARS])  # it may be only an image, or a link's target
            return Quote("absent", "", [], None, list(self._page.warnings))
        start, end = map(flat.tokens.in_source, _passage(flat.tokens, match))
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
        directive, is_sure = directive_for(flat.tokens, start, end, self._everything.tokens)
        url = f"{url.partition('#')[0]}{route_of(url) or '#'}:~:{directive}" if directive else url
        return url, None if is_sure else _UNSURE_LINK


def _passage(page: Tokens, match: Match) -> tuple[int, int]:
    """With its quotation marks. If it is not exact, the difference may lie just outside its words."""
    start, end = page.starts[match.start], page.ends[match.end - 1]
    if not match.is_exact:
        start, end = sentence_around(page.plain, start, end)
        start = page.starts[bisect_left(page.starts, start)]
    elif closing := _CLOSING.match(page.plain, end):
        end = closing.end()
    opening = _OPENING.search(page.plain, max(0, start - 2), start)
    return opening.start() if opening else start, end
