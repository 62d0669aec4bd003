"""The engine behind keys, credits and limits. The dialects only translate to and from this."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

from plainpage.concurrency.shares import Share
from plainpage.engine.core import Engine
from plainpage.engine.crawl.mapping import MapPlan, SiteMap
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.result import Result
from plainpage.engine.search.query import Found, Hit, Query
from plainpage.engine.search.searcher import search
from plainpage.formats.file import File
from plainpage.model.errors import Code, Error
from plainpage.model.request import BeforeRequest, Request
from plainpage.model.rules import Domains
from plainpage.model.settings import Settings
from plainpage.model.urls import parse_target
from plainpage.server.admission import Admission, Caller
from plainpage.server.billing import Billing, Deposits
from plainpage.server.cached_downloader import CachedDownloader
from plainpage.server.converter_pool import ConverterPool
from plainpage.server.health import Health
from plainpage.server.host_limit import HostLimit
from plainpage.server.jobs import JobRunner
from plainpage.server.short_crawl import ShortCrawl, crawl_within
from plainpage.server.store import Store, credits, holds, hosts, keys
from plainpage.server.store.cache import Cache
from plainpage.server.store_shelf import StoreShelf
from plainpage.server.tab import Tab

_HOUSEKEEPING_SECONDS = 30
_TIMEOUTS_A_SHORT_CRAWL = 4
_HEADERS_NOT_SENT = (
    "Your headers were not sent to the site: the operator of this server has not turned on "
    "PLAINPAGE_FORWARD_HEADERS."
)


class Service:
    def __init__(self, settings: Settings, store: Store, *, may_be_keyless: bool) -> None:
        self.settings = settings
        self.store = store
        self.admission = Admission(store.records, may_be_keyless=may_be_keyless)
        self._billing = Billing(settings, store.records)
        self.holds = self._billing.keeper
        self._cache = Cache(store.cache, settings.cache_max_bytes)
        self._pending = Share(settings.max_pending, "pending requests")
        self.uploads = Share(settings.max_uploads, "uploads")
        shelf, limit = StoreShelf(self._cache), HostLimit(settings, store.cache)
        self._downloader = CachedDownloader(settings, self._cache, shelf, limit, self._pending)
        self.converters = ConverterPool(settings.converters, settings.convert_timeout)
        self.engine = Engine(settings, self._downloader, self.converters, shelf)
        self.jobs = JobRunner(settings, store.records, self.engine)
        self._browser = Health("browser")

    def parts(self) -> list[Health]:
        """Those that can fail by themselves, as they are now."""
        if self.settings.render != "never" and (problem := self._downloader.browser_problem):
            self._browser.fail(problem)
        else:
            self._browser.recover()
        store = self.store
        return [store.records.health, store.cache.health, self.converters.health, self._browser]

    async def fetch(
        self, caller: Caller, request: Request, *, needs_scheme: bool = False
    ) -> Result:
        request = self._on_behalf(caller, request)
        if request.options.cursor:
            return await self._resume(caller, request)
        async with self._billing.paid(caller, may_be_cached=True):
            _refuse_ourselves(caller)
            if needs_scheme and not request.url.lower().startswith(("http:", "https:")):
                raise Error(Code.INVALID_URL, "The URL must start with http:// or https://.")
            return await self.engine.fetch(request)

    async def admit_upload(self, caller: Caller, request: Request) -> None:
        """Before its body is read. Going on at a cursor is free."""
        if not request.options.cursor:
            await self._billing.refuse_early(caller)

    async def convert(
        self, caller: Caller, request: Request, body: bytes, label: str | None, name: str | None
    ) -> Result:
        """An uploaded document, with its media type and file name if it came with them."""
        request = replace(request, owner=caller.key.id)
        if request.options.cursor:
            return await self._resume(caller, request)
        async with self._billing.paid(caller):
            file = File.given(body, label, request.url, self.settings.max_bytes, request.options)
            async with self._pending.turn(caller.key.id, 0):
                return await self.engine.convert(replace(file, name=name), request)

    async def _resume(self, caller: Caller, request: Request) -> Result:
        await self._billing.free(caller)
        url = request.url and parse_target(request.url).url
        async with self._pending.turn(caller.key.id, 0):
            result = await self.engine.resume(replace(request, url=url))
        # The key's domains may have changed since. An upload has no status, and came from no site.
        if caller.key.domains is not None and result.status_code:
            for address in filter(None, (result.url, result.final_url)):
                caller.key.domains.check(parse_target(address))
        return result

    async def map(self, caller: Caller, request: Request, plan: MapPlan) -> tuple[Result, SiteMap]:
        request = self._on_behalf(caller, request)
        async with self._paid(caller):
            return await self.engine.map(request, replace(plan, domains=caller.key.domains))

    async def crawl(
        self, caller: Caller, request: Request, *, more: int, same_host: bool
    ) -> ShortCrawl:
        """A page, and up to `more` of those that it links to."""
        request = self._on_behalf(caller, request)
        async with self._paid(caller) as tab:
            start = parse_target(request.url).url
            plan = Plan((start,), more + 1, depth=1, same_host=same_host, patience=1)
            seconds = _TIMEOUTS_A_SHORT_CRAWL * self.settings.timeout
            is_short = caller.balance is not None and caller.balance < plan.limit
            return await crawl_within(seconds, self.engine, plan, request, Deposits(tab), is_short)

    async def search(
        self, caller: Caller, query: Query, request: Request | None = None, *, focused: bool = True
    ) -> Found[tuple[Hit, Result | Error | None]]:
        """With `request`, read each hit as that says, at one credit a page."""
        domains = caller.key.domains
        if request:
            request = replace(request, owner=caller.key.id, domains=domains)
            request = self.engine.for_hits(request, query.text if focused else None)

        async def fetch(page: Request, before_request: BeforeRequest | None) -> Result:
            async with self._billing.paid(caller, is_request=False):
                return await self.engine.fetch(page)

        async with self._paid(caller):
            async with self._pending.turn(caller.key.id, 0):
                hits = await search(_within(query, domains), self.settings)
            if domains is not None:
                hits[:] = [hit for hit in hits if domains.covers(parse_target(hit.url))]
            if not request:
                return Found([(hit, None) for hit in hits], hits.warnings)
            pages = await self.engine.read_hits(hits, request, fetch)
            return Found(zip(hits, pages, strict=True), hits.warnings)

    def one_bill(self, caller: Caller) -> AbstractAsyncContextManager[object]:
        """For a reply that is made of several calls. If it is not made, none of them is billed."""
        return self._billing.tab(caller)

    async def start_job(self, caller: Caller, plan: Plan, request: Request) -> str:
        """Its pages are billed one by one, as they are stored."""
        request = self._on_behalf(caller, request)
        _refuse_ourselves(caller)
        self.engine.crawler(plan, request)  # refuses bad patterns now, not later in the job
        await self._billing.free(caller)
        if plan.follow and request.domains is not None:
            request.domains.check(parse_target(plan.urls[0]))
        if caller.balance == 0 and caller.key.balance != 0:
            raise credits.over_allowance(caller.key.monthly_credits or 0)
        return await self.jobs.start(plan, request, caller.route)

    async def usage(self, caller: Caller) -> dict[str, Any]:
        days: dict[str, dict[str, int]] = {}
        for row in await credits.usage(self.store.records, caller.key.id):
            days.setdefault(row.day, {})[row.route] = row.credits
        shown = f"{caller.key.prefix}..." if caller.key.prefix else ""
        reply = {"key": shown, "credits_remaining": caller.balance, "usage": days}
        policy = {k: v for k, v in keys.policy_of(caller.key).items() if v is not None}
        return reply | {"policy": policy} if policy else reply

    def _on_behalf(self, caller: Caller, request: Request) -> Request:
        """Without keys the caller is the operator. With them, the operator decides on headers."""
        if request.headers and caller.has_key and not self.settings.forward_headers:
            warnings = (*request.warnings, _HEADERS_NOT_SENT)
            request = replace(request, headers=None, warnings=warnings)
        return replace(request, owner=caller.key.id, domains=caller.key.domains)

    @asynccontextmanager
    async def _paid(self, caller: Caller) -> AsyncIterator[Tab]:
        async with self._billing.paid(caller) as tab:
            _refuse_ourselves(caller)
            yield tab

    async def keep_house(self) -> None:
        while True:
            with suppress(Error):
                await self._cache.trim()
                await self.store.cache.run(hosts.forget_old(time.time()))
                await self.jobs.delete_expired()
                await self.store.records.run(holds.forget_old(time.time()))
            with suppress(Error):
                if self.converters.health.problem:
                    await self.converters.warm_up()
            await asyncio.sleep(min(_HOUSEKEEPING_SECONDS, self.settings.job_seconds))


def _within(query: Query, domains: Domains | None) -> Query:
    """The provider is asked for the key's sites, or few of its hits would be left."""
    if domains is None:
        return query
    if not domains.entries:
        raise Error(Code.FORBIDDEN, "This key may read no site, so it cannot search.")
    return replace(query, include_domains=query.include_domains or domains.hosts)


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
        stack.push_async_callback(service.engine.close)
        stack.push_async_callback(service.holds.close)
        await service.converters.warm_up()
        chores = [service.keep_house, service.holds.run, *[service.jobs.run] * runs_jobs]
        tasks = [asyncio.create_task(chore()) for chore in chores]
        try:
            yield service
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
