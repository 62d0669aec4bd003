"""A page as a flat list of its paragraphs, listings and rows, and how firmly each joins the last."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import reduce
from typing import NamedTuple

from plainpage.model import tree
from plainpage.model.tree import Block
from plainpage.reading.fragments import anchor_to_cite, anchors_of, is_term
from plainpage.reading.gaps import GAP
from plainpage.reading.ruler import Ruler
from plainpage.reading.sections import heading_of


class Bond(IntEnum):
    """What stands at a boundary, the best place for a cut first. 1 to 6 are headings."""

    RULE_OR_PAGE = 7
    ANCHOR = 8
    BLOCK = 9
    SEQUEL = 10
    """It completes the block before: an example, or the list that a colon announces."""
    DESCRIPTION = 11


# Inside a list or a definition, every bond is firmer than any outside it.
_A_LEVEL_DOWN = 20
_MAX_DEPTH = 12
_MAX_LABEL_CHARS = 100
_MAX_TITLE_CHARS = 1000  # every chunk below a heading repeats it
_MAX_SIGNATURE_CHARS = 500
_MAX_SIGNATURE_ANCHORS = 2
AFTER_TITLE = 10_000
"""Firmer than all: a heading, a term or a table's header is never left as a chunk's last line."""
_OPENERS = (tree.Rule, tree.PageMarker)
_LISTINGS = (tree.Code, tree.Formula)


class Title(NamedTuple):
    level: int
    title: str
    anchor: str | None


@dataclass(slots=True, eq=False)
class Unit:
    ruler: Ruler
    start: int
    bond: int
    """With the unit before."""
    is_title: bool
    """It only introduces what follows."""
    headings: tuple[Title, ...]
    page: int | None
    own_anchor: str | None
    anchor_above: str | None
    """Of the nearest heading, term or block that it stands under."""
    anchor_before: str | None
    ends_at: int = 0
    """Of a heading, a first term or a named block: the firmest bond that would end its section or entry."""
    header: int | None = None
    """Of a table's row: the index of the unit that is repeated above it."""

    def covers(self, later: Sequence["Unit"]) -> bool:
        """Whether its section or entry goes on through these units."""
        return self.ends_at > 0 and all(unit.bond % AFTER_TITLE > self.ends_at for unit in later)


def units_of(ruler: Ruler, earlier_headings: Sequence[Block]) -> list[Unit]:
    walk = _Walk()
    walk.add_children(ruler, 0, 0, _Context((), None), reduce(_with, earlier_headings, ()))
    return walk.units


class _Context(NamedTuple):
    """Of the blocks around a list or an entry."""

    headings: tuple[Title, ...]
    anchor: str | None


def _with(path: tuple[Title, ...], block: Block) -> tuple[Title, ...]:
    """The headings that are open after this block."""
    if not (heading := heading_of(block)):
        return path
    return (
        *(held for held in path if held.level < heading[0]),
        Title(heading[0], heading[1][:_MAX_TITLE_CHARS], anchor_to_cite(block)),
    )


class _Walk:
    def __init__(self) -> None:
        self.units: list[Unit] = []
        self._page: int | None = None
        self._last_anchor: str | None = None
        # Of the blocks that begin with the next unit:
        self._bond = 0
        self._anchor: str | None = None

    def add_children(
        self, parent: Ruler, offset: int, depth: int, outer: _Context, own: tuple[Title, ...] = ()
    ) -> None:
        entry_anchor, base = None, min(depth, _MAX_DEPTH) * _A_LEVEL_DOWN
        has_header = getattr(parent.value, "has_header", False)
        for index, child in enumerate(parent.children):
            value, before = child.value, parent.children[index - 1] if index else None
            anchor, heading, own = anchor_to_cite(value), heading_of(value), _with(own, value)
            opens_entry = is_term(value) and not (before and is_term(before.value))
            if before:
                self._bond = base + _bond(before, child)
            if heading or opens_entry:
                entry_anchor = None
            if isinstance(value, tree.PageMarker):
                self._page = value.number
            self._anchor = anchor or self._anchor
            of_heading = next((held.anchor for held in reversed(own) if held.anchor), outer.anchor)
            context = _Context(outer.headings + own, entry_anchor or of_heading)
            start, first = offset + parent.starts[index], len(self.units)
            if child.is_unit:
                self._add(child, start, _is_title(parent, index), context)
                self.units[first].header = first - index if has_header and index else None
            else:
                self.add_children(
                    child, start, depth + 1, context._replace(anchor=anchor or context.anchor)
                )
            opening = self.units[first]
            if heading or opens_entry:
                opening.ends_at = base + (heading[0] if heading else Bond.BLOCK)
            elif anchors_of(value):
                opening.ends_at = opening.ends_at or base + Bond.ANCHOR
            if is_term(value):
                entry_anchor = entry_anchor or opening.own_anchor
            elif opening.own_anchor and not heading and _opens_entry(child):
                entry_anchor = opening.own_anchor

    def _add(self, ruler: Ruler, start: int, is_title: bool, context: _Context) -> None:
        bond, anchor, before = self._bond, self._anchor, self._last_anchor
        if self.units and (last := self.units[-1]).is_title and not _ends_title(last, bond):
            # The cut that would have come here comes before the page marker or the rule.
            if isinstance(last.ruler.value, _OPENERS):
                last.bond = last.bond if last.bond >= AFTER_TITLE else min(last.bond, bond)
            bond += AFTER_TITLE
        path, above = context
        unit = Unit(ruler, start, bond, is_title, path, self._page, anchor, above, before)
        self.units.append(unit)
        self._anchor, self._last_anchor = None, anchor or before


def _is_title(parent: Ruler, index: int) -> bool:
    unit = parent.children[index]
    if heading_of(unit.value) or isinstance(unit.value, _OPENERS) or unit.value is GAP:
        return True
    is_header = index == 0 and getattr(parent.value, "has_header", False)
    is_label = unit.length <= _MAX_LABEL_CHARS and _announces(unit)
    return is_header or is_label or is_term(parent.value)


def _opens_entry(block: Ruler) -> bool:
    """Whether what follows is its description. An item or a row is complete in itself."""
    return isinstance(block.value, tree.Anchored) and _is_signature(block)


def _ends_title(title: Unit, bond: int) -> bool:
    """Whether nothing stands below it, as with an empty section or a term with no definition."""
    if isinstance(title.ruler.value, _OPENERS) or title.ruler.value is GAP:
        return False
    return bond <= title.ends_at or (bond < Bond.RULE_OR_PAGE and not heading_of(title.ruler.value))


def _bond(before: Ruler, block: Ruler) -> int:
    value = block.value
    if heading := heading_of(value):
        return heading[0]
    if isinstance(value, _OPENERS):
        return Bond.RULE_OR_PAGE
    if isinstance(value, tree.Entry):
        return Bond.BLOCK if value.is_term and not is_term(before.value) else Bond.DESCRIPTION
    if type(value) is list:
        return Bond.SEQUEL if value and value[0].repeated else Bond.BLOCK
    if _announces(before):
        return Bond.SEQUEL
    if _is_named(block):
        return Bond.ANCHOR
    if _is_signature(before):
        return Bond.DESCRIPTION
    is_listing = isinstance(value, _LISTINGS) or bool(getattr(value, "closing", None))
    return Bond.SEQUEL if is_listing else Bond.BLOCK


def _is_named(block: Ruler) -> bool:
    """Whether it opens with an anchor. A listing with many has one for each line."""
    if names := anchors_of(block.value):
        return not (isinstance(block.value, tree.Code) and len(names) > _MAX_SIGNATURE_ANCHORS)
    return not block.is_unit and _is_named(block.children[0])


def _announces(block: Ruler) -> bool:
    is_prose = isinstance(block.value, tree.Paragraph | tree.Authored)
    return is_prose and block.text.endswith((":", "："))


def _is_signature(block: Ruler) -> bool:
    """Not all manuals use terms. Some have a line of code, a label, or a table of one row."""
    value = block.value
    if block.length > _MAX_SIGNATURE_CHARS or isinstance(value, tree.DefinitionList):
        return False
    if _is_named(block) or (isinstance(value, tree.Table) and len(value.rows) == 1):
        return True
    if not isinstance(value, tree.Paragraph):
        return False
    words = [span for span in value.spans if any(map(str.isalpha, span.text))]
    is_label = block.length <= _MAX_LABEL_CHARS and block.text[-1:].isalnum()
    return is_label or all(span.marks & (tree.CODE | tree.BOLD) for span in words)
