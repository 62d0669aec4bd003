"""All that a page says of the product that it sells. Only a caller who asks for it pays for this."""

import re
from collections.abc import Iterator
from decimal import Decimal
from html import unescape
from itertools import starmap

from plainpage.formats.html.layout import text_of
from plainpage.formats.html.metadata.jsonld import Thing
from plainpage.formats.html.offer import ADJACENT, Offer, find_offer
from plainpage.formats.html.offer.money import currency_of, declared_in
from plainpage.formats.html.offer.shown import Surroundings
from plainpage.formats.html.offer.stated import Reader
from plainpage.formats.html.offer.stock import can_be_had, stated_stock
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.scan import Scan
from plainpage.model.data import Product, Variant
from plainpage.model.options import Options
from plainpage.model.words import tidy

_SKU = pattern(
    r"\b(?:sku|asin|(?:item|product|article|stock) ?(?:#|id|no\.?|number|code)|art(?:ikel|\.)-?"
    r"(?:nr\.?|nummer)|r[eé]f(?:\.|[eé]rence|erencia)?|c[oó]di(?:go|ce)|артикул|код товара)"
    r"[\s:#.]+(?=[\w./-]*\d)([\w./-]*\w)(?=\s|$)",
    re.I,
)
_BRAND = pattern(
    r"^(?:brand|manufacturer|marke|hersteller|marque|marca|merk|бренд)\s*[:\t]\s*(.+)", re.I
)
_MAX_LABEL_CHARS = 60


def read_product(scan: Scan, options: Options, source: str) -> Product | None:
    if not (offer := find_offer(scan, options, is_thorough=True)).is_product:
        return None
    price, around = offer.price, Surroundings(scan)
    # The kinds of data each have some of the fields.
    readers = [(s.reader, thing) for s in offer.statements for thing in s.things if s.reader]

    def field(*keys: str) -> str | None:
        return next((v for key in keys for r, t in readers if (v := _clean(r.text(t, key)))), None)

    lines = [*_labelled(around)]
    variants = next(filter(None, starmap(_variants, readers)), ())
    shown_sku = next((found[1] for line in lines if (found := _SKU.search(line))), None)
    shown_brand = next((found[1] for line in lines if (found := _BRAND.match(line))), None)
    return Product(
        name=text_of(scan.headline) or field("name") or scan.title,
        price=price.value,
        currency=None if price.value is None else currency_of(price.sign, declared_in(source)),
        earlier_price=_earlier_price(offer, around, readers),
        in_stock=can_be_had(offer.stock.words),
        availability=offer.stock.words or None,
        sku=field("sku") or scan.head.first("product:retailer_item_id") or shown_sku,
        brand=field("brand") or scan.head.first("product:brand", "og:brand") or shown_brand,
        variants=variants,
    )


def _clean(text: str) -> str | None:
    return None if text.startswith(("http", "#", "$", "{")) else tidy(unescape(text)) or None


def _labelled(around: Surroundings) -> Iterator[str]:
    """The product's short lines. A label in a cell or a term of its own is joined to its value."""
    runs = around.layout.runs
    for at in around.own_lines():
        text = runs[at].text
        is_label = runs[at].tag in ("th", "td", "dt") or text.endswith(":")
        line = f"{text}\t{runs[at + 1].text}" if is_label and at + 1 < len(runs) else text
        if len(line) < _MAX_LABEL_CHARS:
            yield line


def _earlier_price(
    offer: Offer, around: Surroundings, readers: list[tuple[Reader, Thing]]
) -> Decimal | None:
    near = [at for at in around.own_lines() if any(abs(at - r) <= ADJACENT for r in offer.runs)]
    shown = (price.value for at in near for price in around.prices_in(at) if price.is_former)
    stated = (
        value
        for reader, thing in readers
        for part in reader.offers([thing])[:1]
        for value, _ in reader.prices(part, are_former=True)
    )
    now = offer.price.value
    return next((value for value in (*shown, *stated) if now and now < value < 20 * now), None)


def _variants(reader: Reader, product: Thing) -> tuple[Variant, ...]:
    """Its variants or, if their names or numbers tell them apart, its offers."""
    forms = reader.parts(product, "hasVariant") or reader.offers([product])
    variants = []
    for form in forms:
        offer = next(iter(reader.parts(form, "offers")), form)
        item = next(iter(reader.parts(form, "itemOffered")), form)
        price, currency = next(reader.prices(offer), (None, ""))
        name, sku = (_clean(reader.text(item, k) or reader.text(offer, k)) for k in ("name", "sku"))
        in_stock = can_be_had(stated_stock([reader.text(offer, "availability")]))
        if (name or sku) and "lowPrice" not in form:
            code = currency_of(currency, set())
            variants.append(
                Variant(name=name, sku=sku, price=price, currency=code, in_stock=in_stock)
            )
    return tuple(dict.fromkeys(variants)) if len({(v.name, v.sku) for v in variants}) > 1 else ()
