"""The ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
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
from plainpage.server.http.dialects import DIALECTS, admin, dialect_of
from plainpage.server.http.dialects.firecrawl.routes import OLDER
from plainpage.server.http.dialects.firecrawl.webhooks import Webhooks
from plainpage.server.http.fields import from_problem
from plainpage.server.http.gate import Gate, respond
from plainpage.server.http.mcp import McpEndpoint

_WATCHERS = 100


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema is None:
            from plainpage.server.http.reference.schema import completed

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
