"""The one place where a connection opens: resolve, judge, then dial what was judged."""

import errno
import os
import re
import socket

from python_socks import ProxyError

from plainpage.model.errors import Code, Error
from plainpage.model.settings import DIRECT, Settings
from plainpage.model.urls import Address, Target, literal_address
from plainpage.web.guard import Guard
from plainpage.web.network import Network

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
_NO_DNS = "If only the proxy can look names up, PLAINPAGE_PROXY_RESOLVES=true leaves that to it."
# Windows has numbers of its own for this, and Python makes "invalid argument" of the first.
_REFUSED_ON_WINDOWS = re.compile(r"WinError (?:1225|10061)")


class UnreachableError(Error):
    """No connection opened, so another route may do better."""


class Dialler:
    """Opens guarded connections over one route: direct, or through one proxy."""

    def __init__(self, settings: Settings, guard: Guard, network: Network, route: str) -> None:
        self._settings = settings
        self._guard = guard
        self._network = network
        self._route = route

    async def dial(self, target: Target) -> socket.socket:
        self._guard.check_target(target)
        addresses = await self._resolve(target)
        for address in addresses:
            self._guard.check_address(target, address)
        try:
            if self._route == DIRECT:
                return await self._network.connect(addresses, target.port)
            # Few proxies reach IPv6, so IPv4 goes first.
            first = min(addresses, key=lambda a: a.version) if addresses else target.host
            return await self._network.tunnel(self._route, first, target.port)
        except (OSError, ProxyError) as failure:
            _raise_if_out_of_files(failure)
            # The failure's own text would reveal the resolved address, or the proxy's.
            way = "" if self._route == DIRECT else " through the proxy"
            message = f"Could not connect to {target.authority}{way}: {_cause(failure)}."
            hint = proxy_variable_hint(self._settings)
            raise UnreachableError(Code.UPSTREAM_ERROR, message, hint=hint) from None

    async def _resolve(self, target: Target) -> list[Address]:
        """Empty if the name is left to the proxy."""
        if address := literal_address(target.host):
            return [address]
        try:
            return await self._network.resolve(target.host)
        except OSError as failure:
            _raise_if_out_of_files(failure)
            if self._route != DIRECT and self._settings.proxy_resolves:
                self._guard.check_unresolved(target)
                return []
            message = f"The DNS lookup of {target.host} failed: {failure.strerror}."
            hint = proxy_variable_hint(self._settings) if self._route == DIRECT else _NO_DNS
            kind = UnreachableError if self._settings.proxy_resolves else Error
            raise kind(Code.UPSTREAM_ERROR, message, hint=hint) from None


def _raise_if_out_of_files(failure: Exception) -> None:
    """That is our failure, not the site's. A resolver or a proxy's client may not name it."""
    try:
        socket.socket().close()
    except OSError as again:
        failure = again
    if getattr(failure, "errno", None) in (errno.EMFILE, errno.ENFILE):
        message = "There are too many open connections here. Try again in a few seconds."
        hint = "`ulimit -n` raises the limit on open files."
        raise Error(Code.SERVICE_UNAVAILABLE, message, retry_after=2, hint=hint) from None


def proxy_variable_hint(settings: Settings) -> str | None:
    for name, value in os.environ.items():
        if value and name.lower() in _PROXY_VARIABLES and settings.routes == (DIRECT,):
            return f"{name} is set but ignored: name a proxy in PLAINPAGE_ROUTES."
    return None


def _cause(failure: OSError | ProxyError) -> str:
    if isinstance(failure, ProxyError):
        return f"it refused the tunnel ({failure.error_code or 'no valid reply'})"
    if isinstance(failure, ConnectionRefusedError) or _REFUSED_ON_WINDOWS.search(str(failure)):
        return "connection refused"
    return os.strerror(failure.errno).lower() if failure.errno else "no address answered"
