"""The cache's database, which is thrown away when it is damaged or the disk is full."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from os import urandom
from typing import Protocol

from plainpage.model.errors import Error
from plainpage.server.health import Health
from plainpage.server.store import schema
from plainpage.server.store.database import (
    Backend,
    Fault,
    Result,
    Rows,
    StoreError,
    Transaction,
    try_writing,
)

VERSION_TABLE = "cache_version"
TABLES = re.findall(r"CREATE UNLOGGED TABLE (\w+)", str(schema.CACHE))
_CHECK_SECONDS = 1
_LOST = (Fault.DAMAGED, Fault.MISSING, Fault.FULL)
# After a full disk, the cache starts again only when it can write this much.
_TRIAL_BYTES = 1024 * 1024


class Place(Protocol):
    """Where a cache is kept: a file, or some tables."""

    async def open(self, preparing: Transaction[None]) -> Backend: ...

    def check(self) -> None:
        """Raise if the cache should give up its space."""

    async def discard(self) -> None:
        """Remove the cache that `open` last found, but not one that has replaced it since."""


class Disposable:
    """While it is out of use, a transaction gives None and a read gives no rows.

    It opens when first used, so commands that need only the records never touch it.
    """

    def __init__(self, place: Place) -> None:
        self.health = Health("cache")
        self._place = place
        self._database: Backend | None = None
        self._failure: StoreError | None = None
        self._keeper: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()
        self._nudge = asyncio.Event()
        # Clear while the cache is first opened or replaced, which is worth waiting for.
        self._settled = asyncio.Event()

    async def run(self, transaction: Transaction[Result]) -> Result | None:
        return await self._attempt(lambda database: database.run(transaction))

    async def read(self, sql: str, *values: object) -> Rows:
        return await self._attempt(lambda database: database.read(sql, *values)) or []

    async def _attempt(self, use: Callable[[Backend], Awaitable[Result]]) -> Result | None:
        if not self._settled.is_set():
            self._keeper = self._keeper or asyncio.create_task(self._keep())
            await self._settled.wait()
        if (database := self._database) is None or self._failure:
            return None
        try:
            return await use(database)
        except StoreError as failure:
            if failure.fault is None:
                raise
            if database is self._database:
                self.report(failure)
            return None

    def report(self, failure: StoreError) -> None:
        """Take the database out of use, and have it mended."""
        if self._failure is None:
            self._failure = failure
            self._nudge.set()
            if failure.fault in _LOST:
                self._settled.clear()

    def raise_if_out_of_reach(self) -> None:
        """For a caller who must not take a value for gone when it may only be out of reach."""
        if self._failure and self._failure.fault not in _LOST:
            raise StoreError(self._failure.fault, self._failure.cause)

    async def give_up_space(self, failure: StoreError) -> None:
        async with self._turn:
            await self._put_aside(failure)

    async def close(self) -> None:
        if self._keeper:
            self._keeper.cancel()
            await asyncio.gather(self._keeper, return_exceptions=True)
        self._settled.set()
        await self._disconnect()

    async def _keep(self) -> None:
        while True:
            self._nudge.clear()
            async with self._turn:
                await self._mend()
            self._settled.set()
            with suppress(TimeoutError):
                async with asyncio.timeout(_CHECK_SECONDS):
                    await self._nudge.wait()

    async def _mend(self) -> None:
        # Once to remove what is damaged, and again if another process got there first.
        for _ in range(3):
            try:
                await self._check_or_open()
                return
            except Exception as error:  # were this task to end, its callers would wait for ever
                failure = error if isinstance(error, StoreError) else StoreError(None, repr(error))
                await self._put_aside(failure)
                if failure.fault not in (Fault.DAMAGED, Fault.MISSING):
                    return

    async def _check_or_open(self) -> None:
        self._place.check()
        if self._database is None:
            self._database = await self._place.open(_prepare(self.health.problem == Fault.FULL))
            self._failure = None
            self.health.recover()
            return
        self._database.check()  # first, since a file that another process removed looks damaged
        if self._failure:
            raise self._failure

    async def _put_aside(self, failure: StoreError) -> None:
        self._failure = failure
        self.health.fail(failure.fault or Fault.UNREACHABLE, failure.cause)
        await self._disconnect()
        if failure.fault in _LOST:
            with suppress(StoreError):  # the next attempt to open it will say so
                await self._place.discard()

    async def _disconnect(self) -> None:
        database, self._database = self._database, None
        if database:
            await database.close()


def _prepare(was_full: bool) -> Transaction[None]:
    """Migrate, and find out now whether every table is there and can be written."""
    try:
        yield from schema.migrate(schema.CACHE, VERSION_TABLE)
    except Error:  # it seems to be of a newer format, which would have a row for each before it
        ((is_whole,),) = yield (f"SELECT count(*) = max(version) FROM {VERSION_TABLE}",)
        if not is_whole:
            raise StoreError(Fault.DAMAGED, "Its format number is wrong.") from None
        raise
    for table in TABLES:
        yield (f"DELETE FROM {table} WHERE 1 = 0",)
    yield from try_writing(VERSION_TABLE)
    if was_full:
        yield ("CREATE UNLOGGED TABLE cache_trial (filler BYTEA)",)
        yield "INSERT INTO cache_trial VALUES ($1)", urandom(_TRIAL_BYTES)
        yield ("DROP TABLE cache_trial",)
