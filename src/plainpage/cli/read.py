"""`plainpage fetch` and `plainpage convert`."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from plainpage import media
from plainpage.cli import flags
from plainpage.cli.output import Format, emit, emit_json, say
from plainpage.errors import Code, Error
from plainpage.limits import DEFAULT_MAX_BYTES
from plainpage.options import Options, invalid
from plainpage.page import Page
from plainpage.request import Request


@flags.with_options(flags.FOR_PAGES)
def fetch(
    options: Options,
    url: flags.Url,
    output: flags.OutputFormat = Format.MARKDOWN,
    header: flags.Header = None,
    omitted: flags.Omitted = False,
) -> None:
    """Download a URL and print its content."""
    from plainpage.cli.session import run

    request = Request(url, options, headers=flags.headers_of(header))
    page = run(lambda engine: engine.fetch(request), options).page
    assert page  # a conversion in this process keeps it
    _print(page, output, omitted)


@flags.with_options(flags.FOR_FILES)
def convert(
    options: Options,
    file: Annotated[
        Path, Argument(metavar="FILE", help="A saved page or document, or - for stdin.")
    ],
    url: Annotated[str | None, Option(help="Where it came from; resolves relative links.")] = None,
    output: flags.OutputFormat = Format.MARKDOWN,
    omitted: flags.Omitted = False,
    explain: Annotated[
        bool, Option("--explain", help="Print an HTML view of kept and dropped blocks.")
    ] = False,
    max_bytes: Annotated[
        int, Option(envvar="PLAINPAGE_MAX_BYTES", min=1, help="Refuse a larger file.")
    ] = DEFAULT_MAX_BYTES,
) -> None:
    """Print the content of a file. Nothing is downloaded."""
    from plainpage import formats
    from plainpage.formats.file import File
    from plainpage.reading import excerpt

    if options.ocr is None and os.environ.get("PLAINPAGE_OCR") == "auto":
        options = replace(options, ocr="auto")
    body = _read_file(file, max_bytes + 1)
    document = replace(File.given(body, None, url, max_bytes, options), name=file.name)
    if not explain:
        return _print(excerpt(formats.read(document, options), options).page, output, omitted)
    if formats.identify(document)[1] != media.HTML or options.select or not options.main:
        problem = "needs HTML, with main on and no select: only then are blocks chosen"
        raise invalid("explain", problem)
    from plainpage.formats.html.explain import explain as explained
    from plainpage.formats.html.source import read_source

    page = formats.html.as_html(document)
    return emit(explained(read_source(page.text, page.final_url, options), options))


def _read_file(file: Path, most: int) -> bytes:
    try:
        with sys.stdin.buffer if str(file) == "-" else file.open("rb") as stream:
            return stream.read(most)
    except OSError as failure:
        hint = "To read a URL, use: plainpage fetch URL" if str(file).startswith("http") else None
        raise Error(
            Code.FILE_ERROR, f"Cannot read {file}: {failure.strerror}.", hint=hint
        ) from None


def _print(page: Page, output: Format, lists_omitted: bool) -> None:
    if output is Format.JSON:
        emit_json(page.to_dict(), indent=2)
    else:
        emit(getattr(page, output))
    for warning in page.warnings:
        say(f"warning: {warning}")
    if lists_omitted:
        for part in page.omitted:
            say(f"left out: --section {part.id} ({part.chars:,} characters): {part.preview}")
        if not page.omitted:
            say("note: Nothing sizeable was left out.")
    if page.truncated:
        more = f" To go on, add: --cursor {page.next_cursor}" if page.next_cursor else ""
        say(f"note: This is only a part: the whole has {page.total_chars:,} characters.{more}")
