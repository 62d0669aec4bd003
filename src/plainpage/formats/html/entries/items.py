"""The items of a listing, each with its title, link, price and picture."""

from collections.abc import Iterator
from itertools import pairwise

from plainpage.formats.html.entries.lines import Lines, leads_away
from plainpage.formats.html.entries.posts import Thread
from plainpage.formats.html.layout import Run
from plainpage.formats.html.offer.money import currency_of, declared_in, mentions_money
from plainpage.formats.html.offer.shown import Surroundings, present
from plainpage.formats.html.roles import Role, says
from plainpage.formats.html.tree import HEADINGS
from plainpage.model.data import Item
from plainpage.model.tree import IMAGE, Span
from plainpage.model.words import tidy
from plainpage.model.writers.text import span_text

_MAX_TITLE_CHARS, _TITLE_CHARS, _MAX_TEASER_CHARS, _MAX_PRICE_CHARS = 300, 60, 600, 20
_MIN_ITEMS, _MAX_CARD_RUNS = 3, 40


def read_items(lines: Lines, source: str) -> Iterator[Item]:
    around, declared = Surroundings(lines.scan), declared_in(source)
    cards = _cards(lines) or _untitled_cards(lines) or _dropped_cards(lines)
    for title, card in sorted(cards.items()):
        own, spans = lines.spans([title]), lines.spans(card)
        short = (at for at in card if len(lines.runs[at].text) < _MAX_TITLE_CHARS)
        prices = [p for at in short for p in around.prices_in(at) if p.sign and p.is_likely]
        prices = [price for price in prices if not price.is_former]
        price = present([price for price in prices if price.is_named] or prices)
        link = max(own, key=_linked_chars, default=Span("")).link
        words = tidy(span_text([span for span in own if span.link == link]) or span_text(own))
        texts = (tidy(span_text(lines.spans([at]))) for at in card if lines.kept[at])
        # A card's picture leads to the item, whereas its other links may lead to authors or tags.
        others = sorted(spans, key=lambda span: not span.marks & IMAGE)
        yield Item(
            title=words,
            url=link or next((span.link for span in others if span.link), None),
            price=price.value if price else None,
            currency=currency_of(price.sign, declared) if price else None,
            image=next((span.source for span in others if span.source), None),
            text="\n".join(dict.fromkeys(text for text in texts if text and text != words)),
        )


def _linked_chars(span: Span) -> int:
    return len(span.text) if span.link and not span.marks & IMAGE else 0


def _cards(lines: Lines) -> dict[int, range]:
    """Each item's runs, by its title."""
    runs, thread = lines.runs, Thread(lines)
    posted = {at for message in thread.messages() for at in message.span}
    possible = (at for at, size in enumerate(lines.sizes) if 1 < size < _MAX_TITLE_CHARS)
    titles = (at for at in possible if leads_away(runs[at]) or _is_named(lines, at))
    ranked = []
    for field in lines.fields(at for at in titles if at not in posted):
        cards = _series(lines, field)
        texts = {runs[at].text for at in cards}
        if len(texts) >= max(_MIN_ITEMS, len(cards) / 3):
            worth = sum(min(sum(map(str.isalpha, text)), _TITLE_CHARS) for text in texts)
            is_heading = runs[field[0]].tag in HEADINGS
            ranked.append((worth * (1 + 2 * _is_named(lines, field[0]) + 3 * is_heading), cards))
    chosen: dict[int, range] = {}
    taken: set[int] = set()
    needs_price = False
    for _, cards in sorted(ranked, key=lambda pair: -pair[0]):
        free = {at: card for at, card in cards.items() if taken.isdisjoint(card)}
        priced = sum(any(_has_price(runs[at]) for at in card) for card in free.values())
        # Beside the main series, bare links are its filters, and cards with no price are adverts.
        is_rich = sum(map(len, free.values())) > 2 * len(free) and (priced or not needs_price)
        if (is_rich or not chosen) and len(free) >= max(_MIN_ITEMS, len(cards) / 2):
            needs_price = needs_price if chosen else 2 * priced > len(free)
            chosen |= free
            taken.update(at for card in free.values() for at in card)
    # An article's few links to others are no listing, and nor are a manual's many.
    pictures = sum(any("img" in runs[at].hints for at in card) for card in chosen.values())
    is_main = sum(lines.sizes[at] for at in taken) > 0.3 * sum(lines.sizes)
    is_dated = 2 * len(taken & thread.dates.keys()) > len(chosen)
    # Any plain old page may be taken for a manual's, whose contents do not lead to other sites.
    own = sum(lines.scan.head.is_own_site(runs[at].target) for at in chosen)
    is_manual = lines.is_manual and not is_dated and 2 * own > len(chosen)
    is_listing = (is_main or pictures > _MIN_ITEMS) and not is_manual
    return chosen if is_listing or needs_price else {}


def _untitled_cards(lines: Lines) -> dict[int, range]:
    """Where no line is marked as a title, as in a price list, the prices divide the content."""
    runs, sizes = lines.runs, lines.sizes
    if lines.choice.offer.is_product or lines.choice.posts:
        return {}
    short = (at for at, size in enumerate(sizes) if 0 < size < _MAX_PRICE_CHARS)
    priced = {at for at in short if _has_price(runs[at])}
    for field in lines.fields(sorted(priced)):
        cards = {}
        for box, _ in lines.extents(field):
            title = next((at for at in box if sizes[at] and at not in priced), box.start)
            is_title = title not in priced and 2 < sizes[title] < _TITLE_CHARS
            if is_title and runs[title].tag not in ("td", "th") and len(box) <= _MAX_CARD_RUNS:
                cards[title] = box
        is_main = sum(sizes[at] for card in cards.values() for at in card) > 0.3 * sum(sizes)
        if is_main and len({runs[at].text for at in cards}) >= _MIN_ITEMS:
            return cards
    return {}


def _dropped_cards(lines: Lines) -> dict[int, range]:
    """Choosing may keep only a category's introduction. Its priced cards come soon after that."""
    scan, runs, content = lines.scan, lines.runs, lines.sizes
    # The teasers below a news story may speak of money too.
    if not scan.headline or lines.choice.offer.is_product or scan.graph.has_type("newsarticle"):
        return {}
    headline = scan.headline_indices[-1]
    lines.keep([at > headline for at in range(len(runs))])
    cards = _cards(lines)
    cards = {at: card for at, card in cards.items() if any(_has_price(runs[i]) for i in card)}
    is_early = sum(content[: min(cards, default=0)]) < 2 * _MAX_TEASER_CHARS
    return cards if len(cards) > _MIN_ITEMS and is_early else {}


def _series(lines: Lines, field: list[int]) -> dict[int, range]:
    runs, cards = lines.runs, {}
    # The lines of a card that is one link all lead to the same place.
    repeats = {b for a, b in pairwise(field) if runs[a].target and runs[a].target == runs[b].target}
    titles = [at for at in field if at not in repeats]
    for at, (box, onward) in zip(titles, lines.extents(titles), strict=True):
        card = onward if len(box) == 1 and runs[at].tag in (*HEADINGS, "dt") else box
        card = card if len(card) <= _MAX_CARD_RUNS else range(at, at + 1)
        # A heading over prose is a section's. A card has a price, or a link outside any sentence.
        is_brief = sum(lines.sizes[i] for i in card) < _MAX_TEASER_CHARS
        has_marks = is_brief and any(leads_away(runs[i]) or _has_price(runs[i]) for i in card)
        if has_marks or leads_away(runs[at]):
            cards[at] = card
    return cards


def _is_named(lines: Lines, at: int) -> bool:
    names = lines.names(at)
    return lines.runs[at].tag in HEADINGS or says(names, Role.TITLE) or "name" in names.lower()


def _has_price(run: Run) -> bool:
    return len(run.text) < _TITLE_CHARS and mentions_money(run.text)
