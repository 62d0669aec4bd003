"""The real Tavily SDK."""

import asyncio
import json
import time
from urllib.parse import parse_qs, urlsplit

import pytest
from tavily import AsyncTavilyClient, TavilyClient, errors

from tests.origin import PROSE, article, linking, long_article
from tests.server import at_once


@pytest.fixture
def sdk(server, account):
    return TavilyClient(account.key, api_base_url=server.url)


def test_search(sdk, origin, provider, account):
    provider(urls := [f"{origin.url}/{n}" for n in range(7)])
    reply = sdk.search("tides")
    assert [hit["url"] for hit in reply["results"]] == urls[:5]
    assert reply["results"][1] == {
        "url": urls[1],
        "title": "Hit 1",
        "content": "On tides",
        "score": 0.9,
        "raw_content": None,
        "published_date": "2999-01-02T03:04:05Z",
    }
    assert (reply["query"], reply["answer"], account.used) == ("tides", None, 1)
    assert "warning" not in reply and reply["response_time"] >= 0


def test_the_provider_is_asked_as_the_caller_asked(sdk, origin, provider):
    provider([origin.url])
    sdk.search("tides", country="germany", time_range="week", max_results=1)
    sdk.search("tides", topic="news", language="fr", country="ca", max_results=1)
    web, news = (parse_qs(urlsplit(path).query) for path in origin.paths)
    assert (web["language"], web["time_range"]) == (["de-DE"], ["week"])
    assert (news["language"], news["categories"]) == (["fr-CA"], ["news"])


def test_preferred_domains_go_first(sdk, provider):
    provider(urls := ["https://a.example/", "https://www.b.example/"])
    reply = sdk.search("tides", include_domains=["b.example"], include_domains_mode="prefer")
    assert [hit["url"] for hit in reply["results"]] == urls[::-1]


def test_raw_content_is_the_whole_page(sdk, origin, provider, account):
    provider([origin.add("/", long_article()), origin.add("/down", status=500)])
    reply = sdk.search("number 31", include_raw_content=True, include_usage=True)
    page, failed = reply["results"]
    assert page["raw_content"].count("## Part") == 40
    assert failed["raw_content"] is None and "500" in failed["warning"]
    assert reply["usage"] == {"credits": 3} and account.used == 3
    assert "#" not in sdk.search("tides", include_raw_content="text")["results"][0]["raw_content"]


def test_a_warning_is_not_given_as_the_answer(sdk, provider):
    provider([])
    reply = sdk.search("When is high water?", include_answer=True)
    assert reply["answer"] is None and "no language model" in reply["warning"]


def test_extract(sdk, origin, forbidden, account):
    origin.add("/")
    urls = [f"{origin.url}#top", f"{origin.url}/gone", forbidden.add("/")]
    reply = sdk.extract([*urls, urls[0]], include_usage=True)
    assert reply["results"] == [
        {"url": urls[0], "title": "Tides", "raw_content": f"# Tides\n\n{PROSE}", "images": []}
    ]
    assert [(failed["url"], failed["code"]) for failed in reply["failed_results"]] == [
        (urls[1], "UPSTREAM_ERROR"),
        (urls[2], "INVALID_URL"),
    ]
    assert reply["usage"]["credits"] == account.used == 3 and forbidden.connections == 0
    assert "warning" not in reply
    assert sdk.extract(urls[0], format="text")["results"][0]["raw_content"] == f"Tides\n\n{PROSE}"


def test_extract_with_a_query(sdk, origin):
    url = origin.add("/", long_article())
    (page,) = sdk.extract(url, query="entry number 31", chunks_per_source=1)["results"]
    assert "number 31" in page["raw_content"] and len(page["raw_content"]) <= 500
    (page,) = sdk.extract(url, query="zebra")["results"]
    assert "query" in page["warning"] and "focus" not in page["warning"]


def test_the_asynchronous_client(server, account, origin):
    async def extract():
        async with AsyncTavilyClient(account.key, api_base_url=server.url) as client:
            return await client.extract(origin.add("/", article("Neaps")))

    (reply,) = at_once(1, lambda _: asyncio.run(extract()))
    assert reply["results"][0]["title"] == "Neaps" and "warning" not in reply


def test_failures_raise_the_sdks_own_exceptions(sdk, server, origin):
    with pytest.raises(errors.InvalidAPIKeyError, match="key"):
        TavilyClient("pp_wrong", api_base_url=server.url).search("tides")
    with pytest.raises(errors.BadRequestError, match=r"^query is missing"):
        sdk.search(" ")
    with pytest.raises(errors.BadRequestError, match=r"^urls.*20"):
        sdk.extract([origin.url] * 21)
    short = TavilyClient(server.new_account(1).key, api_base_url=server.url)
    reply = short.extract([origin.add("/a"), origin.add("/b")])
    assert (len(reply["results"]), reply["failed_results"][0]["code"]) == (
        1,
        "INSUFFICIENT_CREDITS",
    )
    with pytest.raises(errors.ForbiddenError, match="credits"):
        short.extract(origin.url)


def test_the_key_may_be_in_the_body(server, account, provider):
    provider([])
    post = server.account(None).post
    assert post("/search", json={"query": "tides", "api_key": account.key}).status_code == 200
    for body in ({"api_key": 5}, {"api_key": "\ud800"}, [], {}):
        reply = post("/search", content=json.dumps(body))
        assert (reply.status_code, reply.json()["detail"]["code"]) == (401, "UNAUTHORIZED")


def test_the_method_decides_whose_search_it_is(account):
    assert account.get("/search").json()["success"] is False
    assert account.put("/search").json()["code"] == "METHOD_NOT_ALLOWED"
    assert account.post("/search", json={}).json()["detail"]["code"] == "MISSING_PARAM"
    too_large = account.post("/search", json={"query": "a" * 2_000_000})
    assert too_large.json()["detail"]["code"] == "RESPONSE_TOO_LARGE"


def test_no_results_and_a_domain_with_a_path(sdk, provider, account):
    provider(urls := ["https://a.example/in/ada", "https://a.example/jobs"])
    assert sdk.search("tides", max_results=0)["results"] == [] and account.used == 0
    (hit,) = sdk.search("tides", include_domains=["a.example/in"])["results"]
    assert hit["url"] == urls[0]


@pytest.mark.parametrize(("status", "cost"), [(429, 0), (403, 0), (500, 1)])
def test_a_provider_that_refuses_this_server_costs_nothing(account, origin, status, cost):
    origin.add("/searxng/search", status=status)
    assert "SearXNG" in account.post("/search", json={"query": "a"}).json()["detail"]["error"]
    assert account.used == cost


@pytest.fixture
def site(origin):
    origin.add("/docs/a", linking("Anchors", "/docs/deep"))
    origin.add("/docs/deep", linking("Deep"))
    origin.add("/blog", linking("Mooring"))
    return origin.add("/", linking("Home", "/docs/a", "/blog", "/gone"))


def paths(site, found):
    return [(f if isinstance(f, str) else f["url"]).removeprefix(site) for f in found]


@pytest.mark.parametrize(
    ("asked", "read"),
    [
        ({}, ["", "docs/a", "blog"]),
        ({"max_depth": 2}, ["", "docs/a", "blog", "docs/deep"]),
        ({"max_depth": 2, "max_breadth": 1}, ["", "docs/a", "docs/deep"]),
        ({"max_depth": 3, "select_paths": ["/docs/.*"], "exclude_paths": ["deep"]}, ["", "docs/a"]),
        ({"exclude_domains": [r"^127\."]}, [""]),
        ({"limit": 2}, ["", "docs/a"]),
    ],
)
def test_a_crawl_reads_what_a_map_lists(sdk, site, account, asked, read):
    reply = sdk.crawl(site, include_usage=True, **asked)
    assert paths(site, reply["results"]) == read and reply["base_url"] == site
    assert reply["results"][0]["raw_content"].startswith("# Home")
    assert reply["usage"]["credits"] == account.used == len(read) + len(reply["failed_results"])
    assert [p for p in paths(site, sdk.map(site, **asked)["results"]) if p != "gone"] == read


def test_a_map_of_one_level_reads_one_page(sdk, site, account, origin):
    reply = sdk.map(site)
    assert (
        paths(site, reply["results"]) == ["", "docs/a", "blog", "gone"] and "warning" not in reply
    )
    assert (origin.paths, account.used) == (["/"], 1)
    assert "more URLs" in sdk.map(site, limit=2)["warning"]
    with pytest.raises(errors.BadRequestError, match=r"^select_paths"):
        sdk.map(site, select_paths=["("])


def test_a_deeper_map_keeps_a_page_that_refuses_to_be_read(sdk, origin):
    home = origin.add("/", linking("Home", private := origin.add("/private", "No", 403)))
    reply = sdk.map(home, max_depth=2)
    assert reply["results"] == [home, private] and "could not be read: 1." in reply["warning"]


def test_other_sites_only_on_request_and_through_the_guard(sdk, origin, forbidden):
    home = origin.add("/", linking("Home", other := forbidden.add("/")))
    assert sdk.map(home)["results"] == [home]
    assert sdk.map(home, allow_external=True)["results"] == [home, other]
    assert len(sdk.crawl(home, select_domains=["^127"])["results"]) == 1
    assert forbidden.connections == 0


def test_instructions_choose_the_pages(sdk, site):
    reply = sdk.crawl(site, instructions="mooring")
    found = paths(site, reply["results"])
    assert "instructions were left out: 1." in reply["warning"]
    assert "blog" in found and "docs/a" not in found
    assert paths(site, sdk.map(site, instructions="blog")["results"])[:2] == ["", "blog"]


def test_the_sdk_shows_why_a_start_page_failed(sdk, origin):
    for call, status in ((sdk.crawl, 404), (sdk.map, 429)):
        with pytest.raises(errors.BadRequestError, match=f"answered {status}"):
            call(origin.add(f"/{status}", "", status, retry_after="600"))


def test_a_small_balance_bounds_the_pages_that_are_passed_over(server, origin, monkeypatch):
    monkeypatch.setattr(origin, "fallback", lambda handler: handler.send(linking(handler.path)))
    home = origin.add("/", linking("Home", *(f"/page-{n}" for n in range(200))))
    asked = {"url": home, "instructions": "zebra", "limit": 500, "max_breadth": 500}
    assert server.new_account(2).post("/crawl", json=asked).status_code == 200
    assert 1 < len(origin.paths) < 50


def test_a_crawl_answers_before_the_client_gives_up(sdk, site, origin, account):
    origin.handle("/blog", lambda handler: time.sleep(6))
    reply = sdk.crawl(site, timeout=4)
    assert paths(site, reply["results"]) == ["", "docs/a"] and "time limit" in reply["warning"]
    assert account.used == 2


def test_a_crawl_stops_when_its_reply_is_full(sdk, origin, account):
    for n in range(50):
        origin.add(
            f"/{n}", f"{linking(str(n))} {PROSE * 3000}"[:490_000], content_type="text/plain"
        )
    reply = sdk.crawl(origin.add("/", linking("Home", *map(str, range(50)))), max_breadth=50)
    assert 40 < len(reply["results"]) == account.used < 50 and "no room" in reply["warning"]
