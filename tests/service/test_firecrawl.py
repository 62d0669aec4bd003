"""The real Firecrawl SDK and LangChain's loader, and the jobs behind them."""

import time
from collections import Counter

import pytest
from firecrawl import Firecrawl
from firecrawl.v2.types import ScrapeOptions
from langchain_firecrawl import FirecrawlLoader

from tests.origin import PROSE, article, linking
from tests.server import Server, wait_for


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
    assert [page.metadata.title for page in job.data] == ["home", "a", "orphan"]
    assert (job.status, job.total, job.completed, job.credits_used) == ("completed", 3, 3, 4)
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
    assert (job.status, [page.markdown for page in job.data]) == ("completed", ["High at six."])
    before = account.get("/usage").json()["credits_remaining"]
    assert account.get("/crawl", params={"url": home, "select": "#tide"}).status_code == 404
    assert account.get("/usage").json()["credits_remaining"] == before - 1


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
        "include_paths" in account.post("/v2/crawl", json={"url": url, "includePaths": ["("]}).text
    )


def test_kill_9_in_mid_crawl_loses_no_page_and_bills_none_twice(new_store, usual, origin):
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
