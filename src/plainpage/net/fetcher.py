"""Download one URL: the routes, the browser, redirects and one deadline."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

import aiohttp

from plainpage._version import VERSION
from plainpage.errors import Code, Error
from plainpage.headers import PrivateHeaders
from plainpage.net import refusals
from plainpage.net.browser import Browser
from plainpage.net.chain import Chain
from plainpage.net.connector import open_session
from plainpage.net.dialler import Dialler, UnreachableError, proxy_variable_hint
from plainpage.net.guard import Guard
from plainpage.net.network import Network
from plainpage.options import Render
from plainpage.page import Download
from plainpage.settings import Settings
from plainpage.urls import Target

AGENT_NAME = "plainpage-fetcher"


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
    headers: PrivateHeaders | None = None
    stale: Download | None = field(default=None, compare=False, repr=False)
    """An earlier download of the URL, which is returned if the site says that it still holds."""
    max_bytes: int | None = None
    """Replaces the setting, upwards too, so it must never come from a remote caller."""


class Fetcher:
    def __init__(self, settings: Settings, network: Network | None = None) -> None:
        self._settings = settings
        self.guard = Guard(settings)
        self._diallers = [
            Dialler(self.guard, network or Network(), route) for route in settings.routes
        ]
        self._sessions: dict[Dialler, aiohttp.ClientSession] = {}
        self._browser = Browser(settings, self._diallers[0], user_agent(settings))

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
        download = await self._download(target, terms)
        if (private := terms.headers) and private.origin == target.origin:
            withheld = not download.final_url.startswith(f"{private.origin}/")
            return replace(download, headers_withheld=withheld)
        return download

    async def _download(self, target: Target, terms: Terms) -> Download:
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
        max_bytes = terms.max_bytes or self._settings.max_bytes
        if download := await self._browser.render(target, terms.headers, max_bytes):
            refusals.check_challenge(target.host, download.status_code, download.body)
            refusals.check_patterns(download, terms.block_patterns)
            return download
        return await self._download_plainly(target, terms)

    async def _download_plainly(self, target: Target, terms: Terms) -> Download:
        seconds = min(self._settings.timeout, terms.timeout or self._settings.timeout)
        try:
            async with asyncio.timeout(seconds) as deadline:
                return await self._try_routes(target, terms, deadline)
        except TimeoutError:
            message = f"Timed out: {target.host} did not deliver the page in {seconds:g} seconds."
            hint = proxy_variable_hint() or "PLAINPAGE_TIMEOUT raises the limit."
            raise Error(Code.UPSTREAM_ERROR, message, hint=hint) from None

    async def _try_routes(
        self, target: Target, terms: Terms, deadline: asyncio.Timeout
    ) -> Download:
        for dialler in self._diallers[:-1]:
            try:
                return await self._follow(dialler, target, terms, deadline)
            except Error as error:
                if error.code != Code.UPSTREAM_BLOCKED and not isinstance(error, UnreachableError):
                    raise
        return await self._follow(self._diallers[-1], target, terms, deadline)

    async def _follow(
        self, dialler: Dialler, start: Target, terms: Terms, deadline: asyncio.Timeout
    ) -> Download:
        if dialler not in self._sessions:
            self._sessions[dialler] = open_session(dialler, user_agent(self._settings))
        most = self._settings.max_redirects
        if terms.max_redirects is not None:
            most = min(most, terms.max_redirects)
        max_bytes = terms.max_bytes or self._settings.max_bytes
        chain = Chain(self._sessions[dialler], max_bytes, terms.stale)
        hops = [start]
        for redirects in range(most + 1):
            hop = hops[-1]
            self.guard.check_target(hop)
            if terms.before_request:
                await _off_the_clock(terms.before_request(hop), deadline)
            reply = await chain.request(hop, terms.headers.for_target(hop) if terms.headers else {})
            if isinstance(reply, Download):
                refusals.check_patterns(reply, terms.block_patterns)
                if redirects or reply.is_unchanged:
                    return replace(
                        reply, url=start.url, redirects=redirects, headers_withheld=False
                    )
                return reply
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
