"""A presentation's slides in order, each with its shapes, tables and notes."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from struct import unpack_from

from plainpage.formats.office.blocks import title
from plainpage.formats.office.compound import Compound
from plainpage.formats.office.context import HIDDEN_TEXT, OBJECTS, Context
from plainpage.formats.office.deck import MAX_ORDERED, in_reading_order, may_overlap
from plainpage.formats.office.grid import Rows, table_of
from plainpage.formats.office.looks import UNKNOWN, blends_in
from plainpage.formats.office.ppt.records import Directory, Record
from plainpage.formats.office.ppt.shapes import DRAWING, TAGS, Shape, shapes_of
from plainpage.formats.office.ppt.text import TEXT_HEADER, Line, Texts
from plainpage.formats.office.problems import encrypted
from plainpage.model.building import joined
from plainpage.model.tree import Block, Cell, Item, ItemList, PageMarker, Paragraph, Quote

_ENCRYPTED_TOKEN = b"\xdf\xc4\xd1\xf3"
_LIST, _SLIDES, _MASTERS, _NOTES, _ENTRY, _NOTES_OWNER = 0x0FF0, 0, 1, 2, 0x03F3, 0x03F1
_EMBEDDED, _ABOUT, _SCHEME, _COMMENT, _STRING = (0x0409, 0x0FCC), 0x03EF, 0x07F0, 0x2EE0, 0x0FBA
_FOOTERS, _FOOTER_SWITCHES = 0x0FD9, 0x0FDA
_SHAPE, _TEXT_BOX, _ANCHOR, _OUTLINE_TEXT = 0xF004, 0xF00D, 0xF00F, 0x0F9E
_HAS_SHAPES, _HAS_SCHEME, _HAS_BACKGROUND = 1, 2, 4  # of its master
_FURNITURE = range(7, 11)  # the date, slide number, footer and header
_FIELDS = (0x0FD8, *range(0x0FF7, 0x0FFB))
_TITLE_KINDS = (0, 6)
_MAX_DEPTH = 8

Text = list[Record]


def read(data: bytes, context: Context) -> list[Block]:
    container = Compound(data)
    user = container.read("Current User")
    if user[12:16] == _ENCRYPTED_TOKEN:
        raise encrypted()
    container.describe(context)
    saved = Directory(container.read("PowerPoint Document"), unpack_from("<I", user, 16)[0])
    document = saved[saved.document_id]
    if any(document.find(*_EMBEDDED)):
        context.not_read(OBJECTS)
    context.running[1].extend(_footers(document))
    masters = {entry.number(12): saved[entry.number()] for entry, _ in _entries(document, _MASTERS)}
    pages = _Pages(Texts(document, context), masters, context)
    notes: dict[int, list[Block]] = {}
    for entry, outline in _entries(document, _NOTES):
        for owner in (page := saved[entry.number()]).find(_NOTES_OWNER):
            notes[owner.number()] = pages.blocks(page, outline)
    blocks: list[Block] = []
    for entry, outline in _entries(document, _SLIDES):
        blocks += [*pages.blocks(saved[entry.number()], outline), PageMarker(0)]
        blocks += [Quote(said)] if (said := notes.pop(entry.number(12), None)) else []
    return blocks


def _entries(document: Record, instance: int) -> Iterator[tuple[Record, list[Text]]]:
    """Each slide's entry in the list, and the texts of its placeholders, which follow it there."""
    for listing in document.find(_LIST):
        if listing.instance == instance:
            for entry, *rest in _split(list(listing.find()), _ENTRY):
                yield entry, _split(rest, TEXT_HEADER)


def _footers(holder: Record) -> Iterator[str]:
    """Of one slide or of all, if they are switched on (HeadersFootersContainer)."""
    for part in holder.find(_FOOTERS):
        if part.instance != 4 and any(one.body[2] & 0x20 for one in part.find(_FOOTER_SWITCHES)):
            yield from (text.text() for text in part.find(_STRING) if text.instance == 2)


def _split(records: list[Record], opening: int) -> list[list[Record]]:
    starts = [at for at, record in enumerate(records) if record.kind == opening]
    return [records[start:end] for start, end in pairwise([*starts, len(records)])]


class _Pages:
    def __init__(self, texts: Texts, masters: dict[int, Record], context: Context) -> None:
        self._texts, self._masters, self._context = texts, masters, context
        self._outline: dict[int, Text] = {}
        self._drawn = {id(master): shapes_of(master) for master in masters.values()}
        self._fill = UNKNOWN

    def blocks(self, page: Record, outline: list[Text]) -> list[Block]:
        self._outline = dict(enumerate(outline))
        schemes = self._lineage(page, _HAS_SCHEME)[-1].find(_SCHEME)
        self._texts.scheme = next((bytes(it.body[:32]) for it in schemes if it.instance == 1), b"")
        background = next(self._lineage(page, _HAS_BACKGROUND)[-1].find(*DRAWING, _SHAPE), None)
        self._fill = self._texts.colour(Shape(background).fill or -1) if background else UNKNOWN
        own = shapes_of(page)
        drawn = [own, *(self._drawn[id(it)] for it in self._lineage(page, _HAS_SHAPES)[1:])]
        painted = list(filter(self._is_painted, chain(*drawn)))[: MAX_ORDERED + 2]
        for shape in own:
            # A master's placeholder passes its fill on to shapes that may stand anywhere.
            others = [None if it.role else it.area for it in painted if it is not shape]
            shape.has_ground = may_overlap(shape.area, others)
        blocks = self._ordered(own)
        for text in self._outline.values():
            blocks += _prose(text, self._texts.lines(text))
        self._context.running[1].extend(_footers(page))
        said = (text.text() for text in page.find(*TAGS, _COMMENT, _STRING) if text.instance == 1)
        cited = "".join(self._context.comment("", text) for text in said)
        return blocks + self._context.paragraphs([cited])

    def _lineage(self, page: Record, switch: int) -> list[Record]:
        """The page, and the masters that it follows in this respect."""
        pages = [page]
        for _ in range(2):
            about = next(pages[-1].find(_ABOUT), None)
            if about and about.number(20) & switch and about.number(12) in self._masters:
                pages.append(self._masters[about.number(12)])
        return pages

    def _is_painted(self, shape: Shape) -> bool:
        """In another colour than the slide's."""
        if shape.members:
            return any(map(self._is_painted, shape.members))
        return bool(shape.fill) and not blends_in(self._texts.colour(shape.fill), self._fill)

    def _ordered(self, shapes: list[Shape]) -> list[Block]:
        placed = [(shape.box, blocks) for shape in shapes if (blocks := self._shape(shape))]
        return list(chain(*in_reading_order(placed)))

    def _shape(self, shape: Shape) -> list[Block]:
        has_ground = shape.has_ground or (not shape.is_table and self._is_painted(shape))
        for member in shape.members:
            member.has_ground = has_ground
        if shape.members:
            blocks = list((self._table if shape.is_table else self._ordered)(shape.members))
        else:
            blocks = _prose(text := self._text(shape), self._lines(shape, text))
            blocks = blocks or self._context.paragraphs(shape.word_art.splitlines())
            blocks += [Paragraph([it]) for it in self._context.image(shape.description, None, None)]
        if blocks and shape.is_hidden:
            self._context.warn(*HIDDEN_TEXT)
        return [] if shape.is_hidden else blocks

    def _text(self, shape: Shape) -> Text:
        records = list(shape.find(_TEXT_BOX))
        if records and records[0].kind == _OUTLINE_TEXT:
            return self._outline.pop(records[0].number(), [])
        # The slide number or date is stored as a "*", with a record that says which.
        is_star = any(bytes(record.body[:3]) in (b"*", b"*\0") for record in records)
        if shape.role in _FURNITURE or (is_star and any(one.kind in _FIELDS for one in records)):
            return []
        return next(iter(_split(records, TEXT_HEADER)), [])

    def _lines(self, shape: Shape, text: Text) -> Iterator[Line]:
        fill = UNKNOWN if shape.has_ground or self._is_painted(shape) else self._fill
        return self._texts.lines(text, fill, shape.numbering)

    def _table(self, shapes: list[Shape]) -> Iterator[Block]:
        """A table is a group of text boxes, whose corners give their rows and columns."""
        rows: Rows = {}
        merged = {}
        for shape in (shape for shape in shapes if _ANCHOR in shape.parts):
            left, top, right, bottom = unpack_from("<4i", shape.parts[_ANCHOR].body)
            if lines := [line.spans for line in self._lines(shape, self._text(shape))]:
                rows.setdefault(top, {})[left] = Cell(joined(lines, "\n"))
                merged[top, left] = bottom - 1, right - 1
        if rows:
            yield table_of(dict(sorted(rows.items())), merged, True, self._context.places)


def _prose(text: Text, lines: Iterable[Line]) -> list[Block]:
    if text and text[0].number() in _TITLE_KINDS:
        return [title(2, spans)] if (spans := joined([line.spans for line in lines], " ")) else []
    blocks: list[Block] = []
    for spans, depth, first in lines:
        inner = blocks
        for _ in range(min(depth or 0, _MAX_DEPTH)):
            if inner and isinstance(above := inner[-1], ItemList):
                inner = above.items[-1].blocks
        if depth is None:
            blocks.append(Paragraph(spans))
            continue
        last = inner[-1] if inner else None
        if not isinstance(last, ItemList) or (last.items[0].number is None) != (first is None):
            inner.append(last := ItemList([]))
        last.items.append(Item(first and first + len(last.items), [Paragraph(spans)]))
    return blocks
