"""The command line. Each command imports what it needs when it runs, so that all start quickly."""

import atexit
import gc
import os
import re
import sys
from typing import Annotated

import typer

from plainpage._version import VERSION
from plainpage.cli import keys, quote, read, search, serve, site
from plainpage.cli.help import Command
from plainpage.cli.output import say
from plainpage.model.errors import Error

app = typer.Typer(
    help="Hand it a URL, get the readable content back as clean Markdown.",
    epilog="A URL or a file alone is fetched or converted. Each command has a --help of its own.",
    no_args_is_help=True,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command(cls=Command)(read.fetch)
app.command(cls=Command)(read.convert)
app.command(cls=Command)(quote.quote)
app.command("map", cls=Command)(site.map_links)
app.command(cls=Command)(site.crawl)
app.command(cls=Command)(site.undo)
app.command(cls=Command)(search.search)
app.command(cls=Command)(serve.serve)
app.command(cls=Command)(serve.mcp)
app.add_typer(keys.app, name="keys")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"plainpage {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _with_command(arguments: list[str]) -> list[str]:
    """No command has a dot, a colon or a slash in its name, and nearly every URL and file has."""
    first = arguments[0] if arguments else ""
    if first.startswith("-") or not re.search("[.:/]", first):
        return arguments
    from plainpage.converting import is_file_name

    is_file = os.path.lexists(first) or is_file_name(first.partition("/")[0])
    return ["convert" if is_file else "fetch", *arguments]


def main() -> None:
    # Our matrices are small. Starting OpenBLAS's threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching all that was imported for cycles, on the way and at the end, is a tenth of a short run.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    try:
        app(_with_command(sys.argv[1:]), prog_name="plainpage")
    except Error as error:
        say(f"error: {error.code}: {error}")
        sys.exit(1)
