"""The verbs behind keys, credits and limits. The dialects only translate to and from these."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from plainpage.concurrency.shares import Share
from plainpage.concurrency.tasks import Tasks
from plainpage.engine.crawl.crawler import Crawler
from plainpage.engine.crawl.mapping import Links, MapPlan, map_site
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.visits import STOP_REASONS, Stop, Visit
from plainpage.engine.extract.extractor import Extractor, wanted_by
from plainpage.engine.find.answer import Answer, Ask
from plainpage.engine.find.site import find_on_site
from plainpage.engine.paging import read_on
from plainpage.engine.pipeline import permit
from plainpage.engine.pool import Pool
from plainpage.engine.result import Result
from plainpage.engine.search.query import Found, Hit, Query
from plainpage.engine.search.searcher import for_hits, search_and_read
from plainpage.formats.file import File
from plainpage.model.errors import Code, Error, Notice
from plainpage.model.options import invalid
from plainpage.model.request import BeforeHop, Request, at_once
from plainpage.model.settings import Settings
from plainpage.model.urls import parse_target
from plainpage.server.billing import Billing, Caller, PageCredits, is_billed
from plainpage.server.health import Health
from plainpage.server.jobs import JobRunner
from plainpage.server.page_cache import PageCache
from plainpage.server.store import Store, credits, hosts, jobs, keys

_HOUSEKEEPING_SECONDS = 30
_NO_CONVERTER = "No new converter can be started."
_TIMEOUTS_A_CRAWL = 4
_MAX_CRAWL_CHARS = 20_000_000  # all its pages wait in memory for the one reply


class ShortCrawl(NamedTuple):
    """A crawl that is answered within its request."""

    root: Result
    visits: list[Visit]
    stopped: Stop
    warnings: list[Notice]
    unread: list[str]
    """The links in scope that were not followed, the most promising first."""


class Service:
    def __init__(self, settings: Settings, store: Store, *, may_be_keyless: bool) -> None:
        self.settings, self.store = settings, store
        self.billing = Billing(settings, store.records, may_be_keyless=may_be_keyless)
        self.uploads = Share(settings.max_uploads, "uploads")
        self.converters = Pool(settings.converters, settings.convert_timeout, for_server=True)
        self.pages = PageCache(settings, store.cache, self.converters)
        self._extractor = Extractor(settings)
        self._extracted = partial(self._extractor.complete, pool=self.converters)
        self.jobs = JobRunner(settings, store.records, self.pages, self._extracted)
        self._converters_health, self._browser_health = Health("converters"), Health("browser")

    def parts(self) -> list[Health]:
        """Those that can fail by themselves, as they are now."""
        failure = self.converters.start_failure
        self._converters_health.report(_NO_CONVERTER if failure else None, repr(failure))
        self._browser_health.report(self.pages.fetcher.browser.problem)
        stored = self.store.records.health, self.store.cache.health
        return [*stored, self._converters_health, self._browser_health]

    async def fetch(
        self, caller: Caller, request: Request, *, needs_scheme: bool = False
    ) -> Result:
        request = self._on_behalf(caller, request)
        if request.options.cursor:
            return await self._resume(caller, request)
        async with caller.bill.paid(may_be_cached=not request.extraction):
            _refuse_ourselves(caller)
            if needs_scheme and not request.url.lower().startswith(("http:", "https:")):
                raise Error(Code.INVALID_URL, "The URL must start with http:// or https://.")
            request = permit(request, self.settings).at(parse_target(request.url))
            result = await self.pages.recall(request) or await self._read(caller, request)
            return await self._extracted(request, result)

    async def _read(self, caller: Caller, request: Request) -> Result:
        await caller.bill.end_deferral()
        if not request.options.max_pages:
            return await self.pages.read(request)
        paying = partial(caller.bill.paid, is_request=False)
        ways = self.pages.fetch, self.pages.download, self.pages.convert
        return await read_on(request, self.settings, *ways, paying=paying)

    async def convert(
        self, caller: Caller, request: Request, body: bytes, label: str | None, name: str | None
    ) -> Result:
        """An uploaded document, with its media type and file name if it came with them."""
        request = self._on_behalf(caller, replace(request, headers=None))
        if request.options.cursor:
            return await self._resume(caller, request)
        async with caller.bill.paid():
            file = File.given(body, label, request.url, self.settings.max_bytes, request.options)
            request = permit(request, self.settings)
            result = await self.pages.convert(replace(file, name=name), request)
            return await self._extracted(request, result)

    async def _resume(self, caller: Caller, request: Request) -> Result:
        await caller.bill.free()
        request = request.at(parse_target(request.url)) if request.url else request
        result = await self.pages.resume(request)
        # The key's domains may have changed since. An upload has no status, and came from no site.
        if caller.key.domains is not None and result.status_code:
            for address in filter(None, (result.url, result.final_url)):
                caller.key.domains.check(parse_target(address))
        return result

    async def map(self, caller: Caller, request: Request, plan: MapPlan) -> tuple[Result, Links]:
        request, plan = self._on_behalf(caller, request), replace(plan, domains=caller.key.domains)
        async with caller.bill.paid():
            _refuse_ourselves(caller)
            request = permit(request, self.settings)
            return await map_site(request, plan, self.pages.fetch, self.pages.download)

    async def crawl(
        self,
        caller: Caller,
        request: Request,
        more: int,
        seconds: float | None = None,
        **scope: Any,
    ) -> ShortCrawl:
        """A page, and up to `more` of those that it leads to. `scope` has fields of a `Plan`."""
        request, bill = self._on_behalf(caller, request), caller.bill
        async with bill.by_page() as paying:
            _refuse_ourselves(caller)
            start = parse_target(request.url).url
            plan = replace(Plan((start,), more + 1, depth=1, patience=1), **scope)
            if bill.balance is not None and bill.balance < plan.limit:
                # Later pages must not take the credits of earlier ones. And since the limit also
                # bounds the pages passed over for free, it ends at the first that cannot be paid for.
                plan = replace(plan, concurrency=1, limit=min(plan.limit, bill.balance + 2))
            seconds = seconds or _TIMEOUTS_A_CRAWL * self.settings.timeout
            return await self._crawl(paying, plan, request, seconds)

    async def _crawl(
        self, paying: PageCredits, plan: Plan, request: Request, seconds: float
    ) -> ShortCrawl:
        """A page that is passed over once it has been read, such as a copy, is free."""

        async def fetch(page: Request, before_hop: BeforeHop) -> Result:
            if not page.is_check:
                await paying.reserve(page.url)
                page = _with_priority(page, plan.urls[0])
            return await self.pages.fetch(page, before_hop)

        visits: list[Visit] = []
        crawler = Crawler(plan, request, self.settings, fetch, self.pages.download)
        async with aclosing(crawler.visits(seconds=seconds)) as stream:
            async for visit in stream:
                visits.append(visit)
                paying.settle(visit.step.url, is_owed=is_billed(visit.result or visit.error))
                if visits[0].error:
                    raise visits[0].error
                if sum(len(v.result.content) for v in visits if v.result) > _MAX_CRAWL_CHARS:
                    crawler.stopped = Stop.SIZE
                    break
        # Only the page's own links were asked for, so having read them all is complete.
        stopped = Stop.COMPLETE if crawler.stopped in (Stop.DEPTH, None) else crawler.stopped
        if visits and (root := visits[0].result):
            return ShortCrawl(root, visits[1:], stopped, crawler.warnings, crawler.unread())
        is_late = stopped is Stop.TIME
        cause = "Timed out: the start page did not arrive." if is_late else STOP_REASONS[stopped]
        raise Error(Code.UPSTREAM_ERROR, cause)

    async def find(self, caller: Caller, request: Request, ask: Ask) -> Answer:
        """Only the pages that are downloaded cost a credit."""
        request = self._on_behalf(caller, request)

        async def fetch(page: Request, before_hop: BeforeHop) -> Result:
            if page.is_check:
                return await self.pages.fetch(page, before_hop)
            if cached := await self.pages.recall(page):
                return cached
            await paying.reserve(page.url)
            try:
                result = await self.pages.read(_with_priority(page, start), before_hop)
            except Error as error:
                paying.settle(page.url, is_owed=is_billed(error))
                raise
            paying.settle(page.url, is_owed=not result.cached)
            return result

        async with caller.bill.by_page() as paying:
            _refuse_ourselves(caller)
            start = parse_target(request.url).url
            # As in a crawl, later pages must not take the credits of earlier ones.
            may_run_out = caller.bill.balance is not None and caller.bill.balance < ask.limit
            ways = fetch, self.pages.download
            return await find_on_site(
                request, ask, self.settings, *ways, 1 if may_run_out else None
            )

    async def search(
        self, caller: Caller, query: Query, request: Request | None = None, *, focused: bool = True
    ) -> Found[tuple[Hit, Result | Error | None]]:
        """With `request`, read each hit as that says, at one credit a page."""
        if request:
            request = for_hits(request, self.settings, query.text if focused else None)
            request = self._on_behalf(caller, request)

        async def fetch(page: Request) -> Result:
            async with caller.bill.paid(is_request=False):
                result = await self.pages.fetch(page.at(parse_target(page.url)), at_once)
                return await self._extracted(page, result)

        async with caller.bill.paid():
            _refuse_ourselves(caller)
            domains, slot = caller.key.domains, self.pages.pending.turn(caller.key.id, 0)
            return await search_and_read(query, self.settings, request, fetch, domains, slot)

    async def start_job(
        self, caller: Caller, plan: Plan, request: Request, webhook: str | None = None
    ) -> str:
        """Its pages are billed one by one, as they are stored."""
        request, start = self._on_behalf(caller, request), parse_target(plan.urls[0])
        _refuse_ourselves(caller)
        private = request.at(start).headers
        if private and not all(private.covers(parse_target(url).url) for url in plan.urls):
            raise invalid("headers", "go to one origin only, so start a batch for each origin")
        # It refuses bad patterns now, not later in the job.
        Crawler(plan, request, self.settings, self.pages.fetch, self.pages.download)
        await caller.bill.free()
        if plan.follow and request.domains is not None:
            request.domains.check(start)
        if caller.bill.balance == 0 and caller.key.balance != 0:
            raise credits.over_allowance(caller.key.monthly_credits or 0)
        return await self.jobs.start(plan, request, caller.route, webhook)

    async def usage(self, caller: Caller) -> dict[str, Any]:
        days: dict[str, dict[str, int]] = {}
        for row in await credits.usage(self.store.records, caller.key.id):
            days.setdefault(row.day, {})[row.route] = row.credits
        shown = f"{caller.key.prefix}..." if caller.key.prefix else ""
        reply = {"key": shown, "credits_remaining": caller.bill.balance, "usage": days}
        policy = {k: v for k, v in keys.policy_of(caller.key).items() if v is not None}
        return reply | {"policy": policy} if policy else reply

    def _on_behalf(self, caller: Caller, request: Request) -> Request:
        """Without keys the caller is the operator. With them, the operator decides on headers."""
        has_key = caller.key.id != keys.KEYLESS_ID
        if request.headers and has_key and not self.settings.forward_headers:
            reason = "the operator has not turned on PLAINPAGE_FORWARD_HEADERS"
            raise invalid("headers", f"cannot be sent to the site: {reason}")
        for wanted in wanted_by(request).values():
            self._extractor.permit(wanted)
        if request.options.is_one_off:
            request = replace(request, server_url=caller.server_url())
        return replace(request, owner=caller.key.id, domains=caller.key.domains)

    async def keep_house(self) -> None:
        while True:
            with suppress(Error):
                await self.pages.entries.trim()
                await self.store.cache.run(hosts.forget_old(time.time()))
                await jobs.delete_expired(self.store.records)
                await self.store.records.run(credits.forget_old(time.time()))
            with suppress(Error):
                self.parts()  # which logs what has changed
                if self.converters.start_failure:
                    await self.converters.warm_up()
            await asyncio.sleep(min(_HOUSEKEEPING_SECONDS, self.settings.job_seconds))


def _with_priority(page: Request, start: str) -> Request:
    """The page that the caller named is refused for load, or for its host's limit, as any fetch is."""
    return replace(page, is_background=page.url != start)


def _refuse_ourselves(caller: Caller) -> None:
    if caller.is_ourselves:
        raise Error(Code.RECURSIVE_PROXY, "The request came from a plainpage fetcher.")


@asynccontextmanager
async def open_service(
    settings: Settings, *, may_be_keyless: bool, runs_jobs: bool = True
) -> AsyncIterator[Service]:
    async with AsyncExitStack() as stack:
        store = await Store.open(settings)
        stack.push_async_callback(store.close)
        service = Service(settings, store, may_be_keyless=may_be_keyless)
        for part in (service.converters, service.pages.fetcher, service.billing):
            stack.push_async_callback(part.close)
        await service.converters.warm_up()
        chores = Tasks()
        stack.push_async_callback(chores.cancel)
        _ = chores.start(service.keep_house())
        _ = chores.start(service.billing.run())
        if runs_jobs:
            _ = chores.start(service.jobs.run())
        yield service
