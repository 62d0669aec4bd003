"""`plainpage.fetch` against real servers on loopback."""

import asyncio
import gzip
import pickle
import sys
import tracemalloc
import zlib

import brotli
import pytest

import plainpage
from plainpage import Settings, fetch
from tests.helpers import fails
from tests.net.downloading import download
from tests.origin import PROSE, article
from tests.proxy import Proxy

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMPRESSORS = [
    ("gzip", gzip.compress),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ("br", lambda data: brotli.compress(data, quality=1)),
    ("zstd", zstd.compress),
    ("gzip, br", lambda data: brotli.compress(gzip.compress(data), quality=1)),
]


def test_a_page(origin, settings):
    url = origin.add("/a%2Fb?x=%20&y=a+b", article(body=f'<p>{PROSE} <a href="/c">More</a></p>'))
    page = fetch(url + "#part", settings=settings)
    assert page.markdown == f"# Tides\n\n{PROSE} [More]({origin.url}/c)"
    assert (page.url, page.final_url, page.status_code) == (url, url, 200)
    assert origin.paths == ["/a%2Fb?x=%20&y=a+b"]
    assert origin.requests[0].headers["User-Agent"] == f"plainpage-fetcher/{plainpage.__version__}"
    assert pickle.loads(pickle.dumps(page)) == page


def test_the_user_agent_names_the_public_url(origin):
    fetch(origin.add("/"), settings=Settings(allow=origin.authority, public_url="pages.example/"))
    assert (
        origin.requests[0].headers["User-Agent"].endswith("(+https://pages.example/docs/fetcher)")
    )


def test_fetch_inside_a_running_loop_and_the_client(origin, settings):
    url = origin.add("/")

    async def both():
        async with plainpage.Client(settings) as client:
            return fetch(url, settings=settings), await client.fetch(url)

    blocking, awaited = asyncio.run(both())
    assert blocking == awaited


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_is_refused_by_default(forbidden, host):
    with fails("INVALID_URL", f"PLAINPAGE_ALLOW={host}:{forbidden.server_port}"):
        fetch(f"http://{host}:{forbidden.server_port}/")
    assert forbidden.connections == 0


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308, "meta"])
def test_every_hop_is_judged(origin, forbidden, settings, status):
    if status == "meta":
        url = origin.add("/", f"<meta http-equiv=Refresh content='0; URL=\"{forbidden.url}/\"'>")
    else:
        url = origin.redirect("/", forbidden.url, status)
    with fails("INVALID_URL", "loopback"):
        fetch(url, settings=settings)
    assert (origin.paths, forbidden.connections) == (["/"], 0)
    both = Settings(allow=[origin.authority, forbidden.authority])
    assert forbidden.add("/") == fetch(url, settings=both).final_url


@pytest.mark.parametrize(
    "head",
    [
        '<noscript><meta http-equiv="refresh" content="0;url=/other"></noscript>',
        '<!-- <meta http-equiv="refresh" content="0;url=/other"> -->',
        '<meta http-equiv="refresh" content="300;url=/other">',
        '<meta http-equiv="refresh" content="1">',
        '<meta http-equiv="refresh" content="1;url=/">',
        '<meta http-equiv="refresh" content="0;url=myapp://open">',
    ],
)
def test_refreshes_that_are_not_redirects(origin, settings, head):
    fetch(origin.add("/", article(head=head)), settings=settings)
    assert origin.paths == ["/"]


NOSCRIPT = "<noscript><meta http-equiv=refresh content='0;url=/end'></noscript><title>Link</title>"


@pytest.mark.parametrize(
    ("body", "header"),
    [
        ("", "0; url=/end"),
        ("<base href=/base/><p>Moving", "1;URL='end'"),
        ("<base href=/base/><meta http-equiv=refresh content='0;url=end'>", "60"),
        (NOSCRIPT, None),
        (NOSCRIPT + "<script>location.replace('/end')</script><p>Redirecting", None),
    ],
)
def test_refreshes_that_are_redirects(origin, settings, body, header):
    end = origin.add("/base/end" if body.startswith("<base") and "meta" in body else "/end")
    assert fetch(origin.add("/", body, refresh=header), settings=settings).final_url == end


def test_an_app_is_not_left_for_its_noscript_page(origin, settings):
    url = origin.add("/", NOSCRIPT + "<div id=root></div><script src=/app.js></script>")
    assert download(url, settings).final_url == url


def test_one_download_can_have_its_own_size_limit(origin):
    url = origin.add("/", gzip.compress(b"a" * 5000), content_encoding="gzip")
    settings = Settings(allow=origin.authority, max_bytes=1000)
    assert len(download(url, settings, max_bytes=5000).body) == 5000
    with fails("RESPONSE_TOO_LARGE", "4,999"):
        download(url, settings, max_bytes=4999)


def test_redirect_limits(origin, settings):
    origin.add("/0")
    for hop in range(1, 7):
        origin.redirect(f"/{hop}", f"/{hop - 1}")
    assert fetch(f"{origin.url}/5", settings=settings).final_url == f"{origin.url}/0"
    with fails("UPSTREAM_ERROR", "too many redirects"):
        fetch(f"{origin.url}/6", settings=settings)
    with fails("UPSTREAM_ERROR", "redirect loop"):
        fetch(origin.redirect("/loop", "/loop"), settings=settings)


def test_a_location_that_is_not_ascii(origin, settings):
    origin.add("/caf%E9")
    assert fetch(origin.redirect("/", "/caf\xe9"), settings=settings).title == "Tides"


def test_cookies_live_for_one_chain(origin, settings):
    start, end = origin.redirect("/", "/end", set_cookie="seen=a=1; Path=/"), origin.add("/end")

    async def twice():
        async with plainpage.Client(settings) as client:
            await client.fetch(start)
            await client.fetch(end)

    asyncio.run(twice())
    assert [request.headers["Cookie"] for request in origin.requests] == [None, "seen=a=1", None]


def test_one_deadline_covers_a_trickle(origin):
    def trickle(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while not origin.closing.wait(0.02):
            handler.wfile.write(b"a")

    with fails("UPSTREAM_ERROR", "in 0.3 seconds"):
        fetch(origin.handle("/", trickle), settings=Settings(allow=origin.authority, timeout=0.3))


@pytest.mark.parametrize(("name", "compress"), COMPRESSORS)
def test_compression(origin, settings, name, compress):
    body = compress(article().encode())
    assert PROSE in fetch(origin.add("/", body, content_encoding=name), settings=settings).text
    with fails("UPSTREAM_ERROR", "cut short"):
        fetch(origin.add("/cut", body[:-12], content_encoding=name), settings=settings)


@pytest.mark.parametrize(("name", "compress"), COMPRESSORS)
def test_a_bomb_is_refused_without_being_unpacked(origin, name, compress):
    url = origin.add("/", compress(bytes(50_000_000)), content_encoding=name)
    tracemalloc.start()
    with fails("RESPONSE_TOO_LARGE", "decompressed"):
        fetch(url, settings=Settings(allow=origin.authority, max_bytes=1_000_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


@pytest.mark.parametrize(
    ("raw", "code", "cause"),
    [
        (b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n<p>a", "UPSTREAM_ERROR", "before the page"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n", "RESPONSE_TOO_LARGE", "1,000 bytes"),
        (b"HTTP/1.1 200 OK\r\n\r\n" + b"a" * 1001, "RESPONSE_TOO_LARGE", "1,000 bytes"),
        (b"HTTP/1.1 204 No Content\r\n\r\n", "UPSTREAM_ERROR", "empty body"),
        (b"SSH-2.0-OpenSSH\r\n", "UPSTREAM_ERROR", "no valid HTTP"),
        (b"", "UPSTREAM_ERROR", "no valid HTTP"),
    ],
    ids=range(6),
)
def test_broken_replies(origin, raw, code, cause):
    def send_raw(handler):
        handler.wfile.write(raw)
        handler.close_connection = True

    with fails(code, cause):
        fetch(
            origin.handle("/", send_raw), settings=Settings(allow=origin.authority, max_bytes=1000)
        )


@pytest.mark.parametrize(
    ("status", "code"),
    [
        *[(status, "UPSTREAM_BLOCKED") for status in (401, 403, 451)],
        *[(status, "UPSTREAM_ERROR") for status in (302, 404, 500, 503)],
        (429, "RATE_LIMITED"),
    ],
)
def test_bad_statuses(origin, settings, status, code):
    with fails(code, str(status)) as caught:
        fetch(origin.add("/", status=status, retry_after="7"), settings=settings)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.code, copy.status_code, copy.retry_after) == (code, status, 7)


@pytest.mark.parametrize("status", [200, 503])
@pytest.mark.parametrize(
    "html",
    [
        "<title>Just a moment...</title><p>Checking your connection.",
        "<title>shop</title><script src='https://ct.captcha-delivery.com/c.js'></script>",
    ],
)
def test_bot_challenges(origin, settings, html, status):
    with fails("UPSTREAM_BLOCKED", "bot challenge"):
        fetch(origin.add("/", html, status), settings=settings)


@pytest.mark.parametrize(
    "html",
    [
        article("Just a moment...", f"<p>{PROSE}</p>" * 12),
        article("How challenges work", "<p>They set <code>window._cf_chl_opt</code> first.</p>"),
    ],
    ids=["title", "mention"],
)
def test_an_article_about_challenges_is_read(origin, settings, html):
    assert fetch(origin.add("/", html), settings=settings).words > 3


@pytest.mark.parametrize(
    ("body", "content_type"),
    [(b"\x89PNG\r\n", "text/html"), (b"abc", "image/png"), (bytes(range(256)), None)],
    ids=range(3),
)
def test_binary(origin, settings, body, content_type):
    with fails("CONTENT_TYPE_NOT_ALLOWED", "a picture" if content_type else "binary"):
        fetch(origin.add("/", body, content_type=content_type), settings=settings)


@pytest.mark.parametrize(
    ("body", "content_type", "expected"),
    [
        ("a  *b*\r\n<c>\x1b[0m", "text/plain", "a  *b*\n<c>"),
        ("# Title\n\n- one", "text/markdown", "# Title\n\n- one"),
        ('{"a": "```"}', "application/vnd.api+json", '````json\n{"a": "```"}\n````'),
        ("<a>b</a>", "application/rss+xml", "```xml\n<a>b</a>\n```"),
        ("<p>Привет".encode("koi8-r"), "text/html; charset=KOI8-R", "Привет"),
    ],
)
def test_other_types(origin, settings, body, content_type, expected):
    url = origin.add("/", body, content_type=content_type)
    assert fetch(url, settings=settings).markdown == expected


def test_a_real_proxy_tunnels_and_keeps_its_password(origin):
    with Proxy(origin) as proxy:
        routes = f"http://me:secret@{proxy.authority}"
        page = fetch(origin.add("/"), settings=Settings(allow=origin.authority, routes=routes))
    assert page.title == "Tides" and proxy.paths == [origin.authority]
    assert proxy.requests[0].headers["Proxy-Authorization"]
    assert "authorization" not in str(origin.requests[0].headers).lower()


def test_proxy_variables_are_ignored(origin, forbidden, settings, monkeypatch):
    monkeypatch.setenv("http_proxy", forbidden.url)
    assert fetch(origin.add("/"), settings=settings).title == "Tides"
    assert forbidden.connections == 0


@pytest.mark.parametrize("refresh", ["0", "1; url=/", "0;URL='/'"])
@pytest.mark.parametrize("is_header", [True, False])
def test_a_page_that_sets_a_cookie_and_reloads_is_asked_once_more(
    origin, settings, refresh, is_header
):
    def gate(handler):
        text = "The page" if handler.headers["Cookie"] == 'seen="a=1"; n=2' else "One moment"
        meta = "" if is_header else f'<meta http-equiv=refresh content="{refresh}">'
        cookies = {"set_cookie": 'seen="a=1"', "Set_Cookie": "n=2"}
        handler.send(meta + text, refresh=refresh if is_header else None, **cookies)

    page = download(origin.handle("/", gate), settings)
    assert page.body.endswith(b"The page") and origin.paths == ["/", "/"] and not page.has_moved


@pytest.mark.parametrize("status", [429, 503])
def test_a_sites_retry_after_is_kept(origin, settings, status):
    with pytest.raises(plainpage.Error) as caught:
        download(origin.add("/", "Busy", status, retry_after="120"), settings)
    assert (caught.value.status_code, caught.value.retry_after) == (status, 120)
