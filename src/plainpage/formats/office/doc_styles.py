"""The look of each stretch of a DOC's text, from its own properties and from its styles."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import pairwise
from operator import itemgetter
from struct import iter_unpack, unpack_from
from typing import TypeVar

from plainpage.formats.office.looks import SHIFTS, UNKNOWN, WHITE, Look, is_plain, styled
from plainpage.formats.office.problems import Budget, damaged

# Places in the file's header (Fib).
_STYLES, _RUN_PAGES, _PARAGRAPH_PAGES, _FONTS = 0xA2, 0xFA, 0x102, 0x112
_SHAPES, _HEADER_SHAPES, DRAWINGS = 0x1DA, 0x1E2, 0x22A
_IS_FAST_SAVED, _PAGE, _MAX_STYLE_DEPTH = 0x4, 512, 20
# Properties (Sprm). The size of an operand is by the top three bits of its code.
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, 0, 3)
_SWITCHES = {0x0800: "deleted", 0x083C: "hidden", 0x2A53: "struck", 0x2416: "cell", 0x2417: "row"}
# Those that may paint a ground, and the operands with which they do not: two kinds of shading,
# a highlight, an outline, a shadow, and properties that are stored elsewhere.
_NO_SHADING = rb"(?:.{4}(?:...\xff|\xff{3}\0)(?:\0\0|\xff\xff))*"
_CLEAR = dict.fromkeys([0xC64D, 0xCA71, 0xD612, 0xD616, 0xD60C], _NO_SHADING)
_CLEAR |= dict.fromkeys([0x442D, 0x4866, 0xD609], rb"(?:[\0-\x1f][\0\1]|\xff\xff)*")
_CLEAR |= dict.fromkeys([0x2A0C, 0x0838, 0x0839, 0x6646, 0x646B], rb"[\0\x08]")
_PAGE_FILL = re.compile(rb"\x81\x01(?!\xff\xff\xff)|\x86[\x41\xc1]")
T = TypeVar("T")


def part_of(stream: bytearray, table: bytes, place: int) -> bytes:
    start, size = unpack_from("<II", stream, place)
    return table[start : start + size]


def changed_stretches(
    stream: bytearray, table: bytes, pieces: Sequence[tuple[int, int, str]], budget: Budget
) -> Iterator[tuple[int, int, str, Look]]:
    """Each part of a piece that anydoc would show wrongly, with its look."""
    part, listed = partial(part_of, stream, table), partial(_styled, stream, table)
    look_of = cache(_Styles(part(_FONTS)[4:], part(_STYLES)).look)
    runs, paragraphs = list(listed(_RUN_PAGES)), list(listed(_PARAGRAPH_PAGES))
    budget.spend(len(runs))
    has_backdrop = part(_SHAPES) or part(_HEADER_SHAPES) or _PAGE_FILL.search(part(DRAWINGS))
    # A row's shading comes with its end. After a fast save, that may be stored anywhere.
    is_in_order, is_shaded = not stream[10] & _IS_FAST_SAVED, True
    edges = sorted({edge for stretch in (*pieces, *runs, *paragraphs) for edge in stretch[:2]})
    for end, start in pairwise(reversed(edges)):
        paragraph = _at(paragraphs, start, b"")
        look = look_of(paragraph, _at(runs, start, b""))
        if look.get("row") and is_in_order:
            is_shaded = bool(look.get("fill"))
        if has_backdrop or not paragraph or (look.get("cell") and is_shaded):
            look = look | {"fill": UNKNOWN}
        is_changed = look.get("deleted") or look.get("symbol") or not is_plain(*look.items())
        if is_changed and (encoding := _at(pieces, start, "")):
            yield start, end, encoding, look


def _at(stretches: Sequence[tuple[int, int, T]], place: int, default: T) -> T:
    at = bisect_right(stretches, place, key=itemgetter(1))
    return stretches[at][2] if at < len(stretches) and stretches[at][0] <= place else default


def _styled(stream: bytearray, table: bytes, kind: int) -> Iterator[tuple[int, int, bytes]]:
    """Runs (ChpxFkp) or paragraphs (PapxFkp): their stretch of the stream, and their properties."""
    listing, done = part_of(stream, table, kind), 0
    for (number,) in dict.fromkeys(iter_unpack("<I", listing[len(listing) // 8 * 4 + 4 :])):
        if not (count := stream[(page := number * _PAGE) + _PAGE - 1]):
            raise damaged("the styles of its text are blanked out")
        for index, (start, end) in enumerate(pairwise(unpack_from(f"<{count + 1}I", stream, page))):
            entry = page + 4 * (count + 1) + index * (1 if kind == _RUN_PAGES else 13)
            at = page + 2 * stream[entry] + 1
            size = stream[at - 1] if stream[entry] else 0
            if kind == _PARAGRAPH_PAGES and stream[entry]:  # counted in pairs of bytes
                at, size = (at, 2 * size - 1) if size else (at + 1, 2 * stream[at])
            if not end or (kind == _PARAGRAPH_PAGES and stream[entry] and not size):
                raise damaged("the styles of its text are blanked out")
            if end > done:
                yield max(start, done), (done := end), bytes(stream[at : at + size])


class _Styles:
    def __init__(self, fonts: bytes, sheet: bytes) -> None:
        # Fonts (SttbfFfn) and styles (STSH) are lists of entries that begin with their size.
        names = (entry[39:].decode("utf-16-le", "replace") for entry in _entries(fonts, 1))
        self._fonts = dict(enumerate(name.partition("\0")[0] for name in names))
        self._styles = dict(enumerate(_entries(sheet, 2), -1))
        self._style = cache(self._own_style)

    def look(self, paragraph: bytes, run: bytes) -> Look:
        """A paragraph's properties follow the number of its style."""
        style = self._style(int.from_bytes(paragraph[:2], "little"), 0)
        return self._changed(self._changed(style, paragraph[2:]), run)

    def _own_style(self, number: int, depth: int) -> Look:
        if not (entry := self._styles.get(number)) or depth > _MAX_STYLE_DEPTH:
            return {}
        base, kind = divmod(unpack_from("<2xH", entry)[0], 16)
        name = unpack_from("<2xH", self._styles[-1])[0]
        lists = list(_entries(entry[name + 4 + 2 * unpack_from("<H", entry, name)[0] :], 2))
        listed = b"".join(lists)[2:] if kind == 1 else b"".join(lists[:1]) * (kind == 2)
        return self._changed(self._style(base, depth + 1), listed, depth + 1)

    def _changed(self, look: Look, listed: bytes, depth: int = 0) -> Look:
        look, at = dict(look), 0
        while at + 2 < len(listed):
            code, size = unpack_from("<HB", listed, at)
            if code == 0xD608:  # a row's cells, whose size has two bytes
                size = unpack_from("<H", listed, at + 2)[0]
            fixed = _OPERAND_BYTES[code >> 13]
            operand = listed[at + 2 + (not fixed) : (at := at + 2 + (fixed or 1 + size))]
            value = int.from_bytes(operand, "little")
            if key := _SWITCHES.get(code):  # 0x80 is as in the style, and 0x81 its opposite
                look[key] = "on" * (value & 1 != (value > 1 and bool(look.get(key))))
            elif code in _CLEAR and not re.fullmatch(_CLEAR[code], operand, re.S):
                look["fill"] = UNKNOWN
            elif code == 0x4A30:
                look |= self._style(value, depth)
            elif code == 0x2A48:
                look["shift"] = SHIFTS.get(value, "")
            elif code == 0x4A4F:
                look["font"] = self._fonts.get(value, "")
            elif code == 0x6A09:  # the text has a "(" in its place
                font = self._fonts.get(value & 0xFFFF, "")
                look["symbol"] = styled(chr(value >> 16), {"font": font})
            elif code in (0x6870, 0x2A42):
                look["color"] = WHITE if value == (8 if fixed == 1 else 0xFFFFFF) else ""
        return look


def _entries(data: bytes, width: int) -> Iterator[bytes]:
    """Each follows its size, which has so many bytes and begins at a multiple of them."""
    at = 0
    while at < len(data):
        size = int.from_bytes(data[at : (at := at + width)], "little")
        yield data[at : at + size]
        at += size + size % width
