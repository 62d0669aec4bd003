"""The playground shows a page's data, and saves the server's CSV of it."""

import csv
import json
import re

import pytest
from playwright.sync_api import expect

from tests.origin import PROSE, article
from tests.playground.using import PHONE, button, by_curl, open_tab, read, upload


def saved(page, name):
    """The file's name and rows."""
    with page.expect_download() as download:
        button(page, f"Download CSV of {name}").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return download.value.suggested_filename, list(csv.reader(file))


def test_tables_are_shown_and_saved_for_the_credit_of_the_page(tab, account, origin):
    body = (
        f"<p>{PROSE}</p><table><caption>Heights</caption><tr><th>Port<th>Metres"
        "<tr><td>Århus<td>-0.4<tr><td>=1+1<td>&lt;b&gt;5, or 6</table>"
        f"<h2>Later</h2><p>{PROSE}</p><table><tr><th>Day<th>Time<tr><td>Monday<td>09:22</table>"
    )
    read(tab, origin.add("/tables", article(body=body)))
    panel = open_tab(tab, "Data 2")
    expect(panel).to_contain_text("Heights · 2 rows, 2 columns")
    cells = panel.get_by_role("group", name="Table 1").get_by_role("cell")
    expect(cells).to_have_text(["Århus", "-0.4", "=1+1", "<b>5, or 6"])
    rows = [["Port", "Metres"], ["Århus", "-0.4"], ["'=1+1", "<b>5, or 6"]]
    assert saved(tab, "Table 1") == ("tides-table-1.csv", rows)
    assert saved(tab, "Table 2")[1] == [["Day", "Time"], ["Monday", "09:22"]]
    assert account.used == 1
    assert by_curl(tab, key=account.key)["tables"][0]["caption"] == "Heights"

    upload(tab, "plain.html", article())
    expect(panel).to_contain_text(
        "No table, product, thread of posts or listing", use_inner_text=True
    )
    expect(panel.get_by_role("table")).to_have_count(0)


def test_a_long_table_is_shown_in_part_and_saved_whole(page):
    rows = [["Day", "Metres"], *([f"Day {day}", str(day % 7)] for day in range(1200))]
    upload(page, "long.csv", "\n".join(map(",".join, rows)))
    expect(open_tab(page, "Data 1")).to_contain_text("first 100 rows. The CSV has all 1,200.")
    assert saved(page, "Table 1")[1] == rows


def shop(price="19.50", currency="EUR"):
    offer = {"@type": "Offer", "price": price, "priceCurrency": currency}
    product = json.dumps({"@type": "Product", "name": "Sea boots", "offers": offer})
    head = f'<script type="application/ld+json">{product}</script>'
    body = f"<p>{price} {currency}</p><button>Add to cart</button><p>{PROSE}</p>"
    return article("Sea boots", body, head)


def thread(text=PROSE):
    post = (
        '<div class="post" id="p{0}"><a class="username" href="/u/{0}">Sailor{0}</a> '
        '<time datetime="2024-05-0{0}">{0} May 2024</time><div class="post-body"><p>{0}. {1}</p></div></div>'
    )
    return article("Moorings", "".join(post.format(number, text) for number in range(1, 5)))


def listing():
    card = (
        '<li class="product-card"><h2><a href="/boats/{0}">Wooden dinghy number {0}</a></h2>'
        '<p>It is sound, and comes with {0} oars.</p><span class="price">€{0}00.00</span></li>'
    )
    return article("Boats", f"<ul>{''.join(map(card.format, range(1, 7)))}</ul>")


@pytest.mark.parametrize(
    ("name", "html", "value"),
    [("Product", shop, "19.50"), ("Posts", thread, "Sailor4"), ("Items", listing, "600.00")],
)
def test_a_product_posts_and_items_are_shown_and_saved(page, origin, name, html, value):
    read(page, url := origin.add(f"/{name}", html()))
    rows = open_tab(page, re.compile("^Data")).get_by_role("group", name=name)
    expect(rows.get_by_text(value, exact=True)).to_be_visible()
    last = saved(page, name)[1][-1]
    assert last[0] == url and value in last


def test_a_price_is_written_as_in_the_csv(page):
    for price, currency in [
        ("24.00", "GBP"),
        ("1299.00", "USD"),
        ("1500", "JPY"),
        ("0.125", "KWD"),
    ]:
        upload(page, "boots.html", shop(price, currency))
        panel = open_tab(page, "Data 1")
        expect(panel.get_by_role("cell", name=price, exact=True)).to_be_visible()
        assert price in saved(page, "Product")[1][1]


@pytest.mark.parametrize("screen", [PHONE, {"width": 1100, "height": 800}])
def test_a_post_is_shown_whole_with_no_scrolling_sideways(page, screen):
    page.set_viewport_size(screen)
    upload(page, "thread.html", thread(f"{PROSE} {PROSE} &lt;b&gt;Farewell"))
    post = open_tab(page, "Data 1").get_by_role("article").first
    expect(post).to_have_text(f"Sailor1 1 May 20241. {PROSE} {PROSE} <b>Farewell")
    text = post.get_by_text("Farewell")
    text.evaluate("node => node.scrollIntoView({block: 'center'})")
    expect(text).to_be_in_viewport(ratio=0.99)
    assert text.evaluate("node => node.scrollHeight <= node.clientHeight")


def test_a_long_cell_can_be_opened(page):
    upload(page, "log.csv", f'Day,Entry\nMonday,"{PROSE} Farewell"\nTuesday,Calm')
    cell = open_tab(page, "Data 1").get_by_role("cell").nth(1)
    expect(cell).not_to_contain_text("Farewell")
    button(cell, "Show all").press("Enter")
    expect(cell).to_have_text(f"{PROSE} Farewell")
