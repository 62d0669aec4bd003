"""API keys and their fields. Only a key's hash is stored; it is random enough to need no salt."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic_core import PydanticCustomError

from plainpage.model.errors import Code, Error
from plainpage.model.rules import Domains, normal_domain
from plainpage.server.store import credits
from plainpage.server.store.database import LOCK_SCHEMA, Database, Rows, Transaction
from plainpage.server.store.jobs import Status, delete_expired

KEYLESS_ID = 0
_POLICY = ("domains", "rate_second", "rate_minute", "expires", "monthly_credits")
_PREFIX_CHARS = 11
MAX_CREDITS = 10**12
_MAX_NAME_CHARS = 100
_MAX_DOMAINS = 1000
_MAX_RATE = 10**9
_LAST_SECOND = 253_402_300_799  # of the year 9999

Reference = int | str
"""A key's id; or its name, prefix or secret."""


class Key(NamedTuple):
    id: int
    prefix: str
    name: str
    granted: int | None
    balance: int | None
    """Both are None for an unlimited key."""
    created: int
    revoked: int | None
    domains: Domains | None
    rate_second: int | None
    rate_minute: int | None
    expires: int | None
    monthly_credits: int | None

    @property
    def state(self) -> str:
        if self.revoked is not None:
            return "revoked"
        return "expired" if self.expires is not None and self.expires <= time.time() else "active"


_SELECT = f"SELECT {', '.join(Key._fields)} FROM keys"
_DOMAINS = Key._fields.index("domains")


def _key(row: Sequence[Any]) -> Key:
    key, entries = Key(*row), row[_DOMAINS]
    return key if entries is None else key._replace(domains=Domains(entries))


def hash_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create(name: str, credits: int | None = None, **policy: Any) -> Transaction[str]:
    """Returns the secret, which cannot be had again."""
    yield from _reserve(name)
    secret = f"pp_{secrets.token_hex(24)}"
    sql = """INSERT INTO keys (id, hash, prefix, name, granted, balance, created)
        VALUES ((SELECT max(id) + 1 FROM keys), $1, $2, $3, $4, $4, $5) RETURNING id"""
    prefix, now = secret[:_PREFIX_CHARS], int(time.time())
    ((key_id,),) = yield sql, hash_of(secret), prefix, name, credits, now
    yield from _set_policy(key_id, policy)
    return secret


def change(reference: Reference, changes: dict[str, Any]) -> Transaction[Key]:
    """Set the name, the balance as `credits`, or parts of the policy. None lifts a limit."""
    key = yield from _lock(reference)
    if changes.get("name", key.name) != key.name:
        yield from _reserve(changes["name"])
        yield "UPDATE keys SET name = $2 WHERE id = $1", key.id, changes["name"]
    if "credits" in changes:
        sql = f"UPDATE keys SET balance = $2, granted = $2 + ({credits.USED}) WHERE id = $1"
        yield sql, key.id, changes["credits"]
    yield from _set_policy(key.id, changes)
    changed = yield from _lock(key.id)
    if changed.domains != key.domains:
        # Its running jobs lose their leases, so they store no page that was read under the old
        # list, and carry on under the new one.
        sql = "UPDATE jobs SET holder = NULL, lease_until = 0 WHERE key_id = $1 AND status = $2"
        yield sql, key.id, Status.RUNNING
    return changed


def _reserve(name: str) -> Transaction[None]:
    yield (LOCK_SCHEMA,)
    if (yield "SELECT 1 FROM keys WHERE name = $1 AND revoked IS NULL", name):
        raise Error(Code.INVALID_PARAM, f"There already is a key named {name!r}.")


def _set_policy(key_id: int, policy: dict[str, Any]) -> Transaction[None]:
    for name in _POLICY:
        if name in policy:
            value = " ".join(policy[name]) if isinstance(policy[name], list) else policy[name]
            yield f"UPDATE keys SET {name} = $2 WHERE id = $1", key_id, value


def top_up(reference: Reference, credits: int) -> Transaction[Key]:
    key = yield from _lock(reference)
    if key.balance is None:
        raise Error(Code.INVALID_PARAM, f"The key {key.name!r} is unlimited: it needs no credits.")
    sql = "UPDATE keys SET granted = granted + $2, balance = balance + $2 WHERE id = $1"
    yield sql, key.id, credits
    return (yield from _lock(key.id))


async def revoke(database: Database, reference: Reference) -> Key:
    """Its jobs go. Its row stays, for its usage, and so that the server does not turn keyless."""
    key = await database.run(_revoke(reference))
    await delete_expired(database)
    return key


def _revoke(reference: Reference) -> Transaction[Key]:
    key, now = (yield from _lock(reference)), int(time.time())
    yield "UPDATE keys SET revoked = $2 WHERE id = $1", key.id, now
    yield "UPDATE jobs SET expires = 0, holder = NULL WHERE key_id = $1", key.id
    return key._replace(revoked=now)


def _lock(reference: Reference) -> Transaction[Key]:
    sql, *values = _search(reference)
    key = _only((yield f"{sql} FOR UPDATE", *values), reference)
    if key.revoked is not None:
        raise Error(Code.NOT_FOUND, f"The key {key.name!r} was revoked.")
    return key


async def find(database: Database, reference: Reference) -> Key:
    """It may have been revoked."""
    return _only(await database.read(*_search(reference)), reference)


def _search(reference: Reference) -> tuple[Any, ...]:
    if isinstance(reference, int):
        return f"{_SELECT} WHERE id > 0 AND id = $1", reference
    sql = f"{_SELECT} WHERE id > 0 AND (name = $1 OR prefix = $1 OR hash = $2)"
    return sql, reference if reference.isprintable() else "", hash_of(reference)


def _only(rows: Rows, reference: Reference) -> Key:
    """A name may have been used again after its key was revoked."""
    found = [_key(row) for row in rows]
    found = [key for key in found if key.revoked is None] or found
    if len(found) == 1:
        return found[0]
    if isinstance(reference, int):
        raise Error(Code.NOT_FOUND, "No key has that id.")
    problem = "Several keys have" if found else "No key has"
    raise Error(Code.NOT_FOUND, f"{problem} that name or prefix. See: plainpage keys list")


async def every_key(database: Database) -> list[Key]:
    return [_key(row) for row in await database.read(f"{_SELECT} WHERE id > 0 ORDER BY id")]


def policy_of(key: Key) -> dict[str, Any]:
    """As JSON shows it."""
    domains = None if key.domains is None else key.domains.entries.split()
    return {name: getattr(key, name) for name in _POLICY} | {"domains": domains}


async def describe(database: Database, key: Key) -> dict[str, Any]:
    used = await credits.used_this_month(database, key.id)
    return key._asdict() | policy_of(key) | {"used_this_month": used, "state": key.state}


async def any_created(database: Database) -> bool:
    return bool(await database.read("SELECT 1 FROM keys WHERE id > 0 LIMIT 1"))


async def by_secret(database: Database, secret: str | None) -> Key:
    """The active key with this secret; for None, the keyless server's stand-in."""
    hashed = "" if secret is None else hash_of(secret)
    return _active(await database.read(f"{_SELECT} WHERE hash = $1", hashed))


async def by_id(database: Database, key_id: int) -> Key:
    """The active key with this id."""
    return _active(await database.read(f"{_SELECT} WHERE id = $1", key_id))


def _active(rows: Rows) -> Key:
    key = _key(rows[0]) if rows else None
    if key is None or key.state != "active":
        raise credits.inactive(key.expires if key and key.state == "expired" else None)
    return key


def _problem(text: str) -> PydanticCustomError:
    return PydanticCustomError("invalid", "{text}", {"text": text})


def _printable(name: str) -> str:
    if not (name.strip() and name.isprintable() and len(name) <= _MAX_NAME_CHARS):
        raise _problem(f"it must be 1 to {_MAX_NAME_CHARS} printable characters")
    return name


def _normal(domains: list[str]) -> list[str]:
    try:
        return list(dict.fromkeys(map(normal_domain, domains)))
    except ValueError as problem:
        raise _problem(str(problem)) from None


def _seconds(moment: Any) -> Any:
    if not isinstance(moment, str):
        return moment
    with suppress(ValueError, OverflowError):
        parsed = datetime.fromisoformat(moment)
        return int(parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp())
    raise _problem("it must be a date or time such as 2027-01-31 or 2027-01-31T18:00:00Z")


_Name = Annotated[str, AfterValidator(_printable)]
_Credits = Annotated[int, Field(ge=0, le=MAX_CREDITS)]
_Rate = Annotated[int, Field(ge=1, le=_MAX_RATE)]
_Domains = Annotated[list[str], Field(max_length=_MAX_DOMAINS), AfterValidator(_normal)]
_Moment = Annotated[
    int, Field(ge=0, le=_LAST_SECOND), BeforeValidator(_seconds, json_schema_input_type=int | str)
]


class _Fields(BaseModel):
    # The command line and the admin API share these checks.
    # A misspelt limit must not give a key that has none.
    model_config = ConfigDict(extra="forbid", strict=True)

    credits: _Credits | None = Field(None, description="The balance. Null is unlimited.")
    domains: _Domains | None = Field(
        None, description="The only sites that it may read, with their subdomains. Null is any."
    )
    rate_second: _Rate | None = Field(None, description="Requests a second. Null is the server's.")
    rate_minute: _Rate | None = Field(None, description="Requests a minute. Null is the server's.")
    expires: _Moment | None = Field(
        None, description="When it stops working: ISO 8601, or Unix seconds. Null is never."
    )
    monthly_credits: _Credits | None = Field(
        None, description="The most that it may spend in a UTC month. Null is no limit."
    )


class NewKey(_Fields):
    name: _Name = Field(description="No other key that is not revoked may have it.")


class KeyChanges(_Fields):
    """A field that is left out stays as it is."""

    name: _Name = Field("", description="A new name.")
