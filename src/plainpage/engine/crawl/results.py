"""A crawl and a map as the library shows them."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass

from plainpage.engine.crawl.crawler import Crawler
from plainpage.model.document import Link
from plainpage.model.errors import Error
from plainpage.page import Page


class Links(list[Link]):
    """A list that also says what it may be missing."""

    def __init__(self, links: list[Link], warnings: list[str], truncated: bool) -> None:
        super().__init__(links)
        self.warnings = warnings
        self.truncated = truncated
        """There were more links than the limit."""


@dataclass(frozen=True, slots=True)
class CrawlResult:
    """One page of a crawl. Exactly one of `page` and `error` is set."""

    url: str
    depth: int
    page: Page | None
    error: Error | None


class Crawl:
    """Iterate over it with `async for`. Afterwards it says why it stopped and what it skipped."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self.skipped: dict[str, str] = {}
        """The reason for each URL that was in scope but not read."""

    @property
    def stopped(self) -> str | None:
        """`complete`, `limit`, `depth` or `start_failed`; None until the end."""
        return self._crawler.stopped

    @property
    def warnings(self) -> list[str]:
        return self._crawler.warnings

    async def __aiter__(self) -> AsyncGenerator[CrawlResult]:
        async with aclosing(self._crawler.visits()) as visits:
            async for visit in visits:
                step = visit.step
                if visit.result or visit.error:
                    page = visit.result.page if visit.result else None
                    yield CrawlResult(step.url, step.depth, page, visit.error)
                else:
                    self.skipped[step.url] = step.reason or step.outcome
