"""ODT and ODP, checked and marked for anydoc."""

import re
from functools import cache

from lxml import etree

from plainpage.formats.office import deck, looks
from plainpage.formats.office.blocks import translated
from plainpage.formats.office.context import OBJECTS, Context, Running
from plainpage.formats.office.looks import STANDS_OUT, UNKNOWN, WHITE, Look, blends_in, is_plain
from plainpage.formats.office.package import Element, Package, attribute, name_of, resolve, text_of
from plainpage.formats.office.problems import MAX_CHARS, Budget, damaged, encrypted
from plainpage.formats.properties import dublin_core
from plainpage.model.tree import Block

TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_MANIFEST, _STYLES = "META-INF/manifest.xml", "styles.xml"
_FURNITURE = ("page-number", "date-time", "header", "footer")
_GAPS = {f"{TEXT}s": " ", f"{TEXT}tab": "\t", f"{TEXT}line-break": "\n"}
PARAGRAPHS = (f"{TEXT}p", f"{TEXT}h")
_DISPLAYS = (f"{TEXT}display", f"{_DRAW}display", "{http://openoffice.org/2010/draw}display")
_NOT_DISPLAYED = {(key, "none") for key in _DISPLAYS}
_PRINT_FIELDS = ("sheet-name", "file-name", "title", "date", "time")
_POINTS = {"pt": 1, "in": 72, "cm": 28.35, "mm": 2.835}
_BACKDROP = re.compile(
    rb'through="background"|background-image [^<>]*href'
    rb'|(?:page-layout|drawing-page)-[^<>]*(?:ground-color="#(?!ffffff)|:fill="(?!none))'
)
_ANIMATIONS = ("animations", "animate", "animateColor", "animateMotion", "animateTransform", "set")
_MAX_STYLE_DEPTH = 20
_TEXT_BOX = f"{_DRAW}text-box"
# With any other value, these may show text whatever its colour. A condition or a number's format
# may bring colours of its own.
_NEUTRAL = {"text-outline": "false", "text-shadow": "none", "font-relief": "none"}
_NEUTRAL |= {"opacity": "100%", "opacity-name": ""}
_NEUTRAL |= {"background-visible": "true", "apply-style-name": "N0", "data-style-name": "N0"}
_SIZES = {"font-size", "line-height", "line-spacing", "line-height-at-least"}
_SIZES |= {"margin-top", "margin-bottom", "padding-top", "padding-bottom"}
_BODIES = ("text", "text-box", "section", "table-cell")  # which hold paragraphs
_UNFILLED = ("page", "master-page", "frame")  # unless their style says otherwise
_SKIPPED_SECTIONS = ("table-index", "object-index", "user-index", "numbered-paragraph")


class Styles:
    """Of a text, a deck or a workbook, whose properties are noted on the way."""

    def __init__(self, package: Package, context: Context) -> None:
        if package.has(_MANIFEST) and b"encryption-data" in package.read(_MANIFEST):
            raise encrypted()
        if package.has("meta.xml"):
            context.fields |= dublin_core(package.tree("meta.xml"))
        self.shared, self._context = package.shared(_STYLES), context
        self._looks: dict[str, Look] = {}
        self._grounds: dict[Element, str] = {}  # of shapes with nothing but their slide behind them
        faces, masters = self.shared.iter("{*}font-face"), self.shared.iter("{*}master-page")
        self._fonts = {attribute(one, "name"): attribute(one, "font-family") for one in faces}
        # Most of a file's shared styles are never used, so each is read when it is asked for.
        self._unread = {attribute(one, "name"): one for one in self.shared.iterfind("*/{*}style")}
        self._masters = {attribute(one, "name"): one for one in masters}
        self._paint = cache(self._paint_of)  # a master's shapes lie behind many slides
        self.running = {name: _running(one) for name, one in self._masters.items()}

    def of(self, element: Element) -> Look:
        return self.named(attribute(element, "style-name"))

    def named(self, name: str, depth: int = 0) -> Look:
        if name not in self._looks and name in self._unread and depth < _MAX_STYLE_DEPTH:
            self.add(self._unread.pop(name), depth + 1)
        return self._looks.get(name, {})

    def add(self, style: Element, depth: int = 0) -> None:
        look = dict(self.named(attribute(style, "parent-style-name"), depth))
        stated = [
            (key.rpartition("}")[2], it) for one in (style, *style) for key, it in one.items()
        ]
        is_automatic = ("use-window-font-color", "true") in stated
        for name, value in stated:
            match name:
                case "text-position":  # "super", "sub" or a height such as "-33%"
                    shift = looks.LOWERED if value.startswith(("sub", "-")) else looks.RAISED
                    look["shift"] = shift if value.partition(" ")[0].strip("-0.%") else ""
                case "text-line-through-style" | "text-line-through-type":
                    look["struck"] = value.removeprefix("none")
                case "display":
                    look["hidden"] = "on" if value in ("none", "false") else ""
                case "font-name" | "font-family":
                    look["font"] = self._fonts.get(value, value)
                case "color" | "master-page-name":
                    look[name] = value.removeprefix("#")
                case "stroke-width":
                    look["wide-line"] = "on" if (_points(value) or 0) > deck.WIDEST_LINE else ""
                case "shadow" if value == "visible":  # with no fill, a shape's letters cast it
                    look |= STANDS_OUT
                case "fill" | "fill-color":  # of a shape, a slide or a paragraph
                    look[f"shape-{name}"] = value.removeprefix("#")
                case "background-color" if value != "transparent" or "fill" in look:
                    # One may be the paragraph's and the other the letters', so they must agree.
                    look["fill"] = value[1:] if look.get("fill") in (None, value[1:]) else UNKNOWN
                case "opacity" if is_automatic and value == "0%":  # LibreOffice's way to say so
                    pass
                case _ if name in _SIZES:
                    look[name] = value
                case _ if name in _NEUTRAL and value != _NEUTRAL[name]:
                    look |= STANDS_OUT
        if is_automatic:
            look["color"] = ""
        # A master's own style may have the name of one in the content, and then neither is sure.
        if (name := attribute(style, "name")) in self._unread or name in self._looks:
            look["shape-fill"] = UNKNOWN
        # Each level of a slide's outline has a style of its own.
        if name[:-1].endswith("-outline") and name[-1].isdecimal():
            look["sublist"] = f"{name[:-1]}{int(name[-1]) + 1}"
        self._looks[name] = look

    def used_running(self) -> list[Running]:
        """Of the default master page, those that a style asks for, and those that follow them."""
        asked = {look.get("master-page-name") for look in self._looks.values()}
        asked |= {"Standard", *list(self._masters)[:1]}
        used = [name for name in self._masters if name in asked]
        for name in used:  # which grows meanwhile
            following = attribute(self._masters[name], "next-style-name")
            used += [following] if following in self._masters and following not in asked else []
            asked.add(following)
        return [self.running[name] for name in used]

    def find_grounds(self, slide: Element) -> None:
        """Note each shape that has only the slide behind it, and that no animation can change."""
        if next(slide.iter(*[f"{{*}}{name}" for name in _ANIMATIONS]), None) is not None:
            return
        master: Element = self._masters.get(attribute(slide, "master-page-name"), slide)
        pages, ground = (slide, master), self._paint(slide) or self._paint(master) or WHITE
        if ground != UNKNOWN and max(map(len, pages)) <= deck.MAX_ORDERED:
            shapes = [it for page in pages for it in page.iterchildren(f"{_DRAW}*", "{*}scene")]
            areas = [self._area(it) for it in shapes if self._is_painted(it, ground)]
            bare = (it for it in slide if it in shapes and not self._may_reach(it, areas))
            self._grounds |= dict.fromkeys(bare, ground)

    def _may_reach(self, shape: Element, areas: list[deck.Box | None]) -> bool:
        if not areas:
            return False
        stated = {look[key] for look in map(self.of, shape.iter()) for key in _SIZES & look.keys()}
        size = max([deck.DEFAULT_FONT_SIZE, *filter(None, map(_points, stated))])
        is_spread = any(float(it[:-1]) > deck.WIDEST_SPACING for it in stated if it.endswith("%"))
        text = text_of(shape) + "\n" * len(list(shape.iter(f"{TEXT}p", f"{TEXT}line-break"))[1:])
        return deck.may_reach(text, size, None if is_spread else self._area(shape), areas)

    def _area(self, shape: Element) -> deck.Box | None:
        leaves_box = self.of(shape).get("wide-line") or attribute(shape, "transform")
        return None if leaves_box else _box(shape)

    def _is_painted(self, shape: Element, ground: str) -> bool:
        return bool(paint := self._paint(shape)) and not blends_in(paint, ground)

    def _paint_of(self, shape: Element) -> str:
        """Empty if it is clear. A group, a picture or a table may have any colour."""
        look, name = self.of(shape), name_of(shape)
        kind = look.get("shape-fill", "none" if name in _UNFILLED else UNKNOWN)
        is_picture = name == "frame" and shape.find(_TEXT_BOX) is None
        has_effect = look.get("wide-line") or look.get("stands_out")
        if kind not in ("none", "solid") or is_picture or has_effect:
            return UNKNOWN
        colour = look.get("shape-fill-color", UNKNOWN) if kind == "solid" else ""
        return UNKNOWN if look.get("fill", colour) != colour else colour

    def mark(self, element: Element, look: Look) -> None:
        """`look` is what it inherits, but a note or a shape starts afresh."""
        tag, own = str(element.tag), self.of(element)
        name = tag.removeprefix(TEXT)
        if name == "note" or (tag.startswith(_DRAW) and tag != _TEXT_BOX):
            look = own | self.named(attribute(element, "text-style-name"))
            look |= {"fill": self._grounds[element]} if element in self._grounds else STANDS_OUT
        elif name == "list" and element.getparent().tag == f"{TEXT}list-item":
            # The frame may overrule the colour of a level, so it only counts if both agree.
            level = self.named(look.get("sublist", ""))
            is_doubtful = level.get("color", look.get("color")) != look.get("color")
            look = look | level | ({"color": ""} if is_doubtful else {})
        elif name == "a":  # which has the colour of links
            look = look | {"color": ""} | own
        elif own:
            look = look | own
            if "shape-fill" in own and self._is_painted(element, look.get("fill") or WHITE):
                look |= STANDS_OUT
        is_same = not tag.startswith(TEXT) or is_plain(*look.items())
        if look.get("hidden") or not _NOT_DISPLAYED.isdisjoint(element.items()):
            self._context.leave_out(text_of(element))
            element.clear(keep_tail=True)
        elif not is_same and element.text:
            element.text = self._context.shown(element.text, look)
        for child in element:
            if len(child) or child.text:
                self.mark(child, look)
            if not is_same and child.tail:
                child.tail = self._context.shown(child.tail, look)


def _running(master: Element) -> Running:
    """The headers and footers of a master page, without fields that are filled in on printing."""
    etree.strip_elements(master, *[TEXT + name for name in _PRINT_FIELDS], with_tail=False)
    for number in master.iter(f"{TEXT}page-number"):
        number.text = "1"  # a template has none, and then it would not be known for one
    texts: Running = [], []
    for part in master:
        if name_of(part).startswith(("header", "footer")) and attribute(part, "display") != "false":
            for paragraph in part.iter(*PARAGRAPHS):  # which may stand in a frame within another
                paragraph.text, paragraph.tail = f"\n{paragraph.text or ''}", "\n"
            texts["footer" in name_of(part)].append(spaced_text(part))
    return texts


def spaced_text(paragraph: Element) -> str:
    for gap in paragraph.iter(*_GAPS):
        gap.text = _GAPS[gap.tag]
    return text_of(paragraph)


def comment_mark(annotation: Element, context: Context) -> str:
    text = " ".join(map(text_of, annotation.iter(f"{TEXT}p")))
    return context.comment(text, text_of(annotation.find("{*}creator")))


def embedded_part(holder: Element, package: Package) -> str:
    """The name of a chart's or a formula's content, if it has any."""
    name = resolve("", f"{attribute(holder, 'href')}/content.xml")
    return name if name != "content.xml" and package.has(name) else ""


def read(data: bytes, context: Context) -> list[Block]:
    package = Package(data)
    styles, content = Styles(package, context), package.tree("content.xml")
    is_deck = content.find("{*}body/{*}presentation") is not None
    etree.strip_elements(content, f"{_DRAW}enhanced-geometry")  # which is large, and has no text
    for style in content.iter("{*}style"):
        styles.add(style)
    for slide in content.iter(f"{_DRAW}page"):
        styles.find_grounds(slide)  # before its charts are made into text boxes
    for embedded in list(content.iter(f"{_DRAW}object")):
        if name := embedded_part(embedded, package):
            package.pass_on(name, inner := package.tree(name))
            # A chart keeps its values in a table, which anydoc reads if a text box holds it.
            if tables := list(inner.iter(f"{TABLE}table")):
                titles = inner.findall(f".//{{*}}chart/{{*}}title/{TEXT}p")
                embedded.tag, embedded[:] = _TEXT_BOX, titles + tables
                etree.strip_elements(embedded.getparent(), f"{_DRAW}image")
    if content.find(f".//{_DRAW}object-ole") is not None:
        context.not_read(OBJECTS)
    _charge_repeats(content, package)
    _mark_document(content, styles, context, is_deck)
    for section in content.iter(*[TEXT + name for name in _SKIPPED_SECTIONS]):
        section.tag = f"{TEXT}section"
    etree.strip_tags(content, f"{_DRAW}a", f"{_DRAW}g")
    etree.strip_elements(content, f"{TEXT}ruby-text", with_tail=False)
    _frame_shapes(content)
    _unwrap_unmarked_lists(content, is_deck)
    for slide in list(content.iter(f"{_DRAW}page")):
        _end_slide(slide, context)
    package.pass_on(_STYLES, styles.shared)
    package.pass_on("content.xml", content)
    return translated(package.repacked(), "odp" if is_deck else "odt", context)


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


def _mark_document(content: Element, styles: Styles, context: Context, is_deck: bool) -> None:
    titles = {"Title"}
    for style in content.iterfind("*/{*}style"):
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
    has_backdrop = is_deck or any(_BACKDROP.search(etree.tostring(one)) for one in listed)
    styles.mark(content, STANDS_OUT if has_backdrop else {})
    for headers, footers in styles.used_running():
        context.running[0].extend(headers)
        context.running[1].extend(footers)
    for annotation in list(content.iter("{*}annotation")):
        mark = comment_mark(annotation, context)
        annotation.clear(keep_tail=True)
        annotation.tag, annotation.text = f"{TEXT}span", mark


def _frame_shapes(content: Element) -> None:
    """anydoc keeps the text of any shape only in a frame, and in an ODT only within a paragraph."""
    for shape in list(content.iter(f"{_DRAW}*")):
        texts = list(shape.iterchildren(*PARAGRAPHS, f"{TEXT}list"))
        if shape.tag != _TEXT_BOX and any(map(text_of, texts)):
            holder = shape.getparent() if name_of(shape) == "image" else shape
            holder.addnext(frame := etree.Element(f"{_DRAW}frame", holder.attrib))
            etree.SubElement(frame, _TEXT_BOX).extend(texts)
    for frame in list(content.iter(f"{_DRAW}frame")):
        if name_of(frame.getparent()) in _BODIES:
            frame.addprevious(paragraph := etree.Element(f"{TEXT}p"))
            paragraph.append(frame)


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


def _unwrap_unmarked_lists(content: Element, is_deck: bool) -> None:
    """Slides keep plain paragraphs in lists too, with the marker blank or switched off."""
    blank = {
        attribute(one.getparent(), "name")
        for one in content.iter(f"{TEXT}list-level-style-number", "{*}paragraph-properties")
        if (attribute(one, "level") == "1" and not attribute(one, "num-format"))
        or attribute(one, "enable-numbering") == "false"
    }
    for listing in content.iter(f"{TEXT}list"):
        cell = listing.getparent()
        fills_cell = is_deck and cell.tag == f"{TABLE}table-cell" and cell[-1] is listing
        for item in listing.iterchildren(f"{TEXT}list-item"):
            styles = (attribute(one, "style-name") for one in (listing, item.find(f"{TEXT}p")))
            if (fills_cell and len(listing) == 1) or not blank.isdisjoint(styles):
                item.tag = f"{TEXT}list-header"


def _box(shape: Element) -> deck.Box | None:
    lengths = [_points(attribute(shape, name)) for name in ("x", "y", "width", "height")]
    box = [length for length in lengths if length is not None]
    return box if len(box) == 4 else None


def _points(length: str) -> float | None:
    return float(length[:-2]) * _POINTS[length[-2:]] if length[-2:] in _POINTS else None


def _end_slide(slide: Element, context: Context) -> None:
    for frame in list(slide.iter(f"{_DRAW}frame")):
        number = frame.find(f".//{TEXT}page-number")
        is_only_number = number is not None and text_of(frame).strip() == text_of(number)
        if is_only_number or attribute(frame, "class") in _FURNITURE:
            frame.clear()
        # anydoc drops a title that is not a plain paragraph.
        if attribute(frame, "class") == "title":
            etree.strip_tags(frame, f"{TEXT}list", f"{TEXT}list-item", f"{TEXT}list-header")
            for heading in frame.iter(f"{TEXT}h"):
                heading.tag = f"{TEXT}p"
    shapes = [one for one in slide.iterchildren(f"{_DRAW}*") if text_of(one).strip()]
    slide.extend(deck.in_reading_order([(_box(one), one) for one in shapes]))
    comments = "".join(map(text_of, slide.iterchildren(f"{TEXT}span")))
    box = etree.SubElement(etree.SubElement(slide, f"{_DRAW}frame"), _TEXT_BOX)
    etree.SubElement(box, f"{TEXT}p").text = deck.slide_end(comments, context)
