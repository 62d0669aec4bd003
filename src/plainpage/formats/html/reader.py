"""The steps from HTML to a Document, which keeps the HTML so that its data can be read later."""

import weakref
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TYPE_CHECKING, Any

from plainpage.formats.file import Extent, File
from plainpage.formats.html import content
from plainpage.formats.html.choose import Choice, choose
from plainpage.formats.html.continuation import find_next_page, link_to
from plainpage.formats.html.metadata import read_fields
from plainpage.formats.html.missing.placeholders import is_among
from plainpage.formats.html.scan import Scan, scan_page
from plainpage.model import media
from plainpage.model.document import Document, Omitted
from plainpage.model.errors import Notice
from plainpage.model.options import Options
from plainpage.model.tree import Block
from plainpage.model.zstandard import zstd

if TYPE_CHECKING:
    from plainpage.model.data import Item, Post, Product

_MAX_HELD_RUNS = 20_000
_newest: deque["weakref.ref[Original]"] = deque(maxlen=2)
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
    blocks, choice, lost_urls = content.read_content(scan, options) if extent else ([], None, 0)
    if next_page and choice and options.link_urls:
        blocks.append(link_to(next_page))
    onward = None if options.select else next_page
    has_placeholder = _has_placeholder(scan, options, choice)
    original = Original(file.text, url, options, file.encoding)
    original.hold(scan, choice)
    doubtful: tuple[Omitted, ...] = ()
    if choice and extent == Extent.DOUBTS:
        doubtful = content.find_doubtful(scan, choice, options)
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
    runs = scan.layout.runs
    if not options.select:
        runs = [*scan.headline, *compress(runs, (choice or choose(scan, options)).kept.tolist())]
    return is_among(scan.missing.placeholders, scan.layout, runs)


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


@dataclass
class Original:
    """The HTML that a page was read from. The two that were used last hold their scans too.

    The others hold only their HTML, packed. That costs a twentieth of a conversion, which most
    pages are spared, since they are let go at once. A race between threads at worst leaves one
    page unpacked.
    """

    html: str | bytes
    """Bytes once it is packed."""
    url: str | None
    options: Options
    encoding: str
    _read: tuple[Scan, Choice] | None = field(default=None, init=False, compare=False)

    def hold(self, scan: Scan, choice: Choice | None) -> None:
        older = _newest[0]() if len(_newest) == _newest.maxlen else None
        _newest.append(weakref.ref(self))
        if older is not None:
            older._pack()
        # The tree of a huge page must be gone before its Markdown is written.
        if choice and len(choice.kept) <= _MAX_HELD_RUNS:
            self._read = scan, choice

    def __getstate__(self) -> dict[str, Any]:
        self._pack()
        return vars(self)

    def _pack(self) -> None:
        self._read = None
        if isinstance(html := self.html, str):
            self.html = zstd.compress(html.encode(errors="surrogatepass"), 1)

    def source(self) -> str:
        if isinstance(html := self.html, str):
            return html
        return zstd.decompress(html).decode(errors="surrogatepass")

    def _scanned(self) -> tuple[Scan, Choice]:
        if read := self._read:
            return read
        scan = scan_page(self.source(), self.url, self.options, self.encoding)
        choice = choose(scan, self.options)
        self.hold(scan, choice)
        return scan, choice

    def omitted(self) -> dict[str, list[Block]]:
        is_chosen = self.options.main and not self.options.select
        return content.find_omitted(*self._scanned(), self.options) if is_chosen else {}

    def product(self) -> "Product | None":
        """Like the metadata, it is the page's, whatever was selected."""
        from plainpage.formats.html.offer.product import read_product

        page = self._with(main=True, select=None)
        return read_product(page._scanned()[0], page.options, self.source())

    def _with(self, **changes: Any) -> "Original":
        options = replace(self.options, **changes)
        return self if options == self.options else replace(self, options=options)

    def posts(self) -> "list[Post]":
        from plainpage.formats.html.entries.lines import Lines
        from plainpage.formats.html.entries.posts import read_posts

        return list(read_posts(Lines(*self._with(main=True)._scanned(), self.options)))

    def items(self) -> "list[Item]":
        from plainpage.formats.html.entries.items import read_items
        from plainpage.formats.html.entries.lines import Lines

        lines = Lines(*self._with(main=True)._scanned(), self.options)
        return list(read_items(lines, self.source()))

    def content(self, *, main: bool) -> list[Block]:
        scan, choice = self._scanned()
        if main and not self.options.select:
            return content.main_content(scan, choice, self.options).blocks
        return content.whole_content(scan, self.options).blocks
