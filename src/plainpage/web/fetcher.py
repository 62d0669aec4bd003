"""Download one URL: the routes, its redirects of every kind, one deadline, and the browser."""

import asyncio
import socket
from collections.abc import Awaitable
from dataclasses import dataclass, replace
from string import punctuation
from urllib.parse import quote

import aiohttp
from yarl import URL

from plainpage.concurrency.shares import Memory, Room
from plainpage.model import media
from plainpage.model.download import Download, Version
from plainpage.model.errors import Code, Error, too_large
from plainpage.model.request import BeforeHop, Request, at_once
from plainpage.model.rules import Domains
from plainpage.model.settings import Settings
from plainpage.model.urls import Target, absolute, parse_target
from plainpage.model.version import VERSION
from plainpage.web import compression, responses
from plainpage.web.browser.process import Browser
from plainpage.web.dialler import Dialler, Network, UnreachableError, proxy_variable_hint
from plainpage.web.guard import Guard
from plainpage.web.robots import AGENT_NAME, RobotsPolicy

_WAITING_BYTES = 32 * 1024 * 1024
_TRANSPORT_FAILURES = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)
_PERMANENT, _TEMPORARY = (301, 308), (302, 303, 307)
_NOT_MODIFIED, _CHALLENGE_STATUS = 304, 503
_BLOCKED = Code.UPSTREAM_BLOCKED
_SKIPPED = "It is not a web page, so no action or screenshot was taken."
_WITHHELD = (
    "The site redirected to another origin, which was not sent your headers. "
    "To send them there, ask for the final URL."
)


def user_agent(settings: Settings) -> str:
    identity = f" (+{settings.public_url}/docs/fetcher)" if settings.public_url else ""
    return f"{AGENT_NAME}/{VERSION}{identity}"


class Fetcher:
    def __init__(self, settings: Settings, network: Network | None = None) -> None:
        self._settings = settings
        self.guard = Guard(settings)
        self.memory = Memory(_WAITING_BYTES, 2 * settings.converters, settings.convert_timeout)
        self.browser = Browser(settings, user_agent(settings))
        self.robots = RobotsPolicy(settings, self.download)
        network = network or Network()
        self.diallers = [Dialler(settings, self.guard, network, way) for way in settings.routes]
        self._sessions: dict[Dialler, aiohttp.ClientSession] = {}

    async def close(self) -> None:
        await self.browser.close()
        while self._sessions:
            await self._sessions.popitem()[1].close()

    async def download(
        self,
        request: Request,
        before_hop: BeforeHop = at_once,
        previous: Version | None = None,
        room: Room | None = None,
    ) -> Download:
        """With `previous`, the site may answer 304. With `room`, a large body waits for memory."""
        start, private = parse_target(request.url), request.headers
        attempt = _Attempt(self, self._settings, start, request, before_hop, previous, room)
        download = await attempt.download()
        if private and private.covers(start.url) and not private.covers(download.final_url):
            return download.warning("HEADERS_WITHHELD", _WITHHELD)
        return download

    async def post(
        self,
        url: str,
        body: bytes,
        headers: dict[str, str],
        domains: Domains | None,
        timeout: float,
    ) -> int:
        """Send once, over the first route, and give the status. A redirect is not followed."""
        target = parse_target(url)
        self.check(target, domains)
        session, address = self.session(self.diallers[0]), URL(target.url, encoded=True)
        try:
            sending = session.post(address, data=body, headers=headers, allow_redirects=False)
            async with asyncio.timeout(timeout), sending as reply:
                return reply.status
        except _TRANSPORT_FAILURES as failure:
            raise _no_valid_reply(target, failure) from None

    def check(self, hop: Target, domains: Domains | None, came_from: Target | None = None) -> None:
        # A pooled connection may be another key's, so the dialler cannot be left to judge this.
        self.guard.check_target(hop)
        if domains is not None:
            domains.check(hop, came_from)

    def session(self, dialler: Dialler) -> aiohttp.ClientSession:
        if dialler not in self._sessions:
            self._sessions[dialler] = dialler.open_session(user_agent(self._settings))
        return self._sessions[dialler]


@dataclass
class _Attempt:
    """One download, over each route in turn and then in the browser."""

    fetcher: Fetcher
    settings: Settings
    start: Target
    request: Request
    before_hop: BeforeHop
    previous: Version | None
    room: Room | None

    async def download(self) -> Download:
        fetcher, request = self.fetcher, self.request
        if request.options.render != "always":
            try:
                return responses.refuse_home_page(await self._download_plainly())
            except Error as error:
                # The browser is the last route past a block. It is never one past the guard.
                may_help = isinstance(error, responses.NeedsBrowserError) or error.code == _BLOCKED
                if not may_help or request.options.render != "auto":
                    raise
        await self._admit(self.start, None)
        await fetcher.robots.check(self.start, request)
        if download := await fetcher.browser.render(self.start, request, self._dial, self.room):
            await fetcher.robots.check(parse_target(download.final_url), request)
            responses.check_challenge(self.start.host, download.status_code, download.body)
            responses.check_patterns(download, request.block_patterns)
            return download
        file = await self._download_plainly()
        return file.warning("STEPS_SKIPPED", _SKIPPED) if request.options.is_one_off else file

    async def _dial(self, target: Target) -> socket.socket:
        """A key's domains hold for all that a page loads, since only connections can be judged."""
        self.fetcher.check(target, self.request.domains)
        return await self.fetcher.diallers[0].dial(target)

    async def _admit(self, hop: Target, came_from: Target | None) -> None:
        self.fetcher.check(hop, self.request.domains, came_from)
        if self.room:
            self.room.release()  # whoever holds memory waits for nothing but a converter
        await self.before_hop(hop)

    async def _download_plainly(self) -> Download:
        seconds = min(self.settings.timeout, self.request.timeout or self.settings.timeout)
        try:
            async with asyncio.timeout(seconds) as self._deadline:
                for dialler in self.fetcher.diallers[:-1]:
                    try:
                        return await self._follow(dialler)
                    except Error as error:
                        if error.code != _BLOCKED and not isinstance(error, UnreachableError):
                            raise
                return await self._follow(self.fetcher.diallers[-1])
        except TimeoutError:
            host = self.start.host
            message = f"Timed out: {host} did not deliver the page in {seconds:g} seconds."
            hint = proxy_variable_hint(self.settings) or "PLAINPAGE_TIMEOUT raises the limit."
            raise Error(Code.UPSTREAM_ERROR, message, hint=hint) from None

    async def _off_the_clock(self, waiting: Awaitable[None]) -> None:
        """Time that we spend waiting for a turn is not the site's slowness."""
        if self._deadline.expired():
            return await waiting  # the cancellation is on its way
        loop = asyncio.get_running_loop()
        left = (self._deadline.when() or 0) - loop.time()
        self._deadline.reschedule(None)
        try:
            await waiting
        finally:
            self._deadline.reschedule(loop.time() + left)

    async def _follow(self, dialler: Dialler) -> Download:
        """One chain of redirects, whose hops share their cookies."""
        self._session = self.fetcher.session(dialler)
        self._cookies = aiohttp.CookieJar(unsafe=True, quote_cookie=False)
        self._has_reloaded = self._has_temporary_redirect = False
        request, hops, most = self.request, [self.start], self.settings.max_redirects
        if request.max_redirects is not None:
            most = min(most, request.max_redirects)
        for redirects in range(most + 1):
            await self._off_the_clock(self._admit(hops[-1], hops[-2] if redirects else None))
            await self.fetcher.robots.check(hops[-1], request)
            reply = await self._ask(hops[-1])
            if isinstance(reply, Download):
                responses.check_patterns(reply, request.block_patterns)
                has_moved = redirects > 0 and not self._has_temporary_redirect
                return replace(reply, url=self.start.url, redirects=redirects, has_moved=has_moved)
            hops.append(reply)
        problem = "a redirect loop" if len(set(hops)) < len(hops) else "too many redirects"
        message = f"Gave up on {problem}: the limit is {most} redirects."
        raise responses.TooManyRedirectsError(Code.UPSTREAM_ERROR, message)

    async def _ask(self, hop: Target) -> Download | Target:
        """The page, or where to go next."""
        url, previous, self._has_waited = URL(hop.url, encoded=True), self.previous, False
        conditions = responses.conditions(previous, hop.url)
        headers = dict(conditions)
        if cookies := self._cookies.filter_cookies(url).values():
            headers["Cookie"] = "; ".join(f"{c.key}={c.coded_value}" for c in cookies)
        if self.request.headers:
            headers = responses.with_private(headers, self.request.headers.for_target(hop))
        try:
            async with self._session.get(url, headers=headers, allow_redirects=False) as response:
                if previous and conditions and response.status == _NOT_MODIFIED:
                    stated = responses.kept(response.headers.items())
                    if not responses.confirms(previous, stated):
                        self.previous = None
                        return await self._ask(hop)
                    stated = previous.validators | stated
                    return Download(hop.url, hop.url, _NOT_MODIFIED, None, b"", headers=stated)
                reply = await self._read(hop, response)
        except aiohttp.ClientPayloadError:
            if self._has_waited:  # the site tired of us, and now there is room for its page
                return await self._ask(hop)
            message = f"{hop.host} closed the connection before the page was complete."
            raise Error(Code.UPSTREAM_ERROR, message) from None
        except _TRANSPORT_FAILURES as failure:
            raise _no_valid_reply(hop, failure) from None
        if isinstance(reply, Target):
            for cookie in response.cookies.values():  # a site expects its quotes back
                cookie.set(cookie.key, cookie.coded_value, cookie.coded_value)
            self._cookies.update_cookies(response.cookies, url)
        return reply

    async def _read(self, hop: Target, response: aiohttp.ClientResponse) -> Download | Target:
        status, headers = response.status, response.headers
        if status in _PERMANENT + _TEMPORARY and "Location" in headers:
            self._has_temporary_redirect |= status in _TEMPORARY
            return _next_hop(hop, absolute(hop.url, _escaped(headers["Location"])))
        if status == _CHALLENGE_STATUS:
            responses.check_challenge(hop.host, status, await self._read_body(response))
        responses.check_status(hop.host, status, headers)
        content_type = responses.content_type(headers.getall("Content-Type", ()))
        media.refuse_declared_binary(content_type)
        body = await self._read_body(response)
        if not body or media.is_shown_as_html(body, content_type):
            responses.check_challenge(hop.host, status, body)
            url = responses.refresh_url(hop.url, _escaped(headers.get("Refresh", "")), body)
            if url and (following := _next_hop(hop, url)) != hop:
                return following
            if url and response.cookies and not self._has_reloaded:  # it tests for cookies
                self._has_reloaded = self._has_temporary_redirect = True
                return hop
        kept = responses.kept(headers.items())
        return Download(hop.url, hop.url, status, content_type, body, headers=kept)

    async def _read_body(self, response: aiohttp.ClientResponse) -> bytes:
        most = self.request.max_bytes or self.settings.max_bytes
        body, stated = bytearray(), response.content_length or 0
        if stated > most:
            raise too_large("The page", most)
        async for piece in response.content.iter_any():
            body += piece
            if len(body) > most:
                raise too_large("The page", most)
            await self._make_room(max(len(body), stated))
        encoding = ",".join(response.headers.getall("Content-Encoding", ())) if body else ""
        return await compression.decompress_in_slices(bytes(body), encoding, most, self._make_room)

    async def _make_room(self, size: int) -> None:
        if self.room and not self.room.try_to_fit(size):
            self._has_waited = True
            await self._off_the_clock(self.room.fit(size))


def _no_valid_reply(hop: Target, failure: Exception) -> Error:
    message = f"{hop.host} sent no valid HTTP reply ({type(failure).__name__})."
    return Error(Code.UPSTREAM_ERROR, message)


def _escaped(header: str) -> str:
    # aiohttp keeps header bytes that are not UTF-8 as surrogates; a browser percent-encodes them.
    return quote(header, safe=f"{punctuation} \t", errors="surrogateescape")


def _next_hop(current: Target, url: str | None) -> Target:
    if url is None:
        raise Error(Code.UPSTREAM_ERROR, f"{current.host} redirected to a malformed URL.")
    try:
        return parse_target(url)
    except Error as error:
        raise Error(error.code, f"{current.host} redirected to a refused URL. {error}") from None
