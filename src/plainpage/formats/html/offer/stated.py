"""What a page's structured data says of the product that the page is about."""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from html import unescape
from itertools import islice
from typing import Any, NamedTuple

from plainpage.formats.html.metadata.head import Head
from plainpage.formats.html.metadata.jsonld import Graph, Thing, as_list, types_of
from plainpage.formats.html.metadata.title import Titles, forms, likeness, tokens
from plainpage.formats.html.offer.money import stated_amount
from plainpage.formats.html.offer.stock import stated_stock
from plainpage.formats.html.patterns import pattern

_PRODUCT = pattern(r"\b(?:(?:individual)?product(?:group|model)?|book|vehicle|car)\b")
_NOT_TODAYS_PRICE = pattern(r"list|strike|msrp|srp|regular|minimum|invoice", re.I)
_CURRENCY = pattern(r"[A-Za-z]{3}|[^\w\s]")
_PLACEHOLDER = pattern(r"0[0.,]*")
_MAX_OFFERS = 1000
_MAX_NESTING = 4
# By Dice's coefficient. Among several products a name must fit better than when it stands alone.
_ALONE, _AMONG_OTHERS = 0.6, 0.9


class Statement(NamedTuple):
    prices: frozenset[Decimal]
    """One for each variant, or the two ends of a range."""
    currency: str
    stock: str | None
    is_named: bool
    """Whether the data says that this is the page's own product."""
    is_aggregate: bool = False
    is_single: bool = False
    """Whether this is the only offer in the data, as it is on no listing."""


def products_in(graph: Graph) -> list[Thing]:
    products = []
    for thing in graph.things:
        if _PRODUCT.search(types := types_of(thing)):
            products.append(thing)
        elif types in ("offer", "aggregateoffer") and "@id" not in thing:
            item = graph.resolve(_first(thing, "itemOffered"))
            products.append({"name": item.get("name"), "offers": thing})
    return products


def from_graph(graph: Graph, titles: Titles, headline: str) -> list[Statement]:
    """One statement for each currency in which the page's own product is offered."""
    products = [p for p in products_in(graph) if "offers" in p or "hasVariant" in p]
    names = [tokens(unescape(_text(product, "name"))) for product in products]
    # Not all the stated titles, for one of them is this very name.
    own_titles = set(map(tokens, (headline, *forms(titles.document), *forms(titles.social))))
    fits = [max(likeness(name, title) for title in own_titles) for name in names]
    is_alone = len(set(names)) == 1 and (bool(names[0]) or len(names) == 1)
    best = max(fits, default=0)
    is_named = best >= (_ALONE if is_alone else _AMONG_OTHERS)
    if not (is_alone or best >= _ALONE):
        return []
    own = [product for product, fit in zip(products, fits, strict=True) if fit == best]
    if titles.is_brand(_text(own[0], "name")):
        return []  # a firm that calls itself a product, to get stars in search results
    offers = _offers(own, graph)
    prices: dict[str, set[Decimal]] = defaultdict(set)
    for offer in offers:
        for price, currency in _prices(offer, graph):
            prices[currency].add(price)
    # An offer at a placeholder price is a template that was never filled in.
    real = [offer for offer in offers if not _PLACEHOLDER.fullmatch(str(_first(offer, "price")))]
    stock = stated_stock([_text(offer, "availability") for offer in real])
    is_aggregate = any("lowPrice" in offer for offer in offers)
    is_single = len(products) == len(offers) == 1 and not is_aggregate
    return [
        Statement(frozenset(values), currency, stock, is_named, is_aggregate, is_single)
        for currency, values in (prices or {"": set()}).items()
    ]


def from_meta(head: Head) -> list[Statement]:
    price = head.first("product:sale_price:amount", "product:price:amount", "og:price:amount")
    currency = head.first("product:price:currency", "og:price:currency") or ""
    stock = stated_stock(head.all("product:availability", "og:availability")[:1])
    amount = stated_amount(price)
    prices = frozenset([amount] if amount else [])
    return [Statement(prices, _currency(currency), stock, is_named=True)] if amount or stock else []


def _offers(products: list[Thing], graph: Graph) -> list[Thing]:
    """Level by level and up to a limit, because references may run in circles."""
    found: list[Thing] = []
    level = products
    for _ in range(_MAX_NESTING):
        inner: list[Any] = []
        for thing in level:
            for key in ("offers", "hasVariant"):
                inner += as_list(thing.get(key))[: _MAX_OFFERS - len(inner)]
        items = (item for value in inner for item in as_list(value))
        level = list(map(graph.resolve, islice(items, _MAX_OFFERS)))
        found += level
    return found


def _prices(offer: Thing, graph: Graph) -> Iterator[tuple[Decimal, str]]:
    currency = _text(offer, "priceCurrency")
    keys = ("lowPrice", "highPrice") if "lowPrice" in offer else ("price",)
    amounts = [amount for key in keys if (amount := stated_amount(_first(offer, key)))]
    yield from ((amount, _currency(currency)) for amount in amounts)
    if amounts:
        return
    for part in map(graph.resolve, as_list(offer.get("priceSpecification"))[:_MAX_NESTING]):
        is_other = (
            _NOT_TODAYS_PRICE.search(_text(part, "priceType"))
            or "delivery" in types_of(part)
            or part.keys() & {"validForMemberTier", "billingDuration", "priceComponentType"}
        )
        if not is_other and (amount := stated_amount(_first(part, "price"))):
            yield amount, _currency(_text(part, "priceCurrency") or currency)
            return


def _first(thing: Thing, key: str) -> Any:
    return next(iter(as_list(thing.get(key))), None)


def _text(thing: Thing, key: str) -> str:
    value = _first(thing, key)
    value = value.get("@id") if isinstance(value, dict) else value
    return value.strip()[:500] if isinstance(value, str) else ""


def _currency(text: str) -> str:
    return text.upper() if _CURRENCY.fullmatch(text) else ""
