"""Where the library and the command line keep the versions that their cursors continue."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from plainpage.errors import Code, Error
from plainpage.options import Options
from plainpage.page import Page
from plainpage.reading import Excerpt, next_part
from plainpage.reading.cursors import Cursor, freeze, thaw, unknown_cursor

_MAX_MEMORY_BYTES = 256 * 1024 * 1024


class Shelf(Protocol):
    def put(self, version: str, frozen: bytes, seconds: float) -> None: ...

    def get(self, version: str) -> bytes | None: ...


def shelve(excerpt: Excerpt, shelf: Shelf, seconds: float) -> Page:
    if excerpt.rest and excerpt.page.next_cursor:
        shelf.put(Cursor.parse(excerpt.page.next_cursor).version, freeze(excerpt.rest), seconds)
    return excerpt.page


def resume(url: str, options: Options, shelf: Shelf) -> Excerpt:
    frozen = shelf.get(Cursor.parse(options.cursor or "").version)
    if frozen is None:
        raise unknown_cursor()
    return next_part(thaw(frozen, url), options)


class MemoryShelf:
    def __init__(self) -> None:
        self._entries: dict[str, tuple[float, bytes]] = {}
        self._bytes = 0
        self._lock = threading.Lock()

    def put(self, version: str, frozen: bytes, seconds: float) -> None:
        with self._lock:
            self._bytes += len(frozen) - len(self._entries.pop(version, (0, b""))[1])
            self._entries[version] = time.time() + seconds, frozen
            while (oldest := next(iter(self._entries))) != version:
                if self._entries[oldest][0] > time.time() and self._bytes <= _MAX_MEMORY_BYTES:
                    break
                self._bytes -= len(self._entries.pop(oldest)[1])

    def get(self, version: str) -> bytes | None:
        expires, frozen = self._entries.get(version, (0, b""))
        return frozen if expires > time.time() else None


class FolderShelf:
    """One file for each version, whose modification time is when it expires."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, version: str, frozen: bytes, seconds: float) -> None:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for old in self._folder.glob("*.page"):
                with suppress(FileNotFoundError):
                    if old.stat().st_mtime < time.time():
                        old.unlink()
            draft = self._folder / f"{version}.{os.getpid()}"
            draft.write_bytes(frozen)
            os.utime(draft, (time.time() + seconds,) * 2)
            draft.replace(self._folder / f"{version}.page")
        except OSError as failure:
            message = f"Cannot keep the rest of the page in {self._folder}: {failure.strerror}."
            raise Error(Code.FILE_ERROR, message, hint="PLAINPAGE_DATA_DIR moves it.") from None

    def get(self, version: str) -> bytes | None:
        path = self._folder / f"{version}.page"
        try:
            return path.read_bytes() if path.stat().st_mtime > time.time() else None
        except OSError:
            return None
