"""Keys, credits, limits, jobs and the cache, in SQLite or PostgreSQL."""

from dataclasses import dataclass
from typing import Self

from plainpage.model.errors import Code, Error
from plainpage.model.settings import Settings
from plainpage.server.store import schema
from plainpage.server.store.cache import Disposable
from plainpage.server.store.database import VERSION_TABLE, Backend, Database, Fault, StoreError

_ADVICE: dict[Fault | None, str] = {
    Fault.FULL: "Free some space on the disk.",
    Fault.DAMAGED: "It holds keys and credits, so it was left as it is. Restore it from a backup.",
}


@dataclass(frozen=True, slots=True)
class Store:
    records: Database
    """What must last: keys, credits, usage and jobs."""
    cache: Disposable
    """What may be lost at any time."""
    notice: str
    """What the operator should know about how the store's settings were understood."""

    @classmethod
    async def open(cls, settings: Settings) -> Self:
        records, cache, notice = _backends(settings)
        disposable = Disposable(cache)
        store = cls(Database(records, disposable.give_up_space), disposable, notice)
        try:
            await _migrate(records, cache)
        except BaseException as failure:
            await store.close()
            if not isinstance(failure, StoreError):
                raise
            setting = "DATABASE_URL" if settings.database_url else "DATA_DIR"
            hint = _ADVICE.get(failure.fault, f"Check PLAINPAGE_{setting}.")
            message = f"Cannot open the store. {failure.cause}"
            raise Error(Code.SERVICE_UNAVAILABLE, message, hint=hint) from None
        return store

    async def close(self) -> None:
        await self.records.close()
        await self.cache.close()


async def _migrate(records: Backend, cache: Backend) -> None:
    try:
        await records.open(schema.migrate(schema.RECORDS, VERSION_TABLE))
    except StoreError as failure:
        if failure.fault is not Fault.FULL:
            raise
        await records.close()
        await cache.discard()
        await records.open(schema.migrate(schema.RECORDS, VERSION_TABLE))


def _backends(settings: Settings) -> tuple[Backend, Backend, str]:
    """Of the records and of the cache, with the notice."""
    if settings.database_url is None:
        from plainpage.server.store.sqlite import Sqlite

        return Sqlite(settings.data_dir, durable=True), Sqlite(settings.data_dir, durable=False), ""
    try:
        from plainpage.server.store.postgres import Postgres, parse_url
    except ImportError:
        message = 'PLAINPAGE_DATABASE_URL needs the postgres extra: pip install ".[postgres]".'
        raise Error(Code.INVALID_SETTING, message) from None
    address = parse_url(settings.database_url.get_secret_value())
    return Postgres(address, durable=True), Postgres(address, durable=False), address.notice
