"""What one llms.txt or sitemap lists, whether that is XML, RSS, Atom or plain text."""

import re
import zlib
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from io import StringIO

from plainpage.concurrency.tasks import Timeslice
from plainpage.model import media
from plainpage.model.errors import Code, Error
from plainpage.model.markup import FEED_ROOTS, Tag, XmlReader, is_html_document
from plainpage.model.urls import MAX_URL_BYTES, web_url
from plainpage.web.compression import gunzip

# The protocol's own limits.
MAX_SITEMAP_BYTES = 50 * 1024 * 1024
_MAX_URLS = 50_000

_PIECE_BYTES = 64 * 1024
_MAX_VALUE_CHARS = 2 * MAX_URL_BYTES
_ROOTS = ("urlset", "sitemapindex", *FEED_ROOTS)
_ENTRIES = ("url", "sitemap", "item", "entry")
# These may hold addresses of their own, which are not the entry's.
_ASIDES = ("image", "video", "source", "content", "summary", "description")
_NAMES = rf"(?:[\w.-]++:)?(?:{'|'.join(_ROOTS + _ENTRIES + _ASIDES)}|loc|link|guid)|!ENTITY"
_BETWEEN_URLS = re.compile(r"[^\S ]\s*+| (?=https?:)")
_URL = re.compile(r"\s*+https?://", re.I)

_HEAD_CHARS = 16_384
_LABEL_CHARS = 400
_MAX_LINE_CHARS = 200_000
_TARGET = rf"(?:[^\s()<>]|\([^\s()<>]{{0,200}}+\)){{1,{MAX_URL_BYTES}}}+"
_MARKDOWN_LINK = re.compile(
    rf"`[^`]*+`|!\[[^\[\]]*+\]\({_TARGET}|\]\(<?(?P<linked>{_TARGET})|(?P<bare>https?://{_TARGET})"
)
_FENCE = re.compile(r"\s*+(`{3,}+|~{3,}+)(?!.*`)")


@dataclass(slots=True)
class Sitemap:
    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """What kept a part of it from being read, each as the end of a sentence."""
    unusable: int = 0
    """How many entries have no web address."""
    labels: dict[str, str] = field(default_factory=dict)
    """What an llms.txt says of its pages."""
    _chars: int = 0

    def add(self, url: str | None, *, is_sitemap: bool = False) -> None:
        """Raises OverflowError when it is full."""
        if len(self.pages) + len(self.sitemaps) + self.unusable == _MAX_URLS:
            raise OverflowError(f"it has more than {_MAX_URLS:,} entries.")
        if url and len(url) <= MAX_URL_BYTES and "\ufffd" not in url:
            # Relative URLs under a long base can come to far more than the file itself.
            self._chars += len(url)
            if self._chars > MAX_SITEMAP_BYTES:
                raise OverflowError(f"its URLs come to more than {MAX_SITEMAP_BYTES:,} characters.")
            (self.sitemaps if is_sitemap else self.pages).append(url)
        else:
            self.unusable += 1


async def parse_llms(body: bytes, url: str) -> Sitemap:
    """The links outside code. Many sites answer any path with a web page, which lists nothing."""
    text, listed, timeslice, fence = media.decode_text(body), Sitemap(), Timeslice(), ""
    try:
        for line in () if is_html_document(text[:_HEAD_CHARS]) else StringIO(text):
            await timeslice.share()
            if len(line) > _MAX_LINE_CHARS:  # other tasks would wait for the search in it
                listed.add(None)
                continue
            mark = _FENCE.match(line)
            if mark and mark[1].startswith(fence):
                fence = "" if fence else mark[1]
            for found in () if fence else _MARKDOWN_LINK.finditer(line):
                await timeslice.share()
                written = found["linked"] or (found["bare"] or "").rstrip(".,:;!?'\"*_]")
                if page := web_url(url, written.partition("#")[0]):
                    listed.add(page)
                    listed.labels[page] = line[:_LABEL_CHARS].replace(written, "")
    except OverflowError as full:
        listed.faults.append(str(full))
    return listed


async def parse_sitemap(body: bytes, url: str) -> Sitemap:
    """As much as can be read of the file at `url`, gzipped or not. It is read in pieces."""
    sitemap, timeslice = Sitemap(), Timeslice()
    reader: _Lines | _Elements | None = None
    try:
        async for piece in _pieces(body, sitemap.faults, timeslice):
            if reader is None:
                decoder = media.incremental_decoder(piece)
            text = decoder.decode(piece).replace("\ufeff", "")
            if reader is None:
                is_list = _URL.match(text) or (text.strip() and "<" not in text)
                reader = _Lines(sitemap) if is_list else _Elements(sitemap, url)
            for _ in reader.feed(text):
                await timeslice.share()
        if not (reader and reader.close()):
            problem = [*sitemap.faults, "it is not a sitemap, a feed or a list of URLs."][0]
            raise Error(Code.UNREADABLE_DOCUMENT, problem)
    except OverflowError as full:
        sitemap.faults.append(str(full))
    return sitemap


async def _pieces(body: bytes, faults: list[str], timeslice: Timeslice) -> AsyncIterator[bytes]:
    slices = (body[at : at + _PIECE_BYTES] for at in range(0, len(body), _PIECE_BYTES))
    gathered, size = b"", 0
    try:
        for piece in gunzip(body, is_strict=True) if body.startswith(b"\x1f\x8b") else slices:
            await timeslice.share()
            if len(gathered := gathered + piece) >= _PIECE_BYTES:
                yield gathered
                gathered = b""
            if (size := size + len(piece)) > MAX_SITEMAP_BYTES:
                faults.append(f"it unpacks to more than {MAX_SITEMAP_BYTES:,} bytes.")
                break
    except (EOFError, zlib.error):
        faults.append("its gzip data is damaged or cut short.")
    yield gathered


class _Lines:
    def __init__(self, sitemap: Sitemap) -> None:
        self._sitemap, self._held = sitemap, ""

    def feed(self, text: str) -> Iterator[None]:
        *lines, self._held = _BETWEEN_URLS.split(self._held.lstrip()[:_MAX_VALUE_CHARS] + text)
        for line in filter(None, map(str.strip, lines)):
            self._sitemap.add(line if _URL.match(line) else None)
            yield

    def close(self) -> bool:
        """Returns whether it lists anything. The last line of a damaged file may be half a URL."""
        if (line := self._held.strip()) and not self._sitemap.faults:
            self._sitemap.add(line if _URL.match(line) else None)
        return bool(self._sitemap.pages)


class _Elements:
    """It goes by the last tag of each kind, so a missing end tag loses nothing."""

    def __init__(self, sitemap: Sitemap, url: str) -> None:
        self._xml, self._sitemap, self._url = XmlReader(_NAMES), sitemap, url
        self._root_base = self._base = url
        self._prefix = self._root = self._entry = self._aside = ""
        self._field = self._text = self._permalink = ""
        self._is_open = self._has_address = self._defines_entities = False

    def feed(self, text: str) -> Iterator[None]:
        for count, event in enumerate(self._xml.feed(text)):
            if not isinstance(event, str):
                self._take(event)
            elif self._field:
                self._text = (self._text + event).lstrip()[:_MAX_VALUE_CHARS]
            if count % 32 == 0:
                yield

    def close(self) -> bool:
        """Returns whether the file is a sitemap or a feed at all."""
        if (self._is_open or self._entry) and not self._sitemap.faults:
            self._sitemap.faults.append("it is cut short.")
        return bool(self._root or self._sitemap.pages or self._sitemap.sitemaps)

    def _take(self, tag: Tag) -> None:
        if self._field == "guid":
            self._permalink = self._text if "://" in self._text else ""
        elif self._field:
            self._add(self._text)
        self._field = self._text = ""
        prefix, _, name = tag.name.lower().rpartition(":")
        if name in _ROOTS and self._root in ("", name):
            self._end_entry()
            self._is_open = not tag.is_end
            if self._is_open:
                self._prefix, self._root = prefix, name
                self._base = self._root_base = _base_in(tag, self._url)
        elif prefix not in ("", self._prefix):
            return  # an extension, such as <image:loc>
        elif name in _ENTRIES and not (name == "url" and self._root in FEED_ROOTS):
            self._end_entry()
            self._entry, self._base = "" if tag.is_end else name, _base_in(tag, self._root_base)
        elif tag.is_end or self._aside:
            self._aside = "" if tag.is_end and name == self._aside else self._aside
        elif name in _ASIDES:
            self._aside = name
        elif name == "!entity":
            self._defines_entities = True
        elif name == "loc":
            self._field = name
        elif self._entry in ("item", "entry") and not self._has_address:
            stated = {key.lower(): value for key, value in tag.attributes.items()}
            if name == "guid" and stated.get("ispermalink") != "false":
                self._field = name
            elif name == "link" and stated.get("rel", "alternate") == "alternate":
                self._field, self._text = name, stated.get("href", "")

    def _end_entry(self) -> None:
        if self._entry and not self._has_address:
            self._add(self._permalink)
        self._entry = self._aside = self._permalink = ""
        self._has_address = False

    def _add(self, written: str) -> None:
        self._has_address = bool(self._entry)
        is_sitemap = (self._entry or self._root) in ("sitemap", "sitemapindex")
        self._sitemap.add(self._resolve(written.partition("<")[0].strip()), is_sitemap=is_sitemap)

    def _resolve(self, reference: str) -> str | None:
        # Only the file's own definition says what such an entity means.
        if not reference or (self._defines_entities and re.search(r"&\w+;", reference)):
            return None
        if reference.startswith(("http://", "https://")):
            return reference
        scheme, _, host = self._url.split("/")[:3]
        if reference.partition("/")[0].removeprefix("www.") == host.removeprefix("www."):
            return f"{scheme}//{reference}"
        return web_url(self._base, reference)


def _base_in(tag: Tag, outer: str) -> str:
    return ("xml:base" in tag.rest and web_url(outer, tag.attributes.get("xml:base"))) or outer
