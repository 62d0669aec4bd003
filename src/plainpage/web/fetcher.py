"""Download one URL: the routes, the browser, redirects and one deadline."""

import asyncio
from collections.abc import Awaitable
from dataclasses import replace
from typing import NamedTuple

import aiohttp

from plainpage._version import VERSION
from plainpage.model.download import Download
from plainpage.model.errors import Code, Error
from plainpage.model.request import BeforeRequest, Request
from plainpage.model.settings import Settings
from plainpage.model.urls import Target, parse_target
from plainpage.web import refusals
from plainpage.web.browser.browser import Browser
from plainpage.web.chain import Chain
from plainpage.web.connector import open_session
from plainpage.web.dialler import Dialler, UnreachableError, proxy_variable_hint
from plainpage.web.guard import Guard, NarrowedGuard
from plainpage.web.network import Network

AGENT_NAME = "plainpage-fetcher"
_HOSTS_NAMED = 10


def user_agent(settings: Settings) -> str:
    identity = f" (+{settings.public_url}/docs/fetcher)" if settings.public_url else ""
    return f"{AGENT_NAME}/{VERSION}{identity}"


class _Attempt(NamedTuple):
    start: Target
    request: Request
    before_request: BeforeRequest | None
    stale: Download | None


class Fetcher:
    def __init__(self, settings: Settings, network: Network | None = None) -> None:
        self._settings = settings
        self.guard = Guard(settings)
        self._network = network or Network()
        self._diallers = [Dialler(self.guard, self._network, route) for route in settings.routes]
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
        before_request: BeforeRequest | None = None,
        stale: Download | None = None,
    ) -> Download:
        """`stale` is an earlier download, which is returned if the site says that it still holds."""
        start = parse_target(request.url)
        download = await self._download(_Attempt(start, request, before_request, stale))
        if (private := request.headers) and private.origin == start.origin:
            withheld = not download.final_url.startswith(f"{private.origin}/")
            return replace(download, headers_withheld=withheld)
        return download

    async def check_robots(self, hop: Target, request: Request) -> None:
        """Here only a crawl obeys robots.txt, by itself. `RobotsFetcher` does on every hop."""

    def _check(self, hop: Target, request: Request, came_from: Target | None = None) -> None:
        # A pooled connection may be another key's, so the dialler cannot be left to judge this.
        self.guard.check_target(hop)
        if request.domains is not None:
            request.domains.check(hop, came_from)

    async def _download(self, attempt: _Attempt) -> Download:
        start, request, before_request, _ = attempt
        if request.options.render != "always":
            try:
                return await self._download_plainly(attempt)
            except Error as error:
                # The browser is the last route past a block. It is never one past the guard.
                if error.code != Code.UPSTREAM_BLOCKED or request.options.render != "auto":
                    raise
        self._check(start, request)
        if before_request:
            await before_request(start)
        await self.check_robots(start, request)
        if download := await self._render(start, request):
            await self.check_robots(parse_target(download.final_url), request)
            refusals.check_challenge(start.host, download.status_code, download.body)
            refusals.check_patterns(download, request.block_patterns)
            return download
        return await self._download_plainly(attempt)

    async def _render(self, start: Target, request: Request) -> Download | None:
        """A key's domains hold for all that the page loads, since only connections can be judged."""
        settings = self._settings
        guard = None if request.domains is None else NarrowedGuard(settings, request.domains)
        dialler = Dialler(guard, self._network, settings.routes[0]) if guard else self._diallers[0]
        download = await self._browser.render(start, request, dialler)
        if download and guard and guard.refused:
            return replace(download, refused_hosts=", ".join(sorted(guard.refused)[:_HOSTS_NAMED]))
        return download

    async def _download_plainly(self, attempt: _Attempt) -> Download:
        seconds = min(self._settings.timeout, attempt.request.timeout or self._settings.timeout)
        try:
            async with asyncio.timeout(seconds) as deadline:
                return await self._try_routes(attempt, deadline)
        except TimeoutError:
            host = attempt.start.host
            message = f"Timed out: {host} did not deliver the page in {seconds:g} seconds."
            hint = proxy_variable_hint() or "PLAINPAGE_TIMEOUT raises the limit."
            raise Error(Code.UPSTREAM_ERROR, message, hint=hint) from None

    async def _try_routes(self, attempt: _Attempt, deadline: asyncio.Timeout) -> Download:
        for dialler in self._diallers[:-1]:
            try:
                return await self._follow(dialler, attempt, deadline)
            except Error as error:
                if error.code != Code.UPSTREAM_BLOCKED and not isinstance(error, UnreachableError):
                    raise
        return await self._follow(self._diallers[-1], attempt, deadline)

    async def _follow(
        self, dialler: Dialler, attempt: _Attempt, deadline: asyncio.Timeout
    ) -> Download:
        start, request, before_request, stale = attempt
        if dialler not in self._sessions:
            self._sessions[dialler] = open_session(dialler, user_agent(self._settings))
        most = self._settings.max_redirects
        if request.max_redirects is not None:
            most = min(most, request.max_redirects)
        chain = Chain(self._sessions[dialler], request.max_bytes or self._settings.max_bytes, stale)
        hops = [start]
        for redirects in range(most + 1):
            hop = hops[-1]
            self._check(hop, request, hops[-2] if redirects else None)
            if before_request:
                await _off_the_clock(before_request(hop), deadline)
            await self.check_robots(hop, request)
            private = request.headers.for_target(hop) if request.headers else {}
            reply = await chain.request(hop, private)
            if isinstance(reply, Download):
                refusals.check_patterns(reply, request.block_patterns)
                reply = replace(reply, has_moved=redirects > 0 and not chain.has_temporary_redirect)
                return replace(reply, url=start.url, redirects=redirects, headers_withheld=False)
            hops.append(reply)
        problem = "a redirect loop" if len(set(hops)) < len(hops) else "too many redirects"
        raise Error(Code.UPSTREAM_ERROR, f"Gave up on {problem}: the limit is {most} redirects.")


async def _off_the_clock(waiting: Awaitable[None], deadline: asyncio.Timeout) -> None:
    """Time that a crawl spends waiting for its turn is not the site's slowness."""
    if deadline.expired():
        return await waiting  # the cancellation is on its way
    loop = asyncio.get_running_loop()
    left = (deadline.when() or 0) - loop.time()
    deadline.reschedule(None)
    try:
        await waiting
    finally:
        deadline.reschedule(loop.time() + left)
