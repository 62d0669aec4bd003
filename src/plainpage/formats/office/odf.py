"""ODT and ODP, checked and marked for anydoc."""

from lxml import etree

from plainpage.formats.office import marks
from plainpage.formats.office.archive import pack
from plainpage.formats.office.findings import Findings
from plainpage.formats.office.package import (
    Element,
    Package,
    attribute,
    resolve,
    serialise,
    text_of,
)
from plainpage.formats.office.problems import MAX_CHARS, Budget, damaged, encrypted

TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_MANIFEST = "META-INF/manifest.xml"
_FURNITURE = ("page-number", "date-time", "header", "footer")
_SKIPPED_SECTIONS = ("table-index", "object-index", "user-index", "numbered-paragraph")


def describe(package: Package, findings: Findings) -> None:
    if package.has(_MANIFEST) and package.tree(_MANIFEST).find(".//{*}encryption-data") is not None:
        raise encrypted()
    if package.has("meta.xml"):
        findings.describe_from(package.tree("meta.xml"))


def shift_of(style: Element) -> str:
    """The mark for a style's text position, which is "super", "sub" or a height such as "-33%"."""
    height = attribute(style.find("{*}text-properties"), "text-position").partition(" ")[0]
    if not height.strip("-0.%"):
        return ""
    return marks.LOWERED if height.startswith(("sub", "-")) else marks.RAISED


def comment_mark(annotation: Element, findings: Findings) -> str:
    text = " ".join(map(text_of, annotation.iter(f"{TEXT}p")))
    return findings.comment(text_of(annotation.find("{*}creator")), text)


def prepare(data: bytes, findings: Findings) -> bytes:
    package = Package(data)
    describe(package, findings)
    content, parts = package.tree("content.xml"), {}
    styles = list(content.iter("{*}style"))
    if package.has("styles.xml"):
        shared = package.tree("styles.xml")
        styles = [*shared.iterfind("{*}styles/{*}style"), *styles]
        parts["styles.xml"] = serialise(shared)
    for embedded in list(content.iter(f"{_DRAW}object")):
        name = resolve("", f"{attribute(embedded, 'href')}/content.xml")
        if name != "content.xml" and package.has(name):
            inner = package.tree(name)
            parts[name] = serialise(inner)
            # A chart keeps its values in a table, which anydoc reads if a text box holds it.
            if tables := list(inner.iter(f"{TABLE}table")):
                titles = inner.findall(f".//{{*}}chart/{{*}}title/{TEXT}p")
                embedded.tag, embedded[:] = f"{_DRAW}text-box", titles + tables
                etree.strip_elements(embedded.getparent(), f"{_DRAW}image")
    if content.find(f".//{_DRAW}object-ole") is not None:
        findings.left_out_objects()
    _charge_repeats(content, package)
    _mark_text(content, styles, findings)
    for section in content.iter(*[TEXT + name for name in _SKIPPED_SECTIONS]):
        section.tag = f"{TEXT}section"
    etree.strip_tags(content, f"{_DRAW}a")
    _unwrap_unmarked_lists(content)
    for slide in content.iter(f"{_DRAW}page"):
        _end_slide(slide)
    return pack(parts | {"content.xml": serialise(content)})


def count(element: Element, name: str) -> int:
    """How often a row or cell is repeated, or how many it spans."""
    return max(1, int(element.get(f"{TABLE}number-{name}", 1)))


def _charge_repeats(content: Element, package: Package) -> None:
    chars = Budget(MAX_CHARS, "characters")
    for row in content.iter(f"{TABLE}table-row"):
        for cell in row.iterchildren(f"{TABLE}*"):
            copies = count(row, "rows-repeated") * count(cell, "columns-repeated")
            area = count(cell, "rows-spanned") * count(cell, "columns-spanned")
            if copies * area > 1:
                if copies > 1 and cell.find(f".//{TABLE}table") is not None:
                    raise damaged("a repeated cell holds a table")
                package.nodes.spend(copies * area * len(list(cell.iter())))
                chars.spend(copies * len(text_of(cell)))


def _mark_text(content: Element, styles: list[Element], findings: Findings) -> None:
    shifts: dict[str, str] = {}
    hidden, titles = set(), {"Title"}
    for style in styles:
        name, parent = attribute(style, "name"), attribute(style, "parent-style-name")
        shifts[name] = shift_of(style) or shifts.get(parent, "")
        if parent == "Title" and style.getparent().tag.endswith("automatic-styles"):
            titles.add(name)
        if attribute(style.find("{*}text-properties"), "display") == "none":
            hidden.add(name)
    for element in list(content.iter(f"{TEXT}span", f"{TEXT}p", f"{TEXT}h", f"{TEXT}section")):
        name = element.get(f"{TEXT}style-name")
        if name in titles and element.tag == f"{TEXT}p":
            element.tag = f"{TEXT}h"
        if name in hidden or element.get(f"{TEXT}display") == "none":
            if text_of(element).strip():
                findings.left_out_hidden_text()
            element.clear(keep_tail=True)
        elif shift := shifts.get(name):
            element.text = shift + (element.text or "")
            etree.SubElement(element, f"{TEXT}span").text = marks.LEVEL
    for annotation in list(content.iter("{*}annotation")):
        mark = comment_mark(annotation, findings)
        annotation.clear(keep_tail=True)
        annotation.tag, annotation.text = f"{TEXT}span", mark


def _unwrap_unmarked_lists(content: Element) -> None:
    """Slides keep plain paragraphs in lists too, with the marker blank or switched off."""
    blank = {
        attribute(level.getparent(), "name")
        for level in content.iter(f"{TEXT}list-level-style-number")
        if attribute(level, "level") == "1" and not attribute(level, "num-format")
    }
    switched_off = {
        attribute(style.getparent(), "name")
        for style in content.iter("{*}paragraph-properties")
        if attribute(style, "enable-numbering") == "false"
    }
    is_deck = content.find("{*}body/{*}presentation") is not None
    for listing in content.iter(f"{TEXT}list"):
        cell = listing.getparent()
        is_whole_cell = (
            cell.tag == f"{TABLE}table-cell" and cell[-1] is listing and len(listing) == 1
        )
        for item in listing.iterchildren(f"{TEXT}list-item"):
            is_off = attribute(item.find(f"{TEXT}p"), "style-name") in switched_off
            if is_off or (is_whole_cell and is_deck) or attribute(listing, "style-name") in blank:
                item.tag = f"{TEXT}list-header"


def _is_only_page_number(frame: Element) -> bool:
    field = frame.find(f".//{TEXT}page-number")
    return field is not None and text_of(frame).strip() == text_of(field)


def _end_slide(slide: Element) -> None:
    for frame in list(slide.iter(f"{_DRAW}frame")):
        if attribute(frame, "class") in _FURNITURE or _is_only_page_number(frame):
            frame.clear()
        # anydoc drops a title that is not a plain paragraph.
        if attribute(frame, "class") == "title":
            etree.strip_tags(frame, f"{TEXT}list", f"{TEXT}list-item", f"{TEXT}list-header")
            for heading in frame.iter(f"{TEXT}h"):
                heading.tag = f"{TEXT}p"
    comments = "".join(map(text_of, slide.iterchildren(f"{TEXT}span")))
    box = etree.SubElement(etree.SubElement(slide, f"{_DRAW}frame"), f"{_DRAW}text-box")
    for text in (comments, marks.SLIDE_END):
        etree.SubElement(box, f"{TEXT}p").text = text
