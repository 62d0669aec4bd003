"""SQLite, shared by the processes of one machine."""

import asyncio
import errno
import math
import os
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

import apsw

from plainpage.server.store.database import (
    LOCK_SCHEMA,
    TIMEOUT_SECONDS,
    Fault,
    Result,
    Rows,
    StoreError,
    Transaction,
)

_MAX_LOG_BYTES = 32 * 1024 * 1024
# The log is reused from its start after this many pages. For a while after a full disk, it is short.
_LOG_PAGES = 1000
_SHORT_LOG_PAGES = 32
_SHORT_LOG_SECONDS = 600
_MIN_FREE_BYTES = 64 * 1024
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# Damaged text is no longer UTF-8.
_FAILURES = (apsw.Error, UnicodeDecodeError)
_DAMAGE = (apsw.CorruptError, apsw.NotADBError, UnicodeDecodeError)


@cache
def _translate(sql: str) -> str:
    sql = sql.replace(LOCK_SCHEMA, "SELECT 1").replace("BYTEA", "BLOB")
    return re.sub(r" FOR UPDATE(?: SKIP LOCKED)?| UNLOGGED", "", sql).replace("$", "?")


class Sqlite:
    """Writes wait for other processes, so they have a thread. Reads never wait, and have none."""

    def __init__(self, path: Path, *, durable: bool) -> None:
        self._path, self._durable = path, durable
        self._short_log_until = math.inf
        self._connections: list[apsw.Connection] = []
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._writer = self._connect(apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE)
            self._writer.set_busy_timeout(TIMEOUT_SECONDS * 1000)
            _enter_wal_mode(self._writer)
            self._writer.pragma("synchronous", "full" if durable else "normal")
            self._writer.pragma("secure_delete", durable)
            self._writer.pragma("journal_size_limit", _MAX_LOG_BYTES)
            self._reader = self._connect(apsw.SQLITE_OPEN_READONLY)
            self._reader.set_busy_timeout(1000)
            self._reader.pragma("schema_version")  # opens the log while it is surely this file's
            self._inode = inode_of(path)
        except (OSError, *_FAILURES) as failure:
            error = self._error(failure, *self._connections[-1:])
            self._disconnect()
            raise error from None
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="plainpage-sqlite")

    def _connect(self, flags: int) -> apsw.Connection:
        connection = apsw.Connection(str(self._path), flags=flags)
        self._connections.append(connection)
        # Closing would delete the log by its name, which may by then belong to a new cache.
        connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, int(not self._durable))
        return connection

    async def run(self, transaction: Transaction[Result]) -> Result:
        loop = asyncio.get_running_loop()
        # Behind a lock that never opens, each in the queue would wait its own full time.
        return await loop.run_in_executor(self._thread, self._run, transaction, time.monotonic())

    def _run(self, transaction: Transaction[Result], queued_at: float) -> Result:
        if time.monotonic() - queued_at > TIMEOUT_SECONDS:
            raise StoreError(Fault.UNREACHABLE, f"{self._path}: too many writes are waiting.")
        if not self._durable:
            self.check()  # other processes would never see what is written to a deleted file
        connection = self._writer
        if queued_at > self._short_log_until:
            connection.wal_autocheckpoint(_LOG_PAGES)
            self._short_log_until = math.inf
        try:
            connection.execute("BEGIN IMMEDIATE")
            try:
                sql, *values = next(transaction)
                while True:
                    sql, *values = transaction.send(
                        connection.execute(_translate(sql), values).fetchall()
                    )
            except StopIteration as finished:
                connection.execute("COMMIT")
                result: Result = finished.value
                return result
            finally:
                if connection.in_transaction:
                    connection.execute("ROLLBACK")
        except _FAILURES as failure:
            raise self._error(failure, connection) from failure

    async def read(self, sql: str, *values: object) -> Rows:
        try:
            return self._reader.execute(_translate(sql), values).fetchall()
        except _FAILURES as failure:
            raise self._error(failure, self._reader) from failure

    async def erase_deleted(self) -> None:
        """Deleted rows are overwritten at once, but the log still has them."""
        loop, empty_log = asyncio.get_running_loop(), "PRAGMA wal_checkpoint(TRUNCATE)"
        with suppress(apsw.Error):
            await loop.run_in_executor(self._thread, lambda: list(self._writer.execute(empty_log)))

    def check(self) -> None:
        if inode_of(self._path) != self._inode:
            raise StoreError(Fault.MISSING, f"{self._path} was deleted or replaced while in use.")

    async def make_room(self) -> None:
        loop = asyncio.get_running_loop()
        await loop.run_in_executor(self._thread, self._writer.wal_autocheckpoint, _SHORT_LOG_PAGES)
        self._short_log_until = time.monotonic() + _SHORT_LOG_SECONDS
        await self.erase_deleted()
        require_room(self._path.parent, _MIN_FREE_BYTES)

    async def close(self) -> None:
        await asyncio.to_thread(self._thread.shutdown)
        self._disconnect()

    def _disconnect(self) -> None:
        while self._connections:
            self._connections.pop().close(force=True)

    def _may_write(self) -> bool:
        files = (Path(f"{self._path}{suffix}") for suffix in ("", "-wal", "-shm"))
        return all(os.access(file if size_of(file) else file.parent, os.W_OK) for file in files)

    def _error(self, failure: Exception, connection: apsw.Connection | None = None) -> StoreError:
        number = getattr(failure, "errno", None)
        # SQLite calls a quota, or a limit on the size of files, an I/O error.
        if isinstance(failure, apsw.IOError | apsw.CantOpenError) and connection is not None:
            number = connection.system_errno
        if number in _NO_ROOM:
            return StoreError(Fault.FULL, f"{self._path}: {os.strerror(number)}.")
        fault = _fault_of(failure)
        # Our statements are valid and the file is ours, so it is what is in the file that is wrong.
        is_odd = fault in (None, Fault.READ_ONLY) or isinstance(failure, apsw.IOError)
        if is_odd and not self._durable and self._may_write():
            fault = Fault.DAMAGED
        return StoreError(fault, f"{self._path}: {getattr(failure, 'strerror', failure)}.")


def _fault_of(failure: Exception) -> Fault | None:
    if isinstance(failure, apsw.FullError):
        return Fault.FULL
    if isinstance(failure, _DAMAGE) or "unsupported file format" in str(failure):
        return Fault.DAMAGED
    if isinstance(failure, apsw.ReadOnlyError | PermissionError):
        return Fault.READ_ONLY
    if isinstance(failure, apsw.SQLError):
        is_missing = re.search("no such (table|column)|already exists", str(failure))
        return Fault.MISSING if is_missing else None
    is_refusal = isinstance(failure, apsw.ConstraintError | apsw.MismatchError)
    return None if is_refusal else Fault.UNREACHABLE


def inode_of(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None


def size_of(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except OSError:
        return None


def require_room(folder: Path, wanted: int) -> None:
    """A small disk needs to have only a fiftieth of its size free."""
    with suppress(OSError):
        disk = shutil.disk_usage(folder)
        if disk.free < min(wanted, disk.total // 50):
            raise StoreError(Fault.FULL, f"The disk of {folder} has {disk.free:,} bytes free.")


def _enter_wal_mode(connection: apsw.Connection) -> None:
    """SQLite does not wait when two processes do this to a new file at once."""
    for _ in range(100):
        with suppress(apsw.BusyError):
            connection.pragma("journal_mode", "wal")
            return
        time.sleep(0.05)
    raise apsw.BusyError("the file is locked")
