"""DOC, corrected for anydoc, which shows deleted and hidden text and reads 10² as 102.

Much refers to characters by position, so each is replaced by one. Names in comments are from [MS-DOC].
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, islice, pairwise
from operator import itemgetter
from struct import iter_unpack, pack, pack_into, unpack_from
from typing import TypeVar

from plainpage.formats.office.blocks import translated
from plainpage.formats.office.compound import Compound, write_compound
from plainpage.formats.office.context import COMMENTS, OBJECTS, Context
from plainpage.formats.office.looks import SHIFTS, UNKNOWN, WHITE, Look, is_plain, is_unseen, styled
from plainpage.formats.office.problems import damaged, encrypted, unreadable
from plainpage.formats.office.records import WORD_ART, option_text
from plainpage.model.lazy import lazy
from plainpage.model.tree import Block

_WORD_97, _IS_FAST_SAVED, _IS_ENCRYPTED, _USES_TABLE_1 = 0xC0, 0x4, 0x100, 0x200
# Places in the file's header (Fib).
_STORY_LENGTHS, _STYLES, _HEADERS, _RUN_PAGES, _PARAGRAPH_PAGES = 0x4C, 0xA2, 0xF2, 0xFA, 0x102
_FONTS, _PIECES, _SHAPES, _HEADER_SHAPES = 0x112, 0x1A2, 0x1DA, 0x1E2
_DRAWINGS, _LISTS = 0x22A, 0x2E2
_WIDE, _IS_NARROW = "utf-16-le", 1 << 30
_PAGE, _MAX_STYLE_DEPTH, _MAX_SHAPES = 512, 20, 10_000
# Properties (Sprm). The size of an operand is by the top three bits of its code.
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, 0, 3)
_SWITCHES = {0x0800: "deleted", 0x083C: "hidden", 0x2A53: "struck", 0x2416: "cell", 0x2417: "row"}
_SWITCHES[0x244C] = "inner row"
# Those that may paint a ground, and the operands with which they do not: two kinds of shading,
# a highlight, an outline, a shadow, two reliefs, a frame, and properties that are stored elsewhere.
_NO_SHADING = rb"(?:.{4}(?:...\xff|\xff{3}\0)(?:\0\0|\xff\xff))*"
_CLEAR = dict.fromkeys([0xC64D, 0xCA71, 0xD612, 0xD616, 0xD60C], _NO_SHADING)
_CLEAR |= dict.fromkeys([0x442D, 0x4866, 0xD609], rb"(?:[\0-\x1f][\0\1]|\xff\xff)*")
_CLEAR |= dict.fromkeys([0x2A0C, 0x838, 0x839, 0x854, 0x858, 0x261B, 0x6646, 0x646B], rb"[\0\x08]")
_PAGE_FILL = re.compile(rb"\x81\x01(?!\xff\xff\xff)|\x86[\x41\xc1]")
_SHAPE_OPTIONS = re.compile(rb"\x0b\xf0..\0\0", re.S)
_PRINTED = re.compile(r"[^\0-\x1f]+")
_WINDOWS = dict(enumerate(bytes(range(256)).decode("cp1252", "replace")))
_OPTIONAL_HYPHEN = "\x1f"  # which shows nothing
_INSTRUCTION = re.compile("\x13[^\x13-\x15]*")
_FIELD_CODE = re.compile(r"\x13|\\[*#@a-z] |\b(?:HYPERLINK|(?:PAGE|NOTE)?REF|ADDIN|SEQ|EQ) ")
# Text with a phonetic guide is a field, which has that text only in its instruction.
_RUBY = re.compile(
    r"(\x13 ?EQ [^\x13]{0,200}?\\s\\up ?\d+\([^\x13)]*\)[,;])([^\x13-\x15]*)(\) ?\x15)"
)

T = TypeVar("T")
_Stretch = tuple[int, int, T]
"""Its start and end in the stream, and what holds for it."""


def read(container: Compound, context: Context) -> list[Block]:
    stream = bytearray(container.read("WordDocument"))
    version, flags = unpack_from("<2xH6xH", stream)
    if flags & _IS_ENCRYPTED:
        raise encrypted()
    if version < _WORD_97:
        raise unreadable("is from Word 95 or earlier, whose format is not read")
    context.fields |= container.properties()
    table_name = "1Table" if flags & _USES_TABLE_1 else "0Table"
    doc = _Doc(stream, container.read(table_name), context)
    stand_ins = doc.correct()
    streams = {"Data": container.read("Data")} if container.has("Data") else {}
    boxes = doc.other_stories(stand_ins) + _word_art(doc.part(_DRAWINGS) + streams.get("Data", b""))
    if doc.has_blank_lists():
        context.warn("DAMAGED_PART", "The file is damaged, so its lists may lack their numbers.")
    data = write_compound(streams | {"WordDocument": bytes(stream), table_name: doc.table})
    return translated(data, "doc", context, stand_ins) + context.paragraphs(boxes)


class _Doc:
    def __init__(self, stream: bytearray, table: bytes, context: Context) -> None:
        self._stream, self.table, self._context = stream, table, context
        self._pieces = list(self._stored_pieces())
        if sum(end - start for start, end, _ in self._pieces) > len(stream):
            raise damaged("its text is longer than the file")
        breaks = (stream.count(it, start, end) for start, end, _ in self._pieces for it in b"\r\a")
        context.runs.spend(3 * sum(breaks))
        # Fonts (SttbfFfn) and styles (STSH) are lists of entries that begin with their size.
        self._fonts = dict(enumerate(_entries(self.part(_FONTS)[4:], 1)))
        self._styles = dict(enumerate(_entries(self.part(_STYLES), 2), -1))
        self._style_looks: dict[int, Look] = {}
        self._runs = list(self._styled(_RUN_PAGES))
        self._paragraphs = list(self._styled(_PARAGRAPH_PAGES))
        context.runs.spend(len(self._runs))

    def part(self, place: int) -> bytes:
        start, size = unpack_from("<II", self._stream, place)
        return self.table[start : start + size]

    def _stored_pieces(self) -> Iterator[_Stretch[int]]:
        """Where the text is stored (Clx), with the bytes for each character: one or two."""
        at, size = unpack_from("<II", self._stream, _PIECES)
        if not size:
            raise damaged("the place of its text is unknown")
        while self.table[at] == 1:
            at += 3 + unpack_from("<H", self.table, at + 1)[0]
        count = (unpack_from("<I", self.table, at + 1)[0] - 4) // 12
        positions = unpack_from(f"<{count + 1}I", self.table, at + 5)
        for index, (first, last) in enumerate(pairwise(positions)):
            (place,) = unpack_from("<I", self.table, at + 11 + 4 * count + 8 * index)
            start, width = (place % _IS_NARROW // 2, 1) if place >= _IS_NARROW else (place, 2)
            yield start, start + width * max(0, last - first), width

    def _units(self) -> bytearray:
        """All the text, with two bytes for each position."""
        units = bytearray()
        for start, end, width in self._pieces:
            stored = self._stream[start:end]
            units += stored if width == 2 else stored.decode("cp1252", "replace").encode(_WIDE)
        return units

    def correct(self) -> dict[int, str]:
        """Returns what each stand-in means: a sign that needs marks, or more than one position."""
        stream, stretches = self._stream, list(self._changed_stretches())
        used = set(self._units().decode(_WIDE, "replace") if stretches else "")
        free = (chr(code) for code in range(0xE000, 0xF000) if chr(code) not in used)
        stand_ins: dict[str, str] = defaultdict(lambda: next(free, "\ufffd"))
        widened: dict[int, _Stretch[int]] = {}
        for start, end, width, look in stretches:
            units = memoryview(stream[start:end]).cast("H" if width == 2 else "B")
            stored = "".join(map(chr, units))  # a character beyond U+FFFF stays two halves
            text = self._corrected(stored, look, stand_ins)
            if width == 2 or text.isascii() or text == stored:
                stream[start:end] = text.encode(_WIDE if width == 2 else "latin-1", "surrogatepass")
                continue
            # One byte has no room for it, so the run becomes a new piece at the stream's end.
            # A paragraph's end stays, since its style is found by its place.
            for word in _PRINTED.finditer(text):
                widened[start + word.start()] = len(stream), len(stream) + 2 * len(word[0]), 2
                stream += word[0].encode(_WIDE)
        for start, end, width in self._pieces if "\\up".encode(_WIDE) in stream else ():
            if width == 2:
                text = stream[start:end].decode(_WIDE, "surrogatepass")
                stream[start:end] = _RUBY.sub(_base_text, text).encode(_WIDE, "surrogatepass")
        if widened:
            self._list_pieces(widened)
        return {ord(stand_in): text for text, stand_in in stand_ins.items()}

    def _corrected(self, text: str, look: Look, stand_ins: dict[str, str]) -> str:
        if look.get("deleted") or is_unseen(look):
            printed = "".join(_PRINTED.findall(text))
            seen = "" if look.get("deleted") else self._context.shown(printed, look)
            return _PRINTED.sub(lambda it: (seen or _OPTIONAL_HYPHEN) * len(it[0]), text)
        if _FIELD_CODE.search(text):
            return text

        def corrected(sign: re.Match[str]) -> str:
            typed = look["symbol"] if look.get("symbol") and sign[0] == "(" else sign[0]
            seen = styled(_WINDOWS.get(ord(typed), typed), look)
            return seen if len(seen) == 1 and seen <= "\uffff" else stand_ins[seen]

        return re.sub(r"[ -\ud7ff\ue000-\uffff]", corrected, text)

    def _list_pieces(self, widened: dict[int, _Stretch[int]]) -> None:
        """Anew, with each widened piece in the place of the text that it was made from."""
        places, pieces = sorted(widened), []
        for start, end, width in self._pieces:
            for place in places[bisect_left(places, start) : bisect_left(places, end)]:
                pieces += [(start, place, width), wide := widened[place]]
                start = place + (wide[1] - wide[0]) // 2
            pieces.append((start, end, width))
        self._pieces = pieces = [piece for piece in pieces if piece[1] > piece[0]]
        positions = accumulate((end - start) // width for start, end, width in pieces)
        starts = [start if width == 2 else 2 * start + _IS_NARROW for start, _, width in pieces]
        body = pack(f"<{len(pieces) + 1}I" + "2xI2x" * len(pieces), 0, *positions, *starts)
        pack_into("<II", self._stream, _PIECES, len(self.table), 5 + len(body))
        self.table += pack("<BI", 2, len(body)) + body

    def other_stories(self, stand_ins: dict[int, str]) -> list[str]:
        """After the body come footnotes, headers, macros, comments, endnotes and the boxes it returns."""
        units, context = self._units(), self._context
        ends = list(accumulate(unpack_from("<8I", self._stream, _STORY_LENGTHS)))
        text = units[: 2 * ends[7]].decode(_WIDE, "replace")
        if "\0" * 4 in _INSTRUCTION.sub("", text):
            raise damaged("some of its text is blanked out")
        if ends[4] > ends[3]:
            context.not_read(COMMENTS)
        if "\x13 EMBED " in text:
            context.not_read(OBJECTS)
        if "FORMCHECKBOX" in text or "FORMDROPDOWN" in text:
            context.not_read("Check boxes and lists were not read. They are read in a DOCX file.")

        def story(start: int, end: int) -> str:
            text = units[2 * start : 2 * end].decode(_WIDE, "replace")
            text = _INSTRUCTION.sub("", text).replace(_OPTIONAL_HYPHEN, "").replace("\x1e", "-")
            return re.sub("[\r\a\v]", "\n", text.translate(stand_ins) if stand_ins else text)

        # Each section has two headers and two footers, and then one of each for its first page.
        starts = sorted(ends[1] + at for (at,) in iter_unpack("<I", self.part(_HEADERS)))
        for at, (start, end) in enumerate(pairwise(min(at, ends[2]) for at in starts)):
            context.running[at % 6 in (2, 3, 5)].append(story(start, end) if end > start else "")
        context.running[0].append(story(ends[6], ends[7]))  # the boxes of headers and footers
        return story(ends[5], ends[6]).split("\n")

    def has_blank_lists(self) -> bool:
        """Unused levels (LVL) are zeros too, but then they still end where the uses (LFO) begin."""
        table, (start, size, end, uses) = self.table, unpack_from("<4I", self._stream, _LISTS)
        if not size or bytes(40) not in table[start : max(start + size, end + uses)]:
            return False
        at = start + 2 + 28 * unpack_from("<H", table, start)[0]
        for _ in range(sum(1 if flags & 1 else 9 for flags in table[start + 28 : at : 28])):
            at += 28 + sum(table[at + 24 : at + 26])
            at += 2 + 2 * int.from_bytes(table[at : at + 2], "little")
        count = int.from_bytes(table[end : end + 4], "little")
        return at != end or not count or bytes(16) in table[end : end + 4 + 16 * count]

    def _changed_stretches(self) -> Iterator[tuple[int, int, int, Look]]:
        """Each part of a piece that anydoc would show wrongly, with its width and its look."""

        @cache
        def look_of(style: bytes, run: bytes) -> Look:
            look = self._changed(self._style(int.from_bytes(style, "little")), run)
            is_changed = look.get("deleted") or look.get("symbol") or not is_plain(*look.items())
            return look if is_changed else {}

        pieces, runs, paragraphs = sorted(self._pieces), self._runs, self._paragraphs
        # Most documents have no style and no run that needs a change.
        alone = {(it[:2], b"") for _, _, it in paragraphs} | {(b"", it) for _, _, it in runs}
        if not any(look_of(*pair) for pair in alone):
            return
        edges = sorted({edge for stretch in (*pieces, *runs, *paragraphs) for edge in stretch[:2]})
        for start, end in pairwise(edges):
            # A paragraph's properties follow the number of its style.
            look = look_of(_at(paragraphs, start, b"")[:2], _at(runs, start, b""))
            if look and (width := _at(pieces, start, 0)):
                if look.get("color") and not _at(self._bare_paragraphs, start, False):
                    look = look | {"fill": UNKNOWN}
                yield start, end, width, look

    @lazy
    def _bare_paragraphs(self) -> list[_Stretch[bool]]:
        """Those with nothing but the white page behind them."""
        has_shapes = self.part(_SHAPES) or self.part(_HEADER_SHAPES)
        if has_shapes or _PAGE_FILL.search(self.part(_DRAWINGS)):
            return []
        bare, is_shaded, look_of = [], True, cache(lambda listed: self._changed({}, listed))
        for start, end, listed in reversed(self._paragraphs):
            # A row's shading comes with its end. After a fast save, that may be stored anywhere.
            if (look := look_of(listed[2:])).get("row") and not self._stream[10] & _IS_FAST_SAVED:
                is_shaded = "fill" in look
            is_shaded |= "fill" in look and "inner row" in look
            if listed and "fill" not in look and not (look.get("cell") and is_shaded):
                bare.append((start, end, True))
        return bare[::-1]

    def _styled(self, kind: int) -> Iterator[_Stretch[bytes]]:
        """Runs (ChpxFkp) or paragraphs (PapxFkp), with their properties."""
        stream, listing, done = self._stream, self.part(kind), 0
        for (number,) in dict.fromkeys(iter_unpack("<I", listing[len(listing) // 8 * 4 + 4 :])):
            if not (count := stream[(page := number * _PAGE) + _PAGE - 1]):
                raise damaged("the styles of its text are blanked out")
            edges = unpack_from(f"<{count + 1}I", stream, page)
            for index, (start, end) in enumerate(pairwise(edges)):
                offset = stream[page + 4 * len(edges) + index * (1 if kind == _RUN_PAGES else 13)]
                at = page + 2 * offset + 1
                size = stream[at - 1] if offset else 0
                if kind == _PARAGRAPH_PAGES and offset:  # counted in pairs of bytes
                    at, size = (at, 2 * size - 1) if size else (at + 1, 2 * stream[at])
                if not end or (kind == _PARAGRAPH_PAGES and offset and not size):
                    raise damaged("the styles of its text are blanked out")
                if end > done:
                    yield max(start, done), (done := end), bytes(stream[at : at + size])

    def _style(self, number: int, depth: int = 0) -> Look:
        entry = self._styles.get(number)
        if entry and number not in self._style_looks and depth <= _MAX_STYLE_DEPTH:
            self._style_looks[number] = {}  # meanwhile, since it may be based on itself
            base, kind = divmod(unpack_from("<2xH", entry)[0], 16)
            name = unpack_from("<2xH", self._styles[-1])[0]
            lists = list(_entries(entry[name + 4 + 2 * unpack_from("<H", entry, name)[0] :], 2))
            listed = b"".join(lists)[2:] if kind == 1 else b"".join(lists[:1]) * (kind == 2)
            inherited = self._style(base, depth + 1)
            self._style_looks[number] = self._changed(inherited, listed, depth + 1)
        return self._style_looks.get(number, {})

    def _font(self, number: int) -> str:
        return self._fonts.get(number, b"")[39:].decode(_WIDE, "replace").partition("\0")[0]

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
                look["font"] = self._font(value)
            elif code == 0x6A09:  # the text has a "(" in its place
                look["symbol"] = styled(chr(value >> 16), {"font": self._font(value & 0xFFFF)})
            elif code in (0x6870, 0x2A42):
                look["color"] = WHITE if value == (8 if fixed == 1 else 0xFFFFFF) else ""
        return look


def _at(stretches: list[_Stretch[T]], place: int, default: T) -> T:
    at = bisect_right(stretches, place, key=itemgetter(1))
    return stretches[at][2] if at < len(stretches) and stretches[at][0] <= place else default


def _base_text(ruby: re.Match[str]) -> str:
    """Filled up to the field's size."""
    before, after = (len(it.encode(_WIDE, "replace")) // 2 for it in ruby.group(1, 3))
    return _OPTIONAL_HYPHEN * before + ruby[2] + _OPTIONAL_HYPHEN * after


def _entries(data: bytes, width: int) -> Iterator[bytes]:
    """Each follows its size, which has so many bytes and begins at a multiple of them."""
    at = 0
    while at < len(data):
        size = int.from_bytes(data[at : (at := at + width)], "little")
        yield data[at : at + size]
        at += size + size % width


def _word_art(drawings: bytes) -> list[str]:
    """Each text once, since every header has its own copy of a watermark."""
    texts = []
    for found in islice(_SHAPE_OPTIONS.finditer(drawings, 2), _MAX_SHAPES):
        kind, size = unpack_from("<H2xI", drawings, found.start() - 2)
        body = memoryview(drawings)[found.end() : found.end() + size]
        if kind & 15 == 3 and 6 * (kind >> 4) <= len(body):
            texts.append(option_text(body, kind >> 4, WORD_ART))
    return list(dict.fromkeys(texts))
