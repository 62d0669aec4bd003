"""The cache as a SQLite file, which any of the processes that share it may replace."""

import asyncio
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from plainpage.server.store.database import Fault, StoreError, Transaction
from plainpage.server.store.sqlite import Sqlite, inode_of, require_room, size_of

# The cache leaves this much of the disk to the records.
_RESERVED_BYTES = 16 * 1024 * 1024


class CacheFile:
    def __init__(self, path: Path) -> None:
        self._path = Path(os.path.realpath(path))  # SQLite keeps its log beside a link's target
        self._inode = inode_of(self._path)
        self._is_open = False

    async def open(self, preparing: Transaction[None]) -> Sqlite:
        database = await asyncio.to_thread(self._connect)
        try:
            await database.run(preparing)
        except BaseException:
            await database.close()
            raise
        self._is_open = True
        return database

    def check(self) -> None:
        # Starting takes more room than carrying on, so that a disk on the edge does not flicker.
        require_room(self._path.parent, _RESERVED_BYTES * (1 if self._is_open else 2))

    async def discard(self) -> None:
        self._is_open = False
        await asyncio.to_thread(self._discard)

    def _connect(self) -> Sqlite:
        with self._alone():
            # A new file must not take over the log of one that was deleted or emptied.
            if not size_of(self._path):
                self._remove()
            try:
                return Sqlite(self._path, durable=False)
            finally:
                self._inode = inode_of(self._path)

    def _discard(self) -> None:
        with self._alone():
            if inode_of(self._path) == self._inode:
                self._remove()

    def _remove(self) -> None:
        for suffix in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                file = Path(f"{self._path}{suffix}")
                # Emptying it frees the space now, though others have it open. They map the -shm.
                if suffix != "-shm":
                    os.truncate(file, 0)
                file.unlink()

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Locks the folder, since a full disk may have no room for a lock file."""
        try:
            if sys.platform == "win32":  # where a file that is in use cannot be replaced
                yield
                return
            import fcntl

            folder = os.open(self._path.parent, os.O_RDONLY)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX)
                yield
            finally:
                os.close(folder)
        except OSError as failure:
            raise StoreError(Fault.UNREACHABLE, f"{self._path}: {failure.strerror}.") from None
