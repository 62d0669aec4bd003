"""The command line. Each command imports what it needs when it runs, so that all start quickly."""

import atexit
import gc
import os
import re
import sys

import click

from plainpage.cli import read, service, site
from plainpage.cli.flags import Group
from plainpage.cli.output import say
from plainpage.model.errors import Error
from plainpage.model.version import VERSION


@click.group(
    cls=Group,
    epilog="A URL or a file alone is fetched or converted. Each command has a --help of its own.",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(VERSION, message="plainpage %(version)s")
def app() -> None:
    """Hand it a URL, get the readable content back as clean Markdown."""


for command in (read.fetch, read.convert, read.quote, read.extract):
    app.command()(command)
app.command("map")(site.map_links)
for command in (site.crawl, site.find, site.undo, site.search, service.serve, service.mcp):
    app.command()(command)
app.add_command(service.app)


def _with_command(arguments: list[str]) -> list[str]:
    """No command has a dot, a colon or a slash in its name, and nearly every URL and file has."""
    first = arguments[0] if arguments else ""
    if first.startswith("-") and first not in ("-h", "--help", "--version"):
        first = arguments[-1]  # the flags come first
    if not re.search("[.:/]", first):
        return arguments
    is_local = os.path.lexists(first) or read.names_file(first)
    return ["convert" if is_local else "fetch", *arguments]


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
