"""Read a page for a key: from the cache, or by download and conversion."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from plainpage._version import VERSION
from plainpage.errors import Code, Error
from plainpage.net.fetcher import Fetcher
from plainpage.reading.cursors import Cursor, unknown_cursor
from plainpage.service.converters import Converters, at_capacity
from plainpage.service.downloads import Access, Downloads, Held
from plainpage.service.tasks import Done, Frozen, Reading, Task, Upload, Wanted
from plainpage.settings import Settings
from plainpage.store import Store
from plainpage.store.cache import Cache, Entry
from plainpage.urls import Target

# Failures are never cached. These are known only once the download is.
_FAULTS_OF_THE_PAGE = (
    Code.UPSTREAM_ERROR,
    Code.CONTENT_TYPE_NOT_ALLOWED,
    Code.UNREADABLE_PDF,
    Code.CONVERSION_FAILED,
)
_WHOLE = f"whole {VERSION}"
_NO_ROOM = (
    "There is no room to keep the rest of this page, so it has no cursor. Use section or focus."
)


class Pages:
    def __init__(self, settings: Settings, store: Store) -> None:
        self.fetcher = Fetcher(settings)
        self.cache = Cache(store.cache, settings.cache_max_bytes)
        self.downloads = Downloads(settings, store, self.cache, self.fetcher)
        self.converters = Converters(settings.converters, settings.convert_timeout)
        self.pending = 0
        self._settings = settings

    async def close(self) -> None:
        await self.fetcher.close()
        await self.converters.close()

    @contextmanager
    def slot(self) -> Iterator[None]:
        """Bounds the work that waits. Cache hits need no slot, so they stay fast under load."""
        if self.pending >= self._settings.max_pending:
            raise at_capacity()
        self.pending += 1
        try:
            yield
        finally:
            self.pending -= 1

    async def read(self, target: Target, wanted: Wanted, access: Access) -> Reading:
        self.fetcher.guard.check_target(
            target
        )  # a domain denied since is not served from the cache
        name, terms = access.name_for(target), access.terms
        asked = VERSION, wanted, terms.render, terms.max_redirects, terms.block_patterns
        variant = hashlib.sha256(repr(asked).encode()).hexdigest()[:32]
        entry = await self.cache.get(name, variant)
        if entry and self.downloads.is_recent(entry, access):
            return Reading.unpack(entry.value, cached=True)
        with self.slot():
            held = await self.downloads.get(target, access)
            done = await self._convert(name, held, wanted)
            reading = Reading.unpack(done.packed, cached=held.cached)
            is_shell = "JavaScript shell" in " ".join(reading.fields["warnings"])
            if is_shell and terms.render == "auto" and not held.download.rendered:
                held = await self.downloads.get(
                    target, replace(access, terms=replace(terms, render="always"))
                )
                done = await self._convert(name, held, wanted)
                reading = Reading.unpack(done.packed, cached=held.cached)
            # A reply from the cache's last second still has a cursor that lasts its full time.
            if await self._keep_rest(access.key_id, reading, done, held.expires):
                await self.cache.put_variant(name, variant, Entry(done.packed, held.expires))
            return reading

    async def _convert(self, name: str, held: Held, wanted: Wanted) -> Done:
        kept = await self.cache.get(name, _WHOLE) if held.cached else None
        earlier = kept.value if kept and kept.expires == held.expires else None
        try:
            done = await self.converters.run(Task(held.download, wanted, earlier))
        except Error as error:
            if error.code in _FAULTS_OF_THE_PAGE:
                await self.cache.forget(name)
            raise
        if done.whole:
            await self.cache.put_variant(name, _WHOLE, Entry(done.whole, held.expires))
        return done

    async def convert(self, key_id: int, upload: Upload, wanted: Wanted) -> Reading:
        with self.slot():
            return await self._finish(key_id, await self.converters.run(Task(upload, wanted)))

    async def resume(self, key_id: int, url: str | None, wanted: Wanted) -> Reading:
        entry = await self.cache.get(_rest_name(key_id, wanted.options.cursor or ""))
        if entry is None:
            raise unknown_cursor()
        with self.slot():
            done = await self.converters.run(Task(Frozen(entry.value, url), wanted))
            if entry.expires > time.time() + self._settings.cursor_seconds:
                done = done._replace(rest=None)
            return replace(await self._finish(key_id, done), cached=True)

    async def _finish(self, key_id: int, done: Done) -> Reading:
        reading = Reading.unpack(done.packed)
        await self._keep_rest(key_id, reading, done, time.time() + self._settings.cursor_seconds)
        return reading

    async def _keep_rest(
        self, key_id: int, reading: Reading, done: Done, issued_until: float
    ) -> bool:
        """Store what the reading's cursor continues; with no room, take the cursor back."""
        if done.rest is None:
            return True
        entry = Entry(done.rest, issued_until + self._settings.cursor_seconds)
        if await self.cache.pin(_rest_name(key_id, reading.fields["next_cursor"]), entry):
            return True
        reading.fields["next_cursor"] = None
        reading.fields["warnings"].append(_NO_ROOM)
        return False


def _rest_name(key_id: int, cursor: str) -> str:
    return f"{key_id} {Cursor.parse(cursor).version}"
