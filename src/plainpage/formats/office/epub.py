"""EPUB, checked and marked for anydoc, which skips any chapter that it cannot parse."""

import re
from html.entities import html5

from lxml import etree

from plainpage import media
from plainpage.formats.office import marks
from plainpage.formats.office.archive import pack
from plainpage.formats.office.findings import Findings
from plainpage.formats.office.package import Element, Package, name_of, parse, resolve, serialise
from plainpage.formats.office.problems import damaged, encrypted

_CONTAINER, _ENCRYPTION = "META-INF/container.xml", "META-INF/encryption.xml"
_ENTITY = re.compile(rb"&([A-Za-z0-9]{2,32};)")


def prepare(data: bytes, findings: Findings) -> bytes:
    package = Package(data)
    container = package.tree(_CONTAINER)
    rootfile = container.find(".//{*}rootfile")
    if rootfile is None:
        raise damaged("it does not name its main part")
    main = rootfile.get("full-path", "")
    book = package.tree(main)
    for metadata in book.iter("{*}metadata"):
        findings.describe_from(metadata)
    parts = {_CONTAINER: serialise(container), main: serialise(book)}
    items = {item.get("id"): resolve(main, item.get("href", "")) for item in book.iter("{*}item")}
    locked = _locked_parts(package)
    for entry in book.iter("{*}itemref"):
        if (name := items.get(entry.get("idref"))) is None:
            raise damaged("one of its chapters is missing")
        if name in locked:
            raise encrypted()
        if name not in parts:
            chapter = _chapter(package.read(name), name)
            if chapter.find("{*}body") is None:
                findings.warn("Pages that are pictures were not read.")
            for raised in list(chapter.iter("{*}sup", "{*}sub")):
                shift = marks.RAISED if name_of(raised) == "sup" else marks.LOWERED
                raised.text = shift + (raised.text or "")
                raised.tail = marks.LEVEL + (raised.tail or "")
            parts[name] = serialise(chapter)
    for name in items.values():
        if name.endswith(".css") and package.has(name) and name not in locked:
            parts[name] = package.read(name)
    return pack(parts)


def _locked_parts(package: Package) -> set[str]:
    """Books without DRM may still scramble their fonts."""
    if not package.has(_ENCRYPTION):
        return set()
    listed = package.tree(_ENCRYPTION).iter("{*}CipherReference")
    return {resolve("", entry.get("URI", "")) for entry in listed}


def _chapter(data: bytes, name: str) -> Element:
    try:
        return parse(_ENTITY.sub(_numeric, data))
    except etree.XMLSyntaxError:
        # Reading apps forgive a chapter that is HTML, so it only has to be whole.
        if b"</body" not in data.lower():
            raise damaged(f"{name} is cut short") from None
    return etree.fromstring(media.decode(data, None).encode(), etree.HTMLParser(encoding="utf-8"))


def _numeric(entity: re.Match[bytes]) -> bytes:
    """Chapters use HTML's named characters, which XML knows only through a DTD."""
    return b"".join(b"&#%d;" % ord(c) for c in html5.get(entity[1].decode(), "")) or entity[0]
