"""PostgreSQL, shared by any number of machines, directly or through a pooler such as PgBouncer."""

import asyncio
import socket
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg

from plainpage.concurrency.tasks import Tasks
from plainpage.server.store.database import (
    TIMEOUT_SECONDS,
    Fault,
    Result,
    Rows,
    StoreError,
    Transaction,
)
from plainpage.server.store.postgres_connection import Connection
from plainpage.server.store.postgres_url import Address

_CONNECTIONS = 5
_IDLE_SECONDS = 60
_CLOSE_SECONDS = 2
_FAILURES = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError)
# By SQLSTATE, or else by its class. Any other failure counts as unreachable.
_FAULTS = {
    "53100": Fault.FULL,
    **dict.fromkeys(("XX001", "XX002"), Fault.DAMAGED),
    **dict.fromkeys(("42P01", "42703", "42P07", "58P01"), Fault.MISSING),
    **dict.fromkeys(("25006", "42501"), Fault.READ_ONLY),
    **dict.fromkeys(("22", "23", "42", "54"), None),
}


class Postgres:
    """Connections open on demand, so it recovers by itself after a restart.

    asyncpg's pool is not used: it forgets prepared statements between callers, and after a timeout
    it waits without limit for a server that has vanished.
    """

    def __init__(self, address: Address, *, durable: bool) -> None:
        self._address, self._durable = address, durable
        self._seconds = max(TIMEOUT_SECONDS, address.connect_seconds or 0)
        self._turns = asyncio.Semaphore(_CONNECTIONS)
        self._idle: list[tuple[float, Connection]] = []
        self._closing = Tasks()
        self._is_closed = False

    async def run(self, transaction: Transaction[Result]) -> Result:
        async with self._connection() as connection:
            return await connection.run(transaction)

    async def read(self, sql: str, *values: object) -> Rows:
        async with self._connection() as connection:
            return await connection.read(sql, *values)

    async def erase_deleted(self) -> None:
        """PostgreSQL reuses the space in its own time."""

    def check(self) -> None:
        """Statements show all that can go wrong."""

    async def make_room(self) -> None:
        """PostgreSQL manages its own files."""

    async def close(self) -> None:
        self._is_closed = True
        while self._idle:
            self._retire(self._idle.pop()[1])
        await self._closing.finish()

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[Connection]:
        try:
            async with asyncio.timeout(self._seconds), self._turns:
                connection = self._reuse() or await Connection.open(self._address, self._durable)
                try:
                    yield connection
                except _FAILURES:
                    connection.is_ready = False
                    raise
                finally:
                    if connection.is_ready and not self._is_closed:
                        self._idle.append((time.monotonic(), connection))
                    else:
                        self._retire(connection)
        except _FAILURES as failure:
            state = getattr(failure, "sqlstate", None) or ""
            fault = _FAULTS.get(state, _FAULTS.get(state[:2], Fault.UNREACHABLE))
            cause = f"PostgreSQL at {self._address.server}: {self._explain(failure)}"
            raise StoreError(fault, cause) from failure

    def _reuse(self) -> Connection | None:
        while self._idle and time.monotonic() - self._idle[0][0] > _IDLE_SECONDS:
            self._retire(self._idle.pop(0)[1])
        while self._idle:
            _, connection = self._idle.pop()
            if not connection.is_closed():
                return connection
        return None

    def _retire(self, connection: Connection) -> None:
        """In the background, since the server may take long to confirm a cancelled statement."""
        _ = self._closing.start(connection.close(_CLOSE_SECONDS))

    def _explain(self, failure: Exception) -> str:
        said = str(getattr(failure, "message", None) or failure).partition("\n")[0].rstrip(".")
        if isinstance(failure, TimeoutError):
            return "it did not answer in time."
        if isinstance(failure, socket.gaierror):
            return "the host name was not found."
        if isinstance(failure, ConnectionRefusedError):
            return "the connection was refused, so nothing is listening there."
        if isinstance(failure, ssl.SSLCertVerificationError):
            said = (
                f"its TLS certificate was refused ({failure.verify_message.rstrip('.')}). "
                "sslrootcert names the file of the authority to trust"
            )
        elif "rejected SSL upgrade" in said:
            said = "it does not offer TLS, which the URL requires"
        elif isinstance(failure, ssl.SSLError):
            said = f"TLS failed, or a certificate file is not valid ({failure.reason or said})"
        elif isinstance(failure, FileNotFoundError | PermissionError):
            return f"a socket or certificate file cannot be opened ({failure.strerror})."
        else:
            return f"{said}."
        return f"{said}. {self._address.notice}".rstrip()
