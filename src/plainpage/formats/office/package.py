"""The XML parts of a ZIP document. A part that is missing or broken is an error, never skipped."""

import posixpath
import re
import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import Any
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from lxml import etree

from plainpage.formats.office.problems import MAX_NODES, Budget, damaged, encrypted, truncated

Element = Any
"""Of lxml, which has no type annotations. Names are matched in any namespace, as "{*}name"."""

INERT = {"resolve_entities": False, "no_network": True, "remove_comments": True}
_MAX_UNPACKED_BYTES = 100_000_000
_BROKEN = (BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError)
_IS_ENCRYPTED = 1
_RUN_STYLE = re.compile(rb"<w:(?:rFonts|color|sz|szCs|lang|kern|shd) [^<>]*+>")


class Package:
    def __init__(self, data: bytes, most_nodes: int = MAX_NODES) -> None:
        try:
            self._archive = ZipFile(BytesIO(data))
        except _BROKEN:
            raise truncated() from None
        self.entries = {entry.filename.lower(): entry for entry in self._archive.infolist()}
        # In a cut file, the directory that is found may be that of a workbook embedded in it.
        if all(entry.header_offset for entry in self._archive.infolist()):
            raise truncated()
        self._bytes = Budget(_MAX_UNPACKED_BYTES, "bytes of XML when unpacked")
        self.nodes = Budget(most_nodes, "XML elements, attributes and texts")
        self.passed: dict[str, bytes] = {}  # the parts that anydoc is to read
        self._shared: dict[str, Element] = {}

    def has(self, name: str) -> bool:
        return name.lower() in self.entries

    def read(self, name: str) -> bytes:
        if not (entry := self.entries.get(name.lower())):
            raise damaged(f"its part {name} is missing")
        self._bytes.spend(entry.file_size)
        if entry.flag_bits & _IS_ENCRYPTED:
            raise encrypted()
        # Documents use no other method, and zipfile unpacks the others without a bound.
        if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise damaged(f"{name} is packed by a method that documents do not use")
        try:
            with self._archive.open(entry) as packed:
                data = packed.read(entry.file_size + 1)  # whatever it really unpacks to
        except _BROKEN:
            raise damaged(f"{name} cannot be unpacked") from None
        # These are dropped before anydoc sees them, so they cost less.
        self.nodes.spend(_nodes(data) - _nodes(b"".join(_RUN_STYLE.findall(data))) * 2 // 3)
        return data

    def tree(self, name: str) -> Element:
        if name in self._shared:
            return self._shared[name]
        try:
            return etree.fromstring(self.read(name), etree.XMLParser(**INERT))
        except etree.XMLSyntaxError as problem:
            raise damaged(f"{name} is not valid XML ({problem.msg})") from None

    def shared(self, name: str) -> Element:
        """A part that is read only once, such as the styles. It is empty if it is missing."""
        if self.has(name):
            return self._shared.setdefault(name, self.tree(name))
        return etree.Element("missing")

    def stream(self, name: str, *tags: str, data: bytes = b"") -> Iterator[Element]:
        """The elements with these names, each emptied once the next is asked for."""
        wanted, source = [f"{{*}}{tag}" for tag in tags], BytesIO(data or self.read(name))
        try:
            for _, element in etree.iterparse(source, tag=wanted, **INERT):
                yield element
                element.clear(keep_tail=True)
        except etree.XMLSyntaxError as problem:
            raise damaged(f"{name} is not valid XML ({problem.msg})") from None

    def pass_on(self, name: str, root: Element) -> None:
        self.passed[name] = etree.tostring(root, encoding="utf-8")

    def repacked(self) -> bytes:
        with ZipFile(packed := BytesIO(), "w") as archive:
            for name, data in self.passed.items():
                archive.writestr(name, data)
        return packed.getvalue()


def _nodes(data: bytes) -> int:
    """Each start tag is an element, and each end tag that follows no tag closes a text."""
    return data.count(b"<") - data.count(b"></") + data.count(b'="') + data.count(b"='")


def resolve(part: str, reference: str) -> str:
    path = unquote(reference.partition("#")[0])
    return posixpath.normpath(path if path[:1] == "/" else f"/{part}/../{path}").lstrip("/")


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def beside(element: Element, name: str) -> str:
    """The tag with this name in the element's namespace."""
    return str(element.tag).removesuffix(name_of(element)) + name


def attribute(element: Element | None, name: str, default: str = "") -> str:
    """An attribute that has a namespace, whichever it is."""
    suffix = f"}}{name}"
    for key, value in () if element is None else element.items():
        if key.endswith(suffix):
            return str(value)
    return default


def text_of(element: Element | None) -> str:
    return "" if element is None else "".join(element.itertext())
