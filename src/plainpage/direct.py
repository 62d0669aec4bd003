"""Fetch, map, crawl and search in the caller's own process: no keys, cache or workers."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from plainpage.crawl.crawler import Crawler
from plainpage.crawl.mapping import MapPlan, SiteMap, map_site
from plainpage.crawl.plan import BeforeRequest, Plan, Read, fingerprint
from plainpage.errors import Error
from plainpage.extract.pipeline import read_download
from plainpage.net.fetcher import Fetcher, Terms
from plainpage.options import Options, for_many_pages
from plainpage.page import SHELL_WARNING, Download, Page
from plainpage.reading import excerpt
from plainpage.reading.shelves import Shelf, resume, shelve
from plainpage.search.query import Hit, Query
from plainpage.search.searcher import search
from plainpage.settings import Settings
from plainpage.urls import Target, parse_target

_TURN_SECONDS = 1


class Direct:
    def __init__(self, settings: Settings, shelf: Shelf) -> None:
        self.fetcher = Fetcher(settings)
        self._settings = settings
        self._shelf = shelf
        # Two threads at once contend for the interpreter, and together take a third longer.
        self._converting = asyncio.Lock()

    async def close(self) -> None:
        await self.fetcher.close()

    async def fetch(self, url: str, options: Options) -> Page:
        target = parse_target(url)
        if options.cursor:
            part = await asyncio.to_thread(resume, target.url, options, self._shelf)
            return shelve(part, self._shelf, self._settings.cursor_seconds)
        return await self.part_of(await self.whole(target, options), options)

    async def whole(
        self,
        target: Target,
        options: Options,
        before_request: BeforeRequest | None = None,
        read: Callable[[Download, Options], Page] = read_download,
    ) -> Page:
        terms = Terms(
            render=self.fetcher.render_mode(options.render), before_request=before_request
        )
        download = await self.fetcher.download(target, terms)
        page = await self._in_turn(partial(read, download, options))
        if terms.render == "auto" and SHELL_WARNING in page.warnings and not download.rendered:
            return await self.whole(target, replace(options, render="always"), before_request, read)
        return page

    async def _in_turn(self, convert: Callable[[], Page]) -> Page:
        """One page at a time, though none waits long for a heavy one."""
        async with self._converting:
            page = asyncio.ensure_future(asyncio.to_thread(convert))
            try:
                await asyncio.wait([page], timeout=_TURN_SECONDS)
            except asyncio.CancelledError:
                page.cancel()
                raise
        return await page

    async def part_of(self, page: Page, options: Options) -> Page:
        if not options.wants_part:
            return page
        return await asyncio.to_thread(
            lambda: shelve(excerpt(page, options), self._shelf, self._settings.cursor_seconds)
        )

    async def map(self, url: str, plan: MapPlan) -> SiteMap:
        page = await self.whole(parse_target(url), Options())
        return await map_site(page.final_url or url, page.links, plan, self._download)

    async def _download(self, target: Target, max_bytes: int | None = None) -> Download:
        return await self.fetcher.download(target)

    def crawler(self, plan: Plan, options: Options) -> Crawler[Page]:
        self.fetcher.render_mode(options.render)
        return Crawler(plan, _CrawlReader(self, for_many_pages(options)), self._settings)

    async def search(self, query: Query, options: Options | None) -> list[Hit]:
        """With `options`, read each hit too."""
        if options is None:
            return await search(query, self._settings)
        focused = for_many_pages(options, focus=query.text)
        turns = asyncio.Semaphore(2 * self._settings.crawl_concurrency)

        async def read(hit: Hit) -> Hit:
            try:
                async with turns:
                    return replace(hit, page=await self.fetch(hit.url, focused))
            except Error as error:
                return replace(hit, error=error)

        return await asyncio.gather(*map(read, await search(query, self._settings)))


def _read_for_crawl(download: Download, options: Options) -> Page:
    """What the crawl will ask for is written here, where it does not hold up the event loop."""
    page = read_download(download, options)
    for lazy in ("links", "text", options.format):
        getattr(page, lazy)
    return page


@dataclass(frozen=True, slots=True)
class _CrawlReader:
    direct: Direct
    options: Options

    async def read(self, target: Target, before_request: BeforeRequest) -> Read[Page]:
        page = await self.direct.whole(target, self.options, before_request, _read_for_crawl)
        part = await self.direct.part_of(page, self.options)
        links = [link.url for link in page.links]
        return Read(part, page.final_url or target.url, links, fingerprint(page.text))

    async def download(self, target: Target, before_request: BeforeRequest) -> Download:
        return await self.direct.fetcher.download(target, Terms(before_request=before_request))

    def without_options(self) -> "_CrawlReader":
        return replace(self, options=Options(render=self.options.render))
