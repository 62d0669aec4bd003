"""Values that expire, within a size bound. A name has an original, and variants made from it."""

import time
from typing import NamedTuple

from plainpage.store.database import Database, Transaction

ORIGINAL = ""
# A process trims after writing this share of the bound, which is how far it may overshoot.
_TRIM_SHARE = 1 / 50


class Entry(NamedTuple):
    value: bytes
    expires: float


class Cache:
    def __init__(self, database: Database, max_bytes: int) -> None:
        self._database = database
        # Pinned values cannot be evicted, so they have a half of their own.
        self._half = max_bytes // 2
        self._written = 0

    async def get(self, name: str, variant: str = ORIGINAL) -> Entry | None:
        sql = "SELECT value, expires FROM cache WHERE name = $1 AND variant = $2 AND expires > $3"
        rows = await self._database.read(sql, name, variant, time.time())
        return Entry(*rows[0]) if rows else None

    async def put(self, name: str, entry: Entry) -> None:
        """Store an original, in place of the one before and all its variants. Ends any claim."""
        await self._database.run(_put(name, entry))
        await self._count(entry)

    async def put_variant(self, name: str, variant: str, entry: Entry) -> None:
        """Does nothing unless the original still has the expiry that `entry` has."""
        await self._database.run(_put_variant(name, variant, entry))
        await self._count(entry)

    async def forget(self, name: str) -> None:
        await self._database.run(_forget(name))

    async def pin(self, name: str, entry: Entry) -> bool:
        """Keep a value until it expires, come what may. False if there is no room."""
        return await self._database.run(_pin(name, entry, self._half))

    async def claim(self, name: str, seconds: float) -> bool:
        """True for one caller at a time, across all processes."""
        return await self._database.run(_claim(name, seconds))

    async def release(self, name: str) -> None:
        await self._database.run(_release(name))

    async def trim(self) -> None:
        self._written = 0
        await self._database.run(_trim(self._half))

    async def _count(self, entry: Entry) -> None:
        self._written += len(entry.value)
        if self._written > self._half * _TRIM_SHARE:
            await self.trim()


_UPSERT = " ON CONFLICT (name, variant) DO UPDATE SET expires = $3, size = $4, value = $5"


def _put(name: str, entry: Entry) -> Transaction[None]:
    values = name, ORIGINAL, entry.expires, len(entry.value), entry.value
    yield "INSERT INTO cache VALUES ($1, $2, 0, $3, $4, $5)" + _UPSERT, *values
    yield "DELETE FROM cache WHERE name = $1 AND variant <> $2", name, ORIGINAL
    yield from _release(name)


def _put_variant(name: str, variant: str, entry: Entry) -> Transaction[None]:
    current = "SELECT 1 FROM cache WHERE name = $1 AND variant = $2 AND expires = $3 FOR UPDATE"
    if (yield current, name, ORIGINAL, entry.expires):
        values = name, variant, entry.expires, len(entry.value), entry.value
        yield "INSERT INTO cache VALUES ($1, $2, 0, $3, $4, $5)" + _UPSERT, *values


def _forget(name: str) -> Transaction[None]:
    yield "DELETE FROM cache WHERE name = $1", name


def _pin(name: str, entry: Entry, room: int) -> Transaction[bool]:
    others = "SELECT coalesce(sum(size), 0) FROM cache WHERE pinned = 1 AND expires > $1"
    ((used,),) = yield others, time.time()
    is_new = not (yield "SELECT 1 FROM cache WHERE name = $1", name)
    if is_new and used + len(entry.value) > room:
        return False
    values = name, ORIGINAL, entry.expires, len(entry.value), entry.value
    yield (
        "INSERT INTO cache VALUES ($1, $2, 1, $3, $4, $5)" + _UPSERT + " WHERE cache.expires < $3",
        *values,
    )
    return True


def _claim(name: str, seconds: float) -> Transaction[bool]:
    now = time.time()
    rows = yield (
        "INSERT INTO claims VALUES ($1, $2) ON CONFLICT (name)"
        " DO UPDATE SET expires = $2 WHERE claims.expires < $3 RETURNING 1",
        *(name, now + seconds, now),
    )
    return bool(rows)


def _release(name: str) -> Transaction[None]:
    yield "DELETE FROM claims WHERE name = $1", name


def _trim(room: int) -> Transaction[None]:
    """Drop what has expired, then the oldest until the rest fits."""
    now = time.time()
    overflow = yield (
        """SELECT expires FROM (
            SELECT expires, sum(size) OVER (ORDER BY expires DESC) AS newer FROM cache WHERE pinned = 0
        ) AS ages WHERE newer > $1 ORDER BY expires DESC LIMIT 1""",
        room,
    )
    # Skipping rows that others hold means that trimming can never deadlock with them.
    delete = (
        "DELETE FROM cache WHERE (name, variant) IN (SELECT name, variant FROM cache"
        " WHERE pinned = $1 AND expires <= $2 FOR UPDATE SKIP LOCKED)"
    )
    yield delete, 0, max(now, overflow[0][0]) if overflow else now
    yield delete, 1, now
    yield "DELETE FROM claims WHERE expires < $1", now
