"""Domain and date filters hold on the hits, whatever the provider does with them."""

import asyncio
import json
import random
from datetime import date

import plainpage
from plainpage.engine.search.query import make_query
from plainpage.engine.search.searcher import search as run_query
from tests.helpers import fails, run_cli
from tests.search.searching import MIXED, ago, answer, asked, results, search, serve, urls
from tests.server import Server


def query(**changes):
    given = {"is_news": False, "country": "US", "lang": None, "when": None, "limit": 10}
    return make_query("tides", **given | changes)


def test_domains_are_sent_and_enforced_by_whole_labels(origin, searxng):
    answer(origin, "/search", {"results": MIXED})
    hits = search(searxng, include_domains=["a.test", "c.test"], exclude_domains="old.a.test")
    assert urls(hits) == ["a.test/1", "docs.A.test./2"]
    assert hits.warnings == ["The filters removed 4 of the provider's results."]
    assert asked(origin)["q"] == "tides site:a.test OR site:c.test"
    hits = search(searxng, news=True, exclude_domains=["a.test"], limit=3)
    assert (urls(hits), hits.warnings) == (["nota.test/3", "a.test.b.test/4", "b.test/a.test"], [])
    assert asked(origin, -1)["q"] == "tides -site:a.test"


def test_paging_meets_the_limit_or_says_where_it_stopped(origin, searxng):
    serve(
        origin,
        "/search",
        lambda p: {"results": results(*(f"{n}.test/{p['pageno']}" for n in "ab"))},
    )
    hits = search(searxng, include_domains="b.test", limit=4)
    assert (urls(hits), hits.warnings) == ([f"b.test/{n}" for n in range(1, 5)], [])
    hits = search(searxng, include_domains="b.test", limit=11)
    assert len(hits) == 10 and "only 10 pages" in hits.warnings[0]


def test_engines_that_answer_nothing_to_site_are_asked_without_it(origin, searxng):
    serve(origin, "/search", lambda p: {"results": [] if "site:" in p["q"] else MIXED})
    assert urls(search(searxng, include_domains="old.a.test")) == ["old.a.test/6"]


def test_a_domain_may_have_a_path(origin, searxng):
    found = results("a.test/in/ada", "www.a.test/in?x", "a.test/inn", "a.test/", "a.test/in/old/1")
    answer(origin, "/search", {"results": found})
    hits = search(searxng, include_domains="https://A.test/in/", exclude_domains="a.test/in/old")
    assert urls(hits) == ["a.test/in/ada", "www.a.test/in?x"]
    assert asked(origin)["q"] == "tides site:a.test/in"


def test_the_ways_to_write_domains():
    written = ["https://A.test/", "*.b.test, .gov", "bücher.test.", "a.test", ""]
    expected = ("a.test", "b.test", "gov", "xn--bcher-kva.test")
    assert query(include_domains=written).include_domains == expected
    assert query(include_domains=[f"d{n}.test" for n in range(11)]).operators == ""
    for bad in (
        "a.test/a b",
        "a.test/?a",
        "a.test:80",
        "a b",
        "a.test OR x",
        "u@a.test",
        "*",
        "a..b",
        [1],
        5,
    ):
        with fails("INVALID_PARAM", "include_domains"):
            query(include_domains=bad)
    with fails("INVALID_PARAM", "at most 300"):
        query(exclude_domains="a.test," * 1000)
    with fails("INVALID_PARAM", "nothing could be found"):
        query(include_domains="docs.a.test", exclude_domains="a.test")


def test_a_host_is_admitted_by_its_last_labels():
    dice = random.Random(1)
    for _ in range(500):
        host, domain = (dice.choices(["a", "ab", "b"], k=dice.randint(1, 3)) for _ in range(2))
        is_within = host[-len(domain) :] == domain
        assert query(include_domains=".".join(domain)).admits(".".join(host), None) == is_within
        assert query(exclude_domains=".".join(domain)).admits(".".join(host), None) != is_within


def test_since_and_until_include_both_days(origin, searxng, brave):
    times = ["02-29T23:59:59", "03-01T00:00:00", "03-02T23:59:59", "03-03T00:00:00"]
    dated = [
        {"url": f"https://a.test/{n}", "publishedDate": f"2020-{t}"} for n, t in enumerate(times)
    ]
    answer(origin, "/search", {"results": dated + results("a.test/undated")})
    between = query(since=date(2020, 3, 1), until=date(2020, 3, 2), limit=3)
    hits = asyncio.run(run_query(between, plainpage.Settings(**searxng)))
    assert urls(hits) == ["a.test/1", "a.test/2", "a.test/undated"]
    assert "could not be checked for 1 " in hits.warnings[0] and "time_range" not in asked(origin)
    answer(origin, "/res/v1/web/search", {})
    asyncio.run(run_query(between, plainpage.Settings(searxng_url=None, **brave)))
    assert asked(origin, -1)["freshness"] == "2020-03-01to2020-03-02"
    assert query(since=ago(days=3).date()).period == "week"
    with fails("INVALID_PARAM", "before they start"):
        query(when="d", until=date(2020, 1, 1))
    with fails("INVALID_PARAM", "since must be a date"):
        query(since="2020")


def test_every_interface_has_the_filters_and_the_warnings(origin, searxng):
    answer(origin, "/search", {"results": MIXED, "unresponsive_engines": [["bing", "timeout"]]})
    warning = "Hits may be missing, because engines of SearXNG failed (bing: timeout)."
    kept = ["https://a.test/1", "https://docs.A.test./2"]
    flags = ("--include-domains", "a.test,c.test", "--exclude-domains", "old.a.test")
    shown = run_cli("search", "tides", *flags, "--format", "json", PLAINPAGE_SEARXNG_URL=origin.url)
    assert [hit["url"] for hit in json.loads(shown.stdout)] == kept and warning in shown.stderr
    filters = {"include_domains": ["a.test", "c.test"], "exclude_domains": "old.a.test"}
    with Server(**searxng) as server:
        account = server.account(None)
        for path, key in {"/search": "results", "/s/web": "results", "/s/news": "articles"}.items():
            reply = account.get(path, params={"q": "tides", **filters}).json()
            assert [hit["url"] for hit in reply[key]] == kept and warning in reply["warnings"]
            assert account.get(path, params={"q": "a", "include_domains": "a:b"}).status_code == 400
        for tool in ("search_web", "search_news"):
            call = {"name": tool, "arguments": {"query": "tides", **filters}}
            text = account.post(
                "/mcp",
                json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
                headers={"Accept": "application/json, text/event-stream"},
            ).text
            assert f"[Note: {warning}]" in text and kept[1] in text and "old.a.test" not in text
