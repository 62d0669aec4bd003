"""The server's processes under uvicorn, from their start to their end within `shutdown_seconds`.

The supervising process imports as little as it can.
"""

import asyncio
import logging
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from types import FrameType
from typing import Any

import uvicorn
from uvicorn.server import HANDLED_SIGNALS
from uvicorn.supervisors import Multiprocess

from plainpage.concurrency.resources import allow_many_connections, tune_allocation
from plainpage.concurrency.tasks import let_threads_in
from plainpage.model.errors import Code, Error
from plainpage.model.settings import Settings
from plainpage.model.urls import is_loopback
from plainpage.server.health import Health
from plainpage.server.store import Store, keys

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
        timeout_graceful_shutdown=seconds - _closing_seconds(seconds),  # type: ignore[arg-type]
        timeout_worker_healthcheck=30,
    )
    with suppress(KeyboardInterrupt):
        if config.workers == 1:
            uvicorn.Server(config).run()
        else:
            _supervise(config, seconds)


def _start_logging() -> None:
    if not _log.handlers:
        formatter = logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
        formatter.converter = time.gmtime
        handler = logging.StreamHandler()
        handler.setFormatter(formatter)
        _log.addHandler(handler)
        _log.setLevel(logging.INFO)
        _log.propagate = False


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
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as failure:
        problem = f"Cannot listen on {host}:{port}: {failure.strerror}."
        raise Error(Code.INVALID_PARAM, problem) from None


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
        _end_within(shutdown_seconds, folder.cleanup)
        supervisor.should_exit.set()
        for worker in multiprocessing.active_children():
            worker.terminate()
        listener.close()  # so that new connections are refused, not left waiting

    _on_stop(stop)
    with folder:
        supervisor.run()


def worker_app() -> Callable[..., Awaitable[None]]:
    from plainpage.server.http.app import create_app

    _start_logging()
    settings, stopping = Settings(), threading.Event()
    app = create_app(settings, may_be_keyless=is_loopback(os.environ[_BIND_VARIABLE]))
    serving, closing = app.router.lifespan_context, _closing_seconds(settings.shutdown_seconds)

    def begin_stopping() -> None:
        stopping.set()
        _end_within(settings.shutdown_seconds)

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[Any]:
        async with AsyncExitStack() as stack:
            yield await _keep_trying(lambda: stack.enter_async_context(serving(app)), stopping)
            _end_within(closing)
            # uvicorn has cancelled the requests that were left, which still need the store.
            if cut_short := [task for task in asyncio.all_tasks() if task.cancelling()]:
                await asyncio.wait(cut_short, timeout=closing / 2)
        _kill_descendants()

    app.router.lifespan_context = lifespan
    _on_stop(begin_stopping)
    if supervisor := multiprocessing.parent_process():
        threading.Thread(target=_stop_after, args=[supervisor.join], daemon=True).start()
    # Converters and the browser would inherit the listening socket, and hold the port open.
    for descriptor in (int(entry.name) for entry in Path("/dev/fd").glob("*")):
        with suppress(OSError):  # one was the listing's own
            if descriptor > 2:
                os.set_inheritable(descriptor, False)
    tune_allocation()
    let_threads_in()
    return app


async def _keep_trying(start: Callable[[], Awaitable[Any]], stopping: threading.Event) -> Any:
    """uvicorn would stop all workers if one that was replaced during an outage failed to start."""
    records = Health("records")
    while True:
        try:
            state = await start()
        except Error as error:
            if error.code != Code.SERVICE_UNAVAILABLE or stopping.is_set():
                raise
            records.report("A new worker is waiting for the store.", str(error))
            await asyncio.sleep(1)
        else:
            records.report(None)
            return state


def _stop_after(supervisor_ends: Callable[[], None]) -> None:
    """An orphan would keep the port, and the restarted server could not have it."""
    supervisor_ends()
    os.kill(os.getpid(), signal.SIGTERM)


def _closing_seconds(total: float) -> float:
    """The last part of the time, for answering the requests that are cut short, and tidying up."""
    return min(5, total / 2)


def _on_stop(action: Callable[[], None]) -> None:
    """Run this at the first signal to stop, in a thread, since the main one may be stuck.

    uvicorn must have set its own handlers, which go on working.
    """
    signals: SimpleQueue[int] = SimpleQueue()
    earlier = {number: signal.getsignal(number) for number in HANDLED_SIGNALS}

    def handle(number: int, frame: FrameType | None) -> None:
        signals.put(number)
        if callable(handler := earlier[signal.Signals(number)]):
            handler(number, frame)

    def wait() -> None:
        signals.get()
        action()

    threading.Thread(target=wait, daemon=True).start()
    for number in earlier:
        signal.signal(number, handle)


def _end_within(seconds: float, last_act: Callable[[], None] = lambda: None) -> None:
    """If this process is still there by then, end it and all that it started."""

    def end() -> None:
        time.sleep(seconds - min(0.5, seconds / 10))
        try:
            # In a thread, since whoever reads the log may have stopped reading.
            saying = threading.Thread(target=_log.error, args=["Stopping took too long."])
            saying.start()
            _kill_descendants()
            last_act()
            saying.join(0.05)
        finally:
            os._exit(1)

    threading.Thread(target=end, daemon=True).start()


def _kill_descendants() -> None:
    """A converter or browser that hangs would not notice that we have gone."""
    import psutil

    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            process.kill()
