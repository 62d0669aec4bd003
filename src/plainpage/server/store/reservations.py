"""Credits that were taken for requests that have not been answered yet.

A reservation's process renews it while the request runs, and settles it before it replies. If the
process dies, it lapses, and any other process gives the credits back. One that was given back stays
for a day with no credits in it, so each of these transactions is safe to repeat.

They are in the table `holds`. The key's row is locked first, so that no two can deadlock.
"""

from collections.abc import Iterable
from typing import NamedTuple

from plainpage.server.store import credits
from plainpage.server.store.credits import Line
from plainpage.server.store.database import Database, Result, Transaction

_KEEP_EMPTY_SECONDS = 24 * 3600


class Reservation(NamedTuple):
    id: str
    line: Line


def take(
    reservation: Reservation, payment: Transaction[Result], until: float
) -> Transaction[Result]:
    """Make a payment of one credit, and add it to the reservation."""
    paid = yield from payment
    yield (
        "INSERT INTO holds VALUES ($1, $2, $3, $4, 1, $5)"
        " ON CONFLICT (id) DO UPDATE SET credits = holds.credits + 1, expires = $5",
        *(reservation.id, *reservation.line, until),
    )
    return paid


def renew(ids: Iterable[str], until: float) -> Transaction[None]:
    for reservation_id in sorted(ids):
        yield "UPDATE holds SET expires = $2 WHERE id = $1", reservation_id, until


def settle(reservation: Reservation, owed: int) -> Transaction[int]:
    """End the reservation with `owed` credits paid. Returns the change in what the key may spend."""
    if (yield "DELETE FROM holds WHERE id = $1 AND credits = $2 RETURNING 1", reservation.id, owed):
        return 0
    left = yield from credits.lock(reservation.line)
    rows = yield "DELETE FROM holds WHERE id = $1 RETURNING credits", reservation.id
    missing: int = owed - rows[0][0] if rows else 0
    # Credits are missing if the reservation lapsed while its process was only stalled or cut off.
    missing = missing if left is None else min(missing, left)
    if missing:
        yield from credits.adjust(reservation.line, missing)
    return -missing


def reverse(reservation: Reservation, paid: int, now: float) -> Transaction[int]:
    """Give back all that a request paid, whether or not its reservation was settled."""
    yield from credits.lock(reservation.line)
    yield (
        "INSERT INTO holds VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO UPDATE SET expires = $6",
        *(reservation.id, *reservation.line, paid, now),
    )
    return (yield from give_back(reservation, now))


async def lapsed(database: Database, now: float) -> list[Reservation]:
    sql = "SELECT id, key_id, day, route FROM holds WHERE credits > 0 AND expires <= $1"
    return [Reservation(row[0], Line(*row[1:])) for row in await database.read(sql, now)]


def give_back(reservation: Reservation, now: float) -> Transaction[int]:
    """Refund a reservation, unless it has been renewed, settled or given back meanwhile."""
    yield from credits.lock(reservation.line)
    sql = "SELECT credits FROM holds WHERE id = $1 AND expires <= $2 FOR UPDATE"
    held: int = rows[0][0] if (rows := (yield sql, reservation.id, now)) else 0
    if held:
        yield "UPDATE holds SET credits = 0 WHERE id = $1", reservation.id
        yield from credits.adjust(reservation.line, -held)
    return held


def forget_old(now: float) -> Transaction[None]:
    yield "DELETE FROM holds WHERE credits = 0 AND expires < $1", now - _KEEP_EMPTY_SECONDS
