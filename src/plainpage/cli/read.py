"""`plainpage fetch` and `plainpage convert`."""

import os
import sys
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import cast

import click

from plainpage.cli import flags
from plainpage.cli.flags import argument, option
from plainpage.cli.help import MANY, OUTPUT
from plainpage.cli.output import emit, say, warn
from plainpage.cli.session import Session
from plainpage.engine.conversion import read_file
from plainpage.model import media
from plainpage.model.document import ROW_FORMATS, chunk_lines, size_of_chunks
from plainpage.model.errors import Code, Error
from plainpage.model.options import Options, invalid
from plainpage.model.request import Request
from plainpage.model.words import as_json
from plainpage.page import Page

_to_file = option(
    "--output -o to_file",
    "FILE",
    "Write the one page to this file, in place of stdout.",
    type=flags.PATH,
    group=OUTPUT,
)
_omitted = option("--omitted", None, "List the parts that were left out, on stderr.", group=OUTPUT)
_workers = option(
    "--workers",
    "NUMBER",
    "How many processes convert. The default is one for each core.",
    type=click.IntRange(1, 1024),
    group=MANY,
)
_convert_timeout = option(
    "--convert-timeout",
    "SECONDS",
    "Give up on an input after this time, which is 300 by default.",
    type=click.IntRange(1, 10**6),
    group=MANY,
)


@argument("urls", "[URL]...", flags.URL_HELP, nargs=-1)
@option(
    "--from listed_in",
    "FILE",
    "Read the URLs that this file lists, or stdin if it is -.",
    type=flags.PATH,
    group=MANY,
)
@option(
    "--delay",
    "SECONDS",
    "The least time between two requests to a host.",
    type=float,
    default=0,
    group=MANY,
)
@flags.out
@flags.save_as
@flags.chunk_size
@_to_file
@_omitted
@_workers
@_convert_timeout
@flags.trust_site
@flags.screenshot
@flags.full_page
@flags.with_session
@flags.with_options(flags.FOR_PAGES)
def fetch(
    urls: tuple[str, ...],
    listed_in: Path | None,
    delay: float,
    out: Path | None,
    save_as: str,
    chunk_size: int | None,
    to_file: Path | None,
    omitted: bool,
    workers: int | None,
    convert_timeout: int | None,
    trust_site: bool,
    picture: Path | None,
    full_page: bool,
    session: Session,
    options: Options,
) -> None:
    """Download a page or document, and print its content.

    Given several URLs, or a list of them with --from, it prints a line of JSON for each.

    \b
    Example:
      plainpage fetch https://example.com/handbook --focus "fees" --max 2000
    """
    if bool(urls) == bool(listed_in):
        raise click.UsageError("Give either a URL or --from FILE.")
    url, *others = urls or [""]
    options = flags.with_screenshot(options, picture, full_page)
    chunk_size = size_of_chunks(save_as, chunk_size)
    if not (others or listed_in or out or delay or workers or convert_timeout):
        request = Request(url, options, headers=session.headers)
        page = session.run(options, lambda engine: engine.fetch(request)).page
        assert page  # a conversion in this process keeps it
        if picture and page.screenshot:
            _write(picture, page.screenshot)
        return _print(page, save_as, chunk_size, omitted, to_file)
    from plainpage.cli.progress import follow_batch
    from plainpage.cli.url_list import read_lines
    from plainpage.engine.batch.run import Run
    from plainpage.engine.batch.urls import Urls

    _refuse_for_many({"--omitted": omitted, "-o": to_file, "--screenshot": picture})
    run = Run(options, save_as, chunk_size, out, workers, convert_timeout, is_printed=True)
    request = Request(options=run.job.options, headers=session.headers)
    batch = Urls(run, request, session.settings(options), delay, trusts=trust_site)
    return follow_batch(run, partial(batch.fetch, read_lines(listed_in) if listed_in else urls))


@argument(
    "paths",
    "FILE...",
    "Documents, folders or WARC archives, or - for stdin.",
    type=flags.PATH,
    nargs=-1,
    required=True,
)
@option("--url", "URL", "The address that it came from, for its relative links.")
@flags.max_bytes
@flags.out
@flags.save_as
@flags.chunk_size
@_to_file
@_omitted
@_workers
@_convert_timeout
@option(
    "--explain",
    None,
    "Print a web page that shows which blocks were kept and which were dropped.",
    group=OUTPUT,
)
@flags.with_options(flags.FOR_FILES)
def convert(
    paths: tuple[Path, ...],
    url: str | None,
    max_bytes: int,
    out: Path | None,
    save_as: str,
    chunk_size: int | None,
    to_file: Path | None,
    omitted: bool,
    workers: int | None,
    convert_timeout: int | None,
    explain: bool,
    options: Options,
) -> None:
    """Print the content of a file. Nothing is downloaded.

    It reads HTML, PDF, Office files, EPUB, feeds, CSV and text. Given several files, a folder or
    a WARC archive, it prints a line of JSON for each page.

    \b
    Example:
      plainpage convert page.html --url https://example.com/guide
    """
    chunk_size = size_of_chunks(save_as, chunk_size)
    file, *others = paths
    if others or out or workers or convert_timeout or _holds_many(file):
        from plainpage.cli.progress import follow_batch
        from plainpage.engine.batch.files import Files
        from plainpage.engine.batch.run import Run

        _refuse_for_many({"--explain": explain, "--omitted": omitted, "-o": to_file})
        options = _with_ocr_setting(options)
        run = Run(options, save_as, chunk_size, out, workers, convert_timeout, is_printed=True)
        return follow_batch(run, Files(run, [*paths], url, max_bytes).convert)
    if str(file).startswith(("http:", "https:")) and not file.exists():
        raise Error(
            Code.FILE_ERROR, "It is no file.", hint="To read a URL, use: plainpage fetch URL"
        )
    if to_file and to_file.exists() and file.exists() and to_file.samefile(file):
        raise invalid("-o", "names the document itself, which would be lost")
    if explain:
        return _deliver(_explained(file, url, max_bytes, options) + "\n", to_file)
    page = read_page(file, url, max_bytes, options)
    return _print(page, save_as, chunk_size, omitted, to_file)


def names_file(argument: str) -> bool:
    """Whether an argument that may also be a URL is a file, or was meant as one."""
    from plainpage.converting import is_file_name

    return os.path.lexists(argument) or is_file_name(argument.partition("/")[0])


def read_page(file: Path, url: str | None, max_bytes: int, options: Options) -> Page:
    from plainpage.converting import convert

    body, given = read_file(str(file), max_bytes + 1), asdict(_with_ocr_setting(options))
    return convert(body, url, name=str(file), max_bytes=max_bytes, **given)


def _with_ocr_setting(options: Options) -> Options:
    """Loading all the settings would double the time of a short run."""
    is_on = options.ocr is None and os.environ.get("PLAINPAGE_OCR") == "auto"
    return replace(options, ocr="auto") if is_on else options


def _explained(path: Path, url: str | None, max_bytes: int, options: Options) -> str:
    from plainpage import formats
    from plainpage.formats.file import File
    from plainpage.formats.html import as_html
    from plainpage.formats.html.explain import explain
    from plainpage.formats.html.scan import scan_page

    body = read_file(str(path), max_bytes + 1)
    file = replace(File.given(body, None, url, max_bytes, options), name=path.name)
    if formats.identify(file)[1] != media.HTML or options.select or not options.main:
        problem = "needs HTML, with main on and no select: only then are blocks chosen"
        raise invalid("explain", problem)
    page = as_html(file)
    return explain(scan_page(page.text, page.final_url, options), options)


def _holds_many(path: Path) -> bool:
    """Whether it is a folder or an archive. A named pipe cannot be looked into twice."""
    from plainpage.formats.warc import HEAD_BYTES, is_archive

    with suppress(OSError):  # reading it will say why
        if str(path) == "-":
            return is_archive("", cast(BufferedReader, sys.stdin.buffer).peek(HEAD_BYTES))
        if path.is_file():
            with path.open("rb") as file:
                return is_archive(path.name, file.read(HEAD_BYTES))
        return path.is_dir()
    return False


def _refuse_for_many(given: dict[str, object]) -> None:
    for flag in filter(given.get, given):
        raise invalid(flag, "is for one page, and this command reads many")


def _deliver(text: str, to_file: Path | None) -> None:
    if to_file is None or str(to_file) == "-":
        return emit(text, end="")
    return _write(to_file, text.encode(errors="replace"))


def _write(to_file: Path, data: bytes) -> None:
    try:
        to_file.write_bytes(data)
    except OSError as failure:
        raise Error(Code.FILE_ERROR, f"Cannot write {to_file}: {failure.strerror}.") from None


def _print(
    page: Page, save_as: str, chunk_size: int | None, lists_omitted: bool, to_file: Path | None
) -> None:
    if chunk_size:
        _deliver(chunk_lines(page.chunks(chunk_size)), to_file)
    elif save_as in ROW_FORMATS:
        if not getattr(page, kind := save_as.partition(".")[0]):
            say(f"note: Found no {kind} on the page.")
        _deliver(page._write_rows(save_as), to_file)
    else:
        text = as_json(page.to_dict(), 2) if save_as == "json" else getattr(page, save_as)
        _deliver(text + "\n", to_file)
    warn(page.warnings)
    if lists_omitted:
        for part in page.omitted:
            say(f"left out: --section {part.id} ({part.chars:,} characters): {part.preview}")
        if not page.omitted:
            say("note: Nothing sizeable was left out.")
    if page.truncated:
        more = f" To go on, add: --cursor {page.next_cursor}" if page.next_cursor else ""
        say(f"note: This is only a part: the whole has {page.total_chars:,} characters.{more}")
