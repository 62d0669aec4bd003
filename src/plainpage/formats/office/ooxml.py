"""DOCX and PPTX, checked and marked for anydoc. Only the parts that hold text are passed on."""

import re
from collections import Counter

from lxml import etree

from plainpage.formats.office import marks
from plainpage.formats.office.archive import pack
from plainpage.formats.office.findings import Findings
from plainpage.formats.office.package import (
    Element,
    Package,
    attribute,
    beside,
    name_of,
    paragraphs_of,
    relations_part,
    serialise,
    targets,
    text_of,
)
from plainpage.formats.office.problems import damaged
from plainpage.formats.office.sheets.numbers import show_numbers
from plainpage.formats.office.sheets.sheet import Number
from plainpage.formats.office.word import WordMarker

_CONTENT = ("footnotes", "endnotes", "slide", "notesSlide", "chart", "diagramData")
_STYLING = ("styles", "numbering", "slideLayout", "slideMaster")
_DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[Ee][-+]?\d+)?")
_RELATED = "//@*[contains(namespace-uri(), 'relationships')]"


def describe(package: Package, findings: Findings) -> None:
    for name in filter(package.has, targets(package.relations(""), "core-properties")[:1]):
        findings.describe_from(package.tree(name))


def prepare(data: bytes, findings: Findings) -> bytes:
    package = Package(data)
    describe(package, findings)
    main = package.main_part()
    word = WordMarker(package, main, findings)
    parts = {"_rels/.rels": package.read("_rels/.rels")}
    waiting = [main]
    while waiting:
        if (name := waiting.pop()) in parts:
            # anydoc reads a chart or a slide again at each use, so each use is charged.
            package.read(name)
            continue
        root, relations = package.tree(name), package.relations(name)
        uses = Counter(root.xpath(_RELATED, smart_strings=False))
        for key, (kind, target, is_external) in relations.items():
            if is_external or (kind == "slide" and name != main):
                continue
            if kind in _CONTENT:
                waiting += [target] * max(uses[key], kind not in ("slide", "chart"))
            elif kind in _STYLING and package.has(target) and target not in parts:
                waiting.append(target)
        if next(root.iter("{*}altChunk", "{*}OLEObject", "{*}oleObj"), None) is not None:
            findings.left_out_objects()
        if any(relation.kind == "chartEx" for relation in relations.values()):
            findings.warn("A chart of a newer kind, such as a waterfall, was not read.")
        match name_of(root):
            case "document" | "footnotes" | "endnotes":
                word.mark(root)
            case "presentation":
                if any(attribute(s, "id") not in relations for s in _listed_slides(root)):
                    raise damaged("one of its slides is missing")
            case "sld":
                comments = filter(package.has, targets(relations, "comments"))
                said = [text for part in comments for text in _comments(package.tree(part))]
                _mark_shifts(root)
                _end_slide(root, "".join(findings.comment("", text) for text in said))
            case "notes":
                _mark_shifts(root)
            case "chartSpace":
                _align_chart(root, package, findings)
        parts[name] = serialise(root)
        if relations:
            parts[relations_part(name)] = package.read(relations_part(name))
    return pack(parts)


def _listed_slides(presentation: Element) -> list[Element]:
    return list(presentation.iterfind("{*}sldIdLst/{*}sldId"))


def _comments(root: Element) -> list[str]:
    """Older comments hold plain text, and newer ones paragraphs."""
    return [text_of(c.find("{*}text")) or " ".join(paragraphs_of(c)) for c in root.iter("{*}cm")]


def _mark_shifts(root: Element) -> None:
    for style in root.iterfind(".//{*}rPr[@baseline]"):
        height, text = style.get("baseline"), style.getparent().find("{*}t")
        if text is not None and height.strip("-0.%"):
            shift = marks.LOWERED if height.startswith("-") else marks.RAISED
            text.text = marks.shifted(text.text or "", shift)


def _end_slide(slide: Element, comments: str) -> None:
    shapes = slide.find("{*}cSld/{*}spTree")
    if shapes is None:
        raise damaged("one of its slides has no shapes")
    body = etree.SubElement(etree.SubElement(shapes, beside(slide, "sp")), beside(slide, "txBody"))
    for text in (comments, marks.SLIDE_END):
        paragraph = etree.SubElement(body, f"{_DRAWING}p")
        etree.SubElement(etree.SubElement(paragraph, f"{_DRAWING}pPr"), f"{_DRAWING}buNone")
        etree.SubElement(etree.SubElement(paragraph, f"{_DRAWING}r"), f"{_DRAWING}t").text = text


def _align_chart(chart: Element, package: Package, findings: Findings) -> None:
    """anydoc pairs values with the first series' categories by order, and skips x-y charts."""
    for axis in list(chart.iter("{*}xVal", "{*}yVal")):
        axis.tag = beside(axis, "cat" if name_of(axis) == "xVal" else "val")
    for values in list(chart.iter("{*}cat", "{*}val")):
        _show_values(values)
        _fill_gaps(values, package)
    series = list(chart.iter("{*}ser"))
    labels = {tuple(v.text for v in s.iterfind("{*}cat//{*}v")) for s in series} - {()}
    if series and len(labels) != 1:
        findings.warn("A chart's values were left out: its series share no list of labels.")
        for one in series:
            one.clear()


def _show_values(values: Element) -> None:
    """Unformatted, a chart's dates are counts of days."""
    for cache in values.iter("{*}numCache"):
        code = cache.findtext("{*}formatCode") or "General"
        stored = [value for value in cache.iter("{*}v") if _NUMBER.fullmatch(value.text or "")]
        numbers = [Number(float(value.text), 0 if code == "General" else code) for value in stored]
        shown = show_numbers(set(numbers), counts_from_1904=False)
        for value, number in zip(stored, numbers, strict=True):
            value.text = shown[number]


def _fill_gaps(values: Element, package: Package) -> None:
    """A chart stores no point for an empty cell. Of nested labels, the innermost come first."""
    for outer in values.findall(".//{*}lvl")[1:]:
        outer.clear()
    expected = 0
    for point in list(values.iter("{*}pt")):
        index = int(point.get("idx", expected))
        package.nodes.spend(3 * max(0, index - expected))
        for _ in range(index - expected):
            blank = etree.Element(point.tag)
            etree.SubElement(blank, beside(point, "v"))
            point.addprevious(blank)
        expected = index + 1
