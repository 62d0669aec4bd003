"""What DOCX, PPTX and XLSX share: parts that refer to each other, and DrawingML's text and charts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import groupby

from lxml import etree

from plainpage.formats.office.context import OBJECTS, Context, Rows
from plainpage.formats.office.looks import LOWERED, RAISED, UNKNOWN, WHITE
from plainpage.formats.office.numbers import show_number
from plainpage.formats.office.package import Element, Package, name_of, resolve
from plainpage.formats.office.problems import damaged
from plainpage.formats.properties import dublin_core
from plainpage.model.tree import BOLD, Block, Cell, Paragraph, Span

_CONTENT = ("footnotes", "endnotes", "notesSlide", "chart", "diagramData")
_STYLING = ("styles", "numbering", "slideLayout", "slideMaster")
_READ_AT_EACH_USE = ("slide", "diagramData", "notesSlide")
_USES = "//@*[contains(namespace-uri(), 'relationships')]"
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[Ee][-+]?\d+)?")
# A reference to one of the theme's fonts, or to its first background, only passes its colour on.
_PLAIN_REFERENCES = (None, "major", "minor", "none", "1001")


class Part:
    """With what it refers to. The name "" stands for the package itself."""

    def __init__(self, package: Package, name: str) -> None:
        self.package, self.name = package, name
        self.targets: dict[str, str] = {}  # by id: the name of a part, or an address
        self.kinds: dict[str, str] = {}  # by id, of the targets that are parts
        folder, slash, base = name.rpartition("/")
        if not package.has(listing := f"{folder}{slash}_rels/{base}.rels"):
            return
        package.pass_on(listing, entries := package.tree(listing))
        for entry in entries.iter("{*}Relationship"):
            self.targets[key := entry.get("Id")] = entry.get("Target", "")
            if entry.get("TargetMode") != "External":
                self.targets[key] = resolve(name, self.targets[key])
                self.kinds[key] = entry.get("Type", "").rpartition("/")[2]

    def related(self, *kinds: str) -> list[str]:
        return [self.targets[key] for key, kind in self.kinds.items() if kind in kinds]

    def shared(self, kind: str, path: str) -> list[Element]:
        """What the path finds in the related parts of a kind that a document can do without."""
        roots = map(self.package.shared, self.related(kind))
        return [one for root in roots for one in root.iterfind(path)]


def main_part(package: Package, context: Context) -> Part:
    """The document's properties are noted on the way."""
    top = Part(package, "")
    for properties in top.shared("core-properties", "."):
        context.fields |= dublin_core(properties)
    for name in top.related("officeDocument"):
        return Part(package, name)
    raise damaged("it does not name its main part")


def text_parts(main: Part, context: Context) -> Iterator[tuple[Part, Element]]:
    """The parts that hold or style text. Each is passed on to anydoc once the caller has marked it."""
    package, waiting = main.package, [main.name]
    while waiting:
        if (name := waiting.pop()) in package.passed:
            package.read(name)  # anydoc reads a slide again at each use, so each use is charged
            continue
        root, part = package.tree(name), main if name == main.name else Part(package, name)
        is_using = part.related(*_READ_AT_EACH_USE)
        uses = Counter(root.xpath(_USES, smart_strings=False) if is_using else ())
        for key, kind in part.kinds.items():
            target = part.targets[key]
            if kind == "chartEx":
                context.not_read("A chart of a newer kind, such as a waterfall, was not read.")
            elif kind in _CONTENT or (kind == "slide" and part is main):
                waiting += [target] * max(uses[key], kind != "slide")
            # Of a master's layouts, only those that a slide uses are needed.
            elif kind in _STYLING and name_of(root) != "sldMaster" and package.has(target):
                waiting += [target] * (target not in package.passed)
        if next(root.iter("{*}control", "{*}OLEObject", "{*}oleObj"), None) is not None:
            context.not_read(OBJECTS)
        if name_of(root) == "chartSpace":
            rewrite(root, "chartSpace/title", context.inset(partial(_chart, part, context)))
        yield part, root
        package.pass_on(name, root)


def rewrite(element: Element, path: str, text: str) -> None:
    """As elements of its namespace that stand one within the other."""
    namespace = element.tag.removesuffix(name_of(element))
    element.clear()
    element.tag, *inner = (namespace + name for name in path.split("/"))
    for tag in inner:
        element = etree.SubElement(element, tag)
    element.text = text


def mark_runs(root: Element, context: Context) -> None:
    for style in root.iter("{*}rPr"):
        height, struck = style.get("baseline", ""), style.get("strike", "").removeprefix("noStrike")
        for text in style.itersiblings("{*}t") if height or struck or len(style) else ():
            fonts = {name_of(one): one.get("typeface", "") for one in style}
            look = {"font": fonts.get("latin", ""), "private_font": fonts.get("sym", "")}
            if height.strip("-0.%"):
                look["shift"] = LOWERED if height.startswith("-") else RAISED
            text.text = context.shown(text.text or "", look | {"struck": struck})


def paragraphs_of(element: Element) -> list[str]:
    """The plain text of a comment or a shape."""
    return ["".join(p.itertext("{*}t", with_tail=False)) for p in element.iter("{*}p")]


def theme_colours(part: Part) -> dict[str, str]:
    """RRGGBB, by the theme's name for it."""
    return {name_of(one): colour_in(one, {}) for one in part.shared("theme", "*/{*}clrScheme/*")}


def colour_in(fill: Element, colours: dict[str, str]) -> str:
    """Empty for no fill. UNKNOWN if it is shaded, transparent or changed in any other way."""
    if len(fill) != 1 or len(colour := fill[0]) or fill.get("idx") not in _PLAIN_REFERENCES:
        return "" if name_of(fill) == "noFill" else UNKNOWN
    name = colour.get("lastClr") or colour.get("val", UNKNOWN)
    return str(WHITE if name == "white" else colours.get(name, name))


def name_in(part: Element | None) -> str:
    """Of a chart, an axis or a series. It is typed, or comes from a cell."""
    if part is None:
        return ""
    return " ".join(paragraphs_of(part)).strip() or str(part.findtext(".//{*}v", ""))


def _chart(part: Part, context: Context) -> Iterator[Block]:
    """Its title, and a table for the series that share their labels. anydoc would mismatch them."""
    chart = part.package.tree(part.name)  # at each use, so that each is charged
    if title := context.spans([Span(name_in(chart.find(".//{*}title")), BOLD)]):
        yield Paragraph(title)
    axis = name_in(chart.find(".//{*}catAx/{*}title"))
    tables: dict[frozenset[tuple[int, str]], list[dict[int, str]]] = {}
    for series in chart.iter("{*}ser"):
        labels, values = _points(series, "{*}cat", "{*}xVal"), _points(series, "{*}val", "{*}yVal")
        key = frozenset(labels.items()) or next(iter(tables), frozenset())
        columns = tables.setdefault(key, [labels | {-1: axis}])  # row -1 is the header
        columns.append(values | {-1: name_in(series.find("{*}tx"))})
    for columns in tables.values():
        rows: Rows = defaultdict(dict)
        for across, column in enumerate(columns):
            for down, text in column.items():
                if spans := context.plain(text):
                    rows[down][across] = Cell(spans)
        if rows:
            yield context.table(dict(sorted(rows.items())), {}, -1 in rows)


def _points(series: Element, *tags: str) -> dict[int, str]:
    """By their place, since an empty cell has none. A label follows those of the groups it opens."""
    texts: dict[int, str] = {}
    points = (one for part in series.iterchildren(*tags) for one in part.iter("{*}pt"))
    for stored, level in groupby(points, lambda one: one.getparent()):
        for at, one in enumerate(level):
            place = int(one.get("idx", at))
            texts[place] = " / ".join(filter(None, [one.findtext("{*}v"), texts.get(place)]))
        if name_of(stored) == "numCache":
            return _numbers(texts, stored)
    return texts


def _numbers(texts: dict[int, str], stored: Element) -> dict[int, str]:
    code = stored.findtext("{*}formatCode") or "General"
    numbers = {at: float(text) for at, text in texts.items() if _NUMBER.fullmatch(text)}
    return texts | {at: show_number(number, code) for at, number in numbers.items()}
