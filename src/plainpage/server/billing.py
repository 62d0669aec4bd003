"""What a request costs. The rest of the service takes and returns credits only through this."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

from plainpage.engine.crawl.visits import Visit
from plainpage.model.errors import Code, Error
from plainpage.model.settings import Settings
from plainpage.server.admission import Caller
from plainpage.server.hold_keeper import HoldKeeper
from plainpage.server.store import credits
from plainpage.server.store.credits import Line, Rates
from plainpage.server.store.database import Database, Transaction
from plainpage.server.tab import Tab, is_billed

_MAX_HOLD_SECONDS = 10
_current: ContextVar[Tab | None] = ContextVar("tab", default=None)


def _costs(visit: Visit) -> bool:
    return visit.result is not None or (visit.error is not None and is_billed(visit.error))


def payment_for(visit: Visit, key_id: int, route: str) -> Transaction[object] | None:
    """A job pays for a page in the transaction that stores it, so that a crash loses neither."""
    now = time.time()
    return credits.charge(Line(key_id, credits.day_of(now), route), now) if _costs(visit) else None


async def before_work() -> None:
    """The cache has no answer, so a request that has not been admitted yet must be now."""
    if tab := _current.get():
        await tab.before_work()


class Billing:
    def __init__(self, settings: Settings, records: Database) -> None:
        self.keeper = HoldKeeper(records, min(settings.job_lease_seconds, _MAX_HOLD_SECONDS))
        self._settings = settings
        self._records = records
        self._over_rate_until: dict[int, float] = {}

    def rates(self, caller: Caller) -> Rates:
        return Rates(
            caller.key.rate_second or self._settings.key_rate_second,
            caller.key.rate_minute or self._settings.key_rate_minute,
        )

    async def free(self, caller: Caller) -> None:
        """Count a request that costs nothing towards its key's rate."""
        counting = credits.count_request(caller.key.id, self.rates(caller), time.time())
        await self._records.run(counting)

    @asynccontextmanager
    async def paid(
        self, caller: Caller, *, is_request: bool = True, may_be_cached: bool = False
    ) -> AsyncIterator[Tab]:
        """One credit for the work inside, unless it fails in a free way.

        With `may_be_cached`, the work calls `before_work` unless the cache answers it.
        """
        is_alone = _current.get() is None
        async with self.tab(caller) as tab:
            if may_be_cached and is_alone and not self._would_refuse(caller):
                tab.awaits_cache = True
                yield tab
                return
            await tab.take(is_request=is_request)
            try:
                yield tab
            except Error as error:
                if not is_billed(error):
                    tab.release()
                raise

    async def refuse_early(self, caller: Caller) -> None:
        """Raise what paying would, if that is known to fail."""
        if self._would_refuse(caller):
            async with self.tab(caller) as tab:
                await tab.take(is_request=True)
                tab.release()

    def _would_refuse(self, caller: Caller) -> bool:
        """As far as is known. Such a key should not make us read pages from the cache."""
        return caller.balance == 0 or self._over_rate_until.get(caller.key.id, 0) > time.time()

    @asynccontextmanager
    async def tab(self, caller: Caller) -> AsyncIterator[Tab]:
        """All that is paid for inside goes into one reply, so it is billed together or not at all."""
        if tab := _current.get():
            yield tab
            return
        tab = Tab(self.keeper, caller, self.rates(caller))
        token = _current.set(tab)
        try:
            yield tab
        except BaseException as failure:
            await self._close(tab, caller, failure)
            raise
        else:
            await self._close(tab, caller, None)
        finally:
            _current.reset(token)

    async def _close(self, tab: Tab, caller: Caller, failure: BaseException | None) -> None:
        try:
            await tab.close(failure)
        except Error as error:
            if error.code == Code.KEY_RATE_LIMITED:
                self._over_rate_until[caller.key.id] = time.time() + (error.retry_after or 0)
            raise


class Deposits:
    """A credit for each page that a crawl has in flight, kept only if the page is delivered."""

    def __init__(self, tab: Tab) -> None:
        self._tab = tab
        self._open: set[str] = set()

    async def take(self, url: str) -> None:
        if url not in self._open:
            await self._tab.take(is_request=False)
            self._open.add(url)

    def settle(self, visit: Visit) -> None:
        if visit.step.url in self._open:
            self._open.remove(visit.step.url)
            if not _costs(visit):
                self._tab.release()

    def release_the_rest(self) -> None:
        while self._open:
            self._open.pop()
            self._tab.release()
