"""Where the library and the command line keep the pages that cursors continue.

A page stays for `seconds` after it was last put or got.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from plainpage.concurrency.recent import Recent
from plainpage.model.errors import Code, Error

_MAX_MEMORY_BYTES = 256 * 1024 * 1024


class CursorMemory:
    def __init__(self) -> None:
        self._entries: Recent[tuple[float, bytes]] = Recent(_MAX_MEMORY_BYTES)

    def put(self, name: str, frozen: bytes, seconds: float) -> None:
        self._entries.forget_oldest_while(lambda entry: entry[0] < time.time())
        self._entries.put(name, (time.time() + seconds, frozen), len(frozen))

    def get(self, name: str, seconds: float) -> bytes | None:
        expires, frozen = self._entries.get(name) or (0, b"")
        if expires < time.time():
            return None
        self.put(name, frozen, seconds)
        return frozen


class CursorFolder:
    """One file for each page, whose modification time is when it expires."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, name: str, frozen: bytes, seconds: float) -> None:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for old in self._folder.glob("*.page"):
                with suppress(FileNotFoundError):
                    if old.stat().st_mtime < time.time():
                        old.unlink()
            draft = self._folder / f"{name}.{os.getpid()}"
            draft.write_bytes(frozen)
            os.utime(draft, (time.time() + seconds,) * 2)
            draft.replace(self._folder / f"{name}.page")
        except OSError as failure:
            message = f"Cannot keep the rest of the page in {self._folder}: {failure.strerror}."
            raise Error(Code.FILE_ERROR, message, hint="PLAINPAGE_DATA_DIR moves it.") from None

    def get(self, name: str, seconds: float) -> bytes | None:
        path = self._folder / f"{name}.page"
        with suppress(OSError):
            if path.stat().st_mtime > time.time():
                os.utime(path, (time.time() + seconds,) * 2)
                return path.read_bytes()
        return None
