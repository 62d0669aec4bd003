"""Each provider and its traps, against loopback servers that answer in the provider's shapes."""

import gzip
import json
import random
from datetime import datetime

import pytest
from ddgs.engines.duckduckgo import Duckduckgo
from ddgs.engines.duckduckgo_news import DuckduckgoNews
from ddgs.results import TextResult

from plainpage.engine.search.api import without_commands
from plainpage.web import guard
from tests.helpers import fails, run_cli
from tests.origin import long_article
from tests.proxy import Proxy
from tests.search.searching import MIXED, ago, answer, asked, results, search, serve, urls


def test_searxng_pages_until_enough_or_nothing_new(origin, searxng):
    def reply(handler):
        first = min(int(asked(origin, -1)["pageno"]), 3) * 4
        handler.send(
            json.dumps(
                {"results": [{"url": f"https://a.test/{n}"} for n in range(first, first + 5)]}
            )
        )

    origin.handle("/search", reply)
    assert (len(search(searxng, limit=6)), len(origin.paths)) == (6, 2)
    assert (len(search(searxng, limit=100)), len(origin.paths)) == (13, 6)


def test_searxng_parameters_dates_and_snippets(origin, searxng):
    dates = [None, "2999-01-01T10:00:00", "2999-01-01T10:00:00+02:00", ago(days=200).isoformat()]
    results = [
        {
            "url": f"https://www.a.test/{n}",
            "title": "A &amp; B",
            "content": "a <b>b</b>\n<div>",
            "publishedDate": day,
        }
        for n, day in enumerate(dates)
    ]
    answer(origin, "/search", {"results": [*results, {"url": "javascript:x"}]})
    hits = search(searxng, news=True, country="de", when="180d")
    assert [hit.published for hit in hits] == [None, "2999-01-01T10:00:00Z", "2999-01-01T08:00:00Z"]
    assert (hits[0].title, hits[0].snippet, hits[0].source) == ("A & B", "a b <div>", "a.test")
    assert asked(origin) == {
        "q": "tides", "format": "json", "categories": "news", "language": "de-DE", "time_range": "year", "pageno": "1",
        "safesearch": "1",
    }  # fmt: skip
    headers = origin.requests[0].headers  # its limiter refuses a request without these
    assert "text/html" in headers["Accept"] and headers["Accept-Language"]


@pytest.mark.parametrize(
    ("body", "status", "code", "said"),
    [
        ("<h1>Forbidden", 403, "UPSTREAM_ERROR", "add json to search.formats"),
        (
            '{"results": [], "unresponsive_engines": [["x", "too many requests"]]}',
            200,
            "UPSTREAM_ERROR",
            "too many",
        ),
        ('{"error": "bad language"}', 400, "UPSTREAM_ERROR", "bad language"),
        ("", 302, "UPSTREAM_ERROR", "redirect"),
        ("<html>", 200, "UPSTREAM_ERROR", "without JSON results"),
        ("", 429, "RATE_LIMITED", "pass_ip"),
    ],
)
def test_searxng_failures(origin, forbidden, searxng, body, status, code, said):
    origin.add("/search", body, status, location=forbidden.url)
    with fails(code, said):
        search(searxng)
    assert forbidden.connections == 0


def test_nothing_found_is_a_success(origin, searxng, brave):
    answer(origin, "/search", {"results": [], "unresponsive_engines": []})
    answer(origin, "/res/v1/web/search", {"type": "search"})
    assert search(searxng) == search(brave) == []


COUNTRIES = (
    "US:en GB:en CA:en AU:en AE:ar SE:sv NO:nb DK:da FI:fi DE:de AT:de CH:de FR:fr ES:es IT:it"
)
COUNTRIES += " NL:nl BE:nl PT:pt-pt PL:pl CZ:cs IL:he SA:ar BR:pt-br CN:zh-hans JP:jp"


@pytest.mark.parametrize("pair", COUNTRIES.split())
def test_braves_countries_and_languages(origin, brave, pair):
    country, language = pair.split(":")
    answer(origin, "/res/v1/web/search", {})
    search(brave, country=country)
    sent = "ALL" if country in ("AE", "CZ", "IL") else country
    assert (asked(origin)["country"], asked(origin)["search_lang"]) == (sent, language)


def test_braves_counts_pages_and_freshness(origin, brave):
    result = {
        "url": "https://a.test",
        "description": "<strong>A</strong>&#x27;s",
        "page_age": "2999-01-01T00:00:00",
    }
    answer(origin, "/res/v1/web/search", {"web": {"results": [result]}})
    answer(origin, "/res/v1/news/search", {"results": [result]})
    (hit,) = search(brave, "a " * 60, limit=100, when="w")
    assert (hit.snippet, hit.published) == ("A's", "2999-01-01T00:00:00Z")
    first = asked(origin)
    assert (first["count"], first["freshness"], first["text_decorations"]) == ("20", "pw", "false")
    assert (len(first["q"].split()), first["offset"], asked(origin, 1)["offset"]) == (50, "0", "1")
    assert (first["spellcheck"], first["safesearch"]) == ("false", "moderate")
    assert origin.requests[0].headers["X-Subscription-Token"] == "secret"
    search(brave, news=True, limit=100, when="180d")
    assert (asked(origin, -1)["count"], asked(origin, -1)["freshness"]) == (
        "50",
        f"{ago(days=180):%F}to{ago():%F}",
    )


def test_braves_failures(origin, brave):
    answer(origin, "/res/v1/web/search", {"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}, 422)
    with fails("UPSTREAM_ERROR", "PLAINPAGE_BRAVE_API_KEY") as caught:
        search(brave)
    assert "secret" not in str(caught.value)
    month_spent = {"x_ratelimit_remaining": "1, 0", "x_ratelimit_reset": "1, 86400"}
    origin.add("/res/v1/web/search", "{}", 429, **month_spent)
    with fails("RATE_LIMITED") as caught:
        search(brave)
    assert (caught.value.retry_after, len(origin.paths)) == (86400, 2)


def test_a_provider_that_hangs_leaves_time_for_the_next(origin, searxng, brave):
    origin.handle("/search", lambda handler: origin.closing.wait(30))
    answer(origin, "/res/v1/web/search", {"web": {"results": [{"url": "https://a.test"}]}})
    hits = search(searxng | brave | {"timeout": 2})
    assert len(hits) == 1 and "Brave was asked instead" in hits.warnings[0]


def test_ddgs_keeps_urls_and_hours_and_names_britain(origin, bing):
    item = '<div class=newsitem data-title=T url="https://a.test/a%20b%2Fc{}"><span aria-label="{}"></span></div>'
    origin.add("/bing", item.format(1, "3 hours ago") + item.format(2, "vor 3 Tagen"))
    (hit,) = search({}, news=True, country="GB", when="d")
    assert hit.url == "https://a.test/a%20b%2Fc1" and asked(origin)["cc"] == "uk"
    assert ago(hours=4) < datetime.fromisoformat(hit.published) < ago(hours=2)


def test_ddgs_json_engines_keep_urls_too(origin, engines):
    local = {"search_url": f"{origin.url}/ddg", "_get_vqd": lambda self, query: "1"}
    engines["news"]["ddg"] = type("Local", (DuckduckgoNews,), local)
    answer(
        origin,
        "/ddg",
        {"results": [{"url": "https://a.test/a%20b%2Fc", "date": 86400, "source": "Post"}]},
    )
    (hit,) = search({}, news=True)
    assert (hit.url, hit.published, hit.source) == (
        "https://a.test/a%20b%2Fc",
        "1970-01-02T00:00:00Z",
        "Post",
    )


def test_ddgs_failures_are_not_empty_results(origin, bing):
    origin.add("/bing", status=429)
    with fails("RATE_LIMITED", "429"):
        search({}, news=True)
    origin.handle("/bing", lambda handler: origin.closing.wait(30))
    with fails("UPSTREAM_ERROR", "did not answer in"):
        search({"timeout": 0.5}, news=True)
    with fails("UPSTREAM_ERROR", "no engine"):
        search({})


def test_search_and_read(origin, forbidden, searxng):
    answer(
        origin,
        "/search",
        {"results": [{"url": origin.add("/a", long_article())}, {"url": forbidden.url}]},
    )
    read, refused = search(searxng | {"allow": origin.authority}, "number 31", fetch=True, max=500)
    assert "entry number 31" in read.page.markdown
    assert (refused.error.code, forbidden.connections) == ("INVALID_URL", 0)
    variables = {"PLAINPAGE_SEARXNG_URL": origin.url, "PLAINPAGE_ALLOW": origin.authority}
    assert (
        "entry number 31" in run_cli("search", "number 31", "--news", "--fetch", **variables).stdout
    )


def test_searxng_is_sent_no_commands(origin, searxng):
    answer(origin, "/search", {"results": []})
    search(searxng, 'css :is <100 !! !g <div> a : b "x !important"')
    assert asked(origin)["q"] == 'css ":is" "<100" "!!" "!g" <div> a : b "x \'!important"'
    dice = random.Random(1)
    for _ in range(500):
        text = "".join(dice.choices('!:<1a" ', k=12))
        sent = without_commands(text).split()
        assert all(word in safe for word, safe in zip(text.split(), sent, strict=True))
        assert not any(w[1:] and (w[0] in "!:" or (w[0] == "<" and w[1:].isdigit())) for w in sent)


def test_searxng_news_is_not_emptied_by_when(origin, searxng):
    news = [
        *results("a.test/new", publishedDate=ago(hours=2).isoformat()),
        *results("a.test/old", publishedDate=ago(days=3).isoformat()),
        *results("a.test/undated"),
    ]
    serve(origin, "/search", lambda p: {"results": [] if "time_range" in p else news})
    hits = search(searxng, news=True, when="d")
    assert urls(hits) == ["a.test/new"] and "no date" in hits.warnings[1]


def test_brave_says_what_it_cannot_apply(origin, brave):
    last = {"web": {"results": MIXED}, "query": {"more_results_available": False}}
    answer(origin, "/res/v1/web/search", last)
    hits = search(brave, "a " * 51, country="IR", lang="fa", include_domains="b.test", limit=2)
    assert len(hits) == 2 and "search_lang" not in asked(origin)
    assert asked(origin)["q"].split() == ["a"] * 50
    for said, warning in zip(("50 words", "country IR", "language fa"), hits.warnings, strict=True):
        assert said in warning
    assert (search(brave).warnings, len(origin.paths)) == ([], 2)


@pytest.mark.parametrize(("reset", "count"), [("0, 9999", 60), ("9999, 9999", 20)])
def test_brave_is_asked_again_after_a_short_throttle_only(origin, brave, reset, count):
    def reply(handler):
        page = results(*(f"a.test/{asked(origin, -1)['offset']}/{n}" for n in range(20)))
        limits = {"limit": "1, 0", "remaining": "0, 0", "reset": reset}
        status = 200 if len(origin.paths) % 2 else 429
        headers = {f"x_ratelimit_{name}": value for name, value in limits.items()}
        handler.send(json.dumps({"web": {"results": page}}), status, **headers)

    origin.handle("/res/v1/web/search", reply)
    hits = search(brave, limit=60)
    assert len(hits) == count
    assert hits.warnings == (count < 60) * [
        "The search stopped at 20 of 60 hits. Brave answered 429 without results."
    ]


def test_ddgs_asks_bing_for_its_first_page_and_the_right_period(origin, bing):
    origin.add("/bing", "<div class=newsitem url=https://a.test></div>")
    for when, interval in {"d": 7, "w": 8, "m": 9, "y": None}.items():
        origin.requests.clear()
        hits = search({}, news=True, when=when, include_domains="a.test")
        assert [asked(origin, n)["first"] for n in (0, 1)] == ["1", "11"]
        assert asked(origin).get("qft") == (interval and f'interval="{interval}"')
        assert asked(origin)["q"] == "tides site:a.test" and bool(hits.warnings) == (when == "y")


def test_ddgs_starts_each_engine_at_its_first_page_and_in_its_own_region(origin, engines, bing):
    local = {"search_url": f"{origin.url}/ddg", "_get_vqd": lambda self, query: "1"}
    engines["news"]["ddg"] = type("Local", (DuckduckgoNews,), local)
    item = "<div class=newsitem url=https://a.test></div>"
    origin.handle("/bing", lambda h: h.send(item, 200 if "first=1&" in h.path else 429))
    serve(origin, "/ddg", lambda p: {"results": [] if "s" in p else results("b.test")})
    hits = search({}, news=True, country="JP")
    assert sorted(urls(hits)) == ["a.test", "b.test"] and "bing) answered 429" in hits.warnings[0]
    sent = [asked(origin, n) for n in range(len(origin.paths))]
    assert {p.get("l") or p["setlang"] for p in sent} == {"jp-jp", "ja"}


def test_providers_are_reached_over_the_routes(origin, forbidden, searxng, brave, monkeypatch):
    answer(origin, "/res/v1/web/search", {"web": {"results": MIXED}})
    answer(origin, "/search", {"results": MIXED})
    with Proxy(origin) as proxy:
        refusing = forbidden.url  # it knows no CONNECT
        assert search(brave | {"routes": [refusing, proxy.url]}, limit=1)
        assert proxy.paths == [origin.authority]
        with fails("UPSTREAM_ERROR", "through the proxy") as caught:
            search(brave | {"routes": [refusing]})
        assert origin.authority not in caught.value.message and len(origin.paths) == 1
        assert search(searxng | {"routes": [proxy.url]}, limit=1) and len(proxy.paths) == 1
        monkeypatch.setattr(guard, "refusal", lambda address: None)  # as if it were public
        assert search(searxng | {"routes": [proxy.url]}, limit=1) and len(proxy.paths) == 2


def test_a_provider_may_have_a_password_and_compress(origin):
    body = gzip.compress(json.dumps({"results": MIXED}).encode())
    origin.add("/search", body, content_encoding="gzip")
    assert search({"searxng_url": f"http://me:word@{origin.authority}"}, limit=1)
    assert origin.requests[0].headers["Authorization"] == "Basic bWU6d29yZA=="


def test_ddgs_uses_the_routes(origin, forbidden, bing):
    # A proxy is sent the whole URL of a plain HTTP request.
    forbidden.add(f"{origin.url}/bing", "<div class=newsitem url=https://a.test></div>")
    assert urls(search({"routes": [forbidden.url]}, news=True, limit=1)) == ["a.test"]
    assert origin.connections == 0


def test_ddgs_unwraps_redirects_and_ignores_proxy_variables(
    origin, forbidden, engines, monkeypatch
):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HTTP_PROXY", "http_proxy"):
        monkeypatch.setenv(name, forbidden.url)
    local = {"search_url": f"{origin.url}/ddg", "headers_update": {"Referer": "https://a.test/"}}
    engines["text"]["ddg"] = type("Local", (Duckduckgo,), local)
    link = "//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.test%2Fa%2520b&rut=1"
    origin.add("/ddg", f'<div class=body><h2>T</h2><a href="{link}">On tides</a></div>')
    assert urls(search({}, limit=1)) == ["a.test/a%20b"] and forbidden.connections == 0
    headers = origin.requests[0].headers
    assert "Mozilla" in headers["User-Agent"] and headers["Referer"] == "https://a.test/"
    assert TextResult(href="https://a.test/a%20b").href == "https://a.test/a+b"  # for others
