"""`plainpage serve` and `plainpage mcp`."""

from pathlib import Path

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


@option(
    "--root",
    "DIR",
    "Let the agent search and read the files below this folder, and no others.",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
)
def mcp(root: Path | None) -> None:
    """Run the MCP server on stdin and stdout."""
    import asyncio

    from plainpage.model.settings import Settings
    from plainpage.server.mcp.transports import over_stdio

    asyncio.run(over_stdio(Settings(), root))
