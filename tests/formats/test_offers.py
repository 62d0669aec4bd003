"""A shop page's own price and availability."""

import json
import random
import re
from decimal import Decimal

import pytest

from plainpage import Product, Variant, convert
from plainpage.formats.html.explain import explain
from plainpage.formats.html.offer import find_offer
from plainpage.formats.html.offer.money import Money
from plainpage.formats.html.scan import scan_page
from plainpage.model.options import Options
from tests.origin import PROSE

PRODUCT = "<meta property=og:type content=product>"
CART = "<button class=add-to-cart>Add</button>"
CARDS = "".join(
    f"<div class=tile><a href=/{n}><img src=/{n}.jpg></a><p class=price>£{n}.10</p></div>"
    for n in (3, 4, 5)
)


def page(head="", body="", headline="Rolled oats"):
    return f"<title>{headline} | Mill</title>{head}<main><h1>{headline}</h1>{body}<p>{PROSE}</p></main>"


def ld(*things):
    return f"<script type=application/ld+json>{json.dumps({'@graph': things})}</script>"


def offer(price="2.35", stock=None, **more):
    availability = stock and f"https://schema.org/{stock}"
    return {
        "@type": "Offer",
        "price": price,
        "priceCurrency": "GBP",
        "availability": availability,
        **more,
    }


def product(offers, name="Rolled oats", **more):
    return {"@type": "Product", "name": name, "offers": offers, **more}


def meta(price):
    return f"<meta property=product:price:amount content={price}><meta property=product:price:currency content=GBP>"


def found(html, **options):
    """What we would say in our own words, and the lines that we keep."""
    scan = scan_page(html, None, Options(**options))
    own = find_offer(scan, Options(**options))
    said = ". ".join(fact.words for fact in own[:2] if fact.words and not fact.is_inferred)
    return said, [scan.layout.runs[index].text for index in own.runs]


OATS = ld(product(offer(stock="InStock")))
MICRODATA = """<div itemscope itemtype=https://schema.org/Product><meta itemprop=name content="Rolled oats">
<div itemprop=isRelatedTo itemscope itemtype=https://schema.org/Product><meta itemprop=name content=Rye>
<div itemprop=offers itemscope><meta itemprop=price content=9></div></div>
<div itemprop=offers itemscope><meta itemprop=price content=2,35><meta itemprop=priceCurrency content=GBP>
<link itemprop=availability href=https://schema.org/OutOfStock></div></div>"""
RDFA = """<div typeof=schema:Product><meta property=schema:name content="Rolled oats">
<div property=schema:offers typeof=schema:Offer><meta property=schema:price content=2.35>
<meta property=schema:priceCurrency content=GBP></div></div>"""
SPECIFIED = [{"price": 3, "priceType": "https://schema.org/ListPrice"}, {"price": 2.35}]
VARIANTS = [product(offer(2, "InStock"), "Small"), product(offer(4.5, "SoldOut"), "Large")]


@pytest.mark.parametrize(
    ("html", "line"),
    [
        (page(OATS), "Price: 2.35 GBP. In stock."),
        (page(OATS, CARDS), "Price: 2.35 GBP. In stock."),
        (page(OATS, "<p class=price>£0.30</p>"), "Price: 2.35 GBP. In stock."),
        (page(ld(product(offer("1.234,56", "PreOrder")))), "Price: 1234.56 GBP. On pre-order."),
        (page(ld(product({"@id": "#o"}), offer(**{"@id": "#o"}))), "Price: 2.35 GBP."),
        (page(ld(product(offer(None, priceSpecification=SPECIFIED)))), "Price: 2.35 GBP."),
        (page(ld(product(offer(None, lowPrice=2, highPrice=9)))), "Price: 2 to 9 GBP."),
        (
            page(ld(product(None, hasVariant=VARIANTS))),
            "Price: 2 to 4.50 GBP. Some variants in stock.",
        ),
        (page(ld(product(offer(9), "Rye flakes"), product(offer()))), "Price: 2.35 GBP."),
        (page(meta("2.35")), "Price: 2.35 GBP."),
        (page(body=MICRODATA), "Price: 2.35 GBP. Out of stock."),
        (page(PRODUCT, RDFA), "Price: 2.35 GBP."),
        (page(OATS, "<p class=price>£2<sup>35</sup></p><p>In stock</p>"), "Price: 2.35 GBP."),
        (page(OATS, "<p class=price>£2.35</p>"), "In stock."),
        (
            page(OATS, f"<p>{PROSE * 5}</p><p>£2.35</p><p>In stock</p>"),
            "Price: 2.35 GBP. In stock.",
        ),
    ],
)
def test_the_line_below_the_headline(html, line):
    read = convert(html)
    assert read.text.split("\n\n")[:2] == ["Rolled oats", line]
    assert read.product.price == Decimal((re.findall(r"\d[\d.]*\d|\d", line) or ["2.35"])[0])


def test_what_is_shown_near_the_top_is_kept_and_not_repeated():
    text = convert(page(OATS, "<form><p>£2.35</p><p>In stock</p></form>")).text
    assert text.startswith("Rolled oats\n\n£2.35\n\nIn stock\n\n") and "Price" not in text


@pytest.mark.parametrize(
    "html",
    [
        page(ld(product(offer("0.00", "OutOfStock")))),
        page(ld(product(offer("1.299")))),
        page(ld(product(offer(), "Rye flakes"))),
        page(ld(product(offer(), "Rolled oats, fine"), product(offer(3), "Rolled oats, thick"))),
        page(ld(product(offer())) + meta(3)),
        page(ld(product(offer()), {"@type": "Article"})),
        page(ld(product(offer()), {"@type": "Article"}), CART),
        page(ld(product(offer())) + "<meta property=og:type content=article>", "<p>£2.35</p>"),
        page(ld(product(offer()), {"@type": "CollectionPage"})),
        page(ld(product(offer(None, lowPrice=3, highPrice=6))), CARDS),
        page(
            ld(product(offer(), "Mill")) + "<meta property=og:site_name content=Mill>",
            headline="Mill",
        ),
        page(OATS, headline="Rolled oats review"),
        page(body=CART + CARDS),
        page(body="<p>£2.35</p>"),
    ],
)
def test_no_price_that_may_be_wrong(html):
    assert found(html) == ("", []) and (convert(html).product or Product()).price is None


@pytest.mark.parametrize(
    "other",
    [
        "<p class=price><del>£3.00</del></p>",
        "<p class=old-price>£3.00</p>",
        "<p class=price>Was £3.00</p>",
        "<p>You save:</p><p class=price>£3.00</p>",
        "<p class=price>Free delivery over £3.00</p>",
        "<p class=price>£3.00/month</p>",
        "<p class=price>4 payments of £3.00</p>",
        "<p class=price>2 for £3.00</p>",
        "<p class=price>Buy any 3 for £3.00</p>",
        "<p class=price>2/£3.00</p>",
        "<p class=price>£3.00 for 2</p>",
        "<p class=price>£0.00</p>",
        "<p class=price><a href=/rye>Rye £3.00</a></p>",
        "<div class=related><p class=price>£3.00</p></div>",
        "<div><h3><a href=/rye>Rye</a></h3><p class=price>£3.00</p></div>",
    ],
)
def test_the_shown_price_is_the_product_s_own(other):
    assert found(page(PRODUCT, other)) == ("", [])
    own = "<p class=price>£2.35</p>"
    assert found(page(PRODUCT, own + other)) == ("Price: £2.35", ["£2.35"])


@pytest.mark.parametrize(
    "line", ["£6 or 2 for £10", "£6 (2 for £10)", "Pack of 2 for £6", "1 for £6", "Size 12 for £6"]
)
def test_the_price_of_several_is_not_the_price_of_one(line):
    assert convert(page(PRODUCT, f"<p class=price>{line}</p>")).product.price == 6


def test_the_basket_s_total_is_no_price():
    assert found("<div class=cart><p class=price>£9.00</p></div>" + page(PRODUCT)) == ("", [])


@pytest.mark.parametrize(
    ("head", "body", "expected"),
    [
        (OATS, "<p class=price>£1.99</p>", ("Price: £1.99. In stock", ["£1.99"])),
        (OATS, "<p>£1.99 £2.35</p>", ("In stock", ["£1.99 £2.35"])),
        (ld(product(offer(235))), "<p class=price>£2.35</p>", ("Price: £2.35", ["£2.35"])),
        (ld(product(offer())), "<p>2,35 €</p>", ("Price: 2,35 €", ["2,35 €"])),
        (ld(product(offer(3))) + meta(2), "<p>£2</p><p>Opened at £3</p>", ("Price: 2 GBP", ["£2"])),
        (
            ld(product([offer(2), offer(3)])),
            "<p>£3</p>",
            ("Price: 3 GBP (variants: 2 to 3 GBP)", ["£3"]),
        ),
        (OATS, "<p class=stock>Sold out</p>", ("Price: 2.35 GBP", [])),
        (OATS, "<p class=badge>Sold out</p>", ("Price: 2.35 GBP. In stock", [])),
        (meta(2), "<p class=stock>Tell me when it is in stock</p>", ("Price: 2 GBP", [])),
        (
            meta(2),
            "<p class=stock>Nicht auf Lager</p>",
            ("Price: 2 GBP. Out of stock", ["Nicht auf Lager"]),
        ),
    ],
)
def test_the_page_has_the_last_word(head, body, expected):
    assert found(page(head, body)) == expected


def test_the_caller_s_choice_stands():
    html = page(OATS, "<p class=price>£2.35</p><p class=stock>In stock</p><p class=x>New</p>")
    assert "2.35" not in convert(html, exclude=".price").text
    assert "stock" not in convert(html, exclude=".stock").text
    assert found(html, exclude=".x")[1] == ["£2.35", "In stock"]
    for options in ({"main": False}, {"select": "main"}):
        assert "2.35" not in convert(page(OATS), **options).text


def test_amounts_are_read_in_every_notation():
    draw, money = random.Random(0), Money(scan_page(page(), None, Options()))
    for _ in range(500):
        value = Decimal(draw.randrange(1, 10 ** draw.randrange(2, 11))) / 100
        group, point = draw.choice([",.", ".,", " ,", "'.", ("", ","), ("", ".")])
        number = f"{value:,.2f}".translate({ord(","): group, ord("."): point})
        shown = draw.choice(["€{}", "{} €", "EUR {}", "US ${}", "{} zł"]).format(number)
        assert [amount.value for amount in money.amounts(shown)] == [value]
        assert money.stated(number) == money.stated(shown) == value


@pytest.mark.parametrize(
    "junk", [None, True, -5, 1e300, "9" * 999, "<b>", [], [[]], {}, {"@id": []}, {"@id": "#p"}]
)
def test_odd_data_gives_no_price(junk):
    odd = dict.fromkeys(("price", "lowPrice", "priceSpecification", "availability", "offers"), junk)
    things = (
        product([junk, odd], hasVariant=junk, **{"@id": "#p"}),
        {"@type": "Offer", "itemOffered": junk},
    )
    assert found(page(ld(*things))) == ("", [])


def test_a_kept_offer_is_not_said_to_be_left_out(monkeypatch):
    """Even beside a chooser that keeps nothing."""
    monkeypatch.setattr("plainpage.formats.html.choose.RULES", [lambda draft: None])
    html = page(OATS, "<p class=price>£2.35</p>")
    read = convert(html)
    (part,) = read.omitted
    assert "£2.35" in read.text and "£2.35" not in convert(html, section=part.id).text
    view = explain(scan_page(html, None, Options()), Options())
    assert '<td>keep offer<td dir="auto">£2.35' in view


def test_cents_that_only_a_style_sets_apart_do_not_overrule_the_data():
    html = page(ld(product(offer("249.99"))), "<p class=price>£249<span>99</span></p>")
    assert found(html)[0] == "Price: 249.99 GBP"


def test_a_review_states_no_price_of_its_own():
    html = page(ld(product(offer("249.99"))), "").replace("</h1>", " reviewed</h1>")
    assert found(html) == ("", [])


def test_all_that_is_known_of_a_product():
    sizes = [
        product(offer(2, "InStock"), "Small", sku="S"),
        product(offer(4.5, "SoldOut"), "Large", sku=7),
    ]
    group = product(None, hasVariant=sizes, sku="OAT", brand={"name": "Mill &amp; Co"})
    html = page(ld(group), "<p class=price><s>£3.00</s> £2.00</p>")
    assert convert(html).product == Product(
        name="Rolled oats",
        sku="OAT",
        price=Decimal(2),
        currency="GBP",
        in_stock=True,
        earlier_price=Decimal(3),
        availability="Some variants in stock",
        brand="Mill & Co",
        variants=(
            Variant(name="Small", sku="S", price=Decimal(2), currency="GBP", in_stock=True),
            Variant(name="Large", sku="7", price=Decimal("4.5"), currency="GBP", in_stock=False),
        ),
    )
    for options in ({"main": False}, {"select": "h1"}, {"max": 500}):
        assert convert(html, **options).product == convert(html).product


BUY = "<button>Add to cart</button>"


@pytest.mark.parametrize(
    ("stock", "signs"),
    [
        ("InStock", f"<p class=stock>Out of stock</p>{BUY}"),
        ("InStock", "<button disabled>Sold out</button>"),
        ("InStock", f"<p>Email me when back in stock</p>{BUY}"),
        ("OutOfStock", f"<p class=stock>Out of stock</p>{BUY}"),
        (None, f"<p>Email me when back in stock</p>{BUY}"),
        (None, f"{BUY}<button>Notify me when available</button>"),
    ],
)
def test_signs_of_stock_that_conflict_say_nothing(stock, signs):
    head = ld(product(offer(stock=stock))) if stock else ""
    read = convert(page(head, f"<p class=price>£2.35</p>{signs}"))
    assert (read.product.in_stock, read.product.availability) == (None, None)
    assert "stock." not in read.text


def test_something_else_that_may_be_available_is_no_sign_of_stock():
    body = f"<p class=price>£2.35</p>{BUY}<p>Free pickup when available</p>"
    assert convert(page(ld(product(offer(stock="InStock"))), body)).product.in_stock


def test_a_page_with_no_data_is_read_by_what_it_shows():
    facts = "<table><tr><th>Brand<td>Mill<tr><th>SKU<td>O-17</table>"
    sold = convert(page(body=f"<p>$9.00 $7.50</p><button>Add to bag</button>{facts}")).product
    assert (sold.price, sold.in_stock, sold.brand, sold.sku) == (7.5, True, "Mill", "O-17")
    assert sold.currency is None  # many countries write $
    declared = page('<script>shop = {"currency": "CAD"}</script>', "<p class=price>$9</p>")
    assert convert(declared).product.currency == "CAD"
    assert convert(declared).product.in_stock is None
    gone = convert(page(body="<p class=availability>Currently unavailable.</p>")).product
    assert (gone.price, gone.in_stock) == (None, False)


@pytest.mark.parametrize(
    ("lang", "shown", "price"),
    [
        ("de", "1.299 €", "1299"),
        ("en", "$1,299", "1299"),
        ("en", "$1.299", None),
        ("de", "1,299 €", None),
        ("en", "1.299 €</p><p>Versand 4,90 €", "1299"),
        ("en", "Rp 125.000", "125000"),
        ("en", "KWD 1.250", "1.250"),
        ("en", "$0.125", "0.125"),
        ("en", "₹1,29,999", "129999"),
        ("fr", "1\u202f299,50\xa0€", "1299.50"),
        ("en", "£12<sup>99</sup>", "12.99"),
        ("en", "£12.00</p><p class=price>£10.00 ex VAT", "12"),
        ("en", "£12.00</p><p>Membership</p><p class=price>£10.00", None),
        ("en", "£2</p><p class=price>£9", None),
    ],
)
def test_separators_are_read_by_the_page_s_evidence(lang, shown, price):
    read = convert(f"<html lang={lang}>" + page(body=f"<p class=price>{shown}</p>"))
    assert (read.product and read.product.price) == (price and Decimal(price))


def sold(body, lang="en", head=""):
    return convert(f"<html lang={lang}>{page(head, f'{body}<button>Add to cart</button>')}").product


@pytest.mark.parametrize(
    ("lang", "shown", "price"),
    [
        ("fr", "29€90", "29.90"),
        ("fr", "29€<sup>90</sup>", "29.90"),
        ("en", "<span>29€</span><span>35 reviews</span>", "29"),
        ("en", "<span>$</span><span>24</span><span>95</span>", "24.95"),
        ("en", "<span>$24</span><span>95</span><span> sold</span>", "24"),
        ("en", "1.299,– €", "1299"),
        ("en", "$.99", "0.99"),
        ("en", "Pack of 2 $10", "10"),
        ("en", "$50 -$20", "50"),
        ("de", "10,00 - 20,00 €", "10"),
        ("sv", "1 299:-", "1299"),
        ("ja", "1万2800円", "12800"),
        ("zh", "¥1.2万", "12000"),
    ],
)
def test_prices_as_shops_write_them(lang, shown, price):
    assert sold(f"<p class=price>{shown}</p>", lang).price == Decimal(price)


@pytest.mark.parametrize("head", ["", ld(product(offer("50")))])
@pytest.mark.parametrize(
    "remark",
    [
        "Earn £15 in rewards",
        "£45 with the code OATS",
        "zzgl. £15 Pfand",
        "送料 £20",
        "Lowest price in the last 30 days: £39",
    ],
)
def test_a_lower_amount_in_a_remark_is_not_the_price(head, remark):
    assert sold(f"<p class=price>£50</p><p>{remark}</p>", head=head).price == 50


def test_a_lower_amount_that_is_announced_is_the_price():
    assert sold("<p class=price>£50</p><p>Now only £40</p>").price == 40
