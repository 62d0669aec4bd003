"""What a crawl has seen and has still to visit. It is rebuilt exactly by replaying steps."""

from collections import Counter, deque
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from plainpage.concurrency.tasks import Timeslice
from plainpage.engine.crawl.editions import Editions
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.scope import Scope, clean, identity, looks_endless
from plainpage.engine.crawl.visits import Outcome, Step, Stop
from plainpage.engine.result import Result
from plainpage.engine.trail import Trail
from plainpage.model.errors import Error, Notice
from plainpage.model.urls import parse_target

if TYPE_CHECKING:
    from plainpage.engine.crawl.leads import Leads

# A calendar never ends, but its pages soon differ only in their numbers.
_MAX_STALE = 100
_QUEUED_PER_PAGE = 10
RANKED_LINKS = 20_000
"""A crawl with a question chooses among this many."""
_UNMATCHED_PER_PAGE = 3
_NOTHING_INCLUDED = Notice(
    "NOTHING_INCLUDED",
    "No link of the start page matches the paths to include, and links are followed only through "
    "pages that do. Start inside the part that you want, or use the sitemap.",
)


class Pending(NamedTuple):
    url: str
    depth: int = 1
    stale: int = 0
    leads_on: bool = True
    """False for a page that is read after the crawl, whose links are not followed."""


class _Hashes(dict[int, None]):
    """A set of hashes. A dict holds them in a third of a set's memory."""

    def add(self, *hashes: int) -> None:
        self.update(dict.fromkeys(hashes))


class Frontier:
    def __init__(self, plan: Plan, read_aside: Callable[[str], Awaitable[Result | None]]) -> None:
        self._plan, self.scope = plan, Scope(plan)
        self.editions = Editions(plan, self._is_known, read_aside)
        self._in_scope = lru_cache(2048)(self._cleaned)  # most links stand on many pages
        self.left_out: dict[str, None] = {}
        """The other editions that were linked to."""
        self.leads: Leads | None = None
        self.queue = deque(Pending(url, 0) for url in dict.fromkeys(plan.urls))
        self._seen, self._visited, self._actions = _Hashes(), _Hashes(), _Hashes()
        self._read, self._patterns = _Hashes(), _Hashes()
        """Each page that was read, by its address and its digest, and by its pattern."""
        self._stale_queries: Counter[str] = Counter()
        self._room = _QUEUED_PER_PAGE * plan.limit + (RANKED_LINKS if plan.question else 1000)
        self._too_deep: dict[str, None] = {}
        self._was_too_deep = self._start_failed = False
        self.counted = self._unmatched = 0
        self.gaps = 0
        """How many pages in scope were not read."""

    def take(self, under_way: int) -> Pending | None:
        """The link that promises most, and among equals the one that was found first."""
        limit, queue = self._plan.limit, self.queue
        has_room = self.counted + under_way < limit
        while queue and has_room and self._unmatched < _UNMATCHED_PER_PAGE * limit:
            if self.leads:
                queue.remove(pending := max(queue, key=lambda left: self.promise(left.url)))
                self.leads.follow(pending.url)
            else:
                pending = queue.popleft()
            if self._is_due(pending.url):
                return pending
            if self.leads:  # or each link of an edition that was just told would cost a search
                self.queue = queue = deque(left for left in queue if self._is_due(left.url))
        return None

    def promise(self, url: str) -> float:
        return self.leads.promise(url) if self.leads else 0

    def unread(self, under_way: Iterable[Pending]) -> list[str]:
        """What was found and not visited, the most promising first."""
        urls = dict.fromkeys(left.url for left in (*under_way, *self.queue)) | self._too_deep
        return sorted(filter(self._is_due, urls), key=self.promise, reverse=True)

    def stop_reason(self) -> Stop:
        if self._start_failed:
            return Stop.START_FAILED
        if self._room <= 0 or any(self._is_due(left.url) for left in self.queue):
            return Stop.LIMIT
        return Stop.DEPTH if self._was_too_deep else Stop.COMPLETE

    def is_trap(self, pending: Pending) -> bool:
        address, _, query = pending.url.partition("?")
        is_spinning = bool(query) and self._stale_queries[address] >= _MAX_STALE
        return is_spinning or pending.stale >= _MAX_STALE or looks_endless(pending.url)

    def is_action(self, url: str) -> bool:
        return self._identity(url) in self._actions

    def leaves_out(self, step: Step, url: str) -> str | None:
        """The other edition that the URL belongs to, if any. The step then names it."""
        if (edition := self.editions.other(url)) and edition not in self.left_out:
            step.left_out = [*step.left_out, edition]
            self.left_out[edition] = None
        return edition

    async def identify(self, step: Step, pending: Pending, trail: Trail) -> None:
        """Note in the step which page it read, and what that shows of the site's editions."""
        step.final_url, step.digest, step.pattern = trail.final_url, trail.digest, trail.pattern
        is_copy = trail.digest and hash(trail.digest) in self._read
        if is_copy or self._identity(trail.final_url) in self._read:
            step.outcome, step.reason = Outcome.DUPLICATE, "The same page was read before."
        step.stale = pending.stale + 1 if hash(trail.pattern) in self._patterns else 0
        step.lang, step.actions = trail.lang, [u for u in trail.actions if u != trail.final_url]
        if self._plan.names(step.url):
            await self._start_at(step, trail.links)
        self._note_actions(step)  # before any of its links is read to compare versions
        await self._learn_editions(step, trail, [])

    async def find_links(self, step: Step, trail: Trail, listed: list[str]) -> None:
        """Note in the step which of its page's links and of the `listed` pages are to be read."""
        plan, links = self._plan, [] if self._plan.sitemap == "only" else trail.links
        if listed:
            await self._learn_editions(step, trail, listed)
        if plan.sitemap_at_top:
            step.listed = await self._unseen(step, listed, trail)
        known = {trail.final_url, *step.listed}
        found = await self._unseen(step, links + listed, trail)
        found = [url for url in found if url not in known][: plan.breadth]
        if plan.include_paths and plan.names(step.url) and not (found or step.listed):
            step.warnings.append(_NOTHING_INCLUDED)
        if plan.depth is None or step.depth < plan.depth:
            step.found = found
        else:
            step.too_deep = bool(found)
            self._too_deep |= dict.fromkeys(found if len(self._too_deep) < self._room else ())

    async def apply(self, step: Step) -> None:
        self._visited.add(hash(step.url))
        self.counted += step.outcome in (Outcome.READ, Outcome.FAILED)
        self.gaps += step.leaves_gap
        if not self._plan.follow:
            return
        self._unmatched += step.outcome == Outcome.UNMATCHED
        self._was_too_deep |= step.too_deep
        self.editions.apply(step.editions)
        self.left_out |= dict.fromkeys(step.left_out)
        if self._plan.names(step.url):
            self._start_failed = step.outcome == Outcome.FAILED and not step.final_url
            await self._start_at(step, step.found)
        if step.final_url:
            self._seen.add(page := self._identity(step.final_url))
            self._read.add(page, hash(step.digest))
            self._patterns.add(hash(step.pattern))
        if step.stale and "?" in step.url:
            self._stale_queries[step.url.partition("?")[0]] += 1
        self._note_actions(step)
        timeslice = Timeslice()  # with sitemaps, one step may find a great many URLs
        for urls, depth in ((step.listed, step.depth), (step.found, step.depth + 1)):
            for url in urls:
                self._room -= 1
                self._seen.add(identity(url))
                self.queue.append(Pending(url, depth, step.stale))
                await timeslice.share()

    async def _start_at(self, step: Step, links: list[str]) -> None:
        for url in (step.url, final_url := step.final_url or step.url):
            self.scope.start_at(parse_target(url))
            self._seen.add(self._identity(url))
        self._in_scope.cache_clear()
        await self.editions.start_at(final_url, links, step.lang)

    def _note_actions(self, step: Step) -> None:
        self._actions.add(*(identity(url) for url in map(self._cleaned, step.actions) if url))

    async def _learn_editions(self, step: Step, trail: Trail, listed: list[str]) -> None:
        if not self._plan.all_editions:
            step.editions = [*step.editions, *await self.editions.learn(trail, listed)]

    async def _unseen(self, step: Step, links: Iterable[str], trail: Trail) -> list[str]:
        """Those of the links that the crawl should queue, the most promising first."""
        found: dict[int, str] = {}
        question, labelled, timeslice = self._plan.question, [], Timeslice()
        for link in links:
            await timeslice.share()
            # Most links are to pages already seen, and this spares parsing them.
            url = link if identity(link) in self._seen else None
            if not url and len(found) < self._room:
                url = self._in_scope(link)
                if url and not self.leaves_out(step, url) and identity(url) not in self._seen:
                    url = found.setdefault(identity(url), url)
            if url and question:
                labelled.append((url, (trail.labels or {}).get(link, [])))
        if question:
            from plainpage.engine.crawl.leads import Leads

            self.leads = self.leads or Leads(question, trail.lang, trail.final_url)
            await self.leads.note(labelled, step.url)
        return sorted(found.values(), key=self.promise, reverse=True)

    def _cleaned(self, link: str) -> str | None:
        """None if it is out of scope."""
        with suppress(Error):
            if self.scope.covers(target := parse_target(link)):
                return clean(target, ignore_query=self._plan.ignore_query)
        return None

    def _is_due(self, url: str) -> bool:
        return hash(url) not in self._visited and not self.editions.other(url)

    def _is_known(self, address: str) -> bool:
        return any(identity(f"://{address}{end}") in self._seen for end in ("", "/"))

    def _identity(self, url: str) -> int:
        return identity(clean(parse_target(url), ignore_query=self._plan.ignore_query))
