"""The pipeline behind the server's cache: one download and one conversion for all who ask."""

import asyncio
import json
import time
from dataclasses import fields, replace
from typing import NamedTuple

from plainpage.concurrency.shares import Share
from plainpage.concurrency.tasks import SingleFlight
from plainpage.engine import pipeline
from plainpage.engine.conversion import Frozen, NotOpenError, Pages, Task
from plainpage.engine.pool import Pool
from plainpage.engine.result import MissingPartError, Result
from plainpage.formats.file import File
from plainpage.model.download import Download, Version
from plainpage.model.errors import Code, Error, NotCachedError, Notice
from plainpage.model.request import BeforeHop, Request, at_once
from plainpage.model.settings import Settings
from plainpage.model.urls import Target, parse_target
from plainpage.model.zstandard import zstd
from plainpage.reading.cursors import Cursor, unknown_cursor
from plainpage.server.screenshots import with_links
from plainpage.server.store.cache import Cache, Disposable, Entry
from plainpage.server.store.hosts import HostLimit
from plainpage.web.fetcher import Fetcher

_POLL_SECONDS = 0.05
# Compressing this takes a millisecond.
_MAX_BYTES_ON_THE_LOOP = 500_000
# After one of these, what the cache has of the page is no longer true.
_GONE = (401, 403, 404, 410, 451)
_UNREADABLE = (
    Code.CONTENT_TYPE_NOT_ALLOWED,
    Code.UNREADABLE_PDF,
    Code.UNREADABLE_DOCUMENT,
    Code.CONVERSION_FAILED,
)
_NO_CURSOR = Notice(
    "NO_CURSOR",
    "There is no room to keep the rest of this page, so it has no cursor. Use section or focus.",
)


class _Stored(NamedTuple):
    """A download in the cache, whose body is loaded only once there is memory for it."""

    version: Version
    size: int
    expires: float


class PageCache:
    def __init__(self, settings: Settings, database: Disposable, pool: Pool) -> None:
        self.fetcher = Fetcher(settings)
        self.entries = Cache(database, settings.cache_max_bytes)
        self.pending = Share(settings.max_pending, "pending requests")
        self.hosts = HostLimit(settings, database)
        self._settings, self._pool = settings, pool
        self._under_way: SingleFlight[Request, Result] = SingleFlight()

    async def recall(self, request: Request) -> Result | None:
        """The result, if it is cached and fresh. It takes no slot, so it stays fast under load."""
        # A domain that has been denied since is not served from the cache.
        self.fetcher.guard.check_target(parse_target(request.url))
        entry = await self.entries.get(request.download_key, request.result_key)
        if entry and self._is_fresh(entry.expires, request):
            result = self._usable_result(entry.value, request, entry.expires)
            return result and result.warning(*request.warnings)
        return None

    async def fetch(self, request: Request, before_hop: BeforeHop) -> Result:
        return await self.recall(request) or await self.read(request, before_hop)

    async def read(self, request: Request, before_hop: BeforeHop = at_once) -> Result:
        """For a request that `recall` could not answer."""
        try:
            result = await self._read_once_for_all(request, before_hop)
        except Error as error:
            # What was ignored may be the cause. Requests that shared their work share its error.
            unsaid = [warning for warning in request.warnings if warning not in error.message]
            error.message = " ".join([error.message, *unsaid])
            raise
        return result.warning(*request.warnings)

    async def _read_once_for_all(self, request: Request, before_hop: BeforeHop) -> Result:
        async with self.pending.turn(request.owner, None if request.is_background else 0):
            # Nobody should wait behind a crawl's turn at a host. A lock would write to the store.
            is_own = request.max_age == 0 or request.options.is_one_off or not request.may_store
            if request.is_background or is_own:
                return await self._read(request, before_hop)
            if request in self._under_way:
                try:
                    return replace(await self._under_way.join(request), cached=True)
                except Error as error:
                    if error.code != Code.DOMAIN_RATE_LIMITED:
                        raise
                return await self._read_under_lock(request)  # only one refusal is the first
            self._under_way.start(request, self._read_under_lock(request))
            return await self._under_way.join(request)

    async def _read_under_lock(self, request: Request) -> Result:
        """Across processes, one request at a time works on a URL, and the next finds its work."""
        name, seconds, began = request.download_key, self._settings.timeout, time.monotonic()
        while not await self.entries.try_lock(name, seconds) and time.monotonic() < began + seconds:
            # Ever more seldom, or hundreds of requests for one slow URL would keep the store busy.
            await asyncio.sleep(max(_POLL_SECONDS, (time.monotonic() - began) / 8))
            if result := await self.recall(request):
                return result
        try:
            return await self._read(request, at_once)  # which unlocks as it stores
        except BaseException:
            await self.entries.unlock(name)
            raise

    async def _read(self, request: Request, before_hop: BeforeHop) -> Result:
        stored = await self._look_up(request)
        try:
            if stored and self._is_fresh(stored.expires, request):
                result = await self._read_stored(request, stored, None)
                return result or await self._read_site(request, None, before_hop)
            return await self._read_site(request, stored, before_hop)
        except Error as error:
            if error.status_code in _GONE or error.code in _UNREADABLE:
                await self.entries.forget(request.download_key)
            raise

    async def _read_site(
        self, request: Request, stored: _Stored | None, before_hop: BeforeHop
    ) -> Result:
        limited = self._limited(request, before_hop)
        previous = stored.version if stored and stored.version.validators else None
        try:
            read = await pipeline.read(self.fetcher, request, previous, limited, self._pool.convert)
        except MissingPartError as error:
            # The next request may ask for another part. But a render may have been too early.
            download, error.download = error.download, None
            await self._store(request, None if download and download.rendered else download, {})
            raise
        if isinstance(read, pipeline.Unchanged):
            result = stored and await self._read_stored(request, stored, read.version)
            return result or await self._read_site(request, None, before_hop)
        if request.options.is_one_off:
            read = await self._pin_rest(request, read, time.time())
            return await with_links(read, request, self.entries, self._settings)
        download = read.download
        if download and (download.is_unmatched or (read.rendered and read.needs_scripts)):
            download = None  # the render was left unfinished
        expires = time.time() + self._settings.cache_seconds
        result, variants = await self._packed(request, read, expires)
        await self._store(request, download, variants)
        return result

    async def _read_stored(
        self, request: Request, stored: _Stored, renewed: Version | None
    ) -> Result | None:
        """None if the download has gone meanwhile, or will not do without the browser."""
        name, expires = request.download_key, stored.expires
        with self.fetcher.memory.reservation(request.owner, request.is_background) as room:
            await room.fit(stored.size)
            if not (download := await self._load(name, stored)):
                return None
            if renewed:
                download = replace(download, headers=download.headers | renewed.validators)
                expires = await self._store(request, download, variants=None)  # the old ones stay
            if not (result := await self._revive(request, expires)):
                whole = await self.entries.get(name, request.whole_key)
                task = Task(download, request, whole.value if whole else None)
                try:
                    result = await self._pool.convert(task)
                except MissingPartError as error:
                    if pipeline.needs_browser(request, download.rendered, error):
                        return None
                    raise
        if pipeline.needs_browser(request, download.rendered, result):
            return None
        result = replace(result, cached=True, age=self._age(expires))
        result, variants = await self._packed(request, result, expires)
        if request.may_store:
            await self.entries.add_variants(name, expires, variants)
        return result

    async def download(self, request: Request, before_hop: BeforeHop) -> Download:
        """A site's robots.txt or sitemap."""
        stored = await self._look_up(request)
        is_fresh = stored and self._is_fresh(stored.expires, request)
        if stored and is_fresh and (download := await self._load(request.download_key, stored)):
            return download
        download = await self.fetcher.download(request, self._limited(request, before_hop))
        await self._store(request, download, {})
        return download

    async def convert(self, file: File | Pages, request: Request) -> Result:
        """An upload or a series of pages is not cached, but what its cursor continues is kept."""
        async with self.pending.turn(request.owner, 0):
            result = await self._pool.convert(Task(file, request))
        return (await self._pin_rest(request, result, time.time())).warning(*request.warnings)

    async def resume(self, request: Request) -> Result:
        """The part at the request's cursor. A converter is sent the page only if it lacks it."""
        name = _cursor_name(request, request.options.cursor)
        async with self.pending.turn(request.owner, 0):
            if not await self.entries.renew(name, time.time() + self._settings.cursor_seconds):
                raise unknown_cursor()
            try:
                result = await self._pool.convert(Task(Frozen(name), request))
            except NotOpenError:
                if not (entry := await self.entries.get(name)):
                    raise unknown_cursor() from None
                result = await self._pool.convert(Task(Frozen(name, entry.value), request))
        return replace(result, cached=True)

    def _limited(self, request: Request, before_hop: BeforeHop) -> BeforeHop:
        if not request.may_download:
            raise NotCachedError

        async def within_limit(hop: Target) -> None:
            await before_hop(hop)
            if request.is_background:
                await self.hosts.wait(hop.host)
            else:
                await self.hosts.admit(request.owner, hop.host)

        return within_limit

    def _age(self, expires: float) -> float:
        return max(0, time.time() + self._settings.cache_seconds - expires)

    def _is_fresh(self, expires: float, request: Request) -> bool:
        is_live = expires > time.time() or not request.may_download
        return is_live and (request.max_age is None or self._age(expires) < request.max_age)

    def _usable_result(self, packed: bytes, request: Request, expires: float) -> Result | None:
        result = Result.unpack(packed, cached=True, age=self._age(expires))
        if pipeline.needs_browser(request, result.rendered, result):
            return None
        way = result.final_url or request.url, result.redirects, result.rendered
        return result if self._came_as_asked(request, *way) else None

    def _came_as_asked(self, request: Request, url: str, redirects: int, rendered: bool) -> bool:
        """Whether this request could have made a download that ended at `url`."""
        if request.max_redirects is not None and redirects > request.max_redirects:
            return False
        if url != request.url:
            try:
                self.fetcher.guard.check_target(parse_target(url))
            except Error:
                return False
        render = request.options.render
        return render == "auto" or rendered == (render == "always")

    async def _look_up(self, request: Request) -> _Stored | None:
        if request.max_age == 0 or not (entry := await self.entries.get(request.download_key)):
            return None
        (version, size), facts = json.loads(entry.value[: entry.value.index(b"\n")])
        fits = size <= (request.max_bytes or self._settings.max_bytes)
        way = facts["final_url"], facts["redirects"], facts["rendered"]
        if not fits or not self._came_as_asked(request, *way):
            return None
        return _Stored(Version(*version)._replace(is_accepted=False), size, entry.expires)

    async def _load(self, name: str, stored: _Stored) -> Download | None:
        entry = await self.entries.get(name)
        if not entry or entry.expires != stored.expires:
            return None
        line, _, body = entry.value.partition(b"\n")
        return Download(**json.loads(line)[1], body=zstd.decompress(body))

    async def _revive(self, request: Request, expires: float) -> Result | None:
        """A new download removes the results of the old one, so any that is left is still true."""
        entry = await self.entries.get(request.download_key, request.result_key)
        result = self._usable_result(entry.value, request, expires) if entry else None
        if result and result.next_cursor:
            name = _cursor_name(request, result.next_cursor)
            is_kept = await self.entries.renew(name, expires + self._settings.cursor_seconds)
            return result if is_kept else None
        return result

    async def _packed(
        self, request: Request, result: Result, expires: float
    ) -> tuple[Result, dict[str, bytes]]:
        """The result to hand out, and the variants of its download to cache."""
        variants = {request.whole_key: result.whole} if result.whole else {}
        result = await self._pin_rest(request, result, expires)
        if _NO_CURSOR not in result.warnings:
            variants[request.result_key] = result.pack()
        return result, variants

    async def _pin_rest(self, request: Request, result: Result, served_until: float) -> Result:
        """What a cursor continues stays for its full time after it was last handed out."""
        rest, result = result.rest, replace(result, download=None, rest=None, whole=None)
        if not request.may_store:
            return replace(result, next_cursor=None)
        if rest:
            name = _cursor_name(request, result.next_cursor)
            if not await self.entries.pin(name, rest, served_until + self._settings.cursor_seconds):
                return replace(result, next_cursor=None).warning(_NO_CURSOR)
        return result

    async def _store(
        self, request: Request, download: Download | None, variants: dict[str, bytes] | None
    ) -> float:
        """Returns when it expires. What is not to be cached still outdates what was there."""
        name, expires = request.download_key, time.time() + self._settings.cache_seconds
        if not request.may_store:
            return expires
        if download is None or (request.headers and download.forbids_storing):
            await self.entries.forget(name)
            return expires
        is_large = len(download.body) > _MAX_BYTES_ON_THE_LOOP
        packed = await asyncio.to_thread(_pack, download) if is_large else _pack(download)
        is_renewable = bool(download.version.validators)
        await self.entries.put(name, Entry(packed, expires), variants, is_renewable=is_renewable)
        return expires


def _cursor_name(request: Request, cursor: str | None) -> str:
    """Only the same key, with the same headers, finds it."""
    name = request.cursor_name(Cursor.parse(cursor or "").version)
    return f"{request.owner} {name} {request.headers.digest if request.headers else ''}"


def _pack(download: Download) -> bytes:
    facts = {f.name: getattr(download, f.name) for f in fields(download) if f.name != "body"}
    line = json.dumps([[download.version, len(download.body)], facts])
    return line.encode() + b"\n" + zstd.compress(download.body, 1)
