"""All that a page says of its product. Only a caller who asks for it loads this."""

import re
from decimal import Decimal
from html import unescape

from plainpage.formats.html.layout import Run, text_of
from plainpage.formats.html.offer import ADJACENT, Offer, find_offer, stated
from plainpage.formats.html.offer.money import currency_of, declared_in
from plainpage.formats.html.offer.shown import Surroundings
from plainpage.formats.html.offer.stated import AVAILABLE, Node
from plainpage.formats.html.scan import Scan
from plainpage.model.data import Product, Variant
from plainpage.model.lazy import pattern
from plainpage.model.options import Options
from plainpage.model.words import tidy

_MAX_LABEL_CHARS = 60
_SKU = pattern(
    r"\b(?:sku|asin|(?:item|product|article|stock) ?(?:#|id|no\.?|number|code)|art(?:ikel|\.)-?"
    r"(?:nr\.?|nummer)|r[eé]f(?:\.|[eé]rence|erencia)?|c[oó]di(?:go|ce)|артикул|код товара)"
    r"[\s:#.]+(?=[\w./-]*\d)([\w./-]*\w)(?=\s|$)",
    re.I,
)
_BRAND = pattern(
    r"^(?:brand|manufacturer|marke|hersteller|marque|marca|merk|бренд)\s*[:\t]\s*(.+)", re.I
)
# An address, a reference, or a template that was never filled in.
_NOT_TEXT = ("http", "#", "$", "{")


def read_product(scan: Scan, options: Options, source: str) -> Product | None:
    if not (offer := find_offer(scan, options, is_thorough=True)).is_product:
        return None
    price, stock, around = offer.price, offer.stock.words, Surroundings(scan)
    own = [at for at in around.lines() if not around.is_elsewhere(at)]
    lines = [line for at in own if len(line := _with_value(around.runs, at)) < _MAX_LABEL_CHARS]
    shown_sku = next((found[1] for line in lines if (found := _SKU.search(line))), None)
    shown_brand = next((found[1] for line in lines if (found := _BRAND.match(line))), None)
    sku, brand = _text("sku", *offer.products), _text("brand", *offer.products)
    return Product(
        name=text_of(scan.headline) or _text("name", *offer.products) or scan.title,
        price=price.value,
        currency=None if price.value is None else currency_of(price.sign, declared_in(source)),
        earlier_price=_earlier_price(offer, around, own),
        in_stock=stock in AVAILABLE if stock else None,
        availability=stock or None,
        sku=sku or scan.head.first("product:retailer_item_id") or shown_sku,
        brand=brand or scan.head.first("product:brand", "og:brand") or shown_brand,
        variants=next(filter(None, map(_variants, offer.products)), ()),
    )


def _text(key: str, *nodes: Node) -> str | None:
    """Of the first that has it: the kinds of data each have some of the fields."""
    texts = (text for node in nodes if not (text := node.text(key)).startswith(_NOT_TEXT))
    return next(filter(None, map(tidy, map(unescape, texts))), None)


def _with_value(runs: list[Run], at: int) -> str:
    """A label in a cell or a term of its own is joined to the next line."""
    is_label = runs[at].tag in ("th", "td", "dt") or runs[at].text.endswith(":")
    return "\t".join(run.text for run in runs[at : at + 1 + is_label])


def _earlier_price(offer: Offer, around: Surroundings, lines: list[int]) -> Decimal | None:
    near = [at for at in lines if any(abs(at - run) <= ADJACENT for run in offer.runs)]
    shown = (price.value for at in near for price in around.prices_in(at) if price.is_former)
    offers = (first for product in offer.products for first in stated.offers_of(product)[:1])
    listed = (value for first in offers for value, _ in first.prices(are_former=True))
    now = offer.price.value
    return next((value for value in (*shown, *listed) if now and now < value < 20 * now), None)


def _variants(product: Node) -> tuple[Variant, ...]:
    """Its variants or, if their names or numbers tell them apart, its offers."""
    variants = []
    for form in product.parts("hasVariant") or stated.offers_of(product):
        offer, item = (next(iter(form.parts(key)), form) for key in ("offers", "itemOffered"))
        name, sku = _text("name", item, offer), _text("sku", item, offer)
        price, sign = next(iter(offer.prices()), (None, ""))
        code, stock = currency_of(sign, set()), stated.stated_stock([offer.text("availability")])
        in_stock = stock in AVAILABLE if stock else None
        if (name or sku) and "lowPrice" not in form.thing:
            variant = Variant(name=name, sku=sku, price=price, currency=code, in_stock=in_stock)
            variants.append(variant)
    return tuple(dict.fromkeys(variants)) if len({(v.name, v.sku) for v in variants}) > 1 else ()
