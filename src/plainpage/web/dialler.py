"""The one place where a connection opens: resolve, judge, then dial what was judged."""

import asyncio
import errno
import os
import re
import socket
import ssl
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from functools import cache, partial
from ipaddress import ip_address

import aiohttp
import certifi
from aiohappyeyeballs import addr_to_addr_infos, start_connection
from python_socks import ProxyError
from python_socks.async_.asyncio import Proxy

from plainpage.model.errors import Code, Error
from plainpage.model.settings import DIRECT, Settings
from plainpage.model.urls import Address, Target, literal_address, parse_target
from plainpage.web import compression
from plainpage.web.guard import Guard
from plainpage.web.replies import MAX_HEAD_BYTES, TolerantHandler, http2_only

_NEXT_ADDRESS_DELAY = 0.25  # RFC 8305
# Far more than one key can have pending, so that its slow names hold up nobody else.
_MAX_LOOKUPS = 1000
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
_NO_DNS = "If only the proxy can look names up, PLAINPAGE_PROXY_RESOLVES=true leaves that to it."
# Windows has numbers of its own for this, and Python makes "invalid argument" of the first.
_REFUSED_ON_WINDOWS = re.compile(r"WinError (?:1225|10061)")
_MEDIA_TYPES = "text/html,application/xhtml+xml,*/*;q=0.8"
_ACCEPTED = {"Accept": _MEDIA_TYPES, "Accept-Encoding": compression.ACCEPTED}
_MAX_HEADERS = 2000
# Python's own choice, and then those without forward secrecy or with SHA-1 that browsers still take.
_CIPHERS = "@SECLEVEL=2:ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:DHE+AES:kRSA+AES:!aNULL:!aDSS:!AESCCM"
# By OpenSSL's codes for a chain that ends in no authority that we know.
_PRIVATE = "To trust a private authority, name its certificate in SSL_CERT_FILE."
_HINTS = dict.fromkeys((18, 19), _PRIVATE) | dict.fromkeys(
    (2, 20, 21), f"Often the site has left out its intermediate certificate. {_PRIVATE}"
)
_TLS_CAUSES = {
    "WRONG_VERSION_NUMBER": " If the site has no TLS, start the URL with http://.",
    "HANDSHAKE_FAILURE": " The site may offer only ciphers that are no longer safe.",
    "PROTOCOL": " The site may offer only versions before TLS 1.2.",
}


class UnreachableError(Error):
    """No connection opened, so another route may do better."""


class Network:
    """The operating system's DNS and sockets. Tests put a fake in its place."""

    def __init__(self) -> None:
        self._lookups = asyncio.Semaphore(_MAX_LOOKUPS)

    async def resolve(self, host: str) -> list[Address]:
        """In a daemon thread: a pool dies in a fork, and Python waits for its threads at exit."""
        loop, has_ended = asyncio.get_running_loop(), asyncio.Event()
        answer: Future[list[Address]] = Future()

        def look_up() -> None:
            try:
                found = socket.getaddrinfo(host.encode(), None, 0, socket.SOCK_STREAM)
                answer.set_result(list(dict.fromkeys(ip_address(entry[4][0]) for entry in found)))
            except Exception as failure:
                answer.set_exception(failure)
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(self._lookups.release)
                loop.call_soon_threadsafe(has_ended.set)

        await self._lookups.acquire()
        threading.Thread(target=look_up, name="plainpage-dns", daemon=True).start()
        await has_ended.wait()
        return answer.result()

    async def connect(self, addresses: list[Address], port: int) -> socket.socket:
        """Connect to whichever of the addresses answers first."""
        infos = [info for one in addresses for info in addr_to_addr_infos((str(one), port)) or ()]
        return await start_connection(infos, happy_eyeballs_delay=_NEXT_ADDRESS_DELAY)

    async def tunnel(self, proxy_url: str, address: Address | str, port: int) -> socket.socket:
        return await Proxy.from_url(proxy_url, rdns=True).connect(str(address), port)


class Dialler:
    """Opens guarded connections over one route: direct, or through one proxy."""

    def __init__(self, settings: Settings, guard: Guard, network: Network, route: str) -> None:
        self._settings, self._guard = settings, guard
        self._network, self._route = network, route

    def open_session(self, user_agent: str) -> aiohttp.ClientSession:
        """One that has no way to connect but through this dialler."""
        return aiohttp.ClientSession(
            connector=_Connector(self),
            headers={"User-Agent": user_agent, **_ACCEPTED},
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),  # the fetcher keeps one deadline over all hops
            auto_decompress=False,
            trust_env=False,
            # Real sites send policy and cookie headers far beyond aiohttp's defaults.
            max_line_size=MAX_HEAD_BYTES,
            max_field_size=MAX_HEAD_BYTES,
            max_headers=_MAX_HEADERS,
        )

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


class _Connector(aiohttp.BaseConnector):
    """The base class pools connections and cannot open one, so this fails closed."""

    def __init__(self, dialler: Dialler) -> None:
        super().__init__(limit=0)
        self._dialler = dialler

    async def _create_connection(
        self, req: aiohttp.ClientRequest, traces: object, timeout: object
    ) -> TolerantHandler:
        target, loop = parse_target(str(req.url)), asyncio.get_running_loop()
        tls, name = (tls_context(), target.host) if req.is_ssl() else (None, None)
        handler = partial(TolerantHandler, loop, target.host)
        sock = await self._dialler.dial(target)
        try:
            opened = await loop.create_connection(handler, sock=sock, ssl=tls, server_hostname=name)
        except OSError as failure:
            raise _handshake_error(target.host, failure) from None
        return opened[1]


@cache
def tls_context() -> ssl.SSLContext:
    """Trusts the system's authorities, and certifi's for systems whose Python has none."""
    # On Linux OpenSSL reads the system's store. truststore would load it for each connection: 25 ms.
    if sys.platform == "linux":
        context = ssl.create_default_context()
    else:
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.set_default_verify_paths()  # for SSL_CERT_FILE
    context.load_verify_locations(certifi.where())
    context.set_ciphers(_CIPHERS)
    # Python 3.13 turns this on. It refuses private authorities that browsers accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.set_alpn_protocols(["http/1.1"])
    return context


def _handshake_error(host: str, failure: OSError) -> Error:
    if isinstance(failure, ssl.SSLCertVerificationError):
        reason = failure.verify_message.rstrip(".")
        message = f"The TLS certificate of {host} is not valid: {reason}."
        return Error(Code.UPSTREAM_ERROR, message, hint=_HINTS.get(failure.verify_code))
    if "no application protocol" in str(failure):  # Python before 3.13 has no `reason` for it
        return http2_only(host)
    reason = getattr(failure, "reason", None) or "the connection closed"
    cause = "".join(said for mark, said in _TLS_CAUSES.items() if mark in reason)
    return Error(Code.UPSTREAM_ERROR, f"The TLS handshake with {host} failed: {reason}.{cause}")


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
