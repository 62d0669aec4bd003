"""The prices and stock notes that a page shows beside its headline."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import islice, takewhile
from typing import NamedTuple

from plainpage.formats.html.fields.numerals import scale_at
from plainpage.formats.html.layout import Kind, Run
from plainpage.formats.html.offer.money import Money, mentions_money
from plainpage.formats.html.offer.stock import offered_by, shown_stock
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.roles import Role, says
from plainpage.formats.html.scan import Scan
from plainpage.formats.html.tree import HEADINGS
from plainpage.model.lazy import lazy

# In runs that have text: how far a price may stand from the headline, if only its place speaks
# for it, and if structured data does too.
_BEFORE, _NEAR, _FAR = 6, 30, 150
DEEPEST_CUT = 4
"""A price this many times below another is for an extra or an instalment, and is no sale."""
_MAX_CHARS = 160
_MAX_LABEL_CHARS = 30
_CARD_RUNS = 25
_PRICE_NAME = pattern(r"price|preis|prix|prezzo|precio|preco|prijs|pris\b|cena|fiyat")
_STOCK_NAME = pattern(r"stock|availab|inventory", re.I)
_FORMER_NAME = pattern(
    r"(?<![a-z])(?:old|was|rrp|msrp|uvp|list|before|previous|original|unit)(?![a-z])"
    r"|(?:old|was|list|unit)price|strike|through|crossed|compare|saving|shipping|instal+ment"
)
_EXTRA_NAME = pattern(r"unit|saving|shipping|instal+ment", re.I)
_PRESENT_NAME = pattern(r"(?<!\S)(?:sale|current|final|special)[-_]?price(?!\S)", re.I)
_ELSEWHERE = (Role.RELATED, Role.FILTER, Role.BASKET)
# Above the headline stands the site's header, with its basket.
_ABOVE = (*_ELSEWHERE, Role.HEADER, Role.CART)
_FORMER_BEFORE = pattern(
    r"\b(?:was|rrp|msrp|uvp|statt|antes|list(?: price)?|compare at|comp\. value|(?:original|old) price)\b[^\d;]{0,14}$",
    re.I,
)
_EXTRA = (
    r"sav(?:e|ings?)|sparen|économisez|ahorra|risparmi|shipping|delivery|postage|versand\w*|livraison"
    r"|env[ií]o|spedizione|доставка|(?:sub)?total|basket|cart|warenkorb|panier|over|above|under|spend"
    r"|orders?|dès|up to|worth|payments? of|instal+ments?|deposit|estimate|approx\w*|gift card"
    r"|voucher|coupon|warranty"
)
# In the EU, a sale must also show the lowest price of the last 30 days.
_LOWEST = r"\b30\W(?:\w+ )?(?:days|dn[iíeů]|tage|jours|d[ií]as|giorni|dag[ae])\D{0,40}"
_EXTRA_BEFORE = pattern(
    rf"(?:\b(?:{_EXTRA})\b\D{{0,14}}|{_LOWEST}|\+ ?|^[-−] ?| [-−]|\d ?[x×] ?)$", re.I
)
_EXTRA_AFTER = pattern(
    r" ?(?:\*? ?(?:/|per |a |pro |par |al )\s?(?:mo|mes|mês|w(?:ee)?k|year|yr|kg|g\b|l\b|oz|\d)"
    r"|\(?(?:every|off|shipping|delivery|postage|monthly|mtl"
    r"|discount|gift)\b)",
    re.I,
)
# Any word but those that announce the price to pay, or its range.
_REMARK = pattern(
    r"\b(?!(?:now|sale|only|from|to|jetzt|nur|ab|bis|nu|voor|por|ahora|ora)\b)[^\W\d]{2}", re.I
)
_LABELS = ("total", "subtotal", "shipping", "was", "+")
_WITHOUT_TAX = pattern(
    r"\b(?:(?:ex|excl?|excluding|without|plus|zzgl|ohne|sin|sem|senza|br?ez|без)\W{1,2}"
    r"(?:vat|tax|gst|mwst|btw|iva|dph|ddv|pdv|moms|ндс)|netto|ht)\b",
    re.I,
)
_Look = tuple[int, str, str]
"""A box's parent, its first class, and that of the price in it."""
_DIGIT = pattern(r"\d")


class Price(NamedTuple):
    run: int
    value: Decimal
    text: str
    """As the page wrote it, with its currency."""
    sign: str
    is_likely: bool
    """It is near the headline, on a line that says little else."""
    is_named: bool
    """Its class or its label calls it a price."""
    is_legible: bool
    """The run's plain text gives the same number, which it does not if the cents are raised."""
    is_former: bool = False
    is_remark: bool = False
    """Its line has other words, and nothing calls it a price."""


class Stock(NamedTuple):
    run: int
    state: str
    is_named: bool


def present(display: list[Price]) -> Price | None:
    """Of prices that are shown together, the one to pay. Of two, that is the lower."""
    # Beside a plain price, a line such as "Earn $15 in rewards" is about something else.
    display = [price for price in display if not price.is_remark] or display
    high = max([price.value for price in display], default=0)
    near = [price for price in display if price.value * DEEPEST_CUT > high]
    places = {price.value: price.run for price in reversed(near)}.values()
    # With a line between them, the second may be for anything.
    is_clear = near[:1] == display[:1] and 0 < len(places) <= 2 and max(places) <= min(places) + 1
    return min(near, key=lambda price: price.value, default=None) if is_clear else None


class Surroundings:
    """The short lines around the headline."""

    def __init__(self, scan: Scan) -> None:
        self.layout, self.money, runs = scan.layout, Money(scan), scan.layout.runs
        self._root, self._buttons = scan.root, scan.head.tags["button"]
        # Without a heading, it is the first line that is the title.
        titles = (i for i, run in enumerate(runs) if run.text == scan.title and not run.links)
        self._headline = scan.headline_indices[0] if scan.headline else next(titles, -1)

    def has_likely_price(self) -> bool:
        """All that most pages pay for."""
        return any(price.is_likely for price in self._prices(self._priced(_NEAR)))

    def prices(self) -> list[Price]:
        """Those that may be the page's own, from the headline down and then from it up."""
        runs = self.layout.runs
        lines = (at for at in self._lines(_FAR) if _DIGIT.search(runs[at].text))
        return [price for price in self._prices(lines) if not self._is_elsewhere(price.run)]

    def button(self) -> str | None:
        lines = [self.layout.runs[at].text for at in self._lines(_NEAR)]
        lines += [field.attr("value") or "" for field in self._root.select("input[type=submit]")]
        return offered_by(self._buttons, [line for line in lines if len(line) < _MAX_CHARS / 2])

    def is_by_headline(self, price: Price) -> bool:
        return price.is_likely and price.run in self._lines(2 * _BEFORE)

    def own_lines(self) -> list[int]:
        return [at for at in self._lines(_FAR) if not self._is_elsewhere(at)]

    def stocks(self) -> list[Stock]:
        found = []
        for index in self._lines(2 * _NEAR):
            run = self.layout.runs[index]
            state = shown_stock(run.text) if len(run.text) < 3 * _MAX_LABEL_CHARS else None
            if state and not _is_link(run) and not self._is_elsewhere(index):
                names = self.layout.names(run)
                # Shop themes print every badge, and let a style sheet show the true ones.
                if "badge" not in names.lower():
                    found.append(Stock(index, state, bool(_STOCK_NAME.search(names))))
        return found

    @lazy
    def is_listing(self) -> bool:
        """Whether the first price below the headline is one of a series of cards."""
        priced = [index for index in self._priced() if index > self._headline]
        return any(self._is_card(index) for index in priced[:1])

    def _lines(self, reach: int) -> list[int]:
        runs, at = self.layout.runs, self._headline
        if at < 0:
            return []
        below = islice((i for i in range(at, len(runs)) if runs[i].text), reach)
        above = islice((i for i in range(at - 1, -1, -1) if runs[i].text), _BEFORE)
        return [
            i
            for i in (*below, *above)
            if len(runs[i].text) < _MAX_CHARS and runs[i].kind == Kind.TEXT
        ]

    def _prices(self, lines: Iterable[int]) -> Iterator[Price]:
        near = set(self._lines(_NEAR))
        for at in (at for at in lines if not _is_link(self.layout.runs[at])):
            yield from (price for price in self.prices_in(at, at in near) if not price.is_former)

    def prices_in(self, index: int, is_near: bool = True) -> Iterator[Price]:
        """Without the amounts that are for something else, such as delivery or a saving."""
        run = self.layout.runs[index]
        text, names, label = self.money.text_of(run), self.layout.names(run), self._label(index)
        amounts = self.money.amounts(text) if mentions_money(text) else []
        if not (amounts or (value := self.money.bare(text))):
            return
        is_named = bool(_PRICE_NAME.search(f"{names} {label} {text}".lower()))
        if not amounts and is_named and value:
            yield Price(index, value, text, "", is_likely=False, is_named=True, is_legible=False)
        is_old = len(amounts) == 1 and text == run.text and _is_former(names)
        legible = {a.value for a in (amounts if text == run.text else self.money.amounts(run.text))}
        edges = [0, *(edge for a in amounts for edge in (a.start, a.end)), len(text)]
        words = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        is_brief = sum(map(len, words)) <= _MAX_LABEL_CHARS
        is_remark = not is_named and text == run.text and any(map(_REMARK.search, words))
        opens = index == self._headline or (bool(amounts) and amounts[0].start == 0)
        is_net = len(amounts) == 1 and _WITHOUT_TAX.search(text) is not None
        is_likely = is_near and (is_brief or (opens and is_named)) and not is_net
        for value, sign, start, end in amounts:
            before, shown = text[:start] or label, text[start:end].rstrip(".")
            is_extra = _EXTRA_BEFORE.search(before) or _EXTRA_AFTER.match(text, end)
            is_sum = scale_at(text, end)[1] > 0  # "$3 million" is news, and no price
            if value and not (is_extra or is_sum or (is_old and _EXTRA_NAME.search(names))):
                kind = is_named, value in legible, is_old or bool(_FORMER_BEFORE.search(before))
                yield Price(index, value, shown, sign, is_likely, *kind, is_remark)
            is_likely &= is_brief

    def _label(self, index: int) -> str:
        """The line before, if it is a label such as "You save:"."""
        text = self.layout.runs[index - 1].text if index else ""
        is_label = text.endswith(":") or text.lower() in _LABELS
        return text if is_label and len(text) < 2 * _MAX_LABEL_CHARS else ""

    def _boxes(self, index: int) -> Iterator[int]:
        """Those around a run that do not hold the headline, from the inside out."""
        layout = self.layout
        around = layout.boxes_around(layout.runs[index])
        return takewhile(lambda box: self._headline not in layout.span(box), around)

    def _is_elsewhere(self, index: int) -> bool:
        roles, tags = _ABOVE if index < self._headline else _ELSEWHERE, self.layout.box_tags
        return self._is_card(index) or any(
            tags[box] in ("nav", "footer")
            or says(f"{tags[box]} {self.layout.box_hints[box]}", *roles)
            for box in self._boxes(index)
        )

    def _is_card(self, index: int) -> bool:
        """Whether the run follows another product's title, in a box of their own."""
        layout = self.layout
        for box in self._boxes(index):
            start, end = layout.box_starts[box], layout.box_ends[box]
            if end - start > _CARD_RUNS:
                break
            opening = layout.runs[start : index + 1]
            if any(run.tag in HEADINGS and _is_link(run) for run in opening):
                return True
            if any(map(self._may_be_title, opening)) and self._series[self._look(box, index)] > 1:
                return True
        return False

    def _may_be_title(self, run: Run) -> bool:
        opens_with_link = self.layout.styles[run.start][1] is not None
        return run.tag in HEADINGS or opens_with_link or not run.text

    def _priced(self, reach: int = _FAR) -> list[int]:
        runs = self.layout.runs
        lines = [index for index in self._lines(reach) if _DIGIT.search(runs[index].text)]
        return [index for index in lines if mentions_money(runs[index].text)]

    @lazy
    def _series(self) -> Counter[_Look]:
        """How many boxes of each look hold a price."""
        boxes = {(box, self._look(box, at)) for at in self._priced() for box in self._boxes(at)}
        return Counter(look for _, look in boxes)

    def _look(self, box: int, index: int) -> _Look:
        hints = self.layout.box_hints
        own, inner = (hints[b].partition(" ")[0] for b in (box, self.layout.runs[index].box))
        return self.layout.box_parents[box], own, inner


def _is_former(names: str) -> bool:
    return bool(_FORMER_NAME.search(names.lower())) and not _PRESENT_NAME.search(names)


def _is_link(run: Run) -> bool:
    return run.linked > len(run.text) * 0.6
