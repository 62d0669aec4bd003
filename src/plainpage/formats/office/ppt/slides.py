"""A presentation's slides in order, each with its shapes, tables and notes."""

from collections.abc import Iterator
from itertools import chain
from struct import unpack_from

from plainpage.formats.office.compound import Compound
from plainpage.formats.office.deck import Box, Slide, in_reading_order
from plainpage.formats.office.findings import OBJECTS, Findings
from plainpage.formats.office.grid import Rows, table_of
from plainpage.formats.office.ppt.records import Directory, Record, shape_options, word_art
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
_FONTS = (0x03F2, 0x07D5, 0x0FB7)
_GROUP, _SHAPE, _TEXT_BOX, _ANCHOR = 0xF003, 0xF004, 0xF00D, 0xF00F
_PLACE, _OUTLINE_TEXT, _OPTIONS = 0xF010, 0x0F9E, (0xF00B, 0xF122)
_IS_TABLE, _IS_HIDDEN = (0x039F, 0x1), (0x03BF, 0x20002)  # an option, and its bits
_CLIENT, _PLACEHOLDER = 0xF011, 0x0BC3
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
    shapes = _Shapes(document, findings, maker)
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
    def __init__(self, document: Record, findings: Findings, maker: SpanMaker) -> None:
        self._addresses = dict(_addresses(document))
        names = (str(font.body[:64], "utf-16-le", "replace") for font in document.find(*_FONTS))
        self._fonts = dict(enumerate(name.partition("\0")[0] for name in names))
        self._findings, self._maker = findings, maker
        self._places = Budget(MAX_CELLS, "table cells")
        self._outline: dict[int, Text] = {}

    def blocks(self, page: Record, outline: list[Text]) -> list[Block]:
        self._outline = dict(enumerate(outline))
        blocks = [b for group in page.find(*_DRAWING, _GROUP) for b in self._shape(group, 0)[1]]
        return blocks + [block for text in self._outline.values() for block in self._prose(text)]

    def _shape(self, shape: Record, depth: int) -> tuple[Box | None, list[Block]]:
        """Its place and content. A group of shapes is described by its first member."""
        if depth > _MAX_DEPTH:
            raise damaged("its shapes are nested too deeply")
        members = list(shape.children()) if shape.kind == _GROUP else []
        parts = _parts([*members, shape][0])
        lists = [parts[kind] for kind in _OPTIONS if kind in parts]
        options = [option for one in lists for option in shape_options(one.body, one.instance)]
        if not members:
            blocks = self._prose(self._text(parts))
            blocks = blocks or self._maker.paragraphs(word_art(dict(options)).splitlines())
        elif _has(options, *_IS_TABLE):
            blocks = list(self._table(members[1:]))
        else:
            inner = [self._shape(one, depth + 1) for one in members]
            blocks = list(chain(*in_reading_order([one for one in inner if one[1]])))
        is_hidden = _has(options, *_IS_HIDDEN)
        if is_hidden and blocks:
            self._findings.hidden_text()
        return _box(parts.get(_PLACE)), [] if is_hidden else blocks

    def _text(self, parts: dict[int, Record]) -> Text:
        records = list(parts[_TEXT_BOX].children()) if _TEXT_BOX in parts else []
        if records and records[0].kind == _OUTLINE_TEXT:
            return self._outline.pop(records[0].number(), [])
        roles = parts[_CLIENT].children(_PLACEHOLDER) if _CLIENT in parts else ()
        if any(role.body[4] in _FURNITURE for role in roles) or _is_lone_field(records):
            return []
        return next(iter(_split(records, TEXT_HEADER)), [])

    def _lines(self, text: Text) -> list[Line]:
        return list(lines_of(text, self._addresses, self._fonts, self._maker)) if text else []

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
            (unpack_from("<4i", parts[_ANCHOR].body), joined([line.spans for line in lines], "\n"))
            for parts in map(_parts, shapes)
            if _ANCHOR in parts and (lines := self._lines(self._text(parts)))
        ]
        rows: Rows = {top: {} for top in sorted({corners[1] for corners, _ in cells})}
        merged = {}
        for (left, top, right, bottom), spans in cells:
            rows[top][left], merged[top, left] = Cell(spans), (bottom - 1, right - 1)
        if rows:
            yield table_of(rows, merged, True, self._places)


def _parts(shape: Record) -> dict[int, Record]:
    return {part.kind: part for part in shape.children()}


def _box(place: Record | None) -> Box | None:
    if place is None:
        return None
    top, left, right, bottom = unpack_from("<4h" if len(place.body) == 8 else "<4i", place.body)
    return left, top, right - left, bottom - top


def _is_lone_field(text: Text) -> bool:
    """The slide number or date is stored as a "*", with a record that says which."""
    is_star = any(bytes(record.body[:3]) in (b"*", b"*\0") for record in text)
    return is_star and any(record.kind in _FIELDS for record in text)


def _has(options: list[tuple[int, int | bytes]], wanted: int, bits: int) -> bool:
    return any(key == wanted and isinstance(it, int) and it & bits == bits for key, it in options)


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
