"""Render pages, each in a context of its own, and tell a page's failure from the browser's."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from plainpage.concurrency.shares import Room, Share
from plainpage.model.download import Download
from plainpage.model.errors import Code, Error
from plainpage.model.request import Request
from plainpage.model.settings import Settings
from plainpage.model.urls import Target, parse_target
from plainpage.web.browser.process import BrowserKeeper, BrowserProcess, unavailable
from plainpage.web.browser.proxy import BrowserProxy, Dial

if TYPE_CHECKING:
    from playwright import async_api

_OPENING_SECONDS = 20
_CLOSING_SECONDS = 5
_HOSTS_NAMED = 10


class Browser:
    def __init__(self, settings: Settings, user_agent: str) -> None:
        self._settings = settings
        self._user_agent = user_agent
        self._pages = Share(settings.render_pages, "pages in the browser")
        self._keeper = BrowserKeeper(settings)

    @property
    def problem(self) -> str | None:
        """Why rendering is unavailable now. It clears by itself once Chromium starts again."""
        return self._keeper.problem

    async def render(
        self, target: Target, request: Request, dial: Dial, room: Room | None
    ) -> Download | None:
        """The page after its scripts have run; None if the URL is not an HTML page."""
        patience = None if request.is_background else self._settings.render_timeout
        async with self._pages.turn(request.owner, patience):
            process = await self._keeper.running()
            async with BrowserProxy(dial, self._settings.render_max_bytes) as proxy:
                download = await self._render(process, proxy, target, request)
            if download and room:
                await room.fit(len(download.body))
        refused = (at for at, error in proxy.failures.items() if error.code == Code.FORBIDDEN)
        hosts = ", ".join(sorted({parse_target(at).host for at in refused})[:_HOSTS_NAMED])
        if download and hosts:
            problem = f"the browser loaded nothing from {hosts}, which this key may not read"
            return download.warning("HOSTS_REFUSED", f"The page may be incomplete: {problem}.")
        return download

    async def _render(
        self, process: BrowserProcess, proxy: BrowserProxy, target: Target, request: Request
    ) -> Download | None:
        from playwright.async_api import Error as BrowserError

        from plainpage.web.browser.page import Tab, most_seconds

        seconds = most_seconds(request.options, self._settings)
        # Cancelled halfway, opening would leave a context that nobody closes.
        opening = self._keeper.tasks.start(self._open(process, proxy))
        page, has_time_to_close = None, True
        try:
            await asyncio.wait([opening])
            if opening.cancelled():
                raise unavailable("The browser has been closed")
            page = opening.result()
            async with asyncio.timeout(seconds):
                return await Tab(page, proxy, self._settings).load(target, request)
        except Error:
            raise
        except Exception as failure:
            # No site has a part in opening a blank page.
            if page is None or not await process.answers():
                has_time_to_close = False
                error = unavailable("The browser failed, and is being started again")
                self._keeper.discard(process, error)
                if page and request.options.interacts:
                    error.message += " The actions may have been taken."
                raise error from None
            if isinstance(failure, TimeoutError):
                message = f"Timed out: {target.host} did not render in {seconds:g} seconds."
            elif isinstance(failure, BrowserError):
                cause = failure.message.partition("\n")[0].rstrip(". ")
                if request.options.interacts:  # the rest may quote what was typed
                    cause = f"{cause.partition(':')[0]} failed"
                message = f"The browser could not render the page: {cause}."
            else:
                raise
            raise Error(Code.UPSTREAM_ERROR, message) from None
        except asyncio.CancelledError:
            has_time_to_close = False
            raise
        finally:
            closing = self._keeper.tasks.start(_close(opening))
            if has_time_to_close:
                await asyncio.wait([closing], timeout=_CLOSING_SECONDS)

    async def _open(self, process: BrowserProcess, proxy: BrowserProxy) -> "async_api.Page":
        async with asyncio.timeout(_OPENING_SECONDS):
            context = await process.chromium.new_context(
                proxy={"server": proxy.url, "bypass": "<-loopback>"},
                user_agent=self._user_agent,
                service_workers="block",
                accept_downloads=False,
            )
            return await context.new_page()

    async def close(self) -> None:
        await self._keeper.close()


async def _close(opening: "asyncio.Task[async_api.Page]") -> None:
    # If this fails, the browser has, which the next page finds out.
    with suppress(Exception):
        await asyncio.wait_for((await opening).context.close(), _OPENING_SECONDS)
