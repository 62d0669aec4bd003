"""DOC, corrected for anydoc, which shows deleted and hidden text and reads 10² as 102.

Much refers to characters by position, so each is replaced by one. Names in comments are from [MS-DOC].
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, islice, pairwise
from struct import iter_unpack, pack, pack_into, unpack_from
from typing import NamedTuple

from plainpage.formats.office.compound import Compound, write_compound
from plainpage.formats.office.findings import COMMENTS, OBJECTS, Findings
from plainpage.formats.office.looks import symbols
from plainpage.formats.office.ppt.records import shape_options, word_art
from plainpage.formats.office.problems import MAX_NODES, Budget, damaged, encrypted, unreadable

_WIDE, _NARROW, _IS_NARROW = "utf-16-le", "latin-1", 1 << 30
_WORD_97 = 0xC0
_IS_ENCRYPTED, _USES_TABLE_1 = 0x100, 0x200
# Places in the file's header (Fib).
_STORY_LENGTHS, _STYLES, _FONTS, _PIECES, _LISTS = 0x4C, 0xA2, 0x112, 0x1A2, 0x2E2
_RUN_PAGES, _PARAGRAPH_PAGES, _SHAPES, _HEADER_SHAPES, _DRAWINGS = 0xFA, 0x102, 0x1DA, 0x1E2, 0x22A
# Properties (Sprm), and the size of an operand by the top three bits of its code.
_DELETED, _HIDDEN, _SHIFT, _FONT, _SYMBOL = 0x0800, 0x083C, 0x2A48, 0x4A4F, 0x6A09
_COLOUR, _OLD_COLOUR, _WHITES = 0x6870, 0x2A42, (0xFFFFFF, 8)
_STRIKE, _DOUBLE_STRIKE = b"\x37\x08\1", b"\x53\x2a\1"
_ANY_STRIKE = re.compile(rb"\x37\x08\0|\x53\x2a\x01")
# Shading, a highlight, an outline or a shadow, or a place in a table.
_PAINTED = re.compile(
    rb"\x2d\x44|\x4d\xc6|\x66\x48|\x71\xca|\x0c\x2a|[\x38\x39]\x08|\x16\x24|\x46\x66"
)
_PAGE_FILL = re.compile(rb"\x81\x01(?!\xff\xff\xff)|\x86[\x41\xc1]")
_SHAPE_OPTIONS = re.compile(rb"\x0b\xf0..\0\0", re.S)
_UNSEEN = -1  # ours, for white on white
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, 0, 3)
_ON = (1, 0x81)
_PAGE, _MAX_SHAPES = 512, 10_000
_SHIFTED = {
    1: str.maketrans("0123456789+-−–\x96=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁻⁼⁽⁾"),
    2: str.maketrans("0123456789+-−–\x96=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₋₌₍₎"),
}
_PRINTED = re.compile(r"[^\0-\x1f]")
_PRINTED_RUN = re.compile(r"[^\0-\x1f]+")
_WINDOWS = dict(enumerate(bytes(range(256)).decode("cp1252", "replace")))
_LAST = "\ufffd"  # a sign beyond it would fill two places
_OPTIONAL_HYPHEN = "\x1f"
_INSTRUCTION = re.compile("\x13[^\x13-\x15]*")
_EMBEDDED = "\x13 EMBED ".encode(_WIDE)
_FIELD_CODE = re.compile(r'[\x13\\"]|[A-Z]{3}')


class _Piece(NamedTuple):
    start: int
    end: int
    encoding: str

    @property
    def chars(self) -> int:
        return (self.end - self.start) // (2 if self.encoding == _WIDE else 1)


def prepare(data: bytes, findings: Findings) -> bytes:
    container = Compound(data)
    stream = bytearray(container.read("WordDocument"))
    version, flags = unpack_from("<2xH6xH", stream)
    if flags & _IS_ENCRYPTED:
        raise encrypted()
    if version < _WORD_97:
        raise unreadable("is from Word 95 or earlier, whose format is not read")
    container.describe(findings)
    table_name = "1Table" if flags & _USES_TABLE_1 else "0Table"
    table = container.read(table_name)
    in_order = list(_pieces(stream, table))
    pieces = sorted(in_order)
    if sum(end - start for start, end, _ in pieces) > len(stream):
        raise damaged("its text is longer than the file")
    budget = Budget(MAX_NODES, "runs of text, where a paragraph or cell counts as three")
    for start, end, _ in pieces:
        budget.spend(3 * (stream.count(b"\r", start, end) + stream.count(b"\a", start, end)))
    widened: dict[int, _Piece] = {}
    fonts = dict(enumerate(map(symbols, _fonts(stream, table))))
    paragraphs = list(_styled(stream, table, _PARAGRAPH_PAGES))
    shaded = cache(lambda: _shaded(stream, table, paragraphs))
    for start, end, where in list(_styled(stream, table, _RUN_PAGES)):
        budget.spend(1)
        properties = _properties(listed := bytes(stream[where]))
        is_white = properties.get(_COLOUR, properties.get(_OLD_COLOUR)) in _WHITES
        if is_white and not _PAINTED.search(listed) and shaded().find(1, start, end) < 0:
            properties[_UNSEEN] = 1
        if _DOUBLE_STRIKE in listed:  # anydoc knows only the single one
            stream[where] = _ANY_STRIKE.sub(_STRIKE, listed)
        at = bisect_right(pieces, start, key=lambda piece: piece.end)
        while properties and at < len(pieces) and (piece := pieces[at]).start < end:
            place = slice(max(start, piece.start), min(end, piece.end))
            stored = stream[place].decode(piece.encoding, "surrogatepass")
            text = _corrected(stored, properties, fonts, findings)
            if piece.encoding == _WIDE or text.isascii() or text == stored:
                stream[place] = text.encode(piece.encoding, "surrogatepass")
            else:
                # One byte has no room for "⁶", so the run becomes a new piece at the stream's end.
                # A paragraph's end stays, since its style is found by its place.
                for word in _PRINTED_RUN.finditer(text):
                    wide = word[0].translate(_WINDOWS).encode(_WIDE)
                    moved = _Piece(len(stream), len(stream) + len(wide), _WIDE)
                    widened[place.start + word.start()] = moved
                    stream += wide
            at += 1
    if widened:
        in_order = list(_with_widened(in_order, widened))
        listing = _piece_table(in_order)
        pack_into("<II", stream, _PIECES, len(table), len(listing))
        table += listing
    _note_other_stories(stream, in_order, findings)
    streams = {name: container.read(name) for name in ["Data"] if container.has(name)}
    findings.text_boxes += _word_art(_part(stream, table, _DRAWINGS) + streams.get("Data", b""))
    if _has_blank_lists(stream, table):
        findings.warn("DAMAGED_PART", "The file is damaged, so its lists may lack their numbers.")
    return write_compound(streams | {"WordDocument": bytes(stream), table_name: table})


def _part(stream: bytearray, table: bytes, place: int) -> bytes:
    start, size = unpack_from("<II", stream, place)
    return table[start : start + size]


def _word_art(drawings: bytes) -> dict[str, None]:
    """Each text once, since every header has its own copy of a watermark."""
    texts: dict[str, None] = {}
    for found in islice(_SHAPE_OPTIONS.finditer(drawings, 2), _MAX_SHAPES):
        kind, size = unpack_from("<H2xI", drawings, found.start() - 2)
        body = drawings[found.end() : found.end() + size]
        if kind & 15 == 3 and 6 * (kind >> 4) <= len(body):
            texts[word_art(dict(shape_options(body, kind >> 4)))] = None
    return texts


def _shaded(stream: bytearray, table: bytes, paragraphs: list[tuple[int, int, slice]]) -> bytearray:
    """1 for each byte of the stream whose text may stand on anything but white paper."""
    shaded = bytearray(b"\1" * len(stream))
    shapes = _part(stream, table, _SHAPES) or _part(stream, table, _HEADER_SHAPES)
    if shapes or _PAGE_FILL.search(_part(stream, table, _DRAWINGS)):
        return shaded
    has_shaded_styles = _PAINTED.search(_part(stream, table, _STYLES))
    for start, end, where in paragraphs:
        listed = stream[where]  # after the number of its style
        if not (_PAINTED.search(listed) or (has_shaded_styles and any(listed[:2]))):
            shaded[start:end] = bytes(len(shaded[start:end]))
    return shaded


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


def _note_other_stories(stream: bytearray, pieces: list[_Piece], findings: Findings) -> None:
    """After the body come footnotes, headers, macros, comments, endnotes and text boxes."""
    *before, boxes = unpack_from("<7I", stream, _STORY_LENGTHS)
    if before[4]:
        findings.not_read(COMMENTS)
    units = b"".join(
        stream[start:end].decode("cp1252", "replace").encode(_WIDE)
        if encoding == _NARROW
        else stream[start:end]
        for start, end, encoding in pieces
    )
    if _EMBEDDED in units:
        findings.not_read(OBJECTS)
    if any(name.encode(_WIDE) in units for name in ("FORMCHECKBOX", "FORMDROPDOWN")):
        findings.not_read("Check boxes and lists were not read. They are read in a DOCX file.")

    def story(start: int, length: int) -> str:
        text = units[2 * start : 2 * (start + length)].decode(_WIDE, "replace")
        text = _INSTRUCTION.sub("", text).replace(_OPTIONAL_HYPHEN, "").replace("\x1e", "-")
        return re.sub("[\r\a\v]", "\n", text)

    if "\0" * 4 in story(0, sum(before) + boxes):
        raise damaged("some of its text is blanked out")
    findings.running[0].append(story(sum(before[:2]), before[2]))
    findings.text_boxes += story(sum(before), boxes).split("\n")


def _corrected(
    text: str, properties: dict[int, int], fonts: dict[int, dict[int, str]], findings: Findings
) -> str:
    is_deleted, is_hidden = properties.get(_DELETED) in _ON, properties.get(_HIDDEN) in _ON
    if is_deleted or is_hidden or _UNSEEN in properties:
        if not is_deleted and "".join(_PRINTED.findall(text)).strip():
            findings.hidden_text()
        # An optional hyphen shows nothing. A character beyond U+FFFF fills two places.
        blank = _OPTIONAL_HYPHEN if is_deleted or is_hidden else " "
        return _PRINTED.sub(lambda c: blank * (1 + (c[0] > "\uffff")), text)
    if _SYMBOL in properties:  # the text has a "(" in its place
        code, font = divmod(properties[_SYMBOL], 1 << 16)
        text = text.replace("(", min(fonts.get(font, {}).get(code, chr(code)), _LAST))
    elif (signs := fonts.get(properties.get(_FONT, -1))) and not _FIELD_CODE.search(text):
        text = "".join(min(signs[ord(c)], _LAST) if ord(c) in signs else c for c in text)
    if (forms := _SHIFTED.get(properties.get(_SHIFT, 0))) and not _FIELD_CODE.search(text):
        return text.translate(forms)
    return text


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
        is_narrow, start = divmod(
            unpack_from("<I", table, at + 11 + 4 * count + 8 * index)[0], _IS_NARROW
        )
        chars = max(0, last - first)
        if is_narrow:
            yield _Piece(start // 2, start // 2 + chars, _NARROW)
        else:
            yield _Piece(start, start + 2 * chars, _WIDE)


def _fonts(stream: bytearray, table: bytes) -> Iterator[str]:
    """Their names (SttbfFfn)."""
    fonts, at = _part(stream, table, _FONTS), 4
    while at < len(fonts):
        name, at = fonts[at + 40 : at + 1 + fonts[at]], at + 1 + fonts[at]
        yield name.decode(_WIDE, "replace").partition("\0")[0]


def _styled(stream: bytearray, table: bytes, kind: int) -> Iterator[tuple[int, int, slice]]:
    """Runs (ChpxFkp) or paragraphs (PapxFkp): their stretch of the stream, and their properties'."""
    listing, done = _part(stream, table, kind), 0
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
                yield max(start, done), (done := end), slice(at, at + size)


def _properties(listed: bytes) -> dict[int, int]:
    found, at = {}, 0
    while at + 2 < len(listed):
        code, first = unpack_from("<HB", listed, at)
        start, at = at + 2, at + 2 + (_OPERAND_BYTES[code >> 13] or 1 + first)
        if code in (_DELETED, _HIDDEN, _SHIFT, _FONT, _SYMBOL, _COLOUR, _OLD_COLOUR):
            found[code] = int.from_bytes(listed[start:at], "little")
    return found
