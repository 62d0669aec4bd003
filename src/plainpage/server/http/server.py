"""Run the application under uvicorn. The supervising process imports as little as it can."""

import asyncio
import logging
import multiprocessing
import os
import socket
import sys
import tempfile
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import uvicorn
from uvicorn.supervisors import Multiprocess

from plainpage.concurrency.resources import allow_many_connections, tune_allocation
from plainpage.concurrency.timeslice import let_threads_in
from plainpage.model.errors import Code, Error
from plainpage.model.settings import Settings
from plainpage.model.urls import is_loopback
from plainpage.server.http.stopping import closing_seconds, end_within, on_stop
from plainpage.server.store import Store, keys

if TYPE_CHECKING:
    from fastapi import FastAPI

_log = logging.getLogger("plainpage")
_BIND_VARIABLE = "PLAINPAGE_INTERNAL_BIND"
_STRONG_TOKEN_CHARS = 16
_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def serve(host: str, port: int, workers: int) -> None:
    _start_logging()
    settings = Settings()
    has_keys = asyncio.run(_prepare_store(settings))
    _check_bind(host, port)
    if has_keys:
        access = "Requests need a key."
    elif is_loopback(host):
        access = "No key is needed until the first is created."
    else:
        access = "Requests need a key, and there is none yet: plainpage keys create NAME"
    allow_many_connections()
    threading.Thread(target=_announce, args=(host, port, access), daemon=True).start()
    if (token := settings.admin_token) and len(token) < _STRONG_TOKEN_CHARS:
        _log.warning("PLAINPAGE_ADMIN_TOKEN is short enough to guess. Try: openssl rand -hex 24")
    os.environ[_BIND_VARIABLE] = host  # the workers are new processes, and this reaches them
    seconds = settings.shutdown_seconds
    config = uvicorn.Config(
        f"{__name__}:worker_app",
        factory=True,
        host=host,
        port=port,
        workers=_possible_workers(workers),
        http="plainpage.server.http.connections:Connection",
        ws="websockets-sansio",
        ws_max_size=1024,  # a watcher only listens
        ws_ping_interval=None,  # and is sent a message twice a second
        ws_per_message_deflate=False,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=seconds - closing_seconds(seconds),  # type: ignore[arg-type]
        timeout_worker_healthcheck=30,
    )
    with suppress(KeyboardInterrupt):
        if config.workers == 1:
            uvicorn.Server(config).run()
        else:
            _supervise(config, seconds)


def _announce(host: str, port: int, access: str) -> None:
    """Once a worker listens, since scripts wait for this line."""
    while True:
        with suppress(OSError), socket.create_connection((_ANY_ADDRESS.get(host, host), port), 1):
            break
        time.sleep(0.05)
    _log.info("Serving on http://%s:%d. %s", f"[{host}]" if ":" in host else host, port, access)


def _possible_workers(wanted: int) -> int:
    # There, one kind of event loop can share a port, and only the other can start our converters.
    if wanted > 1 and sys.platform == "win32":
        _log.warning("Windows runs one worker. To use more cores, raise PLAINPAGE_CONVERTERS.")
        return 1
    return wanted


class _Supervisor(Multiprocess):
    def keep_subprocess_alive(self) -> None:
        before = list(self.processes)
        super().keep_subprocess_alive()
        for worker in before:
            if worker not in self.processes:
                _log.warning("part=worker status=replaced exit=%s", worker.exitcode)


def _supervise(config: uvicorn.Config, shutdown_seconds: float) -> None:
    folder = tempfile.TemporaryDirectory(prefix="plainpage-metrics-")
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder.name
    listener = config.bind_socket()
    supervisor = _Supervisor(config, [listener])

    def stop() -> None:
        """uvicorn would first wait for a hung worker to answer, and then for ever for it to end."""
        end_within(shutdown_seconds, folder.cleanup)
        supervisor.should_exit.set()
        for worker in multiprocessing.active_children():
            worker.terminate()
        listener.close()  # so that new connections are refused, not left waiting

    on_stop(stop)
    with folder:
        supervisor.run()


def worker_app() -> "FastAPI":
    from plainpage.server.http.app import create_worker

    _start_logging()
    app = create_worker(Settings(), may_be_keyless=is_loopback(os.environ[_BIND_VARIABLE]))
    tune_allocation()
    let_threads_in()
    return app


async def _prepare_store(settings: Settings) -> bool:
    """Migrate once, and fail here with a clear message, not in each worker."""
    store = await Store.open(settings)
    if store.notice:
        _log.warning(store.notice)
    try:
        return await keys.any_created(store.records)
    finally:
        await store.close()


def _check_bind(host: str, port: int) -> None:
    try:
        socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        ).close()
    except OSError as failure:
        raise Error(
            Code.INVALID_PARAM, f"Cannot listen on {host}:{port}: {failure.strerror}."
        ) from None


def _start_logging() -> None:
    if not _log.handlers:
        formatter = logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
        formatter.converter = time.gmtime
        handler = logging.StreamHandler()
        handler.setFormatter(formatter)
        _log.addHandler(handler)
        _log.setLevel(logging.INFO)
        _log.propagate = False
