"""What a crawl has seen and has still to visit. It is rebuilt exactly by replaying steps."""

from collections import Counter, deque
from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from plainpage.concurrency.timeslice import Timeslice
from plainpage.engine.crawl import scope
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.visits import Outcome, Step, Stop
from plainpage.engine.editions import Editions
from plainpage.engine.trail import Trail
from plainpage.model.errors import Error
from plainpage.model.urls import parse_target

if TYPE_CHECKING:
    from plainpage.engine.crawl.leads import Leads

# A calendar never ends, but its pages soon differ only in their numbers.
_MAX_STALE = 100
_QUEUED_PER_PAGE = 10
RANKED_LINKS = 20_000
"""A crawl with a question chooses among this many."""
_UNMATCHED_PER_PAGE = 3


class _Hashes:
    """A set that keeps only hashes. A dict holds them in a third of a set's memory."""

    def __init__(self) -> None:
        self._hashes: dict[int, None] = {}

    def add(self, value: Hashable) -> None:
        self._hashes[hash(value)] = None

    def __contains__(self, value: Hashable) -> bool:
        return hash(value) in self._hashes


class Pending(NamedTuple):
    url: str
    depth: int
    stale: int


class Frontier:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.scope = scope.Scope(plan)
        self.editions = Editions(plan.include_paths)
        self.left_out: dict[str, None] = {}
        """The other editions that were linked to."""
        self.leads: Leads | None = None
        self.queue = deque(Pending(url, 0, 0) for url in dict.fromkeys(plan.urls))
        self._seen = _Hashes()
        self._visited = _Hashes()
        self._read = _Hashes()
        self._digests = _Hashes()
        self._patterns = _Hashes()
        self._actions = _Hashes()
        self._stale_queries: Counter[str] = Counter()
        self._room = _QUEUED_PER_PAGE * plan.limit + (RANKED_LINKS if plan.question else 1000)
        self._unmatched = 0
        self._too_deep: dict[str, None] = {}
        self._was_too_deep = self._start_failed = False
        self.counted = 0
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

    def _is_due(self, url: str) -> bool:
        return url not in self._visited and not self.editions.other(url)

    def unread(self) -> list[str]:
        """What was found and not visited."""
        urls = dict.fromkeys(left.url for left in self.queue) | self._too_deep
        return list(filter(self._is_due, urls))

    def pass_over(self, urls: list[str]) -> None:
        """Links that are too deep to follow."""
        if len(self._too_deep) < self._room:
            self._too_deep |= dict.fromkeys(urls)

    def stop_reason(self) -> Stop:
        if self._start_failed:
            return Stop.START_FAILED
        if self._room <= 0 or any(self._is_due(left.url) for left in self.queue):
            return Stop.LIMIT
        return Stop.DEPTH if self._was_too_deep else Stop.COMPLETE

    def was_read(self, url: str) -> bool:
        return self._identity(url) in self._read

    def is_copy(self, trail: Trail) -> bool:
        return bool(trail.digest) and trail.digest in self._digests

    def is_stale(self, trail: Trail) -> bool:
        return trail.pattern in self._patterns

    def is_trap(self, pending: Pending) -> bool:
        address, _, query = pending.url.partition("?")
        is_spinning = bool(query) and self._stale_queries[address] >= _MAX_STALE
        return is_spinning or pending.stale >= _MAX_STALE or scope.looks_endless(pending.url)

    def is_action(self, url: str) -> bool:
        return self._identity(url) in self._actions

    def start_at(self, step: Step) -> None:
        for url in (step.url, step.final_url or step.url):
            self.scope.start_at(parse_target(url))
            self._seen.add(self._identity(url))

    def learn_editions(self, step: Step, trail: Trail, links: list[str]) -> None:
        def is_known(address: str) -> bool:
            return any(scope.identity(f"://{address}{end}") in self._seen for end in ("", "/"))

        if self._plan.all_editions:
            return
        if self._plan.names(step.url):
            self.editions.start_at(trail.final_url, trail.links, trail.lang)
        step.lang, switches = trail.lang, trail.switches or {}
        rules = self.editions.rules_from(trail.final_url, trail.lang, links, switches, is_known)
        step.editions = [*step.editions, *rules]
        self.editions.apply(rules)

    async def unseen(self, step: Step, links: Iterable[str], trail: Trail) -> list[str]:
        """Those of the links that the crawl should queue, the most promising first."""
        found: dict[int, str] = {}
        labelled, labels, timeslice = [], trail.labels or {}, Timeslice()
        for link in links:
            await timeslice.share()
            # Most links are to pages already seen, and this spares parsing them.
            url: str | None = link if scope.identity(link) in self._seen else None
            if not url and len(found) < self._room and (url := self._in_scope(link)):
                if other := self.editions.other(url):
                    self.leave_out(step, other)
                elif scope.identity(url) not in self._seen:
                    url = found.setdefault(scope.identity(url), url)
            if url and self._plan.question:
                labelled.append((url, labels.get(link, [])))
        if self._plan.question:
            from plainpage.engine.crawl.leads import Leads

            self.leads = self.leads or Leads(self._plan.question, trail.lang, trail.final_url)
            await self.leads.note(labelled, step.url)
        return sorted(found.values(), key=self.promise, reverse=True)

    def leave_out(self, step: Step, edition: str) -> None:
        if edition not in self.left_out:
            step.left_out = [*step.left_out, edition]
            self.left_out[edition] = None

    def _in_scope(self, link: str) -> str | None:
        with suppress(Error):
            if self.scope.covers(target := parse_target(link)):
                return scope.clean(target, ignore_query=self._plan.ignore_query)
        return None

    async def apply(self, step: Step) -> None:
        """With sitemaps, one step may find a great many URLs."""
        self._record(step)
        timeslice = Timeslice()
        for urls, depth in ((step.listed, step.depth), (step.found, step.depth + 1)):
            for url in urls:
                self._room -= 1
                self._seen.add(scope.identity(url))
                self.queue.append(Pending(url, depth, step.stale))
                await timeslice.share()

    def _record(self, step: Step) -> None:
        self._visited.add(step.url)
        self.counted += step.outcome in (Outcome.READ, Outcome.FAILED)
        self.gaps += step.leaves_gap
        if not self._plan.follow:
            return
        self._unmatched += step.outcome == Outcome.UNMATCHED
        self.editions.apply(step.editions)
        self.left_out |= dict.fromkeys(step.left_out)
        if self._plan.names(step.url):
            self.editions.start_at(step.final_url or step.url, step.found, step.lang)
            self._start_failed = step.outcome == Outcome.FAILED and not step.final_url
            if not self._start_failed:
                self.start_at(step)
        if step.final_url:
            identity = self._identity(step.final_url)
            self._seen.add(identity)
            self._read.add(identity)
            self._digests.add(step.digest)
            self._patterns.add(step.pattern)
        if step.stale and "?" in step.url:
            self._stale_queries[step.url.partition("?")[0]] += 1
        self._was_too_deep |= step.too_deep
        for url in step.actions:
            with suppress(Error):
                self._actions.add(self._identity(url))

    def _identity(self, url: str) -> int:
        return scope.identity(scope.clean(parse_target(url), ignore_query=self._plan.ignore_query))
