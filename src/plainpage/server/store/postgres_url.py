"""A PostgreSQL URL as hosting providers print it, put in asyncpg's terms."""

import os
import re
import shlex
import ssl
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import certifi

from plainpage.model.errors import Code, Error

# asyncpg acts on these itself.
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


def parse_url(url: str) -> Address:
    place, _, query = url.strip().partition("://")[2].partition("?")
    authority, _, name = place.partition("/")
    account, _, server = authority.rpartition("@")
    values = dict(parse_qsl(query, keep_blank_values=True))
    # Part of such a password would be taken for the host or the database, and shown in messages.
    if "#" in url or "@" in name or not all(map(_is_name, values)) or not _is_server(server):
        raise _invalid("it is malformed. Percent-encode any / ? # or @ in the password")
    values = {key: value for key, value in values.items() if value and not _IGNORED.fullmatch(key)}
    for key, harmless in _UNSUPPORTED.items():
        if key in values and values.pop(key) not in harmless:
            raise _invalid(
                f"{key} is not supported. Use sslmode=verify-full to secure the connection"
            )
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


def _is_name(key: str) -> bool:
    return bool(re.fullmatch(r"[\w.-]+", key))


def _is_server(server: str) -> bool:
    hosts = server.split(",")
    return all(re.fullmatch(r"(\[[^\]]+\]|[^:\[\]]*)(:\d{0,5})?", host) for host in hosts)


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
