"""The store as two SQLite files, which the processes of one machine share."""

import asyncio
import errno
import math
import os
import re
import shutil
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import apsw

from plainpage.server.store import database
from plainpage.server.store.database import Backend, Fault, Result, Rows, StoreError, Transaction

_MAX_LOG_BYTES = 32 * 1024 * 1024
# The log is reused from its start after this many pages. For a while after a full disk, it is short.
_LOG_PAGES, _SHORT_LOG_PAGES = 1000, 32
_SHORT_LOG_SECONDS = 600
_MIN_FREE_BYTES = 64 * 1024
# The cache leaves this much of the disk to the records.
_RESERVED_BYTES = 16 * 1024 * 1024
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SUFFIXES = ("", "-wal", "-shm")
# Damaged text is no longer UTF-8.
_FAILURES = (apsw.Error, UnicodeDecodeError)
# Any other failure counts as unreachable.
_FAULTS: dict[type, Fault | None] = {
    apsw.FullError: Fault.FULL,
    **dict.fromkeys((apsw.CorruptError, apsw.NotADBError, UnicodeDecodeError), Fault.DAMAGED),
    **dict.fromkeys((apsw.ReadOnlyError, PermissionError), Fault.READ_ONLY),
    **dict.fromkeys((apsw.SQLError, apsw.ConstraintError, apsw.MismatchError), None),
}


class Sqlite(Backend):
    """Writes wait for other processes, so they have a thread. Reads never wait, and have none."""

    def __init__(self, folder: Path, *, durable: bool) -> None:
        # SQLite keeps its log beside a link's target.
        self._cache_path = Path(os.path.realpath(folder / "cache.db"))
        self._path = folder / "plainpage.db" if durable else self._cache_path
        self._durable, self._inode = durable, _inode_of(self._path)
        self._short_log_until = math.inf
        self._connections: list[apsw.Connection] = []
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="plainpage-sqlite")

    async def open(self, preparing: Transaction[None]) -> None:
        await self._in_thread(self._open_records if self._durable else self._open_cache)
        await self.run(preparing)

    def _open_records(self) -> None:
        # SQLite would take it for a new file, and the server would start without keys.
        if _size_of(self._cache_path) and _size_of(self._path) == 0:
            raise StoreError(Fault.DAMAGED, f"{self._path} has been emptied.")
        self._open()

    def _open_cache(self) -> None:
        with _locked(self._path):
            # A new file must not take over the log of one that was deleted or emptied.
            if not _size_of(self._path):
                _remove(self._path)
            self._open()

    def _open(self) -> None:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            writing = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE
            self._writer = self._connect(writing, seconds=database.TIMEOUT_SECONDS)
            _enter_wal_mode(self._writer)
            self._writer.pragma("synchronous", "full" if self._durable else "normal")
            self._writer.pragma("secure_delete", self._durable)
            self._writer.pragma("journal_size_limit", _MAX_LOG_BYTES)
            self._reader = self._connect(apsw.SQLITE_OPEN_READONLY, seconds=1)
            self._reader.pragma("schema_version")  # opens the log while it is surely this file's
        except (OSError, *_FAILURES) as failure:
            raise self._error(failure, *self._connections[-1:]) from None
        finally:
            self._inode = _inode_of(self._path)

    def _connect(self, flags: int, seconds: int) -> apsw.Connection:
        connection = apsw.Connection(str(self._path), flags=flags)
        self._connections.append(connection)
        connection.set_busy_timeout(seconds * 1000)
        # Closing would delete the log by its name, which may by then belong to a new cache.
        connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, int(not self._durable))
        return connection

    async def run(self, transaction: Transaction[Result]) -> Result:
        return await self._in_thread(self._run, transaction, time.monotonic())

    def _in_thread(self, work: Callable[..., Result], *arguments: object) -> Awaitable[Result]:
        return asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    def _run(self, transaction: Transaction[Result], queued_at: float) -> Result:
        # Behind a lock that never opens, each in the queue would wait its own full time.
        if time.monotonic() - queued_at > database.TIMEOUT_SECONDS:
            raise StoreError(Fault.UNREACHABLE, f"{self._path}: too many writes are waiting.")
        if not self._durable:
            self._check_file()  # other processes would never see what is written to a deleted one
        if queued_at > self._short_log_until:
            self._writer.wal_autocheckpoint(_LOG_PAGES)
            self._short_log_until = math.inf
        try:
            self._execute(self._writer, "BEGIN IMMEDIATE")
            statement = next(transaction)
            while True:
                statement = transaction.send(self._execute(self._writer, *statement))
        except StopIteration as finished:
            self._execute(self._writer, "COMMIT")
            result: Result = finished.value
            return result
        finally:
            if self._writer.in_transaction:
                self._execute(self._writer, "ROLLBACK")

    async def read(self, sql: str, *values: object) -> Rows:
        return self._execute(self._reader, sql, *values)

    def _execute(self, connection: apsw.Connection, sql: str, *values: object) -> Rows:
        try:
            return connection.execute(_translate(sql), values).fetchall()
        except _FAILURES as failure:
            raise self._error(failure, connection) from failure

    async def erase_deleted(self) -> None:
        """Deleted rows are overwritten at once, but the log still has them."""
        with suppress(StoreError):
            await self._in_thread(self._execute, self._writer, "PRAGMA wal_checkpoint(TRUNCATE)")

    def check(self) -> None:
        if not self._durable:
            # Starting takes more room than carrying on, so that a disk on the edge does not flicker.
            _require_room(self._path.parent, _RESERVED_BYTES * (1 if self._connections else 2))
        if self._connections:
            self._check_file()

    def _check_file(self) -> None:
        if _inode_of(self._path) != self._inode:
            raise StoreError(Fault.MISSING, f"{self._path} was deleted or replaced while in use.")

    async def make_room(self) -> None:
        await self._in_thread(self._writer.wal_autocheckpoint, _SHORT_LOG_PAGES)
        self._short_log_until = time.monotonic() + _SHORT_LOG_SECONDS
        await self.erase_deleted()
        _require_room(self._path.parent, _MIN_FREE_BYTES)

    async def close(self) -> None:
        """After the writes that are waiting."""
        await self._in_thread(self._disconnect)

    def _disconnect(self) -> None:
        while self._connections:
            self._connections.pop().close(force=True)

    async def discard(self) -> None:
        await self._in_thread(self._discard)

    def _discard(self) -> None:
        with _locked(self._path):
            if _inode_of(self._path) == self._inode:
                _remove(self._path)

    def _error(self, failure: Exception, connection: apsw.Connection | None = None) -> StoreError:
        number = getattr(failure, "errno", None)
        # SQLite calls a quota, or a limit on the size of files, an I/O error.
        if isinstance(failure, apsw.IOError | apsw.CantOpenError) and connection is not None:
            number = connection.system_errno
        if number in _NO_ROOM:
            return StoreError(Fault.FULL, f"{self._path}: {os.strerror(number)}.")
        fault = _FAULTS.get(type(failure), Fault.UNREACHABLE)
        if "unsupported file format" in str(failure):
            fault = Fault.DAMAGED
        elif fault is None and re.search("no such (table|column)|already exists", str(failure)):
            fault = Fault.MISSING
        # Our statements are valid and the file is ours, so it is what is in the file that is wrong.
        is_odd = fault in (None, Fault.READ_ONLY) or isinstance(failure, apsw.IOError)
        if is_odd and not self._durable and _may_write(self._path):
            fault = Fault.DAMAGED
        return StoreError(fault, f"{self._path}: {getattr(failure, 'strerror', failure)}.")


@cache
def _translate(sql: str) -> str:
    sql = sql.replace(database.LOCK_SCHEMA, "SELECT 1").replace("BYTEA", "BLOB")
    return re.sub(r" FOR UPDATE(?: SKIP LOCKED)?| UNLOGGED", "", sql).replace("$", "?")


def _enter_wal_mode(connection: apsw.Connection) -> None:
    """SQLite does not wait when two processes do this to a new file at once."""
    for _ in range(100):
        with suppress(apsw.BusyError):
            connection.pragma("journal_mode", "wal")
            return
        time.sleep(0.05)
    raise apsw.BusyError("the file is locked")


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Locks the file's folder, since a full disk may have no room for a lock file."""
    try:
        with ExitStack() as stack:
            if sys.platform != "win32":  # there, a file that is in use cannot be replaced
                import fcntl

                folder = os.open(path.parent, os.O_RDONLY)
                stack.callback(os.close, folder)
                fcntl.flock(folder, fcntl.LOCK_EX)
            yield
    except OSError as failure:
        raise StoreError(Fault.UNREACHABLE, f"{path}: {failure.strerror}.") from None


def _remove(path: Path) -> None:
    for suffix in _SUFFIXES:
        with suppress(FileNotFoundError):
            # Emptying it frees the space now, though others have it open. They map the -shm.
            if suffix != "-shm":
                os.truncate(f"{path}{suffix}", 0)
            Path(f"{path}{suffix}").unlink()


def _may_write(path: Path) -> bool:
    files = (Path(f"{path}{suffix}") for suffix in _SUFFIXES)
    return all(os.access(file if _size_of(file) else file.parent, os.W_OK) for file in files)


def _inode_of(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_ino
    return None


def _size_of(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_size
    return None


def _require_room(folder: Path, wanted: int) -> None:
    """A small disk needs to have only a fiftieth of its size free."""
    with suppress(OSError):
        disk = shutil.disk_usage(folder)
        if disk.free < min(wanted, disk.total // 50):
            raise StoreError(Fault.FULL, f"The disk of {folder} has {disk.free:,} bytes free.")
