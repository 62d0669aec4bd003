"""PPT is read here, since anydoc loses its slide boundaries, tables, links and superscripts.

Names in comments are from Microsoft's specifications [MS-PPT] and [MS-ODRAW].
"""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, groupby, pairwise
from struct import iter_unpack, unpack_from

from plainpage.formats.office.compound import Compound
from plainpage.formats.office.context import HIDDEN_TEXT, OBJECTS, Context, Rows, heading
from plainpage.formats.office.deck import (
    DEFAULT_FONT_SIZE,
    WIDEST_SPACING,
    Box,
    in_reading_order,
    may_reach,
)
from plainpage.formats.office.looks import LOWERED, RAISED, UNKNOWN, WHITE, blends_in
from plainpage.formats.office.problems import MAX_NODES, Budget, damaged, encrypted
from plainpage.formats.office.records import CLIENT, GROUP, Record, Shape
from plainpage.model import tree
from plainpage.model.building import joined
from plainpage.model.lazy import lazy
from plainpage.model.tree import Block, ItemList, Paragraph, Span

_ENCRYPTED_TOKEN = b"\xdf\xc4\xd1\xf3"
_MAX_LIST_DEPTH = 8
# Kinds of record, and paths of them. First those of the document and its pages.
_USER_EDIT, _LIST, _ENTRY, _NOTES_OWNER, _ABOUT = 0x0FF5, 0x0FF0, 0x03F3, 0x03F1, 0x03EF
_NOTES_PAGE, _OBJECTS, _EMBEDDED, _LINK, _LINK_ID = 0x03F0, 0x0409, 0x0FCC, 0x0FD7, 0x0FD3
_DEFAULTS, _FONTS, _MASTER_STYLE, _SCHEME = 0x03F2, (0x07D5, 0x0FB7), 0x0FA3, 0x07F0
_FOOTERS, _FOOTER_SWITCHES, _TAGS, _COMMENT = 0x0FD9, 0x0FDA, (0x1388, 0x138A, 0x138B), 0x2EE0
# Those of shapes and their text.
_DRAWING, _SHAPE, _TEXT_BOX, _ANCHOR = (0x040C, 0xF002), 0xF004, 0xF00D, 0xF00F
_OUTLINE_TEXT, _TEXT_HEADER, _WIDE_TEXT, _NARROW_TEXT = 0x0F9E, 0x0F9F, 0x0FA0, 0x0FA8
_STYLES, _NUMBERING, _ACTION, _ACTION_TARGET, _ACTION_RANGE = 0x0FA1, 0x0FAC, 0x0FF2, 0x0FF3, 0x0FDF
_FIELDS = (0x0FD8, *range(0x0FF7, 0x0FFB))
_ANIMATION = re.compile(rb"\0(?:\x14\x10|\x2a\xf1)")  # AnimationInfo- or TimeBehaviorContainer
_UNITS_PER_POINT = 8

_SLIDES, _MASTERS, _NOTES = 0, 1, 2  # the lists of pages
_ALWAYS, _FOR_SCHEME, _FOR_BACKGROUND = 0, 2, 4  # when a page follows its master
_FURNITURE = range(7, 11)  # the placeholders of the date, slide number, footer and header
_TITLE_KINDS, _BULLETED_KINDS = (0, 6), (1, 7, 8)
_BASE_KINDS = {5: 1, 6: 0, 7: 1, 8: 1}  # kinds of text that vary the body's or the title's style
# A style is a mask, then the fields whose bits it sets, in this order and of these sizes.
_MASK, _BULLETS, _TAB_STOPS = 0, 0xF, 0x100000
_PARAGRAPH_FIELDS = {_BULLETS: 2, 0x80: 2, 0x10: 2, 0x40: 2, 0x20: 4, 0x800: 2, 0x1000: 2}
_PARAGRAPH_FIELDS |= dict.fromkeys([0x2000, 0x4000, 0x100, 0x400, 0x8000, _TAB_STOPS], 2)
_PARAGRAPH_FIELDS |= {0x10000: 2, 0xE0000: 2, 0x200000: 2}
_FLAGS, _FONT, _SYMBOL_FONT, _COLOUR, _POSITION = 0xFFFF, 0x10000, 0x800000, 0x40000, 0x80000
_SIZE, _SPACINGS = 0x20000, (0x1000, 0x2000, 0x4000)  # in percent, or if negative in units
_RUN_FIELDS = {_FLAGS: 2, _FONT: 2, 0x200000: 2, 0x400000: 2, _SYMBOL_FONT: 2, _SIZE: 2}
_RUN_FIELDS |= {_COLOUR: 4, _POSITION: 2}
_IS_NUMBERED, _COUNTER = 0x2000000, 0x1000000
_NUMBERING_FIELDS = {0x800000: 2, _IS_NUMBERED: 2, _COUNTER: 4}
_MARKS, _HAS_RELIEF = {0x1: tree.BOLD, 0x2: tree.ITALIC, 0x100: tree.STRIKE}, 0x210

_Style = dict[int, int]
_Level = tuple[int, bool]
"""A paragraph's depth, and whether it has a bullet."""
_Runs = tuple[list[_Level], list[_Style], list[_Style]]
"""For each character its paragraph's level and its own style, and then all styles that are stated."""
_Text = list[Record]
"""A text's header (TextHeaderAtom), and the records that follow it."""
_Line = tuple[list[Span], int | None, int | None]
"""A paragraph, its depth if it is in a list, and the number from which that list counts, if any."""


def read(container: Compound, context: Context) -> list[Block]:
    user = container.read("Current User")
    if user[12:16] == _ENCRYPTED_TOKEN:
        raise encrypted()
    context.fields |= container.properties()
    deck = _Deck(container.read("PowerPoint Document"), unpack_from("<I", user, 16)[0])
    if any(deck.document.find(_OBJECTS, _EMBEDDED)):
        context.not_read(OBJECTS)
    context.running[1].extend(_footers(deck.document))
    notes = {
        owner.number(): _Page(deck, page, outline, context).blocks()
        for _, page, outline in deck.pages(_NOTES)
        for owner in page.find(_NOTES_OWNER)
    }
    blocks: list[Block] = []
    for key, page, outline in deck.pages(_SLIDES):
        blocks += [*_Page(deck, page, outline, context).blocks(), tree.PageMarker(0)]
        blocks += [tree.Quote(said)] if (said := notes.pop(key, None)) else []
    return blocks


class _Deck:
    """What the pages share."""

    def __init__(self, data: bytes, last_edit: int) -> None:
        self._stream = Record(0, 0, memoryview(data), Budget(2 * MAX_NODES, "records"))
        self._places: dict[int, int] = {}
        self._add_places(last_edit)
        self.document = self._saved(self._stream.child_at(last_edit).number(16))
        self.fonts = dict(enumerate(it.text() for it in self.document.find(_DEFAULTS, *_FONTS)))
        self.addresses = {
            key.number(): address
            for link in self.document.find(_OBJECTS, _LINK)
            for key in [*link.find(_LINK_ID)][:1]
            for address in link.strings(1)
        }
        self.masters = {key: page for key, page, _ in self.pages(_MASTERS)}
        self.master_shapes = cache(lambda key: _shapes(self.masters[key]))
        self.animation = cache(lambda key: _ANIMATION.search(self.masters[key].body))
        self.master_styles = cache(self._master_styles)

    def _add_places(self, last_edit: int) -> None:
        """Each quick save appends records, and a list of where the current ones are."""
        while last_edit:
            if (edit := self._stream.child_at(last_edit)).kind != _USER_EDIT:
                raise damaged("its list of slides cannot be found")
            listing, last_edit, at = self._stream.child_at(edit.number(12)), edit.number(8), 0
            while at < len(listing.body):
                count, first = divmod(listing.number(at), 1 << 20)
                listing.budget.spend(1 + count)
                for key, place in enumerate(unpack_from(f"<{count}I", listing.body, at + 4), first):
                    self._places.setdefault(key, place)
                at += 4 + 4 * count

    def _saved(self, key: int) -> Record:
        if key not in self._places:
            raise damaged("one of its slides is missing")
        return self._stream.child_at(self._places[key])

    def pages(self, instance: int) -> Iterator[tuple[int, Record, list[_Text]]]:
        """Each with its id, and the texts of its placeholders, which follow its entry in the list."""
        for listing in (it for it in self.document.find(_LIST) if it.instance == instance):
            for entry, *rest in _split(list(listing.find()), _ENTRY):
                yield entry.number(12), self._saved(entry.number()), _split(rest, _TEXT_HEADER)

    def _master_styles(self, master: int | None, kind: int, depth: int) -> list[_Style]:
        """What a kind of text inherits at a depth, the strongest first (TextMasterStyleAtom)."""
        sheets = list(self.document.find(_DEFAULTS, _MASTER_STYLE))
        sheets += () if master is None else self.masters[master].find(_MASTER_STYLE)
        by_kind, styles = {sheet.instance: sheet for sheet in sheets}, []
        for sheet in filter(None, map(by_kind.get, (_BASE_KINDS.get(kind, -1), kind))):
            at, is_variant = 2, sheet.instance in _BASE_KINDS
            with suppress(struct.error):  # the text can be read without them
                for level in range(min(unpack_from("<H", sheet.body)[0], depth + 1)):
                    at += 2 if is_variant else 0  # the level's number
                    spacing, at = _fields(sheet.body, at, _PARAGRAPH_FIELDS)
                    style, at = _fields(sheet.body, at, _RUN_FIELDS)
                    # A level inherits from the one above it, but in a variant from its base.
                    styles += [spacing | style] if level == depth or not is_variant else []
        return styles[::-1]


class _Page:
    """A slide, or its notes."""

    def __init__(self, deck: _Deck, page: Record, outline: list[_Text], context: Context) -> None:
        self._deck, self._page, self._context = deck, page, context
        self._outline, self._shapes = dict(enumerate(outline)), _shapes(page)
        self._master = [None, *self._masters(_ALWAYS)][-1]
        schemes = (it.body for it in self._source(_FOR_SCHEME).find(_SCHEME) if it.instance == 1)
        colours = iter_unpack("3sx", next(schemes, b"")[:32])
        self._scheme = {at: colour.hex() for at, (colour,) in enumerate(colours)}
        background = next(self._source(_FOR_BACKGROUND).find(*_DRAWING, _SHAPE), None)
        is_notes = page.kind == _NOTES_PAGE  # which the speaker sees without their colours
        self._ground = (
            Shape(background).fill(self._scheme) if background and not is_notes else UNKNOWN
        )

    def blocks(self) -> list[Block]:
        blocks = self._ordered(self._shapes)
        for text in self._outline.values():  # which no shape has taken
            blocks += _prose(text, self._lines(text, None))
        self._context.running[1].extend(_footers(self._page))
        said = [text for it in self._page.find(*_TAGS, _COMMENT) for text in it.strings(1)]
        return blocks + self._context.paragraphs(["".join(map(self._context.comment, said))])

    def _masters(self, switch: int) -> list[int]:
        """The ids of those that the page follows in this respect: a title master follows another."""
        keys: list[int] = []
        page = self._page
        while len(keys) < 2 and (about := next(page.find(_ABOUT), None)):
            if about.number(20) & switch != switch or about.number(12) not in self._deck.masters:
                break
            keys.append(about.number(12))
            page = self._deck.masters[keys[-1]]
        return keys

    def _source(self, switch: int) -> Record:
        return self._deck.masters[keys[-1]] if (keys := self._masters(switch)) else self._page

    def _ordered(self, shapes: list[Shape]) -> list[Block]:
        placed = [(shape.box(), blocks) for shape in shapes if (blocks := self._blocks(shape))]
        return list(chain(*in_reading_order(placed)))

    def _blocks(self, shape: Shape) -> list[Block]:
        if shape.members:
            blocks = (self._table if shape.is_table() else self._ordered)(shape.members)
        else:
            blocks = _prose(text := self._text(shape), self._lines(text, shape))
            blocks = blocks or self._context.paragraphs(shape.word_art().splitlines())
            pictures = self._context.image(shape.description(), None, None)
            blocks += [Paragraph([it]) for it in pictures]
        if blocks and shape.is_hidden():
            self._context.warn(*HIDDEN_TEXT)
            return []
        return blocks

    def _table(self, shapes: list[Shape]) -> list[Block]:
        """A table is a group of text boxes, whose corners give their rows and columns."""
        rows: Rows = {}
        merged = {}
        for shape in (
            shape for shape in shapes if _ANCHOR in shape.parts and _TEXT_BOX in shape.parts
        ):
            left, top, right, bottom = unpack_from("<4i", shape.parts[_ANCHOR].body)
            if lines := [spans for spans, *_ in self._lines(self._text(shape), shape)]:
                rows.setdefault(top, {})[left] = tree.Cell(joined(lines, "\n"))
                merged[top, left] = bottom - 1, right - 1
        return [self._context.table(dict(sorted(rows.items())), merged, True)] if rows else []

    def _text(self, shape: Shape) -> _Text:
        if not (records := list(shape.find(_TEXT_BOX))):
            return []
        if records[0].kind == _OUTLINE_TEXT:
            return self._outline.pop(records[0].number(), [])
        # The slide number or date is stored as a "*", with a record that says which.
        has_field = any(record.kind in _FIELDS for record in records)
        if has_field and any(bytes(record.body[:3]) in (b"*", b"*\0") for record in records):
            return []
        return [] if shape.role() in _FURNITURE else next(iter(_split(records, _TEXT_HEADER)), [])

    def _lines(self, records: _Text, shape: Shape | None) -> Iterator[_Line]:
        if len(records) < 2:
            return
        header, by_kind = records[0], {record.kind: record.body for record in records}
        wide, kind = by_kind.get(_WIDE_TEXT), header.number()
        # Runs count UTF-16 units, so a character beyond U+FFFF stays two halves until it is written.
        text = "".join(map(chr, by_kind.get(_NARROW_TEXT, b"") if wide is None else wide.cast("H")))
        self._context.chars.spend(len(text))
        header.budget.spend(6 * text.count("\r"))
        levels, styles, stated = _runs(by_kind.get(_STYLES, memoryview(b"")), len(text), header)
        firsts = _firsts(shape) if shape and any(is_item for _, is_item in set(levels)) else {}
        links, start = self._links(records, text), 0
        is_bare: bool | None = None
        for paragraph in text.split("\r"):
            end, spans, at = start + len(paragraph), [], start
            depth, is_item = levels[start]
            inherited = self._deck.master_styles(self._master, kind, depth)
            pairs = zip(styles[start:end], links[start:end], strict=True)
            for (style, link), alike in groupby(pairs):
                piece = _joined_halves(text[at : (at := at + len(list(alike)))]).replace("\v", "\n")
                is_alike = link is None and self._has_ground_colour([style, *inherited])
                if is_alike and is_bare is None:
                    for level, _ in set(levels):
                        stated += self._deck.master_styles(self._master, kind, level)
                    is_bare = shape is not None and self._is_bare(shape, text, stated)
                spans.append(self._span(piece, style, link, is_alike and bool(is_bare)))
            if finished := self._context.spans(spans):
                first = firsts.get(styles[start].get(_FLAGS, 0) >> 10 & 15)
                yield finished, depth if is_item else None, first
            start = end + 1

    def _span(self, text: str, style: _Style, link: str | None, is_unseen: bool) -> Span:
        self._context.chars.spend(len(link or ""))
        fonts, flags = self._deck.fonts, style.get(_FLAGS, 0)
        look = {"color": WHITE if is_unseen else "", "font": fonts.get(style.get(_FONT, -1), "")}
        look["private_font"] = fonts.get(style.get(_SYMBOL_FONT, -1), "")
        if height := style.get(_POSITION):
            look["shift"] = RAISED if height > 0 else LOWERED
        marks = sum(mark for bit, mark in _MARKS.items() if flags & bit) if flags else 0
        return Span(self._context.shown(text, look), marks, link or None)

    def _links(self, records: _Text, text: str) -> list[str | None]:
        """For each character. An action comes just before the range of text that it belongs to."""
        links: list[str | None] = [None] * len(text)
        address, done = "", 0
        for record in records:
            if record.kind == _ACTION:
                keys = (target.number(4) for target in record.find(_ACTION_TARGET))
                address = "".join(self._deck.addresses.get(key, "") for key in keys)
            elif record.kind == _ACTION_RANGE and record.number() >= done:
                start, end = record.number(), min(record.number(4), len(text))
                url = self._context.link(address, _joined_halves(text[start:end])) or ""
                links[start:end], done = [url] * (end - start), max(done, end)
        return links

    def _has_ground_colour(self, styles: list[_Style]) -> bool:
        """A colour's last byte is its place in the scheme, or 0xFE if the others are the colour."""
        value = next((style[_COLOUR] for style in styles if _COLOUR in style), -1)
        *own, index = value.to_bytes(4, "little", signed=True)
        colour = bytes(own).hex() if index == 0xFE else self._scheme.get(index, UNKNOWN)
        is_alike = blends_in(colour, self._ground)
        return is_alike and not any(style.get(_FLAGS, 0) & _HAS_RELIEF for style in styles)

    def _is_painted(self, shape: Shape) -> bool:
        """In another colour than the slide's."""
        if shape.members:
            return any(map(self._is_painted, shape.members))
        fill = shape.fill(self._scheme)
        return bool(fill) and not blends_in(fill, self._ground)

    def _is_bare(self, shape: Shape, text: str, styles: list[_Style]) -> bool:
        """Whether only the slide lies behind its text, which has these styles."""
        spacings = [style.get(key, 0) for style in styles for key in _SPACINGS]
        points = [DEFAULT_FONT_SIZE, shape.margin(), *(style.get(_SIZE, 0) for style in styles)]
        size = max([max(points) * _UNITS_PER_POINT, *(-spacing for spacing in spacings)])
        box = shape.area() if max(spacings, default=0) <= WIDEST_SPACING else None
        return not may_reach(re.sub("[\r\v]", "\n", text), size, box, self._painted)

    @lazy
    def _painted(self) -> list[Box | None]:
        """The areas of the shapes that may be a text's ground. An animation may paint anywhere."""
        masters = self._masters(_ALWAYS)
        if _ANIMATION.search(self._page.body) or any(map(self._deck.animation, masters)):
            return [None]
        drawn = chain(self._shapes, *map(self._deck.master_shapes, masters))
        # A master's placeholder, drawn or not, passes its fill on to shapes that may be anywhere.
        return [None if it.role() else it.area() for it in drawn if self._is_painted(it)]


def _shapes(page: Record) -> list[Shape]:
    return [shape for group in page.find(*_DRAWING, GROUP) for shape in Shape(group).members]


def _footers(holder: Record) -> Iterator[str]:
    """Of one slide or of all, if they are switched on (HeadersFootersContainer)."""
    for part in holder.find(_FOOTERS):
        if part.instance != 4 and any(one.body[2] & 0x20 for one in part.find(_FOOTER_SWITCHES)):
            yield from part.strings(2)


def _split(records: list[Record], opening: int) -> list[list[Record]]:
    starts = [at for at, record in enumerate(records) if record.kind == opening]
    return [records[start:end] for start, end in pairwise([*starts, len(records)])]


def _joined_halves(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _runs(data: memoryview, size: int, header: Record) -> _Runs:
    """From a StyleTextPropAtom."""
    has_bullets, at = header.number() in _BULLETED_KINDS, 0
    levels: list[_Level] = []
    styles: list[_Style] = []
    stated = []
    while at < len(data) and len(levels) <= size:
        count, depth = unpack_from("<IH", data, at)
        fields, at = _fields(data, at + 6, _PARAGRAPH_FIELDS)
        is_item = bool(fields[_BULLETS] & 1) if fields[_MASK] & 1 else has_bullets
        levels += [(min(depth, _MAX_LIST_DEPTH), is_item)] * min(count, size + 1)
        stated.append(fields)
        header.budget.spend(1)
    while at < len(data) and len(styles) < size:
        count = unpack_from("<I", data, at)[0]
        fields, at = _fields(data, at + 4, _RUN_FIELDS)
        styles += [fields | {_FLAGS: fields.get(_FLAGS, 0) & fields[_MASK]}] * min(count, size)
        stated.append(fields)
        header.budget.spend(1)
    levels += [(0, has_bullets)] * (size + 1 - len(levels))
    return levels, styles + [{}] * (size - len(styles)), stated


def _firsts(shape: Shape) -> dict[int, int]:
    """Where the lists start that count, by the index that a style gives (StyleTextProp9Atom)."""
    data = next((it.body for it in shape.find(CLIENT, *_TAGS, _NUMBERING)), memoryview(b""))
    firsts, at = {}, 0
    for index in range(16):
        if at + 12 <= len(data):
            fields, at = _fields(data, at, _NUMBERING_FIELDS)
            at = _fields(data, _fields(data, at, {0x100000: 4})[1], {0x40: 2})[1]
            if fields.get(_IS_NUMBERED):
                firsts[index] = fields.get(_COUNTER, 0) >> 16 or 1
    return firsts


def _fields(data: memoryview, at: int, sizes: dict[int, int]) -> tuple[_Style, int]:
    """A style's mask with each field that is present, and where it ends."""
    (mask,), at = unpack_from("<I", data, at), at + 4
    fields = {_MASK: mask}
    for bits, size in sizes.items():
        if mask & bits:
            fields[bits] = unpack_from("<h" if size == 2 else "<i", data, at)[0]
            at += size + (4 * max(0, fields[bits]) if bits == _TAB_STOPS else 0)
    return fields, at


def _prose(text: _Text, lines: Iterator[_Line]) -> list[Block]:
    if text and text[0].number() in _TITLE_KINDS:
        return [heading(2, title)] if (title := joined([it for it, *_ in lines], " ")) else []
    blocks: list[Block] = []
    for spans, depth, first in lines:
        if depth is None:
            blocks.append(Paragraph(spans))
            continue
        inner = blocks
        for _ in range(depth):
            if inner and isinstance(above := inner[-1], ItemList):
                inner = above.items[-1].blocks
        last = inner[-1] if inner else None
        if not isinstance(last, ItemList) or (last.items[0].number is None) != (first is None):
            inner.append(last := ItemList([]))
        last.items.append(tree.Item(first and first + len(last.items), [Paragraph(spans)]))
    return blocks
