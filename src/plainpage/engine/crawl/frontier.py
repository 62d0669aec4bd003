"""What a crawl has seen and has still to visit. It is rebuilt exactly by replaying steps."""

from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from plainpage.concurrency.timeslice import Timeslice
from plainpage.engine.crawl import scope
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.visits import Outcome, Step, Stop
from plainpage.engine.trail import Trail
from plainpage.model.errors import Error
from plainpage.model.urls import Target, parse_target

# A calendar never ends, but its pages soon differ only in their numbers.
_MAX_STALE = 100
_QUEUED_PER_PAGE = 10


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


def _leads_of(step: Step) -> Iterator[Pending]:
    for urls, depth in ((step.listed, step.depth), (step.found, step.depth + 1)):
        yield from (Pending(url, depth, step.stale) for url in urls)


class Frontier:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.scope = scope.Scope(plan)
        self._queue = deque(Pending(url, 0, 0) for url in dict.fromkeys(plan.urls))
        self._seen = _Hashes()
        self._visited = _Hashes()
        self._read = _Hashes()
        self._digests = _Hashes()
        self._patterns = _Hashes()
        self._actions = _Hashes()
        self._stale_queries: Counter[str] = Counter()
        self._room = _QUEUED_PER_PAGE * plan.limit + 1000
        self._was_too_deep = self._start_failed = False
        self.counted = 0
        self.gaps = 0
        """How many pages in scope were not read."""

    @property
    def waiting(self) -> int:
        return len(self._queue)

    def take(self) -> Pending | None:
        while self._queue:
            pending = self._queue.popleft()
            if pending.url not in self._visited:
                return pending
        return None

    def stop_reason(self) -> Stop:
        if self._start_failed:
            return Stop.START_FAILED
        if self._room <= 0 or any(left.url not in self._visited for left in self._queue):
            return Stop.LIMIT
        return Stop.DEPTH if self._was_too_deep else Stop.COMPLETE

    def was_read(self, url: str) -> bool:
        return self._identity(parse_target(url)) in self._read

    def is_copy(self, trail: Trail) -> bool:
        return bool(trail.digest) and trail.digest in self._digests

    def is_stale(self, trail: Trail) -> bool:
        return trail.pattern in self._patterns

    def is_trap(self, pending: Pending) -> bool:
        address, _, query = pending.url.partition("?")
        is_spinning = bool(query) and self._stale_queries[address] >= _MAX_STALE
        return is_spinning or pending.stale >= _MAX_STALE or scope.looks_endless(pending.url)

    def is_action(self, url: str) -> bool:
        return self._identity(parse_target(url)) in self._actions

    def start_at(self, step: Step) -> None:
        for url in (step.url, step.final_url or step.url):
            self.scope.start_at(target := parse_target(url))
            self._seen.add(self._identity(target))

    async def unseen(self, links: Iterable[str]) -> list[str]:
        """Those of the links that the crawl should queue."""
        found: dict[int, str] = {}
        timeslice = Timeslice()
        for link in links:
            await timeslice.share()
            # Most links are to pages already seen, and this spares parsing them.
            if len(found) >= self._room or scope.identity(link) in self._seen:
                continue
            with suppress(Error):
                target = parse_target(link)
                url = scope.clean(target, ignore_query=self._plan.ignore_query)
                if scope.identity(url) not in self._seen and self.scope.covers(target):
                    found.setdefault(scope.identity(url), url)
        return list(found.values())

    async def apply(self, step: Step) -> None:
        """With sitemaps, one step may find a great many URLs."""
        self._record(step)
        timeslice = Timeslice()
        for pending in _leads_of(step):
            self._enqueue(pending)
            await timeslice.share()

    def _record(self, step: Step) -> None:
        self._visited.add(step.url)
        self.counted += step.outcome in (Outcome.READ, Outcome.FAILED)
        self.gaps += step.leaves_gap
        if not self._plan.follow:
            return
        if self._plan.names(step.url):
            self._start_failed = step.outcome == Outcome.FAILED and not step.final_url
            if not self._start_failed:
                self.start_at(step)
        if step.final_url:
            identity = self._identity(parse_target(step.final_url))
            self._seen.add(identity)
            self._read.add(identity)
            self._digests.add(step.digest)
            self._patterns.add(step.pattern)
        if step.stale and "?" in step.url:
            self._stale_queries[step.url.partition("?")[0]] += 1
        self._was_too_deep |= step.too_deep
        for url in step.actions:
            with suppress(Error):
                self._actions.add(self._identity(parse_target(url)))

    def _enqueue(self, pending: Pending) -> None:
        self._room -= 1
        self._seen.add(scope.identity(pending.url))
        self._queue.append(pending)

    def _identity(self, target: Target) -> int:
        return scope.identity(scope.clean(target, ignore_query=self._plan.ignore_query))
