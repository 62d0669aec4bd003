"""Run durable crawl and batch jobs. Any process may claim one, and carry on where another died."""

import asyncio
import json
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import asdict, replace
from typing import Any

from plainpage.concurrency.shares import Share
from plainpage.concurrency.tasks import Tasks
from plainpage.engine.crawl.crawler import Crawler
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.visits import STOP_REASONS, Step, Stop, Visit
from plainpage.engine.result import Result
from plainpage.model.download import Download
from plainpage.model.errors import Code, Error
from plainpage.model.request import BeforeHop, Request
from plainpage.model.settings import Settings
from plainpage.model.urls import Target
from plainpage.model.words import tidy
from plainpage.server.billing import is_billed
from plainpage.server.missing_pages import missing_page
from plainpage.server.page_cache import PageCache
from plainpage.server.store import credits, jobs, keys
from plainpage.server.store.database import Database
from plainpage.server.store.jobs import Job, LeaseLostError, Status, VisitRow

_Extract = Callable[[Request, Result], Awaitable[Result]]
_log = logging.getLogger("plainpage")
_POLL_SECONDS = 1
_FAILURES = (Stop.START_FAILED, Stop.SIGNED_OUT, Stop.CREDITS)
# Clients are promised deletion within a day, and housekeeping needs some of it.
_PRIVATE_SECONDS = 23 * 3600
_NOT_REPEATED = "The job was interrupted, and did not go on, since that could repeat its actions."


class JobRunner:
    def __init__(self, settings: Settings, records: Database, cache: PageCache, extract: _Extract):
        self._settings, self._records, self._cache = settings, records, cache
        self._extracted = extract
        self._running, self._nudge = Tasks(), asyncio.Event()
        self._pages = Share(settings.job_pages, "pages of jobs")

    async def start(self, plan: Plan, request: Request, route: str, webhook: str | None) -> str:
        described = json.dumps({"plan": asdict(plan), "route": route, **request.stored()})
        secrets, seconds = request.secrets(), self._settings.job_seconds
        seconds = seconds if request.may_store else min(seconds, _PRIVATE_SECONDS)
        limits = seconds, self._settings.job_max_bytes
        creating = jobs.create(request.owner, described, secrets, len(plan.urls), *limits, webhook)
        job_id = await self._records.run(creating)
        self._nudge.set()
        return job_id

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
            await self._running.cancel()

    async def _claim(self) -> None:
        """Slots are for pages, not jobs. A key whose pages queue here leaves its jobs to others."""
        seconds = self._settings.job_lease_seconds
        while await jobs.any_claimable(self._records, busy := list(self._pages.waiting)):
            if not (job := await self._records.run(jobs.claim(seconds, busy))):
                return
            _ = self._running.start(self._hold(job))

    async def _hold(self, job: Job) -> None:
        seconds = self._settings.job_lease_seconds
        work = asyncio.create_task(self._work(job))
        try:
            while not (await asyncio.wait([work], timeout=seconds / 4))[0]:
                await self._records.run(jobs.renew(job, seconds))
            work.result()
        except (LeaseLostError, Error):
            pass  # it is no longer ours, or the store is down: whoever claims it next carries on
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)
            with suppress(LeaseLostError, Error):
                await self._records.run(jobs.renew(job, 0))

    async def _work(self, job: Job) -> None:
        try:
            stop, warnings = await self._crawl(job)
            status = Status.FAILED if stop in _FAILURES else Status.COMPLETED
            reasons = warnings if stop is Stop.COMPLETE else [STOP_REASONS[stop], *warnings]
        except Error as error:
            if error.code == Code.SERVICE_UNAVAILABLE and error.retry_after:
                raise
            status, reasons = Status.FAILED, [error.message]
        except LeaseLostError:
            raise
        except Exception:
            _log.exception("Job %s failed.", job.id)
            status, reasons = Status.FAILED, ["The job failed unexpectedly."]
        may_store = json.loads(job.described).get("may_store", True)
        expires = time.time() + self._settings.job_seconds if may_store else job.expires
        await jobs.end(self._records, job.id, job.holder, status, " ".join(reasons), expires)

    async def _fetch(self, page: Request, before_hop: BeforeHop) -> Result:
        """A job runs for hours, so each hop keeps to its key's policy as that is then."""

        async def check(hop: Target) -> None:
            await before_hop(hop)
            # New domains make the store restart the job, but not at once.
            self._cache.fetcher.check(hop, (await keys.by_id(self._records, page.owner)).domains)

        async with self._pages.turn(page.owner, None):
            return await self._extracted(page, await self._cache.fetch(page, check))

    async def _download(self, file: Request, before_hop: BeforeHop) -> Download:
        async with self._pages.turn(file.owner, None):
            return await self._cache.download(file, before_hop)

    async def _crawl(self, job: Job) -> tuple[Stop, Sequence[str]]:
        stored = json.loads(job.described)
        planned: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in stored["plan"].items()
        }
        request = Request.restore(stored, job.key_id, job.secrets)
        if job.claims > 1 and request.options.interacts:
            raise Error(Code.SERVICE_UNAVAILABLE, _NOT_REPEATED)
        request = replace(request, domains=(await keys.by_id(self._records, job.key_id)).domains)
        crawler = Crawler(Plan(**planned), request, self._settings, self._fetch, self._download)
        async for _, step in jobs.visits(self._records, job.id, "step"):
            await crawler.apply(Step.load(json.loads(step)))
        try:
            async with aclosing(crawler.visits()) as visits:
                async for visit in visits:
                    row, now, most = _row(visit, request), time.time(), self._settings.job_max_bytes
                    line = credits.Line(job.key_id, credits.day_of(now), stored["route"])
                    payment = line.charge(now) if is_billed(visit.result or visit.error) else None
                    await self._records.run(jobs.record(job, row, crawler.waiting, payment, most))
        except Error as error:
            if error.code != Code.INSUFFICIENT_CREDITS:
                raise
        return crawler.stopped or Stop.CREDITS, crawler.warnings


def _row(visit: Visit, request: Request) -> VisitRow:
    step = visit.step
    result = visit.result or (visit.error and missing_page(step.url, request, visit.error))
    document = replace(result, trail=None).pack() if result else None
    url, reason = (text and tidy(text) for text in (step.url, step.reason))
    return VisitRow(url or "", step.outcome, reason, json.dumps(step.dump()), document)
