"""The tree with an offset for each character of its text, so that any stretch can be taken out.

A stretch is again well-formed blocks, which is why every part is valid in every format: a code
block has its fences, and a table its header.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Any

from plainpage.model import tree
from plainpage.model.lazy import lazy
from plainpage.model.tree import Block, Cell, Span

Stretch = tuple[int, int]

GAP = tree.Paragraph([Span("[…]")])
BEST = tree.Paragraph([Span("[best match]")])
START, END = attrgetter("start"), attrgetter("end")
_CHILD_FIELDS = {"spans", "blocks", "items", "entries", "rows"}


@cache
def _child_field(kind: type) -> str:
    """Empty for a leaf. A heading that has its author's `text` is one, although it has spans."""
    names = getattr(kind, "__match_args__", ())
    return "" if "text" in names else "".join(_CHILD_FIELDS.intersection(names))


def _values_in(value: Any) -> list[Any]:
    """The page and a table's row are bare lists."""
    return value if type(value) is list else getattr(value, _child_field(value.__class__), [])


def text_of(value: Any) -> str:
    """With a line break between blocks and between cells, which offsets do not count."""
    if not (inner := _values_in(value)):
        return getattr(value, "text", None) or getattr(value, "tex", "")
    if type(inner[0]) is Span:
        return "".join([span.text for span in inner])
    if type(inner[0]) is Cell:  # a large table has millions
        return "\n".join(["".join([span.text for span in cell.spans]) for cell in inner])
    return "\n".join(map(text_of, inner))


def padded_text(value: Any) -> str:
    """With one character for each offset."""
    inner = _values_in(value)
    return "".join(map(padded_text, inner)) if inner else text_of(value) or " "


def is_term(value: object) -> bool:
    return type(value) is tree.Entry and value.is_term


class Node:
    """A value of the tree, and the stretch of the page that it covers. Nothing is shorter than 1."""

    def __init__(self, value: Any, start: int = 0) -> None:
        self.value, self.start = value, start
        inner = _values_in(value)
        self.is_unit = not inner or type(inner[0]) in (Span, Cell)
        """It holds no blocks: it is a paragraph, a heading, a listing or a table's row."""
        # Few units are ever cut, so cells and spans get their nodes only on demand.
        if not inner:
            self.length = len(self.text) or 1
        elif type(inner[0]) is Span:
            self.length = sum([len(span.text) or 1 for span in inner])
        elif type(inner[0]) is Cell:
            self.length = sum(
                [len(s.text) or 1 for cell in inner for s in cell.spans or [Span("")]]
            )
        else:
            self.length = self.children[-1].end - start
        self.end: int = start + self.length

    @lazy
    def children(self) -> list["Node"]:
        children: list[Node] = []
        for value in _values_in(self.value):
            children.append(Node(value, children[-1].end if children else self.start))
        return children

    @property
    def text(self) -> str:
        return text_of(self.value)

    def index_at(self, offset: int) -> int:
        return bisect_right(self.children, offset, key=END)

    def children_in(self, start: int, end: int) -> list["Node"]:
        return self.children[self.index_at(start) : bisect_left(self.children, end, key=START)]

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
            return _with_text(value, self.text[max(start - self.start, 0) : end - self.start])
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


def _with_text(value: Any, text: str) -> Any:
    if type(value) is Span:
        return value._replace(text=text)
    if type(value) is tree.Formula:
        return tree.Formula(text)
    return replace(value, text=text.removesuffix("\n")) if text.strip() else None


def with_gaps(root: Node, stretches: Iterable[Stretch], best: int = -1) -> list[Block]:
    """Several stretches as one list of blocks, with a mark for each gap and for offset `best`."""
    joined: list[Stretch] = []
    for start, end in sorted(stretches):
        # One character between two stretches is a rule or a page marker, which needs no mark.
        if joined and joined[-1][1] + 1 >= start:
            start, end = joined[-1][0], max(end, joined.pop()[1])
        joined.append((start, end))
    bounds = [(start, best, end) if start < best < end else (start, end) for start, end in joined]
    parts = _marked(root, [stretch for some in bounds for stretch in pairwise(some)], 0, best)
    return [*parts, GAP] if joined[-1][1] < root.end else parts


def _marked(parent: Node, stretches: list[Stretch], reached: int, best: int) -> list[Any]:
    """The children, or the pieces of a unit. A mark stands in the innermost value around it."""
    shares: defaultdict[Node, list[Stretch]] = defaultdict(list)
    for start, end in stretches:
        for child in parent.children_in(start, end):
            shares[child].append((max(start, child.start), min(end, child.end)))
    parts: list[Any] = []
    for child, own in shares.items():
        for share in [[stretch] for stretch in own] if child.is_unit else [own]:
            start = share[0][0]
            parts += [GAP] * (start > reached) + [BEST] * (start == best)
            parts += _with_marks_inside(child, share, -1 if start == best else best)
            reached = share[-1][1]
    return parts


def _with_marks_inside(node: Node, stretches: list[Stretch], best: int) -> list[Any]:
    value, has_start = node.value, stretches[0][0] == node.start
    if node.is_unit or stretches == [(node.start, node.end)]:
        return [piece] if (piece := node.sliced(*stretches[0])) else []
    if not (parts := _marked(node, stretches, stretches[0][0], best)):
        return []
    if isinstance(value, tree.Table):
        # A cell that repeats the one above it must be spelt out, as that may be left out.
        rows = [[Cell(c.spans) for c in (row if type(row) is list else [row])] for row in parts]
        return [tree.Table(rows, value.has_header and has_start)]
    if isinstance(value, tree.ItemList | tree.DefinitionList):
        runs = groupby(parts, lambda part: type(part) is tree.Paragraph)
        return [b for is_mark, [*run] in runs for b in (run if is_mark else [type(value)(run)])]
    if isinstance(value, tree.Item) and not has_start and isinstance(parts[0], tree.ItemList):
        parts.insert(0, GAP)  # or two bullets would share a line
    return [replace(value, blocks=parts)]
