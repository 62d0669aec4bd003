"""The store in PostgreSQL, for any number of machines, directly or through a pooler like PgBouncer."""

import asyncio
import os
import re
import shlex
import socket
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

import asyncpg
import certifi

from plainpage.concurrency.tasks import Tasks
from plainpage.model.errors import Code, Error
from plainpage.server.store import database, schema
from plainpage.server.store.database import Backend, Fault, Result, Rows, StoreError, Transaction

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
# A new cache has a new version table, so that table's number tells one cache from the next.
_IDENTITY = f"SELECT coalesce(to_regclass('{schema.CACHE_VERSION_TABLE}')::oid, 0)"
# Another program in the same database may well have a table named `cache`, but not these.
_IS_OURS = (
    "SELECT 1 WHERE coalesce(to_regclass('cache_by_age'), to_regclass('host_windows')) NOTNULL"
)

# Of a URL's parameters, asyncpg acts on these itself.
_KNOWN = re.compile(
    "host|port|dbname|database|user|password|passfile|service|target_session_attrs|krbsrvname|gsslib"
    "|ssl(mode|cert|key|rootcert|crl|password|negotiation|_(min|max)_protocol_version)"
)
# These tune other clients and their pools, and promise nothing about safety.
_IGNORED = re.compile(
    r"keepalives\w*|tcp_user_timeout|socket_timeout|connection_limit|pool\w*|max_\w+_lifetime"
    r"|(prepared_)?statement_cache_size|prepareThreshold|load_balance_hosts|client_encoding"
    r"|fallback_application_name|sslcompression|sslsni|uselibpqcompat|supa|workaround"
)
# Demands that asyncpg cannot meet, each with the values that demand nothing.
_UNSUPPORTED = {
    "gssencmode": ("disable", "prefer"),
    "sslcertmode": ("allow",),
    "require_auth": (),
    "requirepeer": (),
    "sslcrldir": (),
    "sslidentity": (),
}
_NAME = re.compile(r"[\w.-]+")
_HOST_AND_PORT = re.compile(r"(\[[^\]]+\]|[^:\[\]]*)(:\d{0,5})?")
_YES = ("true", "1")
_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
_MODE_NAMES = {
    **dict.fromkeys(_YES, "verify-full"),
    **dict.fromkeys(("false", "0"), "disable"),
    "no-verify": "require",
}
_CHANNEL_BINDING = (
    "channel_binding=require is not supported, so the server must instead prove who it is with a "
    "certificate, as with sslmode=verify-full."
)


@dataclass(frozen=True, slots=True)
class Address:
    dsn: str = field(repr=False)
    server: str
    """The host and port, for messages."""
    settings: dict[str, str]
    """PostgreSQL's own settings, which the URL asks for."""
    options: str
    connect_seconds: float | None
    is_pooled: bool
    notice: str
    """What the operator should know about how the URL was understood."""


@dataclass
class _Connection:
    """Behind a pooler each transaction may reach another session, so nothing may be left in one.

    Settings last for one transaction, and statements have no names.
    """

    raw: asyncpg.Connection
    is_pooled: bool
    settings: str
    """Statements that apply those of the URL's settings which the session may lack."""
    idle_since: float = 0
    prepared: dict[str, Any] = field(default_factory=dict)

    async def fetch(self, sql: str, *values: object) -> Rows:
        """A statement without a name is sent again with its values, still in one round trip."""
        if sql not in self.prepared:
            name = "" if self.is_pooled else f"plainpage{len(self.prepared)}"
            self.prepared[sql] = await self.raw.prepare(sql, name=name)
        rows: Rows = await self.prepared[sql].fetch(*values)
        return rows


class Postgres(Backend):
    """Connections open on demand, so it recovers by itself after a restart.

    asyncpg's pool is not used: it forgets prepared statements between callers, and after a timeout
    it waits without limit for a server that has vanished.
    """

    def __init__(self, address: Address, *, durable: bool) -> None:
        seconds = database.TIMEOUT_SECONDS
        self._address, self._seconds = address, max(seconds, address.connect_seconds or 0)
        # A machine that vanishes in mid-transaction must not keep a key's row locked.
        self._settings = f"SET LOCAL idle_in_transaction_session_timeout = '{seconds}s';"
        self._settings += "" if durable else "SET LOCAL synchronous_commit = off;"
        self._turns = asyncio.Semaphore(_CONNECTIONS)
        self._idle: list[_Connection] = []
        self._closing, self._is_closed = Tasks(), False
        self._cache_identity: int | None = None

    async def open(self, preparing: Transaction[None]) -> None:
        self._is_closed = False
        await self.run(self._noting_identity(preparing))

    def _noting_identity(self, preparing: Transaction[None]) -> Transaction[None]:
        """Before, since `preparing` may find the cache damaged; after, since it may make one."""
        yield (database.LOCK_SCHEMA,)
        ((self._cache_identity,),) = yield (_IDENTITY,)
        yield from preparing
        ((self._cache_identity,),) = yield (_IDENTITY,)

    async def discard(self) -> None:
        await self.run(self._drop_cache())

    def _drop_cache(self) -> Transaction[None]:
        yield (database.LOCK_SCHEMA,)
        ((identity,),) = yield (_IDENTITY,)
        if self._cache_identity in (identity, None) and (identity or (yield (_IS_OURS,))):
            tables = ", ".join([*schema.CACHE_TABLES, schema.CACHE_VERSION_TABLE])
            yield (f"DROP TABLE IF EXISTS {tables}",)

    async def run(self, transaction: Transaction[Result]) -> Result:
        async with self._connection() as connection:
            return await self._run(connection, transaction)

    async def read(self, sql: str, *values: object) -> Rows:
        async with self._connection() as connection:
            if connection.settings:
                return await self._run(connection, database.in_turn((sql, *values)))
            return await connection.fetch(sql, *values)

    async def _run(self, connection: _Connection, transaction: Transaction[Result]) -> Result:
        # One message, so that the settings cost no round trip.
        await connection.raw.execute(f"BEGIN;{connection.settings}{self._settings}")
        try:
            statement = next(transaction)
            while True:
                statement = transaction.send(await connection.fetch(*statement))
        except StopIteration as finished:
            await connection.raw.execute("COMMIT")
            result: Result = finished.value
            return result
        except Exception as failure:
            if not isinstance(failure, _FAILURES):  # after those, the connection is closed
                await connection.raw.execute("ROLLBACK")
            raise

    async def close(self) -> None:
        self._is_closed = True
        while self._idle:
            self._retire(self._idle.pop())
        await self._closing.finish()

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[_Connection]:
        try:
            async with asyncio.timeout(self._seconds), self._turns:
                connection = self._reuse() or await _open(self._address)
                is_sound = True
                try:
                    yield connection
                except (*_FAILURES, asyncio.CancelledError):
                    is_sound = False
                    raise
                finally:
                    if is_sound and not (self._is_closed or connection.raw.is_in_transaction()):
                        connection.idle_since = time.monotonic()
                        self._idle.append(connection)
                    else:
                        self._retire(connection)
        except _FAILURES as failure:
            state = getattr(failure, "sqlstate", None) or ""
            fault = _FAULTS.get(state, _FAULTS.get(state[:2], Fault.UNREACHABLE))
            cause = _explain(failure, self._address.notice).rstrip()
            raise StoreError(fault, f"PostgreSQL at {self._address.server}: {cause}") from failure

    def _reuse(self) -> _Connection | None:
        self._idle = [connection for connection in self._idle if not connection.raw.is_closed()]
        while self._idle and time.monotonic() - self._idle[0].idle_since > _IDLE_SECONDS:
            self._retire(self._idle.pop(0))
        return self._idle.pop() if self._idle else None

    def _retire(self, connection: _Connection) -> None:
        """In the background, since the server may take long to confirm a cancelled statement."""
        _ = self._closing.start(connection.raw.close(timeout=_CLOSE_SECONDS))


async def _open(address: Address) -> _Connection:
    asked = dict(address.settings)
    name = {"application_name": asked.pop("application_name", "plainpage")}
    try:
        options = {"options": address.options} if address.options else {}
        raw = await _connect(address, name | asked | options)
    except asyncpg.ProtocolViolationError as refusal:
        if "unsupported startup parameter" not in str(refusal):
            raise
        raw = await _connect(address, name)
    try:
        # A pooler makes up the process number that it greets us with.
        pid = await raw.fetchval("SELECT pg_backend_pid()")
        if pid == raw.get_server_pid() and not address.is_pooled:
            return _Connection(raw, is_pooled=False, settings="")
        # It may have refused the URL's settings, or dropped them without a word.
        for setting, value in settings_in(address.options).items():
            # Those that PostgreSQL lacks are meant for a provider's proxy, such as `endpoint`.
            if await raw.fetchval("SELECT current_setting($1, true) IS NOT NULL", setting):
                asked.setdefault(setting, value)
    except BaseException:
        raw.terminate()
        raise
    settings = (f"SELECT set_config({_quote(n)}, {_quote(v)}, true);" for n, v in asked.items())
    return _Connection(raw, is_pooled=True, settings="".join(settings))


async def _connect(address: Address, settings: dict[str, str]) -> asyncpg.Connection:
    options = {"timeout": address.connect_seconds, "statement_cache_size": 0}
    try:
        return await asyncpg.connect(address.dsn, server_settings=settings, **options)
    except (ValueError, OverflowError) as failure:
        if isinstance(failure, OSError):  # a refused certificate is both
            raise
        raise asyncpg.InterfaceError(f"the URL is not valid ({failure})") from None


def _quote(text: str) -> str:
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'"


def _explain(failure: Exception, notice: str) -> str:
    said = str(getattr(failure, "message", None) or failure).partition("\n")[0].rstrip(".")
    match failure:
        case TimeoutError():
            return "it did not answer in time."
        case socket.gaierror():
            return "the host name was not found."
        case ConnectionRefusedError():
            return "the connection was refused, so nothing is listening there."
        case FileNotFoundError() | PermissionError():
            return f"a socket or certificate file cannot be opened ({failure.strerror})."
        case ssl.SSLCertVerificationError():
            said = f"its TLS certificate was refused ({failure.verify_message.rstrip('.')})"
            return f"{said}. sslrootcert names the file of the authority to trust. {notice}"
        case _ if "rejected SSL upgrade" in said:
            return f"it does not offer TLS, which the URL requires. {notice}"
        case ssl.SSLError():
            said = failure.reason or said
            return f"TLS failed, or a certificate file is not valid ({said}). {notice}"
    return f"{said}."


def parse_url(url: str) -> Address:
    """A URL as hosting providers print it, put in asyncpg's terms."""
    place, _, query = url.strip().partition("://")[2].partition("?")
    authority, _, name = place.partition("/")
    account, _, server = authority.rpartition("@")
    values = dict(parse_qsl(query, keep_blank_values=True))
    # Part of such a password would be taken for the host or the database, and shown in messages.
    parts = [*map(_NAME.fullmatch, values), *map(_HOST_AND_PORT.fullmatch, server.split(","))]
    if "#" in url or "@" in name or not all(parts):
        raise _invalid("it is malformed. Percent-encode any / ? # or @ in the password")
    values = {key: value for key, value in values.items() if value and not _IGNORED.fullmatch(key)}
    for key, harmless in _UNSUPPORTED.items():
        if key in values and values.pop(key) not in harmless:
            advice = "Use sslmode=verify-full to secure the connection"
            raise _invalid(f"{key} is not supported. {advice}")
    notice = _settle_tls(values)
    seconds = values.pop("connect_timeout", "0")
    if not seconds.isdecimal():
        raise _invalid("connect_timeout must be a whole number of seconds")
    is_pooled, options = values.pop("pgbouncer", "").lower() in _YES, values.pop("options", "")
    for key in ("schema", "currentSchema"):
        if (schema := values.pop(key, "public")) != "public":
            values["search_path"] = schema
    known = {key: values.pop(key) for key in list(values) if _KNOWN.fullmatch(key)}
    account = account and re.sub(r"[@\[\]]", lambda sign: f"%{ord(sign[0]):X}", account) + "@"
    dsn = f"postgresql://{account}{server}/{name}?{urlencode(known)}"
    server = server or known.get("host", "its default address")
    return Address(dsn, server, values, options, int(seconds) or None, is_pooled, notice)


def settings_in(options: str) -> dict[str, str]:
    """The settings in `options`, which are written `-c name=value` or `--name=value`."""
    lexer = shlex.shlex(options, posix=True)
    lexer.whitespace_split, lexer.quotes, lexer.commenters = True, "", ""
    words = (word for word in lexer if word != "-c")
    pairs = (re.sub("^-[-c]", "", word).partition("=") for word in words)
    return {name.replace("-", "_"): value for name, _, value in pairs}


def _settle_tls(values: dict[str, str]) -> str:
    """Say with `sslmode` what other clients say in their own ways. The strictest demand wins."""
    switch = values.pop("ssl", "").lower()
    if switch in _YES and "sslmode" in values:
        switch = "require"  # sslmode says how strictly
    demands = [_MODE_NAMES.get(mode, mode) for mode in (values.pop("sslmode", ""), switch) if mode]
    if not set(demands) <= set(_MODES):
        raise _invalid(f"sslmode must be one of {', '.join(_MODES)}")
    if values.pop("requiressl", "0") != "0":
        demands.append("require")
    is_bound = values.pop("channel_binding", "prefer") not in ("prefer", "disable")
    is_strict = values.pop("sslaccept", None) not in (None, "accept_invalid_certs")
    wants_system = values.get("sslrootcert") == "system"
    if is_bound or is_strict or wants_system:
        demands.append("verify-full")
    if demands:
        values["sslmode"] = max(demands, key=_MODES.index)
    if wants_system or ("verify-full" in demands and not _has_own_roots(values)):
        values["sslrootcert"] = ssl.get_default_verify_paths().cafile or certifi.where()
    return _CHANNEL_BINDING if is_bound else ""


def _has_own_roots(values: dict[str, str]) -> bool:
    with suppress(OSError, RuntimeError):  # there may be no home folder
        if (Path.home() / ".postgresql/root.crt").exists():
            return True
    return "sslrootcert" in values or "PGSSLROOTCERT" in os.environ


def _invalid(reason: str) -> Error:
    message = f"The setting database_url (PLAINPAGE_DATABASE_URL) is invalid: {reason}."
    return Error(Code.INVALID_SETTING, message)
