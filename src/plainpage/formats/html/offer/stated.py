"""What a page's JSON-LD, microdata, RDFa and OpenGraph say of the product that it is about."""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from html import unescape
from itertools import islice
from typing import NamedTuple

from turbohtml import Element

from plainpage.formats.html.declared import Graph, Thing, as_list, first_of, types_of
from plainpage.formats.html.layout import text_of
from plainpage.formats.html.offer.money import Money
from plainpage.formats.html.scan import Scan
from plainpage.formats.html.titles import forms, likeness, tokens
from plainpage.model.lazy import pattern

IN_STOCK, OUT_OF_STOCK = "In stock", "Out of stock"
_SOME_IN_STOCK = "Some variants in stock"
AVAILABLE = (IN_STOCK, _SOME_IN_STOCK, "Made to order", "In stores only")
_STATES = {
    **dict.fromkeys(("instock", "limitedavailability", "onlineonly"), IN_STOCK),
    **dict.fromkeys(("outofstock", "soldout", "oos"), OUT_OF_STOCK),
    **dict.fromkeys(("preorder", "presale"), "On pre-order"),
    "backorder": "On back order",
    "madetoorder": "Made to order",
    "instoreonly": "In stores only",
    "discontinued": "Discontinued",
}
_PRODUCT = pattern(r"\b(?:(?:individual)?product(?:group|model)?|book|vehicle|car)\b")
_FORMER = pattern(r"list|strike|msrp|srp|regular|minimum|invoice", re.I)
_CONDITIONS = ("validForMemberTier", "billingDuration", "priceComponentType")
_CURRENCY = pattern(r"[A-Za-z]{3}|[^\w\s]")
_PLACEHOLDER = pattern(r"0[0.,]*")
_MAX_OFFERS, _MAX_NESTING, _MAX_ELEMENTS, _MAX_STRINGS = 1000, 4, 3000, 8
# By Dice's coefficient. Among several products a name must fit better than when it stands alone.
_ALONE, _AMONG_OTHERS = 0.6, 0.9
_SCOPE = "[itemscope], [itemtype], [typeof]"
_VALUES = pattern("name|sku|brand|availability|(?:low|high)Price|price(?:Currency|Type)?")


class Node(NamedTuple):
    """A product, a variant or an offer, with the means to follow its references."""

    thing: Thing
    graph: Graph
    money: Money

    def text(self, key: str) -> str:
        """An object gives its name, or else its id."""
        if isinstance(value := first_of(self.thing, key), dict):
            value = first_of(self.graph.resolve(value), "name") or value.get("@id")
        return str(value).strip()[:500] if type(value) in (str, int, float) else ""

    def parts(self, *keys: str) -> list["Node"]:
        values = (v for key in keys for item in as_list(self.thing.get(key)) for v in as_list(item))
        things = map(self.graph.resolve, islice(values, _MAX_OFFERS))
        return [Node(thing, self.graph, self.money) for thing in things]

    def prices(self, *, are_former: bool = False) -> list[tuple[Decimal, str]]:
        """Each with its currency: the offer's own, or else the first that it specifies."""
        currency = _currency(self.text("priceCurrency"))
        keys = ("lowPrice", "highPrice") if "lowPrice" in self.thing else ("price",)
        amounts = (self.money.stated(first_of(self.thing, key), currency) for key in keys)
        if not are_former and (own := [(amount, currency) for amount in amounts if amount]):
            return own
        for part in self.parts("priceSpecification")[:_MAX_NESTING]:
            currency = _currency(part.text("priceCurrency")) or currency
            amount = self.money.stated(first_of(part.thing, "price"), currency)
            is_other = "delivery" in types_of(part.thing) or part.thing.keys() & _CONDITIONS
            is_former = _FORMER.search(part.text("priceType")) is not None
            if amount and is_former == are_former and not is_other:
                return [(amount, currency)]
        return []


class Statement(NamedTuple):
    prices: set[Decimal]
    """One for each variant, or the two ends of a range."""
    currency: str
    stock: str
    is_named: bool = True
    """Whether the data says that this is the page's own product."""
    is_aggregate: bool = False
    is_single: bool = False
    """Whether this is the only offer in the data, as it is on no listing."""
    products: tuple[Node, ...] = ()


def statements_of(scan: Scan, money: Money) -> list[Statement]:
    graphs, head = (scan.graph, Graph(_microdata(scan.root))), scan.head
    found = [statement for graph in graphs for statement in _statements(scan, graph, money)]
    price = head.first("product:sale_price:amount", "product:price:amount", "og:price:amount")
    currency = _currency(head.first("product:price:currency", "og:price:currency") or "")
    stock = stated_stock(head.all("product:availability", "og:availability")[:1])
    prices = set(filter(None, [money.stated(price, currency)]))
    return [*found, Statement(prices, currency, stock)] if prices or stock else found


def _statements(scan: Scan, graph: Graph, money: Money) -> list[Statement]:
    """One for each currency in which the page's own product is offered."""
    offered = (thing for thing in products_in(graph) if "offers" in thing or "hasVariant" in thing)
    if not (products := [Node(thing, graph, money) for thing in offered]):
        return []
    # Not all the stated titles, for one of them is this very name.
    shown = (text_of(scan.headline), *forms(scan.titles.document), *forms(scan.titles.social))
    names, titles = [tokens(unescape(p.text("name"))) for p in products], set(map(tokens, shown))
    fits = [max(likeness(name, title) for title in titles) for name in names]
    best, is_alone = max(fits), len(set(names)) == 1 and (bool(names[0]) or len(names) == 1)
    own = tuple(product for product, fit in zip(products, fits, strict=True) if fit == best)
    # A firm may call itself a product, to get stars in search results.
    if not (is_alone or best >= _ALONE) or scan.titles.is_brand(own[0].text("name")):
        return []
    offers = offers_of(*own)
    prices: dict[str, set[Decimal]] = defaultdict(set)
    for price, currency in (pair for offer in offers for pair in offer.prices()):
        prices[currency].add(price)
    # An offer at a placeholder price is a template that was never filled in.
    real = [offer for offer in offers if not _PLACEHOLDER.fullmatch(offer.text("price"))]
    stock = stated_stock([offer.text("availability") for offer in real])
    is_named = best >= (_ALONE if is_alone else _AMONG_OTHERS)
    is_aggregate = any("lowPrice" in offer.thing for offer in offers)
    is_single = len(products) == len(offers) == 1 and not is_aggregate
    return [
        Statement(values, currency, stock, is_named, is_aggregate, is_single, own)
        for currency, values in (prices or {"": set()}).items()
    ]


def products_in(graph: Graph) -> Iterator[Thing]:
    for thing in graph.things:
        if _PRODUCT.search(types := types_of(thing)):
            yield thing
        elif types in ("offer", "aggregateoffer") and "@id" not in thing:
            yield graph.resolve(first_of(thing, "itemOffered")) | {"offers": thing}


def offers_of(*products: Node) -> list[Node]:
    """Level by level and up to a limit, because references may run in circles."""
    levels = [list(products)]
    for _ in range(_MAX_NESTING):
        inner = (part for node in levels[-1] for part in node.parts("offers", "hasVariant"))
        levels.append(list(islice(inner, _MAX_OFFERS)))
    return [offer for level in levels[1:] for offer in level]


def stated_stock(values: list[str]) -> str:
    """For all of a product's variants together. Empty if it is not known."""
    names = (re.sub(r"[\s_-]", "", re.split("[/:]", value)[-1]).lower() for value in {*values})
    states = {_STATES[name] for name in names if name in _STATES}
    if len(states) > 1:
        return _SOME_IN_STOCK if IN_STOCK in states else ""
    return min(states, default="")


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
