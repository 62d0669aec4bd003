"""The crawler, through the library and the command line."""

import asyncio
import gzip
import itertools
import json
import random
import subprocess
import sys
import time

import pytest
import yaml

import plainpage
from plainpage.cli.folder import JOURNAL, relative_path
from plainpage.crawl.plan import Plan
from plainpage.crawl.scope import Scope
from plainpage.urls import parse_target
from tests.helpers import run_cli
from tests.origin import PROSE, article, linking
from tests.server import wait_for


def crawl(origin, settings, path="/", **arguments):
    """The paths that were read or failed, and the crawl."""

    async def run():
        async with plainpage.Client(settings) as client:
            site = client.crawl(origin.url + path, **arguments)
            return [
                result.url.removeprefix(origin.url) + "!" * bool(result.error)
                async for result in site
            ], site

    return asyncio.run(run())


def add_pages(origin, **links):
    for name, targets in links.items():
        origin.add("/" + name.removeprefix("home"), linking(name, *targets.split()))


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


def test_map(origin, settings):
    add_pages(origin, home="/a https://other.example")

    async def run():
        async with plainpage.Client(settings) as client:
            return await client.map(origin.url)

    assert asyncio.run(run()) == [plainpage.Link(f"{origin.url}/a", "To /a")]
    assert (
        run_cli("map", origin.url, PLAINPAGE_ALLOW=origin.authority).stdout == f"{origin.url}/a\n"
    )


@pytest.fixture
def allowed(origin, monkeypatch):
    monkeypatch.setenv("PLAINPAGE_ALLOW", origin.authority)
    monkeypatch.setenv("PLAINPAGE_HOST_RATE", "1000000")


def test_json_lines(origin, allowed):
    add_pages(origin, home="/gone")
    result = run_cli("crawl", origin.url)
    assert [json.loads(line)["success"] for line in result.stdout.splitlines()] == [True, False]
    assert "1 read, 1 failed, 0 skipped. Every page" in result.stderr
    assert run_cli("crawl", f"{origin.url}/gone").returncode == 1


def test_files_mirror_the_site(origin, allowed, tmp_path):
    paths = ["/docs/", "/docs/a.html", "/docs/A", "/docs/a?p=2", "/..%2F..%2Fout", "/x.md/y", "/x"]
    title = 'a\n---\nb: "c'
    origin.add("/", linking(title, *paths))
    for path in paths:
        origin.add(path, linking(path))
    assert run_cli("crawl", origin.url, "--out", tmp_path / "site").returncode == 0
    names = sorted(
        file.relative_to(tmp_path / "site").as_posix() for file in tmp_path.rglob("*.md")
    )
    assert names[:2] == ["_.._out.md", names[1]] and names[1].startswith("docs/A-")
    assert names[2:] == [
        "docs/a-p=2.md",
        "docs/a.md",
        "docs/index.md",
        "index.md",
        "x.md",
        "x_md/y.md",
    ]
    front = yaml.safe_load((tmp_path / "site/index.md").read_text().split("\n---\n")[0])
    assert (front["title"], front["url"]) == ('a --- b: "c', f"{origin.url}/")
    assert (
        "other options (main)"
        in run_cli("crawl", origin.url, "--out", tmp_path / "site", "--no-main").stderr
    )


def test_no_url_can_escape_the_folder():
    rng = random.Random(0)
    pieces = [
        "..",
        "%2e%2e",
        "%2f",
        "%5c",
        "/",
        "\\",
        "%00",
        "C:",
        "con",
        "é" * 200,
        "~",
        "?",
        ".",
        "a",
    ]
    for _ in range(2000):
        path = relative_path("http://a.test/" + "".join(rng.choices(pieces, k=8)), "http://a.test/")
        assert not path.is_absolute()
        assert all(
            part[0] != "." and len(part.encode()) < 230 and not {*"\\:\0"} & {*part}
            for part in path.parts
        )


def test_a_killed_crawl_carries_on(origin, allowed, tmp_path):
    for n in range(30):
        origin.add(f"/{n}", linking(str(n), f"/{min(n + 1, 29)}"))
    real = origin.replies["/12"]
    origin.handle("/12", lambda handler: origin.closing.wait(30))
    arguments = ["crawl", f"{origin.url}/0", "--out", str(tmp_path)]
    with subprocess.Popen([sys.executable, "-m", "plainpage", *arguments]) as first:
        wait_for(lambda: "/12" in origin.paths)
        first.kill()
    with (tmp_path / JOURNAL).open("a") as journal:
        journal.write('{"url": "half a li')
    origin.handle("/12", real)
    origin.requests.clear()
    assert "30 read" in run_cli(*arguments).stderr
    assert origin.paths == ["/robots.txt", *(f"/{n}" for n in range(12, 30))]
    (tmp_path / "7.md").unlink()
    for _ in range(2):
        assert "30 read" in run_cli(*arguments).stderr
    assert origin.paths.count("/7") == 1 and len(list(tmp_path.glob("*.md"))) == 30


def test_a_map_says_what_it_may_be_missing(origin, settings):
    origin.add("/", linking("Home", "/a", "/b"))
    origin.add("/sitemap.xml", "<urlset><url><loc>", content_type="application/xml")

    async def run(**arguments):
        async with plainpage.Client(settings) as client:
            return await client.map(origin.url, **arguments)

    assert asyncio.run(run(limit=1)).truncated
    assert "sitemap.xml" in asyncio.run(run(sitemap=True)).warnings[0]


def test_headers_are_sent_and_stay_out_of_the_folder(origin, allowed, tmp_path):
    add_pages(origin, home="/a", a="")
    header = ["--header", "Cookie: pass=opensesame"]
    run_cli("crawl", origin.url, "--out", tmp_path / "site", *header)
    run_cli("fetch", f"{origin.url}/a", *header)
    run_cli("map", origin.url, *header)
    assert [request.headers["Cookie"] for request in origin.requests] == ["pass=opensesame"] * 5
    files = [file for file in (tmp_path / "site").rglob("*") if file.is_file()]
    assert len(files) == 3 and not any(b"opensesame" in file.read_bytes() for file in files)


def test_documents_are_read_as_pages(origin, settings):
    origin.add("/", linking("Home", "/notes.rtf", "/table.xlsx"))
    origin.add("/notes.rtf", r"{\rtf1\ansi High water at noon.\par}", content_type=None)
    origin.add("/table.xlsx", "port,height\nHull,7\n", content_type="text/csv")
    assert crawl(origin, settings)[0] == ["/", "/notes.rtf", "/table.xlsx"]
