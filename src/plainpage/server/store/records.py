"""The records' database, which is watched and given room, but never replaced."""

import asyncio
import time
from contextlib import suppress

from plainpage.server.health import Health
from plainpage.server.store.database import (
    Backend,
    Fault,
    Result,
    Rows,
    StoreError,
    Transaction,
    try_writing,
)
from plainpage.server.store.disposable import Disposable

VERSION_TABLE = "schema_version"
# How long the outcome of a trial write stands, however often anyone asks.
_TRIAL_SECONDS = 1


class Records:
    """A trial write decides their health, so one transaction's bad luck changes nothing."""

    def __init__(self, database: Backend, cache: Disposable) -> None:
        self.health = Health("records", is_vital=True)
        self._database = database
        self._cache = cache
        self._failure: StoreError | None = None
        self._trial: asyncio.Task[None] | None = None
        self._tried_at = -float("inf")

    async def run(self, transaction: Transaction[Result]) -> Result:
        # What is written to a file that has been removed would be gone at the next start.
        if self._failure and self.health.problem == Fault.MISSING:
            raise StoreError(self._failure.fault, self._failure.cause)
        try:
            return await self._database.run(transaction)
        except StoreError as failure:
            self._suspect(failure)
            raise

    async def read(self, sql: str, *values: object) -> Rows:
        if self.health.problem:
            self._start_trial()
        try:
            return await self._database.read(sql, *values)
        except StoreError as failure:
            self._suspect(failure)
            raise

    async def erase_deleted(self) -> None:
        await self._database.erase_deleted()

    async def check(self) -> None:
        """Bring `health` up to date."""
        if self._trial is None and not self._is_trial_due():
            with suppress(StoreError):  # which starts a trial
                await self.read(f"SELECT 1 FROM {VERSION_TABLE}")
        self._start_trial()
        if self._trial:
            await asyncio.shield(self._trial)

    async def close(self) -> None:
        if self._trial:
            self._trial.cancel()
            await asyncio.gather(self._trial, return_exceptions=True)
        await self._database.close()

    def _suspect(self, failure: StoreError) -> None:
        if failure.fault is None or self._is_damaged():
            return
        self._failure = failure
        if not self.health.problem:
            self._tried_at = -float("inf")
        self._start_trial()

    def _is_damaged(self) -> bool:
        return self._failure is not None and self._failure.fault is Fault.DAMAGED

    def _is_trial_due(self) -> bool:
        return time.monotonic() - self._tried_at > _TRIAL_SECONDS

    def _start_trial(self) -> None:
        if self._trial is None and self._is_trial_due():
            self._trial = asyncio.create_task(self._judge())

    async def _judge(self) -> None:
        try:
            await self._try()
        except StoreError as failure:
            self._failure = self._failure if self._is_damaged() else failure
            self.health.fail(failure.fault or Fault.UNREACHABLE, failure.cause)
        else:
            self._failure = self._failure if self._is_damaged() else None
            self.health.recover()
        finally:
            self._trial, self._tried_at = None, time.monotonic()

    async def _try(self) -> None:
        failure = self._failure
        # Damage does not go away, though a trial may miss the page that has it.
        if failure and failure.fault is Fault.DAMAGED:
            raise StoreError(failure.fault, failure.cause)
        self._database.check()
        if not (failure and failure.fault is Fault.FULL):
            try:
                return await self._database.run(_use_every_table())
            except StoreError as new:
                if new.fault is not Fault.FULL:
                    raise
                failure = new
        if self.health.problem != Fault.FULL:  # once is enough: it returns only if it has room
            await self._cache.give_up_space(failure)
        await self._database.make_room()
        return await self._database.run(_use_every_table())


def _use_every_table() -> Transaction[None]:
    for table in ("keys", "usage", "jobs", "job_visits"):
        yield (f"SELECT 1 FROM {table} LIMIT 1",)
    yield from try_writing(VERSION_TABLE)
