"""DOCX and PPTX, checked and marked for anydoc. Only the parts that hold text are passed on."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial
from itertools import chain

from lxml import etree

from plainpage import formats
from plainpage.formats.feed.nesting import prefix_notes
from plainpage.formats.office import pptx
from plainpage.formats.office.blocks import translated
from plainpage.formats.office.context import OBJECTS, Context
from plainpage.formats.office.drawingml import mark_runs, name_in, paragraphs_of
from plainpage.formats.office.elements import Element, attribute, beside, name_of, text_of
from plainpage.formats.office.grid import Rows, table_of
from plainpage.formats.office.numbers import show_number
from plainpage.formats.office.package import Package, open_archive, relations_part, targets
from plainpage.formats.office.problems import damaged, unreadable
from plainpage.formats.office.word import WordMarker
from plainpage.model.errors import Error
from plainpage.model.media import PLAIN, XML
from plainpage.model.tree import BOLD, Block, Cell, Paragraph, Span

_CONTENT = ("footnotes", "endnotes", "slide", "notesSlide", "chart", "diagramData")
_STYLING = ("styles", "numbering", "slideLayout", "slideMaster")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[Ee][-+]?\d+)?")
_RELATED = "//@*[contains(namespace-uri(), 'relationships')]"


def read(data: bytes, context: Context) -> list[Block]:
    package = Package(data)
    main = package.main_part(context)
    word = cache(partial(WordMarker, package, main, context))
    package.pass_on("_rels/.rels")
    waiting, layouts, is_deck = [main], cache(partial(pptx.layout_of, package)), False
    while waiting:
        if (name := waiting.pop()) in package.passed:
            package.read(name)  # anydoc reads a slide again at each use, so each use is charged
            continue
        root, relations = package.tree(name), package.relations(name)
        is_using = targets(relations, "slide", "diagramData", "notesSlide")
        uses = Counter(root.xpath(_RELATED, smart_strings=False) if is_using else ())
        for key, (kind, target, is_external) in relations.items():
            if kind == "chartEx":
                context.not_read("A chart of a newer kind, such as a waterfall, was not read.")
            elif is_external or (kind == "slide" and name != main):
                continue
            elif kind in _CONTENT:
                waiting += [target] * max(uses[key], kind != "slide")
            # Of a master's layouts, only those that a slide uses are needed.
            elif kind in _STYLING and name_of(root) != "sldMaster" and package.has(target):
                waiting += [target] * (target not in package.passed)
        if next(root.iter("{*}control", "{*}OLEObject", "{*}oleObj"), None) is not None:
            context.not_read(OBJECTS)
        match name_of(root):
            case "document":
                for chunk in list(root.iter("{*}altChunk")):
                    target = relations[attribute(chunk, "id")].target
                    make = partial(_imported, package, target, len(context.insets) + 1, context)
                    _replace(chunk, "p/r/t", context.inset(make))
                word().mark_body(root)
            case "footnotes" | "endnotes":
                word().mark(root)
            case "presentation":
                listed, is_deck = root.iterfind("{*}sldIdLst/{*}sldId"), True
                if any(attribute(slide, "id") not in relations for slide in listed):
                    raise damaged("one of its slides is missing")
            case "sld":
                said = chain(*map(_comments, package.trees(relations, "comments")))
                cited = "".join(context.comment("", text) for text in said)
                layout = layouts(*targets(relations, "slideLayout")[:1])
                pptx.mark_slide(root, layout, cited, context)
            case "notes":
                mark_runs(root, context)
            case "chartSpace":
                make = partial(_chart, package, name, context)
                _replace(root, "chartSpace/title", context.inset(make))
        package.pass_on(name, root)
        if relations:
            package.pass_on(relations_part(name))
    return translated(package.repacked(), "pptx" if is_deck else "docx", context)


def _replace(element: Element, path: str, text: str) -> None:
    """By elements of its namespace that stand one within the other."""
    outer, *inner = (beside(element, name) for name in path.split("/"))
    element.clear()
    element.tag = outer
    for tag in inner:
        element = etree.SubElement(element, tag)
    element.text = text


def _imported(package: Package, name: str, number: int, context: Context) -> Iterable[Block]:
    """A file that Word imports on opening. It has limits of its own."""
    if context.file.is_inset:
        raise unreadable("is nested too deeply")
    data = package.read(name)
    entries = inner.infolist() if (inner := open_archive(data)) else []
    size = sum(entry.file_size for entry in entries if "/media/" not in entry.filename)
    package.nodes.spend(1000 + (len(data) + size) // 20)
    file = replace(context.file, body=data, content_type=None, name=name, is_inset=True)
    try:
        part = formats.read(file, replace(context.options, main=False, exclude=None, pages=None))
    except Error:
        part = None
    if part is None or part.content_type == XML:
        context.not_read(OBJECTS)
        return []
    context.chars.spend(len(part.markdown))
    for link in part.links:
        context.link(link.url, link.text)
    context.warnings |= dict.fromkeys(part.warnings)
    prefix_notes(part.blocks, f"{number}-")
    return context.paragraphs(part.text.split("\n")) if part.content_type == PLAIN else part.blocks


def _comments(root: Element) -> list[str]:
    """Older comments hold plain text, and newer ones paragraphs."""
    return [text_of(c.find("{*}text")) or " ".join(paragraphs_of(c)) for c in root.iter("{*}cm")]


def _chart(package: Package, name: str, context: Context) -> Iterable[Block]:
    """Its title, and a table for the series that share their labels. anydoc would mismatch them."""
    chart = package.tree(name)  # at each use, so that each is charged
    if title := context.spans([Span(name_in(chart.find(".//{*}title")), BOLD)]):
        yield Paragraph(title)
    axis = name_in(chart.find(".//{*}catAx/{*}title"))
    tables: dict[frozenset[tuple[int, str]], list[dict[int, str]]] = {}
    for series in chart.iter("{*}ser"):
        labels, values = _points(series, "{*}cat", "{*}xVal"), _points(series, "{*}val", "{*}yVal")
        key = frozenset(labels.items()) or next(iter(tables), frozenset())
        columns = tables.setdefault(key, [labels | {-1: axis}])
        columns.append(values | {-1: name_in(series.find("{*}tx"))})
    for columns in tables.values():
        rows: Rows = defaultdict(dict)
        for across, column in enumerate(columns):
            for down, text in column.items():
                if spans := context.plain(text):
                    rows[down][across] = Cell(spans)
        if rows:
            yield table_of(dict(sorted(rows.items())), {}, -1 in rows, context.places)


def _points(series: Element, *tags: str) -> dict[int, str]:
    """By their place, since an empty cell has none. Of nested labels, the innermost come first."""
    first = next((one for part in series.iterchildren(*tags) for one in part.iter("{*}pt")), None)
    if first is None:
        return {}
    points = enumerate((stored := first.getparent()).iterchildren("{*}pt"))
    texts = {int(one.get("idx", at)): text_of(one.find("{*}v")) for at, one in points}
    if name_of(stored) != "numCache":
        return texts
    code = stored.findtext("{*}formatCode") or "General"
    numbers = {at: float(text) for at, text in texts.items() if _NUMBER.fullmatch(text)}
    return texts | {at: show_number(number, code) for at, number in numbers.items()}
