"""The one crawler behind `Client.crawl`, `/crawl` and jobs."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from contextlib import aclosing, suppress

from plainpage.concurrency.timeslice import Timeslice
from plainpage.engine.crawl import scope
from plainpage.engine.crawl.frontier import Frontier, Pending
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.visits import Outcome, Step, Stop, Visit
from plainpage.engine.result import Result, Trail, UnmatchedError
from plainpage.model.download import Download
from plainpage.model.errors import Code, Error
from plainpage.model.request import BeforeHop
from plainpage.model.urls import Target, parse_target
from plainpage.web import llms
from plainpage.web.pacing import RETRIES, Pacer, retry_delay
from plainpage.web.robots import Robots
from plainpage.web.sitemaps import sitemap_targets

# These are about us, not about the page: the crawl ends, and a later one tries the page again.
_OUR_OWN_FAILURES = (Code.INSUFFICIENT_CREDITS, Code.INVALID_API_KEY, Code.SERVICE_UNAVAILABLE)
_NOTHING_INCLUDED = (
    "No link of the start page matches the paths to include, and links are followed only through "
    "pages that do. Start inside the part that you want, or use the sitemap."
)
_OUTSIDE_DOMAINS = "Some pages were skipped, because they are outside the key's domains."


class _SkipError(Exception):
    def __init__(self, outcome: Outcome, reason: str) -> None:
        self.outcome, self.reason = outcome, reason


class Crawler:
    def __init__(
        self,
        plan: Plan,
        read: Callable[[Target, BeforeHop], Awaitable[Result]],
        download: Callable[[Target, BeforeHop, int | None], Awaitable[Download]],
        concurrency: int,
        interval: float,
    ) -> None:
        """`read` gets pages, and `download` robots.txt and sitemaps, at most of the given size."""
        self.frontier = Frontier(plan)
        self.stopped: Stop | None = None
        self.warnings: list[str] = []
        self._plan = plan
        self._read_page = read
        self._download_file = download
        self._concurrency = min(concurrency, plan.concurrency or concurrency)
        self._interval = max(interval, plan.delay)
        self._pacer = Pacer()
        self._robots = Robots(self._download)
        self._flights: deque[tuple[Pending, asyncio.Task[Result]]] = deque()

    @property
    def waiting(self) -> int:
        known = self.frontier.waiting + len(self._flights)
        return max(0, min(known, self._plan.limit - self.frontier.counted))

    async def apply(self, step: Step) -> None:
        """A step of this run, or of an earlier one that this run carries on."""
        await self.frontier.apply(step)
        self.warnings += [new for new in step.warnings if new not in self.warnings]

    async def visits(self) -> AsyncGenerator[Visit]:
        """Several pages are in flight, but they are settled in order: strictly breadth-first."""
        frontier, flights = self.frontier, self._flights
        try:
            while True:
                room = min(self._concurrency, self._plan.limit - frontier.counted)
                while len(flights) < room and (pending := frontier.take()):
                    flights.append((pending, asyncio.create_task(self._read(pending))))
                if not flights:
                    break
                visit = await self._settle(*flights[0], self._learn)
                flights.popleft()
                await self.apply(visit.step)
                yield visit
            self.stopped = frontier.stop_reason()
        finally:
            await self._cancel_flights()

    async def visits_to(self, urls: Iterable[str]) -> AsyncGenerator[Visit]:
        """After `visits`, read these too, as politely. They do not count, and lead no further."""

        async def read(pending: Pending) -> Result:
            if not self.frontier.scope.covers(parse_target(pending.url)):
                raise _SkipError(Outcome.OUT_OF_SCOPE, "It is out of the crawl's scope.")
            return await self._read(pending)

        async def identify(step: Step, _: Pending, trail: Trail) -> None:
            step.final_url, step.digest = trail.final_url, trail.digest

        flights, left = self._flights, (Pending(url, 1, 0) for url in urls)
        try:
            while True:
                while len(flights) < self._concurrency and (pending := next(left, None)):
                    flights.append((pending, asyncio.create_task(read(pending))))
                if not flights:
                    break
                visit = await self._settle(*flights[0], identify)
                flights.popleft()
                yield visit
        finally:
            await self._cancel_flights()

    async def _cancel_flights(self) -> None:
        for _, task in self._flights:
            task.cancel()
        await asyncio.gather(*(task for _, task in self._flights), return_exceptions=True)

    async def _settle(
        self,
        pending: Pending,
        task: asyncio.Task[Result],
        learn: Callable[[Step, Pending, Trail], Awaitable[None]],
    ) -> Visit:
        step = Step(pending.url, pending.depth, Outcome.READ)
        try:
            result = await task
        except _SkipError as skip:
            step.outcome, step.reason = skip.outcome, skip.reason
            return Visit(step)
        except Error as error:
            if error.code in _OUR_OWN_FAILURES:
                raise
            if error.code == Code.FORBIDDEN and pending.depth > 0:
                step.outcome, step.reason = Outcome.OUT_OF_SCOPE, error.message
                step.warnings.append(_OUTSIDE_DOMAINS)
                return Visit(step)
            if isinstance(error, UnmatchedError):
                await learn(step, pending, error.trail)
            step.outcome, step.reason = Outcome.FAILED, error.message
            return Visit(step, error=error)
        if result.trail:
            await learn(step, pending, result.trail)
        return Visit(step, result if step.outcome == Outcome.READ else None)

    async def _learn(self, step: Step, pending: Pending, trail: Trail) -> None:
        frontier, plan = self.frontier, self._plan
        if frontier.was_read(trail.final_url) or frontier.is_copy(trail):
            step.outcome, step.reason = Outcome.DUPLICATE, "The same page was read before."
        step.final_url, step.digest, step.gist = trail.final_url, trail.digest, trail.gist
        step.stale = pending.stale + 1 if frontier.is_stale(trail) else 0
        links = [] if plan.sitemap == "only" else trail.links
        if plan.names(step.url):
            frontier.start_at(step)
            if llms.is_llms_txt(trail.final_url):
                await self._warn_of_other_sites(trail, step.warnings)
            if plan.sitemap != "skip" and (plan.depth != 0 or plan.sitemap_at_top):
                site = parse_target(trail.final_url)
                listed = await self._sitemap_links(site, links, step.warnings)
                step.listed = await frontier.unseen(listed) if plan.sitemap_at_top else []
                links = links + listed
        known = {trail.final_url, *step.listed}
        found = [url for url in await frontier.unseen(links) if url not in known]
        if plan.include_paths and plan.names(step.url) and not (found or step.listed):
            step.warnings.append(_NOTHING_INCLUDED)
        if plan.depth is None or step.depth < plan.depth:
            step.found = found
        else:
            step.too_deep = bool(found)

    async def _warn_of_other_sites(self, trail: Trail, warnings: list[str]) -> None:
        """A site's llms.txt often lists a manual that has a host of its own."""
        site, timeslice, others = parse_target(trail.final_url), Timeslice(), 0
        for link in trail.links if self._plan.same_host else ():
            await timeslice.share()
            with suppress(Error):
                target = parse_target(link)
                others += not scope.same_site(site, target, subdomains=self._plan.subdomains)
        if others:
            share = f"{others:,} of the {len(trail.links):,} links of llms.txt"
            warnings.append(f"The crawl stays on its host, which leaves out {share}.")

    async def _sitemap_links(
        self, site: Target, linked: list[str], warnings: list[str]
    ) -> list[str]:
        """Less the Markdown twins of pages that are linked or listed, and the other way round."""
        links, timeslice = [], Timeslice()
        is_markdown: dict[str, bool] = {}
        for url in linked:
            await timeslice.share()
            is_markdown.setdefault(llms.page_of(url), url.endswith(".md"))
        targets = sitemap_targets(site, self._robots, self._download, warnings)
        async with aclosing(targets):
            async for target in targets:
                if self.frontier.scope.covers(target):
                    kind = target.url.endswith(".md")
                    if is_markdown.setdefault(llms.page_of(target.url), kind) == kind:
                        links.append(target.url)
                if len(links) > 2 * self._plan.limit:
                    break
        return links

    async def _read(self, pending: Pending) -> Result:
        target = parse_target(pending.url)
        # What the caller named is fetched as any single page is. Only the links
        # that the crawl follows on its own have to pass robots.txt and the scope.
        is_followed = not self._plan.names(pending.url)
        if is_followed:
            if scope.is_file(pending.url):
                raise _SkipError(Outcome.NOT_A_PAGE, "Its name says that it is a binary file.")
            if self.frontier.is_trap(pending):
                raise _SkipError(Outcome.TRAP, "It is part of a series of links without end.")
            await self._check(target)

        async def before_request(hop: Target) -> None:
            interval = self._interval
            if is_followed:
                interval = max(interval, await self._check(hop, came_from=target))
            await self._pacer.wait(hop.host, interval)

        for attempt in range(RETRIES):
            try:
                return await self._read_once(target, before_request, is_followed)
            except Error as error:
                if (wait := retry_delay(error, attempt)) is None or wait > self._plan.patience:
                    raise
                self._pacer.pause(target.host, wait)
        return await self._read_once(target, before_request, is_followed)

    async def _read_once(
        self, target: Target, before_request: BeforeHop, is_followed: bool
    ) -> Result:
        result = await self._read_page(target, before_request)
        if is_followed and result.final_url and result.final_url != target.url:
            # A page from the cache made no request, so its redirects were not seen.
            await self._check(parse_target(result.final_url), came_from=target)
        return result

    async def _check(self, target: Target, came_from: Target | None = None) -> float:
        """Raise unless the target may be followed; return the delay that its site asks for."""
        if came_from not in (None, target) and not self.frontier.scope.covers(target):
            raise _SkipError(Outcome.OUT_OF_SCOPE, "It redirects out of the crawl's scope.")
        rules = await self._robots.rules(target)
        if refusal := await rules.refusal(target.url):
            raise _SkipError(Outcome.ROBOTS, refusal)
        return rules.delay

    async def _download(self, target: Target, max_bytes: int | None = None) -> Download:
        return await self._download_file(
            target, lambda hop: self._pacer.wait(hop.host, self._interval), max_bytes
        )
