"""The one crawler behind `Client.crawl`, `/crawl` and jobs."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial

from plainpage.concurrency.timeslice import Timeslice
from plainpage.engine.actions import address_acts
from plainpage.engine.crawl import scope
from plainpage.engine.crawl.frontier import RANKED_LINKS, Frontier, Pending
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.sign_in import SignIn, is_sign_in_page
from plainpage.engine.crawl.visits import STOP_REASONS, Outcome, Step, Stop, Visit
from plainpage.engine.pipeline import permit
from plainpage.engine.result import Result, UnmatchedError
from plainpage.engine.trail import Trail, is_signed_in
from plainpage.model.download import Download
from plainpage.model.errors import Code, Error
from plainpage.model.options import for_many_pages, invalid
from plainpage.model.request import BeforeHop, Request
from plainpage.model.settings import Settings
from plainpage.model.urls import Target, parse_target
from plainpage.model.warnings import Notice, codes_of
from plainpage.web import llms
from plainpage.web.pacing import Pacer
from plainpage.web.robots import Robots
from plainpage.web.sitemaps import is_sitemap, sitemap_targets

# These are about us, not about the page: the crawl ends, and a later one tries the page again.
_OUR_OWN_FAILURES = (Code.INSUFFICIENT_CREDITS, Code.INVALID_API_KEY, Code.SERVICE_UNAVAILABLE)
_GONE = (404, 410)
_NOTHING_INCLUDED = Notice(
    "NOTHING_INCLUDED",
    "No link of the start page matches the paths to include, and links are followed only through "
    "pages that do. Start inside the part that you want, or use the sitemap.",
)
_OUTSIDE_DOMAINS = Notice(
    "OUTSIDE_DOMAINS", "Some pages were skipped, because they are outside the key's domains."
)
_SLOW_SITEMAPS = Notice("SITEMAP_PARTIAL", "The sitemaps took too long to read.")
_ALL_VISITED = "Every page in scope was visited."
_ACTS = "It may sign you out or change something, so it is not followed with your headers."

_UNMATCHED = {"FOCUS_UNMATCHED", "IDENTIFIER_ABSENT"}
_EDITIONS_NAMED = 8
# Each page may show a better link, so few are asked for before it has come.
_RANKED_AT_ONCE = 3

Fetch = Callable[[Request, BeforeHop], Awaitable[Result]]
FetchFile = Callable[[Request, BeforeHop], Awaitable[Download]]
"""For robots.txt and sitemaps, which are not converted."""
_Learn = Callable[[Step, Pending, Trail], Awaitable[None]]


class _SkipError(Error):
    def __init__(self, outcome: Outcome, reason: str, is_redirect: bool = False) -> None:
        super().__init__(Code.FORBIDDEN, reason)
        self.outcome, self.reason, self.is_redirect = outcome, reason, is_redirect


class Crawler:
    def __init__(
        self, plan: Plan, request: Request, settings: Settings, fetch: Fetch, fetch_file: FetchFile
    ) -> None:
        options = for_many_pages(request.options)
        request = permit(replace(request, options=options, is_background=True), settings)
        request = request.at(parse_target(plan.urls[0]))
        self.sign_in: SignIn | None = None
        if plan.follow:
            plan = replace(plan, question=plan.question or options.focus or None)
            request = replace(request, extras=(*request.extras, "trail"))
            if request.headers and is_signed_in(request):
                self.sign_in = SignIn(request.headers, self._read_afresh)
                request = replace(request, extras=(*request.extras, "controls"))
        self.plan, self.frontier = plan, Frontier(plan)
        self.pacer = Pacer(max(60 / settings.host_rate, plan.delay), plan.patience)
        self.stopped: Stop | None = None
        self._request, self._fetch, self._fetch_file = request, fetch, fetch_file
        self._warnings: list[Notice] = []
        limits = settings.crawl_concurrency, plan.concurrency, _RANKED_AT_ONCE * bool(plan.question)
        self._concurrency = min(filter(None, limits))
        self._robots = Robots(self._download)
        self._reading: deque[tuple[Pending, asyncio.Task[Result]]] = deque()

    @property
    def waiting(self) -> int:
        known = len(self.frontier.queue) + len(self._reading)
        return max(0, min(known, self.plan.limit - self.frontier.counted))

    @property
    def warnings(self) -> list[Notice]:
        if not (others := list(self.frontier.left_out)):
            return self._warnings
        more = len(others) - _EDITIONS_NAMED
        named = ", ".join(others[:_EDITIONS_NAMED]) + (f" and {more:,} more" if more > 0 else "")
        message = f"Other versions or languages of the site were left out: {named}."
        advice = "Start in one of them to read that, or ask for all editions."
        return [*self._warnings, Notice("OTHER_EDITIONS", f"{message} {advice}")]

    @property
    def has_failed(self) -> bool:
        return self.stopped in (Stop.START_FAILED, Stop.SIGNED_OUT)

    @property
    def summary(self) -> str:
        """Why it stopped, as a sentence."""
        stop, gaps = self.stopped or Stop.COMPLETE, self.frontier.gaps
        if stop != Stop.COMPLETE or (self.warnings and not gaps):
            return STOP_REASONS[stop]
        unread = f"{gaps:,} in scope {'was' if gaps == 1 else 'were'} not read"
        return f"No link was left to follow, but {unread}." if gaps else _ALL_VISITED

    @property
    def best_lead(self) -> float:
        """The largest share of the question that a link has which is still to be read."""
        leads, waiting = self.frontier.leads, (*(p for p, _ in self._reading), *self.frontier.queue)
        return max((leads.likeness(pending.url) for pending in waiting), default=0) if leads else 0

    def unread(self) -> list[str]:
        """The links in scope that were not followed, the most promising first."""
        urls = [*(pending.url for pending, _ in self._reading), *self.frontier.unread()]
        return sorted(urls, key=self.frontier.promise, reverse=True)

    async def apply(self, step: Step) -> None:
        """A step of this run, or of an earlier one that this run carries on."""
        await self.frontier.apply(step)
        self._warnings += [new for new in step.warnings if new not in self._warnings]

    async def visits(self) -> AsyncGenerator[Visit]:
        """Several pages are read at once, but they are settled in the order that they were taken."""

        def take() -> Pending | None:
            return self.frontier.take(len(self._reading))

        async with aclosing(self._in_order(take, self._learn)) as visits:
            async for visit in visits:
                await self.apply(visit.step)
                yield visit
        self.stopped = self.stopped or self.frontier.stop_reason()

    def visits_to(self, urls: Iterable[str]) -> AsyncGenerator[Visit]:
        """After `visits`, read these too, as politely. They do not count, and lead no further."""

        async def identify(step: Step, _: Pending, trail: Trail) -> None:
            step.final_url, step.digest = trail.final_url, trail.digest

        left = (Pending(url, 1, 0) for url in urls)
        return self._in_order(lambda: next(left, None), identify)

    async def _in_order(
        self, take: Callable[[], Pending | None], learn: _Learn
    ) -> AsyncGenerator[Visit]:
        reading = self._reading
        try:
            while True:
                while len(reading) < self._concurrency and (pending := take()):
                    reading.append((pending, asyncio.create_task(self._read(pending))))
                if not reading:
                    return
                if not (visit := await self._settle(*reading[0], learn)):
                    self.stopped = Stop.SIGNED_OUT
                    return
                reading.popleft()
                yield visit
        finally:
            for _, task in reading:
                task.cancel()
            await asyncio.gather(*(task for _, task in reading), return_exceptions=True)

    async def _settle(
        self, pending: Pending, task: asyncio.Task[Result], learn: _Learn
    ) -> Visit | None:
        """None if the sign-in has ended."""
        step = Step(pending.url, pending.depth, Outcome.READ)
        try:
            result = await task
            if result.trail:
                if await self._is_signed_out(step.url, result.trail):
                    return None
                await learn(step, pending, result.trail)
            is_found = step.outcome == Outcome.READ and not self.plan.names(step.url)
            if is_found and _UNMATCHED.intersection(codes_of(result.warnings)):
                step.outcome, step.reason = Outcome.UNMATCHED, "Nothing on it matches focus."
        except _SkipError as skip:
            step.outcome, step.reason = skip.outcome, skip.reason
            # A site may send a stranger to a sign-in page that we may not follow.
            has_ended = skip.is_redirect and await self._has_lapsed(step.url, None)
            return None if has_ended else Visit(step)
        except Error as error:
            if error.code in _OUR_OWN_FAILURES:
                raise
            if error.code == Code.FORBIDDEN and pending.depth > 0:
                step.outcome, step.reason = Outcome.OUT_OF_SCOPE, error.message
                step.warnings.append(_OUTSIDE_DOMAINS)
                return Visit(step)
            return await self._settle_failure(step, pending, error, learn)
        return Visit(step, result if step.outcome == Outcome.READ else None)

    async def _settle_failure(
        self, step: Step, pending: Pending, error: Error, learn: _Learn
    ) -> Visit | None:
        trail, url = error.trail if isinstance(error, UnmatchedError) else None, step.url
        with suppress(_SkipError):
            if not self.plan.names(url) and await self._is_signed_out(url, trail or error):
                return None
        if trail:
            with suppress(_SkipError):
                await learn(step, pending, trail)
        step.outcome, step.reason = Outcome.FAILED, error.message
        step.is_gone = error.code == Code.UPSTREAM_ERROR and error.status_code in _GONE
        return Visit(step, error=error)

    async def _is_signed_out(self, url: str, answer: Trail | Error) -> bool:
        """Skips a page that asks for a sign-in although ours holds."""
        if not (sign_in := self.sign_in) or not sign_in.covers(url):
            return False
        is_doubted = sign_in.doubts(url, answer)
        if sign_in.is_shut_out(answer) or (is_doubted and await self._has_lapsed(url, answer)):
            return True
        if isinstance(answer, Trail):
            if is_sign_in_page(answer):
                raise _SkipError(Outcome.SIGN_IN, "It is a page for signing in.")
            sign_in.remember(url, answer)
        return False

    async def _has_lapsed(self, url: str, answer: Trail | Error | None) -> bool:
        return bool(self.sign_in and await self.sign_in.has_ended(url, answer, self.pacer))

    async def _learn(self, step: Step, pending: Pending, trail: Trail) -> None:
        frontier, plan = self.frontier, self.plan
        if frontier.was_read(trail.final_url) or frontier.is_copy(trail):
            step.outcome, step.reason = Outcome.DUPLICATE, "The same page was read before."
        step.final_url, step.digest, step.pattern = trail.final_url, trail.digest, trail.pattern
        step.stale = pending.stale + 1 if frontier.is_stale(trail) else 0
        step.actions = [url for url in trail.actions if url != trail.final_url]
        links = [] if plan.sitemap == "only" else trail.links
        listed = await self._start_at(step, trail) if plan.names(step.url) else []
        if not plan.names(step.url):
            frontier.learn_editions(step, trail, trail.links)
            if other := frontier.editions.other(trail.final_url):
                frontier.leave_out(step, other)
                step.final_url = None  # or a folder would give it a file
                raise _SkipError(Outcome.OUT_OF_SCOPE, f"It is of another edition, {other}.")
        if plan.sitemap_at_top:
            step.listed = await frontier.unseen(step, listed, trail)
        known = {trail.final_url, *step.listed}
        found = await frontier.unseen(step, links + listed, trail)
        found = [url for url in found if url not in known][: plan.breadth]
        if plan.include_paths and plan.names(step.url) and not (found or step.listed):
            step.warnings.append(_NOTHING_INCLUDED)
        if plan.depth is None or step.depth < plan.depth:
            step.found = found
        else:
            step.too_deep = bool(found)
            frontier.pass_over(found)

    async def _start_at(self, step: Step, trail: Trail) -> list[str]:
        """Returns what the sitemaps list."""
        frontier, plan, site = self.frontier, self.plan, parse_target(trail.final_url)
        frontier.start_at(step)
        frontier.learn_editions(step, trail, trail.links)
        if llms.is_llms_txt(site.url):
            await self._warn_of_other_sites(site, trail.links, step.warnings)
        is_own, links = is_sitemap(site.url, trail.links), list[str]()
        if is_own or (plan.sitemap != "skip" and (plan.depth != 0 or plan.sitemap_at_top)):
            try:
                async with asyncio.timeout(plan.sitemap_seconds):
                    await self._list(links, step, trail, is_own)
            except TimeoutError:
                step.warnings.append(_SLOW_SITEMAPS)
        if links:
            frontier.learn_editions(step, trail, trail.links + links)
        return links

    async def _list(self, links: list[str], step: Step, trail: Trail, is_own: bool) -> None:
        """Adds the sitemaps' pages, less the Markdown twins of known ones and the other way round."""
        frontier, site, elsewhere = self.frontier, parse_target(trail.final_url), list[str]()
        is_markdown, timeslice = dict[str, bool](), Timeslice()
        for url in () if self.plan.sitemap == "only" else trail.links:
            await timeslice.share()
            is_markdown.setdefault(llms.page_of(url), url.endswith(".md"))
        targets = sitemap_targets(site, self._robots, self._download, step.warnings, is_own)
        async with aclosing(targets):
            async for target, label in targets:
                kind = target.url.endswith(".md")
                if not frontier.scope.covers(target):
                    elsewhere += [target.url] if is_own else []
                elif other := frontier.editions.other(target.url):
                    frontier.leave_out(step, other)
                elif is_markdown.setdefault(llms.page_of(target.url), kind) == kind:
                    links.append(target.url)
                    if label and trail.labels is not None:
                        trail.labels.setdefault(target.url, []).append(label)
                if len(links) > (RANKED_LINKS // 2 if self.plan.question else 2 * self.plan.limit):
                    break
        if is_own:
            await self._warn_of_other_sites(site, links + elsewhere, step.warnings)

    async def _warn_of_other_sites(
        self, site: Target, links: list[str], warnings: list[Notice]
    ) -> None:
        """A site's llms.txt often lists a manual that has a host of its own."""
        timeslice, others = Timeslice(), 0
        for link in links if self.plan.same_host else ():
            await timeslice.share()
            with suppress(Error):
                target = parse_target(link)
                others += not scope.same_site(site, target, subdomains=self.plan.subdomains)
        if others:
            code = "LLMS_TXT_OTHER_HOSTS" if llms.is_llms_txt(site.url) else "SITEMAP_PARTIAL"
            share = f"{others:,} of the {len(links):,} links of {site.url.rpartition('/')[2]}"
            warnings.append(Notice(code, f"The crawl stays on its host, which leaves out {share}."))

    async def _read(self, pending: Pending) -> Result:
        target = parse_target(pending.url)
        read = partial(self._fetch, self._request.at(target))
        # What the caller named is fetched as any single page is. Only the links
        # that the crawl follows on its own have to pass robots.txt and the scope.
        if self.plan.names(pending.url):
            return await self.pacer.fetch(read)
        if scope.is_file(pending.url):
            raise _SkipError(Outcome.NOT_A_PAGE, "Its name says that it is a binary file.")
        if self.frontier.is_trap(pending):
            raise _SkipError(Outcome.TRAP, "It is part of a series of links without end.")
        admit = partial(self._admit, target)
        await admit(target)
        result = await self.pacer.fetch(read, admit)
        if result.final_url and result.final_url != target.url:
            # A page from the cache made no request, so its redirects were not seen.
            await admit(parse_target(result.final_url))
        return result

    async def _admit(self, asked: Target, hop: Target) -> float:
        """Raise unless the hop may be followed; return the delay that its site asks for."""
        if hop != asked and not self.frontier.scope.covers(hop):
            raise _SkipError(Outcome.OUT_OF_SCOPE, "It redirects out of the crawl's scope.", True)
        if hop != asked and (other := self.frontier.editions.other(hop.url)):
            raise _SkipError(Outcome.OUT_OF_SCOPE, f"It redirects to another edition, {other}.")
        has_headers = self.sign_in and self.sign_in.covers(hop.url)
        if has_headers and (self.frontier.is_action(hop.url) or address_acts(hop.url)):
            raise _SkipError(Outcome.ACTION, _ACTS, hop != asked)
        rules = await self._robots.rules(hop)
        if refusal := await rules.refusal(hop.url):
            raise _SkipError(Outcome.ROBOTS, refusal, hop != asked)
        return rules.delay

    async def _download(self, target: Target, max_bytes: int | None = None) -> Download:
        return await self._fetch_file(self._request.for_file(target, max_bytes), self.pacer.wait)

    async def _read_afresh(self, target: Target, before_hop: BeforeHop) -> Result:
        if self._request.options.interacts:
            raise invalid("actions", "are taken only once on a page")
        return await self._fetch(replace(self._request.at(target), max_age=0), before_hop)
