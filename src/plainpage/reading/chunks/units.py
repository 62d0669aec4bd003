"""A page as a flat list of its paragraphs, listings and rows, and how firmly each joins the last."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from plainpage.model import tree
from plainpage.reading.fragments import anchor_to_cite, anchors_of
from plainpage.reading.nodes import GAP, Node, is_term
from plainpage.reading.sections import Section, open_after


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
_MAX_SIGNATURE_CHARS = 500
_MAX_SIGNATURE_ANCHORS = 2
AFTER_TITLE = 10_000
"""Firmer than all: a heading, a term or a table's header is never left as a chunk's last line."""
_OPENERS = (tree.Rule, tree.PageMarker)

Sections = tuple[Section, ...]


@dataclass(slots=True, eq=False)
class Unit:
    node: Node
    bond: int
    """With the unit before."""
    is_title: bool
    """It only introduces what follows."""
    sections: Sections
    own_anchor: str | None
    anchor_above: str | None
    """Of the nearest heading, term or block that it stands under."""
    anchor_before: str | None = None
    page: int | None = None
    ends_at: int = 0
    """Of a heading, a first term or a named block: the firmest bond that would end its section or entry."""
    header: int | None = None
    """Of a table's row: the index of the unit that is repeated above it."""

    def covers(self, later: Sequence["Unit"]) -> bool:
        """Whether its section or entry goes on through these units."""
        return self.ends_at > 0 and all(unit.bond % AFTER_TITLE > self.ends_at for unit in later)


def units_of(root: Node, earlier_headings: Sequence[tree.Block]) -> list[Unit]:
    units: list[Unit] = []
    sections: Sections = ()
    for heading in earlier_headings:
        sections = open_after(heading, sections)
    _add_units(units, root, 0, (), sections, None)
    last = None
    for unit in units:
        if last:
            unit.anchor_before, unit.page = last.own_anchor or last.anchor_before, last.page
            _bind_to_title(last, unit)
        if type(unit.node.value) is tree.PageMarker:
            unit.page = unit.node.value.number
        last = unit
    return units


def _add_units(
    units: list[Unit], parent: Node, depth: int, outer: Sections, own: Sections, above: str | None
) -> None:
    """`outer` and `above` are the sections and the nearest anchor around `parent`."""
    entry_anchor, base = None, min(depth, _MAX_DEPTH) * _A_LEVEL_DOWN
    has_header = getattr(parent.value, "has_header", False)
    for index, node in enumerate(parent.children):
        value, before, first = node.value, parent.children[index - 1] if index else None, len(units)
        anchor, own = anchor_to_cite(value), open_after(value, own)
        is_heading = isinstance(value, tree.Heading)
        opens_entry = is_term(value) and not (before and is_term(before.value))
        if is_heading or opens_entry:
            entry_anchor = None
        nearest = entry_anchor or next((s.anchor for s in reversed(own) if s.anchor), above)
        if node.is_unit:
            is_title = _is_title(node) or is_term(parent.value) or (has_header and not index)
            header = first - index if has_header and index else None
            units.append(Unit(node, 0, is_title, outer + own, None, nearest, header=header))
        else:
            _add_units(units, node, depth + 1, outer + own, (), anchor or nearest)
        opening = units[first]
        opening.own_anchor = opening.own_anchor or anchor
        if before:
            opening.bond = base + _bond(before, node)
        if is_heading or opens_entry:
            opening.ends_at = base + (value.level if is_heading else Bond.BLOCK)
        elif anchors_of(value):
            opening.ends_at = opening.ends_at or base + Bond.ANCHOR
        if is_term(value):
            entry_anchor = entry_anchor or opening.own_anchor
        # What follows a signature is its description. An item or a row is complete in itself.
        elif opening.own_anchor and isinstance(value, tree.Anchored) and not is_heading:
            entry_anchor = opening.own_anchor if _is_signature(node) else entry_anchor


def _is_title(node: Node) -> bool:
    is_label = node.length <= _MAX_LABEL_CHARS and _announces(node)
    return is_label or isinstance(node.value, (tree.Heading, *_OPENERS)) or node.value is GAP


def _bind_to_title(title: Unit, unit: Unit) -> None:
    """Unless nothing stands below it, as with an empty section or a term with no definition."""
    value = title.node.value
    if isinstance(value, _OPENERS):
        # The cut that would have come here comes before the page marker or the rule.
        title.bond = title.bond if title.bond >= AFTER_TITLE else min(title.bond, unit.bond)
    is_outranked = unit.bond < Bond.RULE_OR_PAGE and not isinstance(value, tree.Heading)
    is_empty = unit.bond <= title.ends_at or is_outranked
    if title.is_title and (isinstance(value, _OPENERS) or value is GAP or not is_empty):
        unit.bond += AFTER_TITLE


def _bond(before: Node, node: Node) -> int:
    value = node.value
    if isinstance(value, tree.Heading):
        return value.level
    if isinstance(value, _OPENERS):
        return Bond.RULE_OR_PAGE
    if isinstance(value, tree.Entry):
        return Bond.BLOCK if value.is_term and not is_term(before.value) else Bond.DESCRIPTION
    if type(value) is list:
        return Bond.SEQUEL if value and value[0].repeated else Bond.BLOCK
    if _announces(before):
        return Bond.SEQUEL
    if _is_named(node):
        return Bond.ANCHOR
    if _is_signature(before):
        return Bond.DESCRIPTION
    is_listing = isinstance(value, tree.Code | tree.Formula) or getattr(value, "closing", None)
    return Bond.SEQUEL if is_listing else Bond.BLOCK


def _is_named(node: Node) -> bool:
    """Whether it opens with an anchor. A listing with many has one for each line."""
    if names := anchors_of(node.value):
        return not (isinstance(node.value, tree.Code) and len(names) > _MAX_SIGNATURE_ANCHORS)
    return not node.is_unit and _is_named(node.children[0])


def _announces(node: Node) -> bool:
    is_prose = isinstance(node.value, tree.Paragraph | tree.Authored)
    return is_prose and node.text.endswith((":", "："))


def _is_signature(node: Node) -> bool:
    """Not all manuals use terms. Some have a line of code, a label, or a table of one row."""
    value = node.value
    if node.length > _MAX_SIGNATURE_CHARS or isinstance(value, tree.DefinitionList):
        return False
    if _is_named(node) or (isinstance(value, tree.Table) and len(value.rows) == 1):
        return True
    if not isinstance(value, tree.Paragraph):
        return False
    words = [span for span in value.spans if any(map(str.isalpha, span.text))]
    is_label = node.length <= _MAX_LABEL_CHARS and node.text[-1:].isalnum()
    return is_label or all(span.marks & (tree.CODE | tree.BOLD) for span in words)
