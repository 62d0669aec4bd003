"""The crawler, through the library and the command line."""

import gzip
import itertools
import json
import time

import pytest

import plainpage
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.scope import Scope
from plainpage.model.urls import parse_target
from tests.crawling import add_pages, command, crawl
from tests.origin import PROSE, article, linking


@pytest.mark.parametrize(
    ("arguments", "paths", "stopped"),
    [
        ({}, "/ /a /b /a1 /gone! /b1 /a2", "complete"),
        ({"limit": 7}, "/ /a /b /a1 /gone! /b1 /a2", "complete"),
        ({"limit": 3}, "/ /a /b", "limit"),
        ({"depth": 1}, "/ /a /b", "depth"),
        ({"include_paths": "^/a"}, "/ /a /a1 /a2", "complete"),
        ({"exclude_paths": ["1$", "gone"]}, "/ /a /b", "complete"),
        ({"path": "/gone"}, "/gone!", "start_failed"),
    ],
)
def test_breadth_first_within_limits(origin, forbidden, settings, arguments, paths, stopped):
    add_pages(
        origin, home=f"/a /b {forbidden.url}", a="/a1 /gone /", b="/b1 /a", a1="/a2", b1="", a2=""
    )
    found, site = crawl(origin, settings, **arguments)
    assert (found, site.stopped) == (paths.split(), stopped)
    assert len(origin.paths) == len(set(origin.paths)) and forbidden.connections == 0


@pytest.mark.parametrize("option", [{"select": "#moorings"}, {"section": "moorings"}])
def test_links_are_followed_from_pages_where_nothing_matches(origin, settings, option):
    add_pages(origin, home="/a", a="/b")
    origin.add("/b", article(body=f"<h2 id=moorings>Moorings</h2><p>{PROSE}"))
    found, site = crawl(origin, settings, **option)
    assert (found, site.stopped) == (["/!", "/a!", "/b"], "complete")


def test_duplicates_files_and_redirects(origin, forbidden):
    add_pages(
        origin,
        home="/a /a#x /a?utm_source=n /moved /copy /b?x=1&y=2 /b?y=2&x=1 /out /i.png",
        a="",
        b="",
    )
    origin.redirect("/moved", "/a")
    origin.redirect("/out", forbidden.add("/"))
    origin.add("/copy", linking("a"))
    both = plainpage.Settings(allow=[origin.authority, forbidden.authority], host_rate=10**6)
    found, site = crawl(origin, both)
    assert found == ["/", "/a", "/b?x=1&y=2"] and forbidden.connections == 0
    assert [url.removeprefix(origin.url) for url in site.skipped] == [
        "/moved",
        "/copy",
        "/out",
        "/i.png",
    ]


def test_the_scope_follows_the_start_pages_redirect(origin, forbidden):
    add_pages(forbidden, home="/a", a="")
    origin.redirect("/", forbidden.url)
    both = plainpage.Settings(allow=[origin.authority, forbidden.authority], host_rate=10**6)
    assert crawl(origin, both)[0] == ["/", f"{forbidden.url}/a"]


@pytest.mark.parametrize(
    ("robots", "status", "paths"),
    [
        ("User-agent: *\nDisallow: /a\nAllow: /ab$", 200, "/ /ab"),
        (
            "\ufeffUser-agent: Plainpage-Fetcher\r\nDisallow: /*b\r\n\r\nUser-agent: *\r\nDisallow: /",
            200,
            "/ /a /hop",
        ),
        ("User-agent: *\nDisallow: /", 403, "/ /a /ab /hop"),
        ("", 503, "/"),
    ],
)
def test_robots(origin, settings, robots, status, paths):
    add_pages(origin, home="/a /ab /hop", a="", ab="", ac="")
    origin.redirect("/hop", "/ac")
    origin.add("/robots.txt", robots, status)
    found, site = crawl(origin, settings)
    assert found == paths.split() and all(
        "robots.txt" in reason for reason in site.skipped.values()
    )
    assert ("/ac" in origin.paths) == ("/hop" in paths)


def test_crawl_delay_and_retry_after_are_waited_for(origin, settings):
    times = []

    def busy_at_first(handler):
        times.append(time.monotonic())
        handler.send(linking(handler.path), 429 if len(times) == 1 else 200, retry_after="1")

    add_pages(origin, home="/a /b")
    origin.add("/robots.txt", "User-agent: *\nCrawl-delay: 0.5")
    origin.handle("/a", busy_at_first)
    origin.handle("/b", busy_at_first)
    assert crawl(origin, settings)[0] == ["/", "/a", "/b"]
    assert times[1] - times[0] > 0.9 and times[2] - times[0] > 1.4


def test_sitemaps(origin, forbidden, settings):
    def listing(kind, *paths):
        entries = "".join(
            f"<{kind}><loc> {origin.url * (p[0] == '/')}{p} </loc></{kind}>" for p in paths
        )
        return f'<?xml version="1.0"?><set xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</set>'

    add_pages(origin, home="", a="", b="")
    origin.add("/robots.txt", f"Sitemap: {origin.url}/index.xml")
    origin.add(
        "/index.xml", listing("sitemap", "/one.xml.gz", "/index.xml", "/two.txt", forbidden.url)
    )
    origin.add(
        "/one.xml.gz", gzip.compress(listing("url", "/a").encode()), content_type="application/gzip"
    )
    origin.add("/two.txt", f"{origin.url}/b\n")
    found, site = crawl(origin, settings, sitemap=True)
    assert (found, forbidden.connections, len(site.warnings)) == (["/", "/a", "/b"], 0, 1)


FRAMESET = """<html><head><title>Valley Railway Society</title></head>
<frameset cols="20%,80%"><frame name="menu" src="menu.html"><frameset rows="*,60">
<frame name="main" src="welcome.html"><frame src="https://ad.doubleclick.net/x"></frameset>
<noframes><body><p>This site needs a browser with frames.</p></body></noframes></frameset></html>"""


@pytest.mark.parametrize("main", [True, False])
def test_a_frameset_links_to_its_frames(main):
    page = plainpage.convert(FRAMESET, "https://a.test/club/", main=main)
    menu, welcome = "https://a.test/club/menu.html", "https://a.test/club/welcome.html"
    assert [link.url for link in page.links] == [menu, welcome]
    assert page.markdown.strip().endswith(f"[menu]({menu})\n\n[main]({welcome})")


def test_frames_are_followed(origin, settings):
    origin.add("/", FRAMESET)
    origin.add("/menu.html", article(body=f"<p>{PROSE}</p><iframe src=/inner></iframe>"))
    for path in ("/welcome.html", "/inner"):
        origin.add(path, linking(path))
    assert crawl(origin, settings)[0] == ["/", "/menu.html", "/welcome.html", "/inner"]


def test_only_frames_of_the_same_site_are_links_and_none_is_the_next_page():
    sources = ["//www.a.test/b", "//ads.test/c", "about:blank", "", "/story?page=2"]
    frames = "".join(f'<iframe title="Next page" src="{src}">Next</iframe>' for src in sources)
    body = f"<p>{PROSE}</p><a href=/a>A</a><nav>{frames}</nav><a href=/z>Z</a>"
    page = plainpage.convert(article(body=body), "https://a.test/story")
    assert [link.url.removeprefix("https://") for link in page.links] == [
        "a.test/a",
        "www.a.test/b",
        "a.test/story?page=2",
        "a.test/z",
    ]
    assert page.warnings == []


@pytest.mark.parametrize(
    ("start", "inside", "outside"),
    [
        ("/docs/v1.2", "/docs/v1.2/a", "/docs/v1.1/"),
        ("/docs/v1.2", "/docs/v1.2", "/docs/v1.20/"),
        ("/docs/3.x?a=b.html", "/docs/3.x/a", "/docs/2.x/a"),
        ("/docs/node.js", "/docs/node.js/a", "/docs/deno"),
        ("/docs/index.html", "/docs/a", "/blog/"),
        ("/docs/v1.2/Default.ASPX", "/docs/v1.2/a", "/docs/v1.1/a"),
        ("/docs/", "/docs/a", "/docs2"),
    ],
)
def test_what_is_below_the_start(start, inside, outside):
    scope = Scope(Plan((f"https://a.test{start}",), 5, below_start=True))
    scope.start_at(parse_target(f"https://a.test{start}"))
    assert scope.covers(parse_target(f"https://a.test{inside}"))
    assert not scope.covers(parse_target(f"https://a.test{outside}"))


@pytest.mark.parametrize("trap", ["calendar", "relative", "session"])
def test_traps_end(origin, settings, trap):
    numbers = itertools.count()

    def endless(handler):
        n = next(numbers)
        links = {
            "calendar": [f"/{2000 + n}"],
            "relative": ["more/"],
            "session": [f"/?s={n}a", f"/?s={n}b"],
        }[trap]
        anchors = "".join(f'<a href="{link}"><img src=/next.png></a>' for link in links)
        handler.send(
            article("Events", f"<p>There are no events in the year {2000 + n}.</p>{anchors}")
        )

    origin.add("/robots.txt", "")
    origin.fallback = endless
    found, site = crawl(origin, settings, limit=1000)
    assert site.stopped == "complete" and len(found) < 120
    assert any("without end" in reason for reason in site.skipped.values())


def test_json_lines(origin):
    add_pages(origin, home="/gone")
    result = command(origin, "crawl", origin.url)
    assert [json.loads(line)["success"] for line in result.stdout.splitlines()] == [True, False]
    assert "1 read, 1 failed, 0 skipped. Every page" in result.stderr
    assert command(origin, "crawl", f"{origin.url}/gone").returncode == 1


def test_documents_are_read_as_pages(origin, settings):
    origin.add("/", linking("Home", "/notes.rtf", "/table.xlsx"))
    origin.add("/notes.rtf", r"{\rtf1\ansi High water at noon.\par}", content_type=None)
    origin.add("/table.xlsx", "port,height\nHull,7\n", content_type="text/csv")
    assert crawl(origin, settings)[0] == ["/", "/notes.rtf", "/table.xlsx"]


def test_paths_to_include_that_no_link_leads_to_are_warned_about(origin, settings):
    add_pages(origin, home="/a", a="/b", b="")
    found, site = crawl(origin, settings, include_paths="^/b")
    assert found == ["/"] and "Start inside the part" in site.warnings[0]
    assert crawl(origin, settings, include_paths="^/[ab]")[1].warnings == []
