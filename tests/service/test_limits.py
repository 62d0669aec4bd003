"""Credits, rates and capacity are exact, and survive what goes wrong."""

import contextlib
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.origin import article, long_article
from tests.proxy import Proxy
from tests.server import Server, at_once, wait_for


@pytest.fixture(scope="module")
def proxy(shared_origin):
    with Proxy(shared_origin) as running:
        yield running


@pytest.fixture(scope="module")
def keyless(tmp_path_factory, usual, proxy):
    settings = {"data_dir": tmp_path_factory.mktemp("store"), "routes": f"direct,{proxy.url}"}
    with Server(**settings, **usual, convert_timeout=5) as running:
        yield running


def only_converter(server, origin):
    """The one that will get the next page."""
    for converter in server.family("converter")[1:]:
        converter.kill()
    wait_for(lambda: len(server.family("converter")) <= 1)
    assert server.account(None).fetch(origin.add("/warm"), fresh=True).status_code == 200
    (converter,) = server.family("converter")
    return converter


def within_one_minute(needed=12):
    if (left := 60 - time.time() % 60) < needed:
        time.sleep(left)


def held_page(origin, path="/held"):
    """A page that is not sent until the test sets the event."""
    release = threading.Event()
    return origin.handle(path, lambda h: (release.wait(60), h.send(article()))), release


def test_100_credits_give_exactly_100_answers(server, origin):
    account = server.new_account(100)
    origin.add("/")
    statuses = at_once(200, lambda n: account.fetch(f"{origin.url}/?{n}").status_code)
    assert Counter(statuses) == {200: 100, 402: 100}
    assert (account.balance, account.used, len(origin.requests)) == (0, 100, 100)


def test_the_key_and_host_limits(new_store, usual, origin):
    rates = {"key_rate_minute": 8, "host_rate": 3}
    with Server("--workers", 2, **new_store(), **usual | rates) as server:
        first, second, third = (server.new_account() for _ in range(3))
        url = origin.add("/")
        within_one_minute()
        first.fetch(url)
        replies = at_once(12, lambda _: first.fetch(url))
        assert Counter(r.json().get("code") for r in replies) == {None: 7, "KEY_RATE_LIMITED": 5}
        assert all(0 < int(r.headers["Retry-After"]) <= 60 for r in replies if r.status_code == 429)
        assert first.used == 8

        assert [second.fetch(f"{url}?{n}").status_code for n in (1, 2)] == [200, 200]
        refused = second.fetch(f"{url}?3")
        assert (refused.json()["code"], refused.headers["Retry-After"]) == (
            "DOMAIN_RATE_LIMITED",
            "60",
        )
        assert second.used == 2
        assert (second.fetch(f"{url}?3").status_code, second.used) == (429, 3)
        assert second.fetch(f"{url}?1").json()["cached"]
        assert (third.fetch(url).status_code, third.used) == (429, 0)
        assert len(origin.requests) == 3


def test_kill_9_under_load_loses_no_credit(new_store, usual, origin):
    url, answered, store = origin.add("/"), [], new_store()
    with Server("--workers", 2, **store, **usual) as server:
        account = server.new_account(5000)

        def hammer(worker):
            with contextlib.suppress(httpx.TransportError):
                for n in range(500):
                    answered.append(account.fetch(f"{url}?{worker}-{n}").status_code)

        with ThreadPoolExecutor(8) as pool:
            pool.map(hammer, range(8))
            wait_for(lambda: len(answered) > 100)
            server.kill()
    restarted = Server(**store, **usual)
    restarted.port, restarted.url = server.port, server.url
    with restarted:
        assert account.balance + account.used == 5000
        assert answered.count(200) <= account.used <= len(answered) + 8


def test_capacity_is_a_quick_free_refusal_and_sigterm_finishes_requests(new_store, usual, origin):
    with Server(**new_store(), **usual, max_pending=1) as server, ThreadPoolExecutor() as pool:
        account, cached = server.new_account(), origin.add("/cached")
        account.fetch(cached)
        held, release = held_page(origin)
        waiting = pool.submit(account.fetch, held)
        wait_for(lambda: "/held" in origin.paths)
        refused = account.fetch(origin.add("/other"))
        assert (refused.status_code, refused.json()["code"]) == (503, "CAPACITY_EXCEEDED")
        assert account.fetch(cached).json()["cached"] and account.used == 3
        family = server.family()
        server.process.terminate()
        time.sleep(0.5)
        release.set()
        assert waiting.result().json()["title"] == "Tides"
    assert not any(process.is_running() for process in family)


@pytest.mark.parametrize(
    ("path", "said"), [("/hang", "more than 5 seconds"), ("/crash", "crashed")]
)
def test_a_converter_that_hangs_or_crashes_costs_one_error(keyless, origin, path, said):
    account, converter = keyless.account(None), only_converter(keyless, origin)
    with ThreadPoolExecutor() as pool:
        converter.suspend()
        doomed = pool.submit(account.fetch, origin.add(path))
        wait_for(lambda: path in origin.paths)
        time.sleep(0.5)
        assert account.fetch(origin.add(f"{path}-neighbour")).status_code == 200
        if path == "/crash":
            converter.send_signal(signal.SIGSEGV)
            converter.resume()
        reply = doomed.result().json()
    assert reply["code"] == "CONVERSION_FAILED" and said in reply["error"]
    wait_for(lambda: converter not in keyless.family("converter"))


def test_a_converter_that_is_killed_from_outside_costs_nothing(keyless, origin):
    converter = only_converter(keyless, origin)
    with ThreadPoolExecutor() as pool:
        converter.suspend()
        waiting = pool.submit(keyless.account(None).fetch, origin.add("/page"))
        wait_for(lambda: "/page" in origin.paths)
        time.sleep(0.3)
        converter.kill()
        assert waiting.result().json()["title"] == "Tides"


def test_the_cache_and_cursors_expire(new_store, usual, origin):
    with Server(**new_store(), **usual, cache_seconds=0.3, cursor_seconds=0.3) as server:
        account, url = server.account(None), origin.add("/", long_article())
        cursor = account.fetch(url, max=500).json()["next_cursor"]
        time.sleep(0.7)
        assert "expired" in account.fetch(url, cursor=cursor).json()["error"]
        assert not account.fetch(url).json()["cached"]


def test_block_patterns_try_each_route_in_turn(keyless, proxy, origin):
    account = keyless.account(None)
    url = origin.handle(
        "/", lambda h: h.send(article("Open" if proxy.requests else "Subscribe NOW"))
    )
    assert "Subscribe" in account.get(f"/md/{url}").text
    passed = account.get(f"/md/{url}", headers={"X-Block-Patterns": "x1, subscribe now"})
    assert "Open" in passed.text
    blocked = account.get(f"/html/{url}", headers={"X-Block-Patterns": "harbour"})
    assert blocked.json()["error"]["code"] == "UPSTREAM_BLOCKED"
    assert len({request.headers["User-Agent"] for request in origin.requests}) == 1


def test_two_servers_on_one_postgres(postgres, usual, origin):
    settings = usual | {"database_url": postgres.new_database()}
    with Server(**settings) as one, Server(**settings) as other:
        first = one.new_account(100)
        both = [first, other.account(first.key)]
        url = origin.add("/", long_article())
        replies = at_once(200, lambda n: both[n % 2].fetch(url, max=500))
        assert Counter(reply.status_code for reply in replies) == {200: 100, 402: 100}
        cursor = next(r for r in replies[::2] if r.status_code == 200).json()["next_cursor"]
        assert both[1].fetch(url, cursor=cursor).json()["content"].startswith("## Part")
        assert origin.paths == ["/"]

        account = one.new_account(10)
        postgres.stop()
        try:
            down = account.fetch(url)
            assert (down.status_code, down.json()["code"]) == (503, "SERVICE_UNAVAILABLE")
            assert account.get("/healthz").status_code == 503
        finally:
            postgres.start()
        assert account.fetch(url).status_code == 200 and account.used == 1
