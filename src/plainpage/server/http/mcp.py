"""/mcp. The MCP library is large and slow to import, so it loads when a client first calls."""

import asyncio
from importlib import import_module

from starlette.types import ASGIApp, Receive, Scope, Send

from plainpage.server.core import Service
from plainpage.server.http.calls import identify


class McpEndpoint:
    def __init__(self) -> None:
        self._ready: asyncio.Future[ASGIApp] | None = None
        self._task: asyncio.Task[None] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["state"]["route"] = "/mcp"
        call = await identify(scope, "/mcp")
        if self._ready is None:
            self._ready = asyncio.get_running_loop().create_future()
            self._task = asyncio.create_task(_run(call.service, self._ready))
        await (await asyncio.shield(self._ready))(scope, receive, send)

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)


async def _run(service: Service, ready: asyncio.Future[ASGIApp]) -> None:
    try:
        transports = await asyncio.to_thread(import_module, "plainpage.server.mcp.transports")
        async with transports.over_http(service) as app:
            ready.set_result(app)
            await asyncio.Event().wait()
    except Exception as failure:
        ready.set_exception(failure)
