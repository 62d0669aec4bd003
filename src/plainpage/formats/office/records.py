"""The nested records of a PPT, and its shapes, whose options a DOC stores in the same way."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from struct import Struct, iter_unpack, unpack_from

from plainpage.formats.office.deck import EMU_PER_POINT, WIDEST_LINE, Box
from plainpage.formats.office.looks import UNKNOWN
from plainpage.formats.office.problems import Budget, damaged
from plainpage.model.lazy import lazy

GROUP, CLIENT, _FRAME, _PLACE, _OPTIONS = 0xF003, 0xF011, 0xF009, 0xF010, (0xF00B, 0xF122)
_PLACEHOLDER, _STRING = 0x0BC3, 0x0FBA
# A shape's options.
WORD_ART, _TURN, _PICTURE, _FILL_KIND, _FILL = 0x00C0, 0x0004, 0x0104, 0x0180, 0x0181
_FILL_BITS, _DESCRIPTION, _TABLE_BITS, _GROUP_BITS = 0x01BF, 0x0381, 0x039F, 0x03BF
_LINE_WIDTH, _SHADOW_BITS, _OPACITY, _TEXT_FLOW, _MARGINS = 0x1CB, 0x23F, 0x182, 0x88, (0x82, 0x84)
_HEADER_BYTES, _MAX_GROUP_DEPTH = 8, 32
_read_header = Struct("<HHI").unpack_from


@dataclass(slots=True)
class Record:
    kind: int
    instance: int
    body: memoryview
    budget: Budget

    def find(self, *path: int) -> Iterator["Record"]:
        """The records that this path of kinds leads to, or without one its children."""
        body, budget, at, count, end = self.body, self.budget, 0, 0, len(self.body)
        while at + _HEADER_BYTES <= end:
            instance, kind, size = _read_header(body, at)
            at, count = at + _HEADER_BYTES + size, count + 1
            if at > end or not kind:
                raise damaged("some of its records are blank or cut short")
            if not path:
                yield Record(kind, instance >> 4, body[at - size : at], budget)
            elif kind == path[0]:
                budget.spend(count)  # now, since the caller may want only this one
                child, count = Record(kind, instance >> 4, body[at - size : at], budget), 0
                yield from child.find(*path[1:]) if path[1:] else (child,)
        budget.spend(count)

    def child_at(self, place: int) -> "Record":
        self.budget.spend(1)
        for record in Record(0, 0, self.body[place:], self.budget).find():
            return record
        raise damaged("one of its records is missing")

    def strings(self, instance: int) -> list[str]:
        return [one.text() for one in self.find(_STRING) if one.instance == instance]

    def text(self) -> str:
        return str(self.body, "utf-16-le", "replace").partition("\0")[0]

    def number(self, at: int = 0) -> int:
        return int(unpack_from("<I", self.body, at)[0])


class Shape:
    """A group of shapes is described by its first member."""

    def __init__(self, record: Record, depth: int = 0) -> None:
        if depth > _MAX_GROUP_DEPTH:
            raise damaged("its shapes are nested too deeply")
        inner = list(record.find()) if record.kind == GROUP else []
        self.parts: dict[int, Record] = {it.kind: it for it in [*inner, record][0].find()}
        members = [Shape(one, depth + 1) for one in inner]
        self.members: list[Shape] = [it for it in members if it.members or _FRAME not in it.parts]

    @lazy
    def _options(self) -> dict[int, int]:
        """Most of a table's shapes are lines, whose options are not needed."""
        options = defaultdict[int, int](int)
        for listed in filter(None, map(self.parts.get, _OPTIONS)):
            for key, number in iter_unpack("<HI", listed.body[: 6 * listed.instance]):
                options[key & 0x3FFF] |= number  # each list may set some of its bits
        return options

    def is_table(self) -> bool:
        return bool(self._options[_TABLE_BITS] & 1)

    def is_hidden(self) -> bool:
        return self._options[_GROUP_BITS] & 0x20002 == 0x20002

    def word_art(self) -> str:
        return self._text(WORD_ART) if self._options[WORD_ART] else ""

    def description(self) -> str:
        return self._text(_DESCRIPTION) if self._options[_PICTURE] else ""

    def box(self) -> Box | None:
        if not (place := self.parts.get(_PLACE)):
            return None
        top, left, right, bottom = unpack_from("<4h" if len(place.body) == 8 else "<4i", place.body)
        return left, top, right - left, bottom - top

    def area(self) -> Box | None:
        """Where it paints, if that is its box."""
        is_turned = self._options[_TURN] or self._options[_TEXT_FLOW]
        return None if is_turned or self._has_wide_line() else self.box()

    def _has_wide_line(self) -> bool:
        return self._options[_LINE_WIDTH] > WIDEST_LINE * EMU_PER_POINT

    def find(self, kind: int, *path: int) -> Iterator[Record]:
        return self.parts[kind].find(*path) if kind in self.parts else iter(())

    def role(self) -> int:
        """Of a placeholder. 0 for any other shape."""
        return next((role.body[4] for role in self.find(CLIENT, _PLACEHOLDER)), 0)

    def margin(self) -> float:
        """The larger of those above and below its text, in points."""
        return max(self._options[key] for key in _MARGINS) / EMU_PER_POINT

    def _text(self, key: int) -> str:
        lists = filter(None, map(self.parts.get, _OPTIONS))
        return "".join(option_text(it.body, it.instance, key) for it in lists)

    def fill(self, scheme: dict[int, str]) -> str:
        """Empty if it is clear. The shadow of a shape with no fill is cast by its letters."""
        if self._has_wide_line() or self._options[_SHADOW_BITS] & 2:
            return UNKNOWN
        if self._options[_FILL_BITS] & 0x100010 == 0x100000 and not self._options[_PICTURE]:
            return ""
        *colour, kind = self._options.get(_FILL, 0xFFFFFF).to_bytes(4, "little")
        is_opaque = self._options.get(_OPACITY, 0x10000) == 0x10000
        if self._options[_PICTURE] or self._options[_FILL_KIND] or kind > 8 or not is_opaque:
            return UNKNOWN
        return scheme.get(colour[0] & 7, UNKNOWN) if kind == 8 else bytes(colour).hex()


def option_text(body: memoryview, count: int, wanted: int) -> str:
    """An option's number may be the size of a text, and those follow the list of options."""
    at = 6 * count
    for key, size in iter_unpack("<HI", body[:at]):
        if key & 0xBFFF == 0x8000 | wanted:
            return str(body[at : at + size], "utf-16-le", "replace").rstrip("\0")
        at += size if key & 0x8000 else 0
    return ""
