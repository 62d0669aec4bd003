"""ODT and ODP, checked and marked for anydoc."""

import re

from lxml import etree

from plainpage.formats.office import marks
from plainpage.formats.office.archive import pack
from plainpage.formats.office.deck import Box, in_reading_order
from plainpage.formats.office.findings import OBJECTS, Findings
from plainpage.formats.office.looks import UNKNOWN, Look, is_plain, shown
from plainpage.formats.office.package import (
    Element,
    Package,
    attribute,
    name_of,
    resolve,
    serialise,
    text_of,
)
from plainpage.formats.office.problems import MAX_CHARS, Budget, damaged, encrypted

TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_MANIFEST, _STYLES = "META-INF/manifest.xml", "styles.xml"
_FURNITURE = ("page-number", "date-time", "header", "footer")
_GAPS = {f"{TEXT}s": " ", f"{TEXT}tab": "\t", f"{TEXT}line-break": "\n"}
_DISPLAYS = (f"{TEXT}display", f"{_DRAW}display", "{http://openoffice.org/2010/draw}display")
_PRINT_FIELDS = ("sheet-name", "file-name", "title", "date", "time")
_POINTS = {"pt": 1, "in": 72, "cm": 28.35, "mm": 2.835}
_BACKDROP = re.compile(
    rb'through="background"|background-image [^<>]*href|page-layout-[^<>]*ground-color="#(?!ffffff)'
)
_SKIPPED_SECTIONS = ("table-index", "object-index", "user-index", "numbered-paragraph")


def describe(package: Package, findings: Findings) -> None:
    if package.has(_MANIFEST) and package.tree(_MANIFEST).find(".//{*}encryption-data") is not None:
        raise encrypted()
    if package.has("meta.xml"):
        findings.describe_from(package.tree("meta.xml"))


class Styles:
    def __init__(self, package: Package, findings: Findings) -> None:
        self.shared = package.tree(_STYLES) if package.has(_STYLES) else etree.Element("none")
        self.looks: dict[str, Look] = {}
        self._findings = findings
        faces, masters = self.shared.iter("{*}font-face"), self.shared.iter("{*}master-page")
        self._fonts = {attribute(one, "name"): attribute(one, "font-family") for one in faces}
        for style in self.shared.iterfind("{*}styles/{*}style"):
            self.add(style)
        self.running = {attribute(one, "name"): _running(one) for one in masters}

    def add(self, style: Element) -> None:
        look = dict(self.looks.get(attribute(style, "parent-style-name"), {}))
        for key, value in [item for part in (style, *style) for item in part.items()]:
            match key.rpartition("}")[2]:
                case "text-position":  # "super", "sub" or a height such as "-33%"
                    shift = marks.LOWERED if value.startswith(("sub", "-")) else marks.RAISED
                    look["shift"] = shift if value.partition(" ")[0].strip("-0.%") else ""
                case "text-line-through-style" | "text-line-through-type":
                    look["struck"] = value.removeprefix("none")
                case "display":
                    look["hidden"] = "on" if value in ("none", "false") else ""
                case "font-name" | "font-family":
                    look["font"] = self._fonts.get(value, value)
                case ("color" | "master-page-name") as name:
                    look[name] = value.removeprefix("#")
                case "background-color" | "fill-color" if value not in ("transparent", "#ffffff"):
                    look["fill"] = value[1:]
        self.looks[attribute(style, "name")] = look

    def mark(self, element: Element, look: Look) -> None:
        """`look` is what it inherits, but a note or a shape starts afresh."""
        if (tag := str(element.tag)) == f"{TEXT}note" or tag.startswith(_DRAW):
            look = {"fill": UNKNOWN}
        look = look | self.looks.get(attribute(element, "style-name"), {})
        is_same = not tag.startswith(TEXT) or is_plain(*look.items())
        if look.get("hidden") or "none" in map(element.get, _DISPLAYS):
            shown(text_of(element), {"hidden": "on"}, self._findings)
            element.clear(keep_tail=True)
        elif not is_same and element.text:
            element.text = shown(element.text, look, self._findings)
        for child in element:
            self.mark(child, look)
            if not is_same and child.tail:
                child.tail = shown(child.tail, look, self._findings)


def _running(master: Element) -> tuple[list[str], list[str]]:
    """The headers and footers of a master page, without fields that are filled in on printing."""
    etree.strip_elements(master, *[TEXT + name for name in _PRINT_FIELDS], with_tail=False)
    texts: tuple[list[str], list[str]] = [], []
    for part in master:
        if name_of(part).startswith(("header", "footer")) and attribute(part, "display") != "false":
            texts["footer" in name_of(part)].extend(map(spaced_text, part.iter(f"{TEXT}p")))
    return texts


def spaced_text(paragraph: Element) -> str:
    for gap in paragraph.iter(*_GAPS):
        gap.text = _GAPS[gap.tag]
    return text_of(paragraph)


def comment_mark(annotation: Element, findings: Findings) -> str:
    text = " ".join(map(text_of, annotation.iter(f"{TEXT}p")))
    return findings.comment(text_of(annotation.find("{*}creator")), text)


def prepare(data: bytes, findings: Findings) -> bytes:
    package = Package(data)
    describe(package, findings)
    content, styles = package.tree("content.xml"), Styles(package, findings)
    parts = {_STYLES: serialise(styles.shared)}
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
        findings.not_read(OBJECTS)
    _charge_repeats(content, package)
    _mark_document(content, styles, findings)
    for section in content.iter(*[TEXT + name for name in _SKIPPED_SECTIONS]):
        section.tag = f"{TEXT}section"
    etree.strip_tags(content, f"{_DRAW}a")
    _unwrap_unmarked_lists(content)
    for slide in list(content.iter(f"{_DRAW}page")):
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


def _mark_document(content: Element, styles: Styles, findings: Findings) -> None:
    titles = {"Title"}
    for style in content.iter("{*}style"):
        styles.add(style)
        if attribute(style, "parent-style-name") == "Title":
            titles.add(attribute(style, "name"))
    for paragraph in content.iter(f"{TEXT}p"):
        if paragraph.get(f"{TEXT}style-name") in titles:
            paragraph.tag = f"{TEXT}h"
    controls = {attribute(one, "id"): one for one in content.iterfind(".//{*}form/*")}
    for field in list(content.iter("{*}fieldmark", f"{_DRAW}control")):
        field.text = _displayed(controls.get(attribute(field, "control"), field))
        field.tag, field[:] = f"{TEXT}span", []
    listed = (styles.shared, *content.iterchildren("{*}automatic-styles"))
    has_backdrop = any(_BACKDROP.search(serialise(one)) for one in listed)
    styles.mark(content, {"fill": UNKNOWN} if has_backdrop else {})
    for headers, footers in styles.running.values():
        findings.running[0].extend(headers)
        findings.running[1].extend(footers)
    for annotation in list(content.iter("{*}annotation")):
        mark = comment_mark(annotation, findings)
        annotation.clear(keep_tail=True)
        annotation.tag, annotation.text = f"{TEXT}span", mark


def _displayed(field: Element) -> str:
    """Of a form's control, or of a field that came from Word."""
    stated = [(attribute(one, "name"), attribute(one, "value")) for one in field.iter("{*}param")]
    if name_of(field) in ("checkbox", "radio") or attribute(field, "type").endswith("CHECKBOX"):
        state = attribute(field, "current-state") or attribute(field, "current-selected")
        is_ticked = dict(stated).get("Checkbox_Checked", state) in ("checked", "true")
        return f"{'☒' if is_ticked else '☐'} {attribute(field, 'label')}".strip()
    entries = [value for name, value in stated if name == "Dropdown_ListEntry"]
    chosen = entries[int(dict(stated).get("Dropdown_Selected", 0)) :][:1]
    chosen += [attribute(one, "label") for one in field if attribute(one, "current-selected")]
    return ", ".join(chosen) or attribute(field, "current-value")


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


def _box(shape: Element) -> Box | None:
    lengths = [attribute(shape, name) for name in ("x", "y", "width", "height")]
    is_placed = all(length[-2:] in _POINTS for length in lengths)
    return [float(length[:-2]) * _POINTS[length[-2:]] for length in lengths] if is_placed else None


def _end_slide(slide: Element) -> None:
    for frame in list(slide.iter(f"{_DRAW}frame")):
        if attribute(frame, "class") in _FURNITURE or _is_only_page_number(frame):
            frame.clear()
        # anydoc drops a title that is not a plain paragraph.
        if attribute(frame, "class") == "title":
            etree.strip_tags(frame, f"{TEXT}list", f"{TEXT}list-item", f"{TEXT}list-header")
            for heading in frame.iter(f"{TEXT}h"):
                heading.tag = f"{TEXT}p"
    etree.strip_tags(slide, f"{_DRAW}g")
    shapes = [one for one in slide.iterchildren(f"{_DRAW}*") if text_of(one).strip()]
    slide.extend(in_reading_order([(_box(one), one) for one in shapes]))
    comments = "".join(map(text_of, slide.iterchildren(f"{TEXT}span")))
    box = etree.SubElement(etree.SubElement(slide, f"{_DRAW}frame"), f"{_DRAW}text-box")
    for text in (comments, marks.SLIDE_END):
        etree.SubElement(box, f"{TEXT}p").text = text
