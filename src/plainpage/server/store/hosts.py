"""The limit on requests to one site, which all keys share."""

import asyncio
import math
import time
from collections import Counter

from plainpage.concurrency.shares import stepping_aside
from plainpage.model.errors import Code, Error
from plainpage.model.settings import Settings
from plainpage.server.store.cache import Disposable
from plainpage.server.store.database import Transaction


class PenaltyError(Error):
    """A retry inside a domain penalty, which unlike the first refusal is billed."""


def take_turn(host: str, rate: int, now: float) -> Transaction[float]:
    """Count one request and return 0, or return the seconds until the host's next window."""
    sql = """INSERT INTO host_windows AS old VALUES ($1, $2, 1) ON CONFLICT (host) DO UPDATE SET
        requests = CASE WHEN old.this_minute >= $2 THEN old.requests + 1 ELSE 1 END,
        this_minute = CASE WHEN old.this_minute > $2 THEN old.this_minute ELSE $2 END
        RETURNING requests"""
    ((requests,),) = yield sql, host, int(now // 60)
    return 0 if requests <= rate else 60 - now % 60


def admit(
    key_id: int, host: str, rate: int, penalty: float, now: float
) -> Transaction[tuple[float, bool] | None]:
    """As `take_turn`, for a caller who does not wait: running into the limit starts a penalty.

    A refusal is the seconds to wait, and whether the key was in its penalty already.
    """
    current = "SELECT expires FROM penalties WHERE key_id = $1 AND host = $2 AND expires > $3"
    if rows := (yield current, key_id, host, now):
        return rows[0][0] - now, True
    if not (yield from take_turn(host, rate, now)):
        return None
    start = """INSERT INTO penalties VALUES ($1, $2, $3) ON CONFLICT (key_id, host)
        DO UPDATE SET expires = $3 WHERE penalties.expires <= $4 RETURNING 1"""
    started = yield start, key_id, host, now + penalty, now
    return penalty, not started


def forget_old(now: float) -> Transaction[None]:
    yield "DELETE FROM penalties WHERE expires < $1", now
    yield "DELETE FROM host_windows WHERE this_minute < $1", int(now // 60) - 1


class HostLimit:
    """A process also counts its own requests, so that the limit outlasts a lost cache."""

    def __init__(self, settings: Settings, database: Disposable) -> None:
        self._rate, self._penalty = settings.host_rate, settings.host_penalty_seconds
        self._database = database
        self._minute = 0
        self._own: Counter[str] = Counter()

    async def turn(self, host: str) -> float:
        """Count one request and return 0, or return the seconds to wait."""
        now = time.time()
        shared = await self._database.run(take_turn(host, self._rate, now))
        return shared or self._take_own_turn(host, now)

    async def wait(self, host: str) -> None:
        """For a crawl, which has time."""
        while seconds := await self.turn(host):
            async with stepping_aside():
                await asyncio.sleep(seconds)

    async def admit(self, key_id: int, host: str) -> None:
        now = time.time()
        refusal = await self._database.run(admit(key_id, host, self._rate, self._penalty, now))
        seconds, is_retry = refusal or (self._take_own_turn(host, now), False)
        if seconds:
            problem = f"{host} is over its limit of {self._rate:,} requests a minute."
            ending = ": an earlier retry costs a credit." if refusal else "."
            message = f"{problem} Wait {math.ceil(seconds)} seconds{ending}"
            kind = PenaltyError if is_retry else Error
            raise kind(Code.DOMAIN_RATE_LIMITED, message, retry_after=seconds)

    def _take_own_turn(self, host: str, now: float) -> float:
        """As `take_turn`."""
        if (minute := int(now // 60)) > self._minute:
            self._minute, self._own = minute, Counter()
        self._own[host] += 1
        return 0 if self._own[host] <= self._rate else 60 - now % 60
