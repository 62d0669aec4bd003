"""`max_pages`: the pages of a series as one."""

import time
from functools import partial

import pytest

import plainpage
from tests.helpers import fails
from tests.origin import PROSE, article
from tests.pages import TOPICS, listing, series, thread


def story(number, pager):
    body = (
        f"<p><b>The standfirst. {PROSE}</b></p>"
        f"<p>Of {TOPICS[number]}<sup><a href=#fn1 id=fnref1>1</a></sup>."
        f" {PROSE} So much for {TOPICS[number]}.</p>"
        f"<div class=footnotes><ol><li id=fn1>On {TOPICS[number]}. <a href=#fnref1>↩</a></ol></div>"
    )
    return article(f"Rigging, page {number + 1}", body + pager)


STORY = [partial(story, number) for number in range(3)]


@pytest.fixture
def fetch(settings):
    return partial(plainpage.fetch, settings=settings)


def codes(page):
    return [warning.code for warning in page.warnings]


def test_an_article_is_joined_with_no_part_repeated(origin, fetch):
    page = fetch(url := series(origin, STORY), max_pages=5)
    assert [page.markdown.count(part) for part in ("Rigging", "standfirst", "Next")] == [1, 1, 0]
    assert "Of anchors[^1-2]" in page.markdown and "[^1-2]: On anchors" in page.markdown
    assert (page.final_url, page.next_url, page.warnings) == (url, None, [])
    assert page.find_quote("Of charts").url.startswith(f"{url}?page=3#:~:text=")
    (chunk,) = (chunk for chunk in page.chunks(300) if "Of charts" in chunk.text)
    assert chunk.url.startswith(f"{url}?page=3")
    two = fetch(url, max_pages=2)
    assert "charts" not in two.text and codes(two) == ["NEXT_PAGE"]
    assert two.next_url == f"{url}?page=3" and two.markdown.endswith(f"({two.next_url})")


def test_a_pinned_post_or_item_comes_once(origin, fetch):
    posts = [partial(thread, numbers) for numbers in ([0, 1, 2], [0, 4, 5], [0, 7, 8])]
    page = fetch(series(origin, posts), max_pages=3)
    assert [post.author for post in page.posts] == ["ann", *["bo", "cy"] * 3]
    assert [page.text.count(words) for words in ("ropes", "\nbo\n", "\nann\n")] == [1, 3, 1]
    cards = [partial(listing, numbers) for numbers in ([0, 1, 2], [3, 0, 4])]
    page = fetch(series(origin, cards, "/shop"), max_pages=3)
    assert len(page.items) == page.text.count("Second-hand") == 5


def test_a_table_that_goes_on_is_one(origin, fetch):
    def rates(first, pager):
        rows = "".join(f"<tr><td>Berth {n}<td>5" for n in range(first, first + 3))
        return article(body=f"<p>{PROSE}</p><table><tr><th>Place<th>Fee{rows}</table>{pager}")

    page = fetch(series(origin, [partial(rates, 0), partial(rates, 3)]), max_pages=2)
    assert [table.rows for table in page.tables] == [[[f"Berth {n}", "5"] for n in range(6)]]


def fees(number, pager, above="", below="", head="<tr><th>Place<th>Fee", fee="5"):
    rows = "".join(f"<tr><td>Berth {n}<td>{fee}" for n in range(3 * number, 3 * number + 3))
    body = f"{above}<p>{PROSE}</p><table>{head}{rows}</table>{below}{pager}"
    return article(body=body.format(n=number + 1, topic=TOPICS[number]))


@pytest.mark.parametrize(
    ("parts", "sizes"),
    [
        ({"above": "<p>Page {n} of 3</p><h2>Fees</h2>"}, [9]),
        ({"below": "<p>Page {n} of 3</p>"}, [9]),
        ({"above": "<h2>Fees, page {n}</h2>", "below": "<h2>Notes</h2><p>No {topic}.</p>"}, [9]),
        ({"head": "<tr><th><a href=?sort&page={n}>Place</a><th>Fee"}, [9]),
        ({"above": "<p>Page {n} of 3</p>", "fee": "<pre>5\n6</pre>"}, [9]),
        ({"above": "<p>Page {n} of 3</p>", "head": ""}, [9]),
        ({"above": "<p>Showing {n}1 to {n}9 of 40</p>"}, [9]),
        ({"above": "<h2>202{n}</h2>"}, [3, 3, 3]),
        ({"above": "<p>202{n}</p>"}, [3, 3, 3]),
        ({"above": "<h2>Round {n} of 3</h2>"}, [3, 3, 3]),
        ({"above": "<h2>Fees on {n}/4</h2>"}, [3, 3, 3]),
        ({"above": "<p>These are for {topic}:</p>"}, [3, 3, 3]),
        ({"head": "<tr><th>Place<th>{topic}"}, [3, 3, 3]),
    ],
)
def test_only_what_names_a_table_anew_parts_it(origin, fetch, parts, sizes):
    pages = [partial(fees, number, **parts) for number in range(3)]
    page = fetch(series(origin, pages), max_pages=3)
    assert [len(table.rows) for table in page.tables] == sizes
    assert [row[0] for t in page.tables for row in t.rows] == [f"Berth {n}" for n in range(9)]


def test_each_page_is_narrowed_by_select(origin, fetch):
    cards = [partial(listing, numbers) for numbers in ([0, 1, 2], [3, 4, 5])]
    page = fetch(series(origin, cards), max_pages=2, select="h3")
    assert page.text.split("\n") == [f"- Second-hand {name}" for name in TOPICS[:6]]


def test_a_series_ends_where_it_repeats_itself(origin, fetch):
    url = series(origin, [STORY[0], *[STORY[1]] * 8])
    page = fetch(url, max_pages=9)
    assert (page.next_url, page.warnings, page.text.count("Of anchors")) == (None, [], 1)
    assert origin.paths == ["/s", "/robots.txt", "/s?page=2", "/s?page=3"]
    origin.redirect("/s?page=2", "/s")
    assert fetch(url, max_pages=9).text.count("Of ropes") == 1


@pytest.mark.parametrize("why", ["gone", "robots", "guard"])
def test_a_page_that_cannot_be_read_leaves_those_before_it(origin, forbidden, fetch, why):
    url = series(origin, STORY)
    if why == "gone":
        origin.add("/s?page=3", status=404)
    elif why == "robots":
        origin.add("/robots.txt", "User-agent: *\nDisallow: /*page=3", content_type="text/plain")
    else:
        origin.redirect("/s?page=3", forbidden.add("/"))
    page = fetch(url, max_pages=3)
    assert codes(page) == ["NEXT_PAGE", "NEXT_PAGE_UNREAD"] and "Page 3" in page.warnings[1]
    assert "Of anchors" in page.text and page.next_url == f"{url}?page=3"
    assert forbidden.connections == 0 and ("/s?page=3" in origin.paths) == (why != "robots")


def test_pages_are_paced_and_headers_stay_with_their_origin(origin, forbidden):
    url = series(origin, STORY)
    origin.redirect("/s?page=3", forbidden.add("/", STORY[2]("")))
    both = plainpage.Settings(allow=[origin.authority, forbidden.authority], host_rate=600)
    start = time.monotonic()
    page = plainpage.fetch(url, max_pages=3, headers={"Cookie": "a=1"}, settings=both)
    assert time.monotonic() - start >= 0.3 and "Of charts" in page.text
    assert {request.headers["Cookie"] for request in origin.requests} == {"a=1"}
    assert {request.headers["Cookie"] for request in forbidden.requests} == {None}


def test_each_url_of_a_list_is_read_on(origin, settings, tmp_path):
    url = series(origin, STORY)
    (result,) = plainpage.fetch_many([url], max_pages=3, folder=tmp_path / "o", settings=settings)
    assert (
        "Of charts" in result.page.text and "Of charts" in next(tmp_path.rglob("s.md")).read_text()
    )


def test_it_is_refused_where_it_cannot_apply(origin, settings):
    with fails("INVALID_PARAM", "max_pages"):
        plainpage.convert(article(), max_pages=2)
    with fails("INVALID_PARAM", "max_pages"):
        list(plainpage.crawl(origin.url, max_pages=2, settings=settings))
    with fails("INVALID_PARAM", "from 1 to 100"):
        plainpage.fetch(origin.url, max_pages=101, settings=settings)
