"""The prices and stock notes that a page shows beside its headline."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain, islice, takewhile
from typing import NamedTuple

from plainpage.formats.html.layout import Kind, Run
from plainpage.formats.html.notation import scale_at
from plainpage.formats.html.offer.money import Money, mentions_money
from plainpage.formats.html.offer.stated import IN_STOCK, OUT_OF_STOCK
from plainpage.formats.html.roles import Role, says
from plainpage.formats.html.scan import Scan
from plainpage.formats.html.tree import HEADINGS
from plainpage.model.lazy import lazy, pattern

# In runs that have text: how far a price may stand from the headline, if only its place speaks
# for it, and if structured data does too.
_BEFORE, _NEAR, _FAR = 6, 30, 150
DEEPEST_CUT = 4
"""A price this many times below another is for an extra or an instalment, and is no sale."""
_MAX_CHARS, _MAX_LABEL_CHARS, _CARD_RUNS, _MAX_BUTTONS = 160, 30, 25, 300
_PRICE_NAME = pattern(r"price|preis|prix|prezzo|precio|preco|prijs|pris\b|cena|fiyat")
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
# "2 for $10" is the price of no single one, but "Pack of 2 for $10" is the pack's.
_COUNT = r"(?:^|[(:;|] ?|[\d.,!] |\b(?:buy|any|get|or|sale|now) )(?:[2-9]|[1-9]\d)"
_FOR_SEVERAL = rf"{_COUNT} ?(?:for|f[üö]r|pour|por|voor|/) ?"
_EXTRA_BEFORE = pattern(
    rf"(?:\b(?:{_EXTRA})\b\D{{0,14}}|{_LOWEST}|{_FOR_SEVERAL}|\+ ?|^[-−] ?| [-−]|\d ?[x×] ?)$", re.I
)
_EXTRA_AFTER = pattern(
    r" ?(?:\*? ?(?:/|per |a |pro |par |al )\s?(?:mo|mes|mês|w(?:ee)?k|year|yr|kg|g\b|l\b|oz|\d)"
    r"|\(?(?:every|off|shipping|delivery|postage|monthly|mtl|discount|gift)\b|for [2-9]$)",
    re.I,
)
# Any word but those that announce the price to pay, or its range.
_REMARK = pattern(
    r"\b(?!(?:now|sale|only|from|to|jetzt|nur|ab|bis|nu|voor|por|ahora|ora)\b)[^\W\d]{2}", re.I
)
_RANGE_WORDS = ("-", "–", "—", "~", "to", "bis")
_LABELS = ("total", "subtotal", "shipping", "was", "+")
_WITHOUT_TAX = pattern(
    r"\b(?:(?:ex|excl?|excluding|without|plus|zzgl|ohne|sin|sem|senza|br?ez|без)\W{1,2}"
    r"(?:vat|tax|gst|mwst|btw|iva|dph|ddv|pdv|moms|ндс)|netto|ht)\b",
    re.I,
)
_OUT = pattern(
    r"out of stock|not in stock|sold out|(?:currently|temporarily) unavailable|no longer available"
    r"|ausverkauft|nicht (?:mehr )?(?:auf lager|lieferbar|verfügbar|vorrätig)|rupture de stock|épuisé"
    r"|indisponible|agotado|sin stock|esgotado|indisponível|esaurito|non disponibile|uitverkocht"
    r"|niet op voorraad|niedostępny|stoc epuizat|нет в наличии|slut i lager|在庫切れ|在庫なし|缺货|품절"
)
_IN = pattern(
    r"\b(?:in stock|auf lager|sofort lieferbar|vorrätig|en stock|em stock|em estoque|op voorraad"
    r"|disponibilità immediata|w magazynie|[iî]n stoc|skladem|в наличии|[ip]å? lager)\b|在庫あり|有货"
    r"|^(?:\w+: ?|subito )?(?:available|dispon[ií][bv]i?l?el?|lieferbar|verfügbar)$"
)
_BUY = pattern(
    r"\W*(?:add(?: \w+)? to (?:my |shopping )?(?:cart|bag|basket|trolley)|buy(?: it)?(?: now|$)"
    r"|(?:place|submit) bid|in den (?:warenkorb|einkaufswagen)|(?:jetzt )?kaufen|ajouter au panier|acheter"
    r"|(?:añadir|agregar|adicionar|aggiungi) a\w?(?: la)? (?:carr|cest)|comprar|acquista|in winkel"
    r"|(?:dodaj )?do koszyka|do košíku|kosárba|adaug. .n co|sepete ekle|l[äæe]gg? i (?:varu|handle)?k"
    r"|köp|(?:добавить )?в корзину|купит[ьи]|カートに|加入购物车|장바구니)"
)
# An offer to write when it is back, a question, a filter or a negation is no statement.
_UNSURE = pattern(
    r"\b(?:when|if|back|notify|e-?mail|check|pick ?up|stores?|wenn|not|no|non|pas|plus|не)\b|\?"
)
_AWAITED = pattern(
    r"(?:notif|mail|alert|remind|know|\bme\b|nachricht|informier).{0,30}"
    r"\b(?:when|once|wenn|sobald)\b.{0,30}\b(?:in stock|available|verfügbar|lieferbar|auf lager)",
    re.I,
)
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
    ends_range: bool = False


def present(display: list[Price]) -> Price | None:
    """Of prices that are shown together, the one to pay. Of two or of a range, that is the lower."""
    if len({price.value for price in display}) == 2:
        display = [price for price in display if not price.ends_range] or display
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
        self.layout, self.runs, self.money = scan.layout, scan.layout.runs, Money(scan)
        self._root, self._buttons = scan.root, scan.head.tags["button"]
        # Without a heading, it is the first line that is the title.
        titles = (i for i, run in enumerate(self.runs) if run.text == scan.title and not run.links)
        self._headline = scan.headline_indices[0] if scan.headline else next(titles, -1)

    def lines(self, reach: int = _FAR) -> list[int]:
        """From the headline down, and then from it up."""
        runs, top = self.runs, self._headline
        below = islice((at for at in range(top, len(runs)) if runs[at].text), reach)
        above = islice((at for at in range(top - 1, -1, -1) if runs[at].text), _BEFORE)
        near = chain(below, above) if top >= 0 else ()
        return [at for at in near if len(runs[at].text) < _MAX_CHARS and runs[at].kind == Kind.TEXT]

    def has_likely_price(self) -> bool:
        """All that most pages pay for."""
        return any(price.is_likely for price in self._prices(self._priced(_NEAR)))

    def prices(self) -> list[Price]:
        """Those that may be the page's own."""
        lines = (at for at in self.lines() if _DIGIT.search(self.runs[at].text))
        return [price for price in self._prices(lines) if not self.is_elsewhere(price.run)]

    def is_by_headline(self, price: Price) -> bool:
        return price.is_likely and price.run in self.lines(2 * _BEFORE)

    def is_listing(self) -> bool:
        """Whether the first price below the headline is one of a series of cards."""
        return any(map(self._is_card, [at for at in self._priced() if at > self._headline][:1]))

    def button(self) -> str | None:
        """The stock, by the first button for buying, or else by a short line that may be one.

        It is empty for a button that is switched off, as many are until a size is chosen.
        """
        lines = [self.runs[at].text for at in self.lines(_NEAR)]
        lines += [field.attr("value") or "" for field in self._root.select("input[type=submit]")]
        for text, is_on in self._labels + [
            (line, True) for line in lines if len(line) < _MAX_CHARS / 2
        ]:
            if _BUY.match(label := text.strip()[:_MAX_CHARS].lower()):
                return IN_STOCK if is_on else ""
            if not is_on and _OUT.match(label):
                return OUT_OF_STOCK
        return None

    @lazy
    def _labels(self) -> list[tuple[str, bool]]:
        """Of each button, with whether it can be pressed."""
        # Those that were shown have been taken out of the page singly.
        shown = (b for b in self._buttons[:_MAX_BUTTONS] if b.parent is None)
        return [(b.text, b.attr("disabled") is None) for b in shown if b.attr("hidden") is None]

    def is_awaited(self) -> bool:
        """Whether the shop offers to write when the product is back in stock."""
        lines = (at for at in self.lines(_NEAR) if _AWAITED.search(self.runs[at].text))
        labels = (text.strip()[:_MAX_CHARS] for text, _ in self._labels)
        return not all(map(self.is_elsewhere, lines)) or any(map(_AWAITED.search, labels))

    def stock_notes(self) -> dict[int, str]:
        """The lines that say whether the product is in stock, and what they say."""
        notes = {}
        for index in self.lines(2 * _NEAR):
            if len((run := self.runs[index]).text) < 3 * _MAX_LABEL_CHARS and not _is_link(run):
                rest, is_out = _OUT.subn("", run.text.lower().partition(". ")[0])
                is_clear = bool(is_out) != bool(_IN.search(rest)) and not _UNSURE.search(rest)
                # Shop themes print every badge, and let a style sheet show the true ones.
                if is_clear and "badge" not in self.layout.names(run).lower():
                    notes[index] = OUT_OF_STOCK if is_out else IN_STOCK
        return {index: state for index, state in notes.items() if not self.is_elsewhere(index)}

    def _priced(self, reach: int = _FAR) -> list[int]:
        texts = ((at, self.runs[at].text) for at in self.lines(reach))
        return [at for at, text in texts if _DIGIT.search(text) and mentions_money(text)]

    def _prices(self, lines: Iterable[int]) -> Iterator[Price]:
        near = set(self.lines(_NEAR))
        for at in (at for at in lines if not _is_link(self.runs[at])):
            yield from (price for price in self.prices_in(at, at in near) if not price.is_former)

    def prices_in(self, index: int, is_near: bool = True) -> Iterator[Price]:
        """Without the amounts that are for something else, such as delivery or a saving."""
        run = self.runs[index]
        text = self.money.text_of(run)
        amounts = self.money.amounts(text) if mentions_money(text) else []
        if not (amounts or (value := self.money.bare(text))):
            return
        names, label = self.layout.names(run), self._label(index)
        is_named = bool(_PRICE_NAME.search(f"{names} {label} {text}".lower()))
        if not amounts and is_named and value:
            yield Price(index, value, text, "", is_likely=False, is_named=True, is_legible=False)
        is_named_old = _FORMER_NAME.search(names.lower()) and not _PRESENT_NAME.search(names)
        is_old = is_named_old and len(amounts) == 1 and text == run.text
        legible = {a.value for a in (amounts if text == run.text else self.money.amounts(run.text))}
        edges = [0, *(edge for a in amounts for edge in (a.start, a.end)), len(text)]
        words = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        is_brief = sum(map(len, words)) <= _MAX_LABEL_CHARS
        is_remark = not is_named and text == run.text and any(map(_REMARK.search, words))
        opens = index == self._headline or (bool(amounts) and amounts[0].start == 0)
        is_net = len(amounts) == 1 and _WITHOUT_TAX.search(text) is not None
        is_likely = is_near and (is_brief or (opens and is_named)) and not is_net
        for at, (value, sign, start, end) in enumerate(amounts):
            before, shown = text[:start] or label, text[start:end].rstrip(".")
            is_extra = _EXTRA_BEFORE.search(before) or _EXTRA_AFTER.match(text, end)
            is_sum = scale_at(text, end)[1] > 0  # "$3 million" is news, and no price
            if value and not (is_extra or is_sum or (is_old and _EXTRA_NAME.search(names))):
                kind = is_named, value in legible, bool(is_old or _FORMER_BEFORE.search(before))
                low = at and words[at].strip() in _RANGE_WORDS and amounts[at - 1].value
                ends_range = bool(low and low < value)
                yield Price(index, value, shown, sign, is_likely, *kind, is_remark, ends_range)
            is_likely &= is_brief

    def _label(self, index: int) -> str:
        """The line before, if it is a label such as "You save:"."""
        text = self.runs[index - 1].text if index else ""
        is_label = text.endswith(":") or text.lower() in _LABELS
        return text if is_label and len(text) < 2 * _MAX_LABEL_CHARS else ""

    def _boxes(self, index: int) -> Iterator[int]:
        """Those around a run that do not hold the headline, from the inside out."""
        around = self.layout.boxes_around(self.runs[index])
        return takewhile(lambda box: self._headline not in self.layout.span(box), around)

    def is_elsewhere(self, index: int) -> bool:
        roles, tags = _ABOVE if index < self._headline else _ELSEWHERE, self.layout.box_tags
        return self._is_card(index) or any(
            tags[box] in ("nav", "footer")
            or says(f"{tags[box]} {self.layout.box_hints[box]}", *roles)
            for box in self._boxes(index)
        )

    def _is_card(self, index: int) -> bool:
        """Whether the run follows another product's title, in a box of their own."""
        layout = self.layout
        for box in takewhile(lambda box: len(layout.span(box)) <= _CARD_RUNS, self._boxes(index)):
            for run in self.runs[layout.box_starts[box] : index + 1]:
                is_heading, link = run.tag in HEADINGS, layout.styles[run.start][1]
                may_be_title = is_heading or link is not None or not run.text
                has_twin = may_be_title and self._series[self._look(box, index)] > 1
                if has_twin or (is_heading and _is_link(run)):
                    return True
        return False

    @lazy
    def _series(self) -> Counter[tuple[int, str, str]]:
        """How many boxes of each look hold a price."""
        boxes = {(box, self._look(box, at)) for at in self._priced() for box in self._boxes(at)}
        return Counter(look for _, look in boxes)

    def _look(self, box: int, index: int) -> tuple[int, str, str]:
        """A box's parent, its first class, and that of the price in it."""
        own, inner = (self.layout.box_hints[b].split(" ")[0] for b in (box, self.runs[index].box))
        return self.layout.box_parents[box], own, inner


def _is_link(run: Run) -> bool:
    return run.linked > len(run.text) * 0.6
