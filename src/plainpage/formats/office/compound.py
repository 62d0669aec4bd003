"""The container of DOC, PPT and XLS: a small file system of named streams."""

import struct
from contextlib import suppress
from datetime import date, timedelta
from io import BytesIO
from struct import iter_unpack, pack, unpack_from

import olefile

from plainpage.formats.office.problems import damaged, truncated, unreadable
from plainpage.formats.properties import stated_fields

_SUMMARY = "\x05SummaryInformation"
_WANTED = _CODE_PAGE, _TITLE, _SUBJECT, _AUTHOR, _CREATED = 1, 2, 3, 4, 12
_FIRST_SECTION, _WIDE_TEXT, _UNSET = 44, 0x1F, memoryview(bytes(12))
_ENCODINGS = {1200: "utf-16-le", 10000: "mac-roman"}
_SECTOR, _HEADER, _ENTRY = 4096, 512, 128
_TABLE_SECTOR, _CHAIN_END, _NONE = 0xFFFFFFFD, 0xFFFFFFFE, 0xFFFFFFFF
_UNUSED, _STREAM, _ROOT = 0, 2, 5
NO_DIRECTORY = "is truncated or damaged: its directory cannot be read"


class Compound:
    def __init__(self, data: bytes) -> None:
        self._size = len(data)
        # olefile follows a chain of sectors for as long as the file claims, even round a loop.
        shift, *tables = unpack_from("<30xH12xI16xI4xI", data.ljust(_HEADER))
        if shift not in (9, 12) or sum(tables) << shift > len(data):
            raise unreadable(NO_DIRECTORY)
        try:
            self._container = olefile.OleFileIO(BytesIO(data))
        except Exception:  # olefile lets many kinds of exception out of a broken file
            raise unreadable(NO_DIRECTORY) from None
        if self._container.root.size > len(data):
            raise truncated()
        self.has_defects = bool(self._container.parsing_issues)

    def has(self, name: str) -> bool:
        return bool(self._container.exists(name))

    def read(self, name: str) -> bytes:
        if not self.has(name):
            raise damaged(f"its stream {name} is missing")
        size = self._container.get_size(name)
        data = self._container.openstream(name).read() if size <= self._size else b""
        if len(data) < size:
            raise truncated()
        return bytes(data)

    def properties(self) -> dict[str, str | None]:
        """Read here ([MS-OLEPS]), since olefile can spend minutes on one damaged property."""
        data = memoryview(self.read(_SUMMARY) if self.has(_SUMMARY) else b"")
        with suppress(struct.error, OverflowError):
            section = data[unpack_from("<I", data, _FIRST_SECTION)[0] :]
            places = iter_unpack("<II", section[8 : 8 + 8 * unpack_from("<4xI", section)[0]])
            values = dict.fromkeys(_WANTED, _UNSET)
            values |= {key: section[at:] for key, at in places if key in _WANTED}
            page = unpack_from("<4xH", values[_CODE_PAGE])[0] or 1252
            title, author, subject = (_text(values[it], page) for it in (_TITLE, _AUTHOR, _SUBJECT))
            age = timedelta(microseconds=unpack_from("<4xQ", values[_CREATED])[0] // 10)
            return stated_fields(title, author, subject, str(date(1601, 1, 1) + age))
        return {}


def _text(value: memoryview, code_page: int) -> str:
    kind, size = unpack_from("<H2xI", value)
    if kind == _WIDE_TEXT:
        code_page, size = 1200, 2 * size
    raw = bytes(value[8 : 8 + size])
    try:
        return raw.decode(_ENCODINGS.get(code_page, f"cp{code_page}"), "replace").partition("\0")[0]
    except LookupError:
        return raw.decode().partition("\0")[0] if raw.isascii() else ""


def write_compound(streams: dict[str, bytes]) -> bytes:
    """A new container. Streams are padded to whole sectors, so none needs the table of small ones."""
    names = sorted(streams, key=lambda name: (len(name), name.upper()))
    lengths = [len(streams[name]) // _SECTOR + 1 for name in names]
    # The table of chains comes first, with four bytes for each sector, and then the directory.
    tables = (sum(lengths) + 1) // (_SECTOR // 4 - 1) + 1
    chains, body = [_TABLE_SECTOR] * tables + [_CHAIN_END], []
    directory = _entry("Root Entry\0", _ROOT, child=1, start=_CHAIN_END)
    for at, (name, length) in enumerate(zip(names, lengths, strict=True), 1):
        after = at + 1 if at < len(names) else _NONE
        directory += _entry(f"{name}\0", _STREAM, after, start=len(chains), size=length * _SECTOR)
        chains += [*range(len(chains) + 1, len(chains) + length), _CHAIN_END]
        body.append(streams[name].ljust(length * _SECTOR, b"\0"))
    directory += _entry("", _UNUSED) * (_SECTOR // _ENTRY - 1 - len(names))
    # Version 4 of [MS-CFB], little-endian, with sectors of 2**12 bytes.
    header = bytes(olefile.MAGIC) + pack("<16x5H6x", 0x3E, 4, 0xFFFE, 12, 6)
    header += pack("<9I", 1, tables, tables, 0, _SECTOR, _CHAIN_END, 0, _CHAIN_END, 0)
    header += pack(f"<{tables}I", *range(tables))
    table = pack(f"<{len(chains)}I", *chains).ljust(tables * _SECTOR, b"\xff")
    return b"".join([header.ljust(_HEADER, b"\xff").ljust(_SECTOR, b"\0"), table, directory, *body])


def _entry(
    name: str, kind: int, after: int = _NONE, child: int = _NONE, start: int = 0, size: int = 0
) -> bytes:
    spelt = name.encode("utf-16-le")
    return pack("<64sHBBIII36xIQ", spelt, len(spelt), kind, 1, _NONE, after, child, start, size)
