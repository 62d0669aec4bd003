"""What follows a job as it runs: its webhook, and Firecrawl's watchers."""

import asyncio
import hashlib
import hmac
import json
import threading
import time
from types import SimpleNamespace

import pytest
from firecrawl import AsyncFirecrawl, Firecrawl
from firecrawl.v2.types import WebhookConfig
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

from plainpage import Settings
from plainpage.server.http.dialects.firecrawl import webhooks
from tests.origin import Origin, linking
from tests.server import Server, at_once, wait_for, with_store
from tests.service.operating import TOKEN, Operator


class Receiver(Origin):
    """`answer` takes an event, and gives the status to answer it with."""

    def hook(self, answer=lambda event: 200, **headers):
        heard = []

        def reply(handler):
            body = handler.rfile.read(int(handler.headers["Content-Length"]))
            heard.append(json.loads(body) | {"raw": body, "headers": handler.headers})
            handler.send("the receiver's own words", answer(heard[-1]), **headers)

        return self.handle(f"/hush{len(self.replies)}", reply), heard


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as listener:
        yield listener


@pytest.fixture(scope="module")
def reach(usual, receiver):
    return usual | {"allow": f"{usual['allow']},{receiver.authority}", "admin_token": TOKEN}


@pytest.fixture(scope="module")
def settings(new_store, reach):
    return new_store() | reach


@pytest.fixture(scope="module")
def server(settings):
    with Server(**settings) as running:
        yield running


@pytest.fixture
def sdk(server, account):
    return Firecrawl(api_key=account.key, api_url=server.url)


def pages(origin, names="ab"):
    return [origin.add(f"/{name}", linking(name)) for name in names]


def start(account, urls, webhook=None):
    reply = account.post("/v2/batch/scrape", json={"urls": urls, "webhook": webhook})
    return reply.json()["url"]


def kinds(heard):
    return [event["type"].partition(".")[2] for event in heard]


def ended(heard):
    wait_for(lambda: {"completed", "failed"} & {*kinds(heard)})
    return kinds(heard)


def sql(settings, statement, job):
    def transaction():
        return (yield f"{statement} WHERE id = $1 RETURNING webhook, tries, due", job[-36:])

    return with_store(Settings(**settings), lambda store: store.records.run(transaction()))[0]


def skip_pauses(settings, job):
    """Makes each retry due at once, until the webhook is over. Returns the pauses in minutes."""
    pauses = []

    def is_over():
        webhook, _, due = sql(settings, "UPDATE jobs SET tries = tries", job)
        if due - time.time() > 50:  # a lease is shorter
            pauses.append(round((due - time.time()) / 60))
            sql(settings, "UPDATE jobs SET due = 0", job)
        return webhook is None

    wait_for(is_over)
    return pauses


def test_a_crawl_tells_of_each_event_in_order_and_signs_it(
    sdk, account, origin, receiver, server, settings
):
    url, heard = receiver.hook()
    pages(origin)
    webhook = {"url": url, "headers": {"Authorization": "opensesame", "content-type": "a/b"}}
    home = origin.add("/", linking("home", "/a", "/b"))
    job = sdk.start_crawl(home, webhook=webhook | {"metadata": {"who": "ada"}}).id
    assert ended(heard) == ["started", "page", "page", "page", "completed"]
    assert [e["data"][0]["metadata"]["title"] for e in heard[1:-1]] == ["home", "a", "b"]
    assert len({event["webhookId"] for event in heard}) == 5 and account.used == 3
    secret = hashlib.sha256(f"webhook:{account.key}".encode()).hexdigest()
    for event in heard:
        assert event["type"].startswith("crawl.") and event["success"] is True
        assert (event["id"], event["metadata"]) == (job, {"who": "ada"})
        signature = hmac.new(secret.encode(), event["raw"], "sha256").hexdigest()
        assert event["headers"]["X-Firecrawl-Signature"] == f"sha256={signature}"
        assert event["headers"].get_all("Content-Type") == ["application/json"]
        assert event["headers"]["Authorization"] == "opensesame"
    assert all("Authorization" not in request.headers for request in origin.requests)
    assert skip_pauses(settings, job) == []
    assert not any(word in server.log for word in ("opensesame", "hush", secret, account.key))
    if folder := settings.get("data_dir"):
        wait_for(lambda: not any(b"opensesame" in file.read_bytes() for file in folder.iterdir()))


def test_only_the_events_asked_for_and_why_a_job_failed(sdk, server, origin, receiver):
    url, heard = receiver.hook()
    sdk.start_batch_scrape(pages(origin), webhook=WebhookConfig(url=url, events=["completed"]))
    assert ended(heard) == ["completed"] and heard[0]["type"] == "batch_scrape.completed"
    url, heard = receiver.hook()
    start(server.new_account(1), pages(origin), url)
    assert ended(heard) == ["started", "page", "failed"]
    assert heard[-1]["success"] is False and "credits" in heard[-1]["error"]


def test_retries_keep_the_order_and_what_is_given_up_is_counted(
    account, origin, receiver, settings
):
    statuses = iter([500, 200])
    url, heard = receiver.hook(lambda event: next(statuses, 400 if event["data"] else 200))
    job = start(account, pages(origin), url)
    wait_for(lambda: account.get(job).json()["status"] == "completed")  # so both pages wait
    assert skip_pauses(settings, job) == [1, 1, 5, 15]
    assert kinds(heard) == ["started"] * 2 + ["page"] * 5 + ["completed"]
    assert heard[0]["raw"] == heard[1]["raw"] and account.used == 2
    assert "webhook: 2" in heard[-1]["warning"] == account.get(job).json()["warning"]
    assert "own words" not in account.get(job).text


def test_nothing_reaches_a_forbidden_listener(account, origin, receiver, forbidden, settings):
    target, urls = forbidden.add("/"), pages(origin, "a")
    refusal = account.post("/v2/batch/scrape", json={"urls": urls, "webhook": target}).json()
    assert refusal["code"] == "INVALID_PARAM" and refusal["error"].startswith("webhook")
    for status in (302, 307):
        url, heard = receiver.hook(lambda event, status=status: status, location=target)
        job = start(account, urls, {"url": url, "events": ["completed"]})
        skip_pauses(settings, job)
        assert len(heard) == 4 and "webhook: 1" in account.get(job).json()["warning"]
    # As if the operator had narrowed the guard since the job began.
    url, heard = receiver.hook(lambda event: 500)
    job = start(account, urls, {"url": url, "events": ["completed"]})
    wait_for(lambda: sql(settings, "UPDATE jobs SET tries = tries", job)[1])
    sql(settings, f"UPDATE jobs SET webhook = replace(webhook, '{url}', '{target}')", job)
    skip_pauses(settings, job)
    assert (len(heard), forbidden.connections) == (1, 0)


def test_the_keys_domains_hold_at_each_delivery(server, origin, receiver, settings):
    operator, (url, heard) = Operator(server), receiver.hook(lambda event: 500)
    account = operator.new_account(domains=[origin.authority, receiver.authority])
    job = start(account, urls := pages(origin), url)
    wait_for(lambda: heard)
    operator.change(account, domains=[origin.authority])
    skip_pauses(settings, job)
    assert len(heard) == 1 and "webhook: 4" in account.get(job).json()["warning"]
    assert account.post("/v2/batch/scrape", json={"urls": urls, "webhook": url}).status_code == 400


@pytest.mark.parametrize(
    "wrong",
    [
        {"headers": {"Host": "a"}},
        {"headers": {"A": "b\r\nC: d"}},
        {"metadata": {"a": "b" * 20_000}},
        {"events": ["crawl.page"]},
        {"url": "ftp://a.example"},
    ],
)
def test_a_bad_webhook_starts_no_job(account, origin, receiver, wrong):
    body = {"url": origin.add("/"), "webhook": {"url": receiver.url} | wrong}
    reply = account.post("/v2/crawl", json=body)
    assert reply.status_code == 400 and reply.json()["error"].startswith("webhook")


def test_a_slow_receiver_delays_no_job_and_no_other_key(server, account, origin, receiver):
    done = threading.Event()
    slow, held = receiver.hook(lambda event: done.wait(60) and 200)
    jobs = [start(account, pages(origin), slow) for _ in range(10)]
    wait_for(lambda: all(account.get(job).json()["status"] == "completed" for job in jobs))
    wait_for(lambda: len(held) >= 8)
    url, heard = receiver.hook()
    start(server.new_account(), pages(origin), url)
    assert ended(heard)[-1] == "completed" and {*kinds(held)} == {"started"}
    done.set()
    wait_for(lambda: kinds(held).count("completed") == 10)


def test_the_hosts_limit_holds(tmp_path, reach, origin, receiver):
    url, heard = receiver.hook()
    with Server(data_dir=tmp_path, **reach | {"host_rate": 2}) as server:
        began = time.time()
        job = start(server.account(None), pages(origin, "a"), url)
        wait_for(lambda: heard and server.account(None).get(job).json()["status"] == "completed")
        time.sleep(0.6)  # longer than the store ever goes unasked
        minutes = time.time() // 60 - began // 60 + 1
        assert len(heard) + len(origin.paths) <= 2 * minutes
        assert sql({"data_dir": tmp_path}, "UPDATE jobs SET tries = tries", job)[1] == 0
    assert "X-Firecrawl-Signature" not in heard[0]["headers"]  # there is no key to sign with


def test_a_store_that_takes_no_writes_is_not_asked_more_often(tmp_path, monkeypatch):
    pauses = []

    async def always_due(records):
        return [0]

    async def work(store):
        async def sleep(seconds):
            pauses.append(seconds)
            if len(pauses) == 2:
                raise asyncio.CancelledError
            store.records.health.report("The disk is full.", "")

        monkeypatch.setattr(
            webhooks, "asyncio", SimpleNamespace(sleep=sleep, gather=asyncio.gather)
        )
        with pytest.raises(asyncio.CancelledError):
            await webhooks.deliver_webhooks(SimpleNamespace(store=store, settings=settings))

    settings = Settings(data_dir=tmp_path)
    monkeypatch.setattr(webhooks.jobs, "keys_with_events", always_due)
    with_store(settings, work)
    assert pauses == [webhooks._BUSY_POLL_SECONDS, webhooks._IDLE_POLL_SECONDS]


def test_kill_9_with_webhooks_pending(new_store, reach, origin, receiver):
    settings, killed = new_store() | reach | {"job_lease_seconds": 2}, threading.Event()
    url, heard = receiver.hook(lambda event: 200 if len(heard) < 3 or killed.wait(60) else 500)
    urls = pages(origin, "abcdefgh")
    origin.handle("/f", lambda handler: (killed.wait(60), handler.send(linking("f"))))
    with Server(**settings) as doomed:
        key = doomed.new_account(100).key
        job = start(doomed.account(key), urls, url)
        wait_for(lambda: len(heard) == 3)
        doomed.kill()
    killed.set()
    sql(settings, "UPDATE jobs SET due = due - 10", job)  # most of the lease
    with Server(**settings) as server:
        account = server.account(key)
        assert ended(heard) == ["started"] + ["page"] * 9 + ["completed"]
        assert "".join(e["data"][0]["metadata"]["title"] for e in heard[1:-1]) == "abbcdefgh"
        assert heard[2]["webhookId"] == heard[3]["webhookId"]
        assert (account.used, account.balance) == (8, 92)


def held_batch(account, origin):
    """Its last page waits for the event."""
    urls, opened = pages(origin, "abc"), threading.Event()
    origin.handle("/c", lambda handler: (opened.wait(60), handler.send(linking("c"))))
    return start(account, urls), opened


def test_the_watcher_fires_each_document_once(sdk, account, origin):
    job, opened = held_batch(account, origin)
    watcher, titles, ends = sdk.watcher(job[-36:], kind="batch"), [], []
    watcher.add_event_listener("document", lambda e: titles.append(e["data"]["metadata"]["title"]))
    watcher.add_event_listener("done", ends.append)
    watcher.start()
    wait_for(lambda: len(titles) == 2)
    opened.set()
    wait_for(lambda: ends)
    assert titles == ["a", "b", "c"] and len(ends[0]["data"]) == account.used == 3


@pytest.mark.parametrize("end", ["completed", "cancelled", "failed"])
def test_the_asynchronous_watcher_sees_the_end(server, origin, end):
    account = server.new_account(2 if end == "failed" else 3)
    job, opened = held_batch(account, origin)

    async def watch():
        client, seen = AsyncFirecrawl(api_key=account.key, api_url=server.url), []
        async for snapshot in client.watcher(job[-36:], kind="batch"):
            seen.append(snapshot)
            if len(seen) == 3:
                account.delete(job) if end == "cancelled" else opened.set()
        return seen[-1]

    (last,) = at_once(1, lambda _: asyncio.run(watch()))
    opened.set()
    assert last.status == end and len(last.data) == (3 if end == "completed" else 0)
    wait_for(lambda: "route=/v2/batch/scrape status=101" in server.log)
    assert "Traceback" not in server.log


def refusal(url, **headers):
    with pytest.raises(InvalidStatus) as failure:
        connect(url.replace("http", "ws", 1), additional_headers=headers, proxy=None)
    return failure.value.response.status_code, json.loads(failure.value.response.body)["code"]


def test_a_watcher_needs_the_jobs_own_key(server, origin):
    operator = Operator(server)
    account = operator.new_account()
    job, opened = held_batch(account, origin)
    assert refusal(job) == (401, "UNAUTHORIZED")
    assert refusal(job, Authorization=f"Bearer {server.new_account().key}") == (404, "NOT_FOUND")
    # The JavaScript SDK sends its key as the subprotocol.
    with connect(job.replace("http", "ws", 1), subprotocols=[account.key], proxy=None) as socket:
        assert json.loads(socket.recv())["type"] == "catchup"
        operator.delete(account.path)
        last = json.loads(list(socket)[-1])
    opened.set()
    assert last["type"] == "error" and "revoked" in last["error"]


def test_watchers_on_a_keyless_server_that_stops(tmp_path, reach, origin):
    with Server(data_dir=tmp_path, **reach) as server:
        job = start(server.account(None), pages(origin))
        assert refusal(job, Origin="https://page.example") == (403, "FORBIDDEN")
        with connect(job.replace("http", "ws", 1), proxy=None) as socket:
            assert json.loads(list(socket)[-1])["type"] == "done"
        # One watcher leaves, and another is still there when the server stops.
        job, opened = held_batch(server.account(None), origin)
        with connect(job.replace("http", "ws", 1), proxy=None) as leaving:
            leaving.recv()
        wait_for(lambda: "status=499" in server.log)
        with connect(job.replace("http", "ws", 1), proxy=None) as staying:
            server.process.terminate()
            with pytest.raises(ConnectionClosedError, match="1012"):
                list(staying)
    opened.set()
    assert "Traceback" not in server.log and "too long" not in server.log
