"""Divide a page into passages, each under its labels."""

import re
from collections.abc import Iterator
from itertools import pairwise

from plainpage.model import tree
from plainpage.reading.cutting import pause_before
from plainpage.reading.focus.context import Group, Passage, Role, tie
from plainpage.reading.nodes import Node, Stretch, padded_text, text_of

Labels = tuple[Passage, ...]

_PASSAGE_CHARS = 400
_EXAMPLE_CHARS = 2000
_TITLE_CHARS = 200
_MAX_TERMS = 8
# Levels below those of real headings.
_ITEM_LEVEL = 7
_TITLE_LEVEL = 8
_SENTENCE_END = re.compile(r"[.!?][\"”’)]?\s(?![a-z])|[。！？]")
_LINE_END = re.compile(r"\n")
_LINE_START = re.compile(r"^", re.M)
_PARAGRAPH_START = re.compile(r"(?<=\n\n)(?=[^\n])")
_ITEM_START = re.compile(r"^(?:[-+*]|\d+[.)]) ", re.M)
# In Markdown: a link's target, and the backslash of an escape.
_UNSEEN = re.compile(r"(?<=\])\([^()\s]*\)|\\(?=[_*])")


class Divider:
    """Its passages are in page order, and small enough for a few to fit within `most`."""

    def __init__(self, most: int) -> None:
        self._size = min(_PASSAGE_CHARS, most // 3)
        self._example_size = min(_EXAMPLE_CHARS, most // 3)

    def passages(self, parent: Node, outer: Labels = (), opened: Labels = ()) -> list[Passage]:
        """Of a run of blocks. `opened` are the labels that it is the text of."""
        found: list[Passage] = []
        groups: list[Group] = []
        page: Labels = ()
        headings: dict[int, Passage] = {}
        for node in parent.children:
            if isinstance(node.value, tree.PageMarker):
                page = (Passage(node.start, node.end, ""),)
            elif level := _level(node, node.start == parent.start and _is_item(parent)):
                tie(opened, groups, self._example_size)
                if groups or max(headings, default=0) >= level:
                    opened = ()
                headings = {held: label for held, label in headings.items() if held < level}
                pieces = self._label(node, (*page, *outer, *headings.values()))
                headings[level], opened, groups = pieces[0], (*opened, pieces[0]), []
                found += pieces
            else:
                for group in self._groups(node, (*page, *outer, *headings.values())):
                    if group.passages:
                        groups.append(group)
                        found += group.passages
        tie(opened, groups, self._example_size)
        return found

    def _groups(self, node: Node, above: Labels) -> Iterator[Group]:
        match node.value:
            case tree.Rule() | tree.Authored(is_content=False):
                pass
            case tree.Code() | tree.Formula():
                yield Group(Role.CODE, _pieces(node, above, self._example_size, _LINE_END))
            case tree.DefinitionList():
                yield Group(Role.DEFINITIONS, self._definitions(node, above))
            case tree.ItemList() | tree.Table():
                yield Group(Role.LIST, self._list(node, above))
            case tree.Quote():
                yield Group(Role.ASIDE, self._box(node, above))
            case tree.Footnote():
                yield Group(Role.DEFINITIONS, self._box(node, above))
            case tree.Authored():
                yield self._authored(node, above)
            case tree.Verbatim():
                for within in _divided(node, _PARAGRAPH_START):
                    yield Group(Role.PROSE, _pieces(node, above, self._size, within=within))
            case _:
                yield Group(Role.PROSE, _pieces(node, above, self._size))

    def _label(self, node: Node, above: Labels) -> list[Passage]:
        """Of a very long one, only the start is a label."""
        label, *others = pieces = _pieces(node, above, self._example_size * 2 // 3)
        lines = label.text.split("\n")
        label.is_label, label.heads = True, lines[:1] if type(node.value) is tree.Table else lines
        for piece in others:
            piece.above = (*above, label)
        return pieces

    def _definitions(self, node: Node, above: Labels) -> list[Passage]:
        found: list[Passage] = []
        terms: Labels = ()
        was_term = False
        for entry in node.children:
            if entry.value.is_term:
                label = self._label(entry, above)
                terms = (*(terms[1 - _MAX_TERMS :] if was_term else ()), label[0])
                found += label
            else:
                found += self.passages(entry, (*above, *terms), terms if was_term else ())
            was_term = entry.value.is_term
        return found

    def _list(self, node: Node, above: Labels) -> list[Passage]:
        """A short list or table is one passage, and a long one has passages for each row."""
        has_header = getattr(node.value, "has_header", False)
        rows = node.children[has_header:]
        if node.length <= self._size:
            heads = [_first_line(row.text) for row in rows if not _is_link(row)]
            return [Passage(node.start, node.end, node.text, above, heads=heads)]
        header = self._label(node.children[0], above) if has_header else []
        above = (*above, *header[:1])
        divide = self._row if type(node.value) is tree.Table else self._box
        found = [passage for row in rows for passage in divide(row, above)]
        if header:
            header[0].heads, header[0].about = (), found[0] if found else None
        return header + found

    def _row(self, row: Node, above: Labels) -> list[Passage]:
        pieces = _pieces(row, above, self._example_size)
        pieces[0].heads = (_first_line(pieces[0].text),)
        if len(pieces) > 1 and (cell := row.children[0]).length <= self._size:
            name = Passage(cell.start, cell.end, cell.text)
            for piece in pieces[1:]:
                piece.above = (*above, name)
        return pieces

    def _box(self, box: Node, above: Labels) -> list[Passage]:
        if box.length <= self._size:
            heads = [_first_line(box.text)] if _is_item(box) and not _is_link(box) else []
            return [Passage(box.start, box.end, box.text, above, heads=heads)]
        found = self.passages(box, above)
        if found and _is_item(box) and not found[0].is_label:
            found[0].heads = [_first_line(found[0].text)]
            for passage in found[1:]:
                passage.about = passage.about or found[0]
        return found

    def _authored(self, node: Node, above: Labels) -> Group:
        """A block of a Markdown document, which has no children to go by."""
        opening, text = node.value.opening.lstrip(), node.text
        if opening.startswith(("```", "~~~")) or text.startswith(("    ", "\t")):
            return Group(Role.CODE, _pieces(node, above, self._example_size, _LINE_END))
        role, rows = Role.ASIDE if text.startswith(">") else Role.PROSE, [(node.start, node.end)]
        if opening or _ITEM_START.match(text):
            role = Role.LIST
            if node.length > self._size:
                rows = _divided(node, _LINE_START if opening else _ITEM_START)
        elif text.startswith("<!--") and text.endswith("-->"):
            role = Role.COMMENT
        passages = [part for row in rows for part in _pieces(node, above, self._size, within=row)]
        for passage in passages:
            passage.text = _UNSEEN.sub("", passage.text)
            if role is Role.LIST:
                lines = passage.text.split("\n")
                passage.heads = [_ITEM_START.sub("", line).lstrip("| ") for line in lines]
        if opening and passages:
            passages[0].text += f"\n{opening}"  # or nothing would find the table's header
        return Group(role, passages)


def _is_item(node: Node) -> bool:
    return isinstance(node.value, tree.Item)


def _is_link(node: Node) -> bool:
    """An entry in a table of contents names a thing without defining it."""
    if isinstance(span := node.value, tree.Span):
        return bool(span.link or span.marks & tree.IMAGE or not span.text.strip(" ()"))
    return bool(node.children) and all(map(_is_link, node.children))


def _first_line(text: str) -> str:
    return text.partition("\n")[0]


def _level(node: Node, is_item_start: bool) -> int:
    """That of a heading, or of a block that serves as one. Others have 0."""
    match node.value:
        case tree.Heading(level):
            return level
        case tree.Paragraph(spans) if node.length <= _TITLE_CHARS:
            is_bold = all(span.marks & tree.BOLD or span.text.isspace() for span in spans)
            is_title = is_bold and not node.text.endswith((".", "!", "。"))
            return _ITEM_LEVEL if is_item_start else _TITLE_LEVEL if is_title else 0
        case tree.Table([_]) if node.length <= _TITLE_CHARS:
            return _TITLE_LEVEL  # its one row boxes the signature of what follows
    return 0


def _divided(node: Node, opening: re.Pattern[str]) -> list[Stretch]:
    starts = [node.start + found.start() for found in opening.finditer(node.text)]
    return list(pairwise(sorted({node.start, *starts, node.start + len(node.text)})))


def _pieces(
    node: Node,
    above: Labels,
    size: int,
    pause: re.Pattern[str] = _SENTENCE_END,
    within: Stretch | None = None,
) -> list[Passage]:
    """Of about `size` each, and ending at a pause where there is one."""
    start, stop = within or (node.start, node.end)
    if stop - start == node.length <= size * 3 // 2:
        return [Passage(start, stop, node.text, above)]
    text, pieces = padded_text(node.value), []
    while start < stop:
        end, at = stop, start - node.start
        if stop - start > size * 3 // 2:
            pauses = pause.finditer(text, at + size // 3, at + size * 3 // 2)
            goal = min((p.end() - at for p in pauses), key=lambda n: abs(size - n), default=size)
            end = pause_before(node, start, start + goal)
        parts = node.take(start, end)
        own = text_of(parts) if parts else text[at : end - node.start]
        pieces.append(Passage(start, end, own, above))
        start = end
    return pieces
