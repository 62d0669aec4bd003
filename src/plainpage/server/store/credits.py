"""Credits, usage and each key's rate. Granted credits always equal balance plus usage.

What a key has used in a month is summed from its usage, under the lock on the key's row. So there
is no counter to reset, and a refund goes back to the month that was charged.
"""

import time
from datetime import date
from typing import NamedTuple

from plainpage.model.errors import Code, Error
from plainpage.server.store.database import Database, Result, Statement, Transaction

_KEEP_EMPTY_SECONDS = 24 * 3600
# Fixed windows. A request that queued behind a later one counts in that one's window.
_COUNT_REQUEST = """
    in_second = CASE WHEN this_second >= $2 THEN in_second + 1 ELSE 1 END,
    in_minute = CASE WHEN this_second / 60 >= $2 / 60 THEN in_minute + 1 ELSE 1 END,
    this_second = CASE WHEN this_second > $2 THEN this_second ELSE $2 END"""
_CHARGE = """UPDATE keys SET balance = balance - 1 {} WHERE id = $1 AND revoked IS NULL
    AND (expires IS NULL OR expires > $2) AND (balance IS NULL OR balance > 0)
    RETURNING balance, monthly_credits, in_second, in_minute"""
_BOOK = """INSERT INTO usage VALUES ($1, $2, $3, $4)
    ON CONFLICT (key_id, day, route) DO UPDATE SET credits = usage.credits + $4"""
_HOLD = """INSERT INTO holds VALUES ($1, $2, $3, $4, $5, $6)
    ON CONFLICT (id) DO UPDATE SET expires = $6"""
USED = "SELECT CAST(coalesce(sum(credits), 0) AS BIGINT) FROM usage WHERE key_id = $1"


class Rates(NamedTuple):
    second: int
    minute: int

    def count_request(self, key_id: int, now: float) -> Transaction[None]:
        """A refused request does not count, since raising rolls this back."""
        counting = f"UPDATE keys SET {_COUNT_REQUEST} WHERE id = $1 RETURNING in_second, in_minute"
        ((in_second, in_minute),) = yield counting, key_id, int(now)
        self.check(in_second, in_minute, now)

    def check(self, in_second: int, in_minute: int, now: float) -> None:
        windows = ("minute", 60, in_minute, self.minute), ("second", 1, in_second, self.second)
        for window, seconds, count, most in windows:
            if count > most:
                message = f"The key is over its limit of {most:,} requests a {window}."
                raise Error(Code.KEY_RATE_LIMITED, message, retry_after=seconds - now % seconds)


class Line(NamedTuple):
    """The row of usage in which credits are booked. A refund goes back to the same one."""

    key_id: int
    day: str
    route: str

    def charge(self, now: float, rates: Rates | None = None) -> Transaction[int | None]:
        """Take one credit, and with `rates` count a request. Returns what is left to spend."""
        rows = yield _CHARGE.format(f", {_COUNT_REQUEST}" if rates else ""), self.key_id, int(now)
        if not rows:
            if rates:
                yield from rates.count_request(self.key_id, now)
            sql = "SELECT revoked, expires FROM keys WHERE id = $1"
            ((revoked, expires),) = yield sql, self.key_id
            if revoked is not None:
                raise inactive(None)
            raise inactive(expires) if expires is not None and expires <= now else exhausted()
        balance, monthly, in_second, in_minute = rows[0]
        if rates:
            rates.check(in_second, in_minute, now)
        yield _BOOK, *self, 1
        used = 0 if monthly is None else (yield _used_in_month(self.key_id, self.day))[0][0]
        if monthly is not None and used > monthly:
            raise over_allowance(monthly)
        return spendable(balance, monthly, used)

    def adjust(self, credits: int) -> Transaction[None]:
        """Take credits with no check, or give them back if the number is negative."""
        yield "UPDATE keys SET balance = balance - $2 WHERE id = $1", self.key_id, credits
        yield _BOOK, *self, credits

    def lock(self) -> Transaction[int | None]:
        """Make other charges of the key wait. Returns what it may still spend in this month."""
        sql = "SELECT balance, monthly_credits FROM keys WHERE id = $1 FOR UPDATE"
        ((balance, monthly),) = yield sql, self.key_id
        used = 0 if monthly is None else (yield _used_in_month(self.key_id, self.day))[0][0]
        return spendable(balance, monthly, used)


class Reservation(NamedTuple):
    """Credits that were taken for a request that has not been answered yet: a row of `holds`.

    Its process renews it while the request runs, and settles it before it replies. If the process
    dies, it lapses, and any other gives the credits back. It then stays for a day with no credits in
    it, so each of these transactions is safe to repeat. None deadlocks: the key's row is locked first.
    """

    id: str
    line: Line

    def take(self, payment: Transaction[Result], until: float) -> Transaction[Result]:
        """Make a payment of one credit, and add it to the reservation."""
        paid = yield from payment
        yield f"{_HOLD}, credits = holds.credits + 1", self.id, *self.line, 1, until
        return paid

    def settle(self, owed: int) -> Transaction[int]:
        """End it with `owed` credits paid. Returns the change in what the key may spend."""
        if (yield "DELETE FROM holds WHERE id = $1 AND credits = $2 RETURNING 1", self.id, owed):
            return 0
        left = yield from self.line.lock()
        rows = yield "DELETE FROM holds WHERE id = $1 RETURNING credits", self.id
        # Credits are missing if it lapsed while its process was only stalled or cut off.
        missing: int = owed - rows[0][0] if rows else 0
        missing = missing if left is None else min(missing, left)
        if missing:
            yield from self.line.adjust(missing)
        return -missing

    def reverse(self, paid: int, now: float) -> Transaction[int]:
        """Give back all that its request paid, whether or not it was settled."""
        yield from self.line.lock()
        yield _HOLD, self.id, *self.line, paid, now
        return (yield from self.give_back(now))

    def give_back(self, now: float) -> Transaction[int]:
        """Refund it, unless it has been renewed, settled or given back meanwhile."""
        yield from self.line.lock()
        sql = "SELECT credits FROM holds WHERE id = $1 AND expires <= $2 FOR UPDATE"
        held: int = rows[0][0] if (rows := (yield sql, self.id, now)) else 0
        if held:
            yield "UPDATE holds SET credits = 0 WHERE id = $1", self.id
            yield from self.line.adjust(-held)
        return held


def renew(reservation_ids: list[str], until: float) -> Transaction[None]:
    for reservation_id in sorted(reservation_ids):
        yield "UPDATE holds SET expires = $2 WHERE id = $1", reservation_id, until


async def lapsed(database: Database, now: float) -> list[Reservation]:
    sql = "SELECT id, key_id, day, route FROM holds WHERE credits > 0 AND expires <= $1"
    return [Reservation(row[0], Line(*row[1:])) for row in await database.read(sql, now)]


def forget_old(now: float) -> Transaction[None]:
    yield "DELETE FROM holds WHERE credits = 0 AND expires < $1", now - _KEEP_EMPTY_SECONDS


def inactive(expired_at: int | None) -> Error:
    if expired_at is None:
        return Error(Code.INVALID_API_KEY, "The API key is not recognised, or was revoked.")
    moment = time.strftime("%Y-%m-%d at %H:%M:%S", time.gmtime(expired_at))
    return Error(Code.INVALID_API_KEY, f"The API key expired on {moment} UTC.")


def exhausted() -> Error:
    message = "The key has no credits left. Ask the operator for more."
    return Error(Code.INSUFFICIENT_CREDITS, message)


def over_allowance(monthly: int) -> Error:
    problem = f"The key has used its monthly allowance of {monthly:,} credits."
    remedy = "It starts again on the first of next month, at 00:00 UTC."
    return Error(Code.INSUFFICIENT_CREDITS, f"{problem} {remedy}")


def spendable(balance: int | None, monthly: int | None, used_in_month: int) -> int | None:
    """None if there is no limit."""
    if monthly is None:
        return balance
    left = max(0, monthly - used_in_month)
    return left if balance is None else min(balance, left)


def day_of(seconds: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(seconds))


def _used_in_month(key_id: int, day: str) -> Statement:
    return f"{USED} AND day BETWEEN $2 AND $3", key_id, f"{day[:7]}-01", f"{day[:7]}-31"


async def used_this_month(database: Database, key_id: int) -> int:
    return int((await database.read(*_used_in_month(key_id, day_of(time.time()))))[0][0])


class Usage(NamedTuple):
    key_id: int
    name: str
    day: str
    route: str
    credits: int


async def usage(
    records: Database, key_id: int | None, since: date | None = None, until: date | None = None
) -> list[Usage]:
    """Of one key, or for None of all. Both days are included."""
    sql = """SELECT key_id, name, day, route, credits FROM usage JOIN keys ON keys.id = key_id
        WHERE key_id BETWEEN $1 AND $2 AND day BETWEEN $3 AND $4 AND credits > 0
        ORDER BY key_id, day, route"""
    ids = (0, 2**62) if key_id is None else (key_id, key_id)
    days = str(since or date.min), str(until or date.max)
    return [Usage(*row) for row in await records.read(sql, *ids, *days)]
