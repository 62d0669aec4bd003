"""An aiohttp session that has no way to connect but through a `Dialler`."""

import asyncio
import ssl
import sys
from functools import cache, partial

import aiohttp
import certifi
from aiohttp.client_proto import ResponseHandler
from aiohttp.tracing import Trace

from plainpage.model.errors import Code, Error
from plainpage.model.urls import parse_target
from plainpage.web import compression
from plainpage.web.dialler import Dialler
from plainpage.web.refusals import BROWSER_HINT, NeedsBrowserError
from plainpage.web.replies import MAX_HEAD_BYTES, TolerantHandler

TRANSPORT_FAILURES = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)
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


def open_session(dialler: Dialler, user_agent: str) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=_GuardedConnector(dialler),
        headers={
            "User-Agent": user_agent,
            "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
            "Accept-Encoding": compression.ACCEPTED,
        },
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),  # the fetcher keeps one deadline over all hops
        auto_decompress=False,
        trust_env=False,
        # Real sites send policy and cookie headers far beyond aiohttp's defaults.
        max_line_size=MAX_HEAD_BYTES,
        max_field_size=MAX_HEAD_BYTES,
        max_headers=_MAX_HEADERS,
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
        loop = asyncio.get_running_loop()
        try:
            _, protocol = await loop.create_connection(
                partial(TolerantHandler, loop),
                sock=connection,
                ssl=tls,
                server_hostname=target.host if tls else None,
            )
        except ssl.SSLCertVerificationError as failure:
            reason = failure.verify_message.rstrip(".")
            message = f"The TLS certificate of {target.host} is not valid: {reason}."
            hint = _HINTS.get(failure.verify_code)
            raise Error(Code.UPSTREAM_ERROR, message, hint=hint) from None
        except OSError as failure:
            # Python before 3.13 has no `reason` for this alert.
            if "no application protocol" in str(failure):
                raise http2_only(target.host) from None
            reason = getattr(failure, "reason", None) or "the connection closed"
            cause = "".join(said for mark, said in _TLS_CAUSES.items() if mark in reason)
            message = f"The TLS handshake with {target.host} failed: {reason}.{cause}"
            raise Error(Code.UPSTREAM_ERROR, message) from None
        return protocol


def http2_only(host: str) -> Error:
    message = f"{host} speaks only HTTP/2, and pages are fetched over HTTP/1.1."
    return NeedsBrowserError(
        Code.UPSTREAM_ERROR, message, hint=f"Over HTTPS the browser can read it. {BROWSER_HINT}"
    )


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
