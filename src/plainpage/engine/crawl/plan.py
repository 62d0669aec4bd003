"""What a crawl should cover."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from plainpage.model.options import invalid, whole_number
from plainpage.model.urls import parse_target
from plainpage.model.words import tidy

DEFAULT_LIMIT = 100
MAX_DELAY = 300
PATIENCE_SECONDS = 120
_MOST = 10_000_000
_MAX_QUESTION_CHARS = 1000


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
    patience: float = PATIENCE_SECONDS
    """The longest Retry-After that is waited for."""
    match_full_url: bool = False
    """The patterns are searched in the whole URL, not only in its path."""
    sitemap_at_top: bool = False
    """The sitemaps' pages have depth 0, like the start page."""
    concurrency: int | None = None
    """It can only lower the operator's."""
    breadth: int | None = None
    """The most new links that are followed from one page."""
    include_hosts: tuple[str, ...] = ()
    exclude_hosts: tuple[str, ...] = ()
    all_editions: bool = False
    """It also reads other versions and languages than the start page's."""
    question: str | None = None
    """The links that promise most for it are followed first."""
    sitemap_seconds: float | None = None
    """After this long, it goes on with what the sitemaps have listed."""

    def names(self, url: str) -> bool:
        """The caller gave this URL, and the crawl did not find it."""
        return not self.follow or url == self.urls[0]


def checked_delay(delay: float) -> float:
    if type(delay) not in (int, float) or not 0 <= delay <= MAX_DELAY:
        raise invalid("delay", f"must be from 0 to {MAX_DELAY} seconds")
    return delay


def checked_question(question: object, name: str = "question") -> str:
    if not isinstance(question, str) or not 0 < len(question.strip()) <= _MAX_QUESTION_CHARS:
        raise invalid(name, f"must be a text of 1 to {_MAX_QUESTION_CHARS:,} characters")
    return tidy(question)


def crawl_plan(
    url: str,
    limit: int = DEFAULT_LIMIT,
    depth: int | None = None,
    include_paths: str | Sequence[str] = (),
    exclude_paths: str | Sequence[str] = (),
    same_host: bool = True,
    sitemap: bool = False,
    delay: float = 0,
    all_editions: bool = False,
) -> Plan:
    """From the arguments of `crawl` and `mirror`."""
    return Plan(
        urls=(parse_target(url).url,),
        limit=whole_number("limit", limit, 1, _MOST),
        depth=None if depth is None else whole_number("depth", depth, 0, _MOST),
        include_paths=_patterns(include_paths),
        exclude_paths=_patterns(exclude_paths),
        sitemap="include" if sitemap else "skip",
        same_host=same_host,
        delay=checked_delay(delay),
        all_editions=all_editions,
    )


def _patterns(given: str | Sequence[str]) -> tuple[str, ...]:
    """An empty one stands for none, which is how a folder's patterns are taken back."""
    return tuple(filter(None, [given] if isinstance(given, str) else given))
