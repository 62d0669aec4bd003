"""A crawl and a map as the library shows them."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import aclosing
from dataclasses import dataclass

from plainpage.engine.background import iterate
from plainpage.engine.crawl.crawler import Crawler
from plainpage.model.document import Link
from plainpage.model.errors import Code, Error
from plainpage.model.warnings import Notice
from plainpage.page import Page


class Links(list[Link]):
    """A list that also says what it may be missing."""

    def __init__(self, links: list[Link], warnings: list[Notice], truncated: bool) -> None:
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
