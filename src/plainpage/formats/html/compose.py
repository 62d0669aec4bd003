"""The runs that were kept, with the frames around them, become the document's blocks."""

import re
from collections.abc import Iterable, Iterator

from turbohtml import Element, Text

from plainpage.formats.html.grid import build_table
from plainpage.formats.html.layout import Frame, Kind, Layout, Run
from plainpage.formats.html.lists import build_list, item_numbers
from plainpage.formats.html.places import anchors_of
from plainpage.formats.html.spans import SpanMaker
from plainpage.formats.html.tree import HEADINGS, NOTE
from plainpage.model import tree
from plainpage.model.building import flattened, heading, walk
from plainpage.model.tree import Block, Span
from plainpage.model.words import strip_controls, tidy

_MAX_HEADING_CHARS = 300
_BLANK_LINES = re.compile(r"\A(?:[ \t]*\n)+")


class Composer:
    def __init__(self, layout: Layout, spans: SpanMaker) -> None:
        self._layout = layout
        self._spans = spans
        self._children: dict[Frame | None, list[Run | Frame]] = {}
        self._anchors: dict[Run | Frame, tuple[str, ...]] = {}

    def compose(self, runs: Iterable[Run]) -> list[Block]:
        runs = list(runs)
        self._children, self._anchors = {None: []}, anchors_of(self._layout, runs)
        for run in runs:
            frame = run.frame
            # A cell's text goes straight to its table, sparing a list for each cell.
            self._attach(run, frame.parent if frame and _is_plain_cell(frame) else frame)
        blocks = self._inside(None)
        # A rule that separates nothing says nothing.
        while blocks and isinstance(blocks[-1], tree.Rule):
            blocks.pop()
        return blocks

    def _attach(self, child: Run | Frame, frame: Frame | None) -> None:
        if frame in self._children:
            self._children[frame].append(child)
        elif frame is not None:
            self._children[frame] = [child]
            self._attach(frame, frame.parent)

    def _inside(self, frame: Frame | None) -> list[Block]:
        blocks: list[Block] = []
        for child in self._children.pop(frame):
            for block in self._blocks(child):
                is_idle_rule = type(block) is tree.Rule and (not blocks or blocks[-1] == block)
                if not is_idle_rule:
                    blocks.append(block)
        return blocks

    def _blocks(self, child: Run | Frame) -> list[Block]:
        blocks = self._leaf(child) if isinstance(child, Run) else self._framed(child)
        return self._named(blocks, child) if child in self._anchors else blocks

    def _named(self, blocks: list[Block], child: Run | Frame) -> list[Block]:
        if blocks and isinstance(blocks[0], tree.Anchored):
            blocks[0].anchors = self._anchors.get(child, ()) + blocks[0].anchors
        return blocks

    def _framed(self, child: Frame) -> list[Block]:
        tag = child.tag
        if tag in ("ul", "ol"):
            return self._list(child)
        if tag == "dl":
            return self._definitions(child)
        if tag == "table":
            return self._table(child)
        blocks = self._inside(child)
        if not blocks:
            return []
        if tag in HEADINGS:
            return _as_heading(int(tag[1]), blocks)
        if tag == "blockquote":
            return [tree.Quote(blocks)]
        if tag == NOTE:
            label = re.sub(r"[^\w-]", "", child.element.attr("data-label") or "")
            return [tree.Footnote(label or "note", blocks)]
        return blocks

    def _leaf(self, run: Run) -> list[Block]:
        if run.kind == Kind.TEXT:
            spans = self._spans.spans(run)
            return [tree.Paragraph(spans)] if spans else []
        if run.kind == Kind.RULE:
            return [tree.Rule()]
        if run.kind == Kind.FORMULA:
            return [tree.Formula(tex)] if (tex := tidy(run.text)) else []
        code = _without_blank_ends(strip_controls(self._layout.texts[run.start]))
        element = self._layout.styles[run.start][2]
        return [tree.Code(code, (element and element.attr("data-language")) or "")] if code else []

    def _list(self, frame: Frame) -> list[Block]:
        numbers = item_numbers(frame.element) if frame.tag == "ol" else None
        blocks: list[Block] = []
        items: list[tree.Item] = []
        for child in self._children.pop(frame):
            inner = self._blocks(child)
            tag = child.tag if isinstance(child, Frame) else None
            if not inner:
                continue
            if isinstance(child, Frame) and tag == "li":
                following = (items[-1].number or 0) + 1 if items else 1
                number = None if numbers is None else numbers.get(child.element, following)
                items.append(tree.Item(number, inner))
            elif items and tag in ("ul", "ol"):
                # Editors write a sublist beside its item; browsers show it below.
                items[-1].blocks += inner
            else:
                blocks += build_list(items) + inner
                items = []
        return blocks + build_list(items)

    def _definitions(self, frame: Frame) -> list[Block]:
        entries = [
            tree.Entry(isinstance(child, Frame) and child.tag == "dt", blocks)
            for child in self._children.pop(frame)
            if (blocks := self._blocks(child))
        ]
        return [tree.DefinitionList(entries)] if entries else []

    def _table(self, frame: Frame) -> list[Block]:
        caption: list[Block] = []
        content: dict[Element, list[Span]] = {}
        structured: dict[Element, list[Block]] = {}
        anchors: dict[Element, tuple[str, ...]] = {}
        for child in self._children.pop(frame):
            if isinstance(child, Frame) and child.tag in ("td", "th"):
                blocks = self._named(self._inside(child), child)
                content[child.element] = flattened(blocks)
                if self._anchors and (names := tuple(_anchors_in(blocks))):
                    anchors[child.element] = names
                if len(blocks) > 1 or (blocks and type(blocks[0]) is not tree.Paragraph):
                    structured[child.element] = blocks
            elif isinstance(child, Run) and child.frame and child.frame is not frame:
                content[child.frame.element] = self._spans.spans(child)
                if child.frame in self._anchors:
                    anchors[child.frame.element] = self._anchors[child.frame]
            else:
                caption += self._blocks(child)
        # The table's cells share their lists of spans with `content`.
        names_of = {id(content[cell]): names for cell, names in anchors.items()}
        blocks = build_table(frame.element, content, structured)
        return caption + (_with_anchors(blocks, names_of) if names_of else blocks)


def _anchors_in(blocks: list[Block]) -> Iterator[str]:
    for block in walk(blocks):
        if isinstance(block, tree.Anchored):
            yield from block.anchors
        if isinstance(block, tree.Table):
            yield from (name for row in block.rows for cell in row for name in cell.anchors)


def _with_anchors(blocks: list[Block], names_of: dict[int, tuple[str, ...]]) -> list[Block]:
    """A cell has stayed a cell, or become a paragraph."""
    for block in blocks:
        if isinstance(block, tree.Table):
            block.rows = [
                [cell._replace(anchors=names_of.pop(id(cell.spans), ())) for cell in row]
                for row in block.rows
            ]
        elif isinstance(block, tree.Paragraph) and not block.anchors:
            block.anchors = names_of.pop(id(block.spans), ())
    return blocks


def _is_plain_cell(cell: Frame) -> bool:
    return cell.tag == "td" and len(cell.element) == 1 and type(cell.element[0]) is Text


def _without_blank_ends(code: str) -> str:
    """Blank lines at either end go. The lines between stay as they are, to the last space."""
    end = code.find("\n", len(code.rstrip()))
    return _BLANK_LINES.sub("", code if end < 0 else code[:end]) if code.strip() else ""


def _as_heading(level: int, blocks: list[Block]) -> list[Block]:
    """A heading is one line. One that was never closed has swallowed blocks: they follow it."""
    spans: list[Span] = []
    taken = 0
    for block in blocks:
        if not isinstance(block, tree.Paragraph):
            break
        joined = [*spans, Span(" "), *block.spans] if spans else block.spans
        if spans and sum(len(span.text) for span in joined) > _MAX_HEADING_CHARS:
            break
        spans, taken = joined, taken + 1
    if not any(span.text.strip() and not span.marks & tree.IMAGE for span in spans):
        return blocks
    title = heading(level, spans)
    title.anchors = tuple(_anchors_in(blocks[:taken]))
    return [title, *blocks[taken:]]
