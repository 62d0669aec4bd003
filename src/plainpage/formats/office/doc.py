"""DOC, corrected for anydoc, which shows deleted and hidden text and reads 10² as 102.

Much refers to characters by position, so each is replaced by one. Names in comments are from [MS-DOC].
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise
from struct import pack, pack_into, unpack_from
from typing import NamedTuple

from plainpage.formats.office.compound import Compound, write_compound
from plainpage.formats.office.findings import COMMENTS, OBJECTS, Findings
from plainpage.formats.office.looks import shown, symbols
from plainpage.formats.office.problems import MAX_NODES, Budget, damaged, encrypted, unreadable

_WIDE, _NARROW, _IS_NARROW = "utf-16-le", "latin-1", 1 << 30
_WORD_97 = 0xC0
_IS_ENCRYPTED, _USES_TABLE_1 = 0x100, 0x200
# Places in the file's header (Fib).
_STORY_LENGTHS, _RUN_PAGES, _FONTS, _PIECES = 0x4C, 0xFA, 0x112, 0x1A2
# Properties of characters (Sprm), and the size of an operand by the top three bits of its code.
_DELETED, _HIDDEN, _SHIFT, _FONT, _SYMBOL = 0x0800, 0x083C, 0x2A48, 0x4A4F, 0x6A09
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, 0, 3)
_ON = (1, 0x81)
_PAGE = 512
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
    for start, end, properties in list(_runs(stream, table)):
        budget.spend(1)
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
    streams = {"WordDocument": bytes(stream), table_name: table}
    return write_compound(
        streams | {name: container.read(name) for name in ["Data"] if container.has(name)}
    )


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
    if properties.get(_DELETED) in _ON or properties.get(_HIDDEN) in _ON:
        if properties.get(_HIDDEN) in _ON:
            shown("".join(_PRINTED.findall(text)), {"hidden": "on"}, findings)
        # An optional hyphen shows nothing. A character beyond U+FFFF fills two places.
        return _PRINTED.sub(lambda c: _OPTIONAL_HYPHEN * (1 + (c[0] > "\uffff")), text)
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
    start, size = unpack_from("<II", stream, _FONTS)
    at = start + 4
    while at < min(start + size, len(table)):
        name, at = table[at + 40 : at + 1 + table[at]], at + 1 + table[at]
        yield name.decode(_WIDE, "replace").partition("\0")[0]


def _runs(stream: bytearray, table: bytes) -> Iterator[tuple[int, int, dict[int, int]]]:
    """Stretches of the stream in one style (ChpxFkp), with the properties that matter here."""
    at, size = unpack_from("<II", stream, _RUN_PAGES)
    pages, done = max(0, size - 4) // 8, 0
    for number in unpack_from(f"<{pages}I", table, at + 4 * (pages + 1)) if pages else ():
        page = bytes(stream[number * _PAGE : (number + 1) * _PAGE])
        if not (count := page[_PAGE - 1]):
            raise damaged("the styles of its text are blanked out")
        for index, (start, end) in enumerate(pairwise(unpack_from(f"<{count + 1}I", page))):
            place = 2 * page[4 * (count + 1) + index]
            listed = page[place + 1 : place + 1 + page[place]] if place else b""
            yield max(start, done), end, _properties(listed) if end > done else {}
            done = max(done, end)


def _properties(listed: bytes) -> dict[int, int]:
    found, at = {}, 0
    while at + 2 < len(listed):
        code, first = unpack_from("<HB", listed, at)
        start, at = at + 2, at + 2 + (_OPERAND_BYTES[code >> 13] or 1 + first)
        if code in (_DELETED, _HIDDEN, _SHIFT, _FONT, _SYMBOL):
            found[code] = int.from_bytes(listed[start:at], "little")
    return found
