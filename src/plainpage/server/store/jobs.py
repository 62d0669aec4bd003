"""Crawl and batch jobs, and their webhooks. One process at a time holds each, under a lease."""

import json
import time
import uuid
import zlib
from collections.abc import AsyncIterator, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from plainpage.concurrency.tasks import Timeslice
from plainpage.model.errors import Code, Error
from plainpage.server.store import credits
from plainpage.server.store.database import Database, Transaction

MAX_ACTIVE_JOBS = 100
_ROWS_AT_ONCE = 500
# Starting a job is free, so a key's room also depends on the credits that it has, or paid for jobs.
_FREE_BYTES = 8 * 1024 * 1024
_BYTES_A_CREDIT = 1024 * 1024
# What a row counts for besides its values. A job's is more than it takes, to bound their number.
_BYTES_A_JOB, _BYTES_A_VISIT = 10_000, 150
_BYTES_BETWEEN_CHECKS = 32 * 1024
_HELD = "id = $1 AND holder = $2 AND status = $3"
_WEBHOOK_IS_DUE = """FROM jobs WHERE webhook IS NOT NULL AND due <= $1 AND expires > $1
    AND (notified < visits OR status <> 'scraping')"""


class Status(StrEnum):
    RUNNING = "scraping"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Job(NamedTuple):
    id: str
    key_id: int
    request: str
    status: str
    stopped: str | None
    expires: float
    completed: int
    failed: int
    waiting: int
    credits: int
    undelivered: int
    claims: int
    holder: str | None
    """Names the lease under which it was last claimed."""

    @property
    def described(self) -> str:
        return self.request.partition("\n")[0]

    @property
    def secrets(self) -> str:
        """A second line, which only an unfinished job has."""
        return self.request.partition("\n")[2]


_COLUMNS = ", ".join(Job._fields)


class VisitRow(NamedTuple):
    url: str
    outcome: str
    reason: str | None
    step: str
    document: bytes | None


class LeaseLostError(Exception):
    """The job was cancelled, has expired, or has passed to another process."""


def create(
    key_id: int,
    described: str,
    secrets: str,
    waiting: int,
    seconds: float,
    max_bytes: int,
    webhook: str | None = None,
) -> Transaction[str]:
    request = f"{described}\n{secrets}" if secrets else described
    ((balance,),) = yield "SELECT balance FROM keys WHERE id = $1 FOR UPDATE", key_id
    if balance == 0:
        raise credits.exhausted()
    active = "SELECT count(*) FROM jobs WHERE status = $1 AND key_id = $2"
    if (yield active, Status.RUNNING, key_id)[0][0] >= MAX_ACTIVE_JOBS:
        message = f"The key already has {MAX_ACTIVE_JOBS} unfinished jobs."
        raise Error(Code.CAPACITY_EXCEEDED, message, retry_after=10)
    job_id, size = str(uuid.uuid4()), _BYTES_A_JOB + len(request) + len(webhook or "")
    yield from _check_room(key_id, size, max_bytes)
    sql = """INSERT INTO jobs (id, key_id, request, status, expires, waiting, bytes, webhook)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8)"""
    expires = time.time() + seconds
    yield sql, job_id, key_id, request, Status.RUNNING, expires, waiting, size, webhook
    return job_id


def _check_room(key_id: int, more: int, max_bytes: int) -> Transaction[None]:
    sql = """SELECT coalesce(sum(bytes), 0), coalesce(sum(credits), 0),
        (SELECT balance FROM keys WHERE id = $1) FROM jobs WHERE key_id = $1"""
    ((used, paid, balance),) = yield sql, key_id
    if balance is not None:
        max_bytes = min(max_bytes, _FREE_BYTES + _BYTES_A_CREDIT * (balance + int(paid)))
    if used + more > max_bytes:
        problem = f"The key's jobs have no room for more: they may take up {max_bytes:,} bytes."
        message = f"{problem} Room comes back as they expire."
        raise Error(Code.CAPACITY_EXCEEDED, message, retry_after=60)


def _claimable(except_keys: Sequence[int]) -> str:
    others = f" AND key_id NOT IN ({', '.join(map(str, except_keys))})" if except_keys else ""
    return f"FROM jobs AS job WHERE status = $1 AND lease_until < $2 AND expires > $2{others}"


async def any_claimable(database: Database, except_keys: Sequence[int] = ()) -> bool:
    sql = f"SELECT 1 {_claimable(except_keys)} LIMIT 1"
    return bool(await database.read(sql, Status.RUNNING, time.time()))


def claim(seconds: float, except_keys: Sequence[int] = ()) -> Transaction[Job | None]:
    """The oldest job of the key that has fewest running."""
    now, holder = time.time(), uuid.uuid4().hex
    running = "SELECT count(*) FROM jobs WHERE status = $1 AND lease_until >= $2"
    sql = f"""UPDATE jobs SET holder = $3, lease_until = $4, claims = claims + 1 WHERE id = (
        SELECT id {_claimable(except_keys)} ORDER BY ({running} AND key_id = job.key_id), expires
        LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING {_COLUMNS}"""
    rows = yield sql, Status.RUNNING, now, holder, now + seconds
    return Job(*rows[0]) if rows else None


def renew(job: Job, seconds: float) -> Transaction[None]:
    """With 0 seconds, hands the job back."""
    sql = f"UPDATE jobs SET lease_until = $4 WHERE {_HELD} AND expires > $5 RETURNING 1"
    if not (yield sql, job.id, job.holder, Status.RUNNING, time.time() + seconds, time.time()):
        raise LeaseLostError


def record(
    job: Job, visit: VisitRow, waiting: int, payment: Transaction[object] | None, max_bytes: int
) -> Transaction[None]:
    """Store a visit and make its payment: both happen, or neither."""
    # The key's row before the job's, in every transaction, so that none can deadlock.
    if payment:
        yield from payment
    packed = visit._replace(document=visit.document and zlib.compress(visit.document, 1))
    size = _BYTES_A_VISIT + sum(len(value) for value in packed if value)
    is_read = visit.document is not None
    counts = is_read, visit.outcome == "failed" and not is_read, payment is not None
    sql = f"""UPDATE jobs SET visits = visits + 1, waiting = $4, bytes = bytes + $5,
        completed = completed + $6, failed = failed + $7, credits = credits + $8
        WHERE {_HELD} RETURNING visits, key_id, bytes"""
    rows = yield sql, job.id, job.holder, Status.RUNNING, waiting, size, *map(int, counts)
    if not rows:
        raise LeaseLostError
    number, key_id, total = rows[0]
    if total % _BYTES_BETWEEN_CHECKS < size:  # adding up all of a key's jobs is not for every page
        yield from _check_room(key_id, 0, max_bytes)
    sql = "INSERT INTO job_visits VALUES ($1, $2, $3, $4, $5, $6, $7)"
    yield sql, job.id, number, *packed


async def end(
    database: Database, job_id: str, holder: str | None, status: Status, why: str, expires: float
) -> None:
    """With `holder`, only if the lease is still theirs. A job that has ended stays as it is."""

    def ending() -> Transaction[bool]:
        """Of its request, only the warnings stay. Says whether that removed a caller's secrets."""
        sql = "SELECT request, holder FROM jobs WHERE id = $1 AND status = $2 FOR UPDATE"
        rows = yield sql, job_id, Status.RUNNING
        if not rows or holder not in (None, rows[0][1]):
            return False
        described, _, secrets = rows[0][0].partition("\n")
        fields = json.loads(described).items()
        kept = json.dumps({name: value for name, value in fields if name.startswith("warning")})
        sql = """UPDATE jobs SET status = $2, stopped = $3, waiting = 0, expires = $4, request = $5,
            bytes = bytes - $6 WHERE id = $1"""
        yield sql, job_id, status, why, expires, kept, len(rows[0][0]) - len(kept)
        return bool(secrets)

    if await database.run(ending()):
        await database.erase_deleted()


async def delete_expired(database: Database) -> None:
    """A few at a time, since writers wait meanwhile. A private job's pages must leave no trace."""
    if await database.run(_delete_some()):
        while await database.run(_delete_some()):
            pass
        await database.erase_deleted()


def _delete_some() -> Transaction[bool]:
    expired = "SELECT id FROM jobs WHERE expires < $1 LIMIT 20 FOR UPDATE SKIP LOCKED"
    rows = yield expired, time.time()
    for (job_id,) in rows:
        yield "DELETE FROM jobs WHERE id = $1", job_id
        yield "DELETE FROM job_visits WHERE job_id = $1", job_id
    return bool(rows)


async def find(database: Database, key_id: int, job_id: str) -> Job:
    sql = f"SELECT {_COLUMNS} FROM jobs WHERE id = $1 AND key_id = $2 AND expires > $3"
    rows = job_id.isprintable() and await database.read(sql, job_id, key_id, time.time())
    if not rows:
        raise Error(Code.NOT_FOUND, "This key has no such job. It may have expired.")
    return Job(*rows[0])


async def visits(
    database: Database, job_id: str, *columns: str, after: int = 0, at_once: int = _ROWS_AT_ONCE
) -> AsyncIterator[Any]:
    """The number and these columns of each visit that has a value in the last of them."""
    sql = f"""SELECT number, {", ".join(columns)} FROM job_visits WHERE job_id = $1 AND number > $2
        AND {columns[-1]} IS NOT NULL ORDER BY number LIMIT $3"""
    timeslice = Timeslice()
    while rows := await database.read(sql, job_id, after, at_once):
        after = rows[-1][0]
        for row in rows:
            await timeslice.share()  # SQLite's reads never yield by themselves
            yield row


async def documents(
    database: Database, job_id: str, after: int, at_once: int = 10
) -> AsyncIterator[tuple[int, bytes]]:
    """Each with the number of its visit."""
    async for number, packed in visits(database, job_id, "document", after=after, at_once=at_once):
        yield number, zlib.decompress(packed)


def problems(database: Database, job_id: str) -> AsyncIterator[tuple[int, str, str, str]]:
    """Number, URL, outcome and reason of each visit that gave no document."""
    return visits(database, job_id, "url", "outcome", "reason")


class Webhook(NamedTuple):
    """A cursor over a job's stored visits, so events need no queue and take no room.

    The job's row has it until its last event is over. `due` is both when to try next, and the lease
    of whoever is trying.
    """

    id: str
    webhook: str | None
    visits: int
    notified: int
    """The number of the last visit that is over. The job's start is 0."""
    tries: int
    undelivered: int
    due: float


async def keys_with_events(database: Database) -> list[int]:
    rows = await database.read(f"SELECT DISTINCT key_id {_WEBHOOK_IS_DUE}", time.time())
    return [key_id for (key_id,) in rows]


def claim_webhook(key_id: int, seconds: float) -> Transaction[Webhook | None]:
    """The one of the key's that has waited longest."""
    sql = f"""UPDATE jobs SET due = $3 WHERE id = (
        SELECT id {_WEBHOOK_IS_DUE} AND key_id = $2 ORDER BY due LIMIT 1 FOR UPDATE SKIP LOCKED
    ) RETURNING {", ".join(Webhook._fields)}"""
    rows = yield sql, time.time(), key_id, time.time() + seconds
    return Webhook(*rows[0]) if rows else None


def release_webhook(cursor: Webhook, pause: float) -> Transaction[None]:
    """Store how far it has come, unless the lease has passed to another process."""
    sql = """UPDATE jobs SET webhook = $3, notified = $4, tries = $5, undelivered = $6, due = $7
        WHERE id = $1 AND due = $2"""
    progress = cursor.webhook, cursor.notified, cursor.tries, cursor.undelivered
    yield sql, cursor.id, cursor.due, *progress, time.time() + pause
