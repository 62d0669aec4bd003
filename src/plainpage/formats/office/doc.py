"""DOC, corrected for anydoc, which shows deleted and hidden text and reads 10² as 102.

Much refers to characters by position, so each is replaced by one. Names in comments are from [MS-DOC].
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, islice, pairwise
from struct import iter_unpack, pack, pack_into, unpack_from
from typing import NamedTuple

from plainpage.formats.office.blocks import translated
from plainpage.formats.office.compound import Compound, write_compound
from plainpage.formats.office.context import COMMENTS, OBJECTS, Context
from plainpage.formats.office.doc_styles import DRAWINGS, changed_stretches, part_of
from plainpage.formats.office.looks import Look, is_unseen, styled
from plainpage.formats.office.ppt.shapes import WORD_ART, options_in
from plainpage.formats.office.problems import MAX_NODES, Budget, damaged, encrypted, unreadable
from plainpage.model.tree import Block

_WIDE, _NARROW, _IS_NARROW = "utf-16-le", "latin-1", 1 << 30
_WORD_97 = 0xC0
_IS_ENCRYPTED, _USES_TABLE_1 = 0x100, 0x200
_STORY_LENGTHS, _HEADERS, _PIECES, _LISTS = 0x4C, 0xF2, 0x1A2, 0x2E2  # places in the header (Fib)
_SHAPE_OPTIONS = re.compile(rb"\x0b\xf0..\0\0", re.S)
_MAX_SHAPES = 10_000
_PRINTED = re.compile(r"[^\0-\x1f]+")
_WINDOWS = dict(enumerate(bytes(range(256)).decode("cp1252", "replace")))
_OPTIONAL_HYPHEN = "\x1f"
_INSTRUCTION = re.compile("\x13[^\x13-\x15]*")
_FIELD_CODE = re.compile(r"\x13|\\[*#@a-z] |\b(?:HYPERLINK|(?:PAGE|NOTE)?REF|ADDIN|SEQ|EQ) ")


class _Piece(NamedTuple):
    start: int
    end: int
    encoding: str

    @property
    def chars(self) -> int:
        return (self.end - self.start) // (2 if self.encoding == _WIDE else 1)


def read(data: bytes, context: Context) -> list[Block]:
    container = Compound(data)
    stream = bytearray(container.read("WordDocument"))
    version, flags = unpack_from("<2xH6xH", stream)
    if flags & _IS_ENCRYPTED:
        raise encrypted()
    if version < _WORD_97:
        raise unreadable("is from Word 95 or earlier, whose format is not read")
    container.describe(context)
    table = container.read(table_name := "1Table" if flags & _USES_TABLE_1 else "0Table")
    pieces = list(_pieces(stream, table))
    if sum(end - start for start, end, _ in pieces) > len(stream):
        raise damaged("its text is longer than the file")
    budget = Budget(MAX_NODES, "runs of text, where a paragraph or cell counts as three")
    for start, end, _ in pieces:
        budget.spend(3 * (stream.count(b"\r", start, end) + stream.count(b"\a", start, end)))
    used = set(_units(stream, pieces).decode(_WIDE, "replace"))
    free = (chr(code) for code in range(0xE000, 0xF000) if chr(code) not in used)
    stand_ins: dict[str, str] = defaultdict(lambda: next(free, "\ufffd"))
    widened: dict[int, _Piece] = {}
    stretches = list(changed_stretches(stream, table, sorted(pieces), budget))
    for start, end, encoding, look in stretches:
        units = memoryview(stream[start:end]).cast("H" if encoding == _WIDE else "B")
        stored = "".join(map(chr, units))  # a character beyond U+FFFF stays two halves
        text = _corrected(stored, look, stand_ins, context)
        if encoding == _WIDE or text.isascii() or text == stored:
            stream[start:end] = text.encode(encoding, "surrogatepass")
            continue
        # One byte has no room for it, so the run becomes a new piece at the stream's end.
        # A paragraph's end stays, since its style is found by its place.
        for word in _PRINTED.finditer(text):
            wide = word[0].encode(_WIDE)
            widened[start + word.start()] = _Piece(len(stream), len(stream) + len(wide), _WIDE)
            stream += wide
    if widened:
        listing = _piece_table(pieces := list(_with_widened(pieces, widened)))
        pack_into("<II", stream, _PIECES, len(table), len(listing))
        table += listing
    meanings = {ord(stand_in): text for text, stand_in in stand_ins.items()}
    boxes = _other_stories(stream, table, _units(stream, pieces), meanings, context)
    streams = {name: container.read(name) for name in ["Data"] if container.has(name)}
    boxes += _word_art(part_of(stream, table, DRAWINGS) + streams.get("Data", b""))
    if _has_blank_lists(stream, table):
        context.warn("DAMAGED_PART", "The file is damaged, so its lists may lack their numbers.")
    data = write_compound(streams | {"WordDocument": bytes(stream), table_name: table})
    return translated(data, "doc", context, meanings) + context.paragraphs(boxes)


def _word_art(drawings: bytes) -> dict[str, None]:
    """Each text once, since every header has its own copy of a watermark."""
    texts: dict[str, None] = {}
    for found in islice(_SHAPE_OPTIONS.finditer(drawings, 2), _MAX_SHAPES):
        kind, size = unpack_from("<H2xI", drawings, found.start() - 2)
        body = drawings[found.end() : found.end() + size]
        if kind & 15 == 3 and 6 * (kind >> 4) <= len(body):
            texts |= {text: None for key, _, text in options_in(body, kind >> 4) if key == WORD_ART}
    return texts


def _has_blank_lists(stream: bytearray, table: bytes) -> bool:
    """Unused levels (LVL) are zeros too, but then they still end where the uses (LFO) begin."""
    start, size, end, uses = unpack_from("<4I", stream, _LISTS)
    if not size or bytes(40) not in table[start : max(start + size, end + uses)]:
        return False
    at = start + 2 + 28 * unpack_from("<H", table, start)[0]
    for _ in range(sum(1 if flags & 1 else 9 for flags in table[start + 28 : at : 28])):
        at += 28 + sum(table[at + 24 : at + 26])
        at += 2 + 2 * int.from_bytes(table[at : at + 2], "little")
    count = int.from_bytes(table[end : end + 4], "little")
    return at != end or not count or bytes(16) in table[end : end + 4 + 16 * count]


def _with_widened(pieces: list[_Piece], widened: dict[int, _Piece]) -> Iterator[_Piece]:
    places = sorted(widened)
    for start, end, encoding in pieces:
        for place in places[bisect_left(places, start) : bisect_left(places, end)]:
            yield from (_Piece(start, place, encoding), wide := widened[place])
            start = place + wide.chars
        yield _Piece(start, end, encoding)


def _piece_table(pieces: list[_Piece]) -> bytes:
    pieces = [piece for piece in pieces if piece.chars > 0]
    body = pack(f"<{len(pieces) + 1}I", 0, *accumulate(piece.chars for piece in pieces))
    body += b"".join(
        pack("<2xI2x", start if encoding == _WIDE else 2 * start + _IS_NARROW)
        for start, _, encoding in pieces
    )
    return pack("<BI", 2, len(body)) + body


def _units(stream: bytearray, pieces: list[_Piece]) -> bytes:
    """All the text, with two bytes for each position."""
    return b"".join(
        stream[start:end].decode("cp1252", "replace").encode(_WIDE)
        if encoding == _NARROW
        else stream[start:end]
        for start, end, encoding in pieces
    )


def _other_stories(
    stream: bytearray, table: bytes, units: bytes, meanings: dict[int, str], context: Context
) -> list[str]:
    """After the body come footnotes, headers, macros, comments, endnotes and the boxes it returns."""
    ends = list(accumulate(unpack_from("<7I", stream, _STORY_LENGTHS)))
    if ends[4] > ends[3]:
        context.not_read(COMMENTS)
    if "\x13 EMBED ".encode(_WIDE) in units:
        context.not_read(OBJECTS)
    if any(name.encode(_WIDE) in units for name in ("FORMCHECKBOX", "FORMDROPDOWN")):
        context.not_read("Check boxes and lists were not read. They are read in a DOCX file.")

    def story(start: int, end: int) -> str:
        text = units[2 * start : 2 * end].decode(_WIDE, "replace")
        text = _INSTRUCTION.sub("", text).replace(_OPTIONAL_HYPHEN, "").replace("\x1e", "-")
        return re.sub("[\r\a\v]", "\n", text.translate(meanings) if meanings else text)

    if "\0" * 4 in story(0, ends[6]):
        raise damaged("some of its text is blanked out")
    # Each section has two headers and two footers, and then one of each for its first page.
    starts = sorted(ends[1] + at for (at,) in iter_unpack("<I", part_of(stream, table, _HEADERS)))
    for at, (start, end) in enumerate(pairwise(min(at, ends[2]) for at in starts)):
        context.running[at % 6 in (2, 3, 5)].append(story(start, end))
    return story(ends[5], ends[6]).split("\n")


def _corrected(text: str, look: Look, stand_ins: dict[str, str], context: Context) -> str:
    """A sign that needs marks, or more than one position, is replaced by a stand-in."""
    if look.get("deleted") or is_unseen(look):
        seen = "" if look.get("deleted") else context.shown("".join(_PRINTED.findall(text)), look)
        # An optional hyphen shows nothing.
        return _PRINTED.sub(lambda it: (seen or _OPTIONAL_HYPHEN) * len(it[0]), text)
    if _FIELD_CODE.search(text):
        return text

    def corrected(sign: re.Match[str]) -> str:
        typed = look["symbol"] if look.get("symbol") and sign[0] == "(" else sign[0]
        seen = styled(_WINDOWS.get(ord(typed), typed), look)
        return seen if len(seen) == 1 and seen <= "\uffff" else stand_ins[seen]

    return re.sub(r"[ -\ud7ff\ue000-\uffff]", corrected, text)


def _pieces(stream: bytearray, table: bytes) -> Iterator[_Piece]:
    """Where the text is stored (Clx). Each piece has one byte a character, or two."""
    at, size = unpack_from("<II", stream, _PIECES)
    if not size:
        raise damaged("the place of its text is unknown")
    while table[at] == 1:
        at += 3 + unpack_from("<H", table, at + 1)[0]
    count = (unpack_from("<I", table, at + 1)[0] - 4) // 12
    positions = unpack_from(f"<{count + 1}I", table, at + 5)
    for index, (first, last) in enumerate(pairwise(positions)):
        (place,) = unpack_from("<I", table, at + 11 + 4 * count + 8 * index)
        start, width = (place % _IS_NARROW // 2, 1) if place >= _IS_NARROW else (place, 2)
        yield _Piece(start, start + width * max(0, last - first), _NARROW if width == 1 else _WIDE)
