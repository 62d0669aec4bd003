"""The real Firecrawl SDK and LangChain's loader, and the jobs behind them."""

import json
import time
from collections import Counter
from datetime import UTC, date, datetime, timedelta

import pytest
from firecrawl import Firecrawl
from firecrawl.v2.types import ParseOptions, ScrapeOptions
from langchain_firecrawl import FirecrawlLoader

from plainpage import Error, Settings
from plainpage.model.options import Options
from plainpage.model.request import Request
from plainpage.server.http.dialects.firecrawl import requests
from plainpage.server.http.dialects.firecrawl.requests import Dates, read_tbs
from plainpage.server.store import jobs
from tests.origin import PROSE, article, linking
from tests.server import Server, wait_for, with_store


@pytest.fixture
def sdk(server, account):
    return Firecrawl(api_key=account.key, api_url=server.url)


@pytest.fixture
def site(origin):
    origin.add(
        "/robots.txt", f"User-agent: *\nDisallow: /docs/secret\nSitemap: {origin.url}/map.xml"
    )
    origin.add("/map.xml", f"<urlset><url><loc>{origin.url}/docs/orphan</loc></url></urlset>")
    for name in ("a", "orphan"):
        origin.add(f"/docs/{name}", linking(name))
    origin.add("/blog", linking("blog"))
    return origin.add("/docs/", linking("home", "a", "secret", "gone", "/blog"))


def big_site(origin, count, pause=0.0):
    def page(number):
        html = linking(
            str(number), *(f"/{n}" for n in (2 * number + 1, 2 * number + 2) if n < count)
        )
        return lambda handler: (time.sleep(pause), handler.send(html))

    for number in range(count):
        origin.handle(f"/{number}", page(number))
    return {"url": f"{origin.url}/0", "crawlEntireDomain": True}


def finished(account, job_id):
    return wait_for(
        lambda: (job := account.get(f"/v2/crawl/{job_id}").json())["status"] != "scraping" and job
    )


def test_scrape(sdk, origin):
    url = origin.add("/", html := linking("Tides", "/a"))
    page = sdk.scrape(
        url, formats=["markdown", "html", "raw_html", "links"], exclude_tags=["h2", "nav"]
    )
    assert page.markdown.startswith(f"# Tides\n\n{PROSE}") and page.html.startswith("<h1>")
    assert (page.raw_html, page.links) == (html, [f"{origin.url}/a"])
    metadata = page.metadata
    assert (metadata.title, metadata.source_url, metadata.status_code) == ("Tides", url, 200)
    again = sdk.scrape(url, formats=["html"], include_tags=["h1"])
    assert (again.markdown, again.html, again.metadata.cache_state) == (
        None,
        "<h1>Tides</h1>",
        "hit",
    )
    assert sdk.scrape(url, max_age=0).metadata.cache_state == "miss"
    with pytest.raises(Exception, match="screenshot"):
        sdk.scrape(url, formats=["screenshot"])
    with pytest.raises(Exception, match="500"):
        sdk.scrape(origin.add("/down", status=500))
    assert sdk.get_credit_usage().remaining_credits == 996


def test_map(sdk, site):
    assert len(sdk.map(site).links) == 5
    assert [link.url for link in sdk.map(site, sitemap="only").links] == [f"{site}orphan"]
    assert [link.title for link in sdk.map(site, search="BLOG").links] == ["To /blog"]


def test_crawl(sdk, site, account, server):
    job_id = sdk.start_crawl(site).id
    finished(account, job_id)
    job = sdk.get_crawl_status(job_id)
    assert [page.metadata.title for page in job.data] == ["home", "a", None, "orphan"]
    assert (job.data[2].metadata.status_code, job.data[2].markdown) == (404, "")
    assert (job.status, job.total, job.completed, job.credits_used) == ("completed", 4, 4, 4)
    problems = sdk.get_crawl_errors(job_id)
    assert [error.url for error in problems.errors] == [f"{site}gone"]
    assert (problems.robots_blocked, account.used) == ([f"{site}secret"], 4)
    assert server.new_account().get(f"/v2/crawl/{job_id}").status_code == 404
    wider = sdk.crawl(site, crawl_entire_domain=True, exclude_paths=["^/docs/"], poll_interval=0.1)
    assert [page.metadata.title for page in wider.data] == ["home", "blog"]


def test_a_large_batch_arrives_whole_through_next(sdk, origin):
    urls = [
        origin.add(f"/{n}", article(str(n), f"<p>{PROSE}</p>" + " " * 400_000)) for n in range(12)
    ]
    job = sdk.batch_scrape([*urls, "http://127.0.0.1:1/"], formats=["raw_html"], poll_interval=0.1)
    assert [page.metadata.source_url for page in job.data] == urls
    assert job.credits_used == 13


def test_search(sdk, origin, provider):
    provider([url := origin.add("/a")])
    found = sdk.search("tides", sources=["web", "news"], tbs="qdr:w")
    assert (found.web[0].url, found.news[0].date) == (url, "2999-01-02T03:04:05Z")
    (page,) = sdk.search("tides", scrape_options=ScrapeOptions(formats=["markdown"])).web
    assert (page.markdown, page.metadata.url) == (f"# Tides\n\n{PROSE}", url)


@pytest.mark.parametrize(("mode", "count"), [("scrape", 1), ("crawl", 3), ("map", 5)])
def test_langchain(server, account, site, mode, count):
    documents = FirecrawlLoader(site, api_key=account.key, api_url=server.url, mode=mode).load()
    assert len(documents) == count and all(document.page_content for document in documents)


def test_a_start_page_without_a_match_leads_on_in_a_job_but_not_in_one_request(
    sdk, account, origin
):
    home = origin.add("/", linking("Home", "/a"))
    origin.add("/a", "<p id=tide>High at six.")
    job = sdk.crawl(home, scrape_options={"include_tags": ["#tide"]}, poll_interval=1)
    assert [page.markdown for page in job.data] == ["", "High at six."]
    assert job.status == "completed" and job.data[0].warning.startswith("includeTags: nothing")
    before = account.get("/usage").json()["credits_remaining"]
    assert account.get("/crawl", params={"url": home, "select": "#tide"}).status_code == 404
    assert account.get("/usage").json()["credits_remaining"] == before - 1


def test_a_missing_page_is_an_empty_document_with_its_status(sdk, origin, account):
    page = sdk.scrape(url := f"{origin.url}/gone", formats=["markdown", "links"])
    assert (page.markdown, page.links, page.html) == ("", [], None)
    assert (page.metadata.status_code, page.metadata.error) == (404, "Not Found")
    assert page.metadata.source_url == url and "404" in page.warning and account.used == 1


def test_unmatched_tags_empty_the_content_and_nothing_else(sdk, origin, account):
    url = origin.add("/", html := linking("Tides", "/a"))
    page = sdk.scrape(url, include_tags=["video"], formats=["markdown", "links", "raw_html"])
    assert (page.markdown, page.links, page.raw_html) == ("", [f"{origin.url}/a"], html)
    assert page.metadata.title == "Tides" and page.warning.startswith("includeTags: nothing")
    assert account.fetch(url, select="video").json()["code"] == "NO_MATCH"


def test_a_failed_job_says_why(account, origin):
    started = account.post("/v2/crawl", json={"url": origin.add("/", status=500)})
    job = finished(account, started.json()["id"])
    assert job["status"] == "failed" and "start page" in job["error"] and "500" in job["error"]


def test_sitemap_pages_have_depth_0_and_obey_robots_txt(sdk, origin, site):
    listed = "".join(f"<url><loc>{site}{name}</loc></url>" for name in ("orphan", "secret"))
    origin.add("/map.xml", f"<urlset>{listed}</urlset>")
    origin.add("/docs/", linking("home", "a", "orphan"))
    for name, child in {"orphan": "child", "child": "far", "a": "far"}.items():
        origin.add(f"/docs/{name}", linking(name, child))
    for depth, titles in enumerate([["home", "orphan"], ["home", "orphan", "a", "child"]]):
        job = sdk.crawl(site, max_discovery_depth=depth, poll_interval=0.1)
        assert [page.metadata.title for page in job.data] == titles
    assert {"/docs/secret", "/docs/far"}.isdisjoint(origin.paths)


def test_patterns_may_see_the_whole_url(sdk, origin):
    for name in ("de", "en"):
        origin.add(f"/a?lang={name}", linking(name))
    home = origin.add("/", linking("home", "/a?lang=de", "/a?lang=en"))
    for is_full, titles in ((False, ["home", "de", "en"]), (True, ["home", "en"])):
        job = sdk.crawl(
            home, exclude_paths=["^http.*lang=de"], regex_on_full_url=is_full, poll_interval=0.1
        )
        assert [page.metadata.title for page in job.data] == titles


def test_a_map_drops_queries_unless_told_not_to(sdk, origin):
    home = origin.add("/", linking("home", "/a?x=1", "/a?x=2"))
    assert [link.url for link in sdk.map(home).links] == [f"{home}a"]
    assert len(sdk.map(home, ignore_query_parameters=False).links) == 2


def test_a_batch_reports_invalid_urls_and_does_not_bill_them(sdk, origin, account):
    urls = [origin.add("/"), "http://[nowhere"]
    started = sdk.start_batch_scrape(urls)
    (page,) = finished(account, started.id)["data"]
    assert started.invalid_urls == urls[1:] and "1 of 2" in page["warning"] and account.used == 1
    with pytest.raises(Exception, match="number 2"):
        sdk.start_batch_scrape(urls, ignore_invalid_urls=False)


def test_a_batch_may_go_one_page_at_a_time(sdk, origin):
    events = []

    def page(handler):
        events.append("asked")
        time.sleep(0.05)
        events.append("answered")
        handler.send(article())

    urls = [origin.handle(f"/{n}", page) for n in range(3)]
    sdk.batch_scrape(urls, max_concurrency=1, poll_interval=0.1)
    assert events == ["asked", "answered"] * 3


def test_a_timeout_ends_the_call_and_logs_no_site(sdk, origin, server):
    url = origin.handle("/", lambda handler: origin.closing.wait(5))
    for call in (sdk.scrape, sdk.map):
        with pytest.raises(Exception, match="Timed out"):
            call(url, timeout=100)
    assert "limit of 15 seconds" in sdk.scrape(origin.add("/a"), timeout=60_000).warning
    assert "Timed out" not in server.log


def test_search_gives_ten_and_sorts_by_date(sdk, origin):
    hits = [{"url": f"{origin.url}/{n}", "publishedDate": f"2999-01-{n + 1:02}"} for n in range(12)]
    origin.add("/searxng/search", json.dumps({"results": hits}))
    found = sdk.search("tides", tbs="sbd:1,qdr:w")
    assert [hit.url for hit in found.web] == [hit["url"] for hit in hits[9::-1]]
    assert found.warning is None and "time_range=week" in origin.paths[0]


def test_search_names_the_hits_that_it_could_not_read(sdk, origin, provider):
    provider([url := origin.add("/", status=500)])
    found = sdk.search("tides", scrape_options=ScrapeOptions(mobile=True))
    assert f"{url} was not read" in found.warning and found.warning.count("mobile") == 1


def test_tbs():
    today = datetime.now(UTC).date()
    assert read_tbs("qdr:h") == Dates("d", is_widened=True)
    assert read_tbs("qdr:w2") == Dates(since=today - timedelta(14))
    assert read_tbs("cdr:1,cd_min:12/1/2024,cd_max:12/31/2024") == Dates(
        since=date(2024, 12, 1), until=date(2024, 12, 31)
    )
    for wrong in ("qdr:x", "qdr:d0", "cd_min:2024", "li:1"):
        with pytest.raises(Error, match="tbs"):
            read_tbs(wrong)


@pytest.mark.parametrize(
    ("body", "render", "expected", "warning"),
    [
        ({"waitFor": 1500}, "auto", (1.5, []), ""),
        ({"waitFor": 10**9}, "auto", (10, []), "waitFor was lowered"),
        ({"waitFor": 1500}, "never", (None, []), "waitFor was ignored"),
        (
            {"actions": [{"type": "wait", "milliseconds": 50_000}]},
            "auto",
            (None, [10]),
            "actions was low",
        ),
        ({"actions": [{"type": "wait", "milliseconds": 9}]}, "never", (None, []), "actions was"),
    ],
)
def test_waiting_stays_within_the_operators_limits(body, render, expected, warning):
    request = requests.ScrapeOptions(**body).request("", Settings(render=render))
    assert (request.options.wait, [step.seconds for step in request.options.actions]) == expected
    assert [said[: len(warning)] for said in request.warnings] == [warning] * bool(warning)


@pytest.mark.parametrize(
    ("route", "body", "name"),
    [
        ("scrape", {"includeTags": ["[["]}, "includeTags"),
        ("scrape", {"excludeTags": ["a" * 3000]}, "excludeTags"),
        ("scrape", {"actions": [{"type": "click", "selector": "a"}]}, "actions"),
        ("crawl", {"excludePaths": ["("]}, "excludePaths"),
        ("search", {"query": " "}, "query"),
    ],
)
def test_errors_use_firecrawls_names(account, origin, route, body, name):
    reply = account.post(f"/v2/{route}", json={"url": origin.url, **body})
    assert reply.status_code == 400 and reply.json()["error"].startswith(name)


def test_cancel(sdk, account, origin):
    job_id = account.post("/v2/crawl", json=big_site(origin, 500, pause=0.2)).json()["id"]
    wait_for(lambda: account.used > 2)
    assert sdk.cancel_crawl(job_id)
    time.sleep(0.6)
    asked, job = len(origin.requests), sdk.get_crawl_status(job_id)
    time.sleep(0.6)
    assert (job.status, job.completed, len(origin.requests)) == ("cancelled", account.used, asked)


def test_a_job_stops_cleanly_when_credits_run_out(server, origin):
    account = server.new_account(5)
    job = finished(account, account.post("/v2/crawl", json=big_site(origin, 50)).json()["id"])
    assert (job["status"], len(job["data"]), job["creditsUsed"], account.balance) == (
        "failed",
        5,
        5,
        0,
    )
    assert "credits" in job["warning"]
    assert account.post("/v2/crawl", json={"url": origin.url}).status_code == 402


def test_patterns_run_in_bounded_time(account, origin):
    url = origin.add("/", linking("home", "/" + "a" * 60 + "b"))
    started = account.post("/v2/crawl", json={"url": url, "includePaths": ["^/(a+)+$"]})
    assert finished(account, started.json()["id"])["completed"] == 1
    assert (
        "includePaths is not"
        in account.post("/v2/crawl", json={"url": url, "includePaths": ["("]}).text
    )


def test_kill_9_in_mid_crawl_loses_no_page_or_warning_and_bills_once(new_store, usual, origin):
    origin.add("/sitemap.xml", "", 500)
    settings = new_store() | usual | {"job_lease_seconds": 2}
    with Server(**settings) as doomed:
        first = doomed.new_account(1000)
        job_id = first.post("/v2/crawl", json=big_site(origin, 200, pause=0.3)).json()["id"]
        wait_for(lambda: first.used > 5)
        with Server(**settings) as survivor:
            doomed.kill()
            account = survivor.account(first.key)
            assert account.used < 200
            big_site(origin, 200)
            job = finished(account, job_id)
            assert Counter(page["metadata"]["title"] for page in job["data"]) == Counter(
                map(str, range(200))
            )
            assert (job["status"], job["creditsUsed"], account.balance) == ("completed", 200, 800)
            assert "sitemap.xml was not read" in job["warning"]


def test_parse(sdk, account, server):
    page = sdk.parse(b"# Tides\n\nHigh at six.", filename="tides.md")
    assert (page.markdown, page.metadata.title) == ("# Tides\n\nHigh at six.", "Tides")
    options = ParseOptions(formats=["html", "links"], include_tags=["h1"])
    page = sdk.parse(linking("Tides", "https://a.example/").encode(), options=options)
    assert (page.markdown, page.html, page.links) == (
        None,
        "<h1>Tides</h1>",
        ["https://a.example/"],
    )
    assert sdk.parse(rb"{\rtf1 High at six.\par}").markdown == "High at six."
    assert account.used == 3
    for form, said in [
        ({"options": "["}, "options must"),
        ({"options": '{"waitFor": "a"}'}, "waitFor"),
    ]:
        refused = account.post("/v2/parse", files={"file": b"<p>a"}, data=form).json()
        assert refused["error"].startswith(said) and account.used == 3
    assert "file is missing" in account.post("/v2/parse", files={"other": b"a"}).json()["error"]
    too_large = account.post("/v2/parse", files={"file": bytes(600_000)})
    assert too_large.json()["code"] == "RESPONSE_TOO_LARGE"
    assert server.new_account(0).post("/v2/parse", files={"file": b"a"}).status_code == 402


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_site_is_not_mistaken_for_us_and_says_how_long(account, origin, status):
    url = origin.add("/", status=status, retry_after="120")
    for reply, ours in [
        (account.post("/v2/scrape", json={"url": url}), 424),
        (account.get(f"/{url}"), 422),
    ]:
        assert (reply.status_code, reply.headers["Retry-After"]) == (ours, "120")


def test_what_other_clients_send(sdk, account, origin, site, provider):
    job = sdk.crawl(f"{site}*", sitemap="skip", poll_interval=0.1)
    assert [page.metadata.title for page in job.data][:2] == ["home", "a"]
    page = sdk.scrape(site, headers={"User-Agent": "Mozilla/5.0"})
    assert page.warning.startswith("User-Agent was ignored") and page.metadata.title == "home"
    provider([site])
    assert sdk.search("tides", enterprise=["default"]).web[0].url == site
    nulls = dict.fromkeys(["formats", "onlyMainContent", "headers", "actions", "timeout"])
    assert account.post("/v2/scrape", json={"url": site, **nulls}).json()["success"]


@pytest.mark.parametrize(
    "route", ["POST /v1/scrape", "POST /v1/crawl", "GET /v1/crawl/a", "POST /v0/scrape"]
)
def test_the_older_versions_point_to_this_one(account, route):
    reply = account.request(*route.split(), json={"url": "a.example"}).json()
    assert reply["success"] is False and "/v2/" in reply["error"]


def test_a_job_that_clicks_does_not_go_on_after_an_interruption(new_store, usual, origin):
    settings, url = new_store() | usual, origin.add("/")
    request = Request(options=Options.checked(actions=[{"type": "click", "selector": "a"}]))
    described = {"plan": {"urls": [url], "limit": 1}, "route": "/v2/crawl", **request.stored()}

    async def interrupt(store):
        job_id = await store.records.run(jobs.create(0, json.dumps(described), "", 1, 600, 10**6))
        await store.records.run(jobs.claim(0))
        return job_id

    job_id = with_store(Settings(**settings), interrupt)
    with Server(**settings) as server:
        job = finished(server.account(None), job_id)
    assert job["status"] == "failed" and "repeat its actions" in job["error"] and origin.paths == []


def test_data_that_the_page_does_not_state_is_null_and_not_absent(account, origin):
    asked = {"type": "json", "schema": {"type": "string", "x-css": ".price"}}
    body = {"url": origin.add("/priceless"), "formats": [asked]}
    assert account.request("POST", "/v2/scrape", json=body).json()["data"]["json"] is None
    body["formats"] = ["images"]
    document = account.request("POST", "/v2/scrape", json=body).json()["data"]
    assert document.keys() == {"images", "metadata"}
