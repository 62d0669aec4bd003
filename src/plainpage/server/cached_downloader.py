"""The engine's downloader in the service: one download and one conversion for all who ask."""

import asyncio
import json
import time
from dataclasses import fields, replace
from typing import NamedTuple

from plainpage.concurrency.shares import Share
from plainpage.engine.conversion import Task
from plainpage.engine.downloaders import Convert
from plainpage.engine.result import Result
from plainpage.engine.robots_fetcher import fetcher_for
from plainpage.engine.shelves import Shelf
from plainpage.model.download import Download
from plainpage.model.errors import Code, Error, NotCachedError
from plainpage.model.request import BeforeRequest, Request
from plainpage.model.settings import Settings
from plainpage.model.urls import Target, parse_target
from plainpage.reading.cursors import Cursor
from plainpage.server.billing import before_work
from plainpage.server.flights import Flights
from plainpage.server.host_limit import HostLimit
from plainpage.server.store.cache import Cache, Entry
from plainpage.web import refusals
from plainpage.web.compression import zstd

_POLL_SECONDS = 0.05
# Compressing this takes a millisecond.
_MAX_BYTES_ON_THE_LOOP = 500_000
# Failures are never cached. These are known only once the download is.
_FAULTS_OF_THE_PAGE = (
    Code.UPSTREAM_ERROR,
    Code.CONTENT_TYPE_NOT_ALLOWED,
    Code.UNREADABLE_PDF,
    Code.UNREADABLE_DOCUMENT,
    Code.CONVERSION_FAILED,
)


class _Obtained(NamedTuple):
    download: Download
    expires: float
    is_stored: bool
    """The cache has it already, until that time."""

    @property
    def is_known(self) -> bool:
        """What the cache has made of the download still holds."""
        return self.is_stored or self.download.is_unchanged


class CachedDownloader:
    def __init__(
        self, settings: Settings, cache: Cache, shelf: Shelf, hosts: HostLimit, pending: Share
    ) -> None:
        self._settings = settings
        self._cache = cache
        self._shelf = shelf
        self._hosts = hosts
        self._pending = pending
        self._fetcher = fetcher_for(settings)
        self._flights = Flights()

    @property
    def browser_problem(self) -> str | None:
        return self._fetcher.browser_problem

    async def close(self) -> None:
        await self._fetcher.close()

    async def download(self, request: Request, before_request: BeforeRequest | None) -> Download:
        obtained = await self._obtain(request, before_request)
        await self._store(request, obtained, {})
        return obtained.download

    async def read(
        self, request: Request, before_request: BeforeRequest | None, convert: Convert
    ) -> Result:
        # A domain that has been denied since is not served from the cache.
        self._fetcher.guard.check_target(parse_target(request.url))
        if result := await self._recall(request):
            return result  # without a slot, so that hits stay fast under load
        await before_work()
        # A crawl has time, so its page waits for a slot where any other request is refused.
        async with self._pending.turn(request.owner, None if before_request else 0):
            # Crawls wait for their turn at a host, and nobody else should wait behind that.
            # A claim would write to the store.
            if before_request or request.max_age == 0 or not request.may_store:
                return await self._read(request, before_request, convert)
            return await self._join_flight(request, convert)

    async def _recall(self, request: Request) -> Result | None:
        entry = await self._cache.get(request.download_key, request.result_key)
        if entry is None or not self._is_fresh(entry, request):
            return None
        result = Result.unpack(entry.value, cached=True)
        return result if _came_as_asked(result, request) else None

    async def _join_flight(self, request: Request, convert: Convert) -> Result:
        """Identical requests to this process share one outcome, even a failure."""
        if request in self._flights:
            try:
                return replace(await self._flights.join(request), cached=True)
            except Error as error:
                if error.code != Code.DOMAIN_RATE_LIMITED:
                    raise
            return await self._read_in_turn(request, convert)  # only one refusal is the first
        self._flights.start(request, self._read_in_turn(request, convert))
        return await self._flights.join(request)

    async def _read_in_turn(self, request: Request, convert: Convert) -> Result:
        """Across processes, one request at a time works on a URL, and the next finds its work."""
        name, seconds = request.download_key, self._settings.timeout
        began = time.monotonic()
        while not await self._cache.claim(name, seconds) and time.monotonic() < began + seconds:
            # Ever more seldom, or hundreds of requests for one slow URL would keep the store busy.
            await asyncio.sleep(max(_POLL_SECONDS, (time.monotonic() - began) / 8))
            if result := await self._recall(request):
                return result
        try:
            return await self._read(request, None, convert)  # storing ends the claim
        except BaseException:
            await self._cache.release(name)
            raise

    async def _read(
        self, request: Request, before_request: BeforeRequest | None, convert: Convert
    ) -> Result:
        name, obtained = request.download_key, await self._obtain(request, before_request)
        if obtained.is_known and (result := await self._revive(request, obtained.expires)):
            await self._store(request, obtained, {request.result_key: result.pack()})
            return result
        kept = await self._cache.get(name, request.whole_key) if obtained.is_known else None
        task = Task(obtained.download, request, kept.value if kept else None)
        try:
            converted = await convert(task, obtained.expires)
        except Error as error:
            # A render that lacks what was asked for may have been taken too early.
            if error.code in _FAULTS_OF_THE_PAGE or (
                obtained.download.rendered and not obtained.is_stored
            ):
                await self._cache.forget(name)
            else:
                await self._store(request, obtained, {})
            raise
        download = obtained.download
        if download.is_unmatched or (download.rendered and converted.result.needs_scripts):
            await self._cache.forget(name)
            await self._cache.release(name)
            return converted.result
        variants = {request.whole_key: converted.whole} if converted.whole else {}
        if converted.is_reusable:
            variants[request.result_key] = converted.result.pack()
        await self._store(request, obtained, variants)
        return replace(converted.result, cached=obtained.is_known)

    async def _revive(self, request: Request, expires: float) -> Result | None:
        """A new download removes the results of the old one, so any that is left is still true."""
        entry = await self._cache.get(request.download_key, request.result_key)
        result = Result.unpack(entry.value, cached=True) if entry else None
        if result and result.next_cursor:
            version = request.shelf_name(Cursor.parse(result.next_cursor).version)
            until = expires + self._settings.cursor_seconds
            return result if await self._shelf.renew(request.owner, version, until) else None
        return result

    async def _obtain(self, request: Request, before_request: BeforeRequest | None) -> _Obtained:
        entry = None if request.max_age == 0 else await self._cache.get(request.download_key)
        earlier = _unpack(entry.value) if entry else None
        if earlier and not self._is_usable(earlier, request):
            earlier = None
        if entry and earlier and self._is_fresh(entry, request):
            return _Obtained(earlier, entry.expires, is_stored=True)
        if not request.may_download:
            raise NotCachedError

        async def within_limit(hop: Target) -> None:
            if before_request:
                await before_request(hop)
                await self._hosts.wait(hop.host)
            else:
                await self._hosts.admit(request.owner, hop.host)

        download = await self._fetcher.download(request, within_limit, stale=earlier)
        return _Obtained(download, time.time() + self._settings.cache_seconds, is_stored=False)

    async def _store(
        self, request: Request, obtained: _Obtained, variants: dict[str, bytes]
    ) -> None:
        if not request.may_store:
            return
        download, original = obtained.download, None
        if not obtained.is_stored:
            is_large = len(download.body) > _MAX_BYTES_ON_THE_LOOP
            original = await asyncio.to_thread(_pack, download) if is_large else _pack(download)
        await self._cache.put(
            request.download_key,
            obtained.expires,
            original,
            variants,
            is_new=not obtained.is_known,
            is_renewable=not download.headers.keys().isdisjoint(("etag", "last-modified")),
        )

    def _is_fresh(self, entry: Entry, request: Request) -> bool:
        left = entry.expires - time.time()
        age = self._settings.cache_seconds - left
        is_live = left > 0 or not request.may_download
        return is_live and (request.max_age is None or max(age, 0) < request.max_age)

    def _is_usable(self, download: Download, request: Request) -> bool:
        try:
            refusals.check_patterns(download, request.block_patterns)
        except Error:
            return False
        fits = len(download.body) <= (request.max_bytes or self._settings.max_bytes)
        return fits and _came_as_asked(download, request)


def _came_as_asked(found: Download | Result, request: Request) -> bool:
    if request.max_redirects is not None and found.redirects > request.max_redirects:
        return False
    render = request.options.render
    return render == "auto" or found.rendered == (render == "always")


def _pack(download: Download) -> bytes:
    names = {field.name for field in fields(download)} - {"body", "is_unchanged"}
    facts = json.dumps({name: getattr(download, name) for name in names})
    return facts.encode() + b"\n" + zstd.compress(download.body, 1)


def _unpack(packed: bytes) -> Download:
    facts, _, body = packed.partition(b"\n")
    return Download(**json.loads(facts), body=zstd.decompress(body))
