"""Keys, credits, limits, jobs and the cache, in SQLite or PostgreSQL."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from plainpage.model.errors import Code, Error
from plainpage.model.settings import Settings
from plainpage.server.store import schema
from plainpage.server.store.database import Backend, Fault, StoreError
from plainpage.server.store.disposable import Disposable, Place
from plainpage.server.store.records import VERSION_TABLE, Records

_ADVICE: dict[Fault | None, str] = {
    Fault.FULL: "Free some space on the disk.",
    Fault.DAMAGED: "It holds keys and credits, so it was left as it is. Restore it from a backup.",
}


@dataclass(frozen=True, slots=True)
class Store:
    records: Records
    """What must last: keys, credits, usage and jobs."""
    cache: Disposable
    """What may be lost at any time."""
    notice: str
    """What the operator should know about how the store's settings were understood."""

    @classmethod
    async def open(cls, settings: Settings) -> Self:
        connect, place, notice = _locate(settings)
        try:
            try:
                records = await _migrated(connect())
            except StoreError as failure:
                if failure.fault is not Fault.FULL:
                    raise
                await place.discard()
                records = await _migrated(connect())
        except StoreError as failure:
            setting = "DATABASE_URL" if settings.database_url else "DATA_DIR"
            hint = _ADVICE.get(failure.fault, f"Check PLAINPAGE_{setting}.")
            message = f"Cannot open the store. {failure.cause}"
            raise Error(Code.SERVICE_UNAVAILABLE, message, hint=hint) from None
        cache = Disposable(place)
        return cls(Records(records, cache), cache, notice)

    async def close(self) -> None:
        await self.records.close()
        await self.cache.close()


async def _migrated(records: Backend) -> Backend:
    try:
        await records.run(schema.migrate(schema.RECORDS, VERSION_TABLE))
    except BaseException:
        await records.close()
        raise
    return records


def _locate(settings: Settings) -> tuple[Callable[[], Backend], Place, str]:
    """How to open the records, where the cache is, and the notice."""
    if settings.database_url is None:
        from plainpage.server.store.cache_file import CacheFile

        folder = settings.data_dir
        return partial(_open_file, folder), CacheFile(folder / "cache.db"), ""
    try:
        from plainpage.server.store.cache_tables import CacheTables
        from plainpage.server.store.postgres import Postgres
    except ImportError:
        message = 'PLAINPAGE_DATABASE_URL needs the postgres extra: pip install ".[postgres]".'
        raise Error(Code.INVALID_SETTING, message) from None
    from plainpage.server.store.postgres_url import parse_url

    address = parse_url(settings.database_url.get_secret_value())
    return partial(Postgres, address, durable=True), CacheTables(address), address.notice


def _open_file(folder: Path) -> Backend:
    from plainpage.server.store.sqlite import Sqlite, size_of

    path = folder / "plainpage.db"
    # SQLite would take it for a new file, and the server would start without keys.
    if size_of(folder / "cache.db") and size_of(path) == 0:
        raise StoreError(Fault.DAMAGED, f"{path} has been emptied.")
    return Sqlite(path, durable=True)
