"""A shape's place, paint and options, which a DOC stores in the same way (OfficeArt)."""

from collections import defaultdict
from collections.abc import Iterator
from struct import iter_unpack, unpack_from

from plainpage.formats.office.deck import Box
from plainpage.formats.office.ppt.records import Record
from plainpage.formats.office.problems import damaged

DRAWING, TAGS, WORD_ART = (0x040C, 0xF002), (0x1388, 0x138A, 0x138B), 0x00C0
_GROUP, _FRAME, _PLACE, _CLIENT, _OPTIONS = 0xF003, 0xF009, 0xF010, 0xF011, (0xF00B, 0xF122)
_PLACEHOLDER, _NUMBERING = 0x0BC3, 0x0FAC
_TURN, _PICTURE, _FILL_KIND, _FILL, _DESCRIPTION = 0x0004, 0x0104, 0x0180, 0x0181, 0x0381
_FILL_BITS, _TABLE_BITS, _GROUP_BITS = 0x01BF, 0x039F, 0x03BF
_MAX_DEPTH = 32


class Shape:
    """A group of shapes is described by its first member."""

    def __init__(self, record: Record, depth: int = 0) -> None:
        if depth > _MAX_DEPTH:
            raise damaged("its shapes are nested too deeply")
        inner = list(record.find()) if record.kind == _GROUP else []
        self.parts: dict[int, Record] = {it.kind: it for it in [*inner, record][0].find()}
        members = (Shape(one, depth + 1) for one in inner)
        self.members: list[Shape] = [it for it in members if it.members or _FRAME not in it.parts]
        numbers: defaultdict[int, int] = defaultdict(int)
        texts: dict[int, str] = {}
        for listed in filter(None, map(self.parts.get, _OPTIONS)):
            for key, number, text in options_in(listed.body, listed.instance):
                numbers[key] |= number  # each list may set some of its bits
                texts[key] = text
        self.is_table = bool(numbers[_TABLE_BITS] & 1)
        self.is_hidden = numbers[_GROUP_BITS] & 0x20002 == 0x20002
        self.word_art = texts.get(WORD_ART, "")
        self.description = texts.get(_DESCRIPTION, "") if numbers[_PICTURE] else ""
        self.role = next((role.body[4] for role in self.find(_CLIENT, _PLACEHOLDER)), 0)
        self.numbering = next(self.find(_CLIENT, *TAGS, _NUMBERING), None)
        # In the form of a text's colour, whose last byte is its place in the scheme. 0 if clear.
        kind, colour = divmod(numbers.get(_FILL, 0xFFFFFF), 1 << 24)
        self.fill = (colour & 7) << 24 | 1 if kind == 8 else 0xFE000000 | colour
        if numbers[_FILL_BITS] & 0x100010 == 0x100000 and not numbers[_PICTURE]:
            self.fill = 0
        elif numbers[_PICTURE] or numbers[_FILL_KIND] or kind > 8:
            self.fill = -1
        self.box: Box | None = None
        if place := self.parts.get(_PLACE):
            form = "<4h" if len(place.body) == 8 else "<4i"
            top, left, right, bottom = unpack_from(form, place.body)
            self.box = left, top, right - left, bottom - top
        self.area = None if numbers[_TURN] else self.box
        self.has_ground = False  # anything but the slide may lie behind it

    def find(self, kind: int, *path: int) -> Iterator[Record]:
        return self.parts[kind].find(*path) if kind in self.parts else iter(())


def shapes_of(page: Record) -> list[Shape]:
    return [shape for group in page.find(*DRAWING, _GROUP) for shape in Shape(group).members]


def options_in(body: bytes | memoryview, count: int) -> Iterator[tuple[int, int, str]]:
    """Each key with its number. That may be the size of a text, and those follow the list."""
    at = 6 * count
    for key, value in iter_unpack("<HI", body[:at]):
        text = str(body[at : (at := at + value)], "utf-16-le", "replace") if key & 0x8000 else ""
        yield key & 0x3FFF, value, text.rstrip("\0")
