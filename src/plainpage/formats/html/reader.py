"""The steps from HTML to a Document."""

from collections.abc import Iterator
from itertools import compress

from plainpage.formats.file import Extent, File
from plainpage.formats.html.choose import Choice, choose
from plainpage.formats.html.content import Content, read_content
from plainpage.formats.html.continuation import find_next_page, link_to
from plainpage.formats.html.fields import read_fields
from plainpage.formats.html.missing.placeholders import is_among
from plainpage.formats.html.original import Original
from plainpage.formats.html.scan import Scan, scan_page
from plainpage.model import media
from plainpage.model.document import Document, Omitted
from plainpage.model.options import Options
from plainpage.model.warnings import Notice

_SHELL = (
    "This page is a JavaScript shell: its content is built in the browser and is not in the HTML."
)
_PLACEHOLDER = (
    "The main content has a placeholder, such as a loading notice or an empty table, "
    "so a part that scripts bring may be missing."
)
_STILL = "The browser ran the page's scripts, but {}. This is not cached: try wait or wait_for."
_URLS_LOST = "The page repeats very long URLs, so some links lost their targets or some images were left out."


def read_html(file: File, options: Options, extent: Extent) -> Document:
    url = file.final_url
    scan = scan_page(file.text, url, options, file.encoding, rendered=file.rendered)
    # These search the tree, which is several times as quick before choosing fills the CPU's cache.
    fields, next_page = read_fields(scan), find_next_page(scan, url)
    blocks, choice, lost_urls = read_content(scan, options) if extent else Content([], None, 0)
    if next_page and choice and options.link_urls:
        blocks.append(link_to(next_page))
    onward = None if options.select else next_page
    has_placeholder = _has_placeholder(scan, options, choice)
    original = Original(file.text, url, options, file.encoding)
    original.hold(scan, choice)
    doubtful: tuple[Omitted, ...] = ()
    if choice and extent == Extent.DOUBTS:
        from plainpage.formats.html.omitted import find_doubtful

        doubtful = find_doubtful(scan, choice, options)
    return file.document(
        media.HTML,
        **fields,
        jsonld=scan.jsonld,
        warnings=[*_warnings(scan, has_placeholder, file.rendered, onward, lost_urls)],
        is_shell=scan.missing.is_shell,
        has_placeholder=has_placeholder,
        blocks=blocks,
        anchors=scan.anchors,
        original=original,
        doubtful=doubtful,
        next_url=next_page,
    )


def _has_placeholder(scan: Scan, options: Options, choice: Choice | None) -> bool:
    if not scan.missing.placeholders:
        return False
    content = scan.layout.runs
    if not options.select:
        kept = (choice or choose(scan, options)).kept.tolist()
        content = [*scan.headline, *compress(content, kept)]
    return is_among(scan.missing.placeholders, scan.layout, content)


def _warnings(
    scan: Scan, has_placeholder: bool, rendered: bool, next_page: str | None, lost_urls: int
) -> Iterator[Notice]:
    if scan.missing.is_shell:
        message = _STILL.format("the page is still empty") if rendered else _SHELL
        yield Notice("JAVASCRIPT_SHELL", message)
    elif has_placeholder:
        message = _STILL.format("the main content still has a placeholder")
        yield Notice("PLACEHOLDER", message if rendered else _PLACEHOLDER)
    elif not any(run.text for run in scan.layout.runs):
        yield Notice("NO_TEXT", "No readable text was found.")
    if carrier := scan.missing.recovered_from:
        message = f"The visible page lacks its content, so it was recovered from {carrier}."
        yield Notice("CONTENT_RECOVERED", message)
    if next_page:
        yield Notice("NEXT_PAGE", f"The content continues on the next page: {next_page}")
    if scan.head.base_problem:
        yield Notice("BASE_URL_IGNORED", scan.head.base_problem)
    if lost_urls:
        yield Notice("URLS_LEFT_OUT", _URLS_LOST)
    if count := scan.broken_jsonld:
        blocks = "block was" if count == 1 else "blocks were"
        yield Notice("JSONLD_UNREADABLE", f"{count} JSON-LD {blocks} unreadable.")
