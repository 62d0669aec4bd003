"""A caller's headers, in each dialect and in jobs."""

import pytest

from plainpage import Settings
from tests.origin import Origin, linking
from tests.server import Server, wait_for, with_store

COOKIE = {"Cookie": "pass=opensesame"}
AS_HEADER = {"X-Site-Cookie": COOKIE["Cookie"]}
CALLS = {
    "fetch": lambda a, url: a.get("/fetch", params={"url": url}, headers=AS_HEADER),
    "map": lambda a, url: a.get("/map", params={"url": url}, headers=AS_HEADER),
    "crawl": lambda a, url: a.get("/crawl", params={"url": url}, headers=AS_HEADER),
    "md": lambda a, url: a.get(f"/md/{url}", headers=AS_HEADER),
    "convert": lambda a, url: a.post("/v1/convert/url", json={"url": url, "headers": COOKIE}),
    "scrape": lambda a, url: a.post("/v2/scrape", json={"url": url, "headers": COOKIE}),
    "v2-map": lambda a, url: a.post("/v2/map", json={"url": url, "headers": COOKIE}),
}


@pytest.fixture(scope="module")
def second():
    with Origin() as listener:
        yield listener


@pytest.fixture(scope="module")
def forwarding(new_store, usual, second):
    settings = new_store() | usual | {"forward_headers": True}
    settings["allow"] += f",{second.authority}"
    with Server(**settings) as running:
        yield running, Settings(**settings)


def cookies(listener):
    return {request.path: request.headers["Cookie"] for request in listener.requests}


def finished(account, started):
    url = started.json()["url"]
    return wait_for(lambda: (job := account.get(url).json())["status"] != "scraping" and job)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_they_are_sent_only_if_the_operator_allows(call, forwarding, account, origin):
    url = origin.add("/")
    refused = call(account, url)
    assert refused.status_code == 400 and "PLAINPAGE_FORWARD_HEADERS" in refused.text
    assert (origin.requests, account.used) == ([], 0)
    assert call(forwarding[0].new_account(), url).status_code == 200
    assert cookies(origin)["/"] == COOKIE["Cookie"]
    assert "opensesame" not in forwarding[0].log


def test_other_dialects_refuse_them_in_their_own_words(account, origin):
    url = origin.add("/")
    assert "X-Set-Cookie cannot" in account.get(f"/{url}", headers={"X-Set-Cookie": "a=b"}).text
    started = account.post("/v2/batch/scrape", json={"urls": [url], "headers": COOKIE})
    assert (started.status_code, origin.requests, account.used) == (400, [], 0)


def test_a_server_without_keys_sends_them(new_store, usual, origin):
    with Server(**new_store(), **usual) as keyless:
        CALLS["fetch"](keyless.account(None), origin.add("/"))
    assert cookies(origin) == {"/": COOKIE["Cookie"]}


def test_a_search_names_no_origin_for_them(forwarding, origin):
    body = {"query": "tides", "scrapeOptions": {"headers": COOKIE}}
    reply = forwarding[0].new_account().post("/v2/search", json=body)
    assert reply.json()["code"] == "INVALID_PARAM" and origin.requests == []


def test_they_leave_the_store_when_a_job_ends(forwarding, origin, second):
    server, settings = forwarding
    account = server.new_account()
    origin.add("/a", linking("a"))
    body = {"url": origin.add("/", linking("Home", "/a")), "scrapeOptions": {"headers": COOKIE}}
    assert finished(account, account.post("/v2/crawl", json=body))["completed"] == 2
    assert cookies(origin)["/a"] == COOKIE["Cookie"]

    body = {"urls": [origin.add("/b"), second.add("/c")], "headers": COOKIE}
    assert "one origin only" in account.post("/v2/batch/scrape", json=body).json()["error"]
    assert second.requests == []
    body["urls"] = [origin.add("/b"), origin.add("/c")]
    assert finished(account, account.post("/v2/batch/scrape", json=body))["completed"] == 2
    assert cookies(origin)["/b"] == cookies(origin)["/c"] == COOKIE["Cookie"]

    body["urls"] = [origin.handle("/slow", lambda handler: origin.closing.wait(5))]
    account.delete(account.post("/v2/batch/scrape", json=body).json()["url"])
    rows = with_store(settings, lambda store: store.records.read("SELECT request FROM jobs"))
    assert len(rows) == 3 and "opensesame" not in str([tuple(row) for row in rows])
    files = list(settings.data_dir.glob("*.db*")) if settings.database_url is None else []
    assert not [file for file in files if b"opensesame" in file.read_bytes()]


def test_a_batch_keeps_its_timeout(account, origin):
    body = {"urls": [origin.handle("/", lambda handler: origin.closing.wait(5))], "timeout": 100}
    started = account.post("/v2/batch/scrape", json=body)
    job = f"/v2/batch/scrape/{started.json()['id']}/errors"
    assert "0.1 seconds" in wait_for(lambda: account.get(job).json()["errors"])[0]["error"]
