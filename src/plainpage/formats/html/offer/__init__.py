"""A shop page's own price and availability: what its data states, weighed against what it shows.

A wrong price is worse than none, so in doubt we say nothing.
"""

import re
from decimal import Decimal
from typing import NamedTuple

from plainpage.formats.html.layout import Run, text_of
from plainpage.formats.html.offer import stated
from plainpage.formats.html.offer.money import codes_of
from plainpage.formats.html.offer.shown import DEEPEST_CUT, Price, Surroundings, present
from plainpage.formats.html.offer.stated import IN_STOCK, OUT_OF_STOCK, Node, Statement
from plainpage.formats.html.scan import Scan
from plainpage.model.lazy import pattern
from plainpage.model.options import Options

# How much kept text may stand between the headline and a fact that is "near the top".
_TOP_CHARS = 400
# Prices this many runs apart are one display, such as a former and a present price.
ADJACENT = 3
_CART_CLASSES = ("to-cart", "tocart", "to_cart", "to-bag", "basket", "buy", "product-form")
_PRICE_TAGS = ("price", "lowprice", "product:price:amount", "og:price:amount")
_COLLECTIONS = ("collectionpage", "searchresultspage")
_REVIEW = pattern(
    r"\w review(?:ed)?(?:$|:| [-–—(])|^review(?::| of )|\bim test\b|\btestbericht", re.I
)
_STOCK_NAME = pattern(r"stock|availab|inventory", re.I)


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
    products: tuple[Node, ...] = ()
    """The product, as each kind of data has it."""
    is_product: bool = False

    @property
    def runs(self) -> list[int]:
        """The indices of the runs that show the offer, which are content whatever their score."""
        return sorted({*self.price.runs, *self.stock.runs})

    def line(self, scan: Scan, body: list[Run]) -> str:
        """What to put below the headline: the facts that the top of the kept `body` lacks."""
        facts = [fact for fact in (self.price, self.stock) if fact.words and not fact.is_inferred]
        top, chars = set(scan.headline_indices), 0
        for run in body if facts else ():
            if chars > _TOP_CHARS:
                break
            top.add(scan.layout.index(run))
            chars += len(run.text)
        lacking = (fact for fact in facts if not fact.is_legible or top.isdisjoint(fact.runs))
        return " ".join(f"{fact.words}." for fact in lacking)


def find_offer(scan: Scan, options: Options, *, is_thorough: bool = False) -> Offer:
    """Empty unless the page sells one product. Only `is_thorough` finds one that has no price."""
    if options.select or not options.main:
        return Offer()
    around, graph = Surroundings(scan), scan.graph
    page_type = (scan.head.first("og:type") or "").lower()
    is_product = page_type.endswith(("product", "item")) or graph.has_type("itempage")
    has_data = is_product or scan.head.first(*_PRICE_TAGS) or any(stated.products_in(graph))
    is_article = not is_product and (page_type == "article" or graph.has_type("article", "posting"))
    if not has_data and (is_article or not (is_thorough or around.has_likely_price())):
        return Offer()
    has_cart = any(map(scan.classes.has_part, _CART_CLASSES))
    # The data of a category or a review may hold an offer, but not its own.
    is_about = graph.has_type(*_COLLECTIONS) or _REVIEW.search(text_of(scan.headline))
    # Some shops call every page an article, but an article on a product has no cart.
    if is_about or (is_article and not has_cart):
        return Offer()
    prices, statements = around.prices(), stated.statements_of(scan, around.money)
    # First comes the statement whose price is shown nearest to the headline.
    shown = [statement for statement in statements if _showing(statement, prices)]
    shown.sort(key=lambda statement: prices.index(_showing(statement, prices)[0]))
    named = [statement for statement in statements if statement.is_named]
    is_sold = any(s.is_single or ((is_product or s in shown) and not s.is_aggregate) for s in named)
    is_offered = not is_article or any(_showing(s, prices)[0].is_likely for s in shown)
    if not is_offered or (not is_sold and around.is_listing()):
        return Offer()
    own = shown + named
    is_product = is_product or bool(own)
    if options.exclude and own:
        # Data repeats what the caller may have removed, so only what is still shown counts.
        own, prices = [], _showing(shown[0], prices)[:1] if shown else []
    notes, button = around.stock_notes(), around.button()
    is_shop = has_cart or bool(notes) or button is not None
    # A price right by the headline makes a product, if it is called a price or has a button.
    is_plain = any(p.is_named or button is not None for p in prices[:1] if around.is_by_headline(p))
    price = _price_fact(own, prices, is_product=is_product or is_plain, is_shop=is_shop)
    states = [statement.stock for statement in own if statement.stock]
    stock = _stock_fact(states, notes, button, is_awaited=around.is_awaited())
    names = [scan.layout.names(around.runs[at]) for at in notes][:1]
    is_gone = stock.words == OUT_OF_STOCK and any(has_cart or _STOCK_NAME.search(n) for n in names)
    if own or price.words or (is_product and price.runs) or is_gone:
        return Offer(price, stock, tuple(p for s in own for p in s.products), is_product=True)
    return Offer(price)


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
    if (first := max(likely, key=lambda price: price.is_named, default=None)) is None:
        return Fact()
    display = [price for price in likely if abs(price.run - first.run) <= ADJACENT]
    own = present(display)
    if not (is_product or (is_shop and first.is_named)):
        return Fact("", (first.run,) if own and (is_shop or first.is_named) else ())
    return _as_shown(own) if own else Fact("", tuple(price.run for price in display))


def _as_shown(price: Price) -> Fact:
    return Fact(f"Price: {price.text}", (price.run,), price.is_legible, price.value, price.sign)


def _is_converted(price: Price, statement: Statement) -> bool:
    shown, declared = codes_of(price.sign), codes_of(statement.currency)
    return bool(shown and declared) and set(shown).isdisjoint(declared)


def _could_replace(price: Price, statement: Statement) -> bool:
    low = min(statement.prices)
    if price.value == low * 100:
        return False  # only a style sheet sets its cents apart
    is_in_cents = price.value * 100 == low
    return is_in_cents or _is_converted(price, statement) or price.value * DEEPEST_CUT > low


def _confirmed_price(statement: Statement, shown: Price, rivals: list[Price]) -> Fact:
    low, currency = min(statement.prices), statement.currency
    lower = [p.run for p in rivals if abs(p.run - shown.run) <= 1 and p.value < low]
    if lower and shown.is_legible:
        return Fact("", (shown.run, *lower))  # the data may have missed a sale
    if not currency or _is_converted(shown, statement):
        return _as_shown(shown)
    value, text = shown.value if shown.is_likely else low, _write(statement.prices, currency)
    if len(statement.prices) > 1 and shown.is_likely:
        text = f"{_write({value}, currency)} (variants: {text})"
    return Fact(f"Price: {text}", (shown.run,), shown.is_legible, value, currency)


def _stated_price(priced: list[Statement]) -> Fact:
    """A price that the page does not show, unless its kinds of data disagree."""
    for prices, currency, *_ in priced[:1]:
        lows = (min(other.prices) for other in priced if other.currency == currency)
        if all(min(prices) <= low <= max(prices) for low in lows):
            return Fact(f"Price: {_write(prices, currency)}", value=min(prices), sign=currency)
    return Fact()


def _write(prices: set[Decimal], currency: str) -> str:
    """Without thousands marks, which readers of different countries take differently."""
    ends = sorted({min(prices), max(prices)})
    texts = (f"{end:.2f}" if end == round(end, 2) else f"{end.normalize():f}" for end in ends)
    return f"{' to '.join(text.removesuffix('.00') for text in texts)} {currency}"


def _stock_fact(
    states: list[str], notes: dict[int, str], button: str | None, *, is_awaited: bool
) -> Fact:
    """Shops print "sold out" for a script to reveal, and their data lags, so all signs must agree."""
    shown = set(notes.values())
    signs = shown | {button} if button else shown
    if states and not {IN_STOCK, OUT_OF_STOCK} <= set(states):
        runs = tuple(at for at, state in notes.items() if state == states[0])[:1]
        if states[0] not in (IN_STOCK, OUT_OF_STOCK):
            return Fact(states[0])
        signs, is_inferred = signs | {states[0]}, False
    else:
        runs, is_inferred = tuple(notes)[:1] if len(shown) == 1 else (), not notes
    # An offer to write when it is back is a weak sign, which a line that says "in stock" outweighs.
    is_clear = len(signs) == 1 and not (is_awaited and IN_STOCK in signs - shown)
    return Fact(min(signs) if is_clear else "", runs, is_inferred=is_inferred)
