"""The ASGI application, and how it starts and stops in a worker process."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import Route

from plainpage.concurrency.shares import Share
from plainpage.concurrency.tasks import Tasks
from plainpage.model.errors import Code, Error
from plainpage.model.settings import Settings
from plainpage.model.version import VERSION
from plainpage.server.core import open_service
from plainpage.server.health import Health
from plainpage.server.http.dialects import DIALECTS, admin, dialect_of
from plainpage.server.http.dialects.firecrawl.routes import OLDER
from plainpage.server.http.dialects.firecrawl.webhooks import Webhooks
from plainpage.server.http.fields import LATER, from_problem
from plainpage.server.http.gate import Gate, respond
from plainpage.server.http.mcp import McpEndpoint
from plainpage.server.http.stopping import closing_seconds, end_within, kill_descendants, on_stop

_WATCHERS = 100


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema is None:
            from plainpage.server.http.reference.schema import completed

            for route in self.routes:
                if LATER in (extra := getattr(route, "openapi_extra", None) or {}):
                    extra |= extra.pop(LATER)()
            self.openapi_schema = completed(super().openapi(), dialect_of)
        return self.openapi_schema


def create_app(settings: Settings, *, may_be_keyless: bool) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        async with open_service(settings, may_be_keyless=may_be_keyless) as service:
            tasks = Tasks()
            _ = tasks.start(Webhooks(service).run())
            yield {"service": service, "tasks": tasks, "watchers": Share(_WATCHERS, "watchers")}
            await tasks.cancel()

    app = _App(
        title="plainpage",
        version=VERSION,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    for router in [admin.router] * bool(settings.admin_token) + [d.router for d in DIALECTS]:
        app.router.routes += router.routes  # `include_router` would match each request twice
    app.router.routes.append(Route("/mcp", McpEndpoint(), methods=["POST"]))
    app.add_middleware(Gate)
    app.add_exception_handler(RequestValidationError, _translate)
    app.add_exception_handler(HTTPException, _translate)
    return app


async def _translate(request: Request, failure: Exception) -> Response:
    """The framework's own refusals become ours."""
    if isinstance(failure, RequestValidationError):
        problem = failure.errors()[0]
        return respond(request.scope, from_problem(problem, problem["loc"][1:]))
    assert isinstance(failure, HTTPException)
    advice = " Of Firecrawl's API, only /v2/ is served." * request.scope["path"].startswith(OLDER)
    if isinstance(failure.__cause__, Error):
        error = failure.__cause__
    elif failure.status_code == 404:
        error = Error(Code.NOT_FOUND, f"There is no such route. /docs lists them.{advice}")
    elif failure.status_code == 405:
        error = Error(
            Code.METHOD_NOT_ALLOWED, f"This route does not take {request.method}.{advice}"
        )
    else:
        error = Error(Code.INVALID_PARAM, f"The request body is malformed: {failure.detail}")
    return respond(request.scope, error, dict(failure.headers or {}))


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
