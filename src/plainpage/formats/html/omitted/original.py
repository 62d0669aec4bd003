"""The HTML that a Document was read from, kept so that what was left out can be found later."""

import weakref
from collections import deque
from dataclasses import dataclass, replace
from typing import Any

from plainpage.formats.html.content import content_of
from plainpage.formats.html.omitted import find_omitted
from plainpage.formats.html.source import read_source
from plainpage.model.options import Options
from plainpage.model.tree import Block
from plainpage.model.zstandard import zstd

_newest: deque["weakref.ref[Original]"] = deque(maxlen=2)


@dataclass
class Original:
    html: str | bytes
    """Bytes once it is packed."""
    url: str | None
    options: Options

    def __post_init__(self) -> None:
        # Packing costs a twentieth of a conversion and saves four fifths of the memory. Most
        # pages are let go at once, so only those that outlive the next two are packed.
        # A race between threads at worst leaves one page unpacked.
        older = _newest[0]() if len(_newest) == _newest.maxlen else None
        _newest.append(weakref.ref(self))
        if older:
            older._pack()

    def __getstate__(self) -> dict[str, Any]:
        self._pack()
        return vars(self)

    def _pack(self) -> None:
        if isinstance(html := self.html, str):
            self.html = zstd.compress(html.encode(errors="surrogatepass"), 1)

    def _unpacked(self) -> str:
        if isinstance(html := self.html, bytes):
            html = zstd.decompress(html).decode(errors="surrogatepass")
        return html

    def omitted(self) -> dict[str, list[Block]]:
        return find_omitted(self._unpacked(), self.url, self.options)

    def content(self, *, main: bool) -> list[Block]:
        options = replace(self.options, main=main)
        return content_of(read_source(self._unpacked(), self.url, options), options)
