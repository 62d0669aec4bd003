"""The one crawler behind the library, `/crawl` and jobs, and a crawl as the library shows it."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Iterator
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from functools import partial

from plainpage.concurrency.tasks import Timeslice
from plainpage.engine.actions import address_acts
from plainpage.engine.background import iterate
from plainpage.engine.crawl.frontier import RANKED_LINKS, Frontier, Pending
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.scope import is_file, same_site
from plainpage.engine.crawl.sign_in import SignedOutError, SignIn
from plainpage.engine.crawl.visits import STOP_REASONS, Outcome, SkipError, Step, Stop, Visit
from plainpage.engine.pipeline import permit
from plainpage.engine.result import Result, UnmatchedError
from plainpage.engine.trail import Trail, is_signed_in
from plainpage.model.download import Download
from plainpage.model.errors import Code, Error, Notice, codes_of
from plainpage.model.options import Options, for_many_pages, invalid
from plainpage.model.request import BeforeHop, Request
from plainpage.model.settings import Settings
from plainpage.model.urls import Target, parse_target
from plainpage.page import Page
from plainpage.web.pacing import Pacer
from plainpage.web.robots import Robots
from plainpage.web.sitemaps import is_llms_txt, is_sitemap, page_of, sitemap_targets

# These are about us, not about the page: the crawl ends, and a later one tries the page again.
_OUR_OWN_FAILURES = (Code.INSUFFICIENT_CREDITS, Code.INVALID_API_KEY, Code.SERVICE_UNAVAILABLE)
_GONE = (404, 410)
_OUTSIDE_DOMAINS = "Some pages were skipped, because they are outside the key's domains."
_SLOW_SITEMAPS = "The sitemaps took too long to read."
_ALL_VISITED = "Every page in scope was visited."
_ACTS = "It may sign you out or change something, so it is not followed with your headers."
_UNMATCHED = {"FOCUS_UNMATCHED", "IDENTIFIER_ABSENT"}
_EDITIONS_NAMED = 8
# Each page may show a better link, so few are asked for before it has come.
_RANKED_AT_ONCE = 3

Fetch = Callable[[Request, BeforeHop], Awaitable[Result]]
FetchFile = Callable[[Request, BeforeHop], Awaitable[Download]]
"""For robots.txt and sitemaps, which are not converted."""


def robots_for(request: Request, fetch_file: FetchFile, before_hop: BeforeHop) -> Robots:
    return Robots(lambda file, max_bytes: fetch_file(request.for_file(file, max_bytes), before_hop))


class Crawler:
    def __init__(
        self, plan: Plan, request: Request, settings: Settings, fetch: Fetch, fetch_file: FetchFile
    ) -> None:
        options = for_many_pages(request.options)
        request = permit(replace(request, options=options, is_background=True), settings)
        request = request.at(parse_target(plan.urls[0]))
        self._pacer = Pacer(max(60 / settings.host_rate, plan.delay), plan.patience)
        self.sign_in: SignIn | None = None
        if plan.follow:
            plan = replace(plan, question=plan.question or options.focus or None)
            request = replace(request, extras=(*request.extras, "trail"))
            if request.headers and is_signed_in(request):
                self.sign_in = SignIn(request.headers, self._read_afresh, self._pacer)
                request = replace(request, extras=(*request.extras, "controls"))
        self.plan, self.frontier = plan, Frontier(plan, self._read_aside)
        self.stopped: Stop | None = None
        self._request, self._fetch = request, fetch
        self._check = replace(request, is_check=True, extraction="")
        self._robots = robots_for(request, fetch_file, self._pacer.wait)
        self._warnings: list[Notice] = []
        limits = settings.crawl_concurrency, plan.concurrency, _RANKED_AT_ONCE * bool(plan.question)
        self._concurrency = min(filter(None, limits))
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
        return self.frontier.unread(pending for pending, _ in self._reading)

    async def apply(self, step: Step) -> None:
        """A step of this run, or of an earlier one that this run carries on."""
        await self.frontier.apply(step)
        self._warnings += [new for new in step.warnings if new not in self._warnings]

    async def visits(
        self, urls: Iterable[str] | None = None, *, seconds: float | None = None
    ) -> AsyncGenerator[Visit]:
        """Several pages are read at once, but they are settled in the order that they were taken.

        After the crawl, it may read more `urls` as politely. They do not count, and lead no further.
        """
        reading, more = self._reading, (Pending(url, leads_on=False) for url in urls or ())
        deadline = None if seconds is None else asyncio.get_running_loop().time() + seconds

        def take() -> Pending | None:
            return self.frontier.take(len(reading)) if urls is None else next(more, None)

        try:
            while True:
                while len(reading) < self._concurrency and (pending := take()):
                    task = asyncio.create_task(self._read(pending, self._request))
                    reading.append((pending, task))
                if not reading:
                    break
                async with asyncio.timeout_at(deadline):
                    await asyncio.sleep(0)  # or a page that is ready would escape the deadline
                    visit = await self._settle(*reading[0])
                if reading.popleft()[0].leads_on:
                    await self.apply(visit.step)
                yield visit
            self.stopped = self.stopped or self.frontier.stop_reason()
        except SignedOutError:
            self.stopped = Stop.SIGNED_OUT
        except TimeoutError:
            self.stopped = Stop.TIME
        except Error as error:
            if error.code != Code.INSUFFICIENT_CREDITS:
                raise
            self.stopped = Stop.CREDITS
        finally:
            for _, task in reading:
                task.cancel()
            await asyncio.gather(*(task for _, task in reading), return_exceptions=True)

    async def _settle(self, pending: Pending, task: asyncio.Task[Result]) -> Visit:
        step = Step(pending.url, pending.depth, Outcome.READ)
        is_named = self.plan.names(pending.url)
        try:
            result = await task
            if result.trail:
                await self._learn(step, pending, result.trail, self.sign_in)
        except SkipError as skip:
            # A site may send a stranger to a sign-in page that we may not follow.
            if skip.is_redirect and self.sign_in:
                await self.sign_in.confirm(step.url, None)
            return Visit(replace(step, outcome=skip.outcome, reason=skip.message))
        except Error as error:
            if error.code in _OUR_OWN_FAILURES:
                raise
            if error.code == Code.FORBIDDEN and pending.depth > 0:
                step.warnings.append(Notice("OUTSIDE_DOMAINS", _OUTSIDE_DOMAINS))
                return Visit(replace(step, outcome=Outcome.OUT_OF_SCOPE, reason=error.message))
            with suppress(SkipError):  # the failure is its outcome
                answer = error.trail if isinstance(error, UnmatchedError) else error
                await self._learn(step, pending, answer, None if is_named else self.sign_in)
            step.is_gone = error.code == Code.UPSTREAM_ERROR and error.status_code in _GONE
            return Visit(replace(step, outcome=Outcome.FAILED, reason=error.message), error=error)
        is_unmatched = not is_named and _UNMATCHED.intersection(codes_of(result.warnings))
        if is_unmatched and step.outcome == Outcome.READ:
            step.outcome, step.reason = Outcome.UNMATCHED, "Nothing on it matches focus."
        return Visit(step, result if step.outcome == Outcome.READ else None)

    async def _learn(
        self, step: Step, pending: Pending, answer: Trail | Error, sign_in: SignIn | None
    ) -> None:
        if sign_in:
            await sign_in.check(step.url, answer)
        if isinstance(answer, Error):
            return
        if not pending.leads_on:
            step.final_url = answer.final_url
            return
        await self.frontier.identify(step, pending, answer)
        is_start = self.plan.names(step.url)
        if not is_start and (other := self.frontier.leaves_out(step, answer.final_url)):
            step.final_url = None  # or a folder would give it a file
            raise SkipError(Outcome.OUT_OF_SCOPE, f"It is of another edition, {other}.")
        listed = await self._listed(step, answer) if is_start else []
        await self.frontier.find_links(step, answer, listed)

    async def _listed(self, step: Step, start: Trail) -> list[str]:
        """What the start page's sitemaps list. It may itself be a sitemap, or an llms.txt."""
        plan, site, links = self.plan, parse_target(start.final_url), list[str]()
        if is_llms_txt(site.url):
            await self._warn_of_other_hosts(step, site, start.links, "LLMS_TXT_OTHER_HOSTS")
        is_own = is_sitemap(site.url, start.links)
        if is_own or (plan.sitemap != "skip" and (plan.depth != 0 or plan.sitemap_at_top)):
            try:
                async with asyncio.timeout(plan.sitemap_seconds):
                    await self._read_sitemaps(links, step, start, is_own)
            except TimeoutError:
                step.warnings.append(Notice("SITEMAP_PARTIAL", _SLOW_SITEMAPS))
        return links

    async def _read_sitemaps(
        self, links: list[str], step: Step, start: Trail, is_own: bool
    ) -> None:
        """Adds their pages, less the Markdown twins of known ones and the other way round."""
        frontier, site, elsewhere = self.frontier, parse_target(start.final_url), list[str]()
        is_markdown, timeslice = dict[str, bool](), Timeslice()
        for url in () if self.plan.sitemap == "only" else start.links:
            await timeslice.share()
            is_markdown.setdefault(page_of(url), url.endswith(".md"))
        async with aclosing(sitemap_targets(site, self._robots, step.warnings, is_own)) as targets:
            async for target, label in targets:
                url, kind = target.url, target.url.endswith(".md")
                if not frontier.scope.covers(target):
                    elsewhere += [url] if is_own else []
                elif frontier.leaves_out(step, url):
                    continue
                elif is_markdown.setdefault(page_of(url), kind) == kind:
                    links.append(url)
                    if label and start.labels is not None:
                        start.labels.setdefault(url, []).append(label)
                if len(links) > (RANKED_LINKS // 2 if self.plan.question else 2 * self.plan.limit):
                    break
        if is_own:
            await self._warn_of_other_hosts(step, site, links + elsewhere, "SITEMAP_PARTIAL")

    async def _warn_of_other_hosts(
        self, step: Step, site: Target, urls: list[str], code: str
    ) -> None:
        """A site's llms.txt often lists a manual that has a host of its own."""
        timeslice, others = Timeslice(), 0
        for url in urls if self.plan.same_host else ():
            await timeslice.share()
            with suppress(Error):
                others += not same_site(site, parse_target(url), subdomains=self.plan.subdomains)
        if others:
            share = f"{others:,} of the {len(urls):,} links of {site.url.rpartition('/')[2]}"
            message = f"The crawl stays on its host, which leaves out {share}."
            step.warnings.append(Notice(code, message))

    async def _read(self, pending: Pending, request: Request) -> Result:
        target = parse_target(pending.url)
        read = partial(self._fetch, request.at(target))
        # What the caller named is fetched as any single page is. Only the links
        # that the crawl follows on its own have to pass robots.txt and the scope.
        if self.plan.names(pending.url):
            return await self._pacer.fetch(read)
        if is_file(pending.url):
            raise SkipError(Outcome.NOT_A_PAGE, "Its name says that it is a binary file.")
        if self.frontier.is_trap(pending):
            raise SkipError(Outcome.TRAP, "It is part of a series of links without end.")
        admit = partial(self._admit, target)
        await admit(target)
        result = await self._pacer.fetch(read, admit)
        if result.final_url and result.final_url != target.url:
            # A page from the cache made no request, so its redirects were not seen.
            await admit(parse_target(result.final_url))
        return result

    async def _admit(self, asked: Target, hop: Target) -> float:
        """Raise unless the hop may be followed; return the delay that its site asks for."""
        if hop != asked and not self.frontier.scope.covers(hop):
            raise SkipError(Outcome.OUT_OF_SCOPE, "It redirects out of the crawl's scope.", True)
        if hop != asked and (other := self.frontier.editions.other(hop.url)):
            raise SkipError(Outcome.OUT_OF_SCOPE, f"It redirects to another edition, {other}.")
        has_headers = self.sign_in and self.sign_in.covers(hop.url)
        if has_headers and (self.frontier.is_action(hop.url) or address_acts(hop.url)):
            raise SkipError(Outcome.ACTION, _ACTS, hop != asked)
        rules = await self._robots.rules(hop)
        if refusal := await rules.refusal(hop.url):
            raise SkipError(Outcome.ROBOTS, refusal, hop != asked)
        return rules.delay

    async def _read_aside(self, url: str) -> Result | None:
        """A page's plain text, to compare with another's. It is no visit, and has no trail."""
        given = self._request.options  # of its steps in the browser, only the waits are repeated
        text = Options(format="text", render=given.render, wait=given.wait, wait_for=given.wait_for)
        request = replace(self._check, options=text, content="page", extras=(), omit_content=False)
        with suppress(Error):
            if self.frontier.scope.covers(parse_target(url)):
                return await self._read(Pending(url), request)
        return None

    async def _read_afresh(self, url: str, before_hop: BeforeHop) -> Result:
        if self._request.options.interacts:
            raise invalid("actions", "are taken only once on a page")
        return await self._fetch(replace(self._check, url=url, max_age=0), before_hop)


@dataclass(frozen=True, slots=True)
class CrawlResult:
    """One page of a crawl. Exactly one of `page` and `error` is set."""

    url: str
    depth: int
    page: Page | None
    error: Error | None


class Crawl:
    """Iterate over it, once. Afterwards it says why it stopped and what it skipped."""

    def __init__(
        self, crawler: Crawler, close: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        """`close` is given if the crawl has connections of its own, and so needs no client."""
        self._crawler, self._close = crawler, close
        self.skipped: dict[str, str] = {}
        """The reason for each URL that was in scope but not read."""

    @property
    def stopped(self) -> str | None:
        """`complete`, `limit`, `depth`, `start_failed` or `signed_out`; None until the end."""
        return self._crawler.stopped

    @property
    def warnings(self) -> list[Notice]:
        return self._crawler.warnings

    def __iter__(self) -> Iterator[CrawlResult]:
        if not self._close:
            raise Error(Code.INVALID_PARAM, "A Client's crawl needs `async for`.")
        return iterate(self.__aiter__())

    async def __aiter__(self) -> AsyncGenerator[CrawlResult]:
        try:
            async with aclosing(self._crawler.visits()) as visits:
                async for visit in visits:
                    step = visit.step
                    if visit.result or visit.error:
                        page = visit.result.page if visit.result else None
                        yield CrawlResult(step.url, step.depth, page, visit.error)
                    else:
                        self.skipped[step.url] = step.reason or step.outcome
        finally:
            if self._close:
                await self._close()
