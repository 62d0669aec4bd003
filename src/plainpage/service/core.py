"""The service's verbs. The dialects only translate to and from these."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from plainpage.crawl.mapping import MapPlan, SiteMap, map_site
from plainpage.crawl.plan import Plan
from plainpage.crawl.scope import Scope
from plainpage.errors import Code, Error
from plainpage.net.fetcher import Terms
from plainpage.options import for_many_pages
from plainpage.page import Download, Link
from plainpage.search.query import Hit, Query
from plainpage.search.searcher import search
from plainpage.service.admission import Admission, Caller
from plainpage.service.crawling import CachedReader
from plainpage.service.downloads import Access
from plainpage.service.jobs import JobRunner, describe
from plainpage.service.pages import Pages
from plainpage.service.site import Site, crawl_site
from plainpage.service.tasks import Reading, Upload, Wanted
from plainpage.settings import Settings
from plainpage.store import Store, credits, hosts, jobs
from plainpage.urls import Target, parse_target

_HOUSEKEEPING_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Ask:
    """One request for a page."""

    url: str
    wanted: Wanted
    max_age: float | None = None
    block_patterns: tuple[str, ...] = ()
    max_redirects: int | None = None
    needs_scheme: bool = False
    timeout: float | None = None
    """In seconds. It can only shorten the operator's."""


class Service:
    def __init__(self, settings: Settings, store: Store, *, may_be_keyless: bool) -> None:
        self.settings = settings
        self.store = store
        self.admission = Admission(settings, store.records, may_be_keyless=may_be_keyless)
        self.pages = Pages(settings, store)
        self.jobs = JobRunner(settings, store.records, self.pages)

    async def read(self, caller: Caller, ask: Ask) -> Reading:
        access = self._access(caller, ask)
        if ask.wanted.options.cursor:
            await self.admission.count(caller)
            return await self.pages.resume(caller.key.id, _target(ask, caller).url, ask.wanted)
        async with self.admission.paid(caller):
            return await self.pages.read(_target(ask, caller), ask.wanted, access)

    async def convert(self, caller: Caller, upload: Upload, wanted: Wanted) -> Reading:
        if wanted.options.cursor:
            await self.admission.count(caller)
            url = upload.url and parse_target(upload.url).url
            return await self.pages.resume(caller.key.id, url, wanted)
        async with self.admission.paid(caller):
            return await self.pages.convert(caller.key.id, upload, wanted)

    async def map(self, caller: Caller, ask: Ask, plan: MapPlan) -> tuple[Reading, SiteMap]:
        access = self._access(caller, ask)

        async def download(target: Target, max_bytes: int | None = None) -> Download:
            return (await self.pages.downloads.get(target, replace(access, terms=Terms()))).download

        async with self.admission.paid(caller):
            wanted = Wanted(ask.wanted.options, "none", ("links",))
            reading = await self.pages.read(_target(ask, caller), wanted, access)
            links = (Link(**link) for link in reading.fields["links"])
            return reading, await map_site(reading.fields["final_url"], links, plan, download)

    async def crawl(self, caller: Caller, ask: Ask, *, more: int, same_host: bool) -> Site:
        """A page, and up to `more` of those that it links to."""
        wanted = replace(ask.wanted, options=for_many_pages(ask.wanted.options))
        reader = CachedReader(self.pages, wanted, self._access(caller, ask))
        async with self.admission.paid(caller):
            start = _target(ask, caller).url
            plan = Plan((start,), more + 1, depth=1, same_host=same_host, patience=1)
            return await crawl_site(plan, reader, self.admission, caller, self.settings)

    async def search(
        self, caller: Caller, query: Query, ask: Ask | None = None, *, focused: bool = True
    ) -> list[tuple[Hit, Reading | Error | None]]:
        """With `ask`, read each hit as that says, at one credit a page."""
        if ask:
            access = self._access(caller, ask)
            wanted = replace(
                ask.wanted,
                options=for_many_pages(ask.wanted.options, query.text if focused else None),
            )
        async with self.admission.paid(caller):
            _refuse_ourselves(caller)
            with self.pages.slot():
                hits = await search(query, self.settings)
        if not ask:
            return [(hit, None) for hit in hits]

        async def read(hit: Hit) -> tuple[Hit, Reading | Error]:
            try:
                async with self.admission.paid(caller, is_request=False):
                    return hit, await self.pages.read(parse_target(hit.url), wanted, access)
            except Error as error:
                return hit, error

        return list(await asyncio.gather(*map(read, hits)))

    async def start_job(self, caller: Caller, plan: Plan, ask: Ask) -> str:
        """Its pages are billed one by one, as they are stored."""
        self._access(caller, ask)
        _refuse_ourselves(caller)
        Scope(plan)  # refuses bad patterns now, not later in the job
        await self.admission.count(caller)
        request = describe(plan, ask.wanted, ask.max_age, caller.route)
        creating = jobs.create(caller.key.id, request, len(plan.urls), self.settings.job_seconds)
        job_id = await self.store.records.run(creating)
        self.jobs.nudge.set()
        return job_id

    async def usage(self, caller: Caller) -> dict[str, Any]:
        days = await credits.usage(self.store.records, caller.key.id)
        shown = f"{caller.key.prefix}..." if caller.key.prefix else ""
        return {"key": shown, "credits_remaining": caller.balance, "usage": days}

    def _access(self, caller: Caller, ask: Ask) -> Access:
        render = self.pages.fetcher.render_mode(ask.wanted.options.render)
        return Access(
            caller.key.id,
            Terms(render, ask.max_redirects, ask.block_patterns, ask.timeout),
            ask.max_age,
        )

    async def keep_house(self) -> None:
        while True:
            with suppress(Error):
                await self.pages.cache.trim()
                await self.store.cache.run(hosts.forget_old(time.time()))
                await self.store.records.run(jobs.delete_expired())
            await asyncio.sleep(min(_HOUSEKEEPING_SECONDS, self.settings.job_seconds))


def _refuse_ourselves(caller: Caller) -> None:
    if caller.is_ourselves:
        raise Error(Code.RECURSIVE_PROXY, "The request came from a plainpage fetcher.")


def _target(ask: Ask, caller: Caller) -> Target:
    _refuse_ourselves(caller)
    if ask.needs_scheme and not ask.url.lower().startswith(("http:", "https:")):
        raise Error(Code.INVALID_URL, "The URL must start with http:// or https://.")
    return parse_target(ask.url)


@asynccontextmanager
async def open_service(
    settings: Settings, *, may_be_keyless: bool, runs_jobs: bool = True
) -> AsyncIterator[Service]:
    async with AsyncExitStack() as stack:
        store = await Store.open(settings)
        stack.push_async_callback(store.close)
        service = Service(settings, store, may_be_keyless=may_be_keyless)
        stack.push_async_callback(service.pages.close)
        await service.pages.converters.warm_up()
        chores = [service.keep_house, service.jobs.run] if runs_jobs else [service.keep_house]
        tasks = [asyncio.create_task(chore()) for chore in chores]
        try:
            yield service
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
