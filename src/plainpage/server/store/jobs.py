"""Crawl and batch jobs. One process at a time holds a job, under a lease that it renews."""

import time
import uuid
import zlib
from collections.abc import AsyncIterator, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from plainpage.concurrency.timeslice import Timeslice
from plainpage.model.errors import Code, Error
from plainpage.server.store import credits
from plainpage.server.store.database import Database, Rows, Transaction

MAX_ACTIVE_JOBS = 100
_COLUMNS = "id, key_id, request, status, stopped, expires, completed, waiting, credits"
_ROWS_AT_ONCE = 500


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
    waiting: int
    credits: int

    @property
    def described(self) -> str:
        return self.request.partition("\n")[0]

    @property
    def secrets(self) -> str:
        """A second line, which only an unfinished job has."""
        return self.request.partition("\n")[2]


class Lease(NamedTuple):
    job_id: str
    holder: str


class VisitRow(NamedTuple):
    url: str
    outcome: str
    reason: str | None
    step: str
    document: bytes | None


class LeaseLostError(Exception):
    """The job was cancelled, has expired, or has passed to another process."""


def create(
    key_id: int, described: str, secrets: str, waiting: int, seconds: float
) -> Transaction[str]:
    request = f"{described}\n{secrets}" if secrets else described
    ((balance,),) = yield "SELECT balance FROM keys WHERE id = $1 FOR UPDATE", key_id
    if balance == 0:
        raise credits.exhausted()
    active = "SELECT count(*) FROM jobs WHERE status = $1 AND key_id = $2"
    if (yield active, Status.RUNNING, key_id)[0][0] >= MAX_ACTIVE_JOBS:
        message = f"The key already has {MAX_ACTIVE_JOBS} unfinished jobs."
        raise Error(Code.CAPACITY_EXCEEDED, message, retry_after=10)
    job_id = str(uuid.uuid4())
    yield (
        "INSERT INTO jobs (id, key_id, request, status, expires, waiting)"
        " VALUES ($1, $2, $3, $4, $5, $6)",
        *(job_id, key_id, request, Status.RUNNING, time.time() + seconds, waiting),
    )
    return job_id


def _claimable(except_keys: Sequence[int]) -> str:
    others = f" AND key_id NOT IN ({', '.join(map(str, except_keys))})" if except_keys else ""
    return f"FROM jobs AS job WHERE status = $1 AND lease_until < $2 AND expires > $2{others}"


async def any_claimable(database: Database, except_keys: Sequence[int] = ()) -> bool:
    sql = f"SELECT 1 {_claimable(except_keys)} LIMIT 1"
    return bool(await database.read(sql, Status.RUNNING, time.time()))


def claim(seconds: float, except_keys: Sequence[int] = ()) -> Transaction[tuple[Job, Lease] | None]:
    """The oldest job of the key that has fewest running."""
    now, holder = time.time(), uuid.uuid4().hex
    rows = yield (
        f"""UPDATE jobs SET holder = $3, lease_until = $4 WHERE id = (
            SELECT id {_claimable(except_keys)} ORDER BY (
                SELECT count(*) FROM jobs WHERE status = $1 AND lease_until >= $2 AND key_id = job.key_id
            ), expires LIMIT 1 FOR UPDATE SKIP LOCKED
        ) RETURNING {_COLUMNS}""",
        *(Status.RUNNING, now, holder, now + seconds),
    )
    return (Job(*rows[0]), Lease(rows[0][0], holder)) if rows else None


def renew(lease: Lease, seconds: float) -> Transaction[None]:
    """With 0 seconds, hands the job back."""
    now = time.time()
    rows = yield (
        "UPDATE jobs SET lease_until = $3 WHERE id = $1 AND holder = $2 AND status = $4"
        " AND expires > $5 RETURNING 1",
        *(*lease, now + seconds, Status.RUNNING, now),
    )
    if not rows:
        raise LeaseLostError


def record(
    lease: Lease, visit: VisitRow, waiting: int, payment: Transaction[object] | None
) -> Transaction[None]:
    """Store a visit and make its payment: both happen, or neither."""
    # The key's row before the job's, in every transaction, so that none can deadlock.
    if payment:
        yield from payment
    rows = yield (
        """UPDATE jobs SET visits = visits + 1, completed = completed + $3, credits = credits + $4,
            waiting = $5 WHERE id = $1 AND holder = $2 AND status = $6 RETURNING visits""",
        *(
            *lease,
            int(visit.document is not None),
            int(payment is not None),
            waiting,
            Status.RUNNING,
        ),
    )
    if not rows:
        raise LeaseLostError
    packed = visit._replace(document=visit.document and zlib.compress(visit.document, 1))
    yield (
        "INSERT INTO job_visits VALUES ($1, $2, $3, $4, $5, $6, $7)",
        lease.job_id,
        rows[0][0],
        *packed,
    )


def finish(lease: Lease, status: Status, stopped: str, keep_seconds: float) -> Transaction[bool]:
    """This and the next two say whether secrets were removed."""
    rows = yield (
        "UPDATE jobs SET status = $3, stopped = $4, waiting = 0, expires = $5"
        " WHERE id = $1 AND holder = $2 AND status = $6 RETURNING id, request",
        *(*lease, status, stopped, time.time() + keep_seconds, Status.RUNNING),
    )
    return (yield from _remove_secrets(rows))


def cancel(job_id: str) -> Transaction[bool]:
    rows = yield (
        "UPDATE jobs SET status = $2, stopped = $3, waiting = 0 WHERE id = $1 AND status = $4"
        " RETURNING id, request",
        *(job_id, Status.CANCELLED, "The job was cancelled.", Status.RUNNING),
    )
    return (yield from _remove_secrets(rows))


def delete_expired() -> Transaction[bool]:
    """A few at a time, since writers wait meanwhile."""
    expired = "SELECT id FROM jobs WHERE expires < $1 LIMIT 20 FOR UPDATE SKIP LOCKED"
    rows = yield expired, time.time()
    for (job_id,) in rows:
        yield "DELETE FROM jobs WHERE id = $1", job_id
        yield "DELETE FROM job_visits WHERE job_id = $1", job_id
    return bool(rows)  # a private job's pages are secrets too


def _remove_secrets(rows: Rows) -> Transaction[bool]:
    for job_id, request in rows:
        if "\n" in request:
            yield "UPDATE jobs SET request = $2 WHERE id = $1", job_id, request.partition("\n")[0]
            return True
    return False


async def find(database: Database, key_id: int, job_id: str) -> Job:
    sql = f"SELECT {_COLUMNS} FROM jobs WHERE id = $1 AND key_id = $2 AND expires > $3"
    rows = job_id.isprintable() and await database.read(sql, job_id, key_id, time.time())
    if not rows:
        raise Error(Code.NOT_FOUND, "This key has no such job. It may have expired.")
    return Job(*rows[0])


async def _visits(
    database: Database, job_id: str, columns: str, condition: str, after: int, at_once: int
) -> AsyncIterator[Any]:
    """Each row begins with its number."""
    sql = (
        f"SELECT number, {columns} FROM job_visits WHERE job_id = $1 AND number > $2"
        f" AND {condition} ORDER BY number LIMIT $3"
    )
    timeslice = Timeslice()
    while rows := await database.read(sql, job_id, after, at_once):
        after = rows[-1][0]
        for row in rows:
            await timeslice.share()  # SQLite's reads never yield by themselves
            yield row


async def steps(database: Database, job_id: str) -> AsyncIterator[str]:
    async for _, step in _visits(database, job_id, "step", "true", 0, _ROWS_AT_ONCE):
        yield step


async def documents(
    database: Database, job_id: str, after: int, max_bytes: int
) -> tuple[list[bytes], int | None]:
    """The next documents, and the `after` that continues them if more are there."""
    found: list[bytes] = []
    size = 0
    rows = _visits(database, job_id, "document", "document IS NOT NULL", after, 10)
    async for number, packed in rows:
        if size >= max_bytes:
            return found, after
        found.append(zlib.decompress(packed))
        size, after = size + len(found[-1]), number
    return found, None


def problems(database: Database, job_id: str) -> AsyncIterator[tuple[int, str, str, str]]:
    """Number, URL, outcome and reason of each visit that gave no document."""
    return _visits(database, job_id, "url, outcome, reason", "reason IS NOT NULL", 0, _ROWS_AT_ONCE)
