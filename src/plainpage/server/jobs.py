"""Run durable crawl and batch jobs. Any process may claim one, and carry on where another died."""

import asyncio
import json
import logging
import time
from contextlib import aclosing, suppress
from dataclasses import asdict, replace
from typing import Any

from plainpage.concurrency.shares import Share
from plainpage.engine.core import Engine
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.visits import STOP_REASONS, Step, Stop, Visit
from plainpage.model.errors import Code, Error
from plainpage.model.headers import private_headers
from plainpage.model.request import Request
from plainpage.model.settings import Settings
from plainpage.model.words import tidy
from plainpage.server.billing import payment_for
from plainpage.server.job_policy import job_crawler
from plainpage.server.missing_pages import missing_page
from plainpage.server.store import jobs
from plainpage.server.store.database import Database, Transaction
from plainpage.server.store.jobs import Job, Lease, LeaseLostError, Status, VisitRow

_log = logging.getLogger("plainpage")
_POLL_SECONDS = 1
# Clients are promised deletion within a day, and housekeeping needs some of it.
_PRIVATE_SECONDS = 23 * 3600


class JobRunner:
    def __init__(self, settings: Settings, records: Database, engine: Engine) -> None:
        self._settings = settings
        self._records = records
        self._engine = engine
        self._running: set[asyncio.Task[None]] = set()
        self._pages = Share(settings.job_pages, "pages of jobs")
        self._nudge = asyncio.Event()

    async def start(self, plan: Plan, request: Request, route: str) -> str:
        described = json.dumps({"plan": asdict(plan), "route": route, **request.stored()})
        secrets = json.dumps(dict(request.headers.pairs)) if request.headers else ""
        seconds = self._settings.job_seconds
        seconds = seconds if request.may_store else min(seconds, _PRIVATE_SECONDS)
        creating = jobs.create(request.owner, described, secrets, len(plan.urls), seconds)
        job_id = await self._records.run(creating)
        self._nudge.set()
        return job_id

    async def cancel(self, job_id: str) -> None:
        await self._end(jobs.cancel(job_id))

    async def delete_expired(self) -> None:
        await self._end(jobs.delete_expired())

    async def _end(self, ending: Transaction[bool]) -> None:
        """The transaction says whether it removed a caller's headers."""
        if await self._records.run(ending):
            await self._records.erase_deleted()

    async def run(self) -> None:
        """Until cancelled; then the jobs in hand go back to the store at once."""
        try:
            while True:
                self._nudge.clear()
                with suppress(Error):  # the store is down, and will be asked again
                    await self._claim()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_POLL_SECONDS):
                        await self._nudge.wait()
        finally:
            for task in self._running:
                task.cancel()
            await asyncio.gather(*self._running, return_exceptions=True)

    async def _claim(self) -> None:
        """Slots are for pages, not jobs. A key whose pages queue here leaves its jobs to others."""
        seconds = self._settings.job_lease_seconds
        while await jobs.any_claimable(self._records, busy := list(self._pages.waiting)):
            claimed = await self._records.run(jobs.claim(seconds, busy))
            if claimed is None:
                return
            task = asyncio.create_task(self._hold(*claimed))
            self._running.add(task)
            task.add_done_callback(self._running.discard)

    async def _hold(self, job: Job, lease: Lease) -> None:
        seconds = self._settings.job_lease_seconds
        work = asyncio.create_task(self._work(job, lease))
        try:
            while not (await asyncio.wait([work], timeout=seconds / 4))[0]:
                await self._records.run(jobs.renew(lease, seconds))
            work.result()
        except (LeaseLostError, Error):
            pass  # it is no longer ours, or the store is down: whoever claims it next carries on
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)
            with suppress(LeaseLostError, Error):
                await self._records.run(jobs.renew(lease, 0))

    async def _work(self, job: Job, lease: Lease) -> None:
        try:
            stop, warnings = await self._crawl(job, lease)
            status = (
                Status.FAILED if stop in (Stop.START_FAILED, Stop.CREDITS) else Status.COMPLETED
            )
            reason = " ".join(
                warnings if stop is Stop.COMPLETE else [STOP_REASONS[stop], *warnings]
            )
        except Error as error:
            if error.code == Code.SERVICE_UNAVAILABLE and error.retry_after:
                raise
            status, reason = Status.FAILED, error.message
        except LeaseLostError:
            raise
        except Exception:
            _log.exception("Job %s failed.", job.id)
            status, reason = Status.FAILED, "The job failed unexpectedly."
        may_store = json.loads(job.described).get("may_store", True)
        seconds = self._settings.job_seconds if may_store else job.expires - time.time()
        await self._end(jobs.finish(lease, status, reason, seconds))

    async def _crawl(self, job: Job, lease: Lease) -> tuple[Stop, list[str]]:
        stored = json.loads(job.described)
        planned: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in stored["plan"].items()
        }
        headers = private_headers(json.loads(job.secrets or "{}"), "")
        request = Request.restore(stored, job.key_id, headers)
        crawler = await job_crawler(
            self._engine, self._records, Plan(**planned), request, self._pages
        )
        async for step in jobs.steps(self._records, job.id):
            await crawler.apply(Step(**json.loads(step)))
        try:
            async with aclosing(crawler.visits()) as visits:
                async for visit in visits:
                    payment = payment_for(visit, job.key_id, stored["route"])
                    recording = jobs.record(lease, _row(visit, request), crawler.waiting, payment)
                    await self._records.run(recording)
        except Error as error:
            if error.code != Code.INSUFFICIENT_CREDITS:
                raise
        return crawler.stopped or Stop.CREDITS, crawler.warnings


def _row(visit: Visit, request: Request) -> VisitRow:
    step = visit.step
    result = visit.result or (visit.error and missing_page(step.url, request, visit.error))
    document = replace(result, trail=None).pack() if result else None
    url, reason = (text and tidy(text) for text in (step.url, step.reason))
    return VisitRow(url or "", step.outcome, reason, json.dumps(asdict(step)), document)
