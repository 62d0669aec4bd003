"""`plainpage serve` and `plainpage mcp`."""

import click

from plainpage.cli.flags import option


@option(
    "--host",
    "ADDRESS",
    "Where to listen. On any address but loopback, callers need keys.",
    default="127.0.0.1",
)
@option("--port", "NUMBER", "The port to listen on.", type=click.IntRange(1, 65535), default=8000)
@option(
    "--workers",
    "NUMBER",
    "How many server processes to run. One for every two cores fills a machine.",
    type=click.IntRange(1),
    default=1,
)
def serve(host: str, port: int, workers: int) -> None:
    """Run the HTTP service.

    It has a playground at /, a reference at /docs and the MCP server at /mcp. Its settings are
    environment variables whose names start with PLAINPAGE_.
    """
    from plainpage.server.http import server

    server.serve(host, port, workers)


def mcp() -> None:
    """Run the MCP server on stdin and stdout."""
    import asyncio

    from plainpage.model.settings import Settings
    from plainpage.server.mcp.transports import over_stdio

    asyncio.run(over_stdio(Settings()))
