"""The tree with an offset for each character, so that any stretch can be measured and taken out.

A stretch is again well-formed blocks, which is why every part is valid in every format: a code
block has its fences, and a table its header.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from operator import attrgetter
from typing import Any

from plainpage.model import tree
from plainpage.model.errors import Notice, PartNotice
from plainpage.model.lazy import lazy
from plainpage.model.tree import Block, Cell, ItemList, Span
from plainpage.model.writers import Writer

Stretch = tuple[int, int]

GAP = tree.Paragraph([Span("[…]")])
MARKUP_DROPPED = PartNotice(
    "MARKUP_DROPPED",
    "A link, image or table was too large for max, so this part has only its text.",
)
PAUSES = [re.compile(p) for p in (r"\n\n+", r"\n", r"[.!?][\"”’)]? (?![a-z])|[。！？]", r"[ ，、]")]
"""Where a text may be cut, the best kind first."""
_BLANK = [Span("")]
_BETWEEN_BLOCKS = len("\n\n")
_START, _END = attrgetter("start"), attrgetter("end")
_CHILD_FIELDS = {"spans", "blocks", "items", "entries", "rows"}


@cache
def _child_field(kind: type) -> str:
    """Empty for a leaf. A heading that has its author's `text` is one, although it has spans."""
    names = getattr(kind, "__match_args__", ())
    return "" if "text" in names else "".join(_CHILD_FIELDS.intersection(names))


def values_in(value: Any) -> list[Any]:
    """The page and a table's row are bare lists."""
    return value if type(value) is list else getattr(value, _child_field(value.__class__), [])


def text_of(value: Any) -> str:
    """With a line break between blocks and between cells, which offsets do not count."""
    if not (inner := values_in(value)):
        return getattr(value, "text", None) or getattr(value, "tex", "")
    if type(inner[0]) is Span:
        return "".join([span.text for span in inner])
    if type(inner[0]) is Cell:  # a large table has millions
        return "\n".join(["".join([span.text for span in cell.spans]) for cell in inner])
    return "\n".join(map(text_of, inner))


def padded_text(value: Any) -> str:
    """With one character for each offset."""
    inner = values_in(value)
    return "".join(map(padded_text, inner)) if inner else text_of(value) or " "


def is_term(value: object) -> bool:
    return type(value) is tree.Entry and value.is_term


class Node:
    """A value of the tree, and the stretch of the page that it covers. Nothing is shorter than 1."""

    def __init__(self, value: Any, start: int = 0) -> None:
        self.value, self.start = value, start
        inner = values_in(value)
        self.is_unit = not inner or type(inner[0]) in (Span, Cell)
        """It holds no blocks: it is a paragraph, a heading, a listing or a table's row."""
        # Few units are ever cut, so cells and spans get their nodes only on demand.
        if not inner:
            self.length = len(self.text) or 1
        elif type(inner[0]) is Span:
            self.length = sum([len(span.text) or 1 for span in inner])
        elif type(inner[0]) is Cell:
            self.length = sum([len(s.text) or 1 for cell in inner for s in cell.spans or _BLANK])
        else:
            self.length = self.children[-1].end - start
        self.end: int = start + self.length

    @lazy
    def children(self) -> list["Node"]:
        children: list[Node] = []
        for value in values_in(self.value):
            children.append(Node(value, children[-1].end if children else self.start))
        return children

    @property
    def text(self) -> str:
        return text_of(self.value)

    def index_at(self, offset: int) -> int:
        return bisect_right(self.children, offset, key=_END)

    def children_in(self, start: int, end: int) -> list["Node"]:
        return self.children[self.index_at(start) : bisect_left(self.children, end, key=_START)]

    def take(self, start: int, end: int) -> list[Any]:
        """The children, with only this stretch of their text. Of the root, they are blocks."""
        sliced = [child.sliced(start, end) for child in self.children_in(start, end)]
        parts = [part for part in sliced if part is not None]
        return tree.trimmed(parts) if parts and type(parts[0]) is Span else parts

    def sliced(self, start: int, end: int) -> Any:
        """The value with only this stretch of its text, or None if that leaves nothing."""
        value = self.value
        if start <= self.start and end >= self.end:
            return value
        if not self.children:
            text = self.text[max(start - self.start, 0) : end - self.start]
            if type(value) is Span:
                return value._replace(text=text)
            if type(value) is tree.Formula:
                return tree.Formula(text)
            if type(value) is tree.AuthoredHeading:  # other formats would write all of its spans
                value = tree.Authored(text, tree.Targets(None, {}), value.gap)
            return replace(value, text=text.removesuffix("\n")) if text.strip() else None
        parts = self.take(start, end)
        if type(value) is Cell:
            return value._replace(spans=parts)
        if not parts:
            return None
        if type(value) is list:  # a row
            return [Cell([])] * self.index_at(start) + parts
        if type(value) is tree.Table and value.has_header and self.index_at(start):
            parts.insert(0, value.rows[0])
        return replace(value, **{_child_field(value.__class__): parts})


def cut(
    root: Node, start: int, write: Writer, most: int | None
) -> tuple[list[Block], int, list[Notice]]:
    """The blocks from `start` on that fit within `most`, the offset of their end, and warnings."""
    if most is None:
        return _continued(root, start, root.end), root.end, []

    def size(first: int, last: int) -> int:
        too_long = last - first > most  # and so not worth writing
        return last - first if too_long else len(write(_continued(root, first, last)))

    end = _stop(root, start, size, most)
    while end > start and size(start, end) > most:  # the blocks' sizes did not add up
        end = pause_before(root, start, _furthest(start, end, lambda end: size(start, end) <= most))
    if end > start:
        return _continued(root, start, end), end, []
    # Not even one character fits with its markup. Give up the markup, and never the text, but
    # only as far as the innermost node reaches, so that all after it keeps its form.
    while root.children:
        root = root.children[root.index_at(start)]
    blocks, taken = bare_text(root.text.ljust(root.length)[start - root.start :], write, most)
    return blocks, start + taken, [MARKUP_DROPPED]


def bare_text(text: str, write: Writer, most: int) -> tuple[list[Block], int]:
    """A paragraph of as much of the text as fits, and how many characters that is."""

    def blocks(end: int) -> list[Block]:
        words = " ".join(text[:end].split())
        return [tree.Paragraph([Span(words)])] if words else []

    end = _furthest(0, min(most, len(text)), lambda end: len(write(blocks(end))) <= most)
    return blocks(end), end


def _continued(root: Node, start: int, end: int) -> list[Block]:
    blocks = root.take(start, end)
    is_continued = blocks and root.children[root.index_at(start)].start < start
    return _with_parents_marked(blocks) if is_continued else blocks


def _with_parents_marked(blocks: list[Block]) -> list[Block]:
    """Where a part begins in a nested list, a mark stands for the text of each item above it."""
    match blocks:
        case [ItemList([item, *items]), *rest] if item.blocks and type(item.blocks[0]) is ItemList:
            marked = replace(item, blocks=[GAP, *_with_parents_marked(item.blocks)])
            return [ItemList([marked, *items]), *rest]
    return blocks


def _furthest(start: int, limit: int, fits: Callable[[int], bool]) -> int:
    """Bisection only ever returns an end that it has tried, or `start`."""
    return start + bisect_left(range(start + 1, limit + 1), True, key=lambda end: not fits(end))


def _stop(root: Node, start: int, size: Callable[[int, int], int], most: int) -> int:
    """Between blocks, unless one is too long for any part.

    It takes the sizes of blocks to add up, so that most are written just once.
    """
    at, room = start, most
    for block in root.children_in(start, start + most + 1):
        if (taken := size(at, block.end)) > most:
            limit = min(block.end, start + most)
            end = _furthest(at, limit, lambda end: size(at, end) <= room)  # noqa: B023
            end = pause_before(block, start, end)
            body_start = block.children[0].end if getattr(block.value, "has_header", False) else at
            if end > body_start or at == start:  # a table's bare header is no beginning
                return end
        if taken > room:
            return _before_titles(root, root.index_at(at), start)
        at, room = block.end, room - taken - _BETWEEN_BLOCKS
    return at


def pause_before(node: Node, start: int, end: int) -> int:
    """The best place to stop in (start, end]: between the largest nodes that wastes little."""
    if end >= node.end:
        return end
    if node.children:
        child = node.children[index := node.index_at(end)]
        fits_next = start < child.start and child.length <= end - start
        if child.start == end or (fits_next and type(child.value) is not Span):
            return _before_titles(node, index, start)
        return pause_before(child, start, end)
    is_atomic = type(node.value) is Span and node.value.marks & tree.ATOMIC
    halfway = max((start + end) // 2 - node.start, 0)
    for pause in () if is_atomic and start < node.start else PAUSES:
        if found := list(pause.finditer(node.text, halfway, end - node.start)):
            return node.start + found[-1].end()
    return node.start if start < node.start else end


def _before_titles(parent: Node, index: int, start: int) -> int:
    """A heading, a page's marker or a term belongs with the child that follows it."""
    while index and (before := parent.children[index - 1]).start > start:
        if not (is_term(before.value) or isinstance(before.value, tree.Heading | tree.PageMarker)):
            break
        index -= 1
    return parent.children[index].start
