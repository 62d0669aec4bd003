"""The text of one shape: its characters, and the runs that style and link them."""

from collections.abc import Iterator
from itertools import groupby
from struct import unpack_from
from typing import NamedTuple

from plainpage.formats.office.looks import symbols
from plainpage.formats.office.ppt.records import Record
from plainpage.formats.office.spans import SpanMaker
from plainpage.model.tree import BOLD, ITALIC, STRIKE, SUBSCRIPT, SUPERSCRIPT, Span

TEXT_HEADER = 0x0F9F
_WIDE_TEXT, _NARROW_TEXT, _STYLES = 0x0FA0, 0x0FA8, 0x0FA1
_ACTION, _ACTION_TARGET, _ACTION_RANGE = 0x0FF2, 0x0FF3, 0x0FDF
# A style is a mask, then the fields whose bits it sets, in this order and of these sizes.
_HAS_BULLET, _TAB_STOPS = 0x1, 0x100000
_PARAGRAPH_FIELDS = {0xF: 2, 0x80: 2, 0x10: 2, 0x40: 2, 0x20: 4, 0x800: 2, 0x1000: 2, 0x2000: 2}
_PARAGRAPH_FIELDS |= {0x4000: 2, 0x100: 2, 0x400: 2, 0x8000: 2, _TAB_STOPS: 2, 0x10000: 2}
_PARAGRAPH_FIELDS |= {0xE0000: 2, 0x200000: 2}
_FLAGS, _FONT, _SYMBOL_FONT, _POSITION = 0xFFFF, 0x10000, 0x800000, 0x80000
_CHARACTER_FIELDS = {_FLAGS: 2, _FONT: 2, 0x200000: 2, 0x400000: 2, _SYMBOL_FONT: 2, 0x20000: 2}
_CHARACTER_FIELDS |= {0x40000: 4, _POSITION: 2}
_MARKS = {0x1: BOLD, 0x2: ITALIC, 0x100: STRIKE}
_BODY_KINDS = (1, 7, 8)


class Line(NamedTuple):
    spans: list[Span]
    depth: int | None
    """In a list. None if it has no bullet."""


_Style = tuple[int, int, int]
"""Marks, and the numbers of two fonts: for any text, and for the codes from U+F020."""


def lines_of(
    records: list[Record], addresses: dict[int, str], fonts: dict[int, str], maker: SpanMaker
) -> Iterator[Line]:
    """`records` are a text's header (TextHeaderAtom) and those that follow it."""
    header, by_kind = records[0], {record.kind: record.body for record in records}
    wide = by_kind.get(_WIDE_TEXT)
    # Runs count UTF-16 units, so a character beyond U+FFFF stays two halves until it is written.
    units = by_kind.get(_NARROW_TEXT, b"") if wide is None else wide.cast("H")
    maker.chars.spend(len(units))
    text = "".join(map(chr, units))
    header.budget.spend(6 * text.count("\r"))
    depths, styles = _runs(by_kind.get(_STYLES), len(text), header)
    links = _links(records, text, addresses, maker)
    start = 0
    for paragraph in text.split("\r"):
        end, spans, at = start + len(paragraph), [], start
        for (style, link), alike in groupby(zip(styles[start:end], links[start:end], strict=True)):
            piece = text[at : (at := at + len(list(alike)))]
            maker.chars.spend(len(link or ""))
            marks, font, private = style
            signs = symbols(fonts.get(font, "")) or symbols(fonts.get(private, ""), 0xF000)
            piece = _joined_halves(piece).replace("\v", "\n")
            spans.append(Span(piece.translate(signs) if signs else piece, marks, link))
        if finished := maker.finish(spans):
            yield Line(finished, depths[start])
        start = end + 1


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
        count, depth, mask = unpack_from("<IHI", data, at)
        fields, at = _fields(data, at + 10, mask, _PARAGRAPH_FIELDS)
        is_item = fields[0xF] & 1 if mask & _HAS_BULLET else has_bullets
        depths += [depth if is_item else None] * min(count, size + 1)
        header.budget.spend(1)
    while data and at < len(data) and len(styles) < size:
        count, mask = unpack_from("<II", data, at)
        fields, at = _fields(data, at + 8, mask, _CHARACTER_FIELDS)
        flags, height = fields.get(_FLAGS, 0) & mask, fields.get(_POSITION, 0)
        marks = SUPERSCRIPT if height > 0 else SUBSCRIPT if height else 0
        marks |= sum(mark for bit, mark in _MARKS.items() if flags & bit)
        styles += [(marks, fields.get(_FONT, -1), fields.get(_SYMBOL_FONT, -1))] * min(count, size)
        header.budget.spend(1)
    depths += [0 if has_bullets else None] * (size - len(depths))
    return depths, styles + [(0, -1, -1)] * (size - len(styles))


def _fields(
    data: memoryview, at: int, mask: int, sizes: dict[int, int]
) -> tuple[dict[int, int], int]:
    """The first two bytes of each field that is present, and where the style ends."""
    fields = {}
    for bits, size in sizes.items():
        if mask & bits:
            fields[bits] = unpack_from("<h", data, at)[0]
            at += size + (4 * max(0, fields[bits]) if bits == _TAB_STOPS else 0)
    return fields, at


def _links(
    records: list[Record], text: str, addresses: dict[int, str], maker: SpanMaker
) -> list[str | None]:
    """For each character. An action comes just before the range of text that it belongs to."""
    links: list[str | None] = [None] * len(text)
    address, done = "", 0
    for record in records:
        if record.kind == _ACTION:
            address = "".join(addresses.get(a.number(4), "") for a in record.find(_ACTION_TARGET))
        elif record.kind == _ACTION_RANGE and record.number() >= done:
            start, end = record.number(), min(record.number(4), len(text))
            url = maker.link(address, _joined_halves(text[start:end]))
            links[start:end], done = [url] * (end - start), max(done, end)
    return links
