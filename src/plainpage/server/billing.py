"""Who is calling, and what their request costs."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from plainpage.model.errors import Code, Error
from plainpage.model.settings import Settings
from plainpage.server.bill import Bill, Ledger, is_billed
from plainpage.server.store import credits, keys
from plainpage.server.store.credits import Rates
from plainpage.server.store.database import Database
from plainpage.server.store.keys import Key

_MAX_RESERVATION_SECONDS = 10


@dataclass(slots=True)
class Caller:
    """Of one request."""

    key: Key
    route: str
    bill: Bill
    is_ourselves: bool = False
    """The request came with our own user agent."""
    server_url: Callable[[], str] = str
    """Our address for this caller. Empty for one who takes images in place of links."""


class Billing:
    def __init__(self, settings: Settings, records: Database, *, may_be_keyless: bool) -> None:
        self.ledger = Ledger(records, min(settings.job_lease_seconds, _MAX_RESERVATION_SECONDS))
        self._settings = settings
        self._records = records
        self._may_be_keyless = may_be_keyless
        self._over_rate_until: dict[int, float] = {}

    async def is_keyless(self) -> bool:
        # Keys are never deleted, so once this is false it stays false.
        self._may_be_keyless = self._may_be_keyless and not await keys.any_created(self._records)
        return self._may_be_keyless

    async def identify(self, secret: str | None, route: str) -> Caller:
        """A keyless server ignores a key, since some clients insist on sending one."""
        if await self.is_keyless():
            secret = None
        elif not secret:
            advice = "The operator makes one with: plainpage keys create"
            raise Error(
                Code.UNAUTHORIZED, f"Send an API key in X-API-Key or as a bearer token. {advice}"
            )
        key = await keys.by_secret(self._records, secret)
        monthly = key.monthly_credits
        used = 0 if monthly is None else await credits.used_this_month(self._records, key.id)
        rates = Rates(
            key.rate_second or self._settings.key_rate_second,
            key.rate_minute or self._settings.key_rate_minute,
        )
        balance = credits.spendable(key.balance, monthly, used)
        return Caller(key, route, Bill(self.ledger, key.id, route, rates, balance))

    async def free(self, caller: Caller) -> None:
        """Count a request that costs nothing towards its key's rate."""
        counting = credits.count_request(caller.key.id, caller.bill.rates, time.time())
        await self._records.run(counting)

    @asynccontextmanager
    async def paid(
        self, caller: Caller, *, is_request: bool = True, may_be_cached: bool = False
    ) -> AsyncIterator[None]:
        """One credit for the work inside, unless it fails in a free way.

        With `may_be_cached`, the work calls `end_deferral` on the bill unless the cache answers.
        """
        bill, is_alone = caller.bill, not caller.bill.is_open
        async with self.together(caller):
            if may_be_cached and is_alone and not self._would_refuse(caller):
                bill.is_deferred = True
                yield
                return
            await bill.take(is_request=is_request)
            try:
                yield
            except Error as error:
                if not is_billed(error):
                    bill.release()
                raise

    @asynccontextmanager
    async def together(self, caller: Caller) -> AsyncIterator[None]:
        """All that is paid for inside goes into one reply, so it is billed together or not at all."""
        if caller.bill.is_open:
            yield
            return
        caller.bill.is_open, failure = True, None
        try:
            yield
        except BaseException as raised:
            failure = raised
            raise
        finally:
            try:
                await caller.bill.close(failure)
            except Error as error:
                if error.code == Code.KEY_RATE_LIMITED:
                    self._over_rate_until[caller.key.id] = time.time() + (error.retry_after or 0)
                raise

    async def refuse_early(self, caller: Caller) -> None:
        """Raise what paying would, if that is known to fail."""
        if self._would_refuse(caller):
            async with self.paid(caller):
                caller.bill.release()

    def _would_refuse(self, caller: Caller) -> bool:
        """As far as is known. Such a key should not make us read pages from the cache."""
        return caller.bill.balance == 0 or self._over_rate_until.get(caller.key.id, 0) > time.time()
