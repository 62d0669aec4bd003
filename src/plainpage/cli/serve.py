"""`plainpage serve` and `plainpage mcp`."""

from typing import Annotated

from typer import Option


def serve(
    host: Annotated[
        str,
        Option(
            metavar="ADDRESS",
            help="Where to listen. On any address but loopback, callers need keys.",
        ),
    ] = "127.0.0.1",
    port: Annotated[
        int, Option(min=1, max=65535, metavar="NUMBER", help="The port to listen on.")
    ] = 8000,
    workers: Annotated[
        int,
        Option(
            min=1,
            metavar="NUMBER",
            help="How many server processes to run. One for every two cores fills a machine.",
        ),
    ] = 1,
) -> None:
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
