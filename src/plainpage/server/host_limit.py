"""The limit on requests to one site, which all keys share."""

import asyncio
import math
import time
from collections import Counter

from plainpage.concurrency.shares import stepping_aside
from plainpage.model.errors import Code, Error
from plainpage.model.settings import Settings
from plainpage.server.bill import PenaltyError
from plainpage.server.store import hosts
from plainpage.server.store.disposable import Disposable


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
        shared = await self._database.run(hosts.take_turn(host, self._rate, now))
        return shared or self._take_own_turn(host, now)

    async def wait(self, host: str) -> None:
        """For a crawl, which has time."""
        while seconds := await self.turn(host):
            async with stepping_aside():
                await asyncio.sleep(seconds)

    async def admit(self, key_id: int, host: str) -> None:
        now = time.time()
        refusal = await self._database.run(
            hosts.admit(key_id, host, self._rate, self._penalty, now)
        )
        if seconds := refusal.wait if refusal else self._take_own_turn(host, now):
            message = (
                f"{host} is over its limit of {self._rate:,} requests a minute. "
                f"Wait {math.ceil(seconds)} seconds"
                + (": an earlier retry costs a credit." if refusal else ".")
            )
            kind = PenaltyError if refusal and refusal.is_retry else Error
            raise kind(Code.DOMAIN_RATE_LIMITED, message, retry_after=seconds)

    def _take_own_turn(self, host: str, now: float) -> float:
        """As `hosts.take_turn`."""
        if (minute := int(now // 60)) > self._minute:
            self._minute, self._own = minute, Counter()
        self._own[host] += 1
        return 0 if self._own[host] <= self._rate else 60 - now % 60
