"""Each provider and its traps, against loopback servers that answer in the provider's shapes."""

import asyncio
import json
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest
from ddgs.engines import ENGINES
from ddgs.engines.bing_news import BingNews
from ddgs.engines.duckduckgo_news import DuckduckgoNews

import plainpage
from tests.helpers import fails, run_cli
from tests.origin import long_article


def search(settings, query="tides", news=False, **arguments):
    async def run():
        async with plainpage.Client(
            plainpage.Settings(**{"searxng_url": None} | settings)
        ) as client:
            return await (client.news if news else client.search)(query, **arguments)

    return asyncio.run(run())


def asked(origin, index=0):
    return dict(parse_qsl(urlsplit(origin.paths[index]).query))


def answer(origin, path, body, status=200):
    origin.add(path, json.dumps(body), status, "application/json")


def ago(**age):
    return datetime.now(UTC) - timedelta(**age)


@pytest.fixture(autouse=True)
def engines(monkeypatch):
    """ddgs is left with no engine that could reach the internet."""
    for category in ENGINES:
        monkeypatch.setitem(ENGINES, category, {})
    return ENGINES


@pytest.fixture
def searxng(origin):
    return {"searxng_url": origin.url}


@pytest.fixture
def brave(origin):
    return {"brave_url": origin.url, "brave_api_key": "secret"}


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
            "publishedDate": date,
        }
        for n, date in enumerate(dates)
    ]
    answer(origin, "/search", {"results": [*results, {"url": "javascript:x"}]})
    hits = search(searxng, news=True, country="de", when="180d")
    assert [hit.published for hit in hits] == [None, "2999-01-01T10:00:00Z", "2999-01-01T08:00:00Z"]
    assert (hits[0].title, hits[0].snippet, hits[0].source) == ("A & B", "a b <div>", "a.test")
    assert asked(origin) == {
        "q": "tides", "format": "json", "categories": "news", "language": "de-DE", "time_range": "year", "pageno": "1",
    }  # fmt: skip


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
        ("", 302, "UPSTREAM_ERROR", "!bang"),
        ("<html>", 200, "UPSTREAM_ERROR", "without JSON results"),
        ("", 429, "RATE_LIMITED", "429"),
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
    answer(origin, "/res/v1/web/search", {}, 429)
    with fails("RATE_LIMITED"):
        search(brave)


def test_a_provider_that_hangs_leaves_time_for_the_next(origin, searxng, brave):
    origin.handle("/search", lambda handler: origin.closing.wait(30))
    answer(origin, "/res/v1/web/search", {"web": {"results": [{"url": "https://a.test"}]}})
    assert len(search(searxng | brave | {"timeout": 2})) == 1


@pytest.fixture
def bing(origin, engines):
    engines["news"]["bing"] = type("Local", (BingNews,), {"search_url": f"{origin.url}/bing"})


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
