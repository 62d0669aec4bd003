"""The ASGI application: the dialects' routes and /mcp, behind the gate."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Route
from starlette.types import ASGIApp

from plainpage.concurrency.shares import Share
from plainpage.concurrency.tasks import Tasks
from plainpage.model.errors import Code, Error
from plainpage.model.settings import Settings
from plainpage.model.version import VERSION
from plainpage.server.core import Service, open_service
from plainpage.server.http.calls import base_url, identify
from plainpage.server.http.dialects import DIALECTS, admin, dialect_of
from plainpage.server.http.dialects.firecrawl.routes import OLDER
from plainpage.server.http.dialects.firecrawl.webhooks import deliver_webhooks
from plainpage.server.http.fields import from_problem
from plainpage.server.http.gate import gate, prometheus, respond

_WATCHERS = 100


class _App(FastAPI):
    mcp: asyncio.Future[ASGIApp] | None = None

    def openapi(self) -> dict[str, Any]:
        from plainpage.server.http.reference.schema import schema_of

        self.openapi_schema = self.openapi_schema or schema_of(self, dialect_of)
        return self.openapi_schema


def create_app(settings: Settings, *, may_be_keyless: bool) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        async with open_service(settings, may_be_keyless=may_be_keyless) as service:
            tasks = Tasks()
            _ = tasks.start(deliver_webhooks(service))
            yield {"service": service, "tasks": tasks, "watchers": Share(_WATCHERS, "watchers")}
            await tasks.cancel()

    app = _App(title="plainpage", version=VERSION, lifespan=lifespan, docs_url=None, redoc_url=None)
    app.router.redirect_slashes = False
    for dialect in (admin.router, *DIALECTS) if settings.admin_token else DIALECTS:
        app.router.routes += dialect.routes  # `include_router` would match each request twice
    app.router.routes.append(Route("/mcp", _mcp, methods=["POST"]))
    app.add_api_route("/metrics", prometheus, include_in_schema=False)
    app.add_middleware(gate)
    app.add_exception_handler(RequestValidationError, _translate)
    app.add_exception_handler(HTTPException, _translate)
    return app


async def _translate(request: Request, failure: Exception) -> Response:
    """The framework's own refusals become ours."""
    if isinstance(failure, RequestValidationError):
        first = failure.errors()[0]
        return respond(request.scope, from_problem(first, first["loc"][1:]))
    assert isinstance(failure, HTTPException)
    if isinstance(failure.__cause__, Error | ClientDisconnect):
        raise failure.__cause__  # it came from reading the body, and the gate deals with it
    advice = " Of Firecrawl's API, only /v2/ is served." * request.scope["path"].startswith(OLDER)
    if failure.status_code == 404:
        error = Error(Code.NOT_FOUND, f"There is no such route. /docs lists them.{advice}")
    elif failure.status_code == 405:
        problem = f"This route does not take {request.method}.{advice}"
        error = Error(Code.METHOD_NOT_ALLOWED, problem)
    else:
        error = Error(Code.INVALID_PARAM, f"The request body is malformed: {failure.detail}")
    return respond(request.scope, error, dict(failure.headers or {}))


async def _mcp(http: Request) -> ASGIApp:
    """The MCP library's app is the response. It is slow to import, so the first call loads it."""
    http.state.route = "/mcp"
    call = await identify(http, "/mcp")
    # MCP demands this even of a server with keys. Desktop clients name schemes of their own.
    scheme, _, host = http.headers.get("origin", "").partition("://")
    own = http.headers.get("host"), urlsplit(base_url(http)).netloc
    if scheme in ("http", "https", "null") and host not in own:
        raise Error(Code.FORBIDDEN, "A web page of another origin may not call /mcp.")
    app: _App = http.app
    if app.mcp is None:
        app.mcp = asyncio.Future()
        http.state.tasks.start(_run_mcp(call.service, app.mcp))
    return await asyncio.shield(app.mcp)


async def _run_mcp(service: Service, ready: asyncio.Future[ASGIApp]) -> None:
    try:
        server = await asyncio.to_thread(import_module, "plainpage.server.mcp.server")
        async with server.over_http(service) as app:
            ready.set_result(app)
            await asyncio.Event().wait()
    except Exception as failure:
        ready.set_exception(failure)
