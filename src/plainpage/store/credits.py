"""Credits, usage and each key's rate. Granted credits always equal balance plus usage."""

import time
from collections import defaultdict
from typing import NamedTuple

from plainpage.errors import Code, Error
from plainpage.store.database import Database, Transaction


class Rates(NamedTuple):
    second: int
    minute: int


class Charge(NamedTuple):
    """One credit, as taken. A refund goes back to the same day and route."""

    key_id: int
    day: str
    route: str
    balance: int | None


def revoked() -> Error:
    return Error(Code.INVALID_API_KEY, "The API key is not recognised, or was revoked.")


def exhausted() -> Error:
    return Error(
        Code.INSUFFICIENT_CREDITS, "The key has no credits left. Ask the operator for more."
    )


def count_request(key_id: int, rates: Rates, now: float) -> Transaction[None]:
    """Fixed windows. A refused request does not count, since raising rolls this back."""
    # A request that queued behind a later one counts in that one's window.
    ((in_second, in_minute),) = yield (
        """UPDATE keys SET
            in_second = CASE WHEN this_second >= $2 THEN in_second + 1 ELSE 1 END,
            in_minute = CASE WHEN this_second / 60 >= $2 / 60 THEN in_minute + 1 ELSE 1 END,
            this_second = CASE WHEN this_second > $2 THEN this_second ELSE $2 END
        WHERE id = $1 RETURNING in_second, in_minute""",
        *(key_id, int(now)),
    )
    for count, most, seconds in ((in_minute, rates.minute, 60), (in_second, rates.second, 1)):
        if count > most:
            window = "minute" if seconds == 60 else "second"
            message = f"The key is over its limit of {most:,} requests a {window}."
            raise Error(Code.KEY_RATE_LIMITED, message, retry_after=seconds - now % seconds)


def charge(key_id: int, route: str) -> Transaction[Charge]:
    rows = yield (
        "UPDATE keys SET balance = balance - 1 WHERE id = $1 AND revoked IS NULL"
        " AND (balance IS NULL OR balance > 0) RETURNING balance",
        key_id,
    )
    if not rows:
        is_active = yield "SELECT 1 FROM keys WHERE id = $1 AND revoked IS NULL", key_id
        raise exhausted() if is_active else revoked()
    day = time.strftime("%Y-%m-%d", time.gmtime())
    yield (
        "INSERT INTO usage VALUES ($1, $2, $3, 1)"
        " ON CONFLICT (key_id, day, route) DO UPDATE SET credits = usage.credits + 1",
        *(key_id, day, route),
    )
    return Charge(key_id, day, route, rows[0][0])


def admit(key_id: int, route: str, rates: Rates, now: float) -> Transaction[Charge]:
    yield from count_request(key_id, rates, now)
    return (yield from charge(key_id, route))


def refund(taken: Charge) -> Transaction[int | None]:
    rows = yield (
        "UPDATE keys SET balance = balance + 1 WHERE id = $1 RETURNING balance",
        taken.key_id,
    )
    yield (
        "UPDATE usage SET credits = credits - 1 WHERE key_id = $1 AND day = $2 AND route = $3",
        *taken[:3],
    )
    balance: int | None = rows[0][0]
    return balance


async def usage(database: Database, key_id: int) -> dict[str, dict[str, int]]:
    """Credits by UTC day, then by route."""
    sql = "SELECT day, route, credits FROM usage WHERE key_id = $1 AND credits > 0 ORDER BY day, route"
    days: dict[str, dict[str, int]] = defaultdict(dict)
    for day, route, credits in await database.read(sql, key_id):
        days[day][route] = credits
    return dict(days)
