"""Where the versions that cursors continue are kept."""

import asyncio
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from plainpage.concurrency.recent import Recent
from plainpage.model.errors import Code, Error

_MAX_MEMORY_BYTES = 256 * 1024 * 1024


class Shelf(Protocol):
    """`owner` is a key of the service. Elsewhere there is only one caller."""

    async def put(self, owner: int, version: str, frozen: bytes, until: float) -> bool:
        """False if there is no room."""

    async def renew(self, owner: int, version: str, until: float) -> bool:
        """Keep it at least that long. False if it has gone already."""

    async def get(self, owner: int, version: str) -> bytes | None: ...


class MemoryShelf:
    def __init__(self) -> None:
        self._entries: Recent[tuple[float, bytes]] = Recent(_MAX_MEMORY_BYTES)

    async def put(self, owner: int, version: str, frozen: bytes, until: float) -> bool:
        self._entries.forget_oldest_while(lambda entry: entry[0] < time.time())
        self._entries.put(version, (until, frozen), len(frozen))
        return True

    async def renew(self, owner: int, version: str, until: float) -> bool:
        frozen = await self.get(owner, version)
        return frozen is not None and await self.put(owner, version, frozen, until)

    async def get(self, owner: int, version: str) -> bytes | None:
        expires, frozen = self._entries.get(version) or (0, b"")
        return frozen if expires > time.time() else None


class FolderShelf:
    """One file for each version, whose modification time is when it expires."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def put(self, owner: int, version: str, frozen: bytes, until: float) -> bool:
        try:
            await asyncio.to_thread(self._write, version, frozen, until)
        except OSError as failure:
            message = f"Cannot keep the rest of the page in {self._folder}: {failure.strerror}."
            raise Error(Code.FILE_ERROR, message, hint="PLAINPAGE_DATA_DIR moves it.") from None
        return True

    def _write(self, version: str, frozen: bytes, until: float) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for old in self._folder.glob("*.page"):
            with suppress(FileNotFoundError):
                if old.stat().st_mtime < time.time():
                    old.unlink()
        draft = self._folder / f"{version}.{os.getpid()}"
        draft.write_bytes(frozen)
        os.utime(draft, (until, until))
        draft.replace(self._folder / f"{version}.page")

    async def renew(self, owner: int, version: str, until: float) -> bool:
        path = self._folder / f"{version}.page"
        with suppress(OSError):
            if path.stat().st_mtime > time.time():
                os.utime(path, (until, until))
                return True
        return False

    async def get(self, owner: int, version: str) -> bytes | None:
        with suppress(OSError):
            return (self._folder / f"{version}.page").read_bytes()
        return None
