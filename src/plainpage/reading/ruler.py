"""Measure content by the characters of its text, so that any stretch of it can be taken out.

A stretch is again well-formed blocks, which is why every part is valid in every format: a code
block has its fences, and a table its header.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

from plainpage.model import tree
from plainpage.model.tree import Block, Cell, Span

# The field that holds each kind's children. A table's row is a bare list.
_CHILDREN = {
    tree.Paragraph: "spans",
    tree.Heading: "spans",
    tree.Quote: "blocks",
    tree.Item: "blocks",
    tree.Entry: "blocks",
    tree.Footnote: "blocks",
    tree.ItemList: "items",
    tree.DefinitionList: "entries",
    tree.Table: "rows",
    Cell: "spans",
}
_PAUSES = [re.compile(pause) for pause in (r"\n\n", r"\n", r"[.!?][\"”’)]? |[。！？]", r"[ ，、]")]


class Ruler:
    """A value of the document model with its length, over the rulers of its children."""

    __slots__ = ("children", "length", "starts", "value")

    def __init__(self, value: Any) -> None:
        self.value = value
        field = _CHILDREN.get(type(value))
        inner = value if type(value) is list else getattr(value, field) if field else ()
        self.children = [Ruler(child) for child in inner]
        self.starts: Sequence[int] = (
            [0, *accumulate([child.length for child in self.children])] if inner else ()
        )
        self.length: int = self.starts[-1] if self.starts else max(1, len(self.text))

    @property
    def text(self) -> str:
        """Its own text; that of its children if it has any."""
        if self.children:
            return ("" if type(self.children[0].value) is Span else "\n").join(
                [child.text for child in self.children]
            )
        return getattr(self.value, "text", None) or getattr(self.value, "tex", "")

    @property
    def is_unit(self) -> bool:
        """It holds no blocks: it is a paragraph, a heading, a listing or a table's row."""
        return not self.children or type(self.children[0].value) in (Span, Cell)

    def child_at(self, offset: int) -> int:
        return bisect_right(self.starts, offset) - 1

    def blocks(self, start: int, end: int) -> list[Block]:
        return self._stretch(start, end) or []

    def _stretch(self, start: int, end: int) -> Any:
        value = self.value
        if start <= 0 and end >= self.length:
            return value
        start, end = max(start, 0), min(end, self.length)
        if not self.children:
            return _with_text(value, self.text[start:end])
        first, last = self.child_at(start), bisect_left(self.starts, end)
        parts = [
            part
            for child, at in zip(self.children[first:last], self.starts[first:last], strict=True)
            if (part := child._stretch(start - at, end - at)) is not None
        ]
        if parts and type(parts[0]) is Span:
            parts = tree.trimmed(parts)
        if type(value) is Cell:
            return value._replace(spans=parts)
        if not parts:
            return None
        if type(value) is list:
            return [Cell([])] * first + parts if type(parts[0]) is Cell else parts
        if type(value) is tree.Table and value.has_header and first > 0:
            parts.insert(0, value.rows[0])
        return replace(value, **{_CHILDREN[type(value)]: parts})

    def pause_before(self, start: int, end: int) -> int:
        """The best place to stop in (start, end]: between the largest units that wastes little."""
        if end >= self.length:
            return end
        halfway = start + (end - start) // 2
        if not self.children:
            if type(self.value) is Span and self.value.marks & tree.ATOMIC and start < 0:
                return 0
            for pause in _PAUSES:
                if found := [
                    match.end() for match in pause.finditer(self.text, max(halfway, 0), end)
                ]:
                    return found[-1]
            return 0 if start < 0 else end
        index = self.child_at(end)
        child, at = self.children[index], self.starts[index]
        fits_a_part = child.length <= end - start
        if at == end or (at > start and type(child.value) is not Span and fits_a_part):
            # A term belongs with its definition.
            while index and self.starts[index - 1] > start and self._is_term(index - 1):
                index -= 1
            return self.starts[index]
        return at + child.pause_before(start - at, end - at)

    def _is_term(self, index: int) -> bool:
        value = self.children[index].value
        return type(value) is tree.Entry and value.is_term


def _with_text(value: Any, text: str) -> Any:
    if type(value) is Span:
        return value._replace(text=text)
    if type(value) is tree.Formula:
        return tree.Formula(text)
    return replace(value, text=text.removesuffix("\n")) if text.strip() else None
