"""What fetch, map, crawl and search do, whether through the library or through the service."""

import asyncio
import json
from types import SimpleNamespace

import pytest

import plainpage
from plainpage.model.errors import Code
from tests.helpers import fails
from tests.origin import PROSE, article, linking, long_article
from tests.server import Server, at_once

SECRET = {"Cookie": "pass=opensesame", "Authorization": "Bearer opensesame"}


class Library:
    def __init__(self, settings):
        self._settings = plainpage.Settings(**settings)

    def _run(self, work):
        async def run():
            async with plainpage.Client(self._settings) as client:
                return await work(client)

        return at_once(1, lambda _: asyncio.run(run()))[0]

    def fetch(self, url, **options):
        page = self._run(lambda client: client.fetch(url, **options))
        return SimpleNamespace(**page.to_dict(), content=page.markdown)

    def map(self, url, **options):
        return [link.url for link in self._run(lambda client: client.map(url, **options))]

    def crawl(self, url, **options):
        """The content of the page and of those that it links to; None where reading failed."""

        async def work(client):
            crawl = client.crawl(url, depth=1, limit=11, **options)
            return {result.url: result.page and result.page.markdown async for result in crawl}

        return self._run(work)

    def search(self, query):
        hits = self._run(lambda client: client.search(query, fetch=True))
        return [hit.error.code if hit.error else hit.page.markdown for hit in hits]


class Service:
    def __init__(self, account):
        self._account = account

    def _get(self, route, headers=None, **parameters):
        sent = {f"X-Site-{name}": value for name, value in (headers or {}).items()}
        reply = self._account.get(route, params=parameters, headers=sent).json()
        if not reply["success"]:
            raise plainpage.Error(Code(reply["code"]), reply["error"])
        return reply

    def fetch(self, url, **options):
        return SimpleNamespace(**self._get("/fetch", url=url, **options))

    def map(self, url, **options):
        return [link["url"] for link in self._get("/map", url=url, **options)["links"]]

    def crawl(self, url, **options):
        root = self._get("/crawl", url=url, limit=10, **options)
        return {page["url"]: page.get("content") for page in [root, *root["pages"]]}

    def search(self, query):
        hits = self._get("/search", q=query, fetch=1)["results"]
        return [hit.get("code") or hit["content"] for hit in hits]


@pytest.fixture
def site(listeners):
    for listener in listeners:
        listener.replies.clear()
        listener.requests.clear()
    return listeners[0]


@pytest.fixture
def other(listeners, site):
    """Allowed too, but another origin."""
    return listeners[1]


@pytest.fixture(scope="module")
def usual(listeners):
    return {
        "allow": ",".join(listener.authority for listener in listeners),
        "searxng_url": f"{listeners[0].url}/searxng",
        "host_rate": 10**6,
        "render": "auto",
        "forward_headers": True,
    }


@pytest.fixture(scope="module")
def server(usual, tmp_path_factory):
    with Server(data_dir=tmp_path_factory.mktemp("store"), **usual) as running:
        yield running


@pytest.fixture(params=["library", "service"])
def face(request, usual):
    if request.param == "library":
        return Library(usual)
    return Service(request.getfixturevalue("server").new_account())


def saw_secret(listener):
    return {request.path for request in listener.requests if "opensesame" in str(request.headers)}


def test_a_page(face, site):
    site.add("/new", article(body=f"<p>{PROSE} <a href=more>More</a></p>"))
    page = face.fetch(site.redirect("/old", "/new"))
    assert (page.url, page.final_url, page.title) == (f"{site.url}/old", f"{site.url}/new", "Tides")
    assert page.content == f"# Tides\n\n{PROSE} [More]({site.url}/more)"
    assert face.fetch(page.url, link_urls=False).content.endswith(" More")


def test_failures(face, site, forbidden):
    with fails("UPSTREAM_ERROR", "404"):
        face.fetch(f"{site.url}/missing")
    with fails("INVALID_URL"):
        face.fetch(site.redirect("/out", forbidden.add("/")))
    with fails("NO_MATCH"):
        face.fetch(site.add("/"), select="table")
    with fails("INVALID_PARAM", "ocr"):
        face.fetch(site.url, ocr="auto")
    assert forbidden.connections == 0


def test_a_cursor_walks_the_version_that_was_cut(face, site):
    url = site.add("/", long_article())
    whole, part = face.fetch(url).content, face.fetch(url, max=600)
    site.add("/", long_article("second"))
    parts = [part.content]
    with fails("INVALID_CURSOR"):
        face.fetch(f"{url}other", cursor=part.next_cursor)
    while part.next_cursor:
        part = face.fetch(url, max=600, cursor=part.next_cursor)
        parts.append(part.content)
    assert "\n\n".join(parts) == whole


def test_a_shell_is_read_in_the_browser(face, site, chromium):
    script = f"document.getElementById('app').innerHTML = {json.dumps(f'<p>{PROSE}</p>')}"
    url = site.add("/", f"<title>Tides</title><div id=app></div><script>{script}</script>")
    assert "shell" in face.fetch(url, render="never").warnings[0]
    page = face.fetch(url)
    assert PROSE in page.content and page.warnings == []


def test_a_map_reads_a_sitemap_that_is_larger_than_a_page_may_be(face, site):
    entry = f"<url><loc>{site.url}/listed</loc></url><!--{' ' * 12_000_000}-->"
    site.add("/sitemap.xml", f"<urlset>{entry}</urlset>", content_type="application/xml")
    found = face.map(site.add("/", linking("Home", "/linked")), sitemap=True)
    assert found == [f"{site.url}/linked", f"{site.url}/listed"]
    with fails("RESPONSE_TOO_LARGE"):
        face.fetch(f"{site.url}/sitemap.xml")


def test_pages_with_the_same_selection_are_no_copies(face, site):
    for name in ("", "a", "b"):
        site.add(f"/{name}", linking(f"Page {name}", "/a", "/b", "/c") + "<b>£5</b>")
    site.add("/c", linking("Sold out"))
    found = face.crawl(f"{site.url}/", select="b")
    assert list(found.values()) == ["**£5**"] * 3 + [None]
    assert site.paths.count("/c") == 1


def test_search_reads_each_hit(face, site):
    hits = [{"url": site.add("/a")}, {"url": f"{site.url}/missing"}]
    site.add("/searxng/search", json.dumps({"results": hits}), content_type="application/json")
    page, failure = face.search("harbour master")
    assert "harbour master" in page and failure == "UPSTREAM_ERROR"


def test_headers_reach_their_origin_and_no_other_through_a_redirect(face, site, other):
    site.redirect("/b", other.add("/c"))
    page = face.fetch(site.redirect("/a", "/b"), headers=SECRET)
    assert saw_secret(site) == {"/a", "/b"} and other.paths == ["/c"] and not saw_secret(other)
    assert "not sent your headers" in page.warnings[0]


def test_headers_reach_their_origin_and_no_other_through_a_crawl(face, site, other):
    site.add("/a", linking("a"))
    site.add("/", linking("Home", "/a", other.add("/b", linking("b"))))
    assert len(face.crawl(f"{site.url}/", same_host=False, headers=SECRET)) == 3
    assert saw_secret(site) == {"/", "/a", "/robots.txt"}
    assert "/b" in other.paths and not saw_secret(other)


def test_headers_reach_a_maps_sitemap(face, site):
    face.map(site.add("/"), sitemap=True, headers=SECRET)
    assert saw_secret(site) >= {"/", "/sitemap.xml"}


def test_headers_reach_their_origin_and_no_other_through_the_browser(face, site, other, chromium):
    site.add("/own.js", "", content_type="text/javascript")
    site.redirect("/moved.js", other.add("/moved.js", "", content_type="text/javascript"))
    sources = ("/own.js", "/moved.js", other.add("/foreign.js", "", content_type="text/javascript"))
    url = site.add("/", article(head="".join(f"<script src={src}></script>" for src in sources)))
    assert PROSE in face.fetch(url, render="always", headers=SECRET).content
    assert saw_secret(site) >= {"/", "/own.js", "/moved.js"}
    assert sorted(other.paths) == ["/foreign.js", "/moved.js"] and not saw_secret(other)


def test_a_private_page_is_not_mixed_up_with_the_public_one(face, site):
    url = site.handle("/", lambda h: h.send(article(h.headers.get("Cookie", "nobody"))))
    asked = [{"Cookie": "a=1"}, None, {"Cookie": "a=2"}, {"Cookie": "a=1"}]
    assert [face.fetch(url, headers=h).title for h in asked] == ["a=1", "nobody", "a=2", "a=1"]


def test_headers_that_are_ours_are_refused(face, site):
    with fails("INVALID_PARAM", "Host") as caught:
        face.fetch(site.add("/"), headers={"Host": "opensesame"})
    assert "opensesame" not in str(caught.value) and site.requests == []
