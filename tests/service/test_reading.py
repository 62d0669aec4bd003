"""The routes that read one page, and what each reply costs."""

import time

import pytest

from tests.origin import PROSE, article, linking, long_article
from tests.server import at_once

MARKDOWN = f"# Tides\n\n{PROSE}"
LD = '<script type="application/ld+json">{"@type": "Article", "author": "A. Writer"}</script>'

ROUTES = {
    "/fetch": lambda account, url: account.fetch(url),
    "/v1/fetch": lambda account, url: account.get("/v1/fetch", params={"url": url}),
    "/crawl": lambda account, url: account.get("/crawl", params={"url": url}),
    "/map": lambda account, url: account.get("/map", params={"url": url}),
    "/md": lambda account, url: account.get(f"/md/{url}"),
    "/html": lambda account, url: account.get(f"/html/{url}"),
    "/ld+json": lambda account, url: account.get(f"/ld+json/{url}"),
    "/v1/convert/url": lambda account, url: account.post("/v1/convert/url", json={"url": url}),
    "/v2/scrape": lambda account, url: account.post("/v2/scrape", json={"url": url}),
    "/v2/map": lambda account, url: account.post("/v2/map", json={"url": url}),
}


def code_of(response):
    """Also checks that the failure has its dialect's shape."""
    body = response.json()
    if response.url.path.startswith(("/fetch", "/crawl", "/map", "/search", "/v1/", "/v2/")):
        assert body["success"] is False and isinstance(body["error"], str)
        return body["code"]
    assert body.keys() == {"error"} and body["error"].keys() == {"code", "message"}
    return body["error"]["code"]


def test_fetch_has_every_field(account, origin):
    head = f"{LD}<meta name=description content=About><meta property=og:image content=/i.png>"
    html = article(
        head=f"{head}<meta property=og:site_name content=Coast><link rel=canonical href=/c>"
    )
    origin.add("/page", html)
    response = account.fetch(origin.redirect("/", "/page"))
    reply = response.json()
    assert isinstance(reply.pop("took_ms"), int)
    assert reply == {
        "success": True,
        "next_url": None,
        "url": f"{origin.url}/",
        "final_url": f"{origin.url}/page",
        "status_code": 200,
        "content_type": "text/html",
        "title": "Tides",
        "lang": "en",
        "description": "About",
        "site_name": "Coast",
        "image": f"{origin.url}/i.png",
        "canonical": f"{origin.url}/c",
        "author": "A. Writer",
        "published": None,
        "content": MARKDOWN,
        "format": "markdown",
        "words": 34,
        "reading_time_min": 1,
        "chars": len(MARKDOWN),
        "total_chars": len(MARKDOWN),
        "source_bytes": len(html),
        "truncated": False,
        "next_cursor": None,
        "warnings": [],
        "warning_codes": [],
        "cached": False,
    }
    assert response.headers["X-Credits-Remaining"] == "999"


def test_one_download_serves_every_format(account, origin):
    html = article(head=LD).replace("<main>", "<nav><a href=/menu>Menu</a></nav><main>")
    url = origin.add("/", html)
    assert account.fetch(url, format="text").json()["content"] == f"Tides\n\n{PROSE}"
    assert account.fetch(url, format="html").json()["content"] == f"<h1>Tides</h1>\n<p>{PROSE}</p>"
    metadata = account.fetch(url, format="json", links=1).json()
    assert (metadata["content"], metadata["title"], metadata["cached"]) == ("", "Tides", True)
    assert metadata["links"] == [{"url": f"{origin.url}/menu", "text": "Menu"}]
    assert account.fetch(url, main=0, link_urls=0).json()["content"] == f"Menu\n\n{MARKDOWN}"
    assert account.get(f"/md/{url}").text == MARKDOWN
    assert account.get(f"/md/{url}", headers={"X-Select": "p"}).text == PROSE
    assert account.get(f"/ld+json/{url}").json() == [{"@type": "Article", "author": "A. Writer"}]
    assert account.post("/v1/convert/url", json={"url": url}).json()["content"] == MARKDOWN
    raw = account.get(f"/html/{url}")
    assert raw.text == html and raw.headers["X-Content-Type-Options"] == "nosniff"
    assert raw.headers["Content-Security-Policy"] == "sandbox; default-src 'none'"
    assert origin.paths == ["/"]
    routes = {"/fetch": 4, "/md": 2, "/ld+json": 1, "/v1/convert/url": 1, "/html": 1}
    assert account.get("/usage").json() == {
        "key": f"{account.key[:11]}...",
        "credits_remaining": 991,
        "usage": {time.strftime("%Y-%m-%d", time.gmtime()): routes},
    }


def test_the_cache_is_per_key_fresh_replaces_it_and_failures_stay_out(server, account, origin):
    assert account.fetch(origin.add("/", status=500)).status_code == 502
    assert account.fetch(origin.add("/", "")).status_code == 502
    url = origin.add("/", article("Old"))
    assert account.fetch(url).json()["title"] == "Old"
    origin.add("/", article("New"))
    assert account.fetch(url).json()["title"] == "Old"
    assert server.new_account().fetch(url).json()["title"] == "New"
    assert "New" in account.fetch(url, fresh=1, format="text").json()["content"]
    assert account.fetch(url).json()["title"] == "New"


def test_concurrent_requests_share_a_download_across_workers(account, origin):
    url = origin.handle("/", lambda handler: (time.sleep(0.5), handler.send(article())))
    replies = at_once(20, lambda n: account.fetch(url, format=("markdown", "text")[n % 2]))
    assert {reply.status_code for reply in replies} == {200}
    assert (origin.paths, account.used) == (["/"], 20)


def test_the_query_string_is_the_targets_and_no_header_is_passed_on(account, origin):
    target = "/a%2Fb%0A?q=a+b%20c&main=0&x='1'&x=&%zz"
    origin.add(target, set_cookie="upstream=1")
    response = account.get(f"/md/{origin.url}{target}", headers={"Cookie": "mine=1"})
    assert response.text == MARKDOWN and "set-cookie" not in response.headers
    assert origin.paths == [target]
    assert set(origin.requests[0].headers) == {"Host", "User-Agent", "Accept", "Accept-Encoding"}


@pytest.mark.parametrize("route", ROUTES)
def test_the_same_refusals_through_every_route(account, origin, forbidden, route):
    refusals = [
        (forbidden.add("/"), 400, "INVALID_URL"),
        (origin.redirect("/away", forbidden.url), 400, "INVALID_URL"),
        ("ftp://127.0.0.1/", 400, "INVALID_URL"),
        ("https://pages.example/x", 400, "RECURSIVE_PROXY"),
        (origin.add("/png", b"\x89PNG", content_type="image/png"), 400, "CONTENT_TYPE_NOT_ALLOWED"),
        (origin.add("/large", "a" * 500_001), 400, "RESPONSE_TOO_LARGE"),
        (origin.add("/403", status=403), 502, "UPSTREAM_BLOCKED"),
        (origin.add("/check", "<title>Just a moment...</title>"), 502, "UPSTREAM_BLOCKED"),
        (origin.add("/500", status=500), 502, "UPSTREAM_ERROR"),
        (origin.add("/429", status=429, retry_after="30"), 429, "RATE_LIMITED"),
    ]
    for url, status, code in refusals:
        response = ROUTES[route](account, url)
        status = 424 if status in (429, 502) and route.startswith("/v2") else status
        assert (response.status_code, code_of(response)) == (status, code), url
        assert "PLAINPAGE_" not in response.text
    assert response.headers["Retry-After"] == "30"
    assert "/away" in origin.paths and forbidden.connections == 0
    assert ROUTES[route](account, origin.add("/fine", article(head=LD))).status_code == 200
    assert account.used == len(refusals) + 1


@pytest.mark.parametrize("route", ROUTES)
def test_keys_and_credits_guard_every_route(server, origin, route):
    spent = server.new_account(0)
    for caller, status, code in [
        (server.account(None), 401, "UNAUTHORIZED"),
        (server.account("pp_wrong"), 401, "INVALID_API_KEY"),
        (spent, 402, "INSUFFICIENT_CREDITS"),
    ]:
        response = ROUTES[route](caller, origin.add("/"))
        assert (response.status_code, code_of(response)) == (status, code)
    assert (origin.paths, spent.used) == ([], 0)


@pytest.mark.parametrize(
    ("path", "status", "code", "named"),
    [
        ("/fetch", 400, "MISSING_PARAM", "url"),
        ("/fetch?url=", 400, "MISSING_PARAM", "url"),
        ("/fetch?url=a&max=499", 400, "INVALID_PARAM", "max"),
        ("/fetch?url=a&max=100001", 400, "INVALID_PARAM", "max"),
        ("/fetch?url=a&format=pdf", 400, "INVALID_PARAM", "format"),
        ("/fetch?url=a&main=2", 400, "INVALID_PARAM", "main"),
        ("/fetch?url=a&select=p[", 400, "INVALID_PARAM", "select"),
        ("/fetch?url=a&render=always", 400, "INVALID_PARAM", "render"),
        ("/fetch?url=a&cursor=x", 400, "INVALID_CURSOR", "cursor"),
        ("/v1/crawl?url=a&limit=11", 400, "INVALID_PARAM", "limit"),
        ("/v1/map?url=a&limit=501", 400, "INVALID_PARAM", "limit"),
        ("/search", 400, "MISSING_PARAM", "q"),
        ("/s/web", 400, "MISSING_PARAM", "q"),
        ("/s/news?q=%20", 400, "MISSING_PARAM", "q"),
        ("/s/news?q=a&when=soon", 400, "INVALID_PARAM", "when"),
        ("/nowhere", 404, "NOT_FOUND", "route"),
        ("/v1/convert/url", 405, "METHOD_NOT_ALLOWED", "GET"),
    ],
)
def test_free_errors(account, path, status, code, named):
    response = account.get(path)
    assert (response.status_code, code_of(response)) == (status, code)
    assert named in response.text and account.used == 0


def test_other_billed_errors(account, origin):
    url = origin.add("/")
    assert code_of(account.get(f"/ld+json/{url}")) == "NO_LD_JSON"
    assert code_of(account.get(f"/md/{origin.authority}")) == "INVALID_URL"
    assert code_of(account.fetch(url, select=".none")) == "NO_MATCH"
    assert account.fetch(f"{origin.url}/gone").json()["status_code"] == 404
    ourselves = {"User-Agent": "plainpage-fetcher/1"}
    assert code_of(account.get(f"/md/{url}", headers=ourselves)) == "RECURSIVE_PROXY"
    assert account.used == 5


def test_convert_url_allows_one_redirect_fewer_even_from_the_cache(account, origin):
    origin.add("/0")
    for hop in range(1, 6):
        url = origin.redirect(f"/{hop}", f"/{hop - 1}")
    assert account.fetch(url).status_code == 200
    assert "4 redirects" in account.post("/v1/convert/url", json={"url": url}).json()["error"]


def test_uploads(account):
    html = long_article(paragraphs=200).replace(
        "</h1>", "</h1><p>See <a href=x>this</a> first.</p>"
    )
    for sent in ({"files": {"file": ("a.html", html)}}, {"content": html.encode("utf-16")}):
        reply = account.post("/v1/convert/html?url=example.com/a/", **sent).json()
        assert reply["chars"] > 20_000 and not reply["truncated"]
        assert "(https://example.com/a/x)" in reply["content"]
    for sent, code in [
        ({"content": b""}, "EMPTY_INPUT"),
        ({"files": {"other": ("a.html", html)}}, "MISSING_PARAM"),
        ({"content": b"a" * 600_000}, "RESPONSE_TOO_LARGE"),
    ]:
        assert code_of(account.post("/v1/convert/html", **sent)) == code
    assert account.used == 2


def test_cursors_are_free_and_continue_the_version_that_was_cut(server, origin):
    account, url = server.new_account(3), origin.add("/", long_article())
    whole = account.get(f"/md/{url}").text
    reply = account.fetch(url, max=1000).json()
    first_cursor, parts = reply["next_cursor"], [reply["content"]]
    origin.add("/", long_article("second"))
    assert "second" in account.fetch(url, fresh=1).json()["content"]
    while reply["truncated"]:
        reply = account.fetch(url, max=1000, cursor=reply["next_cursor"]).json()
        parts.append(reply["content"])
        assert reply["chars"] <= 1000 and reply["total_chars"] == len(whole)
    assert "\n\n".join(parts) == whole
    assert (origin.paths, account.used, account.balance) == (["/", "/"], 3, 0)
    by_header = account.get(f"/md/{url}", headers={"X-Cursor": first_cursor, "X-Max": "1000"})
    assert (by_header.text, by_header.headers["X-Truncated"]) == (parts[1], "true")
    assert code_of(server.new_account().fetch(url, cursor=first_cursor)) == "INVALID_CURSOR"
    assert code_of(account.fetch(f"{url}other", cursor=first_cursor)) == "INVALID_CURSOR"


def test_outline_section_and_focus(account, origin):
    url = origin.add("/", long_article())
    assert "  - Part 7 (`part-7`, " in account.fetch(url, outline=1).json()["content"]
    assert account.fetch(url, section="part-7").json()["content"].startswith("## Part 7\n\nIn the")
    focused = account.get(f"/md/{url}", headers={"X-Focus": "number 31 é".encode(), "X-Max": "500"})
    assert "entry number 31" in focused.text and len(focused.text) <= 500


def test_map(account, origin):
    url = origin.add(
        "/", linking("Home", "/a", "/a#part", "/b", "https://other.example/", "mailto:x")
    )
    origin.add("/sitemap.xml", f"<urlset><url><loc>{origin.url}/c</loc></url></urlset>")

    def links(**parameters):
        reply = account.get("/v1/map", params={"url": url, **parameters}).json()
        return [link["url"].removeprefix(origin.url) for link in reply["links"]], reply["truncated"]

    assert links() == (["/a", "/b"], False)
    assert links(limit=1) == (["/a"], True)
    assert links(same_host=0, sitemap=1) == (["/a", "/b", "https://other.example/", "/c"], False)
    assert (origin.paths, account.used) == (["/", "/robots.txt", "/sitemap.xml", "/llms.txt"], 3)


def test_crawl_bills_each_page_and_not_what_it_skips(server, account, origin, forbidden):
    url = origin.add("/", linking("Home", "/a", "/private", "/copy", "/gone", "/away", "/b", "/c"))
    origin.add("/robots.txt", "User-agent: *\nDisallow: /private")
    for path in ("/a", "/copy"):
        origin.add(path, linking("A", "/deeper"))
    origin.add("/b", linking("B"))
    origin.redirect("/away", forbidden.url)
    reply = account.get("/crawl", params={"url": url, "limit": 4}).json()
    assert (reply["title"], reply["stopped"]) == ("Home", "limit")
    assert [(page["url"].removeprefix(origin.url), page.get("code")) for page in reply["pages"]] == [
        ("/a", None), ("/gone", "UPSTREAM_ERROR"), ("/away", "INVALID_URL"), ("/b", None),
    ]  # fmt: skip
    assert [entry["url"] for entry in reply["skipped"]] == [f"{url}private", f"{url}copy"]
    assert (account.used, forbidden.connections) == (5, 0) and "/private" not in origin.paths
    poor = server.new_account(2)
    reply = poor.get("/crawl", params={"url": url}).json()
    assert (len(reply["pages"]), reply["stopped"], poor.balance) == (1, "credits", 0)


def test_search_shapes(account, origin, provider):
    provider(["https://www.news.example/a", "https://news.example/a/?utm_source=x"])
    hit = {"title": "Hit 0", "url": "https://www.news.example/a", "snippet": "On tides"}
    assert account.get("/s/web?q=tides&country=se").json() == {
        "warnings": [],
        "warning_codes": [],
        "query": "tides", "params": {"country": "SE", "lang": "sv"}, "count": 1, "results": [hit],
    }  # fmt: skip
    news = account.get("/s/news?q=tides&when=7d").json()
    source = {"name": "news.example", "url": "https://www.news.example"}
    assert news["articles"] == [hit | {"source": source, "publishedAt": "2999-01-02T03:04:05Z"}]
    assert news["params"] == {"country": "US", "lang": "en", "when": "7d"}
    origin.add("/searxng/search", status=500)
    assert code_of(account.get("/search?q=tides")) == "UPSTREAM_ERROR"
    assert account.used == 3


def test_search_then_fetch_by_hand_and_in_one_call(account, origin, provider, forbidden):
    provider([origin.add("/a", long_article()), forbidden.url])
    hits = account.get("/search", params={"q": "number 31", "limit": 5}).json()["results"]
    pages = [account.fetch(hit["url"], max=6000).json() for hit in hits]
    assert [(page["title"], page["url"]) for page in pages if page.get("content")] == [
        ("Tides", hits[0]["url"])
    ]
    read, refused = account.get("/search?q=number+31&fetch=1&max=500").json()["results"]
    assert "entry number 31" in read["content"] and len(read["content"]) <= 500
    assert (refused["code"], forbidden.connections, account.used) == ("INVALID_URL", 0, 6)


def test_free_routes_metrics_and_the_log(server, account, origin):
    anyone = server.account(None)
    assert anyone.get("/limits").json()["rate_limits"]["per_domain"]["penalty_seconds"] == 60
    assert "(+https://pages.example/docs/fetcher)" in anyone.get("/docs/fetcher").text
    assert "GET /fetch" in anyone.get("/docs").text
    assert account.get("/metrics").status_code == 401
    bearer = {"Authorization": f"Bearer {account.key}"}
    assert anyone.get(f"/md/{origin.add('/hush?token=hush')}", headers=bearer).status_code == 200
    metrics = anyone.get("/metrics", headers={"Authorization": "Bearer scraper"}).text
    assert 'plainpage_requests_total{code="UNAUTHORIZED",route="/metrics",status="401"}' in metrics
    assert "method=GET route=/md status=200 code=OK" in server.log
    assert account.key[3:] not in server.log and "hush" not in server.log
