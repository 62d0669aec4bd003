"""Divide a page into passages, each under its labels."""

import re
from collections.abc import Iterator
from itertools import pairwise

from plainpage.model import tree
from plainpage.reading.focus.thoughts import Group, Passage, Role, tie
from plainpage.reading.gaps import Stretch
from plainpage.reading.ruler import Ruler
from plainpage.reading.sections import heading_of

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


def passages_of(ruler: Ruler, most: int) -> list[Passage]:
    """In page order. They are small enough for a few to fit within `most`."""
    return _Divider(most // 3).flow(ruler, 0, (), ())


class _Divider:
    def __init__(self, share: int) -> None:
        self._size = min(_PASSAGE_CHARS, share)
        self._example_size = min(_EXAMPLE_CHARS, share)

    def flow(self, parent: Ruler, offset: int, outer: Labels, opened: Labels) -> list[Passage]:
        """Of a run of blocks. `opened` are the labels that it is the text of."""
        found: list[Passage] = []
        groups: list[Group] = []
        page: Labels = ()
        headings: list[tuple[int, Passage]] = []
        above = outer
        for child, at in _placed(parent, offset):
            if isinstance(child.value, tree.PageMarker):
                page = (Passage((at, at + child.length), ""),)
            elif level := _level(child, is_item_start=at == offset and _is_item(parent)):
                tie(opened, groups, self._example_size)
                if groups or (headings and headings[-1][0] >= level):
                    opened = ()
                headings = [held for held in headings if held[0] < level]
                label = self._label(child, at, (*page, *outer, *(held for _, held in headings)))
                headings.append((level, label[0]))
                opened, groups = (*opened, label[0]), []
                found += label
            else:
                for group in self._groups(child, at, above):
                    if group.passages:
                        groups.append(group)
                        found += group.passages
                continue
            above = (*page, *outer, *(held for _, held in headings))
        tie(opened, groups, self._example_size)
        return found

    def _groups(self, block: Ruler, at: int, above: Labels) -> Iterator[Group]:
        match block.value:
            case tree.Rule() | tree.Authored(is_content=False):
                pass
            case tree.Code() | tree.Formula():
                yield Group(Role.CODE, _pieces(block, at, above, self._example_size, _LINE_END))
            case tree.DefinitionList():
                yield Group(Role.DEFINITIONS, self._definitions(block, at, above))
            case tree.ItemList() | tree.Table():
                yield Group(Role.LIST, self._list(block, at, above))
            case tree.Quote():
                yield Group(Role.ASIDE, self._box(block, at, above))
            case tree.Footnote():
                yield Group(Role.DEFINITIONS, self._box(block, at, above))
            case tree.Authored():
                yield self._authored(block, at, above)
            case tree.Verbatim(text):
                for within in _divided(text, _PARAGRAPH_START):
                    yield Group(Role.PROSE, _pieces(block, at, above, self._size, within=within))
            case _:
                yield Group(Role.PROSE, _pieces(block, at, above, self._size))

    def _label(self, block: Ruler, at: int, above: Labels) -> list[Passage]:
        """Of a very long one, only the start is a label."""
        pieces = _pieces(block, at, above, self._example_size * 2 // 3)
        label = pieces[0]
        label.is_label, label.heads = True, label.text.split("\n")
        if isinstance(block.value, tree.Table):
            label.heads = label.heads[:1]
        for piece in pieces[1:]:
            piece.above = (*above, label)
        return pieces

    def _definitions(self, block: Ruler, offset: int, above: Labels) -> list[Passage]:
        found: list[Passage] = []
        terms: Labels = ()
        was_term = False
        for entry, at in _placed(block, offset):
            if entry.value.is_term:
                label = self._label(entry, at, above)
                terms = (*(terms[1 - _MAX_TERMS :] if was_term else ()), label[0])
                found += label
            else:
                found += self.flow(entry, at, (*above, *terms), terms if was_term else ())
            was_term = entry.value.is_term
        return found

    def _list(self, block: Ruler, offset: int, above: Labels) -> list[Passage]:
        """A short list or table is one passage, and a long one has passages for each row."""
        rows = list(_placed(block, offset))
        has_header = isinstance(block.value, tree.Table) and block.value.has_header
        if block.length <= self._size:
            heads = [_first_line(row.text) for row, _ in rows[has_header:] if not _is_link(row)]
            return [Passage((offset, offset + block.length), block.text, above, heads=heads)]
        found: list[Passage] = []
        if has_header:
            found = self._label(*rows.pop(0), above)
            found[0].heads, above = (), (*above, found[0])
        header_pieces = len(found)
        for row, at in rows:
            found += self._box(row, at, above) if _is_item(row) else self._row(row, at, above)
        if 0 < header_pieces < len(found):
            found[0].about = found[header_pieces]
        return found

    def _row(self, row: Ruler, at: int, above: Labels) -> list[Passage]:
        pieces = _pieces(row, at, above, self._example_size)
        pieces[0].heads = [_first_line(pieces[0].text)]
        if len(pieces) > 1 and row.starts[1] <= self._size:
            name = Passage((at, at + row.starts[1]), row.children[0].text)
            for piece in pieces[1:]:
                piece.above = (*above, name)
        return pieces

    def _box(self, box: Ruler, at: int, above: Labels) -> list[Passage]:
        if box.length > self._size:
            found = self.flow(box, at, above, ())
            if found and _is_item(box) and not found[0].is_label:
                found[0].heads = [_first_line(found[0].text)]
                for passage in found[1:]:
                    passage.about = passage.about or found[0]
            return found
        text = box.text
        heads = [_first_line(text)] if _is_item(box) and not _is_link(box) else []
        return [Passage((at, at + box.length), text, above, heads=heads)]

    def _authored(self, block: Ruler, at: int, above: Labels) -> Group:
        """A block of a Markdown document, which has no children to go by."""
        opening, text = block.value.opening.lstrip(), block.text
        if opening.startswith(("```", "~~~")) or text.startswith(("    ", "\t")):
            return Group(Role.CODE, _pieces(block, at, above, self._example_size, _LINE_END))
        if opening or _ITEM_START.match(text):
            role = Role.LIST
            start = _LINE_START if opening else _ITEM_START
            rows = _divided(text, start) if block.length > self._size else [(0, block.length)]
        elif text.startswith("<!--") and text.endswith("-->"):
            role, rows = Role.COMMENT, [(0, block.length)]
        else:
            role = Role.ASIDE if text.startswith(">") else Role.PROSE
            rows = [(0, block.length)]
        passages = [
            part for row in rows for part in _pieces(block, at, above, self._size, within=row)
        ]
        for passage in passages:
            passage.text = _UNSEEN.sub("", passage.text)
            if role is Role.LIST:
                lines = passage.text.split("\n")
                passage.heads = [_ITEM_START.sub("", line).lstrip("| ") for line in lines]
        if opening and passages:
            passages[0].text += f"\n{opening}"  # or nothing would find the table's header
        return Group(role, passages)


def _placed(parent: Ruler, offset: int) -> Iterator[tuple[Ruler, int]]:
    return zip(parent.children, (offset + start for start in parent.starts), strict=False)


def _is_item(ruler: Ruler) -> bool:
    return isinstance(ruler.value, tree.Item)


def _is_link(ruler: Ruler) -> bool:
    """An entry in a table of contents names a thing without defining it."""
    if isinstance(span := ruler.value, tree.Span):
        return bool(span.link or span.marks & tree.IMAGE or not span.text.strip(" ()"))
    return bool(ruler.children) and all(map(_is_link, ruler.children))


def _first_line(text: str) -> str:
    return text.partition("\n")[0]


def _level(block: Ruler, is_item_start: bool) -> int:
    """That of a heading, or of a block that serves as one. Others have 0."""
    if heading := heading_of(block.value):
        return heading[0]
    if block.length > _TITLE_CHARS:
        return 0
    match block.value:
        case tree.Paragraph(spans):
            is_bold = all(span.marks & tree.BOLD or span.text.isspace() for span in spans)
            is_title = is_bold and not block.text.endswith((".", "!", "。"))
            return _ITEM_LEVEL if is_item_start else _TITLE_LEVEL if is_title else 0
        case tree.Table([_]):  # one row, which boxes the signature of what follows
            return _TITLE_LEVEL
    return 0


def _divided(text: str, start: re.Pattern[str]) -> list[Stretch]:
    return list(
        pairwise(sorted({0, len(text), *(found.start() for found in start.finditer(text))}))
    )


def _pieces(
    block: Ruler,
    offset: int,
    above: Labels,
    size: int,
    pause: re.Pattern[str] = _SENTENCE_END,
    within: Stretch | None = None,
) -> list[Passage]:
    """Of about `size` each, and ending at a pause where there is one."""
    start, stop = within or (0, block.length)
    if stop - start == block.length <= size * 3 // 2:
        return [Passage((offset, offset + stop), block.text, above)]
    text, pieces = _measured_text(block), []
    while start < stop:
        end, reach = stop, start + size * 3 // 2
        if end > reach:
            ends = [found.end() for found in pause.finditer(text, start + size // 3, reach)]
            goal = min(ends, key=lambda at: abs(start + size - at), default=start + size)
            end = block.pause_before(start, goal)
        own = Ruler(block._stretch(start, end)).text if block.children else text[start:end]
        pieces.append(Passage((offset + start, offset + end), own, above))
        start = end
    return pieces


def _measured_text(ruler: Ruler) -> str:
    """With one character for each that the ruler counts, so without breaks between children."""
    return "".join(map(_measured_text, ruler.children)) if ruler.children else ruler.text or " "
