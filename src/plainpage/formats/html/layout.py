"""The page as a browser would flow it: runs of inline content inside nested boxes.

This is the one walk over every node. Choosing scores the runs, and composing builds the
document from those that are kept, so all formats agree.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from turbohtml import Element, Node, Text

from plainpage.formats.html import tree
from plainpage.formats.html.tables import holds_data, is_bare
from plainpage.model import tree as model
from plainpage.model.lazy import lazy
from plainpage.model.words import collapse, tidy

# Marks that exist only until runs become spans.
BREAK = 1024
SEAM = 2048
"""Two sibling elements touch here, and a style sheet may have set them apart."""

Style = tuple[int, Element | None, Element | None]
"""Marks, the enclosing link, and the element of an image, of a listing or after a seam."""

START = attrgetter("start")
_PLAIN: Style = (0, None, None)
_MAX_FRAME_DEPTH = 32
_MAX_BOX_DEPTH = 64
_MAX_BOXES = 100_000
_MAX_INLINE_HINTS = 3
_MARKS = {
    **dict.fromkeys(("b", "strong"), model.BOLD),
    **dict.fromkeys(("i", "em", "dfn", "var"), model.ITALIC),
    **dict.fromkeys(("s", "del", "strike"), model.STRIKE),
    **dict.fromkeys(("code", "kbd", "samp", "tt"), model.CODE),
    "sup": model.SUPERSCRIPT,
    "sub": model.SUBSCRIPT,
}
# These take nothing from the emphasis or the link around them.
_FIXED_MARKS = {tree.NOTE_REFERENCE: model.NOTE, tree.STATE: 0}
_LIST_TAGS = (*tree.LISTS, "li", "dl", "dt", "dd")
_FRAME_TAGS = {*tree.HEADINGS, *_LIST_TAGS, tree.NOTE, "blockquote", "figure", "table", "td", "th"}
# fmt: off
_SILENT_TAGS = frozenset((
    "head", "iframe", "object", "embed", "video", "audio", "canvas", "select", "datalist",
    "textarea", "input", "rt", "rp", "noembed", "noframes", "template", "source", "link", "meta",
    "wbr",
))
# fmt: on
_LEAF_TAGS = {"br", "img", "hr", "noscript", tree.MATH, tree.FORMULA, tree.MENU, *_FIXED_MARKS}
_BOX_TAGS = frozenset((*tree.BLOCK_TAGS, "pre"))
_NAMING = "[id], [role], [itemprop], [data-testid], [slot]"


class Kind:
    """Not an Enum, whose members are slow to look up."""

    TEXT, CODE, FORMULA, RULE = range(4)


@dataclass(slots=True, eq=False)
class Frame:
    """An element whose structure survives in the output: a list, a cell, a heading."""

    tag: str
    element: Element
    parent: "Frame | None"
    depth: int


@dataclass(slots=True, eq=False)
class Run:
    kind: int
    text: str
    """On one line. Empty for a run of images, and for a rule."""
    start: int
    end: int
    """Its pieces are `Layout.texts[start:end]`."""
    box: int
    frame: Frame | None
    tag: str = ""
    """That of its frame."""
    linked: int = 0
    """Characters inside links."""
    links: int = 0
    target: str = ""
    """Where its first link leads."""
    hints: str = ""
    """Tags and classes of its first inline elements."""


class Place(NamedTuple):
    """An element that has an `id` or a `name`."""

    names: list[str]
    tag: str
    start: int
    end: int
    """It holds `runs[start:end]`. If that is nothing, it stands in or before run `start`."""
    frame: Frame | None
    """The one around it."""
    piece: int = 0
    """Of an inline element: where it stands in `Layout.texts`."""


@dataclass
class Layout:
    runs: list[Run] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    styles: list[Style] = field(default_factory=list)
    # The block elements that hold a run, in page order. Box 0 is the page.
    box_parents: list[int] = field(default_factory=lambda: [0])
    box_tags: list[str] = field(default_factory=lambda: ["html"])
    box_hints: list[str] = field(default_factory=lambda: [""])
    """Class, id, role, and microdata or test name."""
    box_starts: list[int] = field(default_factory=lambda: [0])
    box_ends: list[int] = field(default_factory=lambda: [0])
    """A box holds `runs[start:end]`."""
    places: list[Place] = field(default_factory=list)
    menus: dict[Element, int] = field(default_factory=dict)
    """The mark of each large menu that is shown, and how many runs precede it."""

    @lazy
    def prose(self) -> int:
        return prose_of(self.runs)

    def index(self, run: Run) -> int:
        return bisect_left(self.runs, run.start, key=START)

    def span(self, box: int) -> range:
        """The indices of the box's runs."""
        return range(self.box_starts[box], self.box_ends[box])

    def names(self, run: Run) -> str:
        """The classes of a run's box and of its inline elements."""
        return f"{self.box_hints[run.box]} {run.hints}"

    def boxes_around(self, run: Run) -> Iterator[int]:
        """From the innermost outwards, without the page itself."""
        box = run.box
        for _ in range(_MAX_BOX_DEPTH):
            if not box:
                return
            yield box
            box = self.box_parents[box]


def lay_out(root: Element, names: Mapping[Element, list[str]] | None = None) -> Layout:
    return _Flow(names or {}).walk(root)


def text_of(runs: list[Run]) -> str:
    return tidy(" ".join([run.text for run in runs]))


def prose_of(runs: Iterable[Run]) -> int:
    """How many of their characters are outside links."""
    return sum([len(run.text) - run.linked for run in runs])


def is_h1(run: Run) -> bool:
    return run.tag == "h1"


class _Flow:
    def __init__(self, names: Mapping[Element, list[str]]) -> None:
        self.layout = Layout()
        self.names = names
        self.box = 0
        self.frame: Frame | None = None
        # Of the run that is still open:
        self.start = self.linked = self.links = 0
        self.is_open = self.has_image = False
        self.link: Element | None = None
        self.hints: list[str] = []

    def walk(self, root: Element) -> Layout:
        """A loop, not recursion: pages nest deeper than Python's stack.

        Every element passes through here, so what most of them need is done in place.
        """
        layout, names = self.layout, self.names
        runs, texts, styles = layout.runs, layout.texts, layout.styles
        parents, tags, hints = layout.box_parents, layout.box_tags, layout.box_hints
        starts, ends = layout.box_starts, layout.box_ends
        named = {*root.select(_NAMING), *names}
        stack: list[tuple[Iterator[Node], Style, Element, int]] = []
        nodes: Iterator[Node] = iter(root)
        style, touches = _PLAIN, False
        while True:
            for node in nodes:
                if type(node) is Text:
                    text, touches = node.data, False
                    if self.is_open or not text.isspace():
                        self.is_open = True
                        texts.append(text)
                        styles.append(style)
                        if (link := style[1]) is not None:
                            if not self.linked:
                                self.link = link
                            self.linked += len(text.strip())
                    continue
                if type(node) is not Element:
                    continue
                tag = node.tag
                if tag in _BOX_TAGS or ("-" in tag and _wraps_blocks(node)):
                    if self.is_open:
                        self.end_run()
                    elif not (len(node) or self.hints or node in names):
                        continue
                    if tag in _FRAME_TAGS:
                        if tag == "td" and self.add_plain_cell(node, style):
                            continue
                        self.open_frame(node, tag)
                    parents.append(self.box)
                    self.box = box = len(tags)
                    tags.append(tag)
                    hints.append("")
                    starts.append(len(runs))
                    ends.append(0)
                    stack.append((nodes, style, node, box))
                    nodes = self.add_listing(node) if tag == "pre" else iter(node)
                elif tag in _LEAF_TAGS:
                    self.add_leaf(node, tag, style)
                    continue
                elif tag in _SILENT_TAGS:
                    continue
                else:
                    stack.append((nodes, style, node, -1 if tag == "q" else 0))
                    nodes, style = iter(node), self.open_inline(node, tag, style, touches)
                touches = False
                break
            else:
                if not stack:
                    self.end_run()
                    ends[0] = len(runs)
                    return layout
                nodes, style, element, box = stack.pop()
                touches = True
                if box <= 0:
                    if box:
                        self.add("”", style)
                    continue
                if self.is_open:
                    self.end_run()
                elif self.hints:
                    self.hints, self.links = [], 0
                if (frame := self.frame) is not None and frame.element is element:
                    self.frame = frame.parent
                self.box, is_named = parents[box], element in named
                if is_named and element in names:
                    self.add_place(element, starts[box])
                end = len(runs)
                if box > _MAX_BOXES and box == len(tags) - 1 and end - starts[box] == 1:
                    runs[-1].box, end = self.box, 0  # a box would add half to the run's memory
                if starts[box] < end:
                    ends[box] = end
                    hints[box] = _hints(element) if is_named else element.attr("class") or ""
                else:
                    del parents[box], tags[box], hints[box], starts[box], ends[box]

    def add(self, text: str, style: Style) -> None:
        self.is_open = True
        self.layout.texts.append(text)
        self.layout.styles.append(style)

    def add_place(self, node: Element, start: int, piece: int = 0) -> None:
        end = len(self.layout.runs)
        self.layout.places.append(Place(self.names[node], node.tag, start, end, self.frame, piece))

    def open_frame(self, node: Element, tag: str) -> None:
        """Data tables and their cells are frames. A layout table is only boxes."""
        frame = self.frame
        depth = frame.depth + 1 if frame else 1
        if tag in ("td", "th"):
            is_frame = frame is not None and frame.element is node.closest("table")
        else:
            is_frame = depth <= _MAX_FRAME_DEPTH and (tag != "table" or holds_data(node))
        if is_frame:
            self.frame = Frame(tag, node, frame, depth)

    def open_inline(self, node: Element, tag: str, style: Style, touches: bool) -> Style:
        marks, link, _ = style
        if node in self.names:
            self.add_place(node, len(self.layout.runs), len(self.layout.texts))
        if len(self.hints) < _MAX_INLINE_HINTS:
            if classes := node.attr("class"):
                self.hints.append(f"{tag} {classes}")
            elif tag != "span":
                self.hints.append(tag)
        if touches and self.is_open and not marks & model.CODE:
            self.add("", (marks | SEAM, link, node))
        if tag == "a":
            self.links += 1
            return marks, node, None
        if tag == "span":
            return style
        if tag == "q":
            self.add("“", style)
        mark = _MARKS.get(tag, 0) & (~(model.BOLD | model.ITALIC) if marks & model.CODE else -1)
        return (marks | mark, link, None) if mark else style

    def add_listing(self, node: Element) -> Iterator[Node]:
        """All its text at once, which leaves no nodes to visit."""
        self.add(node.text, (0, None, node))
        self.end_run(Kind.CODE)
        return iter(())

    def add_leaf(self, node: Element, tag: str, style: Style) -> None:
        marks, link, _ = style
        if tag == "img" or (tag == "noscript" and "<img" in node.text):
            if len(self.hints) < _MAX_INLINE_HINTS:
                self.hints.append("img")
            self.add(" ", (marks | model.IMAGE, link, node))
            self.has_image = True
            if not self.linked:
                self.link = link
        elif tag == "br":
            self.add_break(style)
        elif tag == tree.MENU:
            self.end_run()
            self.layout.menus[node] = len(self.layout.runs)
        elif tag in (tree.FORMULA, "hr"):
            self.end_run()
            self.add(node.text, _PLAIN)
            self.end_run(Kind.RULE if tag == "hr" else Kind.FORMULA)
        elif tag == tree.MATH:
            self.add(node.text, (marks | model.MATH, link, None))
        elif tag in _FIXED_MARKS:
            self.add(node.text, (_FIXED_MARKS[tag], None, None))

    def add_plain_cell(self, cell: Element, style: Style) -> bool:
        """A data cell of bare text needs no box, which counts when there are a million."""
        table = self.frame
        if table is None or not is_bare(cell) or table.element is not cell.closest("table"):
            return False
        if cell in self.names:
            self.add_place(cell, len(self.layout.runs))
        self.frame = Frame("td", cell, table, table.depth + 1)
        self.add(cell.text, style)
        self.end_run()
        self.frame = table
        return True

    def add_break(self, style: Style) -> None:
        """A second break in a row ends the paragraph."""
        texts, styles = self.layout.texts, self.layout.styles
        last = len(texts) - 1
        if last > self.start and not styles[last][0] & (BREAK | model.IMAGE):
            last -= texts[last].isspace()
        if last >= self.start and styles[last][0] & BREAK:
            self.end_run()
        elif last >= self.start:
            self.add("\n", (style[0] | BREAK, style[1], None))

    def end_run(self, kind: int = Kind.TEXT) -> None:
        layout, start, frame, link = self.layout, self.start, self.frame, self.link
        texts = layout.texts
        self.start = end = len(texts)
        text = collapse(texts[start] if end - start == 1 else "".join(texts[start:end]))
        if text or self.has_image or kind in (Kind.RULE, Kind.CODE):
            tag = "" if frame is None else frame.tag
            target = "" if link is None else link.attr("href") or ""
            box, linked, links, hints = self.box, self.linked, self.links, " ".join(self.hints)
            run = Run(kind, text, start, end, box, frame, tag, linked, links, target, hints)
            layout.runs.append(run)
        self.linked = self.links = 0
        self.is_open = self.has_image = False
        self.link, self.hints = None, []


def _hints(element: Element) -> str:
    value = element.attr
    name = value("itemprop") or value("data-testid") or value("slot") or ""
    return f"{value('class') or ''} {value('id') or ''} {value('role') or ''} {name}".strip()


def _wraps_blocks(custom: Element) -> bool:
    """A custom element has no display of its own, so its content decides."""
    first = tree.first_element(iter(custom))
    if first is None or first.tag == tree.MATH or first.tag in _FIXED_MARKS:
        return False
    return first.tag in tree.BLOCK_TAGS or "-" in first.tag
