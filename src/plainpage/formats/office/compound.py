"""The container of DOC, PPT and XLS: a small file system of named streams."""

from io import BytesIO

import olefile

from plainpage.formats.office.findings import Findings
from plainpage.formats.office.problems import damaged, truncated

_SUMMARY = "\x05SummaryInformation"
_CODE_PAGE, _TITLE, _SUBJECT, _AUTHOR, _CREATED = 1, 2, 3, 4, 12


class Compound:
    def __init__(self, data: bytes) -> None:
        self._file = BytesIO(data)
        self._size = len(data)
        self._container = olefile.OleFileIO(self._file)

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

    def replaced(self, name: str, data: bytes | bytearray) -> bytes:
        """The whole file, with a stream overwritten by as many bytes."""
        self._container.write_stream(name, bytes(data))
        return self._file.getvalue()

    def describe(self, findings: Findings) -> None:
        if not self.has(_SUMMARY):
            return
        self.read(_SUMMARY)
        stated = self._container.getproperties(_SUMMARY, convert_time=True, no_conversion=[10])

        def text(key: int) -> str:
            value = stated.get(key)
            if not isinstance(value, bytes):
                return value if isinstance(value, str) else ""
            try:
                return value.decode(f"cp{(stated.get(_CODE_PAGE) or 1252) & 0xFFFF}", "replace")
            except LookupError:
                return value.decode("ascii") if value.isascii() else ""

        findings.describe(text(_TITLE), text(_AUTHOR), text(_SUBJECT), str(stated.get(_CREATED)))
