"""The one place where a connection opens: resolve, judge, then dial what was judged."""

import errno
import os
import socket

from python_socks import ProxyError

from plainpage.model.errors import Code, Error
from plainpage.model.settings import DIRECT
from plainpage.model.urls import Address, Target, literal_address
from plainpage.web.guard import Guard
from plainpage.web.network import Network

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")


class UnreachableError(Error):
    """No connection opened, so another route may do better."""


class Dialler:
    """Opens guarded connections over one route: direct, or through one proxy."""

    def __init__(self, guard: Guard, network: Network, route: str) -> None:
        self._guard = guard
        self._network = network
        self._route = route

    async def dial(self, target: Target) -> socket.socket:
        self._guard.check_target(target)
        addresses = await self._resolve(target.host)
        for address in addresses:
            self._guard.check_address(target, address)
        try:
            if self._route == DIRECT:
                return await self._network.connect(addresses, target.port)
            # Few proxies reach IPv6, so IPv4 goes first.
            address = min(addresses, key=lambda address: address.version)
            return await self._network.tunnel(self._route, address, target.port)
        except (OSError, ProxyError) as failure:
            _raise_if_out_of_files(failure)
            # The failure's own text would reveal the resolved address, or the proxy's.
            way = "" if self._route == DIRECT else " through the proxy"
            message = f"Could not connect to {target.authority}{way}: {_cause(failure)}."
            raise UnreachableError(
                Code.UPSTREAM_ERROR, message, hint=proxy_variable_hint()
            ) from None

    async def _resolve(self, host: str) -> list[Address]:
        if address := literal_address(host):
            return [address]
        try:
            return await self._network.resolve(host)
        except OSError as failure:
            _raise_if_out_of_files(failure)
            message = f"The DNS lookup of {host} failed: {failure.strerror}."
            raise Error(Code.UPSTREAM_ERROR, message, hint=proxy_variable_hint()) from None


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


def proxy_variable_hint() -> str | None:
    for name, value in os.environ.items():
        if value and name.lower() in _PROXY_VARIABLES:
            return f"{name} is set but ignored: name a proxy in PLAINPAGE_ROUTES."
    return None


def _cause(failure: OSError | ProxyError) -> str:
    if isinstance(failure, ProxyError):
        return f"it refused the tunnel ({failure.error_code or 'no valid reply'})"
    return os.strerror(failure.errno).lower() if failure.errno else "no address answered"
