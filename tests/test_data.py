"""Tables, posts and items, and their rows, in the library and on the command line."""

import csv
import io
import json
import pickle
import random
from collections import defaultdict
from decimal import Decimal
from html import escape
from pathlib import Path
from statistics import mean

import pytest

import plainpage
from plainpage import Item, Post, Table, convert
from plainpage.formats.html.choose import choose
from plainpage.formats.html.entries.items import read_items
from plainpage.formats.html.entries.lines import Lines
from plainpage.formats.html.entries.posts import read_posts
from plainpage.formats.html.scan import scan_page
from plainpage.model.options import Options
from tests.formats.test_choosing_rules import Scripted
from tests.helpers import fails, run_cli
from tests.origin import PROSE, article, linking
from tests.pages import TABLE, TOPICS, listing, shop, thread

SITE = "https://example.com"


def parsed(text):
    return list(csv.reader(io.StringIO(text)))


def test_a_table_is_plain_text_that_keeps_its_meaning():
    assert convert(article(body=f"<p>{PROSE}</p>{TABLE}")).tables == [
        Table(
            caption="By berth",
            heading="Fees",
            header=["Berth", "Change"],
            rows=[["10^3", "-5.5"], ["=SUM(A1)", "@a"]],
            sheet=None,
            page=None,
        )
    ]


def test_merged_cells_are_repeated_and_short_rows_filled():
    html = "<table><tr><th>A<th>B<th>C<tr><td rowspan=2>x<td>1<td>2<tr><td>3</table>"
    assert convert(html).tables[0].rows == [["x", "1", "2"], ["x", "3", ""]]


@pytest.mark.parametrize(
    ("rows", "header", "cells"),
    [
        (
            "<tr><th>Name<th>Use<tr><td>f<td><pre>x=1\n  y=2</pre><tr><td>g<td>z",
            ["Name", "Use"],
            [["f", "x=1\n  y=2"], ["g", "z"]],
        ),
        (
            "<tr><th><p>Name<p>Use<tr><td><p>f()<p>Adds.<tr><td><p>g()<p>Halves.",
            ["Name Use"],
            [["f()\nAdds."], ["g()\nHalves."]],
        ),
    ],
)
@pytest.mark.parametrize(
    "frame", ["<table><caption>{}</caption>{}", "<p>{}</p><table>{}", "<table>{1}</table><p>{0}"]
)
def test_a_table_that_is_shown_as_a_list_is_still_a_table(frame, rows, header, cells):
    page = convert("<h1>Calls</h1>" + frame.format("Table 1. Sums", rows))
    assert "\n- f" in page.markdown
    assert [(t.caption, t.header, t.rows) for t in page.tables] == [
        ("Table 1. Sums", header, cells)
    ]


def test_a_table_in_a_cell_follows_the_table_around_it():
    sizes = "<table><tr><th>Size<th>Fee<tr><td>S<td>5</table>"
    page = convert(f"<table><tr><th>Boat<th>Fees<tr><td>Skiff<td>{sizes}</table>")
    assert [table.rows for table in page.tables] == [[["Skiff", "Size; Fee\nS; 5"]], [["S", "5"]]]


def test_the_tables_of_other_formats():
    text = (
        "Table 1: Tides\n\n| a | a |\n|-|-|\n| 1 | 2 |\n\n| c |\n|-|\n| 3 |\n\nTable 2 shows more."
    )
    page = convert(text, name="a.md")
    assert [table.caption for table in page.tables] == ["Table 1: Tides", None]
    assert page.rows("tables")[0]["cells"] == {"a": "1", "a (2)": "2"}
    assert [row["heading"] for row in page.rows("tables")] == [t.heading for t in page.tables]
    assert page.to_csv("tables") == "a,a\r\n1,2\r\n\r\nc\r\n3\r\n"
    assert convert("n,v\nx,-1\n", name="a.csv").tables[0].rows == [["x", "-1"]]
    assert (page.product, page.posts, page.items) == (None, [], [])


def test_a_table_knows_its_sheet_or_its_page():
    names = "xlsx-strike.xlsx", "pdf-table-grouped-rows.pdf"
    cells, printed = (convert(Path(__file__).parent / "cases" / name).tables[0] for name in names)
    assert (cells.sheet, cells.page, printed.sheet, printed.page) == ("Sheet", None, None, 1)
    assert (cells.rows[0], printed.rows[0]) == (["Spade", "~~£40~~ £32"], ["Jan", "4,100", "210"])


def test_a_section_has_its_own_tables_and_max_cuts_none():
    other = "<h2>Rules</h2><table><tr><th>N<th>M" + "<tr><td>rule<td>text" * 99 + "</table>"
    page = convert(article(body=f"<p>{PROSE}</p>{TABLE}{other}"))
    assert page.read(section="Fees").tables == page.tables[:1]
    assert page.read(max=500).tables == page.read(focus="berth").tables == page.tables
    assert len(page.read(section="Rules", max=500).tables[0].rows) == 99


def test_posts():
    page = convert(thread(), f"{SITE}/t")
    assert page.posts[1] == Post(
        author="bo",
        author_url=f"{SITE}/members/bo",
        date="8 days ago",
        published="2024-03-02T10:00:00+00:00",
        url=f"{SITE}/t#post-101",
        text=f"What about anchors? {PROSE}".strip(),
    )
    assert len(page.posts) == 4 and page.items == []


def test_posts_that_are_only_rows_of_a_table():
    rows = "".join(
        f"<tr><td class=who><b>{name}</b> Regular<td>#{n} erstellt: 2{n}. Apr 2004, 00:17"
        f"<tr><td colspan=2 class=text><p>Hallo,</p><p>{TOPICS[n]}: {PROSE}</p>"
        for n, name in enumerate(["ann", "bo", "cy", "ann"])
    )
    posts = convert(article(body=f"<table>{rows}</table>")).posts
    assert [(post.author, post.published) for post in posts[:2]] == [
        ("ann", "2004-04-20"),
        ("bo", "2004-04-21"),
    ]
    assert [TOPICS[n] in post.text for n, post in enumerate(posts)] == [True] * 4


NAMES = ["ann", "bo", "cy"]


def posts_of(template, count=3):
    body = "".join(
        f"<div class=post>{template}</div>".format(
            n=n, name=name, text=f"<div class=text><p>On {TOPICS[n]}: {PROSE}</p></div>"
        )
        for n, name in enumerate(NAMES[:count], 1)
    )
    return convert(article(body=body), SITE).posts


WHO = "<div class=author><a href=/members/{name}>{name}</a></div>"


@pytest.mark.parametrize(
    ("byline", "date"),
    [
        (WHO + "<p>last Monday at 10:3{n}</p>", "last Monday at 10:32"),
        (WHO + "<p>1 Jahr {n} Tage her</p>", "1 Jahr 2 Tage her"),
        (WHO + "<p>Fehler auf der Seite, {n}.4.2020 10:00</p>", "2.4.2020 10:00"),
        ("<p>Mar, 1{n} 13:33</p>" + WHO, "Mar, 12 13:33"),
        ("<p>{n} May 2024, 19:49 | {name}</p>", "2 May 2024, 19:49"),
    ],
)
def test_a_post_s_byline(byline, date):
    post = posts_of(byline + "{text}")[1]
    assert (post.author, post.date) == ("bo", date)


@pytest.mark.parametrize(("is_text", "date"), [(False, "2 April 2020"), (True, "8 days ago")])
def test_a_day_beside_an_age_is_the_date_unless_it_is_the_post_s_text(is_text, date):
    post = (
        f"<div class=post>{WHO}<p class=age>8 days ago</p><p>2 April 2020</p><p>{{text}}</p></div>"
    )
    body = "".join(post.format(name=name, text=f"{name}: {PROSE}") for name in NAMES)
    scan = scan_page(article(body=body), SITE, Options())
    lines = Lines(scan, choose(scan, Options()), Options())
    lines.keep([is_text or run.text != "2 April 2020" for run in lines.runs])
    assert [post.date for post in read_posts(lines)] == [date] * 3


def test_answers_under_numbered_headings_are_posts():
    posts = posts_of(
        "<h2>Solution {n}</h2>{text}<p>Share this answer</p><p class=meta>{n} May 2024 10:00</p>"
        "<p class=rep><a href=/view?id={n}>{name}</a></p>"
    )
    assert [post.author for post in posts] == NAMES


def test_an_answer_is_not_by_the_one_who_comments_on_it():
    comment = (
        "<div class=comment>Thank you for number {n}.</div>"
        "<div class=comment-user><a href=/users/9{n}>reader{n}</a></div><p>9 May 2024 1{n}:00</p>"
    )
    signature = "<div class=user>{name}</div><div class=when>{n} May 2024 10:00</div>"
    post = posts_of("{text}" + signature + comment)[1]
    assert (post.author, post.date) == ("bo", "2 May 2024 10:00")


def test_short_replies_to_a_long_post_are_by_the_first_name_of_their_bylines():
    reply = (
        "<div class=reply><div class=who><a href=/user/{0}>{0}</a><div class=who>in reply to "
        "<a href=/user/{1}>{1}</a></div></div><div class=text><p>{2}</p></div></div>"
    )
    texts = ["You might try a longer rope.", "Yes, and it held.", "Then keep that one."]
    replies = "".join(map(reply.format, ["bo", "ann", "cy"], ["ann", "bo", "ann"], texts))
    opening = f"<p class=top><a href=/user/ann>ann</a></p><div class=post><p>{PROSE * 3}</p></div>"
    scan = scan_page(
        f"<nav><a href=/>Home?</a></nav><h1>Ropes</h1>{opening}{replies}<h3>~More</h3><p>Share??",
        SITE,
        Options(),
    )
    choice = choose(scan, Options(), Scripted(scan, "thread"))
    posts = list(read_posts(Lines(scan, choice, Options())))
    assert [post.author for post in posts] == ["ann", "bo", "ann", "cy"]
    assert all(post.text.endswith(text) for post, text in zip(posts[1:], texts, strict=True))
    assert not choice.kept[-2]  # a heading over nothing


@pytest.mark.parametrize(
    ("line", "manual"),
    [("<pre>SELECT '2018-03-1{} 02:30'</pre>", 0.0), ("<p>SOURCE_ID: 2022-12-2{} 14:03:47", 1.0)],
)
def test_the_hours_in_code_and_in_a_manual_mark_no_posts(line, manual):
    body = "".join(f"<div>{line.format(n)}<p>On {TOPICS[n]}: {PROSE}</div>" for n in range(4))
    scan = scan_page(f"<h1>Times</h1>{body}", SITE, Options())
    choice = choose(scan, Options())._replace(manual=manual, posts=())
    assert not [*read_posts(Lines(scan, choice, Options()))]


@pytest.mark.parametrize("shown", ["£10 – £20", "£10 – £100", "£10 to £90", "10-50 €", "From £10"])
def test_the_price_of_a_range_is_its_lower_end(shown):
    cards = (f"<li><h3><a href=/{name}>Old {name}</a></h3><p>{shown}</p>" for name in TOPICS)
    item = convert(article(body=f"<ul>{''.join(cards)}</ul>"), SITE).items[0]
    assert (item.price, item.text) == (10, shown)


def test_a_price_list_without_links_or_headings_has_items():
    dishes = {"Leek soup": 4, "Fish pie": 12, "Apple tart": 6}
    body = "".join(f"<div><p>{name}</p><p>£{price}</p></div>" for name, price in dishes.items())
    assert {item.title: item.price for item in convert(article(body=body)).items} == dishes


def test_the_teasers_below_a_news_story_are_no_items():
    news = '<script type=application/ld+json>{"@type": "NewsArticle"}</script>'
    teaser = "<li><h3><a href=/news/{0}>New {1} cost the town £{0}00</a></h3><p>May {0}</p>"
    teasers = "".join(teaser.format(*pair) for pair in enumerate(TOPICS, 1))
    story = f"<article><h1>Tides</h1><p>{PROSE * 2}</p></article>"
    page = convert(f"{news}{story}<aside class=related><ul>{teasers}</ul></aside>", SITE)
    assert page.items == []


def test_items():
    page = convert(listing(), SITE, images=False, link_urls=False)
    assert page.items[2] == Item(
        title="Second-hand charts",
        url=f"{SITE}/p/2",
        price=Decimal("12.50"),
        currency="EUR",
        image=f"{SITE}/2.jpg",
        text="Good charts, hardly ever used.\n~~€22,00~~ €12,50",
    )
    assert (len(page.items), page.posts, page.product) == (4, [], None)


def test_a_list_of_threads_has_items_and_no_posts():
    row = (
        "<div class=topic><a href=/t/{0}>Where can I buy {1}?</a><p>I have looked everywhere.</p>"
        "<p class=author><a href=/members/{0}>user{0}</a></p><p>May {0}, 2024 10:00</p></div>"
    )
    page = convert(article(body="".join(row.format(*pair) for pair in enumerate(TOPICS, 1))), SITE)
    assert (page.items[0].url, len(page.items), page.posts) == (f"{SITE}/t/1", 9, [])


@pytest.mark.parametrize("count", [2, 3, 6])
@pytest.mark.parametrize(
    "top",
    [
        "<h2><a href=/blog/{0}>{1}</a></h2><p class=author>By Ann, May {0}, 2024 10:00</p>",
        "<p class=title><a href=/blog/{0}>What I know of {1}</a>, {0} May 2024 <i class=author>Ann</i></p>",
    ],
)
def test_a_blog_s_front_page_has_no_posts(top, count):
    entry = f"<div class=entry>{top}<p>On {{1}}: {PROSE}</p></div>"
    body = "".join(entry.format(*pair) for pair in enumerate(TOPICS[:count], 1))
    assert convert(article(body=body), SITE).posts == []


@pytest.mark.parametrize("chapter", ["", "3.6."])
def test_a_manual_s_list_of_links_has_no_items(chapter):
    links = "".join(
        f"<li class=toctree-l1><a class='reference internal' href={n}.html>{chapter}{n}. {name}</a>"
        for n, name in enumerate(TOPICS, 1)
    )
    html = f"<div class=document><div class=body role=main><h1>Guide</h1><p>{PROSE}</p><ul>{links}"
    page = convert(html, SITE)
    assert TOPICS[-1] in page.text and page.items == []


def test_a_list_of_links_that_may_only_be_a_manual_s_has_items():
    links = "".join(f"<li><a href={n}/>Festival of {name}</a>" for n, name in enumerate(TOPICS))
    scan = scan_page(f"<h1>Events</h1><ul>{links}</ul>", SITE, Options())
    choice = choose(scan, Options())._replace(manual=0.5)
    assert len([*read_items(Lines(scan, choice, Options()), "")]) == len(TOPICS)


def test_links_to_other_sites_are_items_on_what_seems_a_manual_s_page():
    links = "".join(f"<li><a href=//{n}.example/>{name}</a>" for n, name in enumerate(TOPICS))
    scan = scan_page(f"<h1>Useful links</h1><ul>{links}</ul>", SITE, Options())
    choice = choose(scan, Options())._replace(manual=1.0)
    assert [item.title for item in read_items(Lines(scan, choice, Options()), "")] == [*TOPICS]


def test_a_post_s_time_is_read_however_deep_the_link_before_it():
    post = (
        "<article><aside><div><div><div><div><h3 class=author><a href=/profile/{0}>{0}</a></h3>"
        "</div></div></div></div></aside><div><div>Posted <time datetime=2025-10-29T1{1}:00:00Z>"
        "October 29, 2025</time></div><p>{0} says: {2}</p></div></article>"
    )
    posts = "".join(post.format(name, n, PROSE) for n, name in enumerate(["Ann", "Bob", "Cy"]))
    found = convert(f"<h1>Mooring</h1>{posts}", SITE).posts
    assert [p.published for p in found] == [f"2025-10-29T1{n}:00:00+00:00" for n in range(3)]


def test_the_sections_of_an_article_are_neither_items_nor_posts():
    part = "<h2>On {0}</h2><p>{1}</p><p>It was said today, and {1}</p><p><a href=/{0}>More</a></p>"
    page = convert(article(body="".join(part.format(name, PROSE * 3) for name in TOPICS)))
    assert (page.items, page.posts) == ([], [])


@pytest.mark.parametrize(("html", "kind"), [(thread(), "posts"), (listing(), "items")])
def test_data_outlasts_other_options_and_pickling(html, kind):
    expected = getattr(convert(html, SITE), kind)
    pages = [convert(html, SITE, **o) for o in ({"main": False}, {"select": "main"}, {"max": 500})]
    pages.append(pickle.loads(pickle.dumps(convert(html, SITE))))
    assert [getattr(page, kind) for page in pages] == [expected] * 4


def test_a_listing_too_long_to_be_scored_whole():
    card = "<li><h3><a href=/p/{0}>Rope number {0}</a></h3><p>A good one.</p><p>£{0}.50</p>"
    page = convert(article(body=f"<ul>{''.join(map(card.format, range(1, 4201)))}</ul>"), SITE)
    assert [item.price for item in page.items] == [n + Decimal("0.5") for n in range(1, 4201)]


def test_no_cell_is_a_formula_and_numbers_stay_numbers():
    draw = random.Random(0)
    texts = ["".join(draw.choices("=+-@1.,(A)\"'|;", k=draw.randint(1, 5))) for _ in range(500)]
    numbers = ["-5", "+3.2%", "-1,234.50", "-$5", "-1e-3", "-"]
    rows = "".join(f"<tr><td>{escape(text)}<td>x" for text in numbers + texts)
    page = convert(f"<table><tr><th>=A1<th>B{rows}</table>", main=False)
    header, *cells = (row[0] for row in parsed(page.to_csv("tables")))
    assert header == "'=A1" and cells[: len(numbers)] == numbers
    for text, cell in zip(texts, cells[len(numbers) :], strict=True):
        assert cell in (text, f"'{text}")
        assert cell[0] not in "=+-@" or (not set(cell[1:]) & set("=+@(A|") and cell[0] in "+-")


def test_rows_as_dictionaries_csv_and_json_lines():
    page = convert(shop(), SITE)
    (row,), (names, values) = page.rows("product"), parsed(page.to_csv("product"))
    assert list(row) == names == list(line := json.loads(page.to_jsonl("product")))
    assert (row["price"], line["price"], line["source"]) == (Decimal("2.35"), 2.35, f"{SITE}/")
    assert values[1:7] == ["Oats", "O-1", "2.35", "GBP", "true", "3.00"]
    assert parsed(plainpage.to_csv([page, None, page], "product")) == [names, values, values]
    with fails("INVALID_PARAM", "tables, product, posts, items"):
        page.to_csv("markdown")


def test_the_command_gives_one_page_s_rows_or_one_table_of_many(tmp_path):
    for name, html in {"a": listing(), "b": shop(), "c": listing(range(4, 7))}.items():
        (tmp_path / f"{name}.html").write_text(html)
    one = run_cli("convert", str(tmp_path / "b.html"), "--format", "items.csv")
    assert len(parsed(one.stdout)) == 1 and "Found no items" in one.stderr
    header, *rows = parsed(run_cli("convert", str(tmp_path), "--format", "items.csv").stdout)
    assert header[:2] == ["source", "title"]
    assert sorted(Path(row[0]).name for row in rows) == ["a.html"] * 4 + ["c.html"] * 3
    cells = parsed(run_cli("convert", str(tmp_path), "--format", "tables.csv").stdout)
    assert [row[-2:] for row in cells[:2]] == [["column", "value"], ["Berth", "10^3"]]
    out = tmp_path / "out"
    (result,) = plainpage.convert_many([tmp_path / "b.html"], folder=out, save_as="product.jsonl")
    assert result.page.product.sku == json.loads((out / "b.product.jsonl").read_text())["sku"]


def test_a_crawl_gives_rows(origin, settings, tmp_path):
    origin.add("/oats", shop())
    home = origin.add("/", linking("home", "/oats"))
    limits = {"PLAINPAGE_HOST_RATE": "99999"}
    done = run_cli("crawl", home, "--allow", origin.authority, "--format", "product.csv", **limits)
    assert [row[:2] for row in parsed(done.stdout)] == [["source", "name"], [f"{home}oats", "Oats"]]
    assert parsed(plainpage.to_csv(plainpage.crawl(home, settings), "product")) == parsed(
        done.stdout
    )
    plainpage.mirror(home, tmp_path / "out", save_as="product.csv", settings=settings)
    origin.add("/oats", shop("OutOfStock"))
    report = plainpage.mirror(home, tmp_path / "out", refresh=True, settings=settings)
    assert [page["file"] for page in report.changed] == ["oats.product.csv"]
    assert "Out of stock" in (tmp_path / "out" / "oats.product.csv").read_text()


def test_quality_floor(corpora):
    from benchmarks import data

    scores = defaultdict(list)
    for measure in (data.products, data.threads, data.next_pages):
        for name, value, _ in measure(corpora, "other"):
            scores[name].append(value)
    floors = {"price right": 0.75, "found with a date": 0.85, "next page right": 0.8}
    assert [name for name, floor in floors.items() if mean(scores[name]) < floor] == []


def test_no_post_is_lost_because_its_date_cannot_be_read():
    posts = "".join(
        f"""<div class=post id=p{n}><dl><dt><a class=username href=/u/{n}>user{n}</a></dl>
        <div><p class=author><a href=#p{n}>#{n}</a> <span class=date>{date}</span></p>
        <div class=content>Message {n}: {PROSE}</div></div></div>"""
        for n, date in enumerate(["1er fév. 2021", "jadis", "03/04/2021", "naguère"])
    )
    found = convert(f"<html lang=fr><main><h1>Sujet</h1>{posts}</main>", SITE).posts
    assert [(post.author, post.published) for post in found] == [
        ("user0", "2021-02-01"),
        ("user1", None),
        ("user2", "2021-04-03"),
        ("user3", None),
    ]


@pytest.mark.parametrize(("paragraphs", "count"), [(1, 5), (12, 0)])
def test_priced_cards_that_the_content_lacks_are_items_unless_they_follow_a_long_text(
    paragraphs, count
):
    text = "".join(f"<p>{n}. {PROSE[:300]}</p>" for n in range(paragraphs))
    cards = "".join(
        f"<li><a href=/{n}><h3>Boat number {n}</h3></a><p>£{n}1.50</p>" for n in range(5)
    )
    html = f"<main><h1>Boats</h1>{text}</main><aside class=related><ul>{cards}</ul></aside>"
    page = convert(html, SITE)
    assert "Boat number" not in page.markdown and len(page.items) == count
