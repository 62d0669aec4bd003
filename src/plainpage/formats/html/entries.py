"""The posts of a thread and the items of a listing, from the runs that were chosen."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from plainpage.formats.html.choose import Choice
from plainpage.formats.html.compose import Composer
from plainpage.formats.html.fields.dates import parse_date
from plainpage.formats.html.layout import Run
from plainpage.formats.html.offer.product import currency_of
from plainpage.formats.html.offer.shown import Surroundings, present
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.roles import Role, says
from plainpage.formats.html.scan import Scan
from plainpage.formats.html.spans import SpanMaker
from plainpage.formats.html.tree import HEADINGS
from plainpage.model.data import Item, Post
from plainpage.model.options import Options
from plainpage.model.tree import IMAGE, Span
from plainpage.model.words import tidy
from plainpage.model.writers.text import span_text, write_text

_BY = pattern(r"^(?:.{0,20}\b(?:by|von|par|por|door|от)\b:? |(?:author|autor|from): )", re.I)
_AFTER_NAME = pattern(
    r"(?: [-–—»|•·]|,| on| am| le| says| said| wrote| replied| schrieb)(?: |:|$).*"
)
_DATE = pattern(
    r"(?:\b(?:mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|today|"
    r"yesterday|heute|gestern|hier|vor|hace|il y a|an?(?= \w+ ago))\w*\b|(?<![\w#])\d).*",
    re.I,
)
_PERMALINK = pattern(r"#\s?\d+|(?:perma)?link|post #?\d+", re.I)
_POST_NAME = pattern(r"\D*\d{3}|(?:post|comment|m(?:e|sg)|entry|p)\D*\d", re.I)
_MIN_ITEMS, _MAX_FIELDS, _MAX_CARD_RUNS, _MAX_TITLE_CHARS = 3, 30, 60, 300


class Entries:
    def __init__(self, scan: Scan, choice: Choice, options: Options) -> None:
        self._scan, self._choice, self._layout = scan, choice, scan.layout
        self._kept: list[bool] = choice.kept.tolist()
        for at in scan.headline_indices:
            self._kept[at] = False
        if options.select:
            self._kept = [True] * len(self._kept)
        # An entry has its link and its picture, whatever the Markdown is to show.
        self._maker = SpanMaker(scan.layout, scan.head.base, Options())

    def _spans(self, indices: Iterable[int]) -> list[Span]:
        return [span for at in indices for span in self._maker.spans(self._layout.runs[at])]

    def _text(self, indices: Iterable[int]) -> str:
        runs = [self._layout.runs[at] for at in indices if self._kept[at]]
        return write_text(Composer(self._layout, self._maker).compose(runs)) if runs else ""

    def posts(self) -> Iterator[Post]:
        stamps = defaultdict(set)
        for time in self._scan.root.select("time[datetime]"):
            stamps[tidy(time.text)].add(time.attr("datetime") or "")
        places = sorted((p.start, n) for p in self._layout.places for n in p.names)
        places = [place for place in places if _POST_NAME.match(place[1])]
        for span, signed, dated in self._choice.posts:
            if not (text := self._text(at for at in span if at not in (signed, dated))):
                continue
            author, author_url = _author(self._spans([signed]))
            line = self._spans([] if dated is None else [dated])
            found = _DATE.search(tidy(span_text(line)).replace(author or "\n", "", 1))
            date = found[0].strip(" ,|·•-") if found else None
            # Posts of one hour or day may all say "2 days ago".
            stamp = min(stamps[date]) if len(stamps.get(date or "", ())) == 1 else date or ""
            links = [
                s.link for s in line if date and s.text.strip() in date and s.link != author_url
            ]
            links += [s.link for s in self._spans(span) if _PERMALINK.fullmatch(s.text.strip())]
            start, name = (
                places[min(bisect_left(places, (span.start,)), len(places) - 1)]
                if places
                else (-1, "")
            )
            if start in span and (base := self._scan.head.base):
                links.append(f"{base.partition('#')[0]}#{name}")
            yield Post(
                author=author,
                author_url=author_url,
                date=date,
                published=parse_date(stamp, self._scan.head.lang),
                url=next(filter(None, links), None),
                text=text,
            )

    def items(self, source: str) -> Iterator[Item]:
        around, codes = Surroundings(self._scan), dict[str, str | None]()
        for title, card in sorted(self._cards().items()):
            own, spans = self._spans([title]), self._spans(card)
            prices = [p for at in card for p in around.prices_in(at) if not p.is_former]
            prices = [price for price in prices if price.sign and price.is_likely]
            price = present([price for price in prices if price.is_named] or prices)
            if price and price.sign not in codes:
                codes[price.sign] = currency_of(price.sign, source)
            words = _title(own)
            rest = tidy(span_text(own)).replace(words, "", 1).strip()
            yield Item(
                title=words,
                url=next((span.link for span in (*_by_length(own), *spans) if span.link), None),
                price=price.value if price else None,
                currency=codes[price.sign] if price else None,
                image=next((s.source for s in spans if s.marks & IMAGE and s.source), None),
                text="\n\n".join(filter(None, [rest, self._text(i for i in card if i != title)])),
            )

    def _cards(self) -> dict[int, range]:
        """Each item's runs, by its title. Titles are lines of like markup that lead to unlike places."""
        layout, runs, fields = self._layout, self._layout.runs, defaultdict(list)
        posted = {at for post in self._choice.posts for at in post.span}
        for at, run in enumerate(runs):
            is_line = self._kept[at] and 1 < len(run.text) < _MAX_TITLE_CHARS and at not in posted
            if is_line and (_is_linked(run) or self._is_named(run)):
                names = (layout.box_hints[run.box].partition(" ")[0], *run.hints.split()[:2])
                fields[run.tag, layout.box_tags[run.box], re.sub(r"\d", "", str(names))].append(at)
        sizes = [len(run.text) * kept for run, kept in zip(runs, self._kept, strict=True)]
        ranked = []
        for titles in sorted(fields.values(), key=len, reverse=True)[:_MAX_FIELDS]:
            # The lines of a card that is one link all lead to the same place.
            pairs = pairwise([titles[0], *titles])
            titles = [b for a, b in pairs if a == b or not (runs[a].target == runs[b].target != "")]  # noqa: PLW2901
            cards = dict(zip(titles, self._extents(titles), strict=True))
            cards = {at: card for at, card in cards.items() if self._leads_away(at, card)}
            texts = {runs[at].text for at in cards}
            if len(texts) >= max(_MIN_ITEMS, len(cards) / 3):
                worth = sum(min(sum(map(str.isalpha, text)), 60) for text in texts)
                ranked.append((worth * (3 if self._is_named(runs[titles[0]]) else 1), cards))
        chosen: dict[int, range] = {}
        taken: set[int] = set()
        for _, cards in sorted(ranked, key=lambda pair: -pair[0]):
            free = {at: card for at, card in cards.items() if taken.isdisjoint(card)}
            # Beside the main series, bare links are its filters and menus.
            is_rich = not chosen or sum(map(len, free.values())) > 2 * len(free)
            if is_rich and len(free) >= max(_MIN_ITEMS, len(cards) / 2):
                chosen |= free
                taken.update(at for card in free.values() for at in card)
        # An article's few links to others are no listing.
        pictures = sum(any("img" in runs[at].hints for at in card) for card in chosen.values())
        is_main = sum(sizes[at] for at in taken) > 0.3 * sum(sizes) or pictures > 2 * _MIN_ITEMS
        return chosen if is_main else {}

    def _is_named(self, run: Run) -> bool:
        names = f"{self._layout.box_hints[run.box]} {run.hints}"
        return run.tag in HEADINGS or says(names, Role.TITLE) or "name" in names.lower()

    def _leads_away(self, title: int, card: range) -> bool:
        """A heading over prose is a section's. A card has a link that is no part of a sentence."""
        runs = self._layout.runs
        is_small = len(card) < _MAX_CARD_RUNS / 3
        return _is_linked(runs[title]) or (is_small and any(_is_linked(runs[at]) for at in card))

    def _extents(self, titles: Sequence[int]) -> Iterator[range]:
        """The widest box around each title that has no other, or else all up to the next title."""
        layout, bounds = self._layout, [-1, *titles, len(self._layout.runs)]
        for before, at, after in zip(bounds, bounds[1:], bounds[2:], strict=False):
            card = range(at, at + 1)
            for span in map(layout.span, layout.boxes_around(layout.runs[at])):
                if span.start <= before or span.stop > after or len(span) > _MAX_CARD_RUNS:
                    is_flat = len(card) == 1 and layout.runs[at].tag in (*HEADINGS, "dt")
                    card = (
                        range(at, min(after, span.stop, at + _MAX_CARD_RUNS)) if is_flat else card
                    )
                    break
                card = span
            yield card


def _is_linked(run: Run) -> bool:
    is_away = run.target.strip()[:1] not in "#" and not run.target.startswith("javascript")
    return is_away and 3 * run.linked >= len(run.text)


def _by_length(spans: list[Span]) -> list[Span]:
    return sorted(spans, key=lambda span: -len(span.text) * (not span.marks & IMAGE))


def _title(spans: list[Span]) -> str:
    """The words of the line's main link, if it has one."""
    link = next((span.link for span in _by_length(spans) if span.link), None)
    return tidy(span_text([span for span in spans if span.link == link]) or span_text(spans))


def _author(spans: list[Span]) -> tuple[str | None, str | None]:
    """The name, without the words of the line around it, and the link on it."""
    words = [span for span in spans if not span.marks & IMAGE and span.text.strip()]
    if linked := [span for span in words if span.link and not _DATE.match(span.text)]:
        return tidy(linked[0].text), linked[0].link
    name = _AFTER_NAME.sub("", _BY.sub("", tidy(span_text(words).partition("\n")[0])))
    return (None if _DATE.match(name) and " " in name else name or None), None
