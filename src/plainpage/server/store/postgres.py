"""PostgreSQL, shared by any number of machines, directly or through a pooler such as PgBouncer."""

import asyncio
import socket
import ssl
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, Self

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
from plainpage.server.store.postgres_url import Address, settings_in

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


class Connection:
    """Behind a pooler each transaction may reach another session, so nothing may be left in one.

    Settings last for one transaction, and statements have no names.
    """

    def __init__(
        self, raw: asyncpg.Connection, settings: dict[str, str], *, durable: bool, is_pooled: bool
    ) -> None:
        self.is_ready = True
        """False from the start of any work until it is known to have ended."""
        self._raw = raw
        self._is_pooled = is_pooled
        self._has_settings = bool(settings)
        self._prepared: dict[str, Any] = {}
        # One message, so that the settings cost no round trip.
        self._begin = "; ".join(
            [
                "BEGIN",
                *(
                    f"SELECT set_config({_quote(n)}, {_quote(v)}, true)"
                    for n, v in settings.items()
                ),
                # A machine that vanishes in mid-transaction must not keep a key's row locked.
                f"SET LOCAL idle_in_transaction_session_timeout = '{TIMEOUT_SECONDS}s'",
                *([] if durable else ["SET LOCAL synchronous_commit = off"]),
            ]
        )

    @classmethod
    async def open(cls, address: Address, durable: bool) -> Self:
        asked = {"application_name": "plainpage", **address.settings}
        name = {"application_name": asked.pop("application_name")}
        try:
            options = {"options": address.options} if address.options else {}
            raw = await _connect(address, name | asked | options)
        except asyncpg.ProtocolViolationError as refusal:
            if "unsupported startup parameter" not in str(refusal):
                raise
            raw = await _connect(address, name)
        try:
            # A pooler makes up the process number that it greets us with.
            ((pid,),) = await raw.fetch("SELECT pg_backend_pid()")
            is_pooled = address.is_pooled or pid != raw.get_server_pid()
            lacking = {}
            if is_pooled:  # it may have refused the URL's settings, or dropped them without a word
                lacking = await _known(raw, settings_in(address.options)) | asked
        except BaseException:
            raw.terminate()
            raise
        return cls(raw, lacking, durable=durable, is_pooled=is_pooled)

    async def run(self, transaction: Transaction[Result]) -> Result:
        self.is_ready = False
        await self._raw.execute(self._begin)
        rows: Any = None
        while True:
            try:
                sql, *values = transaction.send(rows)
            except StopIteration as finished:
                await self._end("COMMIT")
                result: Result = finished.value
                return result
            except Exception:
                await self._end("ROLLBACK")
                raise
            rows = await self._fetch(sql, values)

    async def read(self, sql: str, *values: object) -> Rows:
        if self._has_settings:
            return await self.run(_only(sql, *values))
        self.is_ready = False
        rows = await self._fetch(sql, values)
        self.is_ready = True
        return rows

    def is_closed(self) -> bool:
        return bool(self._raw.is_closed())

    async def close(self, seconds: float) -> None:
        await self._raw.close(timeout=seconds)

    async def _fetch(self, sql: str, values: Sequence[object]) -> Rows:
        """A statement without a name is sent again with its values, still in one round trip."""
        if sql not in self._prepared:
            name = "" if self._is_pooled else f"plainpage{len(self._prepared)}"
            self._prepared[sql] = await self._raw.prepare(sql, name=name)
        rows: Rows = await self._prepared[sql].fetch(*values)
        return rows

    async def _end(self, ending: str) -> None:
        await self._raw.execute(ending)
        self.is_ready = True


async def _connect(address: Address, settings: dict[str, str]) -> asyncpg.Connection:
    try:
        return await asyncpg.connect(
            address.dsn,
            timeout=address.connect_seconds,
            statement_cache_size=0,
            server_settings=settings,
        )
    except (ValueError, OverflowError) as failure:
        if isinstance(failure, OSError):  # a refused certificate is both
            raise
        raise asyncpg.InterfaceError(f"the URL is not valid ({failure})") from None


async def _known(raw: asyncpg.Connection, settings: dict[str, str]) -> dict[str, str]:
    """The others in `options` are meant for a provider's proxy, such as `endpoint`."""
    sql = "SELECT current_setting($1, true) IS NOT NULL"
    return {name: value for name, value in settings.items() if await raw.fetchval(sql, name)}


def _only(*statement: object) -> Transaction[Rows]:
    return (yield statement)


def _quote(text: str) -> str:
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'"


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
