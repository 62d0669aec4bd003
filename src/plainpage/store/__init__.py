"""Keys, credits, limits, jobs and the cache, in SQLite or PostgreSQL."""

from dataclasses import dataclass
from typing import Self

from plainpage.errors import Code, Error
from plainpage.settings import Settings
from plainpage.store import schema
from plainpage.store.database import Database


@dataclass(frozen=True, slots=True)
class Store:
    records: Database
    """What must last: keys, credits, usage and jobs."""
    cache: Database
    """What may be lost at any time."""

    @classmethod
    async def open(cls, settings: Settings) -> Self:
        records, cache = _databases(settings)
        store = cls(records, cache)
        try:
            await records.run(schema.migrate(schema.RECORDS, "schema_version"))
            await cache.run(schema.migrate(schema.CACHE, "cache_version"))
        except BaseException:
            await store.close()
            raise
        return store

    async def close(self) -> None:
        await self.records.close()
        await self.cache.close()


def _databases(settings: Settings) -> tuple[Database, Database]:
    if settings.database_url is None:
        from plainpage.store.sqlite import Sqlite

        return (
            Sqlite(settings.data_dir / "plainpage.db", durable=True),
            Sqlite(settings.data_dir / "cache.db", durable=False),
        )
    try:
        from plainpage.store.postgres import Postgres
    except ImportError:
        message = 'PLAINPAGE_DATABASE_URL needs the postgres extra: pip install ".[postgres]".'
        raise Error(Code.INVALID_SETTING, message) from None
    url = settings.database_url.get_secret_value()
    return Postgres(url, durable=True), Postgres(url, durable=False)
