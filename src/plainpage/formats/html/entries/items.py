"""The items of a listing. Their titles are lines of like markup that lead to unlike places."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from plainpage.formats.html.entries import Lines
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

_MIN_ITEMS, _MAX_CARD_RUNS, _MAX_TITLE_CHARS, _TITLE_CHARS = 3, 40, 300, 60
_MAX_TEASER_CHARS = 600


def read_items(lines: Lines, source: str) -> Iterator[Item]:
    around, declared = Surroundings(lines.scan), declared_in(source)
    for title, card in sorted((_cards(lines) or _dropped_cards(lines)).items()):
        own, spans = lines.spans([title]), lines.spans(card)
        short = (at for at in card if len(lines.runs[at].text) < _MAX_TITLE_CHARS)
        prices = [p for at in short for p in around.prices_in(at) if p.sign and p.is_likely]
        prices = [price for price in prices if not price.is_former]
        price = present([price for price in prices if price.is_named] or prices)
        link = max(own, key=lambda span: len(_words(span)) * bool(span.link), default=Span("")).link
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


def _words(span: Span) -> str:
    return "" if span.marks & IMAGE else span.text


def _cards(lines: Lines) -> dict[int, range]:
    """Each item's runs, by its title."""
    runs, posted = lines.runs, {at for post in Thread(lines).spans() for at in post}
    possible = (at for at, size in enumerate(lines.sizes) if 1 < size < _MAX_TITLE_CHARS)
    titles = (at for at in possible if _is_linked(runs[at]) or _is_named(lines, at))
    ranked = []
    for field in lines.fields(at for at in titles if at not in posted):
        cards = _series(lines, field)
        texts = {runs[at].text for at in cards}
        if len(texts) >= max(_MIN_ITEMS, len(cards) / 3):
            worth = sum(min(sum(map(str.isalpha, text)), _TITLE_CHARS) for text in texts)
            is_heading = runs[field[0]].tag in HEADINGS
            ranked.append((worth * (1 + 2 * _is_named(lines, field[0]) + 3 * is_heading), cards))
    # Where no line is marked as the title, prices divide the cards.
    for field in lines.fields(
        at for at, run in enumerate(runs) if lines.kept[at] and _has_price(run)
    ):
        boxes = (box for box, _ in lines.extents(field) if len(box) <= _MAX_CARD_RUNS)
        cards = {max(box, key=partial(_letters, lines)): box for box in boxes}
        cards = {
            at: box for at, box in cards.items() if _letters(lines, at) and runs[at].tag != "td"
        }
        ranked += [(0, cards)] * (len({runs[at].text for at in cards}) >= _MIN_ITEMS)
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
    # An article's few links to others are no listing.
    pictures = sum(any("img" in runs[at].hints for at in card) for card in chosen.values())
    is_main = sum(lines.sizes[at] for at in taken) > 0.3 * sum(lines.sizes)
    return chosen if is_main or needs_price or pictures > _MIN_ITEMS else {}


def _dropped_cards(lines: Lines) -> dict[int, range]:
    """Choosing may keep only a category's introduction. Its priced cards come soon after that."""
    scan, runs, content = lines.scan, lines.runs, lines.sizes
    if not scan.headline or lines.choice.offer.is_product:
        return {}
    headline = scan.headline_indices[-1]
    lines.keep([at > headline for at in range(len(runs))])
    cards = _cards(lines)
    cards = {at: card for at, card in cards.items() if any(_has_price(runs[i]) for i in card)}
    is_early = sum(content[: min(cards, default=0)]) < 2 * _MAX_TEASER_CHARS
    return cards if len(cards) > _MIN_ITEMS and is_early else {}


def _letters(lines: Lines, at: int) -> int:
    run = lines.runs[at]
    is_title = 0 < lines.sizes[at] < 2 * _TITLE_CHARS and not _has_price(run)
    return sum(map(str.isalpha, run.text)) * is_title


def _series(lines: Lines, field: list[int]) -> dict[int, range]:
    runs, cards = lines.runs, {}
    # The lines of a card that is one link all lead to the same place.
    titles = [
        field[0],
        *(b for a, b in pairwise(field) if not runs[a].target == runs[b].target != ""),
    ]
    for at, (box, onward) in zip(titles, lines.extents(titles), strict=True):
        card = onward if len(box) == 1 and runs[at].tag in (*HEADINGS, "dt") else box
        card = card if len(card) <= _MAX_CARD_RUNS else range(at, at + 1)
        # A heading over prose is a section's. A card has a price, or a link outside any sentence.
        is_brief = sum(lines.sizes[i] for i in card) < _MAX_TEASER_CHARS
        has_marks = is_brief and any(_is_linked(runs[i]) or _has_price(runs[i]) for i in card)
        if has_marks or _is_linked(runs[at]):
            cards[at] = card
    return cards


def _is_named(lines: Lines, at: int) -> bool:
    names = lines.names(at)
    return lines.runs[at].tag in HEADINGS or says(names, Role.TITLE) or "name" in names.lower()


def _is_linked(run: Run) -> bool:
    is_away = run.target.strip()[:1] not in "#" and not run.target.startswith("javascript")
    return is_away and 3 * run.linked >= len(run.text)


def _has_price(run: Run) -> bool:
    return len(run.text) < _TITLE_CHARS and mentions_money(run.text)
