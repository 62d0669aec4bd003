"""A job's webhook is a cursor over its stored visits, so events need no queue and take no room.

The job's row has it until its last event is over. `due` is both when to try next, and the lease of
whoever is trying.
"""

import time
from typing import NamedTuple

from plainpage.server.store.database import Database, Transaction

_DUE = """FROM jobs WHERE webhook IS NOT NULL AND due <= $1 AND expires > $1
    AND (notified < visits OR status <> 'scraping')"""


class Cursor(NamedTuple):
    id: str
    webhook: str | None
    visits: int
    notified: int
    """The number of the last visit that is over. The job's start is 0."""
    tries: int
    undelivered: int
    due: float


async def waiting_keys(database: Database) -> list[int]:
    return [
        key_id for (key_id,) in await database.read(f"SELECT DISTINCT key_id {_DUE}", time.time())
    ]


def claim(key_id: int, seconds: float) -> Transaction[Cursor | None]:
    """The one of the key's that has waited longest."""
    now = time.time()
    rows = yield (
        f"""UPDATE jobs SET due = $3 WHERE id = (
            SELECT id {_DUE} AND key_id = $2 ORDER BY due LIMIT 1 FOR UPDATE SKIP LOCKED
        ) RETURNING {", ".join(Cursor._fields)}""",
        *(now, key_id, now + seconds),
    )
    return Cursor(*rows[0]) if rows else None


def release(cursor: Cursor, pause: float) -> Transaction[None]:
    """Store how far it has come, unless the lease has passed to another process."""
    yield (
        "UPDATE jobs SET webhook = $3, notified = $4, tries = $5, undelivered = $6, due = $7"
        " WHERE id = $1 AND due = $2",
        *(cursor.id, cursor.due, cursor.webhook, cursor.notified, cursor.tries),
        *(cursor.undelivered, time.time() + pause),
    )
