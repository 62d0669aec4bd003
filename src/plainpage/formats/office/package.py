"""The XML parts of a ZIP document. A part that is missing or broken is an error, never skipped."""

import posixpath
import re
import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from lxml import etree

from plainpage.formats.office.context import Context
from plainpage.formats.office.elements import Element, text_of
from plainpage.formats.office.problems import MAX_NODES, Budget, damaged, encrypted, truncated
from plainpage.model.words import tidy

_MAX_UNPACKED_BYTES = 100_000_000
_BROKEN = (BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError)
_IS_ENCRYPTED = 1
_RUN_STYLE = re.compile(rb"<w:(?:rFonts|color|sz|szCs|lang|kern|shd) [^<>]*+>")
_INERT = {"resolve_entities": False, "no_network": True, "remove_comments": True}


class Relation(NamedTuple):
    kind: str
    target: str
    """The name of a part, or an address."""
    is_external: bool


class Package:
    def __init__(self, data: bytes, most_nodes: int = MAX_NODES) -> None:
        if (archive := open_archive(data)) is None:
            raise truncated()
        self._archive = archive
        self._entries = {entry.filename.lower(): entry for entry in archive.infolist()}
        self._bytes = Budget(_MAX_UNPACKED_BYTES, "bytes of XML when unpacked")
        self._kept: dict[str, Element] = {}  # what `trees` gave, which may be wanted again
        self.nodes = Budget(most_nodes, "XML elements, attributes and texts")
        self.passed: dict[str, bytes] = {}

    def has(self, name: str) -> bool:
        return name.lower() in self._entries

    def read(self, name: str) -> bytes:
        if not (entry := self._entries.get(name.lower())):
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
        try:
            return self._kept[name] if name in self._kept else parse(self.read(name))
        except etree.XMLSyntaxError as problem:
            raise damaged(f"{name} is not valid XML ({problem.msg})") from None

    def stream(self, name: str, *tags: str, data: bytes = b"") -> Iterator[Element]:
        """The elements with these names, each emptied once the next is asked for."""
        wanted, source = [f"{{*}}{tag}" for tag in tags], BytesIO(data or self.read(name))
        try:
            for _, element in etree.iterparse(source, tag=wanted, **_INERT):
                yield element
                element.clear(keep_tail=True)
        except etree.XMLSyntaxError as problem:
            raise damaged(f"{name} is not valid XML ({problem.msg})") from None

    def pass_on(self, name: str, root: Element | None = None) -> None:
        """To anydoc, as it is or as this tree."""
        data = self.read(name) if root is None else etree.tostring(root, encoding="utf-8")
        self.passed[name] = data

    def repacked(self) -> bytes:
        with ZipFile(packed := BytesIO(), "w") as archive:
            for name, data in self.passed.items():
                archive.writestr(name, data)
        return packed.getvalue()

    def relations(self, part: str) -> dict[str, Relation]:
        """What a part of an Office Open XML document refers to, by id. "" is the package."""
        if not self.has(listing := relations_part(part)):
            return {}
        found = {}
        for entry in self.tree(listing).iter("{*}Relationship"):
            target, is_external = entry.get("Target", ""), entry.get("TargetMode") == "External"
            kind = entry.get("Type", "").rpartition("/")[2]
            target = target if is_external else resolve(part, target)
            found[entry.get("Id")] = Relation(kind, target, is_external)
        return found

    def trees(self, relations: dict[str, Relation], *kinds: str) -> Iterator[Element]:
        """Of the related parts of these kinds, which a document can do without."""
        for name in filter(self.has, targets(relations, *kinds)):
            yield self._kept.setdefault(name, self.tree(name))

    def main_part(self, context: Context) -> str:
        """Of an Office Open XML document, whose properties are noted on the way."""
        relations = self.relations("")
        for properties in self.trees(relations, "core-properties"):
            describe_from(properties, context)
        for name in targets(relations, "officeDocument"):
            return name
        raise damaged("it does not name its main part")


def open_archive(data: bytes) -> ZipFile | None:
    """None if its directory, which is at the end, is missing."""
    try:
        archive = ZipFile(BytesIO(data))
    except _BROKEN:
        return None
    # In a cut file, the directory that is found may be that of a workbook embedded in it.
    return archive if any(entry.header_offset == 0 for entry in archive.infolist()) else None


def describe_from(part: Element, context: Context) -> None:
    """Office Open XML, OpenDocument and EPUB all build on Dublin Core."""

    def first(*names: str) -> str:
        return next(filter(None, (text_of(part.find(f".//{{*}}{name}")) for name in names)), "")

    author = first("initial-creator") or ", ".join(map(text_of, part.iter("{*}creator")))
    created = first("created", "creation-date", "date")
    context.describe(first("title"), author, first("description", "subject"), created)
    context.fields["lang"] = tidy(first("language")) or None


def _nodes(data: bytes) -> int:
    """Each start tag is an element, and each end tag that follows no tag closes a text."""
    return data.count(b"<") - data.count(b"></") + data.count(b'="') + data.count(b"='")


def parse(data: bytes) -> Element:
    return etree.fromstring(data, etree.XMLParser(**_INERT))


def relations_part(part: str) -> str:
    folder, slash, name = part.rpartition("/")
    return f"{folder}{slash}_rels/{name}.rels"


def resolve(part: str, reference: str) -> str:
    path = unquote(reference.partition("#")[0])
    return posixpath.normpath(path if path[:1] == "/" else f"/{part}/../{path}").lstrip("/")


def targets(relations: dict[str, Relation], *kinds: str) -> list[str]:
    return [to.target for to in relations.values() if to.kind in kinds and not to.is_external]
