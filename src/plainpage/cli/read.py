"""`plainpage fetch` and `plainpage convert`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import plainpage
from plainpage import media
from plainpage.cli import flags
from plainpage.cli.output import Format, emit, emit_json, say
from plainpage.errors import Code, Error
from plainpage.limits import DEFAULT_MAX_BYTES
from plainpage.options import OptionArguments
from plainpage.page import Page

_TYPES_BY_SUFFIX = {".md": media.MARKDOWN, ".txt": media.PLAIN, ".json": media.JSON, ".xml": media.XML}


def fetch(
    url: flags.Url,
    output: flags.OutputFormat = Format.MARKDOWN,
    main: flags.Main = True,
    select: flags.Select = None,
    exclude: flags.Exclude = None,
    images: flags.Images = True,
    link_urls: flags.LinkUrls = True,
) -> None:
    """Download a URL and print its content."""
    options = OptionArguments(
        main=main, select=select, exclude=exclude, images=images, link_urls=link_urls
    )
    _print(plainpage.fetch(url, **options), output)


def convert(
    file: Annotated[Path, Argument(metavar="FILE", help="A saved page, or - for stdin.")],
    url: Annotated[str | None, Option(help="Where it came from; resolves relative links.")] = None,
    output: flags.OutputFormat = Format.MARKDOWN,
    main: flags.Main = True,
    select: flags.Select = None,
    exclude: flags.Exclude = None,
    images: flags.Images = True,
    link_urls: flags.LinkUrls = True,
    explain: Annotated[
        bool, Option("--explain", help="Print an HTML view of kept and dropped blocks.")
    ] = False,
    max_bytes: Annotated[
        int, Option(envvar="PLAINPAGE_MAX_BYTES", min=1, help="Refuse a larger file.")
    ] = DEFAULT_MAX_BYTES,
) -> None:
    """Print the content of a file. Nothing is downloaded."""
    options = OptionArguments(
        main=main, select=select, exclude=exclude, images=images, link_urls=link_urls
    )
    document = _read_file(file, max_bytes + 1)
    content_type = _TYPES_BY_SUFFIX.get(file.suffix.lower())
    if explain:
        from plainpage.extract.pipeline import explain_document

        emit(explain_document(document, url, content_type, max_bytes, options))
    else:
        page = plainpage.convert(
            document, url, content_type=content_type, max_bytes=max_bytes, **options
        )
        _print(page, output)


def _read_file(file: Path, most: int) -> bytes:
    try:
        with sys.stdin.buffer if str(file) == "-" else file.open("rb") as stream:
            return stream.read(most)
    except OSError as failure:
        hint = "To read a URL, use: plainpage fetch URL" if str(file).startswith("http") else None
        raise Error(Code.FILE_ERROR, f"Cannot read {file}: {failure.strerror}.", hint=hint) from None


def _print(page: Page, output: Format) -> None:
    if output is Format.JSON:
        emit_json(page.to_dict(), indent=2)
    else:
        emit(getattr(page, output))
    for warning in page.warnings:
        say(f"warning: {warning}")
