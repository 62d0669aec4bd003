"""The URLs in one sitemap: XML, RSS, Atom or plain text, gzipped or not.

Real sitemaps are often not well-formed, and an XML parser stops at the first fault. So this scans
for the few tags that matter. It has no means to load a DTD or to expand an entity.
"""

import re
import sys
import zlib
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from io import BytesIO
from typing import NamedTuple

from plainpage.concurrency.timeslice import Timeslice
from plainpage.model.urls import MAX_URL_BYTES, web_url
from plainpage.web.compression import gunzip

# The protocol's own limits.
MAX_SITEMAP_BYTES = 50 * 1024 * 1024
_MAX_URLS = 50_000

# Other tasks wait while a pattern runs, so each search covers only this much.
_STEP_BYTES = 64 * 1024
_MAX_VALUE_BYTES = 2 * MAX_URL_BYTES
_ROOTS = (b"urlset", b"sitemapindex", b"rss", b"feed", b"rdf")
_ENTRIES = (b"url", b"sitemap", b"item", b"entry")
# These may hold addresses of their own, which are not the entry's.
_ASIDES = (b"image", b"video", b"source", b"content", b"summary", b"description")
_MARKUP = re.compile(
    rb"<(?:(?P<opaque>!--|!\[CDATA\[)|(?P<closing>/)?(?:(?P<prefix>[\w.-]{1,40}+):)?"
    rb"(?P<name>%b|loc|link|guid)(?P<attributes>[\s/][^<>]{0,%d}+)?>)"
    % (b"|".join(_ROOTS + _ENTRIES + _ASIDES), _MAX_VALUE_BYTES),
    re.I,
)
_ATTRIBUTE = re.compile(rb"""\s([\w:]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
_TEXT = re.compile(rb"(?:[^<]++|<!\[CDATA\[.*?\]\]>|<!--.*?-->)*+(?=</?[A-Za-z])", re.S)
_ESCAPE = re.compile(
    r"<!\[CDATA\[(?P<raw>.*?)\]\]>|<!--.*?-->"
    r"|&(?:#(?P<decimal>[0-9]{1,7})|#x(?P<hex>[0-9a-fA-F]{1,6})|(?P<name>\w++));",
    re.S,
)
_PREDEFINED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=["']([\w-]+)""")
_STARTS_WITH_URL = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,1000}+http", re.I)
_TEXT_LINE = re.compile(
    rb"\s{1,%d}+|(\S{1,%d}+(?: (?!https?:)\S{1,200}+){0,20}+)" % (_STEP_BYTES, _MAX_VALUE_BYTES)
)


@dataclass(slots=True)
class Sitemap:
    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """What kept a part of it from being read, each as the end of a sentence."""
    unusable: int = 0
    """How many entries have no web address."""
    _chars: int = 0

    def add(self, url: str | None, *, is_sitemap: bool = False) -> None:
        if len(self.pages) + len(self.sitemaps) + self.unusable == _MAX_URLS:
            raise FullError(f"it has more than {_MAX_URLS:,} entries.")
        if url and len(url) <= MAX_URL_BYTES:
            # Relative URLs under a long base can come to far more than the file itself.
            self._chars += len(url)
            if self._chars > MAX_SITEMAP_BYTES:
                raise FullError(f"its URLs come to more than {MAX_SITEMAP_BYTES:,} characters.")
            (self.sitemaps if is_sitemap else self.pages).append(url)
        else:
            self.unusable += 1


class FullError(Exception):
    pass


class _Tag(NamedTuple):
    prefix: bytes | None
    name: bytes
    attributes: bytes
    is_closing: bool
    end: int

    @property
    def is_empty(self) -> bool:
        return self.attributes.endswith(b"/")

    def attribute(self, name: bytes) -> bytes | None:
        pairs = _ATTRIBUTE.findall(self.attributes)
        return next((b"".join(value) for key, *value in pairs if key.lower() == name), None)


async def parse_sitemap(body: bytes, url: str) -> Sitemap:
    """As much as can be read of the file at `url`. Raises ValueError if it is not a sitemap."""
    sitemap = Sitemap()
    if body.startswith(b"\x1f\x8b"):
        body = await _unpack(body, sitemap.faults)
    is_whole = not sitemap.faults
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        body = body.decode("utf-16", errors="replace").encode()
    try:
        if _STARTS_WITH_URL.match(body) or b"<" not in body:
            is_sitemap = await _read_lines(body, sitemap, is_whole)
        else:
            is_sitemap = await _XmlReader(body, url, sitemap).read()
    except FullError as full:
        sitemap.faults.append(str(full))
        is_sitemap = True
    if not is_sitemap:
        raise ValueError(
            "it is not a sitemap, a feed or a list of URLs." if is_whole else sitemap.faults[0]
        )
    return sitemap


async def _unpack(body: bytes, faults: list[str]) -> bytes:
    unpacked, timeslice = BytesIO(), Timeslice()
    try:
        for piece in gunzip(body, is_strict=True):
            await timeslice.share()
            unpacked.write(piece)
            if unpacked.tell() > MAX_SITEMAP_BYTES:
                faults.append(f"it unpacks to more than {MAX_SITEMAP_BYTES:,} bytes.")
                break
    except (EOFError, zlib.error):
        faults.append("its gzip data is damaged or cut short.")
    return unpacked.getvalue()


async def _read_lines(body: bytes, sitemap: Sitemap, is_whole: bool) -> bool:
    timeslice = Timeslice()
    for line in _TEXT_LINE.finditer(body):
        await timeslice.share()
        if line[1] and (is_whole or line.end() < len(body)):
            text = line[1].decode("utf-8-sig", errors="replace")
            sitemap.add(text if text.lower().startswith(("http://", "https://")) else None)
    return bool(sitemap.pages)


async def _tags(body: bytes) -> AsyncGenerator[_Tag]:
    position, timeslice = 0, Timeslice()
    while position < len(body):
        # No tag holds a second "<", so a step that ends before one splits none.
        stop = body.find(b"<", position + _STEP_BYTES)
        start, position = position, len(body) if stop < 0 else stop
        while found := _MARKUP.search(body, start, position):
            await timeslice.share()
            opaque, closing, prefix, name, attributes = found.groups()
            start = found.end()
            if not opaque:
                yield _Tag(prefix, name.lower(), attributes or b"", bool(closing), start)
            elif (start := body.find(b"-->" if opaque == b"!--" else b"]]>", start)) < 0:
                return
        position = max(position, start)
        await timeslice.share()


class _XmlReader:
    def __init__(self, body: bytes, url: str, sitemap: Sitemap) -> None:
        self._body, self._url, self._sitemap = body, url, sitemap
        declared = _DECLARED_ENCODING.search(body, 0, 1000)
        self._encoding = declared[1].decode() if declared else "cp1252"
        self._defines_entities = b"<!ENTITY" in body
        self._root_base = self._entry_base = url
        self._root: _Tag | None = None
        self._entry: _Tag | None = None
        self._has_address = False
        self._permalink: _Tag | None = None

    async def read(self) -> bool:
        """Returns whether the file is a sitemap or a feed at all."""
        is_open, aside = False, None
        async for tag in _tags(self._body):
            if tag.name in _ROOTS and (self._root is None or tag.name == self._root.name):
                self._end_entry()
                is_open = not tag.is_closing and not tag.is_empty
                if not tag.is_closing:
                    self._root = tag
                    self._entry_base = self._root_base = self._base_in(tag, self._url)
            elif tag.prefix and not (self._root and tag.prefix == self._root.prefix):
                continue  # an extension, such as <image:loc>
            elif tag.name in _ENTRIES and not (tag.name == b"url" and self._is_feed):
                self._end_entry()
                self._entry, aside = None if tag.is_closing else tag, None
                self._entry_base = self._base_in(tag, self._root_base)
            elif aside:
                aside = None if tag.is_closing and tag.name == aside else aside
            elif tag.name in _ASIDES:
                aside = None if tag.is_closing or tag.is_empty else tag.name
            elif not tag.is_closing:
                self._read_address(tag)
        if (is_open or self._entry) and not self._sitemap.faults:
            self._sitemap.faults.append("it is cut short.")
        return bool(self._root or self._sitemap.pages or self._sitemap.sitemaps)

    @property
    def _is_feed(self) -> bool:
        return self._root is not None and self._root.name in (b"rss", b"feed", b"rdf")

    def _read_address(self, tag: _Tag) -> None:
        holder = self._entry or self._root
        kind = holder.name if holder else None
        if tag.name == b"loc":
            self._add(self._text_of(tag), is_sitemap=kind in (b"sitemap", b"sitemapindex"))
        elif kind not in (b"item", b"entry") or self._has_address:
            return
        elif tag.name == b"guid" and tag.attribute(b"ispermalink") != b"false":
            self._permalink = tag
        elif tag.name == b"link" and tag.attribute(b"rel") in (None, b"alternate"):
            self._add(tag.attribute(b"href") or self._text_of(tag))

    def _end_entry(self) -> None:
        if self._entry and not self._has_address:
            permalink = self._permalink and self._text_of(self._permalink)
            self._add(permalink if permalink and b"://" in permalink else None)
        self._entry, self._has_address, self._permalink = None, False, None

    def _text_of(self, tag: _Tag) -> bytes | None:
        text = _TEXT.match(self._body, tag.end, tag.end + _MAX_VALUE_BYTES)
        return text[0] if text else None

    def _add(self, written: bytes | None, *, is_sitemap: bool = False) -> None:
        self._has_address = self._entry is not None
        self._sitemap.add(self._resolve(self._decode(written)), is_sitemap=is_sitemap)

    def _resolve(self, reference: str | None) -> str | None:
        if not reference or reference.startswith(("http://", "https://")):
            return reference
        scheme, _, host = self._url.split("/")[:3]
        if reference.partition("/")[0].removeprefix("www.") == host.removeprefix("www."):
            return f"{scheme}//{reference}"
        return web_url(self._entry_base, reference)

    def _base_in(self, tag: _Tag, outer: str) -> str:
        if b"xml:base" not in tag.attributes:
            return outer
        return web_url(outer, self._decode(tag.attribute(b"xml:base"))) or outer

    def _decode(self, written: bytes | None) -> str | None:
        if written is None:
            return None
        try:
            try:
                text = written.decode()
            except UnicodeDecodeError:
                text = written.decode(self._encoding)
            return _ESCAPE.sub(self._unescape, text).strip()
        except (ValueError, LookupError):
            return None

    def _unescape(self, found: re.Match[str]) -> str:
        """Unlike `html.unescape`, this leaves the bare "&" of `?a=1&copy=2` alone."""
        if name := found["name"]:
            if name not in _PREDEFINED and self._defines_entities:
                raise ValueError("only the file's own definition says what the entity means")
            return _PREDEFINED.get(name, found[0])
        if digits := found["decimal"] or found["hex"]:
            return chr(min(int(digits, 16 if found["hex"] else 10), sys.maxunicode))
        return found["raw"] or ""
