"""Weighing what the data states against what the page shows. In doubt, we say nothing."""

from decimal import Decimal
from typing import NamedTuple

from plainpage.formats.html.offer.money import codes_of, write_amount
from plainpage.formats.html.offer.shown import DEEPEST_CUT, Price, Stock, present
from plainpage.formats.html.offer.stated import Statement
from plainpage.formats.html.offer.stock import IN_STOCK, OUT_OF_STOCK

# Prices this many runs apart are one display, such as a former and a present price.
ADJACENT = 3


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


def showing(statement: Statement, prices: list[Price]) -> list[Price]:
    """The shown prices that bear the statement out, the likeliest first."""
    low, high = min(statement.prices, default=1), max(statement.prices, default=0)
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
    if priced:
        likely = [price for price in likely if _could_replace(price, priced[0])]
        if found := showing(priced[0], prices):
            return _confirmed_price(priced[0], found[0], likely)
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


def stock_fact(statements: list[Statement], notes: list[Stock], button: str | None) -> Fact:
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
