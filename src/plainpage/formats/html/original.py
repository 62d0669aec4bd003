"""The HTML that a Page was read from, kept so that its data and the rest can be read later."""

import weakref
from collections import deque
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from plainpage.formats.html.choose import Choice, choose
from plainpage.formats.html.content import main_content, whole_content
from plainpage.formats.html.entries import Lines
from plainpage.formats.html.scan import Scan, scan_page
from plainpage.model.options import Options
from plainpage.model.tree import Block
from plainpage.model.zstandard import zstd

if TYPE_CHECKING:
    from plainpage.model.data import Item, Post, Product

_MAX_HELD_RUNS = 20_000
_newest: deque["weakref.ref[Original]"] = deque(maxlen=2)


@dataclass
class Original:
    """The two that were used last hold their scans, and so need not parse their pages again.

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
        html = self.html
        return (
            html if isinstance(html, str) else zstd.decompress(html).decode(errors="surrogatepass")
        )

    def _scanned(self) -> tuple[Scan, Choice]:
        if read := self._read:
            return read
        scan = scan_page(self.source(), self.url, self.options, self.encoding)
        choice = choose(scan, self.options)
        self.hold(scan, choice)
        return scan, choice

    def omitted(self) -> dict[str, list[Block]]:
        from plainpage.formats.html.omitted import find_omitted

        is_chosen = self.options.main and not self.options.select
        return find_omitted(*self._scanned(), self.options) if is_chosen else {}

    def product(self) -> "Product | None":
        """Like the metadata, it is the page's, whatever was selected."""
        from plainpage.formats.html.offer.product import read_product

        page = self._with(main=True, select=None)
        return read_product(page._scanned()[0], page.options, self.source())

    def _with(self, **changes: Any) -> "Original":
        options = replace(self.options, **changes)
        return self if options == self.options else replace(self, options=options)

    def posts(self) -> "list[Post]":
        from plainpage.formats.html.entries.posts import read_posts

        return list(read_posts(Lines(*self._with(main=True)._scanned(), self.options)))

    def items(self) -> "list[Item]":
        from plainpage.formats.html.entries.items import read_items

        lines = Lines(*self._with(main=True)._scanned(), self.options)
        return list(read_items(lines, self.source()))

    def content(self, *, main: bool) -> list[Block]:
        scan, choice = self._scanned()
        if main and not self.options.select:
            return main_content(scan, choice, self.options).blocks
        return whole_content(scan, self.options).blocks
