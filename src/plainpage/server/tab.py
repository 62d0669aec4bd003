"""The credits of one request.

They are held in the store before its work begins, and settled just before it is answered, so the
credits of a request that dies with its process come back. A cache hit has no work to wait for. It
pays outright, in one commit, once its answer is known.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from plainpage.model.errors import Error
from plainpage.server.admission import Caller
from plainpage.server.hold_keeper import HoldKeeper
from plainpage.server.store import credits, holds
from plainpage.server.store.credits import Line, Rates
from plainpage.server.store.database import Transaction
from plainpage.server.store.holds import Hold

_RETRY_SECONDS = 2


class PenaltyError(Error):
    """A retry inside a domain penalty, which unlike the first refusal is billed."""


def is_billed(failure: BaseException | None) -> bool:
    if isinstance(failure, Error):
        return failure.code.billed or isinstance(failure, PenaltyError)
    return failure is None


class Tab:
    def __init__(self, keeper: HoldKeeper, caller: Caller, rates: Rates) -> None:
        self.awaits_cache = False
        """The request has not been admitted yet, because the cache may answer it."""
        self._keeper = keeper
        self._caller = caller
        self._rates = rates
        line = Line(caller.key.id, credits.day_of(time.time()), caller.route)
        self._hold = Hold(keeper.new_id(), line)
        self._owed = 0
        self._spare = 0
        self._unrefused = 0
        """How many of its attempts to hold a credit have succeeded, or may yet."""
        self._is_closed = False
        self._refusal: Error | None = None
        self._retrying: asyncio.Task[None] | None = None

    async def before_work(self) -> None:
        if self.awaits_cache:
            self.awaits_cache = False
            try:
                await self.take(is_request=True)
            except Error as refusal:
                self._refusal = refusal
                raise

    async def take(self, *, is_request: bool) -> None:
        """Hold one more credit. The further pages of a request do not count towards its rate."""
        if self._is_closed:
            raise asyncio.CancelledError  # a page that has outlived its request
        if self._spare and not is_request:
            self._spare -= 1
        else:
            await self._hold_one(is_request)
        self._owed += 1

    async def _hold_one(self, is_request: bool) -> None:
        keeper, hold, now = self._keeper, self._hold, time.time()
        payment = (
            credits.admit(hold.line, self._rates, now)
            if is_request
            else credits.charge(hold.line, now)
        )
        # If this is cancelled, only the store knows whether the credit was taken. Settling asks it.
        keeper.open.setdefault(hold.id, now)
        self._unrefused += 1
        try:
            holding = holds.take(hold, payment, now + keeper.seconds)
            self._caller.balance = await keeper.records.run(holding)
        except Error:
            self._unrefused -= 1
            if not self._unrefused:
                keeper.open.pop(hold.id, None)
            raise

    def release(self) -> None:
        """A credit that was taken is not owed after all."""
        self._owed -= 1
        self._spare += 1

    async def close(self, failure: BaseException | None) -> None:
        """Raises if a request that has not been admitted yet is refused."""
        self._is_closed = True
        if self._hold.id in self._keeper.open:
            self._owed = self._owed if self._is_owed(failure) else 0
            paying = self._settle()
        elif self.awaits_cache and isinstance(failure, Error | None):
            paying = self._admit(is_billed(failure))
        elif self._refusal and failure is None:
            raise self._refusal  # the work made do with what the cache had, which is not free
        else:
            return
        task = self._keeper.in_background(paying)
        try:
            await asyncio.shield(task)
        except asyncio.CancelledError as cancellation:
            if not self._is_owed(cancellation):
                _ = self._keeper.in_background(self._refund_after(task))
            raise
        self._caller.refund = self.refund

    def _is_owed(self, failure: BaseException | None) -> bool:
        """Hanging up must not be a free way to make work. Any other cancellation is our doing."""
        is_cancelled = isinstance(failure, asyncio.CancelledError)
        return self._caller.has_left if is_cancelled else is_billed(failure)

    async def _admit(self, is_owed: bool) -> None:
        records, line, now = self._keeper.records, self._hold.line, time.time()
        if is_owed:
            self._caller.balance = await records.run(credits.admit(line, self._rates, now))
            self._owed = 1
        else:
            await records.run(credits.count_request(line.key_id, self._rates, now))

    async def _settle(self) -> None:
        try:
            await self._record(lambda: holds.settle(self._hold, self._owed))
        finally:
            self._keeper.open.pop(self._hold.id, None)

    async def refund(self) -> None:
        """Give back what was paid, because the reply will not reach the caller after all."""
        owed, self._owed = self._owed, 0
        if owed:
            if self._retrying:
                self._retrying.cancel()
            await self._record(lambda: holds.reverse(self._hold, owed, time.time()))

    async def _refund_after(self, paying: asyncio.Task[None]) -> None:
        with suppress(Error):
            await paying
            await self.refund()

    async def _record(self, transaction: Callable[[], Transaction[int]]) -> None:
        """While the store is down, the reply goes out and the record is made later."""
        try:
            change = await self._keeper.records.run(transaction())
        except Error:
            self._retrying = self._keeper.in_background(self._retry(transaction))
        else:
            if self._caller.balance is not None:
                self._caller.balance = max(0, self._caller.balance + change)

    async def _retry(self, transaction: Callable[[], Transaction[int]]) -> None:
        while True:
            await asyncio.sleep(_RETRY_SECONDS)
            with suppress(Error):
                await self._keeper.records.run(transaction())
                return
