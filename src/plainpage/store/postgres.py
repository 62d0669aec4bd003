"""PostgreSQL, shared by any number of machines."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg

from plainpage.store.database import TIMEOUT_SECONDS, Result, Rows, Transaction, unavailable

_CONNECTIONS = 5
_FAILURES = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError)


class Postgres:
    """Connections open on demand, so the pool recovers by itself after a restart."""

    def __init__(self, url: str, *, durable: bool) -> None:
        self._pool = asyncpg.create_pool(
            url,
            min_size=0,
            max_size=_CONNECTIONS,
            reset=_keep_session,
            server_settings={
                "application_name": "plainpage",
                # A machine that vanishes in mid-transaction must not keep a key's row locked.
                "idle_in_transaction_session_timeout": f"{TIMEOUT_SECONDS}s",
                **({} if durable else {"synchronous_commit": "off"}),
            },
        )

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[asyncpg.Connection]:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS), (await self._pool).acquire() as connection:
                yield connection
        except _FAILURES as failure:
            raise unavailable(failure) from failure

    async def run(self, transaction: Transaction[Result]) -> Result:
        async with self._connection() as connection, connection.transaction():
            try:
                statement = next(transaction)
                while True:
                    statement = transaction.send(await connection.fetch(*statement))
            except StopIteration as finished:
                result: Result = finished.value
        return result

    async def read(self, sql: str, *values: object) -> Rows:
        async with self._connection() as connection:
            rows: Rows = await connection.fetch(sql, *values)
        return rows

    async def erase_deleted(self) -> None:
        """PostgreSQL reuses the space in its own time."""

    async def close(self) -> None:
        (await self._pool).terminate()


async def _keep_session(connection: asyncpg.Connection) -> None:
    """We change no session state, so asyncpg's reset would be a wasted round trip."""
