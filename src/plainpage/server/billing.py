"""Who is calling, and what their request costs.

Credits are reserved in the store before the work begins, and settled just before it is answered, so
the credits of a request that dies with its process come back. A cache hit has no work to wait for.
It pays outright, in one commit, once its answer is known.
"""

import asyncio
import itertools
import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from plainpage.concurrency.tasks import Tasks
from plainpage.engine.result import Result
from plainpage.engine.search.api import RefusedError
from plainpage.model.errors import Code, Error
from plainpage.model.settings import Settings
from plainpage.server.store import credits, keys
from plainpage.server.store.database import Database, Transaction
from plainpage.server.store.hosts import PenaltyError

_MAX_RESERVATION_SECONDS = 10
_RETRY_SECONDS = 2
_CLOSING_SECONDS = 2


def is_billed(outcome: Result | BaseException | None) -> bool:
    """For one page among many, None is one that was skipped."""
    if isinstance(outcome, Error) and not isinstance(outcome, RefusedError):
        return outcome.code.billed or isinstance(outcome, PenaltyError)
    return isinstance(outcome, Result)


@dataclass(slots=True)
class Caller:
    """Of one request."""

    key: keys.Key
    route: str
    bill: "Bill"
    is_ourselves: bool = False
    """The request came with our own user agent."""
    server_url: Callable[[], str] = str
    """Our address for this caller. Empty for one who takes images in place of links."""


class Billing:
    """What the bills of one process share."""

    def __init__(self, settings: Settings, records: Database, *, may_be_keyless: bool) -> None:
        self.settings, self.records = settings, records
        self.seconds = min(settings.job_lease_seconds, _MAX_RESERVATION_SECONDS)
        """How long a reservation lasts unless it is renewed."""
        self.open: dict[str, float] = {}
        """When each of this process's reservations was made, by its id."""
        self.ids = map(f"{secrets.token_hex(12)}-{{}}".format, itertools.count())
        self.payments = Tasks()
        """They are out of reach of their requests' cancellation."""
        self.over_rate_until: dict[int, float] = {}
        self._may_be_keyless = may_be_keyless

    async def is_keyless(self) -> bool:
        # Keys are never deleted, so once this is false it stays false.
        self._may_be_keyless = self._may_be_keyless and not await keys.any_created(self.records)
        return self._may_be_keyless

    async def identify(self, secret: str | None, route: str) -> Caller:
        """A keyless server ignores a key, since some clients insist on sending one."""
        if await self.is_keyless():
            secret = None
        elif not secret:
            advice = "The operator makes one with: plainpage keys create"
            message = f"Send an API key in X-API-Key or as a bearer token. {advice}"
            raise Error(Code.UNAUTHORIZED, message)
        key = await keys.by_secret(self.records, secret)
        monthly = key.monthly_credits
        used = 0 if monthly is None else await credits.used_this_month(self.records, key.id)
        balance = credits.spendable(key.balance, monthly, used)
        return Caller(key, route, Bill(self, key, route, balance))

    async def run(self) -> None:
        """Renew this process's reservations, and give back those of processes that have died."""
        turn = self.seconds / 4
        while True:
            with suppress(Error):  # the store is down, and will be asked again
                now = time.time()
                if slow := [name for name, opened in self.open.items() if opened < now - turn]:
                    await self.records.run(credits.renew(slow, now + self.seconds))
                for lapsed in await credits.lapsed(self.records, now):
                    await self.records.run(lapsed.give_back(now))
            await asyncio.sleep(turn)

    async def close(self) -> None:
        """Let the requests that were cut off settle. The reservations of the rest will lapse."""
        give_up_at = time.monotonic() + _CLOSING_SECONDS
        while (self.payments or self.open) and time.monotonic() < give_up_at:
            await asyncio.sleep(0.01)
        await self.payments.cancel()


class Bill:
    """The credits of one request."""

    def __init__(self, billing: Billing, key: keys.Key, route: str, balance: int | None) -> None:
        self.balance = balance
        """What the key may spend now, within its monthly allowance. None is unlimited."""
        self.owed = 0
        self.has_caller_left = False
        self._billing, self._run = billing, billing.records.run
        per_second = key.rate_second or billing.settings.key_rate_second
        self._rates = credits.Rates(per_second, key.rate_minute or billing.settings.key_rate_minute)
        self._line = credits.Line(key.id, credits.day_of(time.time()), route)
        self._reservation = credits.Reservation(next(billing.ids), self._line)
        self._is_open = False
        self._is_deferred = False
        """Nothing has been reserved yet, because the cache may answer."""
        self._spare = self._taken_or_pending = 0
        self._retrying: asyncio.Task[None] | None = None

    async def free(self) -> None:
        """Count a request that costs nothing towards its key's rate."""
        await self._run(self._rates.count_request(self._line.key_id, time.time()))

    @asynccontextmanager
    async def together(self) -> AsyncIterator[None]:
        """All that is paid for inside goes into one reply, so it is billed together or not at all."""
        if self._is_open:
            yield
            return
        self._is_open = True
        try:
            yield
        except BaseException as failure:
            await self._close(failure)
            raise
        await self._close(None)

    @asynccontextmanager
    async def paid(
        self, *, is_request: bool = True, may_be_cached: bool = False
    ) -> AsyncIterator[None]:
        """One credit for the work inside, unless it fails in a free way.

        With `may_be_cached`, the work calls `end_deferral` unless the cache answers.
        """
        is_deferred = may_be_cached and not self._is_open and not self._would_be_refused()
        async with self.together():
            if is_deferred:
                self._is_deferred = True
            else:
                await self.take(is_request=is_request)
            try:
                yield
            except Error as error:
                if not (is_deferred or is_billed(error)):
                    self.release()
                raise

    @asynccontextmanager
    async def by_page(self) -> AsyncIterator["PageCredits"]:
        """As `paid`, for a request that costs a credit for each of its pages, and at least one."""
        async with self.paid():
            self.release()  # it stays reserved, for the first page
            pages = PageCredits(self)
            try:
                yield pages
            finally:  # also for a caller who hangs up, since most of these pages were only waiting
                for _ in pages.under_way:
                    self.release()
                if not pages.paid_for:
                    await self.take()

    async def end_deferral(self) -> None:
        if self._is_deferred:
            self._is_deferred = False
            await self.take(is_request=True)

    async def refuse_early(self) -> None:
        """Raise what paying would, if that is known to fail."""
        if self._would_be_refused():
            async with self.paid():
                self.release()

    def _would_be_refused(self) -> bool:
        """As far as is known. Such a key should not make us read pages from the cache."""
        over_rate_until = self._billing.over_rate_until.get(self._line.key_id, 0)
        return self.balance == 0 or over_rate_until > time.time()

    async def take(self, *, is_request: bool = False) -> None:
        """Reserve one more credit. A request's further pages do not count towards its rate."""
        if not self._is_open:
            raise asyncio.CancelledError  # a page that has outlived its request
        if self._spare and not is_request:
            self._spare -= 1
        else:
            await self._reserve(self._rates if is_request else None)
        self.owed += 1

    def release(self) -> None:
        """A credit that was taken is not owed after all."""
        self.owed -= 1
        self._spare += 1

    async def _reserve(self, rates: credits.Rates | None) -> None:
        billing, now = self._billing, time.time()
        # If this is cancelled, only the store knows whether the credit was taken. Settling asks it.
        billing.open.setdefault(self._reservation.id, now)
        self._taken_or_pending += 1
        try:
            payment = self._line.charge(now, rates)
            self.balance = await self._run(self._reservation.take(payment, now + billing.seconds))
        except Error:
            self._taken_or_pending -= 1
            if not self._taken_or_pending:
                billing.open.pop(self._reservation.id, None)
            raise

    async def _close(self, failure: BaseException | None) -> None:
        """Raises if a deferred request is refused."""
        self._is_open = False
        if self._reservation.id in self._billing.open:
            self.owed = self.owed if self._is_owed(failure) else 0
            paying = self._billing.payments.start(self._settle())
        elif self._is_deferred and isinstance(failure, Error | None):
            paying = self._billing.payments.start(self._pay_outright(self._is_owed(failure)))
        else:
            return
        try:
            await asyncio.shield(paying)
        except asyncio.CancelledError as cancellation:
            if not self._is_owed(cancellation):
                _ = self._billing.payments.start(self._refund_after(paying))
            raise

    def _is_owed(self, failure: BaseException | None) -> bool:
        """Hanging up must not be a free way to make work. Any other cancellation is our doing."""
        if isinstance(failure, asyncio.CancelledError):
            return self.has_caller_left
        return failure is None or is_billed(failure)

    async def _pay_outright(self, is_owed: bool) -> None:
        try:
            if is_owed:
                self.balance = await self._run(self._line.charge(time.time(), self._rates))
                self.owed = 1
            else:
                await self.free()
        except Error as error:
            if error.code == Code.KEY_RATE_LIMITED:
                until = time.time() + (error.retry_after or 0)
                self._billing.over_rate_until[self._line.key_id] = until
            raise

    async def _settle(self) -> None:
        try:
            await self._record(lambda: self._reservation.settle(self.owed))
        finally:
            self._billing.open.pop(self._reservation.id, None)

    async def refund(self) -> None:
        """Give back what was paid, because the reply will not reach the caller after all."""
        owed, self.owed = self.owed, 0
        if owed:
            if self._retrying:
                self._retrying.cancel()
            await self._record(lambda: self._reservation.reverse(owed, time.time()))

    async def _refund_after(self, paying: asyncio.Task[None]) -> None:
        await paying
        await self.refund()

    async def _record(self, transaction: Callable[[], Transaction[int]], pause: float = 0) -> None:
        """While the store is down, the reply goes out and the record is made later."""
        if pause:
            await asyncio.sleep(pause)
        try:
            change = await self._run(transaction())
        except Error:
            self._retrying = self._billing.payments.start(self._record(transaction, _RETRY_SECONDS))
        else:
            if self.balance is not None:
                self.balance = max(0, self.balance + change)


class PageCredits:
    """A page costs one credit however often it is tried, and none unless it is settled as owed."""

    def __init__(self, bill: Bill) -> None:
        self._bill = bill
        self.under_way: set[str] = set()
        self.paid_for: set[str] = set()

    async def reserve(self, url: str) -> None:
        if url not in self.under_way and url not in self.paid_for:
            await self._bill.take()
            self.under_way.add(url)

    def settle(self, url: str, *, is_owed: bool) -> None:
        if url in self.under_way:
            self.under_way.remove(url)
            if is_owed:
                self.paid_for.add(url)
            else:
                self._bill.release()
