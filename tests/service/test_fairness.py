"""One key, inside its rate limits, cannot stop another. These tests assert order, not times."""

import asyncio
import contextlib
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest

from plainpage.server.http.calls import long_json_reply
from tests.crawling import lets_others_run
from tests.origin import article, linking, long_article
from tests.server import Server, wait_for
from tests.service.operating import ON_ONE_STORE


@pytest.fixture(scope="module")
def server(new_store, usual):
    small = {"max_pending": 4, "max_uploads": 2, "job_pages": 2, "cache_max_bytes": 2_000_000}
    with Server(**new_store(), **usual, **small, converters=1, upload_timeout=4) as running:
        yield running


@pytest.fixture
def greedy(server):
    return server.new_account()


@pytest.fixture
def held(origin):
    """Pages below /held are not sent until this is set."""
    release = threading.Event()
    origin.handle("/held", lambda h: (release.wait(60), h.send(article())))
    yield release
    release.set()


def count(origin, prefix):
    return sum(path.startswith(prefix) for path in origin.paths)


def send(server, account, line, body=b"", length=None):
    """A request whose connection the test holds."""
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    head = (
        f"{line} HTTP/1.1\r\nHost: localhost\r\nX-API-Key: {account.key}\r\n"
        "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
        f"Content-Length: {length or len(body)}\r\n\r\n"
    )
    connection.sendall(head.encode() + body)
    return connection


def has_reply(connection):
    connection.setblocking(False)
    with contextlib.suppress(BlockingIOError):
        return bool(connection.recv(1, socket.MSG_PEEK))
    return False


def test_pending_requests(server, greedy, account, origin, held):
    with ThreadPoolExecutor() as pool:
        waiting = [pool.submit(greedy.fetch, f"{origin.url}/held?{n}") for n in range(4)]
        wait_for(lambda: count(origin, "/held") == 4)
        assert greedy.fetch(origin.add("/more")).json()["code"] == "CAPACITY_EXCEEDED"
        assert account.fetch(origin.add("/modest")).status_code == 200
        held.set()
        assert [reply.result().status_code for reply in waiting] == [200] * 4
    assert (greedy.used, account.used) == (4, 1)


@pytest.mark.parametrize("interface", ["query", "mcp"])
def test_work_is_dropped_when_its_callers_have_gone(server, greedy, origin, held, interface):
    def ask(url):
        if interface == "query":
            return send(server, greedy, f"GET /fetch?{urlencode({'url': url})}")
        call = {"name": "fetch", "arguments": {"url": url}}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        return send(server, greedy, "POST /mcp", json.dumps(message).encode())

    connections = [ask(f"{origin.url}/held?{n}") for n in range(4)]
    wait_for(lambda: count(origin, "/held") == 4)
    for connection in connections:
        connection.close()
    # Well before the site's timeout would have freed the slots.
    wait_for(lambda: greedy.fetch(origin.add("/next")).status_code == 200, 10)
    wait_for(lambda: greedy.used == 5)  # or hanging up would be a free way to make work


def test_shared_work_goes_on_for_the_caller_who_stays(server, greedy, origin, held):
    url, gone = f"{origin.url}/held", server.log.count("status=499")
    with ThreadPoolExecutor() as pool:
        with send(server, greedy, f"GET /fetch?{urlencode({'url': url})}"):
            wait_for(lambda: count(origin, "/held"))
            staying = pool.submit(greedy.fetch, url)
            wait_for(lambda: greedy.balance == 998)
        wait_for(lambda: server.log.count("status=499") > gone)
        held.set()
        assert staying.result().json()["title"] == "Tides" and origin.paths == ["/held"]


def test_converters(tmp_path, usual, origin):
    with Server(data_dir=tmp_path, **usual, converters=1) as server, ThreadPoolExecutor() as pool:
        greedy, modest = server.new_account(), server.new_account()
        greedy.fetch(origin.add("/warm"))
        (converter,) = server.family("converter")
        converter.suspend()
        waiting = [pool.submit(greedy.fetch, origin.add(f"/g{n}")) for n in range(3)]
        wait_for(lambda: count(origin, "/g") == 3)
        served = modest.fetch(origin.add("/modest")), [reply.done() for reply in waiting]
        converter.resume()
        assert (served[0].status_code, served[1]) == (200, [False] * 3)
        assert [reply.result().status_code for reply in waiting] == [200] * 3


def test_jobs_that_wait_hold_no_slot(greedy, account, origin):
    start = origin.add("/", linking("Home", *(f"/p{n}" for n in range(9))))
    asked = {"url": start, "delay": 60, "sitemap": "skip"}
    slow = [greedy.post("/v2/crawl", json=asked).json()["url"] for _ in range(6)]
    wait_for(lambda: all(greedy.get(url).json()["completed"] for url in slow))
    for caller in (account, greedy):
        job = caller.post("/v2/batch/scrape", json={"urls": [origin.add("/one")]}).json()["url"]
        wait_for(lambda: caller.get(job).json()["status"] == "completed")  # noqa: B023
    assert greedy.fetch(origin.add("/single")).status_code == 200
    assert [greedy.get(url).json()["status"] for url in slow] == ["scraping"] * 6
    for url in slow:
        greedy.delete(url)


def test_jobs_that_work_leave_a_slot(greedy, account, origin, held):
    urls = [f"{origin.url}/held?{n}" for n in range(8)]
    busy = greedy.post("/v2/batch/scrape", json={"urls": urls}).json()["url"]
    wait_for(lambda: count(origin, "/held") == 2)
    job = account.post("/v2/batch/scrape", json={"urls": [origin.add("/one")]}).json()["url"]
    wait_for(lambda: account.get(job).json()["status"] == "completed")
    assert count(origin, "/held") == 2
    held.set()
    wait_for(lambda: greedy.get(busy).json()["completed"] == 8)


def test_cursor_space(greedy, account, origin):
    def cursor(caller, name):
        url = origin.add(f"/{name}", long_article(name, 200))
        return caller.fetch(url, max=500).json()["next_cursor"]

    given = next(n for n in range(100) if not cursor(greedy, f"greedy{n}"))
    assert given > 5 and cursor(account, "modest")


@ON_ONE_STORE
def test_stalled_uploads(server, greedy, account):
    page = article(body=f"<p>Words.<!--{' ' * 200_000}-->").encode()
    stalled = [send(server, greedy, "POST /v1/convert/html", page[:1000], 10**6) for _ in range(6)]
    assert account.post("/v1/convert/html", content=page).status_code == 200
    assert not any(map(has_reply, stalled))
    wait_for(lambda: all(map(has_reply, stalled)))
    statuses = [connection.recv(12)[-3:] for connection in stalled]
    assert b"408" in statuses and set(statuses) <= {b"408", b"503"} and greedy.used == 0


def test_an_upload_is_refused_before_it_is_read(server):
    with send(server, server.new_account(0), "POST /v1/convert/html", b"<p>", 10**6) as connection:
        assert connection.recv(12).endswith(b"402")


def test_a_call_that_runs_out_of_its_own_time_is_paid_for(greedy, origin, held):
    reply = greedy.post("/v2/scrape", json={"url": f"{origin.url}/held", "timeout": 300})
    assert (reply.json()["code"], greedy.used) == ("UPSTREAM_ERROR", 1)


def test_several_pages_of_one_call_take_exactly_the_credits_that_there_are(server, origin):
    account, urls = server.new_account(2), [origin.add(f"/{n}") for n in range(4)]
    reply = account.post("/extract", json={"urls": urls}).json()
    assert (len(reply["results"]), len(reply["failed_results"]), account.used) == (2, 2, 2)


def test_hanging_up_on_a_crawl_costs_only_the_pages_that_were_read(server, greedy, origin):
    origin.add("/robots.txt", "User-agent: *\nCrawl-delay: 20", content_type="text/plain")
    start = origin.add("/many", linking("Many", *(f"/p{n}" for n in range(9))))
    with send(server, greedy, f"GET /crawl?{urlencode({'url': start, 'limit': 3})}"):
        wait_for(lambda: greedy.balance == 996)
    wait_for(lambda: greedy.used == 1, 10)


def test_a_long_reply_is_written_in_slices():
    lists = {"none": [], "data": [{"markdown": 'a "é"'}, [1]]}
    reply = asyncio.run(long_json_reply({"success": True}, **lists))
    assert json.loads(reply.body) == {"success": True, **lists}
    assert lets_others_run(long_json_reply({"success": True}, **lists))
