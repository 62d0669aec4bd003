"""A shop page's own price and availability: what its data states, weighed against what it shows.

A wrong price is worse than none, so in doubt we say nothing.
"""

import re
from decimal import Decimal
from typing import NamedTuple

from plainpage.formats.html.layout import Run, text_of
from plainpage.formats.html.metadata.jsonld import types_of
from plainpage.formats.html.offer.money import codes_of, write_amount
from plainpage.formats.html.offer.shown import DEEPEST_CUT, Price, Stock, Surroundings, present
from plainpage.formats.html.offer.stated import Statement, products_in, statements_of
from plainpage.formats.html.offer.stock import IN_STOCK, OUT_OF_STOCK
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.scan import Scan
from plainpage.model.options import Options

# How much kept text may stand between the headline and a fact that is "near the top".
_TOP_CHARS = 400
# Prices this many runs apart are one display, such as a former and a present price.
ADJACENT = 3
_CART_CLASSES = ("to-cart", "tocart", "to_cart", "to-bag", "basket", "buy", "product-form")
_PRICE_TAGS = ("price", "lowprice", "product:price:amount", "og:price:amount")
_ARTICLE = pattern(r"article|posting")
_REVIEW = pattern(
    r"\w review(?:ed)?(?:$|:| [-–—(])|^review(?::| of )|\bim test\b|\btestbericht", re.I
)
_ITEM_PAGE = pattern(r"itempage")
_COLLECTION = pattern(r"collectionpage|searchresultspage")


class Fact(NamedTuple):
    words: str = ""
    """Empty if we are not sure enough to say it."""
    runs: tuple[int, ...] = ()
    is_legible: bool = True
    value: Decimal | None = None
    sign: str = ""
    """Of a price: its currency, as a code or as the page shows it."""
    is_inferred: bool = False
    """Only a button tells of it, so the content does not say it in words."""


class Offer(NamedTuple):
    price: Fact = Fact()
    stock: Fact = Fact()
    statements: tuple[Statement, ...] = ()
    is_product: bool = False

    @property
    def runs(self) -> list[int]:
        """The indices of the runs that show the offer, which are content whatever their score."""
        return sorted({*self.price.runs, *self.stock.runs})

    def line(self, scan: Scan, body: list[Run]) -> str:
        """What to put below the headline: the facts that the top of the kept `body` lacks."""
        if not (self.price.words or self.stock.words):
            return ""
        top, chars = set(scan.headline), 0
        for run in body:
            if chars > _TOP_CHARS:
                break
            top.add(run)
            chars += len(run.text)
        runs = scan.layout.runs
        return " ".join(
            f"{fact.words}."
            for fact in (self.price, self.stock)
            if fact.words
            and not fact.is_inferred
            and not (fact.is_legible and any(runs[i] in top for i in fact.runs))
        )


def find_offer(scan: Scan, options: Options, *, is_thorough: bool = False) -> Offer:
    """Empty unless the page sells one product. Only `is_thorough` finds one that has no price."""
    if options.select or not options.main:
        return Offer()
    around = Surroundings(scan)
    page_type = (scan.head.first("og:type") or "").lower()
    is_product = page_type.endswith(("product", "item")) or _has_type(scan, _ITEM_PAGE)
    has_data = is_product or scan.head.first(*_PRICE_TAGS) or any(products_in(scan.graph))
    is_article = not is_product and (page_type == "article" or _has_type(scan, _ARTICLE))
    if not has_data and (is_article or not (around.has_likely_price() or is_thorough)):
        return Offer()
    has_cart = any(map(scan.classes.has_part, _CART_CLASSES))
    # Some shops call every page an article, but an article on a product has no cart.
    if (is_article and not has_cart) or _is_about_products(scan):
        return Offer()
    prices, statements = around.prices(), statements_of(scan, around.money)
    shown = _confirmed(statements, prices)
    named = [statement for statement in statements if statement.is_named]
    if is_article and not any(_showing(s, prices)[0].is_likely for s in shown):
        return Offer()
    if around.is_listing and not any(
        s.is_single or ((is_product or s in shown) and not s.is_aggregate) for s in named
    ):
        return Offer()
    own = shown + named
    is_product = is_product or bool(own)
    if options.exclude and own:
        # Data repeats what the caller may have removed, so only what is still shown counts.
        own, prices = [], _showing(shown[0], prices)[:1] if shown else []
    notes, button = around.stocks(), around.button()
    is_shop = has_cart or bool(notes) or button is not None
    # A price right by the headline makes a product, if it is called a price or has a button.
    is_plain = any(
        around.is_by_headline(p) and (p.is_named or button is not None) for p in prices[:1]
    )
    price = _price_fact(own, prices, is_product=is_product or is_plain, is_shop=is_shop)
    stock = _stock_fact(own, notes, button)
    is_gone = stock.words == OUT_OF_STOCK and any(has_cart or note.is_named for note in notes[:1])
    is_product = bool(own or price.words or (is_product and price.runs) or is_gone)
    return Offer(price, stock, tuple(own), is_product) if is_product else Offer(price)


def _is_about_products(scan: Scan) -> bool:
    """A category, or a review: its data may hold an offer, but not its own."""
    headline = text_of(scan.headline)
    return _has_type(scan, _COLLECTION) or bool(_REVIEW.search(headline))


def _has_type(scan: Scan, types: re.Pattern[str]) -> bool:
    return any(types.search(types_of(work)) for work in scan.graph.works)


def _showing(statement: Statement, prices: list[Price]) -> list[Price]:
    """The shown prices that bear the statement out, the likeliest first."""
    low, high = min(statement.prices, default=1), max(statement.prices, default=0)
    found = [
        price
        for price in prices
        if (price.value in statement.prices and (statement.is_named or price.is_likely))
        or (statement.is_aggregate and price.is_likely and low <= price.value <= high)
    ]
    return sorted(found, key=lambda price: not price.is_likely)


def _confirmed(statements: list[Statement], prices: list[Price]) -> list[Statement]:
    """Those whose price is shown, first the one that is shown nearest to the headline."""
    places = [(prices.index(found[0]), s) for s in statements if (found := _showing(s, prices))]
    return [statement for _, statement in sorted(places, key=lambda pair: pair[0])]


def _price_fact(
    statements: list[Statement], prices: list[Price], *, is_product: bool, is_shop: bool
) -> Fact:
    """Data says which price is the page's own, but what the page shows has the last word."""
    priced = [statement for statement in statements if statement.prices]
    likely = [price for price in prices if price.is_likely]
    if priced:
        likely = [price for price in likely if _could_replace(price, priced[0])]
        if found := _showing(priced[0], prices):
            return _confirmed_price(priced[0], found[0], [p for p in likely if not p.is_remark])
        if not (likely := [price for price in likely if price.is_named]):
            return _stated_price([statement for statement in priced if statement.currency])
    if (first := next((p for p in likely if p.is_named), next(iter(likely), None))) is None:
        return Fact()
    display = [price for price in likely if abs(price.run - first.run) <= ADJACENT]
    own = present(display)
    if not (is_product or (is_shop and first.is_named)):
        return Fact("", (first.run,) if own and (is_shop or first.is_named) else ())
    return _as_shown(own) if own else Fact("", tuple(price.run for price in display))


def _as_shown(price: Price) -> Fact:
    return Fact(f"Price: {price.text}", (price.run,), price.is_legible, price.value, price.sign)


def _is_converted(price: Price, statement: Statement) -> bool:
    shown, stated = codes_of(price.sign), codes_of(statement.currency)
    return bool(shown and stated) and set(shown).isdisjoint(stated)


def _could_replace(price: Price, statement: Statement) -> bool:
    low = min(statement.prices)
    if price.value == low * 100:
        return False  # only a style sheet sets its cents apart
    is_in_cents = price.value * 100 == low
    return is_in_cents or _is_converted(price, statement) or price.value * DEEPEST_CUT > low


def _confirmed_price(statement: Statement, shown: Price, rivals: list[Price]) -> Fact:
    low = min(statement.prices)
    lower = [p.run for p in rivals if abs(p.run - shown.run) <= 1 and p.value < low]
    if lower and shown.is_legible:
        return Fact("", (shown.run, *lower))  # the data may have missed a sale
    if not statement.currency or _is_converted(shown, statement):
        return _as_shown(shown)
    value, text = shown.value if shown.is_likely else low, _write(statement)
    if len(statement.prices) > 1 and shown.is_likely:
        text = f"{write_amount(value)} {statement.currency} (variants: {text})"
    return Fact(f"Price: {text}", (shown.run,), shown.is_legible, value, statement.currency)


def _stated_price(priced: list[Statement]) -> Fact:
    """A price that the page does not show, unless its kinds of data disagree."""
    for first in priced[:1]:
        low, high = min(first.prices), max(first.prices)
        if all(low <= min(s.prices) <= high for s in priced if s.currency == first.currency):
            return Fact(f"Price: {_write(first)}", value=low, sign=first.currency)
    return Fact()


def _write(statement: Statement) -> str:
    ends = sorted({min(statement.prices), max(statement.prices)})
    return f"{' to '.join(map(write_amount, ends))} {statement.currency}"


def _stock_fact(statements: list[Statement], notes: list[Stock], button: str | None) -> Fact:
    stated = [statement.stock for statement in statements if statement.stock]
    shown = {note.state for note in notes}
    if not stated or {IN_STOCK, OUT_OF_STOCK} <= set(stated):
        # Shops print "sold out" for a script to reveal, so the button must not say otherwise.
        states = shown | {button} if button else shown
        runs = (notes[0].run,) if len(shown) == 1 else ()
        return Fact(states.pop() if len(states) == 1 else "", runs, is_inferred=not notes)
    if agreeing := [note.run for note in notes if note.state == stated[0]]:
        return Fact(stated[0], (agreeing[0],))
    is_doubted = button != stated[0] and bool(shown or button == IN_STOCK)
    is_contradicted = is_doubted and stated[0] in (IN_STOCK, OUT_OF_STOCK)
    return Fact("" if is_contradicted else stated[0])
