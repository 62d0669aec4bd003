"""A shop page's own price and availability. A wrong price is worse than none."""

import re
from typing import NamedTuple

from plainpage.formats.html.layout import Run, text_of
from plainpage.formats.html.metadata.jsonld import types_of
from plainpage.formats.html.offer.facts import Fact, confirmed, price_fact, showing, stock_fact
from plainpage.formats.html.offer.shown import Surroundings
from plainpage.formats.html.offer.stated import Statement, products_in, statements_of
from plainpage.formats.html.offer.stock import OUT_OF_STOCK
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.scan import Scan
from plainpage.model.options import Options

# How much kept text may stand between the headline and a fact that is "near the top".
_TOP_CHARS = 400
_CART_CLASSES = ("to-cart", "tocart", "to_cart", "to-bag", "basket", "buy", "product-form")
_PRICE_TAGS = ("price", "lowprice", "product:price:amount", "og:price:amount")
_ARTICLE = pattern(r"article|posting")
_REVIEW = pattern(
    r"\w review(?:ed)?(?:$|:| [-–—(])|^review(?::| of )|\bim test\b|\btestbericht", re.I
)
_ITEM_PAGE = pattern(r"itempage")
_COLLECTION = pattern(r"collectionpage|searchresultspage")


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
    shown = confirmed(statements, prices)
    named = [statement for statement in statements if statement.is_named]
    if is_article and not any(showing(s, prices)[0].is_likely for s in shown):
        return Offer()
    if around.is_listing and not any(
        s.is_single or ((is_product or s in shown) and not s.is_aggregate) for s in named
    ):
        return Offer()
    own = shown + named
    is_product = is_product or bool(own)
    if options.exclude and own:
        # Data repeats what the caller may have removed, so only what is still shown counts.
        own, prices = [], showing(shown[0], prices)[:1] if shown else []
    notes, button = around.stocks(), around.button()
    is_shop = has_cart or bool(notes) or button is not None
    # A price right by the headline makes a product, if it is called a price or has a button.
    is_plain = any(
        around.is_by_headline(p) and (p.is_named or button is not None) for p in prices[:1]
    )
    price = price_fact(own, prices, is_product=is_product or is_plain, is_shop=is_shop)
    stock = stock_fact(own, notes, button)
    is_gone = stock.words == OUT_OF_STOCK and any(has_cart or note.is_named for note in notes[:1])
    is_product = bool(own or price.words or (is_product and price.runs) or is_gone)
    return Offer(price, stock, tuple(own), is_product) if is_product else Offer(price)


def _is_about_products(scan: Scan) -> bool:
    """A category, or a review: its data may hold an offer, but not its own."""
    headline = text_of(scan.headline)
    return _has_type(scan, _COLLECTION) or bool(_REVIEW.search(headline))


def _has_type(scan: Scan, types: re.Pattern[str]) -> bool:
    return any(types.search(types_of(work)) for work in scan.graph.works)
