"""EPUB, checked and marked for anydoc, which skips any chapter that it cannot parse."""

import re
from collections.abc import Iterator
from html.entities import html5

from lxml import etree

from plainpage.formats.office.blocks import translated
from plainpage.formats.office.context import Context
from plainpage.formats.office.looks import LEVEL, LOWERED, RAISED
from plainpage.formats.office.package import INERT, Element, Package, name_of, resolve
from plainpage.formats.office.problems import damaged, encrypted
from plainpage.formats.properties import dublin_core
from plainpage.model import media
from plainpage.model.tree import Block

_CONTAINER, _ENCRYPTION = "META-INF/container.xml", "META-INF/encryption.xml"
_SHIFTS = {"sup": RAISED, "sub": LOWERED}
_VERTICAL_ALIGN = re.compile(r"vertical-align\s*:\s*(sup|sub)")
_CLASS_SELECTOR = re.compile(r"\w*\.([\w-]+)")
_ENTITY = re.compile(rb"&([A-Za-z0-9]{2,32};)")


def read(data: bytes, context: Context) -> list[Block]:
    # A book's relative links lead to its own parts, not to its neighbours on the site.
    package, context.base = Package(data), None
    package.pass_on(_CONTAINER, container := package.tree(_CONTAINER))
    if (rootfile := container.find(".//{*}rootfile")) is None:
        raise damaged("it does not name its main part")
    book = package.tree(main := rootfile.get("full-path", ""))
    for metadata in book.iter("{*}metadata"):
        context.fields |= dublin_core(metadata)
    package.pass_on(main, book)
    items = {item.get("id"): resolve(main, item.get("href", "")) for item in book.iter("{*}item")}
    # Books without DRM may still scramble their fonts.
    scrambled = package.shared(_ENCRYPTION).iter("{*}CipherReference")
    locked = {resolve("", entry.get("URI", "")) for entry in scrambled}
    shifts: dict[str, str] = {}
    for name in set(items.values()) - locked:
        if name.endswith(".css") and package.has(name):
            css = package.passed[name] = package.read(name)
            shifts |= _shifting_classes(css.decode(errors="replace"))
    for entry in book.iter("{*}itemref"):
        if not (name := items.get(entry.get("idref"), "")):
            raise damaged("one of its chapters is missing")
        if name in locked:
            raise encrypted()
        if name not in package.passed:
            chapter = _chapter(package.read(name), name)
            if chapter.find("{*}body") is None:
                context.not_read("Pages that are pictures were not read.")
            _mark_shifts(chapter, shifts)
            package.pass_on(name, chapter)
    return translated(package.repacked(), "epub", context)


def _shifting_classes(css: str) -> Iterator[tuple[str, str]]:
    """Converted books often raise text by a class, with no `<sup>`."""
    for rule in css.split("}"):
        selectors, _, style = rule.rpartition("{")
        if height := _VERTICAL_ALIGN.search(style):
            for selector in selectors.split(","):
                if name := _CLASS_SELECTOR.fullmatch(selector.strip()):
                    yield name[1], _SHIFTS[height[1]]


def _mark_shifts(chapter: Element, classes: dict[str, str]) -> None:
    for element in list(chapter.iter("{*}sup", "{*}sub", "{*}span", "{*}a")):
        height = _VERTICAL_ALIGN.search(element.get("style", ""))
        by_class = filter(None, map(classes.get, element.get("class", "").split()))
        if shift := _SHIFTS.get(height[1] if height else name_of(element)) or next(by_class, ""):
            element.text = shift + (element.text or "")
            element.tail = LEVEL + (element.tail or "")


def _chapter(data: bytes, name: str) -> Element:
    try:
        return etree.fromstring(_ENTITY.sub(_numeric, data), etree.XMLParser(**INERT))
    except etree.XMLSyntaxError:
        # Reading apps forgive a chapter that is HTML, so it only has to be whole.
        if b"</body" not in data.lower():
            raise damaged(f"{name} is cut short") from None
    return etree.fromstring(media.decode(data, None).encode(), etree.HTMLParser(encoding="utf-8"))


def _numeric(entity: re.Match[bytes]) -> bytes:
    """Chapters use HTML's named characters, which XML knows only through a DTD."""
    return b"".join(b"&#%d;" % ord(c) for c in html5.get(entity[1].decode(), "")) or entity[0]
