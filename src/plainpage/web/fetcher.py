"""Download one URL: the routes, the browser, redirects and one deadline."""

import asyncio
import socket
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import aiohttp
from yarl import URL

from plainpage.concurrency.shares import Memory, Room
from plainpage.model.download import Download, Version
from plainpage.model.errors import Code, Error
from plainpage.model.request import BeforeHop, Request, at_once
from plainpage.model.rules import Domains
from plainpage.model.settings import Settings
from plainpage.model.urls import Target, parse_target
from plainpage.model.version import VERSION
from plainpage.web import refusals
from plainpage.web.browser.browser import Browser
from plainpage.web.chain import Chain
from plainpage.web.connector import TRANSPORT_FAILURES, open_session
from plainpage.web.dialler import Dialler, UnreachableError, proxy_variable_hint
from plainpage.web.guard import Guard
from plainpage.web.network import Network
from plainpage.web.refusals import NeedsBrowserError

AGENT_NAME = "plainpage-fetcher"
_WAITING_BYTES = 32 * 1024 * 1024
_BLOCKED = Code.UPSTREAM_BLOCKED
_SKIPPED = "It is not a web page, so no action or screenshot was taken."
_WITHHELD = (
    "The site redirected to another origin, which was not sent your headers. "
    "To send them there, ask for the final URL."
)


class TooManyRedirectsError(Error):
    """The site answered every time, but never with a page."""


def user_agent(settings: Settings) -> str:
    identity = f" (+{settings.public_url}/docs/fetcher)" if settings.public_url else ""
    return f"{AGENT_NAME}/{VERSION}{identity}"


class _Attempt(NamedTuple):
    start: Target
    request: Request
    before_hop: BeforeHop
    previous: Version | None
    room: Room | None


class Fetcher:
    def __init__(self, settings: Settings, network: Network | None = None) -> None:
        self._settings = settings
        self.guard = Guard(settings)
        self.memory = Memory(_WAITING_BYTES, 2 * settings.converters, settings.convert_timeout)
        network = network or Network()
        self._diallers = [Dialler(settings, self.guard, network, way) for way in settings.routes]
        self._sessions: dict[Dialler, aiohttp.ClientSession] = {}
        self._browser = Browser(settings, user_agent(settings))

    @property
    def browser_problem(self) -> str | None:
        """Why rendering is unavailable now."""
        return self._browser.problem

    async def close(self) -> None:
        await self._browser.close()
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
        start = parse_target(request.url)
        download = await self._download(_Attempt(start, request, before_hop, previous, room))
        private = request.headers
        if private and private.covers(start.url) and not private.covers(download.final_url):
            return download.warning("HEADERS_WITHHELD", _WITHHELD)
        return download

    async def post(
        self,
        url: str,
        body: bytes,
        headers: Mapping[str, str],
        domains: Domains | None,
        timeout: float,
    ) -> int:
        """Send once, over the first route, and give the status. A redirect is not followed."""
        target = parse_target(url)
        self.check(target, domains)
        session, address = self._session(self._diallers[0]), URL(target.url, encoded=True)
        try:
            async with (
                asyncio.timeout(timeout),
                session.post(address, data=body, headers=headers, allow_redirects=False) as reply,
            ):
                return reply.status
        except TRANSPORT_FAILURES as failure:
            message = f"{target.host} sent no valid HTTP reply ({type(failure).__name__})."
            raise Error(Code.UPSTREAM_ERROR, message) from None

    async def check_robots(self, hop: Target, request: Request) -> None:
        """Here only a crawl obeys robots.txt, by itself. `RobotsFetcher` does on every hop."""

    def _session(self, dialler: Dialler) -> aiohttp.ClientSession:
        if dialler not in self._sessions:
            self._sessions[dialler] = open_session(dialler, user_agent(self._settings))
        return self._sessions[dialler]

    def check(self, hop: Target, domains: Domains | None, came_from: Target | None = None) -> None:
        # A pooled connection may be another key's, so the dialler cannot be left to judge this.
        self.guard.check_target(hop)
        if domains is not None:
            domains.check(hop, came_from)

    async def _admit(self, hop: Target, attempt: _Attempt, came_from: Target | None = None) -> None:
        self.check(hop, attempt.request.domains, came_from)
        if attempt.room:
            attempt.room.release()  # whoever holds memory waits for nothing but a converter
        await attempt.before_hop(hop)

    async def _download(self, attempt: _Attempt) -> Download:
        start, request, _, _, room = attempt
        if request.options.render != "always":
            try:
                return refusals.refuse_home_page(await self._download_plainly(attempt))
            except Error as error:
                # The browser is the last route past a block. It is never one past the guard.
                may_help = isinstance(error, NeedsBrowserError) or error.code == _BLOCKED
                if not may_help or request.options.render != "auto":
                    raise
        await self._admit(start, attempt)
        await self.check_robots(start, request)

        async def dial(target: Target) -> socket.socket:
            """A key's domains hold for all that the page loads, since only connections can be judged."""
            self.check(target, request.domains)
            return await self._diallers[0].dial(target)

        if download := await self._browser.render(start, request, dial, room):
            await self.check_robots(parse_target(download.final_url), request)
            refusals.check_challenge(start.host, download.status_code, download.body)
            refusals.check_patterns(download, request.block_patterns)
            return download
        download = await self._download_plainly(attempt)
        return (
            download.warning("STEPS_SKIPPED", _SKIPPED) if request.options.is_one_off else download
        )

    async def _download_plainly(self, attempt: _Attempt) -> Download:
        seconds = min(self._settings.timeout, attempt.request.timeout or self._settings.timeout)
        try:
            async with asyncio.timeout(seconds) as deadline:
                for dialler in self._diallers[:-1]:
                    try:
                        return await self._follow(dialler, attempt, deadline)
                    except Error as error:
                        if error.code != _BLOCKED and not isinstance(error, UnreachableError):
                            raise
                return await self._follow(self._diallers[-1], attempt, deadline)
        except TimeoutError:
            host = attempt.start.host
            message = f"Timed out: {host} did not deliver the page in {seconds:g} seconds."
            hint = proxy_variable_hint(self._settings) or "PLAINPAGE_TIMEOUT raises the limit."
            raise Error(Code.UPSTREAM_ERROR, message, hint=hint) from None

    async def _follow(
        self, dialler: Dialler, attempt: _Attempt, deadline: asyncio.Timeout
    ) -> Download:
        start, request, _, previous, room = attempt
        most = self._settings.max_redirects
        if request.max_redirects is not None:
            most = min(most, request.max_redirects)
        max_bytes = request.max_bytes or self._settings.max_bytes
        chain = Chain(self._session(dialler), max_bytes, deadline, previous, room)
        hops = [start]
        for redirects in range(most + 1):
            hop = hops[-1]
            await chain.off_the_clock(self._admit(hop, attempt, hops[-2] if redirects else None))
            await self.check_robots(hop, request)
            private = request.headers.for_target(hop) if request.headers else {}
            reply = await chain.request(hop, private)
            if isinstance(reply, Download):
                refusals.check_patterns(reply, request.block_patterns)
                has_moved = redirects > 0 and not chain.has_temporary_redirect
                return replace(reply, url=start.url, redirects=redirects, has_moved=has_moved)
            hops.append(reply)
        problem = "a redirect loop" if len(set(hops)) < len(hops) else "too many redirects"
        message = f"Gave up on {problem}: the limit is {most} redirects."
        raise TooManyRedirectsError(Code.UPSTREAM_ERROR, message)
