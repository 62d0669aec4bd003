"""Transactions on either database, and what becomes of their failures.

A transaction is a generator: it yields statements and is sent their rows. So one piece of logic
runs on SQLite's thread in a single hop, and on PostgreSQL without blocking. Raising rolls it back.
Statements are PostgreSQL's; `sqlite.py` translates the few words that differ.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Generator, Sequence
from contextlib import suppress
from enum import StrEnum
from typing import Any, Protocol, TypeVar

from plainpage.concurrency.tasks import Tasks
from plainpage.model.errors import Code, Error
from plainpage.server.health import Health

Result = TypeVar("Result")
Rows = Sequence[Sequence[Any]]
Statement = tuple[Any, ...]
"""SQL, then the values of $1, $2 and so on."""
Transaction = Generator[Statement, Rows, Result]

# Makes other migrations wait. SQLite has one writer at a time anyway.
LOCK_SCHEMA = "SELECT pg_advisory_xact_lock(7170616765)"
TIMEOUT_SECONDS = 10
VERSION_TABLE = "schema_version"
# How long the outcome of a trial write stands, however often anyone asks.
_TRIAL_SECONDS = 1


class Fault(StrEnum):
    """What is wrong with a database, in words that anyone may read."""

    FULL = "The disk is full."
    DAMAGED = "The stored data is damaged."
    MISSING = "A file or table has been removed."
    READ_ONLY = "Writing is not permitted."
    UNREACHABLE = "The database cannot be opened, or does not answer."


class StoreError(Error):
    """`fault` is None if only one statement was refused. `cause` is for the operator alone."""

    def __init__(self, fault: Fault | None, cause: str) -> None:
        message = "The store is unavailable. Try again in a few seconds."
        super().__init__(Code.SERVICE_UNAVAILABLE, message, retry_after=2, hint=cause)
        self.fault, self.cause = fault, cause


class Backend(Protocol):
    """SQLite or PostgreSQL itself, without the healing that is put around it."""

    async def open(self, preparing: Transaction[None]) -> None:
        """It may be opened again after `close`, which is due even if this fails."""

    async def run(self, transaction: Transaction[Result]) -> Result: ...

    async def read(self, sql: str, *values: object) -> Rows: ...

    async def close(self) -> None: ...

    async def discard(self) -> None:
        """Remove the cache that was last opened, but not one that another process has made since."""

    async def erase_deleted(self) -> None:
        """Leave no trace in the files of what was deleted. PostgreSQL does so in its own time."""
        return

    def check(self) -> None:
        """Raise what no statement would show: a file has gone, or a cache must give up its space."""
        return

    async def make_room(self) -> None:
        """Do with less disk, if the files are ours to manage. Raises if there is still too little."""
        return


class Database:
    """The records, which are watched and given room, but never replaced.

    A trial write decides their health, so one transaction's bad luck changes nothing.
    """

    def __init__(self, backend: Backend, free_cache: Callable[[StoreError], Awaitable[None]]):
        self.health = Health("records", is_vital=True)
        self.erase_deleted = backend.erase_deleted
        self._backend, self._free_cache = backend, free_cache
        self._failure: StoreError | None = None
        self._trials = Tasks()
        self._next_trial_at = 0.0

    async def run(self, transaction: Transaction[Result]) -> Result:
        # What is written to a file that has been removed would be gone at the next start.
        if self._failure and self.health.problem == Fault.MISSING:
            raise StoreError(self._failure.fault, self._failure.cause)
        return await self._watch(self._backend.run(transaction))

    async def read(self, sql: str, *values: object) -> Rows:
        if self.health.problem:
            self._start_trial()
        return await self._watch(self._backend.read(sql, *values))

    async def check(self) -> None:
        """Bring `health` up to date."""
        if not self._trials and time.monotonic() < self._next_trial_at:
            with suppress(StoreError):  # which makes a trial due
                await self.read(f"SELECT 1 FROM {VERSION_TABLE}")
        self._start_trial()
        if self._trials:
            await asyncio.wait(self._trials)

    async def close(self) -> None:
        await self._trials.cancel()
        await self._backend.close()

    async def _watch(self, work: Awaitable[Result]) -> Result:
        try:
            return await work
        except StoreError as failure:
            if failure.fault:
                self._remember(failure)
                if not self.health.problem:
                    self._next_trial_at = 0
                self._start_trial()
            raise

    def _remember(self, failure: StoreError | None) -> None:
        """Damage does not go away, though a trial may miss the page that has it."""
        if not (self._failure and self._failure.fault is Fault.DAMAGED):
            self._failure = failure

    def _start_trial(self) -> None:
        if not self._trials and time.monotonic() >= self._next_trial_at:
            _ = self._trials.start(self._judge())

    async def _judge(self) -> None:
        try:
            await self._try(self._failure)
            self._remember(None)
        except StoreError as error:
            self._remember(error)
        if failure := self._failure:
            self.health.report(failure.fault or Fault.UNREACHABLE, failure.cause)
        else:
            self.health.report(None)
        self._next_trial_at = time.monotonic() + _TRIAL_SECONDS

    async def _try(self, last: StoreError | None) -> None:
        """Write. If the disk is full, or was at the last failure, make room for that."""
        if last and last.fault is Fault.DAMAGED:
            raise StoreError(last.fault, last.cause)
        self._backend.check()
        if not (last and last.fault is Fault.FULL):
            try:
                return await self._backend.run(_use_every_table())
            except StoreError as failure:
                if failure.fault is not Fault.FULL:
                    raise
                last = failure
        if self.health.problem != Fault.FULL:  # once is enough: it returns only if it has room
            await self._free_cache(last)
        await self._backend.make_room()
        return await self._backend.run(_use_every_table())


def in_turn(*statements: Statement) -> Transaction[Rows]:
    """A transaction of statements that do not depend on each other's rows. Returns the last's."""
    rows: Rows = []
    for statement in statements:
        rows = yield statement
    return rows


def try_writing(version_table: str) -> Transaction[None]:
    """A real write that changes nothing."""
    yield (f"INSERT INTO {version_table} VALUES (0)",)
    yield (f"DELETE FROM {version_table} WHERE version = 0",)


def _use_every_table() -> Transaction[None]:
    for table in ("keys", "usage", "jobs", "job_visits"):
        yield (f"SELECT 1 FROM {table} LIMIT 1",)
    yield from try_writing(VERSION_TABLE)
