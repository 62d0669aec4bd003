"""`plainpage serve` and `plainpage mcp`."""

from typing import Annotated

from typer import Option


def serve(
    host: Annotated[str, Option(help="Anything but loopback needs keys.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 8000,
    workers: Annotated[int, Option(min=1, help="Server processes.")] = 1,
) -> None:
    """Run the HTTP service, with the playground at / and MCP at /mcp."""
    from plainpage.http import server

    server.serve(host, port, workers)


def mcp() -> None:
    """Run the MCP server on stdin and stdout."""
    import asyncio

    from plainpage.mcp.transports import over_stdio
    from plainpage.settings import Settings

    asyncio.run(over_stdio(Settings()))
