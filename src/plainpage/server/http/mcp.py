"""/mcp. The MCP library is large and slow to import, so it loads when a client first calls."""

import asyncio
from importlib import import_module
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from plainpage.model.errors import Code, Error
from plainpage.server.core import Service
from plainpage.server.http.calls import base_url, identify


class McpEndpoint:
    def __init__(self) -> None:
        self._ready: asyncio.Future[ASGIApp] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["state"]["route"] = "/mcp"
        call, http = await identify(scope, "/mcp"), HTTPConnection(scope)
        # MCP demands this even of a server with keys. Desktop clients name schemes of their own.
        scheme, _, host = http.headers.get("origin", "").partition("://")
        own = http.headers.get("host"), urlsplit(base_url(http)).netloc
        if scheme in ("http", "https", "null") and host not in own:
            raise Error(Code.FORBIDDEN, "A web page of another origin may not call /mcp.")
        if self._ready is None:
            self._ready = asyncio.get_running_loop().create_future()
            http.state.tasks.start(_run(call.service, self._ready))
        await (await asyncio.shield(self._ready))(scope, receive, send)


async def _run(service: Service, ready: asyncio.Future[ASGIApp]) -> None:
    try:
        transports = await asyncio.to_thread(import_module, "plainpage.server.mcp.transports")
        async with transports.over_http(service) as app:
            ready.set_result(app)
            await asyncio.Event().wait()
    except Exception as failure:
        ready.set_exception(failure)
