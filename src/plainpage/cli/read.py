"""`plainpage fetch` and `plainpage convert`."""

import os
import sys
from contextlib import suppress
from dataclasses import replace
from io import BufferedReader
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Context, Option

from plainpage.cli import flags
from plainpage.cli.help import MANY, OUTPUT
from plainpage.cli.output import Format, chunk_lines, emit, emit_json, say
from plainpage.engine.crawl.plan import MAX_DELAY
from plainpage.model import media
from plainpage.model.errors import Code, Error
from plainpage.model.limits import DEFAULT_MAX_BYTES
from plainpage.model.options import Options, for_many_pages, invalid
from plainpage.model.request import Request
from plainpage.model.urls import parse_target
from plainpage.page import Page

if TYPE_CHECKING:
    from plainpage.cli.bulk.run import Run

_Out = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="Write a file for each page here. Run the command again to carry on.",
        rich_help_panel=MANY,
    ),
]
_Workers = Annotated[
    int | None,
    Option(
        min=1,
        max=1024,
        metavar="NUMBER",
        help="How many processes convert. The default is one for each core.",
        rich_help_panel=MANY,
    ),
]
_ConvertTimeout = Annotated[
    int | None,
    Option(
        min=1,
        max=10**6,
        metavar="SECONDS",
        help="Give up on an input after this time, which is 300 by default.",
        rich_help_panel=MANY,
    ),
]


@flags.with_options(flags.FOR_PAGES)
def fetch(
    context: Context,
    options: Options,
    url: Annotated[str | None, Argument(metavar="URL", help=flags.URL_HELP)] = None,
    listed_in: Annotated[
        Path | None,
        Option(
            "--from",
            metavar="FILE",
            help="Read the URLs that this file lists, or stdin if it is -.",
            rich_help_panel=MANY,
        ),
    ] = None,
    out: _Out = None,
    output: flags.OutputFormat = Format.MARKDOWN,
    chunk_size: flags.ChunkSize = None,
    header: flags.Header = None,
    omitted: flags.Omitted = False,
    delay: Annotated[
        float,
        Option(
            min=0,
            max=MAX_DELAY,
            metavar="SECONDS",
            help="The least time between two requests to a host.",
            rich_help_panel=MANY,
        ),
    ] = 0,
    workers: _Workers = None,
    convert_timeout: _ConvertTimeout = None,
) -> None:
    """Download a page or document, and print its content.

    With --from, it reads a list of URLs and prints a line of JSON for each.

    \b
    Example:
      plainpage fetch https://example.com/handbook --focus "fees" --max 2000
    """
    from plainpage.cli.session import run, settings_for

    if (url is None) == (listed_in is None):
        context.fail("Give either a URL or --from FILE.")
    chunk_size = flags.size_of_chunks(output, chunk_size)
    request = Request(url or "", options, headers=flags.headers_of(header))
    if listed_in or out or delay or workers or convert_timeout:
        from plainpage.cli.bulk.fetching import Urls
        from plainpage.cli.bulk.url_list import read_lines

        settings = settings_for(options)
        many = _run_of_many(options, output, chunk_size, omitted, out, workers, convert_timeout)
        lines = read_lines(listed_in) if listed_in else [(0, request.url)]
        return many.complete(Urls(many, request, settings, delay).fetch(lines))
    page = run(lambda engine: engine.fetch(request), options).page
    assert page  # a conversion in this process keeps it
    return _print(page, output, chunk_size, omitted)


@flags.with_options(flags.FOR_FILES)
def convert(
    options: Options,
    paths: Annotated[
        list[Path],
        Argument(metavar="FILE", help="Documents, folders or WARC archives, or - for stdin."),
    ],
    url: Annotated[
        str | None,
        Option(
            "--url", metavar="URL", help="The address that it came from, for its relative links."
        ),
    ] = None,
    out: _Out = None,
    output: flags.OutputFormat = Format.MARKDOWN,
    chunk_size: flags.ChunkSize = None,
    omitted: flags.Omitted = False,
    explain: Annotated[
        bool,
        Option(
            "--explain",
            help="Print a web page that shows which blocks were kept and which were dropped.",
            rich_help_panel=OUTPUT,
        ),
    ] = False,
    max_bytes: Annotated[
        int,
        Option(
            envvar="PLAINPAGE_MAX_BYTES", min=1, metavar="BYTES", help="Refuse a larger document."
        ),
    ] = DEFAULT_MAX_BYTES,
    workers: _Workers = None,
    convert_timeout: _ConvertTimeout = None,
) -> None:
    """Print the content of a file. Nothing is downloaded.

    It reads HTML, PDF, Office files, EPUB, feeds, CSV and text. Given several files, a folder or
    a WARC archive, it prints a line of JSON for each page.

    \b
    Example:
      plainpage convert page.html --url https://example.com/guide
    """
    from plainpage import formats
    from plainpage.formats.file import File
    from plainpage.reading import excerpt

    if options.ocr is None and os.environ.get("PLAINPAGE_OCR") == "auto":
        options = replace(options, ocr="auto")
    chunk_size = flags.size_of_chunks(output, chunk_size)
    file, *others = paths
    if others or out or workers or convert_timeout or _holds_many(file):
        from plainpage.cli.bulk.files import Files

        if explain:
            raise invalid("--explain", "shows one file, on stdout")
        if url and others:
            raise invalid("--url", "is the address of one file or one folder, not of several")
        url = url and parse_target(url).url
        many = _run_of_many(options, output, chunk_size, omitted, out, workers, convert_timeout)
        return many.complete(Files(many, paths, url, max_bytes).convert())
    body = read_file(file, max_bytes + 1)
    document = replace(File.given(body, None, url, max_bytes, options), name=file.name)
    if not explain:
        return _print(
            Page._of(excerpt(formats.read(document, options), options).page),
            output,
            chunk_size,
            omitted,
        )
    if formats.identify(document)[1] != media.HTML or options.select or not options.main:
        problem = "needs HTML, with main on and no select: only then are blocks chosen"
        raise invalid("explain", problem)
    from plainpage.formats.html.explain import explain as explained
    from plainpage.formats.html.scan import scan_page

    page = formats.html.as_html(document)
    return emit(explained(scan_page(page.text, page.final_url, options), options))


def _holds_many(path: Path) -> bool:
    """Whether it is a folder or an archive. A named pipe cannot be looked into twice."""
    from plainpage.formats.warc import HEAD_BYTES, is_archive

    with suppress(OSError):  # reading it will say why
        if str(path) == "-":
            return is_archive("", cast(BufferedReader, sys.stdin.buffer).peek(HEAD_BYTES))
        if path.is_file():
            return is_archive(path.name, read_file(path, HEAD_BYTES))
        return path.is_dir()
    return False


def _run_of_many(
    options: Options,
    output: Format,
    chunk_size: int | None,
    omitted: bool,
    out: Path | None,
    workers: int | None,
    seconds: int | None,
) -> "Run":
    from plainpage.cli.bulk.job import Job
    from plainpage.cli.bulk.run import Run

    if omitted:
        raise invalid("--omitted", "is for one page. For many, --format json lists the same parts")
    return Run(
        Job(for_many_pages(options), output, chunk_size, out is not None), out, workers, seconds
    )


def read_file(file: Path, most: int) -> bytes:
    try:
        with sys.stdin.buffer if str(file) == "-" else file.open("rb") as stream:
            return stream.read(most)
    except OSError as failure:
        hint = "To read a URL, use: plainpage fetch URL" if str(file).startswith("http") else None
        raise Error(
            Code.FILE_ERROR, f"Cannot read {file}: {failure.strerror}.", hint=hint
        ) from None


def _print(page: Page, output: Format, chunk_size: int | None, lists_omitted: bool) -> None:
    if chunk_size:
        emit(chunk_lines(page.chunks(chunk_size)), end="")
    elif output is Format.JSON:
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
