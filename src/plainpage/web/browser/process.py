"""Keep one Chromium running for all pages, and tell a page's failure from the browser's."""

import asyncio
import os
import shutil
from collections.abc import Awaitable
from contextlib import AsyncExitStack, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from plainpage.concurrency.processes import environment_without_settings
from plainpage.concurrency.shares import Room, Share
from plainpage.concurrency.tasks import Tasks, Value
from plainpage.model.download import Download
from plainpage.model.errors import Code, Error
from plainpage.model.request import Request
from plainpage.model.settings import Settings
from plainpage.model.urls import Target
from plainpage.web.browser.proxy import BrowserProxy, Dial

if TYPE_CHECKING:
    from playwright import async_api

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_NOWHERE = "http://127.0.0.1:1"
# Chromium heeds only the last list of features to turn off, so ours repeats Playwright's own.
_PLAYWRIGHTS = (
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,"
    "HttpsFirstBalancedModeAutoEnable,LensOverlay,MediaRouter,PaintHolding,OptimizationHints,"
    "SuppressFullscreenFromUnfocusedView,ThirdPartyStoragePartitioning,TcpPortRandomizationWin,"
    "AvoidCorsURLLoaderRestartOnRedirect,NetworkTimeServiceQuerying,AimEnabled,PreconnectToSearch"
)
# Each context would start processes for an address bar and a spare tab: most of a small page's CPU.
_IDLE = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,SpareRendererForSitePerProcess"
)
FLAGS = [
    f"--disable-features={_PLAYWRIGHTS},{_IDLE}",
    # Names go to our proxy unresolved, and nothing may travel by UDP, which no proxy sees.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-background-networking",
    f"--component-updater=url-source={_NOWHERE}",
    "--js-flags=--max-old-space-size=512",
]
_OLDEST_VERSION = 125  # the first with getHTML
_STARTING_SECONDS = 60
_OPENING_SECONDS = 20
_CLOSING_SECONDS = 5
_ANSWERING_SECONDS = 5
_STOPPING_SECONDS = 2
_NOT_FOUND = (
    "Chromium was not found: install it (apt install chromium, or playwright install chromium), "
    "or give its path in PLAINPAGE_CHROMIUM"
)
_RESTARTING = "The browser failed, and is being started again"
_CLOSED = "The browser has been closed"
_MAX_PAUSE_SECONDS = 30


class Browser:
    """It starts on first use, and again whenever it dies or hangs."""

    def __init__(self, settings: Settings, user_agent: str) -> None:
        self._settings, self._user_agent = settings, user_agent
        self._pages = Share(settings.render_pages, "pages in the browser")
        self._process: _Process | None = None
        self._problem: str | None = None
        self._is_unproven, self._is_closed = settings.render != "never", False
        self._checking: asyncio.Task[_Process] | None = None
        self._healing: asyncio.Task[None] | None = None
        self._tasks, self._stopping = Tasks(), Tasks()
        """Both outlive a cancelled caller. `close` cancels the first, and waits for the second."""

    @property
    def problem(self) -> str | None:
        """Why rendering is unavailable now. It clears by itself once Chromium starts again."""
        if self._is_unproven and not (find_spec("playwright") and _installed_path(self._settings)):
            self._heal()  # only a running driver knows whether Playwright has a Chromium of its own
        self._is_unproven = False
        return self._problem

    async def render(
        self, target: Target, request: Request, dial: Dial, room: Room | None
    ) -> Download | None:
        """The page after its scripts have run; None if the URL is not an HTML page."""
        patience = None if request.is_background else self._settings.render_timeout
        async with self._pages.turn(request.owner, patience):
            process = await self._running()
            async with BrowserProxy(dial, self._settings.render_max_bytes) as proxy:
                download = await self._render(process, proxy, target, request)
            if download and room:
                await room.fit(len(download.body))
        return download

    async def _render(
        self, process: "_Process", proxy: BrowserProxy, target: Target, request: Request
    ) -> Download | None:
        from plainpage.web.browser.page import Tab

        # Cancelled halfway, opening would leave a context that nobody closes.
        opening = self._tasks.start(process.open_page(proxy, self._user_agent))
        tab, has_time_to_close = None, True
        try:
            tab = Tab(await _outcome(opening), proxy, self._settings, request)
            async with asyncio.timeout(tab.seconds):
                return await tab.load(target)
        except Error:
            raise
        except Exception as failure:
            # No site has a part in opening a blank page.
            if tab and await process.answers():
                raise tab.explain(target, failure) from None
            has_time_to_close = False
            error = self._discard(process, _unavailable(_RESTARTING))
            if tab and request.options.interacts:
                error.message += " The actions may have been taken."
            raise error from None
        except asyncio.CancelledError:
            has_time_to_close = False
            raise
        finally:
            closing = self._tasks.start(_close(opening))
            if has_time_to_close:
                await asyncio.wait([closing], timeout=_CLOSING_SECONDS)

    async def _running(self) -> "_Process":
        """One that has just answered. Callers share the check."""
        if self._is_closed:
            raise _unavailable(_CLOSED)
        if self._checking is None or self._checking.done():
            self._checking = self._tasks.start(self._check_or_start())
        return await _outcome(self._checking)

    async def _check_or_start(self) -> "_Process":
        if (process := self._process) and await process.answers() and process is self._process:
            return process
        self._stop()
        self._process = process = _Process()
        try:
            async with asyncio.timeout(_STARTING_SECONDS):
                await process.start(self._settings)
        except Exception as failure:  # a driver that dies raises no type of Playwright's own
            error = _unavailable("Chromium did not start", str(failure)[:600])
            raise self._discard(process, failure if isinstance(failure, Error) else error) from None
        self._problem = None
        return process

    def _discard(self, process: "_Process", error: Error) -> Error:
        """Several pages may report one failure, some of them after it has been mended."""
        if process is self._process:
            self._problem = error.message
            self._stop()
            self._heal()
        return error

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            _ = self._stopping.start(process.stop())

    def _heal(self) -> None:
        """A server that reports a problem may be sent no requests, so it cannot wait for one."""
        if self._healing is None or self._healing.done():
            self._healing = self._tasks.start(self._retry())

    async def _retry(self) -> None:
        pause = 1
        while True:
            await asyncio.sleep(pause)
            with suppress(Error):
                await self._running()
            if self._problem is None:
                return
            pause = min(2 * pause, _MAX_PAUSE_SECONDS)

    async def close(self) -> None:
        self._is_closed, self._is_unproven = True, False
        for task in self._tasks:
            task.cancel()
        self._stop()
        await self._tasks.finish()
        await self._stopping.finish()


class _Process:
    """Chromium and its driver. Either may die or hang at any moment, so every wait has a limit."""

    def __init__(self) -> None:
        self._clean_up = AsyncExitStack()
        self._session: async_api.CDPSession | None = None

    async def start(self, settings: Settings) -> None:
        try:
            from playwright.async_api import async_playwright
        except ImportError:
            raise _unavailable('Playwright is not installed: pip install ".[render]"') from None
        path = _installed_path(settings)
        if path is None and settings.chromium:
            raise _unavailable(_NOT_FOUND)
        manager = async_playwright()
        # A driver whose start was cancelled could no longer be stopped.
        driver = asyncio.ensure_future(manager.start())
        self._clean_up.push_async_callback(_stop_driver, manager, driver)
        launcher = (await asyncio.shield(driver)).chromium
        # Left to itself, Playwright starts its headless shell, on which our flags are untested.
        if not (path := path or shutil.which(launcher.executable_path)):
            raise _unavailable(_NOT_FOUND)
        self.chromium = await launcher.launch(
            executable_path=path,
            args=FLAGS,
            # Whatever Chromium sends outside a page's context goes nowhere.
            proxy={"server": _NOWHERE, "bypass": "<-loopback>"},
            chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),
            env=environment_without_settings(),
            handle_sigint=False,
            handle_sigterm=False,
        )
        self._clean_up.push_async_callback(lambda: _tried(self.chromium.close(), _STOPPING_SECONDS))
        self._session = await self.chromium.new_browser_cdp_session()
        if int((version := self.chromium.version).partition(".")[0]) < _OLDEST_VERSION:
            raise _unavailable(f"Chromium {version} is too old: install {_OLDEST_VERSION} or later")

    async def stop(self) -> None:
        """Whatever has been started, even if `start` has failed."""
        self._session = None  # it answers while it closes its pages, which would get the blame
        await self._clean_up.aclose()

    async def answers(self) -> bool:
        """A round trip through both processes, which a busy or crashed tab does not hold up."""
        if not (self._session and self.chromium.is_connected()):
            return False
        return await _tried(self._session.send("Browser.getVersion"), _ANSWERING_SECONDS)

    async def open_page(self, proxy: BrowserProxy, user_agent: str) -> "async_api.Page":
        """In a context of its own."""
        async with asyncio.timeout(_OPENING_SECONDS):
            context = await self.chromium.new_context(
                proxy={"server": proxy.url, "bypass": "<-loopback>"},
                user_agent=user_agent,
                service_workers="block",
                accept_downloads=False,
            )
            return await context.new_page()


async def _close(opening: "asyncio.Task[async_api.Page]") -> None:
    """If this fails, the browser has, which the next page finds out."""
    await _tried((await opening).context.close(), _OPENING_SECONDS)


async def _stop_driver(manager: Any, starting: Awaitable[object]) -> None:
    """It kills a Chromium that did not close. Without a driver, Chromium exits."""
    await _tried(starting, _ANSWERING_SECONDS)
    stopping = Tasks().start(manager.__aexit__())
    if not (await asyncio.wait([stopping], timeout=_STOPPING_SECONDS))[0]:
        # Playwright has no public way to this process, and its versions keep it in two places.
        with suppress(AttributeError, ProcessLookupError):
            (getattr(manager, "_client", None) or manager._connection)._transport._proc.kill()
        await asyncio.wait([stopping], timeout=_STOPPING_SECONDS)
        stopping.cancel()


async def _tried(work: Awaitable[object], seconds: float) -> bool:
    """Whether it succeeded in time."""
    with suppress(Exception):
        await asyncio.wait_for(work, seconds)
        return True
    return False


async def _outcome(task: asyncio.Task[Value]) -> Value:
    """Of a task that its callers cannot cancel, and `close` can."""
    await asyncio.wait([task])
    if task.cancelled():
        raise _unavailable(_CLOSED)
    return task.result()


def _installed_path(settings: Settings) -> str | None:
    names = [settings.chromium] if settings.chromium else _NAMES
    return next(filter(None, map(shutil.which, names)), None)


def _unavailable(problem: str, hint: str | None = None) -> Error:
    return Error(Code.SERVICE_UNAVAILABLE, f"Rendering is unavailable. {problem}.", hint=hint)
