"""SIGTERM, and clients that keep the server waiting.

That the server ends at all is the proof: what it waits for here would never happen.
"""

import asyncio
import signal
import socket
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import psutil
import pytest
import uvicorn

from plainpage import Settings
from plainpage.server.http import connections
from plainpage.server.http import server as serving
from tests.origin import article
from tests.postgres import query
from tests.server import Server, at_once, wait_for, with_store

PATIENT = dict.fromkeys(
    ("timeout", "convert_timeout", "job_lease_seconds", "shutdown_seconds"), 3600
)
UPLOAD = b"POST /convert HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000\r\n\r\n<p>"


def connect(server, sending=b""):
    client = socket.create_connection(("127.0.0.1", server.port))
    client.sendall(sending)
    return client


def have_ended(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return wait_for(lambda: not any(map(is_alive, processes)))


def refuses(server):
    try:
        connect(server).close()
    except ConnectionError:
        return True


@pytest.fixture
def gate():
    """Holds the origin's replies until it is set."""
    event = threading.Event()
    yield event
    event.set()


def test_requests_finish_and_stalled_clients_are_not_waited_for(tmp_path, usual, origin, gate):
    slow = origin.handle("/slow", lambda handler: gate.wait() and handler.send(article()))
    with (
        Server("--workers", 2, data_dir=tmp_path, **usual, **PATIENT) as server,
        ThreadPoolExecutor() as pool,
        connect(server),
        connect(server, b"GET /healthz HTTP/1.1\r\nHost: local"),
        connect(server, b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"),
        connect(server, UPLOAD),
    ):
        reading = pool.submit(server.account(None).fetch, slow)
        wait_for(lambda: origin.paths)
        family = server.family()
        server.process.terminate()
        wait_for(lambda: refuses(server))
        gate.set()
        assert reading.result().status_code == 200
        assert server.process.wait(60) == 0 and have_ended(family)


def test_what_cannot_finish_is_told_so_and_jobs_are_handed_back(tmp_path, usual, origin, gate):
    stuck = origin.handle("/stuck", lambda handler: gate.wait())
    origin.handle("/job", lambda handler: gate.wait())
    with (
        Server(data_dir=tmp_path, **usual, **PATIENT | {"shutdown_seconds": 4}) as server,
        ThreadPoolExecutor() as pool,
    ):
        account = server.new_account()
        account.fetch(origin.add("/warm"))
        (converter,) = server.family("converter")
        converter.send_signal(signal.SIGSTOP)
        account.post("/v2/batch/scrape", json={"urls": [f"{origin.url}/job"]})
        readings = [pool.submit(account.fetch, url) for url in (stuck, origin.add("/hung"))]
        wait_for(lambda: {"/stuck", "/job", "/hung"} <= set(origin.paths))
        server.process.terminate()
        for reading in readings:
            reply = reading.result()
            assert reply.status_code == 503 and "stopping" in reply.json()["error"]
        server.process.wait(60)
        assert have_ended([converter]) and "Traceback" not in server.log
    held = "SELECT lease_until - expires + 86400 < 600 FROM jobs"
    assert with_store(Settings(data_dir=tmp_path), lambda s: s.records.read(held)) == [(1,)]


def test_a_worker_is_replaced_during_an_outage_and_killed_if_it_hangs(postgres):
    url = postgres.new_database()
    cluster, _, name = url.rpartition("/")
    with Server("--workers", 2, database_url=url, shutdown_seconds=1) as server:
        query(f"{cluster}/postgres", f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        server.family("spawn_main")[0].kill()
        # If it died during a health check, uvicorn first waits that out.
        wait_for(lambda: "A new worker is waiting" in server.log, 90)
        query(f"{cluster}/postgres", f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        wait_for(lambda: "part=records status=recovered" in server.log)
        assert "part=worker status=replaced exit=-9" in server.log

        server.family("spawn_main")[0].send_signal(signal.SIGSTOP)
        family = server.family()
        server.process.terminate()
        server.process.wait(60)
        assert have_ended(family) and "Stopping took too long." in server.log


def test_a_store_that_does_not_answer_is_not_waited_for(tmp_path):
    with (
        Server(data_dir=tmp_path, shutdown_seconds=1) as server,
        closing(sqlite3.connect(tmp_path / "plainpage.db")) as other,
    ):
        other.execute("BEGIN IMMEDIATE")
        with suppress(httpx.TimeoutException):
            server.account(None).get("/fetch?url=localhost", timeout=1)
        family = server.family()
        server.process.terminate()
        assert server.process.wait(60) == 1 and have_ended(family)


def test_windows_gets_one_worker(monkeypatch):
    assert serving._possible_workers(3) == 3
    monkeypatch.setattr(sys, "platform", "win32")
    assert serving._possible_workers(3) == 1


HEAD = b"GET / HTTP/1.1\r\nHost: localhost\r\n"
LARGE = 30_000_000


def with_connection(monkeypatch, client):
    """Runs a client of an application that is slower than the server's patience."""
    monkeypatch.setattr(connections, "_TICK_SECONDS", 0.01)

    async def app(scope, receive, send):
        await asyncio.sleep(0.4)
        headers = [(b"content-length", b"%d" % LARGE)]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": bytes(LARGE)})

    async def run():
        config = uvicorn.Config(
            app,
            http=connections.Connection,
            lifespan="off",
            log_config=None,
            timeout_keep_alive=600,
        )
        server, listener = uvicorn.Server(config), socket.create_server(("127.0.0.1", 0))
        task = asyncio.create_task(server.serve([listener]))
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        async with asyncio.timeout(30):
            while not server.server_state.connections:
                await asyncio.sleep(0.001)
            await client(reader, writer, server.server_state.connections)
        writer.transport.abort()
        server.should_exit = True
        await task

    at_once(1, lambda _: asyncio.run(run()))


@pytest.mark.parametrize(
    ("first", "again"),
    [(b"", b""), (HEAD, b"X-Slow: 1\r\n"), (HEAD + b"\r\n", b"")],
    ids=["says nothing", "sends headers for ever", "never reads"],
)
def test_a_client_that_stalls_is_dropped(monkeypatch, first, again):
    async def client(reader, writer, open_connections):
        writer.write(first)
        while open_connections:
            writer.write(again)
            await asyncio.sleep(0.01)

    with_connection(monkeypatch, client)


def test_a_slow_reply_to_a_slow_reader_arrives_whole(monkeypatch):
    async def client(reader, writer, _):
        writer.write(HEAD + b"\r\n")
        assert b"200 OK" in await reader.readuntil(b"\r\n\r\n")
        for _ in range(30):
            assert await reader.readexactly(LARGE // 30)
            await asyncio.sleep(0.02)

    with_connection(monkeypatch, client)


def test_headers_have_a_limit(monkeypatch):
    async def client(reader, writer, open_connections):
        writer.write(HEAD + b"X-Large: ")
        sent = 0
        while open_connections:
            writer.write(b"x" * 10_000)
            sent += 10_000
            await asyncio.sleep(0.001)
        assert sent < 1_000_000

    monkeypatch.setattr(connections, "_PATIENCE", 10**6)
    with_connection(monkeypatch, client)
