"""Run durable crawl and batch jobs. Any process may claim one, and carry on where another died."""

import asyncio
import json
import logging
from contextlib import aclosing, suppress
from dataclasses import asdict, replace
from typing import Any

from plainpage.crawl.crawler import Crawler
from plainpage.crawl.plan import STOP_REASONS, Plan, Step, Stop, Visit
from plainpage.document.words import tidy
from plainpage.errors import Code, Error
from plainpage.net.fetcher import Terms
from plainpage.options import Options
from plainpage.service.admission import is_billed
from plainpage.service.crawling import CachedReader
from plainpage.service.downloads import Access
from plainpage.service.pages import Pages
from plainpage.service.tasks import Reading, Wanted
from plainpage.settings import Settings
from plainpage.store import jobs
from plainpage.store.database import Database
from plainpage.store.jobs import Job, Lease, LeaseLostError, Status, VisitRow

_log = logging.getLogger("plainpage")
_JOBS_AT_ONCE = 4
_POLL_SECONDS = 1


def describe(plan: Plan, wanted: Wanted, max_age: float | None, route: str) -> str:
    """A job's request as it is stored. Later releases must read this: add fields only with defaults."""
    return json.dumps(
        {"plan": asdict(plan), "wanted": asdict(wanted), "max_age": max_age, "route": route}
    )


class JobRunner:
    def __init__(self, settings: Settings, records: Database, pages: Pages) -> None:
        self._settings = settings
        self._records = records
        self._pages = pages
        self._running: set[asyncio.Task[None]] = set()
        self.nudge = asyncio.Event()

    async def run(self) -> None:
        """Until cancelled; then the jobs in hand go back to the store at once."""
        try:
            while True:
                self.nudge.clear()
                with suppress(Error):  # the store is down, and will be asked again
                    await self._claim()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_POLL_SECONDS):
                        await self.nudge.wait()
        finally:
            for task in self._running:
                task.cancel()
            await asyncio.gather(*self._running, return_exceptions=True)

    async def _claim(self) -> None:
        while len(self._running) < _JOBS_AT_ONCE and await jobs.any_claimable(self._records):
            claimed = await self._records.run(jobs.claim(self._settings.job_lease_seconds))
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
        await self._records.run(jobs.finish(lease, status, reason, self._settings.job_seconds))

    async def _crawl(self, job: Job, lease: Lease) -> tuple[Stop, list[str]]:
        request = json.loads(job.request)
        planned: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in request["plan"].items()
        }
        plan = Plan(**planned)
        stored = request["wanted"]
        wanted = Wanted(
            **stored | {"options": Options(**stored["options"]), "extras": tuple(stored["extras"])}
        )
        terms = Terms(render=self._pages.fetcher.render_mode(wanted.options.render))
        reader = CachedReader(self._pages, wanted, Access(job.key_id, terms, request["max_age"]))
        crawler = Crawler(plan, reader, self._settings)
        async for step in jobs.steps(self._records, job.id):
            crawler.frontier.apply(Step(**json.loads(step)))
        try:
            async with aclosing(crawler.visits()) as visits:
                async for visit in visits:
                    costs = visit.content or (visit.error and is_billed(visit.error))
                    route = request["route"] if costs else None
                    await self._records.run(
                        jobs.record(job, lease, _row(visit), crawler.waiting, route)
                    )
        except Error as error:
            if error.code != Code.INSUFFICIENT_CREDITS:
                raise
        return crawler.stopped or Stop.CREDITS, crawler.warnings


def _row(visit: Visit[Reading]) -> VisitRow:
    step, reading = visit.step, visit.content
    document = (
        replace(reading, fields=reading.fields | {"cached": reading.cached}).pack()
        if reading
        else None
    )
    url, reason = (text and tidy(text) for text in (step.url, step.reason))
    return VisitRow(url or "", step.outcome, reason, json.dumps(asdict(step)), document)
