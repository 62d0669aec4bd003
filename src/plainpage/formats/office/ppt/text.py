"""The text of one shape: its characters, and the runs that style and link them."""

from collections.abc import Iterator
from itertools import groupby
from struct import unpack_from
from typing import NamedTuple

from plainpage.formats.office.context import Context
from plainpage.formats.office.looks import LOWERED, RAISED, UNKNOWN
from plainpage.formats.office.ppt.records import Record
from plainpage.model.tree import BOLD, ITALIC, STRIKE, Span

TEXT_HEADER = 0x0F9F
_WIDE_TEXT, _NARROW_TEXT, _STYLES = 0x0FA0, 0x0FA8, 0x0FA1
_ACTION, _ACTION_TARGET, _ACTION_RANGE = 0x0FF2, 0x0FF3, 0x0FDF
_OBJECTS, _LINK, _LINK_ID, _STRING, _TARGET = 0x0409, 0x0FD7, 0x0FD3, 0x0FBA, 1
_FONTS = (0x03F2, 0x07D5, 0x0FB7)
# A style is a mask, then the fields whose bits it sets, in this order and of these sizes.
_HAS_BULLET, _TAB_STOPS = 0x1, 0x100000
_PARAGRAPH_FIELDS = {0xF: 2, 0x80: 2, 0x10: 2, 0x40: 2, 0x20: 4, 0x800: 2, 0x1000: 2, 0x2000: 2}
_PARAGRAPH_FIELDS |= {0x4000: 2, 0x100: 2, 0x400: 2, 0x8000: 2, _TAB_STOPS: 2, 0x10000: 2}
_PARAGRAPH_FIELDS |= {0xE0000: 2, 0x200000: 2}
_FLAGS, _FONT, _SYMBOL_FONT, _COLOUR, _POSITION = 0xFFFF, 0x10000, 0x800000, 0x40000, 0x80000
_RUN_FIELDS = {_FLAGS: 2, _FONT: 2, 0x200000: 2, 0x400000: 2, _SYMBOL_FONT: 2, 0x20000: 2}
_RUN_FIELDS |= {_COLOUR: 4, _POSITION: 2}
_IS_NUMBERED, _COUNTER = 0x2000000, 0x1000000
_NUMBERING_FIELDS = {0x800000: 2, _IS_NUMBERED: 2, _COUNTER: 4}
_MARKS, _HAS_RELIEF = {0x1: BOLD, 0x2: ITALIC, 0x100: STRIKE}, 0x210
_BODY_KINDS = (1, 7, 8)
_Style = dict[int, int]


class Line(NamedTuple):
    spans: list[Span]
    depth: int | None
    """In a list. None if it has no bullet."""
    first: int | None
    """The number from which its list counts."""


class Texts:
    def __init__(self, document: Record, context: Context) -> None:
        self.scheme = b""  # the colours of the slide that is being read
        self._context = context
        self._fonts = dict(enumerate(font.text() for font in document.find(*_FONTS)))
        self._addresses = {
            key.number(): target.text()
            for link in document.find(_OBJECTS, _LINK)
            for key in [*link.find(_LINK_ID)][:1]
            for target in link.find(_STRING)
            if target.instance == _TARGET
        }

    def colour(self, value: int) -> str:
        """Its last byte is its place in the scheme, or 0xFE if the others are the colour."""
        *own, index = (value & 0xFFFFFFFF).to_bytes(4, "little")
        scheme = self.scheme[4 * index : 4 * index + 3]
        return (bytes(own) if index == 0xFE else scheme).hex() or UNKNOWN

    def lines(
        self, records: list[Record], fill: str = UNKNOWN, numbering: Record | None = None
    ) -> Iterator[Line]:
        """`records` are a text's header (TextHeaderAtom) and those that follow it."""
        if not records:
            return
        header, by_kind = records[0], {record.kind: record.body for record in records}
        wide = by_kind.get(_WIDE_TEXT)
        # Runs count UTF-16 units, so a character beyond U+FFFF stays two halves until it is written.
        text = "".join(map(chr, by_kind.get(_NARROW_TEXT, b"") if wide is None else wide.cast("H")))
        self._context.chars.spend(len(text))
        header.budget.spend(6 * text.count("\r"))
        depths, styles = _runs(by_kind.get(_STYLES), len(text), header)
        links, firsts, start = self._links(records, text), _firsts(numbering), 0
        for paragraph in text.split("\r"):
            end, spans, at = start + len(paragraph), [], start
            pairs = zip(styles[start:end], links[start:end], strict=True)
            for (style, link), alike in groupby(pairs):
                piece = _joined_halves(text[at : (at := at + len(list(alike)))]).replace("\v", "\n")
                spans.append(self._span(piece, style, link, fill))
            if finished := self._context.spans(spans):
                first = firsts.get(styles[start].get(_FLAGS, 0) >> 10 & 15)
                yield Line(finished, depths[start], first)
            start = end + 1

    def _span(self, text: str, style: _Style, link: str | None, fill: str) -> Span:
        self._context.chars.spend(len(link or ""))
        flags, height, colour = (style.get(key, 0) for key in (_FLAGS, _POSITION, _COLOUR))
        look = {"shift": RAISED if height > 0 else LOWERED if height else "", "fill": fill}
        look["font"] = self._fonts.get(style.get(_FONT, -1), "")
        look["private_font"] = self._fonts.get(style.get(_SYMBOL_FONT, -1), "")
        if _COLOUR in style and link is None and not flags & _HAS_RELIEF:
            look["color"] = self.colour(colour)
        marks = sum(mark for bit, mark in _MARKS.items() if flags & bit)
        return Span(self._context.shown(text, look), marks, link or None)

    def _links(self, records: list[Record], text: str) -> list[str | None]:
        """For each character. An action comes just before the range of text that it belongs to."""
        links: list[str | None] = [None] * len(text)
        address, done = "", 0
        for record in records:
            if record.kind == _ACTION:
                keys = (target.number(4) for target in record.find(_ACTION_TARGET))
                address = "".join(self._addresses.get(key, "") for key in keys)
            elif record.kind == _ACTION_RANGE and record.number() >= done:
                start, end = record.number(), min(record.number(4), len(text))
                url = self._context.link(address, _joined_halves(text[start:end])) or ""
                links[start:end], done = [url] * (end - start), max(done, end)
        return links


def _joined_halves(text: str) -> str:
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _runs(
    data: memoryview | None, size: int, header: Record
) -> tuple[list[int | None], list[_Style]]:
    """For each character, its paragraph's depth in a list and its style (StyleTextPropAtom)."""
    has_bullets = header.number() in _BODY_KINDS
    depths: list[int | None] = []
    styles: list[_Style] = []
    at = 0
    while data and at < len(data) and len(depths) <= size:
        count, depth = unpack_from("<IH", data, at)
        mask, fields, at = _fields(data, at + 6, _PARAGRAPH_FIELDS)
        is_item = fields[0xF] & 1 if mask & _HAS_BULLET else has_bullets
        depths += [depth if is_item else None] * min(count, size + 1)
        header.budget.spend(1)
    while data and at < len(data) and len(styles) < size:
        count = unpack_from("<I", data, at)[0]
        mask, fields, at = _fields(data, at + 4, _RUN_FIELDS)
        styles += [fields | {_FLAGS: fields.get(_FLAGS, 0) & mask}] * min(count, size)
        header.budget.spend(1)
    depths += [0 if has_bullets else None] * (size - len(depths))
    return depths, styles + [{}] * (size - len(styles))


def _firsts(numbering: Record | None) -> dict[int, int]:
    """Where the lists start that count, by the index that a style gives (StyleTextProp9Atom)."""
    firsts, at, data = {}, 0, numbering.body if numbering else memoryview(b"")
    for index in range(16):
        if at + 12 <= len(data):
            _, fields, at = _fields(data, at, _NUMBERING_FIELDS)
            at = _fields(data, _fields(data, at, {0x100000: 4})[2], {0x40: 2})[2]
            if fields.get(_IS_NUMBERED):
                firsts[index] = fields.get(_COUNTER, 0) >> 16 or 1
    return firsts


def _fields(data: memoryview, at: int, sizes: dict[int, int]) -> tuple[int, _Style, int]:
    """A style's mask, each field that is present, and where it ends."""
    (mask,), fields, at = unpack_from("<I", data, at), {}, at + 4
    for bits, size in sizes.items():
        if mask & bits:
            fields[bits] = unpack_from("<h" if size == 2 else "<i", data, at)[0]
            at += size + (4 * max(0, fields[bits]) if bits == _TAB_STOPS else 0)
    return mask, fields, at
