"""Weighing what the data states against what the page shows. In doubt, we say nothing."""

from typing import NamedTuple

from plainpage.formats.html.offer.money import contradicts, write_amount
from plainpage.formats.html.offer.shown import Price, Stock
from plainpage.formats.html.offer.stated import Statement
from plainpage.formats.html.offer.stock import IN_STOCK, OUT_OF_STOCK

# Prices this many runs apart are one display, such as a former and a present price.
_ADJACENT = 3
# A price this many times below the stated one is for an extra or an instalment, not a sale.
_DEEPEST_CUT = 4


class Fact(NamedTuple):
    sentence: str = ""
    """Empty if we are not sure enough to say it in our own words."""
    runs: tuple[int, ...] = ()
    is_legible: bool = True


def showing(statement: Statement, prices: list[Price]) -> list[Price]:
    """The shown prices that bear the statement out, the likeliest first."""
    if not statement.prices:
        return []
    low, high = min(statement.prices), max(statement.prices)
    found = [
        price
        for price in prices
        if (price.value in statement.prices and (statement.is_named or price.is_likely))
        or (statement.is_aggregate and price.is_likely and low <= price.value <= high)
    ]
    return sorted(found, key=lambda price: not price.is_likely)


def confirmed(statements: list[Statement], prices: list[Price]) -> list[Statement]:
    """Those whose price is shown, first the one that is shown nearest to the headline."""
    places = [(prices.index(found[0]), s) for s in statements if (found := showing(s, prices))]
    return [statement for _, statement in sorted(places, key=lambda pair: pair[0])]


def price_fact(
    statements: list[Statement], prices: list[Price], *, is_product: bool, is_shop: bool
) -> Fact:
    """Data says which price is the page's own, but what the page shows has the last word."""
    priced = [statement for statement in statements if statement.prices]
    likely = [price for price in prices if price.is_likely]
    if not priced:
        return _shown_price(likely, is_product, is_shop)
    rivals = [price for price in likely if _could_replace(price, priced[0])]
    if found := showing(priced[0], prices):
        return _confirmed_price(priced[0], found[0], rivals)
    if rivals := [price for price in rivals if price.is_named]:
        return _shown_price(rivals, is_product, is_shop)._replace(sentence="")
    return _stated_price([statement for statement in priced if statement.currency])


def _could_replace(price: Price, statement: Statement) -> bool:
    low = min(statement.prices)
    if price.value == low * 100:
        return False  # only a style sheet sets its cents apart
    is_in_cents = price.value * 100 == low
    is_converted = contradicts(price.text, statement.currency)
    return is_in_cents or is_converted or price.value * _DEEPEST_CUT > low


def _confirmed_price(statement: Statement, shown: Price, rivals: list[Price]) -> Fact:
    lower = [
        p.run for p in rivals if abs(p.run - shown.run) <= 1 and p.value < min(statement.prices)
    ]
    if lower and shown.is_legible:
        return Fact("", (shown.run, *lower))  # the data may have missed a sale
    if not statement.currency or contradicts(shown.text, statement.currency):
        text = shown.text
    elif len(statement.prices) > 1 and shown.is_likely:
        text = f"{write_amount(shown.value)} {statement.currency} (variants: {_write(statement)})"
    else:
        text = _write(statement)
    return Fact(f"Price: {text}", (shown.run,), shown.is_legible)


def _shown_price(likely: list[Price], is_product: bool, is_shop: bool) -> Fact:
    first = next((price for price in likely if price.is_named), next(iter(likely), None))
    if first is None:
        return Fact()
    display = [price for price in likely if abs(price.run - first.run) <= _ADJACENT]
    is_sure = is_product or (is_shop and first.is_named)
    if len({price.value for price in display}) > 1:
        return Fact("", tuple(price.run for price in display) if is_sure else ())
    if is_sure:
        return Fact(f"Price: {first.text}", (first.run,), first.is_legible)
    return Fact("", (first.run,) if is_shop or first.is_named else ())


def _stated_price(priced: list[Statement]) -> Fact:
    """A price that the page does not show, unless its kinds of data disagree."""
    if not priced:
        return Fact()
    first = priced[0]
    others = [min(other.prices) for other in priced if other.currency == first.currency]
    agree = all(min(first.prices) <= other <= max(first.prices) for other in others)
    return Fact(f"Price: {_write(first)}" if agree else "")


def _write(statement: Statement) -> str:
    ends = sorted({min(statement.prices), max(statement.prices)})
    return f"{' to '.join(map(write_amount, ends))} {statement.currency}"


def stock_fact(statements: list[Statement], notes: list[Stock]) -> Fact:
    stated = [statement.stock for statement in statements if statement.stock]
    shown = {note.state for note in notes}
    if not stated or {IN_STOCK, OUT_OF_STOCK} <= set(stated):
        if len(shown) != 1:
            return Fact()
        # Shops print "sold out" for a script to reveal, so alone it is not repeated.
        is_sure = notes[0].is_named and shown == {IN_STOCK}
        return Fact(IN_STOCK if is_sure else "", (notes[0].run,))
    if agreeing := [note.run for note in notes if note.state == stated[0]]:
        return Fact(stated[0], (agreeing[0],))
    is_contradicted = bool(shown) and stated[0] in (IN_STOCK, OUT_OF_STOCK)
    return Fact("" if is_contradicted else stated[0])
