"""Values that expire, in a database that is thrown away when it is damaged or the disk is full."""

import asyncio
import os
import time
import zlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from plainpage.concurrency.shares import may_take
from plainpage.concurrency.tasks import Tasks
from plainpage.model.errors import Error
from plainpage.server.health import Health
from plainpage.server.store import database, schema
from plainpage.server.store.database import Fault, Result, Rows, StoreError, Transaction, in_turn

ORIGINAL = ""
_Variants = dict[str, bytes]
_CHECK_SECONDS = 1
_LOST = (Fault.DAMAGED, Fault.MISSING, Fault.FULL)
# After a full disk, the cache starts again only when it can write this much.
_TRIAL_BYTES = 1024 * 1024
# The values of the column `pinned`.
_ORDINARY, _PINNED, _RENEWABLE = range(3)
# How long past its expiry, given room, a download is kept for its site to say that it is unchanged.
_RENEWABLE_SECONDS = 24 * 3600
# A process trims after writing this share of the bound, which is how far it may overshoot.
_TRIM_SHARE = 1 / 50
_CHECKSUM_BYTES = 4
_UPSERT = """INSERT INTO cache VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (name, variant)
    DO UPDATE SET pinned = $3, expires = $4, size = $5, value = $6"""
_LOCK = """INSERT INTO claims VALUES ($1, $2) ON CONFLICT (name)
    DO UPDATE SET expires = $2 WHERE claims.expires < $3 RETURNING 1"""
_UNLOCK = "DELETE FROM claims WHERE name = $1"


class Disposable:
    """While it is out of use, a transaction gives None and a read gives no rows.

    It opens when first used, so commands that need only the records never touch it.
    """

    def __init__(self, backend: database.Backend) -> None:
        self.health = Health("cache")
        self._backend = backend
        self._opened_at: float | None = None
        """Tells one cache from its replacement. None while there is none to use."""
        self._failure: StoreError | None = None
        self._tasks, self._mending = Tasks(), asyncio.Lock()
        self._opening: asyncio.Task[None] | None = None
        """Opens the cache for the first time, or replaces it. Both are worth waiting for."""

    async def run(self, transaction: Transaction[Result]) -> Result | None:
        return await self._attempt(lambda: self._backend.run(transaction))

    async def read(self, sql: str, *values: object) -> Rows:
        return await self._attempt(lambda: self._backend.read(sql, *values)) or []

    async def _attempt(self, use: Callable[[], Awaitable[Result]]) -> Result | None:
        if self._opening is None:
            self._opening = self._tasks.start(self._mend())
            _ = self._tasks.start(self._keep_checking())
        if not self._opening.done():
            await asyncio.wait([self._opening])
        if (opened_at := self._opened_at) is None or self._failure:
            return None
        try:
            return await use()
        except StoreError as failure:
            if failure.fault is None:
                raise
            if opened_at == self._opened_at:  # or it is the failure of a cache that has gone
                self.report(failure)
            return None

    def report(self, failure: StoreError) -> None:
        """Take the database out of use, and have it mended."""
        if self._failure is None:
            self._failure = failure
            task = self._tasks.start(self._mend())
            if failure.fault in _LOST:
                self._opening = task

    def raise_if_out_of_reach(self) -> None:
        """For a caller who must not take a value for gone when it may only be out of reach."""
        if self._failure and self._failure.fault not in _LOST:
            raise StoreError(self._failure.fault, self._failure.cause)

    async def give_up_space(self, failure: StoreError) -> None:
        async with self._mending:
            await self._put_aside(failure)

    async def close(self) -> None:
        self._opened_at = None  # first, so that work which fails meanwhile starts no mending
        await self._tasks.cancel()
        await self._backend.close()

    async def _keep_checking(self) -> None:
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            await self._mend()

    async def _mend(self) -> None:
        async with self._mending:
            # Once to remove what is damaged, and again if another process got there first.
            for _ in range(3):
                try:
                    await self._check_or_open()
                except StoreError as failure:
                    await self._put_aside(failure)
                except Exception as failure:  # whatever it is, the checks must go on
                    await self._put_aside(StoreError(None, repr(failure)))
                if self.health.problem not in (Fault.DAMAGED, Fault.MISSING):
                    break

    async def _check_or_open(self) -> None:
        self._backend.check()  # first, since a file that another process removed looks damaged
        if self._opened_at is None:
            await self._backend.open(_prepare(was_full=self.health.problem == Fault.FULL))
            self._opened_at, self._failure = time.monotonic(), None
            self.health.report(None)
        elif self._failure:
            raise self._failure

    async def _put_aside(self, failure: StoreError) -> None:
        self._opened_at, self._failure = None, failure
        self.health.report(failure.fault or Fault.UNREACHABLE, failure.cause)
        await self._backend.close()
        if failure.fault in _LOST:
            with suppress(StoreError):  # the next attempt to open it will say so
                await self._backend.discard()


def _prepare(was_full: bool) -> Transaction[None]:
    """Make the tables, and find out now whether every one is there and can be written."""
    try:
        yield from schema.migrate(schema.CACHE, schema.CACHE_VERSION_TABLE)
    except Error:
        raise StoreError(Fault.DAMAGED, "Its format number is unknown.") from None
    for table in schema.CACHE_TABLES:
        yield (f"DELETE FROM {table} WHERE 1 = 0",)
    yield from database.try_writing(schema.CACHE_VERSION_TABLE)
    if was_full:
        yield ("CREATE UNLOGGED TABLE cache_trial (filler BYTEA)",)
        yield "INSERT INTO cache_trial VALUES ($1)", os.urandom(_TRIAL_BYTES)
        yield ("DROP TABLE cache_trial",)


class Entry(NamedTuple):
    value: bytes
    expires: float


class Cache:
    """A name has an original, and variants made from it. All of them stay within a size bound."""

    def __init__(self, tables: Disposable, max_bytes: int) -> None:
        self._database = tables
        # Pinned values cannot be evicted, so they have a half of their own.
        self._half = max_bytes // 2
        self._written = 0

    async def get(self, name: str, variant: str = ORIGINAL) -> Entry | None:
        """It may have expired."""
        sql = "SELECT value, expires FROM cache WHERE name = $1 AND variant = $2"
        for stored, expires in await self._database.read(sql, name, variant):
            if isinstance(stored, bytes) and isinstance(expires, float):
                value = stored[_CHECKSUM_BYTES:]
                if stored.startswith(_checksum(name, variant, value)):
                    return Entry(value, expires)
            self._database.report(StoreError(Fault.DAMAGED, "A value fails its checksum."))
        return None

    async def put(
        self, name: str, original: Entry, variants: _Variants | None, *, is_renewable: bool
    ) -> None:
        """Store an original, and unlock it. Unless they are None, `variants` replace the old."""
        kind = _RENEWABLE if is_renewable else _ORDINARY

        def put() -> Transaction[None]:
            # The original's row first, in every transaction, so that none can deadlock.
            yield _UPSERT, *_row(name, ORIGINAL, kind, *original)
            if variants is not None:
                yield "DELETE FROM cache WHERE name = $1 AND variant <> $2", name, ORIGINAL
            yield from _put_variants(name, kind, variants or {}, original.expires)

        await self._write(put(), original.value, *(variants or {}).values())

    async def add_variants(self, name: str, expires: float, variants: _Variants) -> None:
        """Only if the original still expires at that time. Either way, it is unlocked."""

        def add() -> Transaction[None]:
            sql = "SELECT pinned FROM cache WHERE name = $1 AND variant = $2 AND expires = $3"
            if rows := (yield f"{sql} FOR UPDATE", name, ORIGINAL, expires):
                yield from _put_variants(name, rows[0][0], variants, expires)
            else:
                yield _UNLOCK, name

        await self._write(add(), *variants.values())

    async def _write(self, writing: Transaction[None], *values: bytes) -> None:
        await self._database.run(writing)
        self._written += sum(map(len, values))
        if self._written > self._half * _TRIM_SHARE:
            await self.trim()

    async def forget(self, name: str) -> None:
        forgetting = "DELETE FROM cache WHERE name = $1", name
        await self._database.run(in_turn(forgetting, (_UNLOCK, name)))

    async def pin(self, name: str, value: bytes, expires: float, most: int | None = None) -> bool:
        """Keep a value until it expires. False if there is no room, or its owner would pass `most`.

        The name begins with its owner and a space.
        """

        def pin() -> Transaction[bool]:
            total = "SELECT coalesce(sum(size), 0) FROM cache WHERE pinned = 1 AND expires > $1"
            ((used,),) = yield total, time.time()
            left = self._half - int(used) - len(value)
            # While there is room for a key that holds all of it, nobody's own part needs adding up.
            is_limited = most or not may_take(used, left)
            if is_limited and not (yield "SELECT 1 FROM cache WHERE name = $1", name):
                ((held,),) = yield f"{total} AND name LIKE $2", time.time(), f"{name.split()[0]} %"
                if not may_take(held, left) or (most and held + len(value) > most):
                    return False
            row = _row(name, ORIGINAL, _PINNED, value, expires)
            yield f"{_UPSERT} WHERE cache.expires < $4", *row
            return True

        return bool(await self._database.run(pin()))

    async def renew(self, name: str, until: float) -> bool:
        """Keep a pinned value at least that long. False if it has gone already."""
        sql, now = "SELECT expires FROM cache WHERE name = $1 AND expires > $2", time.time()
        if not (rows := await self._database.read(sql, name, now)):
            self._database.raise_if_out_of_reach()
        elif rows[0][0] < until:
            # A little longer than asked, since an update may rewrite the whole value.
            sql = "UPDATE cache SET expires = $2 WHERE name = $1 AND expires < $2"
            await self._database.run(in_turn((sql, name, until + (until - now) / 10)))
        return bool(rows)

    async def try_lock(self, name: str, seconds: float) -> bool:
        """Take the lock on `name` across processes. Always succeeds while the cache is down."""
        rows = await self._database.run(in_turn((_LOCK, name, time.time() + seconds, time.time())))
        return rows is None or bool(rows)

    async def unlock(self, name: str) -> None:
        await self._database.run(in_turn((_UNLOCK, name)))

    async def trim(self) -> None:
        self._written = 0
        await self._database.run(_trim(self._half, time.time()))


def _checksum(name: str, variant: str, value: bytes) -> bytes:
    """Neither database notices a changed byte, and a damaged index can lead to another name's row."""
    return zlib.crc32(value, zlib.crc32(f"{name} {variant}".encode())).to_bytes(_CHECKSUM_BYTES)


def _row(name: str, variant: str, kind: int, value: bytes, expires: float) -> tuple[object, ...]:
    return name, variant, kind, expires, len(value), _checksum(name, variant, value) + value


def _put_variants(name: str, kind: int, values: _Variants, expires: float) -> Transaction[None]:
    for variant, value in values.items():
        yield _UPSERT, *_row(name, variant, kind, value, expires)
    yield _UNLOCK, name


def _trim(room: int, now: float) -> Transaction[None]:
    """Drop what has expired, then the oldest until the rest fits."""
    newest_over = """SELECT expires FROM (
        SELECT expires, sum(size) OVER (ORDER BY expires DESC) AS newer FROM cache WHERE pinned <> 1
    ) AS ages WHERE newer > $1 ORDER BY expires DESC LIMIT 1"""
    crowded_out = rows[0][0] if (rows := (yield newest_over, room)) else 0
    # Skipping rows that others hold means that trimming can never deadlock with them.
    delete = """DELETE FROM cache WHERE (name, variant) IN (
        SELECT name, variant FROM cache WHERE pinned = $1 AND expires <= $2 FOR UPDATE SKIP LOCKED)"""
    yield delete, _ORDINARY, max(now, crowded_out)
    yield delete, _RENEWABLE, max(now - _RENEWABLE_SECONDS, crowded_out)
    yield delete, _PINNED, now
    yield "DELETE FROM claims WHERE expires < $1", now
