"""A caller's headers reach their origin and no other."""

import pytest

from plainpage import Settings
from plainpage.model.request import private_headers
from tests.helpers import fails
from tests.net.downloading import download
from tests.origin import PROSE, Origin, Request, article

GIVEN = {"authorization": "Bearer secret", "X-Key": "secret", "Cookie": "id=secret; old=secret"}
BOTH_WAYS = pytest.mark.parametrize("render", ["never", "always"])


@pytest.fixture
def other():
    with Origin() as server:
        yield server


@pytest.fixture
def read(origin, other, request):
    def read(url, render, given=GIVEN):
        if render != "never":
            request.getfixturevalue("chromium")
        settings = Settings(allow=[origin.authority, other.authority], render="auto")
        return download(url, settings, render=render, headers=private_headers(given, origin.url))

    return read


def told(server):
    """The paths whose requests held any secret."""
    paths = {request.path for request in server.requests if "secret" in str(request.headers)}
    return paths - {"/favicon.ico"}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("X-Key: secret", "a mapping"),
        ({"X-Key: secret": ""}, "name number 1"),
        ({1: "secret"}, "name number 1"),
        ({"X-Key": b"secret"}, "X-Key must be text"),
        *[({"X-Key": f"secret{odd}"}, "X-Key has a line") for odd in "\r\n\0\x7f\ud800é"],
        ({"X-Key": "secret", "x-key": "secret"}, "twice"),
        ({"X-Key": "secret" * 3000}, "X-Key takes them past"),
        ({f"X-{n}": "secret" for n in range(51)}, "more than 50"),
        *[
            ({name: "secret"}, f"{name} cannot be set")
            for name in ("HOST", "User-Agent", "TE", "Range", "If-None-Match", "Proxy-Connection")
        ],
    ],
)
def test_bad_headers_are_named_without_their_values(given, cause):
    with fails("INVALID_PARAM", cause) as caught:
        private_headers(given, "https://site.test")
    assert "secret" not in str(caught.value)


def test_the_digest_and_the_repr():
    site = "https://site.test"
    headers = private_headers({"A": "secret", "B": "2"}, site)
    assert headers.digest == private_headers({"b": "2", "a": "secret"}, site).digest
    assert headers.digest != private_headers({"A": "Secret", "B": "2"}, site).digest
    assert headers.digest != private_headers(dict(headers.pairs), "http://site.test").digest
    assert "secret" not in f"{headers} {headers!r}" and hash(headers)
    assert private_headers({}, site) is private_headers(None, site) is None


@pytest.mark.parametrize(
    ("named", "url", "is_covered"),
    [
        ("http://site.test", "https://site.test/a", True),
        ("http://[2001:db8::1]", "https://[2001:db8::1]/", True),
        ("https://site.test", "http://site.test/", False),
        ("http://site.test:8080", "https://site.test:8080/", False),
        ("http://site.test:8080", "https://site.test/", False),
        ("http://site.test", "https://site.test:8443/", False),
        ("http://site.test", "https://www.site.test/", False),
        ("http://site.test", "https://site.test.example/", False),
    ],
)
def test_only_an_upgrade_on_the_default_ports_keeps_them(named, url, is_covered):
    assert private_headers(GIVEN, named).covers(url) == is_covered


@BOTH_WAYS
def test_a_chain_that_leaves_and_returns(origin, other, read, render):
    end = origin.add("/end")
    origin.redirect("/second", other.redirect("/away", end), 307)
    page = read(origin.redirect("/", "/second"), render, GIVEN | {"accept": "text/x-mine"})
    assert (page.final_url, page.warnings) == (end, {})
    assert (told(origin), told(other), other.paths) == ({"/", "/second", "/end"}, set(), ["/away"])
    for request in origin.requests[:3]:
        assert {name: request.headers[name] for name in GIVEN} == GIVEN
        assert request.headers.get_all("Accept") == ["text/x-mine"]


@BOTH_WAYS
def test_cookies_merge_with_those_of_the_site(origin, read, render):
    origin.add("/end")
    read(origin.redirect("/", "/end", set_cookie="old=new"), render)
    assert origin.requests[1].headers.get_all("Cookie") == ["id=secret; old=new"]


@BOTH_WAYS
def test_a_page_on_another_origin_is_marked_and_cannot_borrow_them(origin, other, read, render):
    there = other.add("/", article(body=f"<p>{PROSE * 2}<img src={origin.url}/borrow>"))
    assert "HEADERS_WITHHELD" in read(origin.redirect("/", there), render).warnings
    assert (told(origin), told(other)) == ({"/"}, set())
    assert ("/borrow" in origin.paths) == (render == "always")


def test_another_origin_cannot_post_with_them(origin, other, read):
    def accept(handler):
        origin.requests.append(Request(handler.path, handler.headers))
        handler.send(article(body=f"<p>{PROSE * 2}"), connection="close")

    origin.RequestHandlerClass = type("Poster", (origin.RequestHandlerClass,), {"do_POST": accept})
    form = f"<form id=f method=post action={origin.url}/%s></form><script>f.submit()</script>"
    read(origin.redirect("/", other.add("/", form % "foreign")), "always")
    read(origin.add("/", form % "own"), "always")
    assert told(origin) == {"/", "/own"} and "/foreign" in origin.paths


def test_a_pages_own_requests(origin, other, read):
    for path in ("/hop", "/image-hop", "/frame-hop"):
        origin.redirect(path, other.url + path)
    origin.add("/own-frame", "<img src=/own-image>")
    other.add("/frame", f"<img src={origin.url}/borrow>")
    body = f"""<p>{PROSE * 2}<img src={other.url}/image><img src=/image-hop>
        <iframe src={other.url}/frame></iframe><iframe src=/frame-hop></iframe>
        <iframe src=/own-frame></iframe><script>
        fetch('/data'); fetch('/hop'); fetch('{other.url}/data'); new WebSocket('{other.url}/ws')
        </script>"""
    read(origin.add("/", article(body=body)), "always")
    hops = {"/hop", "/image-hop", "/frame-hop"}
    assert told(origin) == {"/", "/data", "/own-frame", "/own-image", *hops}
    assert set(other.paths) == {"/image", "/frame", "/data", "/ws", *hops}
    assert told(other) == set() and "/borrow" in origin.paths


@BOTH_WAYS
def test_the_guard_still_judges_every_hop(origin, forbidden, read, render):
    with fails("INVALID_URL", "loopback"):
        read(origin.redirect("/", forbidden.url), render)
    assert (told(origin), forbidden.connections) == ({"/"}, 0)
