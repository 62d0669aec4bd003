"""The commands that read the pages that you name: `fetch`, `convert`, `quote` and `extract`."""

import os
import re
import sys
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast, get_args

import click

from plainpage.cli import flags
from plainpage.cli.flags import argument, option
from plainpage.cli.output import emit, emit_fields, emit_json, say, warn
from plainpage.cli.session import Session, with_session
from plainpage.converting import convert as convert_document
from plainpage.converting import is_file_name
from plainpage.engine.conversion import read_file
from plainpage.engine.find.answer import is_host
from plainpage.model.actions import SCREENSHOTS
from plainpage.model.document import ROW_FORMATS, SaveAs, chunk_lines, size_of_chunks
from plainpage.model.errors import Code, Error
from plainpage.model.options import Options, invalid
from plainpage.model.words import as_json
from plainpage.page import Page

if TYPE_CHECKING:
    from plainpage.engine.batch.run import Run

_JPEG_QUALITY = 85
# 1 and 2 are taken: a failure must not pass for a verdict.
_STATUS_OF_VERDICT = {"exact": 0, "near": 3, "absent": 4}


class _Output(NamedTuple):
    """Where `fetch` and `convert` put what they read, and in which form."""

    out: Path | None
    save_as: str
    chunk_size: int | None
    to_file: Path | None
    omitted: bool
    workers: int | None
    convert_timeout: int | None

    @property
    def is_bulk(self) -> bool:
        return bool(self.out or self.workers or self.convert_timeout)

    def batch(self, options: Options, for_one_page: dict[str, object]) -> "Run":
        from plainpage.engine.batch.run import Run

        given = for_one_page | {"--omitted": self.omitted, "-o": self.to_file}
        for flag in filter(given.get, given):
            raise invalid(flag, "is for one page, and this command reads many")
        form, limits = (self.save_as, self.chunk_size), (self.workers, self.convert_timeout)
        return Run(options, *form, self.out, *limits, is_printed=True)

    def deliver(self, text: str) -> None:
        if self.to_file is None or str(self.to_file) == "-":
            emit(text, end="")
        else:
            _write(self.to_file, text.encode(errors="replace"))

    def print(self, page: Page) -> None:
        if size := size_of_chunks(self.save_as, self.chunk_size):
            self.deliver(chunk_lines(page.chunks(size)))
        elif self.save_as in ROW_FORMATS:
            if not getattr(page, kind := self.save_as.partition(".")[0]):
                say(f"note: Found no {kind} on the page.")
            self.deliver(page._write_rows(self.save_as))
        elif self.save_as == "json":
            self.deliver(as_json(page.to_dict(), 2) + "\n")
        else:
            self.deliver(getattr(page, self.save_as) + "\n")
        warn(page.warnings)
        for part in page.omitted if self.omitted else ():
            say(f"left out: --section {part.id} ({part.chars:,} characters): {part.preview}")
        if self.omitted and not page.omitted:
            say("note: Nothing sizeable was left out.")
        if page.truncated:
            more = f" To go on, add: --cursor {page.next_cursor}" if page.next_cursor else ""
            say(f"note: This is only a part: the whole has {page.total_chars:,} characters.{more}")


_source = argument("source", "URL|FILE", "The page's address, or a document, or - for stdin.")
_with_output = flags.gathered(
    "output",
    _Output,
    flags.out,
    option(
        "--format save_as",
        "markdown|text|html|json|chunks|ROWS",
        "What to print. json has the metadata, content and links, and chunks is a line of JSON for"
        " each chunk. For ROWS, add .csv or .jsonl to tables, product, posts or items.",
        type=click.Choice(get_args(SaveAs)),
        default="markdown",
    ),
    flags.chunk_size,
    option("--output -o to_file", "FILE", "Write the one page to this file, in place of stdout."),
    option("--omitted", None, "List the parts that were left out, on stderr."),
    option(
        "--workers",
        "NUMBER",
        "How many processes convert. The default is one for each core.",
        type=click.IntRange(1, 1024),
    ),
    option(
        "--convert-timeout",
        "SECONDS",
        "Give up on an input after this time, which is 300 by default.",
        type=click.IntRange(1, 10**6),
    ),
)


@argument("urls", "[URL]...", flags.URL_HELP)
@option("--from listed_in", "FILE", "Read the URLs that this file lists, or stdin if it is -.")
@flags.delay
@_with_output
@flags.trust_site
@option("--screenshot picture", "FILE", "Save a picture of the window, as PNG or JPEG by the name.")
@option("--full-page", None, "With --screenshot, picture the whole page.")
@with_session
@flags.with_options(flags.FOR_PAGES)
def fetch(
    urls: tuple[str, ...],
    listed_in: Path | None,
    delay: float,
    output: _Output,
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
    if full_page and not picture:
        raise invalid("--full-page", "needs --screenshot")
    if len(urls) != 1 or delay or output.is_bulk:
        from plainpage.cli.progress import follow_batch
        from plainpage.cli.url_list import read_lines
        from plainpage.engine.batch.urls import Urls

        run = output.batch(options, {"--screenshot": picture})
        request = session.request("", run.job.options)
        batch = Urls(run, request, session.settings(options), delay, trusts=trust_site)
        return follow_batch(run, partial(batch.fetch, read_lines(listed_in) if listed_in else urls))
    size_of_chunks(output.save_as, output.chunk_size)  # before the download
    if picture:
        quality = _JPEG_QUALITY if picture.suffix.lower() in (".jpg", ".jpeg") else None
        step = replace(SCREENSHOTS["page" if full_page else "window"], quality=quality)
        options = replace(options, screenshot=step)
    page = session.run(options, lambda engine: engine.page(session.request(urls[0], options)))
    if picture and page.screenshot:
        _write(picture, page.screenshot)
    return output.print(page)


@argument("paths", "FILE...", "Documents, folders or WARC archives, or - for stdin.")
@option("--url", "URL", "The address that it came from, for its relative links.")
@flags.max_bytes
@_with_output
@option("--explain", None, "Print a web page that shows which blocks were kept or dropped.")
@flags.with_options(flags.FOR_FILES)
def convert(
    paths: tuple[Path, ...],
    url: str | None,
    max_bytes: int,
    output: _Output,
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
    file, to_file = paths[0], output.to_file
    if len(paths) > 1 or output.is_bulk or _holds_many(file):
        from plainpage.cli.progress import follow_batch
        from plainpage.engine.batch.files import Files

        run = output.batch(_with_ocr_setting(options), {"--explain": explain})
        return follow_batch(run, Files(run, [*paths], url, max_bytes).convert)
    if str(file).startswith(("http:", "https:")) and not file.exists():
        advice = "To read a URL, use: plainpage fetch URL"
        raise Error(Code.FILE_ERROR, "It is no file.", hint=advice)
    if to_file and to_file.exists() and file.exists() and to_file.samefile(file):
        raise invalid("-o", "names the document itself, which would be lost")
    if explain:
        return output.deliver(_explained(file, url, max_bytes, options) + "\n")
    return output.print(_read_page(file, url, max_bytes, options))


@_source
@argument("text", "TEXT", "The quote. Put -- before one that starts with a dash.")
@option(
    "--cursor stored", "TEXT", "Check the stored version that this cursor from fetch continues."
)
@option("--file", "FILE", "Check this saved copy of URL, or stdin if it is -.")
@flags.listing
@flags.max_bytes
@with_session
@flags.with_options(("render", "wait", "wait_for", "actions", "scroll", "ocr"))
def quote(
    source: str,
    text: str,
    stored: str | None,
    file: Path | None,
    listing: str,
    max_bytes: int,
    session: Session,
    options: Options,
) -> None:
    """Check that a page says what it is quoted as saying.

    The exit status is 0 if the quote is exact, 3 if the page has a similar passage, and 4 if it
    has none.
    """
    from plainpage.reading.quotes import checked_quote

    text = checked_quote(text)
    if file or names_file(source):
        if stored:
            raise invalid("--file" if file else "a file", "cannot be combined with --cursor")
        page = _read_page(file or source, source if file else None, max_bytes, options)
        found = page.find_quote(text)
    else:
        request = session.request(source, replace(options, cursor=stored), quote=text)
        checked = session.run(options, lambda engine: engine.fetch(request)).quote
        assert checked  # the request has one
        found = checked
    lines = {"match": found.match, "url": found.url, "under": " > ".join(found.headings)}
    head = "\n".join([f"{name}: {value}" for name, value in lines.items() if value])
    if listing == "json":
        emit_fields(found, indent=2)
    else:
        emit(f"{head}\n\n{found.text}" if found.text else head)
    warn(found.warnings)
    raise click.exceptions.Exit(_STATUS_OF_VERDICT[found.match])


@_source
@option("--schema", "FILE|JSON", "A JSON Schema, which may have x-css selectors.", required=True)
@option("--prompt", "TEXT", "What else the language model should know.")
@option("--url", "URL", "The address that FILE came from, for its links.")
@flags.max_bytes
@with_session
@flags.with_options([name for name in flags.FOR_PAGES if name not in ("cursor", "outline")])
def extract(
    source: str,
    schema: str,
    prompt: str | None,
    url: str | None,
    max_bytes: int,
    session: Session,
    options: Options,
) -> None:
    """Print a page's data in the shape of a schema, with evidence for each value."""
    from plainpage.engine.extract.extractor import Wanted

    is_json = schema.lstrip().startswith("{")
    wanted = Wanted.checked(schema if is_json else read_file(schema, max_bytes), prompt)
    page = _read_page(source, url, max_bytes, options) if names_file(source) else None
    subject = page or session.request(source, options)
    found = session.run(options, lambda engine: engine.extract(subject, wanted))
    emit_json(found.to_dict(), indent=2)
    warn(found.warnings)


def names_file(argument: str) -> bool:
    """Whether an argument that may also be a URL is a file, or was meant as one."""
    first = re.split("[/?#]", argument)[0]
    is_url = "://" in argument or (is_host(first) and not is_file_name(first))
    # A saved site's folder often has its host's name.
    return not is_url or os.path.isfile(argument)  # noqa: PTH113 (Path's may raise)


def _read_page(file: Path | str, url: str | None, max_bytes: int, options: Options) -> Page:
    body, given = read_file(str(file), max_bytes + 1), asdict(_with_ocr_setting(options))
    return convert_document(body, url, name=str(file), max_bytes=max_bytes, **given)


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
    from plainpage.model import media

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


def _write(to_file: Path, data: bytes) -> None:
    try:
        to_file.write_bytes(data)
    except OSError as failure:
        raise Error(Code.FILE_ERROR, f"Cannot write {to_file}: {failure.strerror}.") from None
