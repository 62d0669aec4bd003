"""A presentation's slides in order, each with its shapes, tables and notes."""

from collections.abc import Iterator
from struct import iter_unpack, unpack_from

from plainpage.formats.office.compound import Compound
from plainpage.formats.office.deck import Box, Slide, in_reading_order
from plainpage.formats.office.findings import OBJECTS, Findings
from plainpage.formats.office.grid import Rows, table_of
from plainpage.formats.office.ppt.records import Directory, Record
from plainpage.formats.office.ppt.text import TEXT_HEADER, Line, lines_of
from plainpage.formats.office.problems import MAX_CELLS, Budget, damaged, encrypted
from plainpage.formats.office.spans import SpanMaker
from plainpage.model.building import joined
from plainpage.model.tree import Block, Cell, Heading, Item, ItemList, Paragraph, Span

_ENCRYPTED_TOKEN = b"\xdf\xc4\xd1\xf3"
_LIST, _SLIDES, _NOTES, _ENTRY, _NOTES_OWNER = 0x0FF0, 0, 2, 0x03F3, 0x03F1
_OBJECTS, _LINK, _LINK_ID, _STRING, _TARGET = 0x0409, 0x0FD7, 0x0FD3, 0x0FBA, 1
_EMBEDDED = 0x0FCC
_DRAWING = (0x040C, 0xF002)
_GROUP, _SHAPE, _TEXT_BOX, _ANCHOR, _MORE_OPTIONS = 0xF003, 0xF004, 0xF00D, 0xF00F, 0xF122
_PLACE, _TABLE_OPTION, _OUTLINE_TEXT = 0xF010, 0x039F, 0x0F9E
_PLACEHOLDER = (0xF011, 0x0BC3)
_FURNITURE = range(7, 11)  # the date, slide number, footer and header
_FIELDS = (0x0FD8, *range(0x0FF7, 0x0FFB))
_TITLE_KINDS = (0, 6)
_MAX_DEPTH = 32

Text = list[Record]


def read_slides(data: bytes, findings: Findings, maker: SpanMaker) -> list[Slide]:
    container = Compound(data)
    user = container.read("Current User")
    if user[12:16] == _ENCRYPTED_TOKEN:
        raise encrypted()
    container.describe(findings)
    directory = Directory(container.read("PowerPoint Document"), unpack_from("<I", user, 16)[0])
    document = directory[directory.document_id]
    if any(document.find(_OBJECTS, _EMBEDDED)):
        findings.not_read(OBJECTS)
    shapes = _Shapes(dict(_addresses(document)), maker)
    notes: dict[int, list[Block]] = {}
    for entry, outline in _entries(document, _NOTES):
        page = directory[entry.number()]
        for owner in page.find(_NOTES_OWNER):
            notes[owner.number()] = shapes.blocks(page, outline)
    return [
        Slide(shapes.blocks(directory[entry.number()], outline), notes.pop(entry.number(12), []))
        for entry, outline in _entries(document, _SLIDES)
    ]


def _addresses(document: Record) -> Iterator[tuple[int, str]]:
    for link in document.find(_OBJECTS, _LINK):
        targets = [text for text in link.children(_STRING) if text.instance == _TARGET]
        for key, target in zip(link.children(_LINK_ID), targets, strict=False):
            yield key.number(), str(target.body, "utf-16-le", "replace")


def _entries(document: Record, instance: int) -> Iterator[tuple[Record, list[Text]]]:
    """Each slide's entry in the list, and the texts of its placeholders, which follow it there."""
    for listing in document.children(_LIST):
        if listing.instance == instance:
            for entry, *rest in _split(list(listing.children()), _ENTRY):
                yield entry, _split(rest, TEXT_HEADER)


def _split(records: list[Record], opening: int) -> list[list[Record]]:
    parts: list[list[Record]] = []
    for record in records:
        if record.kind == opening:
            parts.append([])
        if parts:
            parts[-1].append(record)
    return parts


class _Shapes:
    def __init__(self, addresses: dict[int, str], maker: SpanMaker) -> None:
        self._addresses = addresses
        self._maker = maker
        self._places = Budget(MAX_CELLS, "table cells")
        self._outline: dict[int, Text] = {}

    def blocks(self, page: Record, outline: list[Text]) -> list[Block]:
        self._outline = dict(enumerate(outline))
        blocks = [b for group in page.find(*_DRAWING, _GROUP) for b in self._group(group, 0)]
        return blocks + [block for text in self._outline.values() for block in self._prose(text)]

    def _group(self, group: Record, depth: int) -> Iterator[Block]:
        if depth > _MAX_DEPTH:
            raise damaged("its shapes are nested too deeply")
        members = list(group.children())
        if members and _is_table(members[0]):
            yield from self._table(members[1:])
            return
        shapes = [
            (
                _box(member),
                self._group(member, depth + 1)
                if member.kind == _GROUP
                else self._prose(self._text(member)),
            )
            for member in members
            if member.kind in (_GROUP, _SHAPE)
        ]
        filled = [(box, blocks) for box, inner in shapes if (blocks := list(inner))]
        yield from (block for blocks in in_reading_order(filled) for block in blocks)

    def _text(self, shape: Record) -> Text:
        records = [record for box in shape.children(_TEXT_BOX) for record in box.children()]
        if records and records[0].kind == _OUTLINE_TEXT:
            return self._outline.pop(records[0].number(), [])
        if any(placeholder.body[4] in _FURNITURE for placeholder in shape.find(*_PLACEHOLDER)):
            return []
        if _is_lone_field(records):
            return []
        return next(iter(_split(records, TEXT_HEADER)), [])

    def _lines(self, text: Text) -> list[Line]:
        return list(lines_of(text, self._addresses, self._maker)) if text else []

    def _prose(self, text: Text) -> list[Block]:
        lines = self._lines(text)
        if lines and text[0].number() in _TITLE_KINDS:
            spans = joined([line.spans for line in lines], " ")
            return [Heading(2, [s._replace(text=s.text.replace("\n", " ")) for s in spans])]
        blocks: list[Block] = []
        for spans, depth in lines:
            _add_line(blocks, spans, depth if depth is None else min(depth, _MAX_DEPTH))
        return blocks

    def _table(self, shapes: list[Record]) -> Iterator[Block]:
        """A table is a group of text boxes, whose corners give their rows and columns."""
        cells = [
            (unpack_from("<4i", anchor.body), joined([line.spans for line in lines], "\n"))
            for shape in shapes
            for anchor in shape.children(_ANCHOR)
            if (lines := self._lines(self._text(shape)))
        ]
        rows: Rows = {top: {} for top in sorted({corners[1] for corners, _ in cells})}
        merged = {}
        for (left, top, right, bottom), spans in cells:
            rows[top][left], merged[top, left] = Cell(spans), (bottom - 1, right - 1)
        if rows:
            yield table_of(rows, merged, True, self._places)


def _box(shape: Record) -> Box | None:
    """A group is placed by its first member."""
    for top, left, right, bottom in [
        unpack_from("<4h" if len(anchor.body) == 8 else "<4i", anchor.body)
        for anchor in (shape.find(_SHAPE, _PLACE) if shape.kind == _GROUP else shape.find(_PLACE))
    ]:
        return left, top, right - left, bottom - top
    return None


def _is_lone_field(text: Text) -> bool:
    """The slide number or date is stored as a "*", with a record that says which."""
    is_star = any(bytes(record.body[:3]) in (b"*", b"*\0") for record in text)
    return is_star and any(record.kind in _FIELDS for record in text)


def _is_table(shape: Record) -> bool:
    return shape.kind == _SHAPE and any(
        key == _TABLE_OPTION and value & 1
        for options in shape.children(_MORE_OPTIONS)
        for key, value in iter_unpack("<HI", options.body[: 6 * options.instance])
    )


def _add_line(blocks: list[Block], spans: list[Span], depth: int | None) -> None:
    last = blocks[-1] if blocks else None
    if depth is None:
        blocks.append(Paragraph(spans))
    elif not isinstance(last, ItemList):
        blocks.append(ItemList([Item(None, [Paragraph(spans)])]))
    elif depth:
        _add_line(last.items[-1].blocks, spans, depth - 1)
    else:
        last.items.append(Item(None, [Paragraph(spans)]))
