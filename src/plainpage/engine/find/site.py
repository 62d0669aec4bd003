"""Read a site's most promising pages until one answers the question."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import TypeVar

from plainpage.engine.crawl.crawler import Crawler, Fetch, FetchFile
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.visits import STOP_REASONS, Stop
from plainpage.engine.cursor_store import CursorFolder, CursorMemory
from plainpage.engine.find.answer import CONTENT, Answer, Ask
from plainpage.engine.find.index import Index
from plainpage.engine.result import Result
from plainpage.model.download import Download
from plainpage.model.errors import Code, Error, Notice
from plainpage.model.request import BeforeHop, Request
from plainpage.model.settings import Settings
from plainpage.model.urls import parse_target

DEFAULT_SECONDS = 30
# It stops early once a passage has this share of the question, and no link has the second.
_COVERED, _PROMISING = 0.8, 0.35
_MIN_PAGES = 4
_MAX_CHUNKS = 50_000
_ABSENT = b"404"

Value = TypeVar("Value")


class _KnownError(Error):
    """The site was not asked again."""


async def find_on_site(
    request: Request,
    ask: Ask,
    settings: Settings,
    fetch: Fetch,
    fetch_file: FetchFile,
    concurrency: int | None = None,
) -> Answer:
    downloaded: set[str] = set()

    async def counting(page: Request, before_hop: BeforeHop) -> Result:
        if page.is_check:
            return await fetch(page, before_hop)
        try:
            result = await fetch(page, before_hop)
        except Error as error:
            if error.code.billed and not isinstance(error, _KnownError):
                downloaded.add(page.url)
            raise
        if not result.cached:
            downloaded.add(page.url)
        return result

    seconds, start = ask.seconds or DEFAULT_SECONDS, parse_target(request.url).url
    plan = Plan((start,), ask.limit, sitemap="include", patience=5, question=ask.question)
    plan = replace(plan, sitemap_seconds=seconds / 3, concurrency=concurrency)
    # The request is the same for every question, so a cache has the next question's pages.
    options = replace(CONTENT, render=request.options.render, ocr=request.options.ocr)
    each = replace(request, options=options, extras=("passages",), omit_content=True, warnings=())
    crawler, index = Crawler(plan, each, settings, counting, fetch_file), Index()
    pages, gaps = await _read_into(index, crawler, ask.question, seconds)
    answer = await asyncio.to_thread(_without_passages, crawler, pages, gaps, len(downloaded))
    answer.warnings[:0] = request.warnings
    return await asyncio.to_thread(index.filled, answer, ask)


async def _read_into(
    index: Index, crawler: Crawler, question: str, seconds: float
) -> tuple[list[Result], list[str]]:
    """Until that is enough. Returns the pages without their text, and why others were not read."""
    pages, gaps, size = list[Result](), list[str](), 0
    async with aclosing(crawler.visits(seconds=seconds)) as visits:
        async for step, page, error in visits:
            if error and crawler.plan.names(step.url):
                raise error
            if step.leaves_gap or (page and page.is_shell):
                gaps.append(f"{step.url}: {step.reason or 'Its content is built by scripts.'}")
            if page is None:
                continue
            url, chunks = page.final_url or "", page.trail.passages if page.trail else ()
            await asyncio.to_thread(index.add, url.encode(), page.title or url, page.lang, chunks)
            pages.append(replace(page, trail=None, page=None, download=None))
            if (size := size + len(chunks)) > _MAX_CHUNKS:
                break
            may_stop = len(pages) >= _MIN_PAGES and crawler.best_lead < _PROMISING
            if may_stop and await asyncio.to_thread(index.cover, question) >= _COVERED:
                break
    return pages, gaps


def _without_passages(
    crawler: Crawler, pages: list[Result], gaps: list[str], downloaded: int
) -> Answer:
    warnings: list[Notice] = []
    stop = None if crawler.stopped in (Stop.COMPLETE, Stop.LIMIT) else crawler.stopped
    if stop and not pages:
        raise Error(Code.UPSTREAM_ERROR, f"No page was read. {STOP_REASONS[stop]}")
    if pages:
        first = pages[0]
        is_continued = any(first.next_url in (page.url, page.final_url) for page in pages)
        warnings += [w for w in first.warnings if not (is_continued and w.code == "NEXT_PAGE")]
    if stop:
        warnings.append(Notice("SEARCH_INCOMPLETE", STOP_REASONS[stop]))
    if gaps:
        message = f"{len(gaps):,} of the site's pages could not be read, such as {gaps[0]}"
        warnings.append(Notice("PAGES_UNREAD", message))
    has_more = bool(stop or gaps or crawler.unread())
    return Answer([], len(pages), downloaded, has_more, [*warnings, *crawler.warnings])


class Recall:
    """What earlier questions read, for the library and the command line. A server has its cache."""

    def __init__(
        self, store: CursorMemory | CursorFolder, settings: Settings, fetch: Fetch, files: FetchFile
    ) -> None:
        self._store, self._fetch, self._fetch_file = store, fetch, files
        self._seconds = settings.cache_seconds
        # Under other settings, the guard may refuse what it let through.
        self._salt = settings.model_dump_json(exclude={"timeout"})

    async def fetch(self, request: Request, before_hop: BeforeHop) -> Result:
        if packed := self._get(request):
            with suppress(ValueError, TypeError, LookupError):
                return Result.unpack(packed, cached=True)
        result = await self._asked(request, self._fetch(request, before_hop))
        if result.download and not (request.headers and result.download.forbids_storing):
            self._put(request, result.pack())
        return result

    async def fetch_file(self, request: Request, before_hop: BeforeHop) -> Download:
        if known := self._get(request):
            url, _, body = known.partition(b"\n")
            return Download(request.url, url.decode(errors="replace"), 200, None, body)
        file = await self._asked(request, self._fetch_file(request, before_hop))
        self._put(request, b"%s\n%s" % (file.final_url.encode(), file.body))
        return file

    async def _asked(self, request: Request, asking: Awaitable[Value]) -> Value:
        """A file or a linked page that the site does not have is remembered too."""
        try:
            return await asking
        except Error as error:
            if error.status_code == 404:
                self._put(request, _ABSENT)
            raise

    def _name(self, request: Request) -> str:
        keys = self._salt, request.download_key, request.result_key, request.options.render
        return hashlib.sha256(ascii(keys).encode()).hexdigest()

    def _get(self, request: Request) -> bytes | None:
        """The store keeps whatever is used, so an entry has its own end."""
        entry = self._store.get(self._name(request), self._seconds) or b""
        ends, _, value = entry.partition(b" ")
        if not ends.isdigit() or int(ends) < time.time() or request.max_age == 0:
            return None
        if value == _ABSENT:
            message = "The site answered 404 a short while ago."
            raise _KnownError(Code.UPSTREAM_ERROR, message, status_code=404)
        return value

    def _put(self, request: Request, value: bytes) -> None:
        with suppress(Error):  # a full disk only costs the next question its downloads
            entry = b"%d %s" % (time.time() + self._seconds, value)
            self._store.put(self._name(request), entry, self._seconds)
