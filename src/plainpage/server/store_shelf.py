"""The engine's shelf in the store, where every worker finds it."""

import time

from plainpage.server.store.cache import Cache, Entry


class StoreShelf:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    async def put(self, owner: int, version: str, frozen: bytes, until: float) -> bool:
        return await self._cache.pin(f"{owner} {version}", Entry(frozen, until))

    async def renew(self, owner: int, version: str, until: float) -> bool:
        name = f"{owner} {version}"
        expires = await self._cache.expiry(name)
        if expires and expires < until:
            # A little longer than asked, since an update may rewrite the whole page.
            await self._cache.extend(name, until + (until - time.time()) / 10)
        return expires is not None

    async def get(self, owner: int, version: str) -> bytes | None:
        entry = await self._cache.get(f"{owner} {version}")
        return entry.value if entry else None
