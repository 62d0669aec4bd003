"""Several stretches of a page as one list of blocks, with a mark wherever text is left out."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from typing import Any

from plainpage.model import tree
from plainpage.model.tree import Block, Cell, Paragraph, Span
from plainpage.reading.ruler import Ruler

Stretch = tuple[int, int]

GAP = Paragraph([Span("[…]")])
_CONTAINERS = (
    tree.Quote,
    tree.Item,
    tree.Entry,
    tree.Footnote,
    tree.ItemList,
    tree.DefinitionList,
    tree.Table,
)


def with_gaps(ruler: Ruler, stretches: Iterable[Stretch]) -> list[Block]:
    joined: list[Stretch] = []
    for start, end in sorted(stretches):
        # One character between two stretches is a rule or a page marker, which needs no mark.
        if joined and joined[-1][1] + 1 >= start:
            start, end = joined[-1][0], max(end, joined.pop()[1])
        joined.append((start, end))
    if not joined:
        return []
    before = [GAP] if joined[0][0] > 0 else []
    after = [GAP] if joined[-1][1] < ruler.length else []
    return [*before, *_children(ruler, joined), *after]


def _children(parent: Ruler, stretches: list[Stretch]) -> list[Any]:
    """A gap is marked in the innermost value that holds both its sides."""
    shares: defaultdict[int, list[Stretch]] = defaultdict(list)
    for start, end in stretches:
        for index in range(parent.child_at(start), bisect_left(parent.starts, end)):
            at = parent.starts[index]
            shares[index].append((max(start, at) - at, min(end, parent.starts[index + 1]) - at))
    parts: list[Any] = []
    reached = stretches[0][0]
    for index, share in shares.items():
        at = parent.starts[index]
        if at + share[0][0] > reached:
            parts.append(GAP)
        parts += _taken(parent.children[index], share)
        reached = at + share[-1][1]
    return parts


def _taken(ruler: Ruler, stretches: list[Stretch]) -> list[Any]:
    value = ruler.value
    if stretches == [(0, ruler.length)]:
        return [value]
    if not isinstance(value, _CONTAINERS):
        pieces = [piece for stretch in stretches if (piece := ruler._stretch(*stretch))]
        return [part for piece in pieces for part in (GAP, piece)][1:]
    if not (parts := _children(ruler, stretches)):
        return []
    if isinstance(value, tree.Table):
        # A cell that repeats the one above it must be spelt out, as that may be left out.
        rows = [[Cell(c.spans) for c in ([GAP] if row is GAP else row)] for row in parts]
        return [tree.Table(rows, value.has_header and stretches[0][0] == 0)]
    if isinstance(value, tree.ItemList | tree.DefinitionList):
        runs = groupby(parts, lambda part: part is GAP)
        return [GAP if is_gap else type(value)(list(run)) for is_gap, run in runs]
    if isinstance(value, tree.Item) and stretches[0][0] and isinstance(parts[0], tree.ItemList):
        parts.insert(0, GAP)  # or two bullets would share a line
    return [replace(value, blocks=parts)]
