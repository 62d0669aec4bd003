"""Who is calling, whether they may now, and what it costs them."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from plainpage.errors import Code, Error
from plainpage.service.downloads import PenaltyError
from plainpage.settings import Settings
from plainpage.store import credits, keys
from plainpage.store.credits import Charge, Rates
from plainpage.store.database import Database
from plainpage.store.keys import Key

_REFUND_ATTEMPTS = 300


@dataclass(slots=True)
class Caller:
    """One request's key and route. `balance` follows each charge; None is unlimited."""

    key: Key
    route: str
    balance: int | None
    is_ourselves: bool = False
    """The request came with our own user agent."""


def is_billed(error: Error) -> bool:
    return error.code.billed or isinstance(error, PenaltyError)


class Admission:
    def __init__(self, settings: Settings, records: Database, *, may_be_keyless: bool) -> None:
        self._records = records
        self._rates = Rates(settings.key_rate_second, settings.key_rate_minute)
        self._may_be_keyless = may_be_keyless
        self._late_refunds: set[asyncio.Task[None]] = set()

    async def is_keyless(self) -> bool:
        # Keys are never deleted, so once this is false it stays false.
        self._may_be_keyless = self._may_be_keyless and not await keys.any_created(self._records)
        return self._may_be_keyless

    async def identify(self, secret: str | None, route: str) -> Caller:
        """A keyless server ignores a key, since some clients insist on sending one."""
        if await self.is_keyless():
            secret = None
        elif not secret:
            message = "Send an API key in X-API-Key or as a bearer token."
            raise Error(
                Code.UNAUTHORIZED, f"{message} The operator makes one with: plainpage keys create"
            )
        key = await keys.by_secret(self._records, secret)
        if key is None:
            raise credits.revoked()
        return Caller(key, route, key.balance)

    async def count(self, caller: Caller) -> None:
        """Admit a request that costs nothing by itself."""
        await self._records.run(credits.count_request(caller.key.id, self._rates, time.time()))

    async def charge(self, caller: Caller, *, is_request: bool) -> Charge:
        """Take one credit. The further pages of one request do not count towards its rate."""
        key_id, route = caller.key.id, caller.route
        taken = await self._records.run(
            credits.admit(key_id, route, self._rates, time.time())
            if is_request
            else credits.charge(key_id, route)
        )
        caller.balance = taken.balance
        return taken

    @asynccontextmanager
    async def paid(self, caller: Caller, *, is_request: bool = True) -> AsyncIterator[None]:
        """Take a credit before the work, and give it back if the work fails in a free way."""
        taken = await self.charge(caller, is_request=is_request)
        try:
            yield
        except Error as error:
            if not is_billed(error):
                await self.refund(caller, taken)
            raise

    async def refund(self, caller: Caller, taken: Charge) -> None:
        try:
            caller.balance = await self._records.run(credits.refund(taken))
        except Error:
            task = asyncio.create_task(self._refund_when_possible(taken))
            self._late_refunds.add(task)
            task.add_done_callback(self._late_refunds.discard)

    async def _refund_when_possible(self, taken: Charge) -> None:
        for _ in range(_REFUND_ATTEMPTS):
            await asyncio.sleep(2)
            with suppress(Error):
                await self._records.run(credits.refund(taken))
                return
