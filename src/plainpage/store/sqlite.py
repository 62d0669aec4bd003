"""SQLite, shared by the processes of one machine."""

import asyncio
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

import apsw

from plainpage.errors import Code, Error
from plainpage.store.database import (
    LOCK_SCHEMA,
    TIMEOUT_SECONDS,
    Result,
    Rows,
    Transaction,
    unavailable,
)

_MAX_LOG_BYTES = 32 * 1024 * 1024


@cache
def _translate(sql: str) -> str:
    sql = sql.replace(LOCK_SCHEMA, "SELECT 1").replace("BYTEA", "BLOB")
    return re.sub(r" FOR UPDATE(?: SKIP LOCKED)?| UNLOGGED", "", sql).replace("$", "?")


class Sqlite:
    """Writes wait for other processes, so they have a thread. Reads never wait, and have none."""

    def __init__(self, path: Path, *, durable: bool) -> None:
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._writer = apsw.Connection(str(path))
            self._writer.set_busy_timeout(TIMEOUT_SECONDS * 1000)
            _enter_wal_mode(self._writer)
            self._writer.pragma("synchronous", "full" if durable else "normal")
            self._writer.pragma("secure_delete", durable)
            self._writer.pragma("journal_size_limit", _MAX_LOG_BYTES)
            self._reader = apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READONLY)
            self._reader.set_busy_timeout(1000)
        except (OSError, apsw.Error) as failure:
            message = f"Cannot open the store {path}: {failure}."
            raise Error(
                Code.SERVICE_UNAVAILABLE, message, hint="PLAINPAGE_DATA_DIR moves it."
            ) from None
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="plainpage-sqlite")

    async def run(self, transaction: Transaction[Result]) -> Result:
        loop = asyncio.get_running_loop()
        # Behind a lock that never opens, each in the queue would wait its own full time.
        return await loop.run_in_executor(self._thread, self._run, transaction, time.monotonic())

    def _run(self, transaction: Transaction[Result], queued_at: float) -> Result:
        if time.monotonic() - queued_at > TIMEOUT_SECONDS:
            raise unavailable(TimeoutError())
        connection = self._writer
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
        except apsw.Error as failure:
            raise unavailable(failure) from failure

    async def read(self, sql: str, *values: object) -> Rows:
        try:
            return self._reader.execute(_translate(sql), values).fetchall()
        except apsw.Error as failure:
            raise unavailable(failure) from failure

    async def erase_deleted(self) -> None:
        """Deleted rows are overwritten at once, but the log still has them."""
        loop, empty_log = asyncio.get_running_loop(), "PRAGMA wal_checkpoint(TRUNCATE)"
        with suppress(apsw.Error):
            await loop.run_in_executor(self._thread, lambda: list(self._writer.execute(empty_log)))

    async def close(self) -> None:
        await asyncio.to_thread(self._thread.shutdown)
        self._reader.close()
        self._writer.close()


def _enter_wal_mode(connection: apsw.Connection) -> None:
    """SQLite does not wait when two processes do this to a new file at once."""
    for _ in range(100):
        with suppress(apsw.BusyError):
            connection.pragma("journal_mode", "wal")
            return
        time.sleep(0.05)
    raise apsw.BusyError("the file is locked")
