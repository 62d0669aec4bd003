"""One connection to PostgreSQL.

Behind a pooler each transaction may reach another session, so nothing may be left in a session:
settings last for one transaction, and statements have no names.
"""

from collections.abc import Sequence
from typing import Any, Self

import asyncpg

from plainpage.server.store.database import TIMEOUT_SECONDS, Result, Rows, Transaction
from plainpage.server.store.postgres_url import Address, settings_in


class Connection:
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
