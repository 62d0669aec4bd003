"""DOC, corrected for anydoc, which shows deleted and hidden text and reads 10² as 102.

A stream cannot grow, so characters are overwritten in place. Names in comments are from [MS-DOC].
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from struct import unpack_from
from typing import NamedTuple

from plainpage.formats.office.compound import Compound
from plainpage.formats.office.findings import Findings
from plainpage.formats.office.problems import MAX_NODES, Budget, damaged, encrypted, unreadable

_WORD_97 = 0xC0
_IS_ENCRYPTED, _USES_TABLE_1 = 0x100, 0x200
# Places in the file's header (Fib).
_STORY_LENGTHS, _RUN_PAGES, _PIECES = 0x4C, 0xFA, 0x1A2
# Properties of characters (Sprm), and the size of an operand by the top three bits of its code.
_DELETED, _HIDDEN, _SHIFT = 0x0800, 0x083C, 0x2A48
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, 0, 3)
_ON = (1, 0x81)
_PAGE = 512
_SHIFTED = {
    1: str.maketrans("0123456789+-−–=()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾"),
    2: str.maketrans("0123456789+-−–=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎"),
}
_PRINTED = re.compile(r"[^\0-\x1f]")
_OPTIONAL_HYPHEN = "\x1f"
_INSTRUCTION = re.compile("\x13[^\x13-\x15]*")
_EMBEDDED = "\x13 EMBED ".encode("utf-16-le")
_FIELD_CODE = re.compile(r'[\x13\\"]|[A-Z]{3}')


class _Piece(NamedTuple):
    start: int
    end: int
    encoding: str


def prepare(data: bytes, findings: Findings) -> bytes:
    container = Compound(data)
    stream = bytearray(container.read("WordDocument"))
    version, flags = unpack_from("<2xH6xH", stream)
    if flags & _IS_ENCRYPTED:
        raise encrypted()
    if version < _WORD_97:
        raise unreadable("is from Word 95 or earlier, whose format is not read")
    container.describe(findings)
    table = container.read("1Table" if flags & _USES_TABLE_1 else "0Table")
    in_order = list(_pieces(stream, table))
    pieces = sorted(in_order)
    if sum(end - start for start, end, _ in pieces) > len(stream):
        raise damaged("its text is longer than the file")
    budget = Budget(MAX_NODES, "runs of text, where a paragraph or cell counts as three")
    for start, end, _ in pieces:
        budget.spend(3 * (stream.count(b"\r", start, end) + stream.count(b"\a", start, end)))
    for start, end, properties in _runs(stream, table):
        budget.spend(1)
        at = bisect_right(pieces, start, key=lambda piece: piece.end)
        while properties and at < len(pieces) and (piece := pieces[at]).start < end:
            place = slice(max(start, piece.start), min(end, piece.end))
            stream[place] = _corrected(bytes(stream[place]), piece.encoding, properties, findings)
            at += 1
    _note_other_stories(stream, in_order, findings)
    return container.replaced("WordDocument", stream)


def _note_other_stories(stream: bytearray, pieces: list[_Piece], findings: Findings) -> None:
    """After the body come footnotes, headers, macros, comments, endnotes and text boxes."""
    *before, boxes = unpack_from("<7I", stream, _STORY_LENGTHS)
    if before[4]:
        findings.left_out_comments()
    units = b"".join(
        stream[start:end].decode("cp1252", "replace").encode("utf-16-le")
        if encoding == "latin-1"
        else stream[start:end]
        for start, end, encoding in pieces
    )
    if _EMBEDDED in units:
        findings.left_out_objects()
    text = units[2 * sum(before) : 2 * (sum(before) + boxes)].decode("utf-16-le", "replace")
    text = _INSTRUCTION.sub("", text).replace(_OPTIONAL_HYPHEN, "").replace("\x1e", "-")
    findings.text_boxes += re.split("[\r\a\v]", text)


def _corrected(raw: bytes, encoding: str, properties: dict[int, int], findings: Findings) -> bytes:
    text = raw.decode(encoding, "surrogatepass")
    if properties.get(_DELETED) in _ON or properties.get(_HIDDEN) in _ON:
        if properties.get(_HIDDEN) in _ON and _PRINTED.search(text):
            findings.left_out_hidden_text()
        # An optional hyphen shows nothing. A character beyond U+FFFF fills two places.
        blank = _PRINTED.sub(lambda c: _OPTIONAL_HYPHEN * (1 + (c[0] > "\uffff")), text)
        return blank.encode(encoding)
    if (forms := _SHIFTED.get(properties.get(_SHIFT, 0))) and not _FIELD_CODE.search(text):
        try:
            return text.translate(forms).encode(encoding)
        except UnicodeEncodeError:
            findings.warn(
                "Some raised or lowered numbers stand on the line, so that 10⁶ reads as 106. "
                "They are kept if the file is saved as DOCX."
            )
    return raw


def _pieces(stream: bytearray, table: bytes) -> Iterator[_Piece]:
    """Where the text is stored (Clx). Each piece has one byte a character, or two."""
    at, size = unpack_from("<II", stream, _PIECES)
    if not size:
        return
    while table[at] == 1:
        at += 3 + unpack_from("<H", table, at + 1)[0]
    count = (unpack_from("<I", table, at + 1)[0] - 4) // 12
    positions = unpack_from(f"<{count + 1}I", table, at + 5)
    for index, (first, last) in enumerate(pairwise(positions)):
        is_narrow, start = divmod(
            unpack_from("<I", table, at + 11 + 4 * count + 8 * index)[0], 1 << 30
        )
        chars = max(0, last - first)
        if is_narrow:
            yield _Piece(start // 2, start // 2 + chars, "latin-1")
        else:
            yield _Piece(start, start + 2 * chars, "utf-16-le")


def _runs(stream: bytearray, table: bytes) -> Iterator[tuple[int, int, dict[int, int]]]:
    """Stretches of the stream in one style (ChpxFkp), with the properties that matter here."""
    at, size = unpack_from("<II", stream, _RUN_PAGES)
    pages, done = max(0, size - 4) // 8, 0
    for number in unpack_from(f"<{pages}I", table, at + 4 * (pages + 1)) if pages else ():
        page = bytes(stream[number * _PAGE : (number + 1) * _PAGE])
        count = page[_PAGE - 1]
        for index, (start, end) in enumerate(pairwise(unpack_from(f"<{count + 1}I", page))):
            place = 2 * page[4 * (count + 1) + index]
            listed = page[place + 1 : place + 1 + page[place]] if place else b""
            yield max(start, done), end, _properties(listed) if end > done else {}
            done = max(done, end)


def _properties(listed: bytes) -> dict[int, int]:
    found, at = {}, 0
    while at + 2 < len(listed):
        code, operand = unpack_from("<HB", listed, at)
        if code in (_DELETED, _HIDDEN, _SHIFT):
            found[code] = operand
        at += 2 + (_OPERAND_BYTES[code >> 13] or 1 + operand)
    return found
