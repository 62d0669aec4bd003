"""The verbs. What differs between the library and the service is in the three parts given."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from functools import lru_cache
from typing import Any, Self

from plainpage.engine.conversion import Converted, NotOpenError, Shelved, Task
from plainpage.engine.converters import Converter, ThreadConverter
from plainpage.engine.crawl.crawler import Crawler
from plainpage.engine.crawl.mapping import MapPlan, SiteMap, map_site
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.downloaders import Downloader, PlainDownloader
from plainpage.engine.result import Result, UnbuiltError
from plainpage.engine.search.query import Found, Hit, Query
from plainpage.engine.search.searcher import search
from plainpage.engine.shelves import Shelf
from plainpage.formats.file import File
from plainpage.model.download import Download
from plainpage.model.errors import Code, Error
from plainpage.model.options import Options, for_many_pages, invalid
from plainpage.model.request import BeforeRequest, Request
from plainpage.model.settings import Settings
from plainpage.model.urls import Target, parse_target
from plainpage.reading.cursors import Cursor, unknown_cursor

Fetch = Callable[[Request, BeforeRequest | None], Awaitable[Result]]
"""`Engine.fetch`, or something around it, such as a charge for each page."""

# The options that the operator has to enable, by a setting of the same name.
OPT_IN = {"render": "the browser", "ocr": "reading scans"}
_NO_ROOM = (
    "There is no room to keep the rest of this page, so it has no cursor. Use section or focus."
)


class Engine:
    def __init__(
        self, settings: Settings, downloader: Downloader, converter: Converter, shelf: Shelf
    ) -> None:
        self._settings = settings
        self._downloader = downloader
        self._converter = converter
        self._shelf = shelf

    @classmethod
    def in_process(cls, settings: Settings, shelf: Shelf) -> Self:
        """With no cache and no other processes."""
        return cls(settings, PlainDownloader(settings), ThreadConverter(), shelf)

    async def close(self) -> None:
        await self._downloader.close()
        await self._converter.close()

    def permit(self, request: Request) -> Request:
        """What the caller asked for, if the operator allows it; by default, the operator's choice."""
        allowed = tuple([getattr(self._settings, name) for name in OPT_IN])
        options = self._in_browser(request.options) if request.options.waits else request.options
        languages = self._settings.ocr_languages
        return replace(request, options=_permitted(options, allowed), ocr_languages=languages)

    def _in_browser(self, options: Options) -> Options:
        if options.render == "never":
            raise invalid(options.waits or "", "needs the browser, but render is never")
        if (options.wait or 0) > (most := self._settings.render_max_wait):
            message = f"wait must be at most {most:g} seconds, which is the limit here."
            raise Error(Code.INVALID_PARAM, message, hint="PLAINPAGE_RENDER_MAX_WAIT raises it.")
        return replace(options, render="always")

    async def fetch(self, request: Request, before_request: BeforeRequest | None = None) -> Result:
        request = self.permit(request).at(parse_target(request.url))
        if request.options.cursor:
            return await self.resume(request)
        try:
            result = await self._downloader.read(request, before_request, self._convert)
        except Error as error:
            if isinstance(error, UnbuiltError) and request.options.render == "auto":
                return await self.fetch(request.with_options(render="always"), before_request)
            # They may be the cause. Requests that shared a download also share its error.
            unsaid = [warning for warning in request.warnings if warning not in error.message]
            error.message = " ".join([error.message, *unsaid])
            raise
        if result.needs_scripts and request.options.render == "auto" and not result.rendered:
            try:
                return await self.fetch(request.with_options(render="always"), before_request)
            except Error as error:
                if result.is_shell:
                    raise
                result = result.warning(f"The browser could not fill it in. {error.message}")
        return result.warning(*request.warnings) if request.warnings else result

    async def convert(self, file: File, request: Request) -> Result:
        converted = await self._convert(Task(file, self.permit(request)), time.time())
        return converted.result.warning(*request.warnings)

    async def resume(self, request: Request) -> Result:
        """The part at the request's cursor. A converter gets the page only if it has not got it."""
        version = request.shelf_name(Cursor.parse(request.options.cursor or "").version)
        until = time.time() + self._settings.cursor_seconds
        if not await self._shelf.renew(request.owner, version, until):
            raise unknown_cursor()
        try:
            converted = await self._converter.run(Task(Shelved(version), request))
        except NotOpenError:
            if (frozen := await self._shelf.get(request.owner, version)) is None:
                raise unknown_cursor() from None
            converted = await self._converter.run(Task(Shelved(version, frozen), request))
        return replace(converted.result, cached=True)

    async def _convert(self, task: Task, issued_until: float) -> Converted:
        """Also shelves what a cursor continues, for its full time after it was last handed out."""
        converted = await self._converter.run(task)
        result, until = converted.result, issued_until + self._settings.cursor_seconds
        if not task.request.may_store:
            return converted._replace(result=replace(result, next_cursor=None))
        if converted.rest and result.next_cursor:
            version = task.request.shelf_name(Cursor.parse(result.next_cursor).version)
            if not await self._shelf.put(task.request.owner, version, converted.rest, until):
                result = replace(result, next_cursor=None).warning(_NO_ROOM)
                return converted._replace(result=result, is_reusable=False)
        return converted

    async def map(self, request: Request, plan: MapPlan) -> tuple[Result, SiteMap]:
        request = request.at(parse_target(request.url))
        page = await self.fetch(replace(request, content="none", extras=("links",)))

        async def download(target: Target, max_bytes: int | None = None) -> Download:
            return await self._download_beside(request, target, None, max_bytes)

        return page, await map_site(page.final_url or request.url, page.links or [], plan, download)

    def crawler(
        self,
        plan: Plan,
        request: Request,
        fetch: Fetch | None = None,
        *,
        one_by_one: bool = False,
        turn: Callable[[], AbstractAsyncContextManager[None]] = nullcontext,
    ) -> Crawler:
        """Each download of the crawl happens within a `turn`."""
        request = self.permit(replace(request, options=for_many_pages(request.options)))
        if plan.follow:
            request = replace(
                request.at(parse_target(plan.urls[0])), extras=(*request.extras, "trail")
            )

        async def read(target: Target, before_request: BeforeRequest) -> Result:
            async with turn():
                return await (fetch or self.fetch)(request.at(target), before_request)

        async def download(target: Target, before: BeforeRequest, most: int | None) -> Download:
            async with turn():
                return await self._download_beside(request, target, before, most)

        concurrency = 1 if one_by_one else self._settings.crawl_concurrency
        return Crawler(plan, read, download, concurrency, 60 / self._settings.host_rate)

    async def _download_beside(
        self, page: Request, target: Target, before: BeforeRequest | None, max_bytes: int | None
    ) -> Download:
        """A site's robots.txt or sitemap, for the same caller as its `page`."""
        request = Request(
            target.url,
            Options(render="never"),
            headers=page.headers,
            max_bytes=max_bytes,
            owner=page.owner,
            domains=page.domains,
            max_age=page.max_age,
            may_store=page.may_store,
            may_download=page.may_download,
        )
        return await self._downloader.download(request, before)

    async def search(self, query: Query, request: Request | None) -> Found[Hit]:
        """With `request`, each hit has its page or its error."""
        if request is None:
            return await search(query, self._settings)
        request = self.for_hits(request, query.text)
        hits = await search(query, self._settings)
        with_pages = [
            replace(hit, error=read) if isinstance(read, Error) else replace(hit, page=read.page)
            for hit, read in zip(hits, await self.read_hits(hits, request), strict=True)
        ]
        return Found(with_pages, hits.warnings)

    def for_hits(self, request: Request, focus: str | None) -> Request:
        """Checks how a search's hits are to be read, before the search is made."""
        if request.headers:
            raise invalid("headers", "go only to a site that you name, and a search names none")
        return self.permit(replace(request, options=for_many_pages(request.options, focus)))

    async def read_hits(
        self, hits: list[Hit], request: Request, fetch: Fetch | None = None
    ) -> list[Result | Error]:
        turns = asyncio.Semaphore(2 * self._settings.crawl_concurrency)

        async def read(hit: Hit) -> Result | Error:
            try:
                async with turns:
                    return await (fetch or self.fetch)(replace(request, url=hit.url), None)
            except Error as error:
                return error

        return await asyncio.gather(*map(read, hits))


# Callers repeat their options, and copying them is a noticeable part of a cache hit.
@lru_cache(maxsize=256)
def _permitted(options: Options, settings: tuple[str, ...]) -> Options:
    modes: dict[str, Any] = {}
    for (name, what), allowed in zip(OPT_IN.items(), settings, strict=True):
        asked = getattr(options, name)
        if asked not in (None, "never") and allowed == "never":
            hint = f"PLAINPAGE_{name.upper()}=auto enables it."
            cause = (options.waits or name) if name == "render" else name
            raise Error(Code.INVALID_PARAM, f"{cause}: {what} is not enabled here.", hint=hint)
        modes[name] = asked or allowed
    if options.ocr is None and modes["ocr"] == "never":
        del modes["ocr"]  # only a caller who did not decline OCR is told how to enable it
    return replace(options, **modes)
