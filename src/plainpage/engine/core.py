"""The pipeline as the library and the command line run it: with one caller, and no cache."""

import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from plainpage.engine import pipeline
from plainpage.engine.conversion import Frozen, Pages, Task, perform
from plainpage.engine.crawl.crawler import Crawler, Fetch
from plainpage.engine.crawl.mapping import Links, MapPlan, map_site
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.cursor_store import CursorFolder, CursorMemory
from plainpage.engine.pipeline import Convert, Unchanged, permit
from plainpage.engine.result import Result
from plainpage.engine.search.query import Found, Hit, Query
from plainpage.engine.search.searcher import for_hits, search_and_read
from plainpage.model.download import Version
from plainpage.model.errors import Error
from plainpage.model.lazy import lazy
from plainpage.model.request import BeforeHop, Request, at_once
from plainpage.model.settings import Settings
from plainpage.model.urls import parse_target
from plainpage.page import Page
from plainpage.reading.cursors import Cursor, unknown_cursor
from plainpage.web.fetcher import Fetcher

if TYPE_CHECKING:
    from plainpage.engine.extract.extractor import Extraction, Extractor, Wanted
    from plainpage.engine.find.answer import Answer, Ask

_THREAD_TURN_SECONDS = 1


class Engine:
    def __init__(
        self,
        settings: Settings,
        cursors: CursorMemory | CursorFolder | None = None,
        convert: Convert | None = None,
    ) -> None:
        """Without `cursors`, a page that is cut gets none. Without `convert`, a thread converts."""
        self.settings = settings
        self._cursors = cursors
        self._convert = convert or self._convert_in_thread
        self._fetcher = Fetcher(settings)
        self._thread = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._fetcher.close()

    async def read(
        self, request: Request, previous: Version | None, before_hop: BeforeHop = at_once
    ) -> Result | Unchanged:
        # With no other caller to be fair to, a page waits for memory or the browser.
        request = replace(request, is_background=True)
        request = permit(request, self.settings).at(parse_target(request.url))
        if request.options.cursor:
            return await self._resume(request)
        if request.options.max_pages:
            return await self._keep_rest(request, await self._read_on(request, before_hop))
        read = await pipeline.read(self._fetcher, request, previous, before_hop, self._convert)
        return read if isinstance(read, Unchanged) else await self._keep_rest(request, read)

    async def fetch(self, request: Request, before_hop: BeforeHop = at_once) -> Result:
        result = await self.read(request, None, before_hop)
        assert isinstance(result, Result)  # there was no previous version
        return result

    async def page(self, request: Request) -> Page:
        page = (await self.fetch(request)).page
        assert page  # only a server's converters keep it back
        return page

    async def map(self, request: Request, plan: MapPlan) -> Links:
        page, links = await map_site(request, plan, self.fetch, self._fetcher.download)
        links.warnings[:0] = page.warnings
        return links

    def crawler(self, plan: Plan, request: Request, fetch: Fetch | None = None) -> Crawler:
        """`fetch` reads each page, by default as `self.fetch` does."""
        return Crawler(plan, request, self.settings, fetch or self.fetch, self._fetcher.download)

    async def find(self, request: Request, ask: "Ask") -> "Answer":
        from plainpage.engine.find import site

        store = self._cursors or CursorMemory()
        known = site.Recall(store, self.settings, self.fetch, self._fetcher.download)
        return await site.find_on_site(request, ask, self.settings, known.fetch, known.fetch_file)

    async def search(self, query: Query, request: Request | None) -> Found[Hit]:
        """With `request`, each hit has its page or its error."""
        request = request and for_hits(request, self.settings, query.text)
        found = await search_and_read(query, self.settings, request, self.fetch)
        hits = [
            replace(hit, error=read)
            if isinstance(read, Error)
            else replace(hit, page=read.page if read else None)
            for hit, read in found
        ]
        return Found(hits, found.warnings)

    async def _read_on(self, request: Request, before_hop: BeforeHop) -> Result:
        from plainpage.engine.paging import read_on

        async def join(pages: Pages, request: Request) -> Result:
            return await self._convert(Task(pages, request))

        download = self._fetcher.download
        return await read_on(request, self.settings, self.fetch, download, join, before_hop)

    async def extract(self, source: Request | Page, wanted: "Wanted") -> "Extraction":
        self._extractor.permit(wanted)
        page = source if isinstance(source, Page) else await self.page(source)
        return await self._extractor.extract(page, wanted)

    @lazy
    def _extractor(self) -> "Extractor":
        from plainpage.engine.extract.extractor import Extractor

        return Extractor(self.settings)

    async def _keep_rest(self, request: Request, result: Result) -> Result:
        if not (self._cursors and result.rest and result.next_cursor):
            return replace(result, next_cursor=None, rest=None)
        name = request.cursor_name(Cursor.parse(result.next_cursor).version)
        await asyncio.to_thread(self._cursors.put, name, result.rest, self.settings.cursor_seconds)
        return replace(result, rest=None)

    async def _resume(self, request: Request) -> Result:
        name = request.cursor_name(Cursor.parse(request.options.cursor or "").version)
        frozen = self._cursors and self._cursors.get(name, self.settings.cursor_seconds)
        if not frozen:
            raise unknown_cursor()
        return replace(await self._convert(Task(Frozen(name, frozen), request)), cached=True)

    async def _convert_in_thread(self, task: Task) -> Result:
        """One page at a time, though none waits long for a heavy one.

        Two threads at once contend for the interpreter, and together take a third longer.
        """
        async with self._thread:
            work = asyncio.ensure_future(asyncio.to_thread(perform, task))
            try:
                await asyncio.wait([work], timeout=_THREAD_TURN_SECONDS)
            except asyncio.CancelledError:
                work.cancel()
                raise
        return await work
