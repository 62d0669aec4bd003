"""RSS, Atom and JSON Feed."""

import asyncio
import json

import pytest

import plainpage
from plainpage import convert
from tests.helpers import rendered

URL = "https://a.test/feed"
RSS = """<?xml version="1.0"?>
<rss version="2.0" xmlns:c="http://purl.org/rss/1.0/modules/content/"><channel>
<title>Notes</title><link>/</link><description>From the valley</description>
<item><title>Mill &amp; weir</title><link>/mill/</link><dc:creator>Ann</dc:creator>
<pubDate>Sun, 03 Mar 2024 10:00:00 GMT</pubDate><description>Short</description>
<c:encoded><![CDATA[<html><h1>Wheel</h1><p>It <a href="map">turns</a>.</p></html>]]></c:encoded>
</item></channel></rss>"""
RDF = """<rdf:RDF xmlns="http://purl.org/rss/1.0/"><channel>
<title>Notes</title><link>/</link><description>From the valley</description></channel>
<item><title>Mill &amp;amp; weir</title><link>/mill/</link><dc:creator>Ann</dc:creator>
<dc:date>2024-03-03T10:00:00Z</dc:date>
<description>&lt;h2>Wheel&lt;/h2>It &lt;a href="map">turns&lt;/a>.</description></item></rdf:RDF>"""
ATOM = """<a:feed xmlns:a="http://www.w3.org/2005/Atom"><a:title>Notes</a:title>
<a:link rel="self" href="/feed"/><a:link href="/"/><a:subtitle>From the valley</a:subtitle>
<a:entry xml:base="/mill/"><a:title>Mill &amp; weir</a:title><a:link href="./"/>
<a:published>2024-03-03T10:00:00Z</a:published><a:author><a:name>Ann</a:name></a:author>
<a:content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><script/><h3>Wheel</h3>
It <a href="map">turns</a>.</div></a:content></a:entry></a:feed>"""
ITEM = {
    "title": "Mill & weir",
    "url": "/mill/",
    "date_published": "2024-03-03T10:00:00Z",
    "authors": [{"name": "Ann"}],
    "content_html": '<h1>Wheel</h1>It <a href="map">turns</a>.',
}
ABOUT = {"title": "Notes", "home_page_url": "/", "description": "From the valley"}
JSON = json.dumps({"version": "https://jsonfeed.org/version/1.1", **ABOUT, "items": [ITEM]})
EXPECTED = """# Notes

From the valley

## [Mill & weir](https://a.test/mill/)

2024-03-03T10:00:00+00:00 · Ann

### Wheel

It [turns](https://a.test/mill/map)."""
FEEDS = pytest.mark.parametrize("feed", [RSS, RDF, ATOM, JSON], ids=["rss", "rdf", "atom", "json"])


def rss(*items, before=""):
    return f"{before}<rss><channel>{''.join(f'<item>{i}</item>' for i in items)}</channel></rss>"


@FEEDS
@pytest.mark.parametrize("label", [None, "text/plain", "text/html", "application/xml"])
def test_entries(feed, label):
    page = convert(feed.encode(), URL, content_type=label)
    assert (page.markdown, page.title, page.warnings) == (EXPECTED, "Notes", [])
    assert [link.url[14:] for link in page.links] == ["/", "/mill/", "/mill/map"]


@FEEDS
def test_reading_options(feed):
    assert convert(feed, URL, section="mill-weir").markdown == EXPECTED[EXPECTED.index("## [") :]
    assert "a.test" not in convert(feed, URL, link_urls=False).markdown
    source, language = convert(feed, URL, main=False), "json" if feed is JSON else "xml"
    assert source.markdown == f"```{language}\n{feed}\n```" and len(source.links) == 3
    assert source.content_type == f"application/{language}"


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("Use Vec&lt;T&gt; or &lt;b&gt;", "Use Vec<T> or <b>"),
        ("AT&T&nbsp;it&#146;s \x01&#1;", "AT&T it’s"),
        ("<![CDATA[a &amp; <T>]]>", "a & <T>"),
        ("An <em>unescaped</em> tag", "An unescaped tag"),
    ],
)
def test_text_as_feeds_write_it(written, read):
    page = convert(rss(f"<title>{written}</title><description>{written}</description>"))
    assert page.text == f"{read}\n\n{read}"


@pytest.mark.parametrize("body", ["a<br>b<BR>c", "<p>a<br/>b<br></br>c</i>", "a<br>b<br>c<p>"])
def test_bare_html_may_lack_end_tags(body):
    page = convert(rss(f"<title>T</title><description>{body}</description>", "<title>U</title>"))
    assert (page.text, page.warnings) == ("T\n\na\nb\nc\n\nU", [])


@pytest.mark.parametrize(
    ("zone", "read"),
    [
        ("+01:00", "T10:00:00+01:00"),
        ("CEST", "T10:00:00+02:00"),
        ("GMT+0100", "T10:00:00+01:00"),
        ("GMT-5", "T10:00:00-05:00"),
        ("+0530 (IST)", "T10:00:00+05:30"),
        ("EDT", "T10:00:00-04:00"),
        ("-0000", "T10:00:00+00:00"),
        ("", "T10:00:00"),
        ("IST", ""),
    ],
)
def test_time_zones(zone, read):
    item = f"<title>T</title><pubDate>Sun, 03 Mar 2024 10:00:00 {zone}</pubDate>"
    assert convert(rss(item)).text == f"T\n\n2024-03-03{read}"


@pytest.mark.parametrize(
    "body",
    [
        "<dc:description>High tide</dc:description>",
        '<body xmlns="http://www.w3.org/1999/xhtml"><p>High tide</p></body>',
        '<x:body xmlns:x="http://www.w3.org/1999/xhtml"><x:p>High tide</x:p></x:body>',
        "<media:group><media:description>High tide</media:description></media:group>",
    ],
)
def test_elements_of_other_namespaces(body):
    film = '<media:content url="https://a.test/1.mp4"><media:title>T</media:title></media:content>'
    assert convert(rss(film + body)).markdown == (
        "## T\n\nHigh tide\n\n[Attachment](https://a.test/1.mp4)"
    )


def test_exclude_applies_to_entries():
    page = convert(RSS, URL, exclude="a")
    assert "turns" not in page.text and not page.warnings


def test_an_entry_without_a_title_and_with_an_attachment():
    item = (
        "<guid>https://a.test/1</guid><description>High tide</description>"
        '<pubDate>last week</pubDate><enclosure url="https://a.test/1.mp3"/>'
    )
    assert convert(rss(item)).markdown == (
        "## [High tide](https://a.test/1)\n\nlast week\n\nHigh tide\n\n"
        "[Attachment](https://a.test/1.mp3)"
    )


def test_unsafe_links_and_scripts_are_dropped():
    body = "<![CDATA[<p onclick=x()>a<script>b()</script></p>]]>"
    page = convert(rss(f"<link>javascript:x()</link><description>{body}</description>"))
    assert (page.html, page.links) == ("<h2>a</h2>\n<p>a</p>", [])


def test_footnotes_of_two_entries_stay_apart():
    body = (
        '<p>Tide<sup><a href="#fn1" class="footnote-ref">1</a></sup></p>'
        '<section class="footnotes"><ol><li id="fn1">A long note.</li></ol></section>'
    )
    item = f"<title>T</title><description><![CDATA[{body}]]></description>"
    markdown = convert(rss(item, item), URL).markdown
    assert (markdown.count("[^1-1]"), markdown.count("[^2-1]")) == (2, 2)


def test_no_dtd_or_entity_is_loaded(origin, tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    doctype = (
        f'<!DOCTYPE rss SYSTEM "{origin.add("/dtd")}" '
        f'[<!ENTITY a SYSTEM "{secret.as_uri()}"><!ENTITY b "inner">]>'
    )
    assert convert(rss("<title>&a; &b;</title>", before=doctype)).text == "&a; &b;"
    assert not origin.requests


@pytest.mark.parametrize(
    ("feed", "cause"),
    [
        (RSS[:-30], "cut short"),
        (rss("<title>a</b>"), "<title> ends with </item>"),
        (rss("a") + rss("b"), "more entries follow"),
        (rss("<a>" * 300), "nested more than"),
        (rss(*[""] * 20_001), "more than 20,000 entries"),
        (JSON[:-20], "JSON breaks on line 1"),
        (JSON.replace('"items": [', '"items": [1, '), "not a list of objects"),
    ],
    ids=range(7),
)
def test_a_broken_feed_arrives_whole_with_the_cause(feed, cause):
    page = convert(feed)
    assert page.text == feed and cause in page.warnings[0]


def test_what_follows_a_whole_feed_is_ignored():
    assert convert(f"\n{RSS}\nCached in 0.2 s", URL).markdown == EXPECTED


def test_a_long_base_is_not_repeated():
    entries = '<entry><link href="a"/></entry>' * 2000
    page = convert(f'<feed xml:base="https://a.test/{"x" * 5000}/">{entries}</feed>')
    assert not page.links and "too long" in page.warnings[0]
    assert not rendered(page.markdown).css("a")


def test_a_crawl_follows_entries(origin, settings):
    origin.add("/mill/", "<h1>The mill</h1>")
    url = origin.add("/feed", RSS, content_type="application/rss+xml")

    async def titles():
        async with plainpage.Client(settings) as client:
            return [result.page.title async for result in client.crawl(url) if result.page]

    assert asyncio.run(titles()) == ["Notes", "The mill"]
