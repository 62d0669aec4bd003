"""Download one URL: routes, redirects, one deadline and a size cap."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from string import punctuation
from urllib.parse import quote

import aiohttp
from yarl import URL

from plainpage import media
from plainpage._version import VERSION
from plainpage.errors import Code, Error
from plainpage.limits import too_large
from plainpage.net import compression, refusals
from plainpage.net.browser import Browser
from plainpage.net.connector import open_session
from plainpage.net.dialler import Dialler, UnreachableError, proxy_variable_hint
from plainpage.net.guard import Guard
from plainpage.net.network import Network
from plainpage.net.refresh import refresh_location
from plainpage.options import Render
from plainpage.page import Download
from plainpage.settings import Settings
from plainpage.urls import Target, absolute, parse_target

AGENT_NAME = "plainpage-fetcher"
_REDIRECTS = (301, 302, 303, 307, 308)
_CHALLENGE_STATUS = 503
_CHUNK_BYTES = 64 * 1024


def user_agent(settings: Settings) -> str:
    identity = f" (+{settings.public_url}/docs/fetcher)" if settings.public_url else ""
    return f"{AGENT_NAME}/{VERSION}{identity}"


@dataclass(frozen=True, slots=True)
class Terms:
    """How one download differs from the usual. Nothing here can widen the guard."""

    render: Render = "never"
    """With "auto", the browser is tried after a block."""
    max_redirects: int | None = None
    block_patterns: tuple[str, ...] = ()
    timeout: float | None = None
    before_request: Callable[[Target], Awaitable[None]] | None = None
    """Called for every hop; it may wait, or refuse by raising."""


class Fetcher:
    def __init__(self, settings: Settings, network: Network | None = None) -> None:
        self._settings = settings
        self.guard = Guard(settings)
        self._diallers = [
            Dialler(self.guard, network or Network(), route) for route in settings.routes
        ]
        self._sessions: dict[Dialler, aiohttp.ClientSession] = {}
        self._browser = Browser(settings, self._diallers[0], user_agent(settings))
        self._headers = {
            "User-Agent": user_agent(settings),
            "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
            "Accept-Encoding": compression.ACCEPTED,
        }

    async def close(self) -> None:
        await self._browser.close()
        while self._sessions:
            await self._sessions.popitem()[1].close()

    def render_mode(self, asked: Render | None) -> Render:
        """What a caller asked for, if the operator allows it; by default, the operator's choice."""
        if asked not in (None, "never") and self._settings.render == "never":
            message = "render: the browser is not enabled here."
            raise Error(Code.INVALID_PARAM, message, hint="PLAINPAGE_RENDER=auto enables it.")
        return asked or self._settings.render

    async def download(self, target: Target, terms: Terms | None = None) -> Download:
        terms = terms or Terms()
        if terms.render != "always":
            try:
                return await self._download_plainly(target, terms)
            except Error as error:
                # The browser is the last route past a block. It is never one past the guard.
                if error.code != Code.UPSTREAM_BLOCKED or terms.render == "never":
                    raise
        self.guard.check_target(target)
        if terms.before_request:
            await terms.before_request(target)
        if download := await self._browser.render(target):
            refusals.check_challenge(target.host, download.status_code, download.body)
            refusals.check_patterns(download, terms.block_patterns)
            return download
        return await self._download_plainly(target, terms)

    async def _download_plainly(self, target: Target, terms: Terms) -> Download:
        seconds = min(self._settings.timeout, terms.timeout or self._settings.timeout)
        try:
            async with asyncio.timeout(seconds) as deadline:
                return await self._try_routes(target, _off_the_clock(terms, deadline))
        except TimeoutError:
            message = f"Timed out: {target.host} did not deliver the page in {seconds:g} seconds."
            hint = proxy_variable_hint() or "PLAINPAGE_TIMEOUT raises the limit."
            raise Error(Code.UPSTREAM_ERROR, message, hint=hint) from None

    async def _try_routes(self, target: Target, terms: Terms) -> Download:
        for dialler in self._diallers[:-1]:
            try:
                return await self._follow(dialler, target, terms)
            except Error as error:
                if error.code != Code.UPSTREAM_BLOCKED and not isinstance(error, UnreachableError):
                    raise
        return await self._follow(self._diallers[-1], target, terms)

    async def _follow(self, dialler: Dialler, start: Target, terms: Terms) -> Download:
        if dialler not in self._sessions:
            self._sessions[dialler] = open_session(dialler)
        most = self._settings.max_redirects
        if terms.max_redirects is not None:
            most = min(most, terms.max_redirects)
        cookies = aiohttp.CookieJar(unsafe=True, quote_cookie=False)
        hops = [start]
        for _ in range(most + 1):
            self.guard.check_target(hops[-1])
            if terms.before_request:
                await terms.before_request(hops[-1])
            reply = await self._request(self._sessions[dialler], start, hops[-1], cookies)
            if isinstance(reply, Download):
                refusals.check_patterns(reply, terms.block_patterns)
                return replace(reply, redirects=len(hops) - 1)
            hops.append(reply)
        problem = "a redirect loop" if len(set(hops)) < len(hops) else "too many redirects"
        raise Error(Code.UPSTREAM_ERROR, f"Gave up on {problem}: the limit is {most} redirects.")

    async def _request(
        self, session: aiohttp.ClientSession, start: Target, hop: Target, cookies: aiohttp.CookieJar
    ) -> Download | Target:
        """One hop: the page, or where to go next."""
        url = URL(hop.url, encoded=True)
        headers = dict(self._headers)
        if sent := cookies.filter_cookies(url):
            headers["Cookie"] = "; ".join(f"{c.key}={c.coded_value}" for c in sent.values())
        try:
            async with session.get(url, headers=headers, allow_redirects=False) as response:
                cookies.update_cookies(response.cookies, url)
                if response.status in _REDIRECTS and "Location" in response.headers:
                    return _next_hop(hop, response.headers["Location"])
                body = await self._read(hop, response)
        except aiohttp.ClientPayloadError:
            message = f"{hop.host} closed the connection before the page was complete."
            raise Error(Code.UPSTREAM_ERROR, message) from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as failure:
            message = f"{hop.host} sent no valid HTTP reply ({type(failure).__name__})."
            raise Error(Code.UPSTREAM_ERROR, message) from None
        content_type = response.headers.get("Content-Type")
        if media.sniff(body, content_type) == media.HTML:
            refusals.check_challenge(hop.host, response.status, body)
            location = refresh_location(body)
            if location and (following := _next_hop(hop, location)) != hop:
                return following
        return Download(start.url, hop.url, response.status, content_type, body)

    async def _read(self, hop: Target, response: aiohttp.ClientResponse) -> bytes:
        if response.status == _CHALLENGE_STATUS:
            refusals.check_challenge(hop.host, response.status, await self._read_body(response))
        refusals.check_status(hop.host, response.status, response.headers)
        media.refuse_declared_binary(response.headers.get("Content-Type"))
        return await self._read_body(response)

    async def _read_body(self, response: aiohttp.ClientResponse) -> bytes:
        max_bytes = self._settings.max_bytes
        if (response.content_length or 0) > max_bytes:
            raise too_large("The page", max_bytes)
        body = bytearray()
        async for chunk in response.content.iter_chunked(_CHUNK_BYTES):
            body += chunk
            if len(body) > max_bytes:
                raise too_large("The page", max_bytes)
        encoding = ",".join(response.headers.getall("Content-Encoding", ()))
        return compression.decompress(bytes(body), encoding, max_bytes) if body else b""


def _off_the_clock(terms: Terms, deadline: asyncio.Timeout) -> Terms:
    """Time that a crawl spends waiting for its turn is not the site's slowness."""

    async def before_request(hop: Target) -> None:
        if terms.before_request and not deadline.expired():
            loop = asyncio.get_running_loop()
            left = (deadline.when() or 0) - loop.time()
            deadline.reschedule(None)
            await terms.before_request(hop)
            deadline.reschedule(loop.time() + left)

    return replace(terms, before_request=before_request)


def _next_hop(current: Target, location: str) -> Target:
    # aiohttp keeps header bytes that are not UTF-8 as surrogates; a browser percent-encodes them.
    url = absolute(current.url, quote(location, safe=punctuation, errors="surrogateescape"))
    if url is None:
        raise Error(Code.UPSTREAM_ERROR, f"{current.host} redirected to a malformed URL.")
    try:
        return parse_target(url)
    except Error as error:
        raise Error(error.code, f"{current.host} redirected to a refused URL. {error}") from None
