"""API keys. Only a key's hash is stored; it is random enough to need no salt."""

import hashlib
import secrets
import time
from typing import NamedTuple

from plainpage.errors import Code, Error
from plainpage.store.database import LOCK_SCHEMA, Database, Transaction

KEYLESS_ID = 0
_PREFIX_CHARS = 11
_COLUMNS = "id, prefix, name, granted, balance, created, revoked"


class Key(NamedTuple):
    id: int
    prefix: str
    name: str
    granted: int | None
    balance: int | None
    """Both are None for an unlimited key."""
    created: int
    revoked: int | None


def hash_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create(name: str, credits: int | None) -> Transaction[str]:
    """Returns the secret, which cannot be had again."""
    yield (LOCK_SCHEMA,)
    if (yield "SELECT 1 FROM keys WHERE name = $1 AND revoked IS NULL", name):
        raise Error(Code.INVALID_PARAM, f"There already is a key named {name!r}.")
    secret = f"pp_{secrets.token_hex(24)}"
    yield (
        "INSERT INTO keys (id, hash, prefix, name, granted, balance, created)"
        " VALUES ((SELECT max(id) + 1 FROM keys), $1, $2, $3, $4, $4, $5)",
        *(hash_of(secret), secret[:_PREFIX_CHARS], name, credits, int(time.time())),
    )
    return secret


def top_up(reference: str, credits: int) -> Transaction[int]:
    key = yield from _referred_to(reference)
    if key.balance is None:
        raise Error(Code.INVALID_PARAM, f"The key {key.name!r} is unlimited: it needs no credits.")
    yield (
        "UPDATE keys SET granted = granted + $2, balance = balance + $2 WHERE id = $1",
        key.id,
        credits,
    )
    return key.balance + credits


def revoke(reference: str) -> Transaction[Key]:
    """The row stays: its usage is still history, and the server must not turn keyless again."""
    key = yield from _referred_to(reference)
    yield "UPDATE keys SET revoked = $2 WHERE id = $1", key.id, int(time.time())
    return key


def _referred_to(reference: str) -> Transaction[Key]:
    rows = yield (
        f"SELECT {_COLUMNS} FROM keys WHERE id > 0 AND revoked IS NULL"
        " AND (name = $1 OR prefix = $1 OR hash = $2) FOR UPDATE",
        *(reference, hash_of(reference)),
    )
    if len(rows) != 1:
        problem = "Several active keys have" if rows else "No active key has"
        raise Error(Code.NOT_FOUND, f"{problem} that name or prefix. See: plainpage keys list")
    return Key(*rows[0])


async def every_key(database: Database) -> list[Key]:
    rows = await database.read(f"SELECT {_COLUMNS} FROM keys WHERE id > 0 ORDER BY id")
    return [Key(*row) for row in rows]


async def any_created(database: Database) -> bool:
    return bool(await database.read("SELECT 1 FROM keys WHERE id > 0 LIMIT 1"))


async def by_secret(database: Database, secret: str | None) -> Key | None:
    """The active key with this secret; for None, the keyless server's stand-in."""
    sql = f"SELECT {_COLUMNS} FROM keys WHERE hash = $1 AND revoked IS NULL"
    rows = await database.read(sql, "" if secret is None else hash_of(secret))
    return Key(*rows[0]) if rows else None
