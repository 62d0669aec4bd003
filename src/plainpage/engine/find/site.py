"""Read a site's most promising pages until one answers the question."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import TypeVar

from plainpage.engine import sites
from plainpage.engine.crawl.plan import Plan
from plainpage.engine.crawl.visits import STOP_REASONS, Stop
from plainpage.engine.cursor_store import CursorFolder, CursorMemory
from plainpage.engine.find.answer import CONTENT, Answer, Ask, filled
from plainpage.engine.find.index import Index
from plainpage.engine.find.ranking import Ranking
from plainpage.engine.folder.records import sha256
from plainpage.engine.result import Result
from plainpage.model.download import Download
from plainpage.model.errors import Code, Error
from plainpage.model.request import BeforeHop, Request
from plainpage.model.settings import Settings
from plainpage.model.urls import parse_target
from plainpage.model.warnings import Notice

DEFAULT_SECONDS = 30
_COVERED = 0.85
_MIN_PAGES = 4
_PROMISING = 0.5
_MAX_CHUNKS = 50_000
_ABSENT = b"404"

Value = TypeVar("Value")


class _KnownError(Error):
    """The site was not asked again."""


async def find_on_site(
    request: Request, ask: Ask, settings: Settings, fetch: sites.Fetch, fetch_file: sites.FetchFile
) -> Answer:
    asked, request = request.warnings, replace(request, warnings=())
    searched = downloaded = chunks = 0

    async def counting(page: Request, before_hop: BeforeHop) -> Result:
        nonlocal downloaded
        try:
            result = await fetch(page, before_hop)
        except Error as error:
            downloaded += error.code.billed and not isinstance(error, _KnownError)
            raise
        downloaded += not result.cached
        return result

    start = parse_target(request.url).url
    plan = Plan((start,), ask.limit, sitemap="include", patience=5, question=ask.question)
    # The request is the same for every question, so a cache has the next question's pages.
    options = replace(CONTENT, render=request.options.render, ocr=request.options.ocr)
    request = replace(request, options=options, extras=("passages",), omit_content=True)
    crawler = sites.crawler(plan, request, settings, counting, fetch_file)
    index, warnings, stop = Index(), list(asked), None
    try:
        async with (
            asyncio.timeout(ask.seconds or DEFAULT_SECONDS),
            aclosing(crawler.visits()) as visits,
        ):
            async for visit in visits:
                if visit.error and visit.step.url == start:
                    raise visit.error
                if not ((page := visit.result) and page.trail):
                    continue
                searched, chunks = searched + 1, chunks + len(page.trail.passages)
                warnings += page.warnings if searched == 1 else []
                ranking = await asyncio.to_thread(_add_and_rank, index, page, ask.question)
                promise = max(map(crawler.frontier.promise, crawler.unread()), default=0)
                is_covered = ranking.cover >= _COVERED and promise < _PROMISING
                if (is_covered and searched >= _MIN_PAGES) or chunks > _MAX_CHUNKS:
                    break
    except TimeoutError:
        stop = Stop.TIME
    except Error as error:
        if error.code != Code.INSUFFICIENT_CREDITS or not searched:
            raise
        stop = Stop.CREDITS
    stop = stop or (crawler.stopped if crawler.has_failed else None)
    if not searched:
        raise Error(Code.UPSTREAM_ERROR, f"No page was read. {STOP_REASONS[stop or Stop.COMPLETE]}")
    if stop:
        warnings.append(Notice("SEARCH_INCOMPLETE", STOP_REASONS[stop]))
    if gaps := crawler.frontier.gaps:
        warnings.append(Notice("PAGES_UNREAD", f"{gaps:,} of the site's pages could not be read."))
    ranking = await asyncio.to_thread(index.rank, ask.question, ask.max // 100)
    warnings += [*crawler.warnings, *ranking.warnings]
    answer = Answer([], searched, downloaded, bool(stop or crawler.unread()), warnings)
    return filled(answer, ranking.paragraphs, ask)


def _add_and_rank(index: Index, page: Result, question: str) -> Ranking:
    url = page.final_url or ""
    index.add(url.encode(), page.title or url, page.lang, page.trail.passages if page.trail else ())
    return index.rank(question)


class Recall:
    """What earlier questions read, for the library and the command line. A server has its cache."""

    def __init__(
        self,
        store: CursorMemory | CursorFolder,
        settings: Settings,
        fetch: sites.Fetch,
        fetch_file: sites.FetchFile,
    ) -> None:
        self._store, self._fetch, self._fetch_file = store, fetch, fetch_file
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
        return sha256(
            f"{self._salt} {request.download_key} {request.result_key} {request.options.render}"
        )

    def _get(self, request: Request) -> bytes | None:
        """The store keeps whatever is used, so an entry has its own end."""
        ends, _, value = (self._store.get(self._name(request), self._seconds) or b"").partition(
            b" "
        )
        if not ends.isdigit() or int(ends) < time.time() or request.max_age == 0:
            return None
        if value == _ABSENT:
            raise _KnownError(
                Code.UPSTREAM_ERROR, "The site answered 404 a short while ago.", status_code=404
            )
        return value

    def _put(self, request: Request, value: bytes) -> None:
        with suppress(Error):  # a full disk only costs the next question its downloads
            entry = b"%d %s" % (time.time() + self._seconds, value)
            self._store.put(self._name(request), entry, self._seconds)
