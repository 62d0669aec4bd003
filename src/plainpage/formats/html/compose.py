"""The runs that were kept, with the frames around them, become the document's blocks."""

import re
from collections.abc import Iterable, Iterator

from turbohtml import Element, Text

from plainpage.formats.html.grid import build_table
from plainpage.formats.html.layout import Frame, Kind, Layout, Run
from plainpage.formats.html.lists import build_list, markers
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.places import anchors_of
from plainpage.formats.html.spans import SpanMaker
from plainpage.formats.html.tree import HEADINGS, NOTE
from plainpage.model import tree
from plainpage.model.building import flattened, heading, walk
from plainpage.model.tree import Block, Cell, Paragraph, Span
from plainpage.model.words import strip_controls, tidy
from plainpage.model.writers.text import write_text

_MAX_HEADING_CHARS = 300
_BLANK_LINES = pattern(r"\A(?:[ \t]*\n)+")


class Composer:
    def __init__(self, layout: Layout, spans: SpanMaker) -> None:
        self._layout = layout
        self._spans = spans
        self._children: dict[Frame | None, list[Run | Frame]] = {}
        self._anchors: dict[Run | Frame, tuple[str, ...]] = {}

    def compose(self, runs: Iterable[Run]) -> list[Block]:
        runs = list(runs)
        self._children, self._anchors = {None: []}, anchors_of(self._layout, runs)
        self._spans.pictures.among(runs)
        children = self._children
        for run in runs:
            child: Run | Frame = run
            frame = run.frame
            # A cell's text goes straight to its table, sparing a list for each cell.
            if frame and frame.tag == "td" and _is_plain(frame.element):
                frame = frame.parent
            while frame and frame not in children:
                children[frame] = [child]
                child, frame = frame, frame.parent
            children[frame].append(child)
        blocks = self._blocks(children.pop(None))
        # A rule that separates nothing says nothing.
        while blocks and isinstance(blocks[-1], tree.Rule):
            blocks.pop()
        return blocks

    def _blocks(self, children: list[Run | Frame]) -> list[Block]:
        blocks: list[Block] = []
        for child in children:
            first = len(blocks)
            if isinstance(child, Frame):
                blocks += self._framed(child)
            elif child.kind == Kind.TEXT:
                if spans := self._spans.spans(child):
                    blocks.append(Paragraph(spans))
            elif child.kind != Kind.RULE:
                blocks += self._verbatim(child)
            elif blocks and type(blocks[-1]) is not tree.Rule:
                blocks.append(tree.Rule())
            if child in self._anchors:
                self._name(blocks[first : first + 1], child)
        return blocks

    def _name(self, blocks: list[Block], child: Run | Frame) -> None:
        if blocks and isinstance(blocks[0], tree.Anchored):
            blocks[0].anchors = self._anchors.get(child, ()) + blocks[0].anchors

    def _framed(self, frame: Frame) -> list[Block]:
        tag, children = frame.tag, self._children.pop(frame)
        if tag in ("ul", "ol"):
            return self._list(frame, children)
        if tag == "table":
            return self._table(frame, children)
        if tag == "dl":
            entries = [
                tree.Entry(isinstance(child, Frame) and child.tag == "dt", blocks)
                for child in children
                if (blocks := self._blocks([child]))
            ]
            return [tree.DefinitionList(entries)] if entries else []
        if not (blocks := self._blocks(children)):
            return []
        if tag in HEADINGS:
            return _as_heading(int(tag[1]), blocks)
        if tag == NOTE:
            label = re.sub(r"[^\w-]", "", frame.element.attr("data-label") or "")
            return [tree.Footnote(label or "note", blocks)]
        return [tree.Quote(blocks)] if tag == "blockquote" else blocks

    def _verbatim(self, run: Run) -> list[Block]:
        if run.kind == Kind.FORMULA:
            return [tree.Formula(tex)] if (tex := tidy(run.text)) else []
        code = _without_blank_ends(strip_controls(self._layout.texts[run.start]))
        element = self._layout.styles[run.start][2]
        return [tree.Code(code, (element and element.attr("data-language")) or "")] if code else []

    def _list(self, frame: Frame, children: list[Run | Frame]) -> list[Block]:
        marked = markers(frame.element)
        blocks: list[Block] = []
        items: list[tree.Item] = []
        for child in children:
            if isinstance(child, Frame) and child.tag == "li":
                inner = self._blocks(self._children.pop(child))
                if child in self._anchors:
                    self._name(inner, child)
                if inner:
                    number, label = marked.get(child.element, (None, "")) if marked else (None, "")
                    items.append(tree.Item(number, inner, label))
            elif items and isinstance(child, Frame) and child.tag in ("ul", "ol"):
                # Editors write a sublist beside its item; browsers show it below.
                items[-1].blocks += self._blocks([child])
            elif inner := self._blocks([child]):
                blocks += build_list(items) + inner
                items = []
        return blocks + build_list(items)

    def _table(self, frame: Frame, children: list[Run | Frame]) -> list[Block]:
        caption: list[Block] = []
        content: dict[Element, Cell] = {}
        structured: dict[int, list[Block]] = {}
        for child in children:
            if isinstance(child, Frame) and child.tag in ("td", "th"):
                blocks = self._blocks([child])
                if spans := flattened(blocks):
                    content[child.element] = Cell(spans, False, tuple(_anchors_in(blocks)))
                    if len(blocks) > 1 or type(blocks[0]) is not Paragraph:
                        structured[id(spans)] = blocks
            elif isinstance(child, Run) and (cell := child.frame) and cell is not frame:
                if spans := self._spans.spans(child):
                    content[cell.element] = Cell(spans, False, self._anchors.get(cell, ()))
            else:
                caption += self._blocks([child])
        blocks = build_table(frame.element, content, structured)
        if caption or len(blocks) > 1:
            for table in (block for block in blocks if isinstance(block, tree.Table)):
                table.caption = tidy(write_text(caption or blocks[: blocks[0] is not table]))
        return caption + blocks


def _anchors_in(blocks: list[Block]) -> Iterator[str]:
    for block in walk(blocks):
        if isinstance(block, tree.Anchored):
            yield from block.anchors
        if isinstance(block, tree.Table):
            yield from (name for row in block.rows for cell in row for name in cell.anchors)


def _is_plain(cell: Element) -> bool:
    return len(cell) == 1 and type(cell[0]) is Text


def _without_blank_ends(code: str) -> str:
    """Blank lines at either end go. The lines between stay as they are, to the last space."""
    end = code.find("\n", len(code.rstrip()))
    return _BLANK_LINES.sub("", code if end < 0 else code[:end]) if code.strip() else ""


def _as_heading(level: int, blocks: list[Block]) -> list[Block]:
    """A heading is one line. One that was never closed has swallowed blocks: they follow it."""
    spans: list[Span] = []
    taken = 0
    for block in blocks:
        if not isinstance(block, Paragraph):
            break
        joined = [*spans, Span(" "), *block.spans] if spans else block.spans
        if spans and sum(len(span.text) for span in joined) > _MAX_HEADING_CHARS:
            break
        spans, taken = joined, taken + 1
    if not [span for span in spans if span.text.strip() and not span.marks & tree.IMAGE]:
        return blocks
    title = heading(level, spans)
    for block in blocks[:taken]:
        title.anchors += getattr(block, "anchors", ())
    return [title, *blocks[taken:]]
