"""Values that expire, within a size bound. A name has an original, and variants made from it."""

import time
import zlib
from typing import NamedTuple

from plainpage.concurrency.shares import may_take
from plainpage.server.store.database import Fault, StoreError, Transaction
from plainpage.server.store.disposable import Disposable

ORIGINAL = ""
# The values of the column `pinned`.
_ORDINARY, _PINNED, _RENEWABLE = range(3)
# How long past its expiry, given room, a download is kept for its site to say that it is unchanged.
_RENEWABLE_SECONDS = 24 * 3600
# A process trims after writing this share of the bound, which is how far it may overshoot.
_TRIM_SHARE = 1 / 50
# A value is stored after this mark and a checksum, since neither database notices a changed byte.
_SEAL = b"crc:"


class Entry(NamedTuple):
    value: bytes
    expires: float


class Cache:
    """While its database is out of use, it has nothing and keeps nothing."""

    def __init__(self, database: Disposable, max_bytes: int) -> None:
        self._database = database
        # Pinned values cannot be evicted, so they have a half of their own.
        self._half = max_bytes // 2
        self._written = 0

    async def get(self, name: str, variant: str = ORIGINAL) -> Entry | None:
        """It may have expired."""
        sql = "SELECT value, expires FROM cache WHERE name = $1 AND variant = $2"
        rows = await self._database.read(sql, name, variant)
        if not rows:
            return None
        stored, expires = rows[0]
        value = _unseal(name, variant, stored)
        if value is None or not isinstance(expires, float):
            self._database.report(StoreError(Fault.DAMAGED, "A value fails its checksum."))
            return None
        return Entry(value, expires)

    async def put(
        self,
        name: str,
        expires: float,
        original: bytes,
        variants: dict[str, bytes],
        *,
        is_new: bool,
        is_renewable: bool,
    ) -> None:
        """Store an original and variants of it, and unlock it. A new one removes older variants."""
        kind = _RENEWABLE if is_renewable else _ORDINARY
        values = {ORIGINAL: original, **variants}
        await self._write(_put(name, kind, expires, values, is_new), values)

    async def add_variants(self, name: str, expires: float, variants: dict[str, bytes]) -> None:
        """Only if the original still expires at that time. Either way, it is unlocked."""
        await self._write(_add_variants(name, expires, variants), variants)

    async def _write(self, writing: Transaction[None], values: dict[str, bytes]) -> None:
        await self._database.run(writing)
        self._written += sum(map(len, values.values()))
        if self._written > self._half * _TRIM_SHARE:
            await self.trim()

    async def forget(self, name: str) -> None:
        await self._database.run(_forget(name))

    async def pin(self, name: str, value: bytes, expires: float, most: int | None = None) -> bool:
        """Keep a value until it expires. False if there is no room, or its owner would pass `most`."""
        entry = Entry(_seal(name, ORIGINAL, value), expires)
        return bool(await self._database.run(_pin(name, entry, self._half, most)))

    async def renew(self, name: str, until: float) -> bool:
        """Keep a pinned value at least that long. False if it has gone already."""
        sql, now = "SELECT expires FROM cache WHERE name = $1 AND expires > $2", time.time()
        if not (rows := await self._database.read(sql, name, now)):
            self._database.raise_if_out_of_reach()
        elif rows[0][0] < until:
            # A little longer than asked, since an update may rewrite the whole value.
            await self._database.run(_extend(name, until + (until - now) / 10))
        return bool(rows)

    async def try_lock(self, name: str, seconds: float) -> bool:
        """Take the lock on `name` across processes. Always succeeds while the cache is down."""
        return await self._database.run(_lock(name, seconds)) is not False

    async def unlock(self, name: str) -> None:
        await self._database.run(_unlock(name))

    async def trim(self) -> None:
        self._written = 0
        await self._database.run(_trim(self._half))


def _head(name: str, variant: str, value: bytes) -> bytes:
    """The name counts too: a damaged index can lead to another page's row."""
    return _SEAL + zlib.crc32(value, zlib.crc32(f"{name} {variant}".encode())).to_bytes(4)


def _seal(name: str, variant: str, value: bytes) -> bytes:
    return _head(name, variant, value) + value


def _unseal(name: str, variant: str, stored: object) -> bytes | None:
    if not isinstance(stored, bytes):
        return None
    value = stored[len(_SEAL) + 4 :]
    return value if stored.startswith(_head(name, variant, value)) else None


_UPSERT = (
    "INSERT INTO cache VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (name, variant)"
    " DO UPDATE SET pinned = $3, expires = $4, size = $5, value = $6"
)


def _put(
    name: str, kind: int, expires: float, values: dict[str, bytes], is_new: bool
) -> Transaction[None]:
    # The original's row first, in every transaction, so that none can deadlock.
    for variant, value in values.items():
        yield _UPSERT, name, variant, kind, expires, len(value), _seal(name, variant, value)
        if variant == ORIGINAL and is_new:
            yield "DELETE FROM cache WHERE name = $1 AND variant <> $2", name, ORIGINAL
    yield from _unlock(name)


def _add_variants(name: str, expires: float, variants: dict[str, bytes]) -> Transaction[None]:
    sql = "SELECT pinned FROM cache WHERE name = $1 AND variant = $2 AND expires = $3 FOR UPDATE"
    rows = yield sql, name, ORIGINAL, expires
    yield from _put(name, rows[0][0], expires, variants, False) if rows else _unlock(name)


def _forget(name: str) -> Transaction[None]:
    yield "DELETE FROM cache WHERE name = $1", name
    yield from _unlock(name)


def _pin(name: str, entry: Entry, room: int, most: int | None) -> Transaction[bool]:
    """A name begins with its owner and a space."""
    total = "SELECT coalesce(sum(size), 0) FROM cache WHERE pinned = 1 AND expires > $1"
    ((used,),) = yield total, time.time()
    left = room - int(used) - len(entry.value)
    # While there is room for a key that holds all of it, nobody's own part needs adding up.
    if (most or not may_take(used, left)) and not (
        yield "SELECT 1 FROM cache WHERE name = $1", name
    ):
        ((held,),) = yield f"{total} AND name LIKE $2", time.time(), f"{name.split()[0]} %"
        if not may_take(held, left) or (most and held + len(entry.value) > most):
            return False
    values = name, ORIGINAL, _PINNED, entry.expires, len(entry.value), entry.value
    yield _UPSERT + " WHERE cache.expires < $4", *values
    return True


def _extend(name: str, expires: float) -> Transaction[None]:
    yield "UPDATE cache SET expires = $2 WHERE name = $1 AND expires < $2", name, expires


def _lock(name: str, seconds: float) -> Transaction[bool]:
    now = time.time()
    rows = yield (
        "INSERT INTO claims VALUES ($1, $2) ON CONFLICT (name)"
        " DO UPDATE SET expires = $2 WHERE claims.expires < $3 RETURNING 1",
        *(name, now + seconds, now),
    )
    return bool(rows)


def _unlock(name: str) -> Transaction[None]:
    yield "DELETE FROM claims WHERE name = $1", name


def _trim(room: int) -> Transaction[None]:
    """Drop what has expired, then the oldest until the rest fits."""
    now = time.time()
    overflow = yield (
        """SELECT expires FROM (
            SELECT expires, sum(size) OVER (ORDER BY expires DESC) AS newer FROM cache WHERE pinned <> 1
        ) AS ages WHERE newer > $1 ORDER BY expires DESC LIMIT 1""",
        room,
    )
    # Skipping rows that others hold means that trimming can never deadlock with them.
    delete = (
        "DELETE FROM cache WHERE (name, variant) IN (SELECT name, variant FROM cache"
        " WHERE pinned = $1 AND expires <= $2 FOR UPDATE SKIP LOCKED)"
    )
    crowded_out = overflow[0][0] if overflow else 0
    yield delete, _ORDINARY, max(now, crowded_out)
    yield delete, _RENEWABLE, max(now - _RENEWABLE_SECONDS, crowded_out)
    yield delete, _PINNED, now
    yield "DELETE FROM claims WHERE expires < $1", now
