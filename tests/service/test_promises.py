"""No key can fill the disk or the memory, and the cache serves nothing that it should not."""

import gzip
import os
import resource
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from markdown_it import MarkdownIt

from plainpage import Settings
from tests.origin import PROSE, Origin, article, linking, long_article
from tests.server import Server, at_once, wait_for, with_store
from tests.service.operating import ON_ONE_STORE, TOKEN, Operator

COOKIE = {"X-Site-Cookie": "pass=opensesame"}
JOB_BYTES = 9_000_000


@pytest.fixture(scope="module")
def unvisited():
    """No pooled connection leads to it."""
    with Origin() as listener:
        yield listener


@pytest.fixture(scope="module")
def settings(new_store, usual, unvisited):
    usual = usual | {"allow": f"{usual['allow']},{unvisited.authority}"}
    limits = {"converters": 1, "convert_timeout": 3, "job_max_bytes": JOB_BYTES}
    return new_store() | usual | limits | {"forward_headers": True, "admin_token": TOKEN}


@pytest.fixture(scope="module")
def server(settings):
    with Server(**settings) as running:
        yield running


@pytest.fixture
def gate(origin):
    """Holds `/held` until the test ends."""
    opened = threading.Event()
    origin.handle("/held", lambda handler: opened.wait(60))
    yield
    opened.set()


def batch(account, urls, **fields):
    return account.post("/v2/batch/scrape", json={"urls": urls, **fields})


def finished(account, started):
    url = started.json()["url"] + "?after=1000"  # without its documents
    return wait_for(lambda: (job := account.get(url).json())["status"] != "scraping" and job, 120)


def stored(settings, sql):
    return with_store(Settings(**settings), lambda store: store.records.read(sql))[0][0] or 0


def long_urls(origin):
    return [f"{origin.url}/held?{n:01000}" for n in range(990)]


def test_cancelled_batches_leave_next_to_nothing(server, settings, origin, gate):
    account, size = server.new_account(1), "SELECT sum(length(request)) FROM jobs"
    before = stored(settings, size)
    for _ in range(12):
        started = batch(account, long_urls(origin), maxConcurrency=1)
        assert account.delete(started.json()["url"]).json()["status"] == "cancelled"
    assert stored(settings, size) - before < 1000


def test_unfinished_jobs_are_bounded_and_revoking_frees_them(server, settings, origin, gate):
    operator = Operator(server)
    greedy, other = operator.new_account(1), operator.new_account(5)
    kept = batch(other, [origin.add("/")])
    replies = [batch(greedy, long_urls(origin), maxConcurrency=1) for _ in range(10)]
    assert [reply.status_code for reply in replies] == [200] * 8 + [503] * 2
    assert "no room" in replies[-1].json()["error"]
    assert finished(other, batch(other, [origin.add("/")]))["completed"] == 1

    operator.delete(greedy.path)
    key_id = int(greedy.path.rpartition("/")[2])
    assert stored(settings, f"SELECT count(*) FROM jobs WHERE key_id = {key_id}") == 0
    assert finished(other, kept)["completed"] == 1


def test_a_job_stops_where_its_key_has_no_room_and_ended_jobs_count(server, origin):
    account = server.new_account(100)
    origin.handle("/", lambda h: h.send(f"<!-- {os.urandom(2_000_000).hex()} --><p>{PROSE}"))
    urls = [f"{origin.url}/?{n}" for n in range(5)]
    job = finished(account, batch(account, urls, formats=["rawHtml"], maxConcurrency=1))
    assert (job["status"], job["completed"], account.used) == ("failed", 3, 3)
    assert "no room" in job["error"]
    assert finished(account, batch(account, urls[:1], formats=["rawHtml"]))["completed"] == 0


def test_a_job_with_failed_pages_says_so(account, origin):
    urls = [origin.add("/a", linking("a")), origin.add("/b", status=500)]
    job = finished(account, batch(account, urls))
    assert (job["status"], job["total"], job["completed"], job["failed"]) == ("completed", 2, 1, 1)
    assert "could not be read: 1" in job["warning"]


@ON_ONE_STORE
def test_a_page_of_a_job_waits_for_a_converter(server, account, origin):
    """The converter gets no processor for longer than any other request would wait."""
    account.fetch(origin.add("/warm"))
    urls = [origin.add(f"/{name}", linking(name)) for name in "abcd"]
    converters = server.family("converter_process")
    for converter in converters:
        converter.suspend()
    try:
        started = batch(account, urls)
        wait_for(lambda: "/d" in origin.paths)
        time.sleep(11)  # two more tries, as after a refusal, would also be over
    finally:
        for converter in converters:
            converter.resume()
    job = finished(account, started)
    assert (job["completed"], job["failed"], job["warning"]) == (4, 0, None)


@pytest.mark.parametrize("encoding", ["identity", "gzip"])
def test_waiting_downloads_are_bounded_in_bytes(tmp_path, usual, origin, encoding):
    junk = bytes(9_000_000)  # which a converter refuses at a glance
    body = gzip.compress(junk, 1) if encoding == "gzip" else junk
    origin.add("/", body, content_encoding=encoding)
    with Server(data_dir=tmp_path, **usual, converters=1, convert_timeout=120) as server:
        account, worker = server.account(None), psutil.Process(server.process.pid)
        account.fetch(origin.add("/warm"))
        before, (converter,) = worker.memory_info().rss, server.family("converter_process")
        converter.suspend()
        with ThreadPoolExecutor(1) as pool:
            replies = pool.submit(at_once, 30, lambda n: account.fetch(f"{origin.url}/?{n}"))
            try:
                wait_for(lambda: len(origin.paths) == 31)
                wait_for(lambda: worker.cpu_percent(interval=0.5) < 2)
                grown = worker.memory_info().rss - before
            finally:
                converter.resume()
    assert {reply.json()["code"] for reply in replies.result()} == {"CONTENT_TYPE_NOT_ALLOWED"}
    assert grown < 130_000_000, f"{grown:,} bytes, of 270 MB for all of them"


def test_a_private_pages_cursor_needs_the_same_headers(account, origin):
    asked = {"url": origin.add("/", long_article()), "max": 500}
    asked["cursor"] = account.get("/fetch", params=asked, headers=COOKIE).json()["next_cursor"]
    for others in ({}, {"X-Site-Cookie": "pass=guess"}):
        assert (
            account.get("/fetch", params=asked, headers=others).json()["code"] == "INVALID_CURSOR"
        )
    assert "entry number" in account.get("/fetch", params=asked, headers=COOKIE).json()["content"]


@pytest.mark.parametrize(
    ("headers", "control", "is_cached"),
    [(COOKIE, "private, No-Store", False), (COOKIE, "private", True), ({}, "no-store", True)],
)
def test_a_private_page_may_forbid_storing(account, origin, headers, control, is_cached):
    url = origin.add("/", cache_control=control)
    replies = [account.get("/fetch", params={"url": url}, headers=headers).json() for _ in "ab"]
    assert [reply["cached"] for reply in replies] == [False, is_cached]
    assert len(origin.paths) == 2 - is_cached


@pytest.mark.parametrize(("status", "is_kept"), [(410, False), (404, False), (500, True)])
def test_a_page_that_has_gone_leaves_the_cache(account, origin, status, is_kept):
    account.fetch(url := origin.add("/"))
    origin.add("/", status=status)
    assert account.fetch(url, fresh=True).json()["status_code"] == status
    assert account.fetch(url).json()["success"] == is_kept


def test_the_cache_does_not_stick_on_a_maintenance_pages_date(account, origin):
    url = origin.add("/", article("Back soon"), last_modified="Tue, 01 Sep 2020 10:00:00 GMT")
    assert account.fetch(url).json()["title"] == "Back soon"

    def restored(handler):
        if handler.headers["If-Modified-Since"]:
            return handler.send(status=304, content_type=None)
        return handler.send(article("Tides"), last_modified="Mon, 06 Jan 2020 10:00:00 GMT")

    origin.handle("/", restored)
    renewed = account.post("/v2/scrape", json={"url": url, "maxAge": 1}).json()
    assert renewed["data"]["metadata"]["title"] == account.fetch(url).json()["title"] == "Tides"


def test_a_jina_title_stays_text(account, origin):
    words = "1. ![x](//a.example/i.png) &lt;img src=x&gt; *y*"
    url = origin.add("/", article(words))
    title = account.get(f"/{url}").text.partition("\n")[0]
    assert MarkdownIt().render(title) == f"<p>Title: {words}</p>\n"


def test_warnings_keep_their_codes_in_the_cache(account, origin):
    url = origin.add("/", long_article())
    for is_cached in (False, True):
        reply = account.fetch(url, focus="zebra", sitemap=1).json()
        assert reply["cached"] == is_cached and len(reply["warnings"]) == 2
        assert reply["warning_codes"] == ["FOCUS_UNMATCHED", "OPTION_IGNORED"]
    bare = account.get(f"/md/{url}", headers={"X-Focus": "zebra"})
    assert bare.headers["X-Warning-Codes"] == "FOCUS_UNMATCHED"


def test_running_out_of_files_is_our_failure_and_free(server, account, origin, unvisited):
    worker, url = psutil.Process(server.process.pid), unvisited.add("/")
    limits = worker.rlimit(resource.RLIMIT_NOFILE)
    with httpx.Client(base_url=server.url, headers=account.headers, timeout=60) as kept_open:
        kept_open.get("/fetch", params={"url": origin.add("/")})
        worker.rlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
        try:
            refused = kept_open.get("/fetch", params={"url": url}).json()
        finally:
            worker.rlimit(resource.RLIMIT_NOFILE, limits)
    assert refused["code"] == "SERVICE_UNAVAILABLE" and "open connections" in refused["error"]
    assert account.used == 1 and account.fetch(url).json()["success"]


@ON_ONE_STORE
def test_serving_is_logged_only_once_it_is(settings):
    class Announced(Server):
        def _answers(self):
            return "Serving on" in self.log

    with Announced(**settings) as server:
        socket.create_connection(("127.0.0.1", server.port)).close()


def test_a_crawl_whose_sign_in_ends_fails_and_checking_is_free(account, origin):
    def member(title, *links):
        def reply(handler):
            if "/b" in origin.paths:
                return handler.send("Sign in", 401)
            return handler.send(linking(title, *links))

        return reply

    url = origin.handle("/", member("Home", "/a", "/b", "/c"))
    for name in "abc":
        origin.handle(f"/{name}", member(name))
    body = {"url": url, "maxConcurrency": 1, "scrapeOptions": {"headers": {"Cookie": "a=b"}}}
    job = finished(account, account.post("/v2/crawl", json=body))
    assert (job["status"], job["completed"], account.used) == ("failed", 2, 2)
    assert "sign-in" in job["error"] and "/c" not in origin.paths
