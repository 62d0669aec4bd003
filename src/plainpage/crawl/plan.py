"""What a crawl should cover, and the values that it reports."""

import hashlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Generic, Literal, NamedTuple, Protocol, TypeVar

from plainpage.errors import Error
from plainpage.options import invalid, whole_number
from plainpage.page import Download
from plainpage.urls import Target, parse_target

DEFAULT_LIMIT = 100
MAX_DELAY = 300
_MOST = 10_000_000

Content = TypeVar("Content")
BeforeRequest = Callable[[Target], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Plan:
    urls: tuple[str, ...]
    limit: int
    """Pages read or failed. Skipped ones do not count."""
    follow: bool = True
    """False makes it a batch: exactly these URLs."""
    depth: int | None = None
    include_paths: tuple[str, ...] = ()
    exclude_paths: tuple[str, ...] = ()
    sitemap: Literal["skip", "include", "only"] = "skip"
    same_host: bool = True
    subdomains: bool = False
    below_start: bool = False
    ignore_query: bool = False
    delay: float = 0
    patience: float = 120
    """The longest Retry-After that is waited for."""


def crawl_plan(
    url: str,
    limit: int,
    depth: int | None,
    include_paths: str | Sequence[str],
    exclude_paths: str | Sequence[str],
    same_host: bool,
    sitemap: bool,
    delay: float,
) -> Plan:
    """From the arguments of `Client.crawl` and `plainpage crawl`."""
    if not 0 <= delay <= MAX_DELAY:
        raise invalid("delay", f"must be from 0 to {MAX_DELAY} seconds")
    return Plan(
        urls=(parse_target(url).url,),
        limit=whole_number("limit", limit, 1, _MOST),
        depth=None if depth is None else whole_number("depth", depth, 0, _MOST),
        include_paths=(include_paths,) if isinstance(include_paths, str) else tuple(include_paths),
        exclude_paths=(exclude_paths,) if isinstance(exclude_paths, str) else tuple(exclude_paths),
        sitemap="include" if sitemap else "skip",
        same_host=same_host,
        delay=delay,
    )


class Outcome(StrEnum):
    READ = "read"
    FAILED = "failed"
    ROBOTS = "robots"
    DUPLICATE = "duplicate"
    OUT_OF_SCOPE = "out_of_scope"
    NOT_A_PAGE = "not_a_page"
    TRAP = "trap"


class Stop(StrEnum):
    COMPLETE = "complete"
    LIMIT = "limit"
    DEPTH = "depth"
    START_FAILED = "start_failed"
    CREDITS = "credits"
    TIME = "time"


STOP_REASONS = {
    Stop.COMPLETE: "Every page in scope was visited.",
    Stop.LIMIT: "The page limit was reached.",
    Stop.DEPTH: "The depth limit was reached.",
    Stop.START_FAILED: "The start page could not be read.",
    Stop.CREDITS: "The key ran out of credits.",
    Stop.TIME: "The time limit was reached.",
}


@dataclass(slots=True)
class Step:
    """What one visit changed. Replaying its steps puts a crawl back where it was.

    Jobs and crawl folders store these as JSON: add fields only with a default.
    """

    url: str
    depth: int
    outcome: str
    reason: str | None = None
    final_url: str | None = None
    digest: str | None = None
    gist: str | None = None
    stale: int = 0
    """How many pages in a row, down to this one, said nothing new."""
    found: list[str] = field(default_factory=list)
    too_deep: bool = False


@dataclass(frozen=True, slots=True)
class Visit(Generic[Content]):
    step: Step
    content: Content | None = None
    error: Error | None = None


class Fingerprint(NamedTuple):
    digest: str
    """Of the text; empty if there is none."""
    gist: str
    """Of the text without its numbers."""


@dataclass(frozen=True, slots=True)
class Read(Generic[Content]):
    content: Content
    final_url: str
    links: list[str]
    fingerprint: Fingerprint


class Reader(Protocol[Content]):
    """How a crawl gets pages: directly in the library, through the cache in the service."""

    async def read(self, target: Target, before_request: BeforeRequest) -> Read[Content]: ...

    async def download(self, target: Target, before_request: BeforeRequest) -> Download: ...

    def without_options(self) -> "Reader[Content]": ...


def fingerprint(text: str) -> Fingerprint:
    data = text.encode()
    digest, gist = (
        hashlib.sha256(part).hexdigest()[:16]
        for part in (data, b"".join(data[:20_000].translate(None, b"0123456789").split()))
    )
    return Fingerprint(digest if text.strip() else "", gist)
