"""Sitemaps, as a crawl reads them."""

import asyncio
import gzip
import random
import tracemalloc

import pytest

import plainpage
from plainpage.web.sitemap_files import MAX_SITEMAP_BYTES, parse_sitemap
from tests.crawling import crawl, lets_others_run
from tests.origin import linking

SITE = "https://a.test"


def parse(body, url):
    return asyncio.run(parse_sitemap(body, url))


def urlset(*paths, site="SITE", padding=""):
    entries = "".join(f"<url><loc>{site}{path}</loc>{padding}</url>" for path in paths)
    return f"<urlset>{entries}</urlset>"


def read(origin, settings, body):
    """The paths that the sitemap led to, and the warnings."""
    origin.fallback = lambda handler: handler.send(linking(handler.path))
    origin.add("/robots.txt", "")
    body = body.replace("SITE", origin.url) if isinstance(body, str) else body
    origin.add("/sitemap.xml", body, content_type="application/xml")
    found, site = crawl(origin, settings, sitemap=True)
    return found[1:], site.warnings


WHOLE = {
    "rss": """<rss><channel><link>SITE/no</link><image><url>SITE/no</url></image>
        <item><atom:link href="SITE/no"/><description><![CDATA[<link>SITE/no</link>]]></description>
        <guid>SITE/no</guid><link>SITE/a</link></item><item><guid>SITE/b</guid></item></channel></rss>""",
    "rss 1.0": """<rdf:RDF><channel><link>SITE/no</link></channel><item><link>SITE/a</link></item>
        <item rdf:about="x"><link>SITE/b</link></item></rdf:RDF>""",
    "atom": """<feed><link href="SITE/no"/><entry><source><link href="SITE/no"/></source>
        <link rel="edit" href="SITE/no"/><link href='SITE/a' rel='alternate'/></entry>
        <entry xml:base="/x/y/"><link href="../../b"/></entry></feed>""",
    "text": "\ufeffSITE/a\r\n\r\nSITE/b",
    "prefixes": "<s:urlset><s:url><s:loc>SITE/a</s:loc></s:url><url><loc>/b</loc></url></s:urlset>",
    "images": urlset("/a", "/b", padding="<i:loc>SITE/no</i:loc><image><loc>SITE/no</loc></image>"),
    "comments": urlset("/a", "<![CDATA[/b]]>", padding="<!-- <url><loc>SITE/no</loc></url> -->"),
    "noise": "<b>Warning</b><?xml version='1.0'?>" + urlset("/a", "/b", padding="& \x01 <") + "x",
    "end tags": "<urlset><url><loc>SITE/a<lastmod>1</lastmod><URL><LOC>SITE/b</loc></urlset>",
    "doctype": '<!DOCTYPE urlset SYSTEM "SITE/no">' + urlset("/a", "/b"),
}


@pytest.mark.parametrize("kind", WHOLE)
def test_kinds_of_sitemap(origin, settings, kind):
    assert read(origin, settings, WHOLE[kind]) == (["/a", "/b"], [])
    assert "/no" not in origin.paths


def test_ampersands(origin, settings):
    paths = ["/a", "/b?x=1&copy=2", "/c?x=1&amp;y=2&#38;z=3", "/d"]
    found, warnings = read(origin, settings, urlset(*paths))
    assert (found, warnings) == (["/a", "/b?x=1&copy=2", "/c?x=1&y=2&z=3", "/d"], [])


@pytest.mark.parametrize(
    ("body", "paths", "warning"),
    [
        (urlset("/a", "/before")[:-24], ["/a"], "cut short"),
        (urlset("/a", "/b", padding="<!--"), ["/a"], "cut short"),
        (urlset("SITE/a", "", "mailto:a@b", "http://[", site=""), ["/a"], "3 entries without"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "SITE/no">]>' + urlset("/a", "/&e;"), ["/a"], "1 entry"),
        ("<rss><item><title>No link</title></item></rss>", [], "1 entry"),
        ("<!doctype html><link href=/no><p>Not found", [], "not a sitemap"),
        ("", [], "not a sitemap"),
        (b"\x1f\x8b damaged", [], "gzip"),
    ],
)
def test_what_is_not_read_gives_a_warning(origin, settings, body, paths, warning):
    found, warnings = read(origin, settings, body)
    assert found == paths and warning in warnings[0] and "/no" not in origin.paths


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-2"])
def test_encodings(encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + urlset("/ż", site=SITE)
    assert parse(text.encode(encoding), SITE).pages == [f"{SITE}/ż"]


@pytest.mark.parametrize("kind", ["xml", "gzipped xml", "gzipped text"])
def test_a_file_cut_anywhere_gives_a_warning_and_no_half_url(kind):
    rng = random.Random(0)
    urls = [f"{SITE}/{rng.random()}" for _ in range(20)]
    body = ("\n".join(urls) if "text" in kind else urlset(*urls, site="")).encode()
    body = gzip.compress(body) if "gzipped" in kind else body
    for end in range(len(body)):
        try:
            sitemap = parse(body[:end], SITE)
        except plainpage.Error:
            assert end < 150
        else:
            assert sitemap.faults and sitemap.pages == urls[: len(sitemap.pages)]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_no_url_is_lost_between_two_pieces(pack):
    rng = random.Random(0)
    paths = [f"/{'ż' * rng.randrange(60)}?{n}&amp;a" for n in range(5000)]
    urls = [SITE + path.replace("&amp;", "&") for path in paths]
    xml = urlset(*paths, site=SITE, padding="<!-- <loc>/no</loc> -->")
    cdata = urlset(*[f"<![CDATA[{url}]]>" for url in urls], site="")
    for body in (xml, cdata, "\r\n".join(urls)):
        assert parse(pack(body.encode()), SITE).pages == urls


def test_limits_keep_what_came_before_them():
    many = parse(urlset(*range(50_001), site=f"{SITE}/").encode(), SITE)
    assert len(many.pages) == 50_000 and "50,000 entries" in many.faults[0]
    relative = parse(urlset(*range(9000), site="").encode(), f"{SITE}/{'a' * 8000}/")
    assert len(relative.pages) < 7000 and "URLs come to more" in relative.faults[0]
    spaces = gzip.compress(b" " * 2**20) * 500
    bomb = gzip.compress(urlset("/a", site=SITE).encode()) + spaces
    tracemalloc.start()
    try:
        sitemap = parse(bomb, SITE)
        assert tracemalloc.get_traced_memory()[1] < 2 * MAX_SITEMAP_BYTES
    finally:
        tracemalloc.stop()
    assert sitemap.pages == [f"{SITE}/a"] and "unpacks to more" in sitemap.faults[0]


def map_large(origin, settings, megabytes, pack=bytes):
    paths = [f"/{n}" for n in range(megabytes * 100)]
    body = urlset(*paths, site=origin.url, padding=f"<!--{'<loc>' * 2000}-->").encode()
    origin.add("/")
    origin.add("/sitemap.xml", pack(body), content_type="application/octet-stream")

    async def run():
        async with plainpage.Client(settings) as client:
            return await client.map(origin.url, sitemap=True, limit=10_000)

    assert [link.url.removeprefix(origin.url) for link in asyncio.run(run())] == paths


def test_a_sitemap_of_50_mb(origin, settings):
    map_large(origin, settings, 50, gzip.compress)
    map_large(origin, settings.model_copy(update={"max_bytes": MAX_SITEMAP_BYTES}), 50)


def test_a_sitemap_may_be_larger_than_a_page(origin, settings):
    map_large(origin, settings, 12)


@pytest.mark.parametrize(
    "body", [urlset(*"abc"), "<urlset>" + "<x/>" * 99_000, f"{SITE}/a\n" * 3], ids=len
)
def test_other_tasks_run_while_a_sitemap_is_read(body):
    assert lets_others_run(parse_sitemap(body.encode(), SITE))
