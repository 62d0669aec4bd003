"""Our own dialects name a parameter that is unknown, or has no effect where it was given."""

import json
from urllib.parse import unquote

import pytest

from tests.origin import article

PAGE = article(head='<script type="application/ld+json">{"a": 1}</script>')
PROXIES = (
    "X-Request-Id X-Real-Ip X-Forwarded-For X-Forwarded-Host X-Forwarded-Port X-Amzn-Trace-Id X-Scheme "
    "X-Original-Uri X-Session-Id X-Source X-Client-Ip X-Varnish X-Requested-With X-Region X-Service"
)


def ignored_in(reply):
    assert reply.status_code == 200, reply.text
    if "x-cache" in reply.headers:
        warnings = unquote(reply.headers.get("x-warnings", "")).split(". ")
    else:
        warnings = reply.json().get("warnings", [])
    return [warning.split()[0] for warning in warnings if " was ignored: " in warning]


@pytest.mark.parametrize(
    ("path", "headers", "names"),
    [
        ("/fetch?url=URL&main=0&max=500&links=1", {}, []),
        ("/fetch?url=URL&limit=3&q=tide", {}, ["limit", "q"]),
        ("/fetch?url=URL&format=json&main=1&links=1&fresh=1", {}, []),
        ("/fetch?url=URL&format=json&focus=tide&include_html=1", {}, ["focus", "include_html"]),
        ("/fetch?url=URL&max=&select=&linkUrls=0&unheard_of=1", {}, ["unheard_of"]),
        ("/crawl?url=URL&sitemap=1", {}, ["sitemap"]),
        ("/map?url=URL&select=p&limit=3", {}, ["select"]),
        ("/search?q=tide&news=1", {}, []),
        ("/search?q=tide&max=500&select=p", {"X-Site-A": "b"}, ["select", "max", "X-Site-*"]),
        ("/search?q=tide&fetch=1&max=500&format=text", {}, ["format"]),
        ("/s/web?q=tide&fetch=1", {}, ["fetch"]),
        ("/s/news?q=tide&limit=3", {}, []),
        ("/md/URL", {"X-Select": "p", "X-Format": "text"}, ["x-format"]),
        ("/md/URL", {"X-Screenshot": "page", "X-Actions": "a"}, ["x-screenshot", "x-actions"]),
        ("/md/URL", dict.fromkeys(PROXIES.split(), "1") | {"X-Max": ""}, []),
        ("/html/URL", {"X-Select": "p", "X-Max": "500"}, ["x-select"]),
        ("/ld+json/URL", {"X-Max": "500", "X-Fresh": "1"}, ["x-max"]),
    ],
)
def test_get(account, origin, provider, path, headers, names):
    provider([url := origin.add("/", PAGE)])
    assert ignored_in(account.get(path.replace("URL", url), headers=headers)) == names


def test_convert(account, origin):
    by_url = account.post("/v1/convert/url?main=0", json={"url": origin.add("/"), "limit": 1})
    assert ignored_in(by_url) == ["limit", "main"]
    upload = account.post("/v1/convert/html", files={"file": PAGE}, data={"select": "p"})
    assert ignored_in(upload) == ["select"]
    assert ignored_in(account.post("/v1/convert/html?format=json&max=500", content=PAGE)) == ["max"]


@pytest.mark.parametrize("route", ["/crawl", "/map"])
def test_block_patterns_hold_on_every_route_that_reads(account, origin, route):
    reply = account.get(
        route, params={"url": origin.add("/")}, headers={"X-Block-Patterns": "tide"}
    )
    assert reply.json()["code"] == "UPSTREAM_BLOCKED"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("exlude", "exclude"), ("frsh", "fresh"), ("selector", "select"), ("link_url", "link_urls")],
)
def test_a_misspelt_option_is_named_with_the_right_one(account, origin, typed, meant):
    url, header = origin.add("/"), f"x-{typed}".replace("_", "-")
    for reply in (
        account.fetch(url, **{typed: "1"}),
        account.post("/v1/convert/url", json={"url": url, typed: "1"}),
        account.post("/v1/convert/html", params={typed: "1"}, content=PAGE),
    ):
        (warning,) = reply.json()["warnings"]
        assert warning.startswith(typed) and warning.endswith(f" {meant}.")
    warning = unquote(account.get(f"/md/{url}", headers={header: "1"}).headers["x-warnings"])
    assert warning.startswith(header) and warning.endswith(f" x-{meant}.".replace("_", "-"))


def test_a_misspelt_url_is_named_in_the_error(account):
    assert (
        account.get("/fetch?urk=a").json()["error"] == "url is missing. Did you mean it by 'urk'?"
    )
    assert account.get("/fetch?url=&max=500").json()["error"] == "url is missing."


def test_a_form_is_told_that_json_is_wanted(account):
    reply = account.post("/v1/convert/url", data={"url": "example.com"})
    assert reply.status_code == 400 and "must be JSON" in reply.json()["error"]


def test_the_rest_of_an_unencoded_url_is_named_even_in_a_failure(account, origin):
    for status in (200, 404):
        url = origin.add(f"/{status}", status=status)
        assert "b was ignored" in (said := account.get(f"/fetch?url={url}?a=1&b=2").text)
        assert "percent-encode" in said


def test_a_flood_of_unknown_names_gives_a_short_reply(account, origin):
    body = {"url": origin.add("/")} | {f"{n}\ud800" + "x" * 500: 1 for n in range(1000)}
    headers = {"Content-Type": "application/json"}
    reply = account.post("/v1/convert/url", content=json.dumps(body), headers=headers)
    assert reply.status_code < 500 and len(reply.text) < 5000
