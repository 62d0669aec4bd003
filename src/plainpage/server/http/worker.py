"""The application as one worker process runs it, which includes how it starts and stops."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from fastapi import FastAPI

from plainpage.model.errors import Code, Error
from plainpage.model.settings import Settings
from plainpage.server.health import Health
from plainpage.server.http.app import create_app
from plainpage.server.http.stopping import closing_seconds, end_within, kill_descendants, on_stop


def create_worker(settings: Settings, *, may_be_keyless: bool) -> FastAPI:
    app = create_app(settings, may_be_keyless=may_be_keyless)
    serving, closing = app.router.lifespan_context, closing_seconds(settings.shutdown_seconds)
    stopping = threading.Event()

    def begin_stopping() -> None:
        stopping.set()
        end_within(settings.shutdown_seconds)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[Any]:
        async with AsyncExitStack() as stack:
            yield await _keep_trying(lambda: stack.enter_async_context(serving(app)), stopping)
            end_within(closing)
            # uvicorn has cancelled the requests that were left, which still need the store.
            if cut_short := [task for task in asyncio.all_tasks() if task.cancelling()]:
                await asyncio.wait(cut_short, timeout=closing / 2)
        kill_descendants()

    app.router.lifespan_context = lifespan
    on_stop(begin_stopping)
    _stop_with_supervisor()
    _keep_descriptors_to_ourselves()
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
            records.fail("A new worker is waiting for the store.", str(error))
            await asyncio.sleep(1)
        else:
            records.recover()
            return state


def _keep_descriptors_to_ourselves() -> None:
    """Converters and the browser would inherit the listening socket, and hold the port open."""
    for entry in Path("/dev/fd").glob("*"):
        with suppress(OSError):  # one was the listing's own
            if int(entry.name) > 2:
                os.set_inheritable(int(entry.name), False)


def _stop_with_supervisor() -> None:
    """An orphan would keep the port, and the restarted server could not have it."""
    if supervisor := multiprocessing.parent_process():

        def wait() -> None:
            supervisor.join()
            os.kill(os.getpid(), signal.SIGTERM)

        threading.Thread(target=wait, daemon=True).start()
