"""An aiohttp session that has no way to connect but through a `Dialler`."""

import asyncio
import ssl
from functools import cache

import aiohttp
import certifi
from aiohttp.client_proto import ResponseHandler
from aiohttp.tracing import Trace

from plainpage.errors import Code, Error
from plainpage.net.dialler import Dialler
from plainpage.urls import parse_target

# Real sites send policy and cookie headers far beyond aiohttp's default of 8 kB.
_MAX_HEADER_BYTES = 64 * 1024


def open_session(dialler: Dialler) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=_GuardedConnector(dialler),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),  # the fetcher keeps one deadline over all hops
        auto_decompress=False,
        trust_env=False,
        max_line_size=_MAX_HEADER_BYTES,
        max_field_size=_MAX_HEADER_BYTES,
    )


class _GuardedConnector(aiohttp.BaseConnector):
    """The base class pools connections and cannot open one, so this fails closed."""

    def __init__(self, dialler: Dialler) -> None:
        super().__init__(limit=0)
        self._dialler = dialler

    async def _create_connection(
        self, req: aiohttp.ClientRequest, traces: list[Trace], timeout: aiohttp.ClientTimeout
    ) -> ResponseHandler:
        target = parse_target(str(req.url))
        tls = tls_context() if req.is_ssl() else None
        connection = await self._dialler.dial(target)
        try:
            _, protocol = await asyncio.get_running_loop().create_connection(
                self._factory,
                sock=connection,
                ssl=tls,
                server_hostname=target.host if tls else None,
            )
        except ssl.SSLCertVerificationError as failure:
            reason = failure.verify_message.rstrip(".")
            message = f"The TLS certificate of {target.host} is not valid: {reason}."
            raise Error(Code.UPSTREAM_ERROR, message) from None
        except OSError as failure:
            reason = getattr(failure, "reason", None) or "the connection closed"
            message = f"The TLS handshake with {target.host} failed: {reason}."
            if reason == "WRONG_VERSION_NUMBER":
                message += " If the site has no TLS, start the URL with http://."
            raise Error(Code.UPSTREAM_ERROR, message) from None
        return protocol


@cache
def tls_context() -> ssl.SSLContext:
    """Trusts the system's authorities, and certifi's for systems whose Python has none."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    context.set_alpn_protocols(["http/1.1"])
    return context
