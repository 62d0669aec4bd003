"""Downloads through the cache: one for all formats, and one for all who ask at once."""

import asyncio
import hashlib
import json
import math
import time
from dataclasses import dataclass, replace
from typing import NamedTuple

from plainpage.errors import Code, Error
from plainpage.net import refusals
from plainpage.net.compression import zstd
from plainpage.net.fetcher import Fetcher, Terms
from plainpage.page import Download
from plainpage.settings import Settings
from plainpage.store import Store, hosts
from plainpage.store.cache import Cache, Entry
from plainpage.urls import Target

_POLL_SECONDS = 0.05
# Compressing this takes a millisecond.
_MAX_BYTES_ON_THE_LOOP = 500_000


class PenaltyError(Error):
    """A retry inside a domain penalty, which unlike the first refusal is billed."""


@dataclass(frozen=True, slots=True)
class Access:
    """On what terms a key wants a page."""

    key_id: int
    terms: Terms = Terms()  # noqa: RUF009
    max_age: float | None = None
    """In seconds; 0 bypasses the cache."""

    def name_for(self, target: Target) -> str:
        return hashlib.sha256(f"{self.key_id} {target.url}".encode()).hexdigest()[:32]


class Held(NamedTuple):
    download: Download
    expires: float
    cached: bool


class Downloads:
    def __init__(self, settings: Settings, store: Store, cache: Cache, fetcher: Fetcher) -> None:
        self._settings = settings
        self._store = store
        self._cache = cache
        self._fetcher = fetcher
        self._flights: dict[tuple[Target, Access], asyncio.Task[Held]] = {}

    def is_recent(self, entry: Entry, access: Access) -> bool:
        age = time.time() - (entry.expires - self._settings.cache_seconds)
        return access.max_age is None or (access.max_age > 0 and age < access.max_age)

    async def get(self, target: Target, access: Access) -> Held:
        if access.max_age == 0 or access.terms.before_request:
            return await self._get(target, access)
        flight = target, access
        if flight in self._flights:
            try:
                return (await asyncio.shield(self._flights[flight]))._replace(cached=True)
            except Error as error:
                if error.code == Code.DOMAIN_RATE_LIMITED:
                    return await self._get(target, access)  # only one refusal is the first
                raise
        task = self._flights[flight] = asyncio.create_task(self._get(target, access))
        task.add_done_callback(lambda _: self._flights.pop(flight))
        return await asyncio.shield(task)

    async def _get(self, target: Target, access: Access) -> Held:
        name, seconds = access.name_for(target), self._settings.timeout
        # Crawls wait for their turn at a host, and nobody else should wait behind that.
        if access.max_age == 0 or access.terms.before_request:
            return await self._cached(name, access) or await self._download(name, target, access)
        give_up_at = time.monotonic() + seconds
        while not (held := await self._cached(name, access)):
            if await self._cache.claim(name, seconds) or time.monotonic() > give_up_at:
                try:
                    # Another process may have finished between our look and our claim.
                    held = await self._cached(name, access) or await self._download(
                        name, target, access
                    )
                    return held
                finally:
                    if not held or held.cached:  # storing a download has ended the claim
                        await self._cache.release(name)
            await asyncio.sleep(_POLL_SECONDS)
        return held

    async def _cached(self, name: str, access: Access) -> Held | None:
        entry = await self._cache.get(name)
        if entry is None or not self.is_recent(entry, access):
            return None
        download, terms = _unpack(entry.value), access.terms
        if terms.max_redirects is not None and download.redirects > terms.max_redirects:
            return None
        if terms.render != "auto" and download.rendered != (terms.render == "always"):
            return None
        try:
            refusals.check_patterns(download, terms.block_patterns)
        except Error:
            return None
        return Held(download, entry.expires, cached=True)

    async def _download(self, name: str, target: Target, access: Access) -> Held:
        async def before_request(hop: Target) -> None:
            if access.terms.before_request:
                await access.terms.before_request(hop)
                await self.wait_for_host(hop)
            else:
                await self._admit_to_host(access.key_id, hop)

        download = await self._fetcher.download(
            target, replace(access.terms, before_request=before_request)
        )
        expires = time.time() + self._settings.cache_seconds
        is_large = len(download.body) > _MAX_BYTES_ON_THE_LOOP
        packed = await asyncio.to_thread(_pack, download) if is_large else _pack(download)
        await self._cache.put(name, Entry(packed, expires))
        return Held(download, expires, cached=False)

    async def wait_for_host(self, target: Target) -> None:
        rate = self._settings.host_rate
        while wait := await self._store.cache.run(hosts.take_turn(target.host, rate, time.time())):
            await asyncio.sleep(wait)

    async def _admit_to_host(self, key_id: int, target: Target) -> None:
        rate, penalty = self._settings.host_rate, self._settings.host_penalty_seconds
        refusal = await self._store.cache.run(
            hosts.admit(key_id, target.host, rate, penalty, time.time())
        )
        if refusal:
            message = (
                f"{target.host} is over its limit of {rate:,} requests a minute. "
                f"Wait {math.ceil(refusal.wait)} seconds: an earlier retry costs a credit."
            )
            kind = PenaltyError if refusal.is_retry else Error
            raise kind(Code.DOMAIN_RATE_LIMITED, message, retry_after=refusal.wait)


def _pack(download: Download) -> bytes:
    facts = {name: getattr(download, name) for name in download.__slots__ if name != "body"}
    return json.dumps(facts).encode() + b"\n" + zstd.compress(download.body, 1)


def _unpack(packed: bytes) -> Download:
    facts, _, body = packed.partition(b"\n")
    return Download(**json.loads(facts), body=zstd.decompress(body))
