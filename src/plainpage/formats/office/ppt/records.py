"""The nested records that a presentation is made of."""

from collections.abc import Iterator
from struct import unpack_from
from typing import NamedTuple

from plainpage.formats.office.problems import MAX_NODES, Budget, damaged

_HEADER = 8
_USER_EDIT = 0x0FF5


class Record(NamedTuple):
    kind: int
    instance: int
    body: memoryview
    budget: Budget

    def find(self, *path: int) -> Iterator["Record"]:
        """The records that this path of kinds leads to, or without one its children."""
        at, body, count = 0, self.body, 0
        while at + _HEADER <= len(body):
            instance, kind, size = unpack_from("<HHI", body, at)
            at, count = at + _HEADER + size, count + 1
            if at > len(body) or not kind:
                raise damaged("some of its records are blank or cut short")
            if not path or kind == path[0]:
                self.budget.spend(count)
                child, count = Record(kind, instance >> 4, body[at - size : at], self.budget), 0
                yield from child.find(*path[1:]) if path[1:] else [child]
        self.budget.spend(count)

    def text(self) -> str:
        return str(self.body, "utf-16-le", "replace").partition("\0")[0]

    def number(self, at: int = 0) -> int:
        return int(unpack_from("<I", self.body, at)[0])


class Directory:
    """Each quick save appends records, and a list of where the current ones are."""

    def __init__(self, stream: bytes, last_edit: int) -> None:
        self._stream = memoryview(stream)
        self._budget = Budget(2 * MAX_NODES, "records")
        self._places: dict[int, int] = {}
        edit = self._at(last_edit)
        self.document_id = edit.number(16)
        while True:
            if edit.kind != _USER_EDIT:
                raise damaged("its list of slides cannot be found")
            self._add(self._at(edit.number(12)))
            if not edit.number(8):
                break
            edit = self._at(edit.number(8))

    def __getitem__(self, persist_id: int) -> Record:
        if persist_id not in self._places:
            raise damaged("one of its slides is missing")
        return self._at(self._places[persist_id])

    def _at(self, place: int) -> Record:
        for record in Record(0, 0, self._stream[place:], self._budget).find():
            return record
        raise damaged("one of its records is missing")

    def _add(self, listing: Record) -> None:
        at = 0
        while at < len(listing.body):
            count, first = divmod(listing.number(at), 1 << 20)
            self._budget.spend(1 + count)
            for index in range(count):
                self._places.setdefault(first + index, listing.number(at + 4 + 4 * index))
            at += 4 + 4 * count
