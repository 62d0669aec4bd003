"""Credits, usage and each key's rate. Granted credits always equal balance plus usage.

What a key has used in a month is summed from its usage, under the lock on the key's row. So there
is no counter to reset, and a refund goes back to the month that was charged.
"""

import time
from datetime import date
from typing import NamedTuple

from plainpage.model.errors import Code, Error
from plainpage.server.store.database import Database, Transaction

# Fixed windows. A request that queued behind a later one counts in that one's window.
_COUNT_REQUEST = """
    in_second = CASE WHEN this_second >= $2 THEN in_second + 1 ELSE 1 END,
    in_minute = CASE WHEN this_second / 60 >= $2 / 60 THEN in_minute + 1 ELSE 1 END,
    this_second = CASE WHEN this_second > $2 THEN this_second ELSE $2 END"""
_CAN_PAY = """id = $1 AND revoked IS NULL AND (expires IS NULL OR expires > $2)
    AND (balance IS NULL OR balance > 0)"""
_ADMIT = f"""UPDATE keys SET balance = balance - 1, {_COUNT_REQUEST} WHERE {_CAN_PAY}
    RETURNING balance, monthly_credits, in_second, in_minute"""
_USED_IN_MONTH = (
    "SELECT CAST(coalesce(sum(credits), 0) AS BIGINT) FROM usage"
    " WHERE key_id = $1 AND day BETWEEN $2 AND $3"
)


class Rates(NamedTuple):
    second: int
    minute: int


class Line(NamedTuple):
    """The row of usage in which credits are booked. A refund goes back to the same one."""

    key_id: int
    day: str
    route: str


def day_of(seconds: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(seconds))


def revoked() -> Error:
    return Error(Code.INVALID_API_KEY, "The API key is not recognised, or was revoked.")


def expired(seconds: int) -> Error:
    moment = time.strftime("%Y-%m-%d at %H:%M:%S", time.gmtime(seconds))
    return Error(Code.INVALID_API_KEY, f"The API key expired on {moment} UTC.")


def exhausted() -> Error:
    return Error(
        Code.INSUFFICIENT_CREDITS, "The key has no credits left. Ask the operator for more."
    )


def over_allowance(monthly: int) -> Error:
    message = (
        f"The key has used its monthly allowance of {monthly:,} credits. "
        "It starts again on the first of next month, at 00:00 UTC."
    )
    return Error(Code.INSUFFICIENT_CREDITS, message)


def count_request(key_id: int, rates: Rates, now: float) -> Transaction[None]:
    """A refused request does not count, since raising rolls this back."""
    counting = f"UPDATE keys SET {_COUNT_REQUEST} WHERE id = $1 RETURNING in_second, in_minute"
    ((in_second, in_minute),) = yield counting, key_id, int(now)
    _check_rates(in_second, in_minute, rates, now)


def _check_rates(in_second: int, in_minute: int, rates: Rates, now: float) -> None:
    for count, most, seconds in ((in_minute, rates.minute, 60), (in_second, rates.second, 1)):
        if count > most:
            window = "minute" if seconds == 60 else "second"
            message = f"The key is over its limit of {most:,} requests a {window}."
            raise Error(Code.KEY_RATE_LIMITED, message, retry_after=seconds - now % seconds)


def admit(line: Line, rates: Rates, now: float) -> Transaction[int | None]:
    """Count a request and take its credit. Returns what the key may still spend, as `charge` does."""
    rows = yield _ADMIT, line.key_id, int(now)
    if not rows:
        yield from count_request(line.key_id, rates, now)
        return (yield from charge(line, now))  # it says why the key cannot pay
    balance, monthly, in_second, in_minute = rows[0]
    _check_rates(in_second, in_minute, rates, now)
    return (yield from _book_one(line, balance, monthly))


def charge(line: Line, now: float) -> Transaction[int | None]:
    """Take one credit. Returns what the key may still spend, or None if there is no limit."""
    rows = yield (
        f"UPDATE keys SET balance = balance - 1 WHERE {_CAN_PAY} RETURNING balance, monthly_credits",
        *(line.key_id, int(now)),
    )
    if rows:
        return (yield from _book_one(line, *rows[0]))
    ((ended, expires),) = yield "SELECT revoked, expires FROM keys WHERE id = $1", line.key_id
    if ended is not None:
        raise revoked()
    raise expired(expires) if expires is not None and expires <= now else exhausted()


def _book_one(line: Line, balance: int | None, monthly: int | None) -> Transaction[int | None]:
    yield from _book(line, 1)
    if monthly is None:
        return balance
    ((used,),) = yield _month_query(line.key_id, line.day)
    if used > monthly:
        raise over_allowance(monthly)
    return spendable(balance, monthly, used)


def _book(line: Line, credits: int) -> Transaction[None]:
    yield (
        "INSERT INTO usage VALUES ($1, $2, $3, $4)"
        " ON CONFLICT (key_id, day, route) DO UPDATE SET credits = usage.credits + $4",
        *(*line, credits),
    )


def adjust(line: Line, credits: int) -> Transaction[None]:
    """Take credits with no check, or give them back if the number is negative."""
    yield "UPDATE keys SET balance = balance - $2 WHERE id = $1", line.key_id, credits
    yield from _book(line, credits)


def lock(line: Line) -> Transaction[int | None]:
    """Make other charges of the key wait. Returns what it may still spend in the line's month."""
    sql = "SELECT balance, monthly_credits FROM keys WHERE id = $1 FOR UPDATE"
    ((balance, monthly),) = yield sql, line.key_id
    used = 0 if monthly is None else (yield _month_query(line.key_id, line.day))[0][0]
    return spendable(balance, monthly, used)


def spendable(balance: int | None, monthly: int | None, used_in_month: int) -> int | None:
    if monthly is None:
        return balance
    left = max(0, monthly - used_in_month)
    return left if balance is None else min(balance, left)


def _month_query(key_id: int, day: str) -> tuple[str, int, str, str]:
    return _USED_IN_MONTH, key_id, f"{day[:7]}-01", f"{day[:7]}-31"


async def used_this_month(database: Database, key_id: int) -> int:
    used: int = (await database.read(*_month_query(key_id, day_of(time.time()))))[0][0]
    return used


class Usage(NamedTuple):
    key_id: int
    name: str
    day: str
    route: str
    credits: int


async def usage(
    database: Database,
    key_id: int | None = None,
    since: date | None = None,
    until: date | None = None,
) -> list[Usage]:
    """Of one key or of all. Both days are included."""
    rows = await database.read(
        """SELECT key_id, name, day, route, credits FROM usage JOIN keys ON keys.id = key_id
        WHERE key_id BETWEEN $1 AND $2 AND day BETWEEN $3 AND $4 AND credits > 0
        ORDER BY key_id, day, route""",
        *((0, 2**62) if key_id is None else (key_id, key_id)),
        *(str(since or date.min), str(until or date.max)),
    )
    return [Usage(*row) for row in rows]
