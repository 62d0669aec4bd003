"""DOCX and PPTX, checked and marked for anydoc. Only the parts that hold text are passed on."""

import re
from collections import Counter
from functools import cache, partial
from itertools import chain

from lxml import etree

from plainpage.formats.office import marks, pptx
from plainpage.formats.office.archive import open_archive, pack
from plainpage.formats.office.findings import OBJECTS, Findings
from plainpage.formats.office.package import (
    Element,
    Package,
    Relation,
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
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[Ee][-+]?\d+)?")
_RELATED = "//@*[contains(namespace-uri(), 'relationships')]"


def describe(package: Package, findings: Findings) -> None:
    for properties in package.trees(package.relations(""), "core-properties"):
        findings.describe_from(properties)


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
        is_using = targets(relations, "slide", "chart", "diagramData", "notesSlide")
        uses = Counter(root.xpath(_RELATED, smart_strings=False) if is_using else ())
        for key, (kind, target, is_external) in relations.items():
            if is_external or (kind == "slide" and name != main):
                continue
            if kind in _CONTENT:
                waiting += [target] * max(uses[key], kind not in ("slide", "chart"))
            elif kind in _STYLING and package.has(target) and target not in parts:
                waiting.append(target)
        if next(root.iter("{*}control", "{*}OLEObject", "{*}oleObj"), None) is not None:
            findings.not_read(OBJECTS)
        if any(relation.kind == "chartEx" for relation in relations.values()):
            findings.not_read("A chart of a newer kind, such as a waterfall, was not read.")
        match name_of(root):
            case "document":
                for chunk in list(root.iter("{*}altChunk")):
                    _take_inset(chunk, relations[attribute(chunk, "id")].target, package, findings)
                names = set(filter(package.has, targets(relations, "header", "footer")))
                running = {key: to.target for key, to in relations.items() if to.target in names}
                word.mark_body(root, {key: package.tree(part) for key, part in running.items()})
            case "footnotes" | "endnotes":
                word.mark(root)
            case "presentation":
                listed = root.iterfind("{*}sldIdLst/{*}sldId")
                if any(attribute(slide, "id") not in relations for slide in listed):
                    raise damaged("one of its slides is missing")
            case "sld":
                said = chain(*map(_comments, package.trees(relations, "comments")))
                cited = "".join(findings.comment("", text) for text in said)
                bases = cache(partial(_layouts, package, relations))
                pptx.mark_slide(root, bases, cited, findings)
            case "notes":
                pptx.mark_runs(root)
            case "chartSpace":
                _align_chart(root, package, findings)
        parts[name] = serialise(root)
        if relations:
            parts[relations_part(name)] = package.read(relations_part(name))
    return pack(parts)


def _layouts(package: Package, slide: dict[str, Relation]) -> list[Element]:
    above = map(package.relations, targets(slide, "slideLayout"))
    masters = (package.trees(relations, "slideMaster") for relations in above)
    return list(chain(package.trees(slide, "slideLayout"), *masters))


def _take_inset(chunk: Element, name: str, package: Package, findings: Findings) -> None:
    """A file that Word imports in this place on opening. It will have limits of its own."""
    data = package.read(name)
    entries = inner.infolist() if (inner := open_archive(data)) else []
    size = sum(entry.file_size for entry in entries if "/media/" not in entry.filename)
    package.nodes.spend(1000 + (len(data) + size) // 20)
    chunk.clear()
    chunk.tag = beside(chunk, "p")
    text = etree.SubElement(etree.SubElement(chunk, beside(chunk, "r")), beside(chunk, "t"))
    text.text = f"{marks.INSET}{len(findings.insets)}"
    findings.insets.append((name, data))


def _comments(root: Element) -> list[str]:
    """Older comments hold plain text, and newer ones paragraphs."""
    return [text_of(c.find("{*}text")) or " ".join(paragraphs_of(c)) for c in root.iter("{*}cm")]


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
        findings.not_read("A chart's values were left out: its series share no list of labels.")
        for one in series:
            one.clear()


def _show_values(values: Element) -> None:
    """Unformatted, a chart's dates are counts of days."""
    for numbers in values.iter("{*}numCache"):
        code = numbers.findtext("{*}formatCode") or "General"
        stored = [value for value in numbers.iter("{*}v") if _NUMBER.fullmatch(value.text or "")]
        known = [Number(float(value.text), 0 if code == "General" else code) for value in stored]
        shown = show_numbers(set(known), counts_from_1904=False)
        for value, number in zip(stored, known, strict=True):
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
