"""What a page's JSON-LD, microdata, RDFa and OpenGraph say of the product that it is about."""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from html import unescape
from itertools import islice
from typing import Any, NamedTuple

from turbohtml import Element

from plainpage.formats.html.layout import text_of
from plainpage.formats.html.metadata.jsonld import Graph, Thing, as_list, types_of
from plainpage.formats.html.metadata.title import forms, likeness, tokens
from plainpage.formats.html.offer.money import Money
from plainpage.formats.html.offer.stock import stated_stock
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.scan import Scan

_PRODUCT = pattern(r"\b(?:(?:individual)?product(?:group|model)?|book|vehicle|car)\b")
_FORMER = pattern(r"list|strike|msrp|srp|regular|minimum|invoice", re.I)
_CURRENCY = pattern(r"[A-Za-z]{3}|[^\w\s]")
_PLACEHOLDER = pattern(r"0[0.,]*")
_MAX_OFFERS, _MAX_NESTING, _MAX_ELEMENTS, _MAX_STRINGS = 1000, 4, 3000, 8
# By Dice's coefficient. Among several products a name must fit better than when it stands alone.
_ALONE, _AMONG_OTHERS = 0.6, 0.9
_SCOPE = "[itemscope], [itemtype], [typeof]"
_VALUES = pattern("name|sku|brand|availability|(?:low|high)Price|price(?:Currency|Type)?")


class Statement(NamedTuple):
    prices: frozenset[Decimal]
    """One for each variant, or the two ends of a range."""
    currency: str
    stock: str | None
    is_named: bool = True
    """Whether the data says that this is the page's own product."""
    is_aggregate: bool = False
    is_single: bool = False
    """Whether this is the only offer in the data, as it is on no listing."""
    things: tuple[Thing, ...] = ()
    reader: "Reader | None" = None


def statements_of(scan: Scan, money: Money) -> list[Statement]:
    graphs, head = (scan.graph, Graph(_microdata(scan.root))), scan.head
    found = [statement for graph in graphs for statement in Reader(graph, money).statements(scan)]
    price = head.first("product:sale_price:amount", "product:price:amount", "og:price:amount")
    currency = _currency(head.first("product:price:currency", "og:price:currency") or "")
    stock = stated_stock(head.all("product:availability", "og:availability")[:1])
    prices = frozenset(filter(None, [money.stated(price, currency)]))
    return [*found, Statement(prices, currency, stock)] if prices or stock else found


def products_in(graph: Graph) -> Iterator[Thing]:
    for thing in graph.things:
        if _PRODUCT.search(types := types_of(thing)):
            yield thing
        elif types in ("offer", "aggregateoffer") and "@id" not in thing:
            yield graph.resolve(_first(thing, "itemOffered")) | {"offers": thing}


class Reader(NamedTuple):
    graph: Graph
    money: Money

    def statements(self, scan: Scan) -> list[Statement]:
        """One for each currency in which the page's own product is offered."""
        products = [p for p in products_in(self.graph) if "offers" in p or "hasVariant" in p]
        names, titles = [tokens(unescape(self.text(p, "name"))) for p in products], scan.titles
        # Not all the stated titles, for one of them is this very name.
        shown = (text_of(scan.headline), *forms(titles.document), *forms(titles.social))
        own_titles = set(map(tokens, shown)) if names else ()
        fits = [max(likeness(name, title) for title in own_titles) for name in names]
        is_alone = len(set(names)) == 1 and (bool(names[0]) or len(names) == 1)
        best = max(fits, default=0)
        own = [product for product, fit in zip(products, fits, strict=True) if fit == best]
        # A firm may call itself a product, to get stars in search results.
        if not (is_alone or best >= _ALONE) or titles.is_brand(self.text(own[0], "name")):
            return []
        offers = self.offers(own)
        prices: dict[str, set[Decimal]] = defaultdict(set)
        for price, currency in (pair for offer in offers for pair in self.prices(offer)):
            prices[currency].add(price)
        # An offer at a placeholder price is a template that was never filled in.
        real = [offer for offer in offers if not _PLACEHOLDER.fullmatch(self.text(offer, "price"))]
        stock = stated_stock([self.text(offer, "availability") for offer in real])
        is_aggregate = any("lowPrice" in offer for offer in offers)
        is_single = len(products) == len(offers) == 1 and not is_aggregate
        kind = best >= (_ALONE if is_alone else _AMONG_OTHERS), is_aggregate, is_single
        return [
            Statement(frozenset(values), currency, stock, *kind, tuple(own), self)
            for currency, values in (prices or {"": set()}).items()
        ]

    def parts(self, thing: Thing, key: str) -> list[Thing]:
        items = (item for value in as_list(thing.get(key)) for item in as_list(value))
        return list(map(self.graph.resolve, islice(items, _MAX_OFFERS)))

    def offers(self, products: list[Thing]) -> list[Thing]:
        """Level by level and up to a limit, because references may run in circles."""
        found: list[Thing] = []
        level = products
        for _ in range(_MAX_NESTING):
            inner = (p for t in level for k in ("offers", "hasVariant") for p in self.parts(t, k))
            found += (level := list(islice(inner, _MAX_OFFERS)))
        return found

    def prices(self, offer: Thing, *, are_former: bool = False) -> Iterator[tuple[Decimal, str]]:
        currency, stated = _currency(self.text(offer, "priceCurrency")), self.money.stated
        keys = (
            () if are_former else ("lowPrice", "highPrice") if "lowPrice" in offer else ("price",)
        )
        amounts = [amount for key in keys if (amount := stated(_first(offer, key), currency))]
        yield from ((amount, currency) for amount in amounts)
        for part in () if amounts else self.parts(offer, "priceSpecification")[:_MAX_NESTING]:
            is_other = (
                bool(_FORMER.search(self.text(part, "priceType"))) != are_former
                or "delivery" in types_of(part)
                or part.keys() & {"validForMemberTier", "billingDuration", "priceComponentType"}
            )
            currency = _currency(self.text(part, "priceCurrency")) or currency
            if not is_other and (amount := stated(_first(part, "price"), currency)):
                yield amount, currency
                return

    def text(self, thing: Thing, key: str) -> str:
        """An object gives its name, or else its id."""
        if isinstance(value := _first(thing, key), dict):
            value = _first(self.graph.resolve(value), "name") or value.get("@id")
        return str(value).strip()[:500] if type(value) in (str, int, float) else ""


def _first(thing: Thing, key: str) -> Any:
    return next(iter(as_list(thing.get(key))), None)


def _currency(text: str) -> str:
    return text.upper() if _CURRENCY.fullmatch(text) else ""


def _microdata(root: Element) -> list[Thing]:
    """In the shape of JSON-LD: the items that are no other item's property."""
    items: dict[Element, Thing] = {}
    tops: list[Thing] = []
    if root.select_one(_SCOPE) is None:
        return tops
    for element in root.select(f"{_SCOPE}, [itemprop], [property]")[:_MAX_ELEMENTS]:
        attribute, parent = element.attr, element.parent
        names = (attribute("itemprop") or attribute("property") or attribute("rel") or "").split()
        keys = [key for key in map(_local_name, names) if key != "@type"]
        kind = attribute("itemtype") or attribute("typeof") or attribute("itemscope")
        if kind is None and not any(map(_VALUES.fullmatch, keys)):
            continue
        scope = parent.closest(_SCOPE) if keys and isinstance(parent, Element) else None
        owner = items.get(scope) if scope is not None else None
        value: Thing | str
        if kind is not None:
            value = items[element] = {"@type": _local_name(kind)}
            tops += [value] if owner is None or "mainEntity" in keys else []
        else:
            link = attribute("href") or attribute("resource") if "availability" in keys else None
            value = attribute("content") or link or " ".join(islice(element.strings, _MAX_STRINGS))
        for key in keys:
            (owner or {}).setdefault(key, []).append(value)
    return tops


def _local_name(name: str) -> str:
    return name.rpartition("/")[2].rpartition(":")[2]
