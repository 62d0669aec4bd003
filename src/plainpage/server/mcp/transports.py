"""The tools over streamable HTTP and over stdio."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import ASGIApp

from plainpage.model.settings import Settings
from plainpage.server.core import Service, open_service
from plainpage.server.mcp.tools import build_server


@asynccontextmanager
async def over_http(service: Service) -> AsyncIterator[ASGIApp]:
    """Stateless, so that any worker can answer. The caller was identified on the way in."""
    server = build_server(service)
    # Our gate checks Host and Origin on every route. The library's check refuses real host names.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    server.streamable_http_app(
        json_response=True, stateless_http=True, transport_security=unchecked
    )
    async with server.session_manager.run():
        yield server.session_manager.handle_request


async def over_stdio(settings: Settings, root: Path | None) -> None:
    """A private service with a store of its own: no keys, and no page left behind."""
    with tempfile.TemporaryDirectory(prefix="plainpage-mcp-") as folder:
        private = settings.model_copy(update={"data_dir": Path(folder), "database_url": None})
        async with open_service(private, may_be_keyless=True, runs_jobs=False) as service:
            await build_server(service, for_operator=True, root=root).run_stdio_async()
