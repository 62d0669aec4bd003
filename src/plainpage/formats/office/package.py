"""The XML parts of a ZIP document. A part that is missing or broken is an error, never skipped."""

import posixpath
import re
from collections.abc import Iterator
from io import BytesIO
from typing import Any, NamedTuple
from urllib.parse import unquote

from lxml import etree

from plainpage.formats.office.archive import open_archive, unpack
from plainpage.formats.office.problems import (
    MAX_NODES,
    MAX_UNPACKED_BYTES,
    Budget,
    damaged,
    truncated,
)

Element = Any
"""Of lxml, which has no type annotations. Tags are matched as "{*}name", in any namespace."""

_RUN_STYLE = re.compile(rb"<w:(?:rFonts|color|sz|szCs|lang|kern|shd) [^<>]*+>")
_INERT = {"resolve_entities": False, "no_network": True, "remove_comments": True}


class Relation(NamedTuple):
    kind: str
    target: str
    """The name of a part, or an address."""
    is_external: bool


class Package:
    def __init__(self, data: bytes, most_nodes: int = MAX_NODES) -> None:
        archive = open_archive(data)
        if archive is None:
            raise truncated()
        self._archive = archive
        self._names = {name.lower(): name for name in archive.namelist()}
        self._bytes = Budget(MAX_UNPACKED_BYTES, "bytes of XML when unpacked")
        self._kept: dict[str, Element] = {}  # what `trees` gave, which may be wanted again
        self.nodes = Budget(most_nodes, "XML elements, attributes and texts")

    def has(self, name: str) -> bool:
        return name.lower() in self._names

    def read(self, name: str) -> bytes:
        if not self.has(name):
            raise damaged(f"its part {name} is missing")
        entry = self._archive.getinfo(self._names[name.lower()])
        self._bytes.spend(entry.file_size)
        data = unpack(self._archive, entry.filename, entry.file_size + 1)
        # These are dropped before anydoc sees them, so they cost less.
        self.nodes.spend(_nodes(data) - _nodes(b"".join(_RUN_STYLE.findall(data))) * 2 // 3)
        return data

    def tree(self, name: str) -> Element:
        try:
            return self._kept[name] if name in self._kept else parse(self.read(name))
        except etree.XMLSyntaxError as problem:
            raise damaged(f"{name} is not valid XML ({problem.msg})") from None

    def stream(self, name: str, *tags: str) -> Iterator[Element]:
        """The elements with these names, each emptied once the next is asked for."""
        wanted = [f"{{*}}{tag}" for tag in tags]
        try:
            for _, element in etree.iterparse(BytesIO(self.read(name)), tag=wanted, **_INERT):
                yield element
                element.clear(keep_tail=True)
        except etree.XMLSyntaxError as problem:
            raise damaged(f"{name} is not valid XML ({problem.msg})") from None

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

    def main_part(self) -> str:
        for name in targets(self.relations(""), "officeDocument"):
            return name
        raise damaged("it does not name its main part")


def _nodes(data: bytes) -> int:
    """Each start tag is an element, and each end tag that follows no tag closes a text."""
    return data.count(b"<") - data.count(b"></") + data.count(b'="') + data.count(b"='")


def parse(data: bytes) -> Element:
    return etree.fromstring(data, etree.XMLParser(**_INERT))


def serialise(root: Element) -> bytes:
    return bytes(etree.tostring(root, encoding="utf-8"))


def relations_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def resolve(part: str, reference: str) -> str:
    path = posixpath.join("/", posixpath.dirname(part), unquote(reference.partition("#")[0]))
    return posixpath.normpath(path).lstrip("/")


def targets(relations: dict[str, Relation], *kinds: str) -> list[str]:
    return [to.target for to in relations.values() if to.kind in kinds and not to.is_external]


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


def paragraphs_of(element: Element) -> list[str]:
    """The plain text of a comment or a shape, in Office Open XML."""
    return ["".join(p.itertext("{*}t", with_tail=False)) for p in element.iter("{*}p")]
