"""The cache as tables in PostgreSQL, which any of the processes that share them may replace."""

from plainpage.server.store.database import LOCK_SCHEMA, Transaction
from plainpage.server.store.disposable import TABLES, VERSION_TABLE
from plainpage.server.store.postgres import Postgres
from plainpage.server.store.postgres_url import Address

# A new cache has a new version table, so that table's number tells one cache from the next.
_IDENTITY = f"SELECT coalesce(to_regclass('{VERSION_TABLE}')::oid, 0)"
# Another program in the same database may well have a table named `cache`, but not these.
_IS_OURS = (
    "SELECT 1 WHERE coalesce(to_regclass('cache_by_age'), to_regclass('host_windows')) IS NOT NULL"
)


class CacheTables:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._identity: int | None = None

    async def open(self, preparing: Transaction[None]) -> Postgres:
        database = Postgres(self._address, durable=False)
        try:
            await database.run(self._identify_around(preparing))
        except BaseException:
            await database.close()
            raise
        return database

    def check(self) -> None:
        """PostgreSQL does not say how much room is left."""

    async def discard(self) -> None:
        database = Postgres(self._address, durable=False)
        try:
            await database.run(self._drop())
        finally:
            await database.close()

    def _identify_around(self, preparing: Transaction[None]) -> Transaction[None]:
        yield (LOCK_SCHEMA,)
        ((self._identity,),) = yield (_IDENTITY,)
        yield from preparing
        ((self._identity,),) = yield (_IDENTITY,)

    def _drop(self) -> Transaction[None]:
        yield (LOCK_SCHEMA,)
        ((identity,),) = yield (_IDENTITY,)
        if self._identity in (identity, None) and (identity or (yield (_IS_OURS,))):
            yield (f"DROP TABLE IF EXISTS {', '.join([*TABLES, VERSION_TABLE])}",)
