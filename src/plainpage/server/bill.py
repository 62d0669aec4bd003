"""The credits of one request.

They are reserved in the store before its work begins, and settled just before it is answered, so
the credits of a request that dies with its process come back. A cache hit has no work to wait for.
It pays outright, in one commit, once its answer is known.
"""

import asyncio
import itertools
import secrets
import time
from collections.abc import Callable
from contextlib import suppress

from plainpage.concurrency.tasks import Tasks
from plainpage.engine.result import Result
from plainpage.engine.search.provider import RefusedError
from plainpage.model.errors import Error
from plainpage.server.store import credits, reservations
from plainpage.server.store.credits import Line, Rates
from plainpage.server.store.database import Database, Transaction
from plainpage.server.store.hosts import PenaltyError
from plainpage.server.store.reservations import Reservation

_RETRY_SECONDS = 2
_CLOSING_SECONDS = 2


def is_billed(failure: BaseException | None) -> bool:
    if isinstance(failure, Error):
        is_ours = isinstance(failure, RefusedError)
        return (failure.code.billed and not is_ours) or isinstance(failure, PenaltyError)
    return failure is None


def costs_a_credit(page: Result | Error | None) -> bool:
    """For one page among many. None is one that was skipped."""
    return is_billed(page) if isinstance(page, Error) else page is not None


class Ledger:
    """Renews this process's reservations, and gives back those of processes that have died."""

    def __init__(self, records: Database, seconds: float) -> None:
        self.records = records
        self.seconds = seconds
        """How long a reservation lasts unless it is renewed."""
        self.open: dict[str, float] = {}
        """When each of this process's reservations was made, by its id."""
        self.ids = map(f"{secrets.token_hex(12)}-{{}}".format, itertools.count())
        self.tasks = Tasks()
        """Payments, which are out of reach of their requests' cancellation."""

    async def run(self) -> None:
        turn = self.seconds / 4
        while True:
            with suppress(Error):  # the store is down, and will be asked again
                now = time.time()
                if slow := [name for name, opened in self.open.items() if opened < now - turn]:
                    await self.records.run(reservations.renew(slow, now + self.seconds))
                for lapsed in await reservations.lapsed(self.records, now):
                    await self.records.run(reservations.give_back(lapsed, now))
            await asyncio.sleep(turn)

    async def close(self) -> None:
        """Let the requests that were cut off settle. The reservations of the rest will lapse."""
        give_up_at = time.monotonic() + _CLOSING_SECONDS
        while (self.tasks or self.open) and time.monotonic() < give_up_at:
            await asyncio.sleep(0.01)
        await self.tasks.cancel()


class Bill:
    def __init__(
        self, ledger: Ledger, key_id: int, route: str, rates: Rates, balance: int | None
    ) -> None:
        self.balance = balance
        """What the key may spend now, within its monthly allowance. None is unlimited."""
        self.rates = rates
        self.is_open = False
        self.is_deferred = False
        """Nothing has been reserved yet, because the cache may answer."""
        self.has_caller_left = False
        self.owed = 0
        self._ledger = ledger
        self._line = Line(key_id, credits.day_of(time.time()), route)
        self._reservation = Reservation(next(ledger.ids), self._line)
        self._spare = 0
        self._taken_or_pending = 0
        self._retrying: asyncio.Task[None] | None = None

    async def end_deferral(self) -> None:
        if self.is_deferred:
            self.is_deferred = False
            await self.take(is_request=True)

    async def take(self, *, is_request: bool) -> None:
        """Reserve one more credit. A request's further pages do not count towards its rate."""
        if not self.is_open:
            raise asyncio.CancelledError  # a page that has outlived its request
        if self._spare and not is_request:
            self._spare -= 1
        else:
            await self._reserve(is_request)
        self.owed += 1

    async def _reserve(self, is_request: bool) -> None:
        ledger, line, now = self._ledger, self._line, time.time()
        payment = credits.admit(line, self.rates, now) if is_request else credits.charge(line, now)
        # If this is cancelled, only the store knows whether the credit was taken. Settling asks it.
        ledger.open.setdefault(self._reservation.id, now)
        self._taken_or_pending += 1
        try:
            taking = reservations.take(self._reservation, payment, now + ledger.seconds)
            self.balance = await ledger.records.run(taking)
        except Error:
            self._taken_or_pending -= 1
            if not self._taken_or_pending:
                ledger.open.pop(self._reservation.id, None)
            raise

    def release(self) -> None:
        """A credit that was taken is not owed after all."""
        self.owed -= 1
        self._spare += 1

    async def close(self, failure: BaseException | None) -> None:
        """Raises if a deferred request is refused."""
        self.is_open = False
        if self._reservation.id in self._ledger.open:
            self.owed = self.owed if self._is_owed(failure) else 0
            paying = self._settle()
        elif self.is_deferred and isinstance(failure, Error | None):
            paying = self._pay_outright(is_billed(failure))
        else:
            return
        task = self._ledger.tasks.start(paying)
        try:
            await asyncio.shield(task)
        except asyncio.CancelledError as cancellation:
            if not self._is_owed(cancellation):
                _ = self._ledger.tasks.start(self._refund_after(task))
            raise

    def _is_owed(self, failure: BaseException | None) -> bool:
        """Hanging up must not be a free way to make work. Any other cancellation is our doing."""
        is_cancelled = isinstance(failure, asyncio.CancelledError)
        return self.has_caller_left if is_cancelled else is_billed(failure)

    async def _pay_outright(self, is_owed: bool) -> None:
        records, line, now = self._ledger.records, self._line, time.time()
        if is_owed:
            self.balance = await records.run(credits.admit(line, self.rates, now))
            self.owed = 1
        else:
            await records.run(credits.count_request(line.key_id, self.rates, now))

    async def _settle(self) -> None:
        try:
            await self._record(lambda: reservations.settle(self._reservation, self.owed))
        finally:
            self._ledger.open.pop(self._reservation.id, None)

    async def refund(self) -> None:
        """Give back what was paid, because the reply will not reach the caller after all."""
        owed, self.owed = self.owed, 0
        if owed:
            if self._retrying:
                self._retrying.cancel()
            await self._record(lambda: reservations.reverse(self._reservation, owed, time.time()))

    async def _refund_after(self, paying: asyncio.Task[None]) -> None:
        with suppress(Error):
            await paying
            await self.refund()

    async def _record(self, transaction: Callable[[], Transaction[int]]) -> None:
        """While the store is down, the reply goes out and the record is made later."""
        try:
            change = await self._ledger.records.run(transaction())
        except Error:
            self._retrying = self._ledger.tasks.start(self._retry(transaction))
        else:
            if self.balance is not None:
                self.balance = max(0, self.balance + change)

    async def _retry(self, transaction: Callable[[], Transaction[int]]) -> None:
        while True:
            await asyncio.sleep(_RETRY_SECONDS)
            with suppress(Error):
                await self._ledger.records.run(transaction())
                return
