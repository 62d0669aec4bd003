"""Keep one Chromium running: start it on first use, and again whenever it dies or hangs."""

import asyncio
import os
import shutil
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from plainpage.concurrency.processes import environment_without_settings
from plainpage.concurrency.tasks import Tasks
from plainpage.model.errors import Code, Error
from plainpage.model.settings import Settings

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
_ANSWERING_SECONDS = 5
_STOPPING_SECONDS = 2
_NOT_FOUND = (
    "Chromium was not found: install it (apt install chromium, or playwright install chromium), "
    "or give its path in PLAINPAGE_CHROMIUM"
)
_MAX_PAUSE_SECONDS = 30


class BrowserProcess:
    """Either process may die or hang at any moment, so every wait here has a limit."""

    chromium: "async_api.Browser"
    _driver: "asyncio.Future[async_api.Playwright]"

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._manager: Any = None
        self._session: async_api.CDPSession | None = None

    @property
    def is_installed(self) -> bool:
        """False may be wrong, because only a running driver knows of Playwright's own Chromium."""
        return bool(find_spec("playwright") and self._installed_path())

    def _installed_path(self) -> str | None:
        names = [self._settings.chromium] if self._settings.chromium else _NAMES
        return next(filter(None, map(shutil.which, names)), None)

    async def start(self) -> None:
        """Call `stop` afterwards, even if this fails."""
        try:
            async with asyncio.timeout(_STARTING_SECONDS):
                await self._launch()
        except Error:
            raise
        except Exception as failure:  # a driver that dies raises no type of Playwright's own
            raise unavailable("Chromium did not start", str(failure)[:600]) from None

    async def _launch(self) -> None:
        try:
            from playwright.async_api import async_playwright
        except ImportError:
            raise unavailable('Playwright is not installed: pip install ".[render]"') from None
        path = self._installed_path()
        if path is None and self._settings.chromium:
            raise unavailable(_NOT_FOUND)
        self._manager = async_playwright()
        # A driver whose start was cancelled could no longer be stopped.
        self._driver = asyncio.ensure_future(self._manager.start())
        launcher = (await asyncio.shield(self._driver)).chromium
        # Left to itself, Playwright starts its headless shell, on which our flags are untested.
        if not (path := path or shutil.which(launcher.executable_path)):
            raise unavailable(_NOT_FOUND)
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
        self._session = await self.chromium.new_browser_cdp_session()
        if int((version := self.chromium.version).partition(".")[0]) < _OLDEST_VERSION:
            raise unavailable(f"Chromium {version} is too old: install {_OLDEST_VERSION} or later")

    async def answers(self) -> bool:
        """A round trip through both processes, which a busy or crashed tab does not hold up."""
        if self._session and self.chromium.is_connected():
            with suppress(Exception):
                await asyncio.wait_for(self._session.send("Browser.getVersion"), _ANSWERING_SECONDS)
                return True
        return False

    async def stop(self) -> None:
        """Asked for the second time, the driver kills Chromium. Without a driver, Chromium exits."""
        session, manager, self._session, self._manager = self._session, self._manager, None, None
        if session:
            with suppress(Exception):
                await asyncio.wait_for(self.chromium.close(), _STOPPING_SECONDS)
        if manager:
            with suppress(Exception):
                await asyncio.wait_for(self._driver, _ANSWERING_SECONDS)
            stopping = asyncio.ensure_future(manager.__aexit__())
            stopping.add_done_callback(lambda done: done.cancelled() or done.exception())
            if not (await asyncio.wait([stopping], timeout=_STOPPING_SECONDS))[0]:
                _kill_driver(manager)
                await asyncio.wait([stopping], timeout=_STOPPING_SECONDS)
                stopping.cancel()


def _kill_driver(manager: Any) -> None:
    """Playwright has no public way to its driver's process, and its versions keep it in two places."""
    with suppress(AttributeError, ProcessLookupError):
        (getattr(manager, "_client", None) or manager._connection)._transport._proc.kill()


def unavailable(problem: str, hint: str | None = None) -> Error:
    return Error(Code.SERVICE_UNAVAILABLE, f"Rendering is unavailable. {problem}.", hint=hint)


class BrowserKeeper:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process: BrowserProcess | None = None
        self._problem: str | None = None
        self._is_unproven = settings.render != "never"
        self._is_closed = False
        self._checking: asyncio.Task[BrowserProcess] | None = None
        self._healing: asyncio.Task[None] | None = None
        self.tasks = Tasks()
        """Work that outlives a cancelled caller, but not `close`."""
        self._stopping = Tasks()

    @property
    def problem(self) -> str | None:
        if self._is_unproven:
            self._is_unproven = False
            # So a missing browser shows before the first page needs it.
            if not BrowserProcess(self._settings).is_installed:
                with suppress(RuntimeError):  # no loop is running
                    asyncio.get_running_loop()
                    self._heal()
        return self._problem

    async def running(self) -> BrowserProcess:
        """One that has just answered. Callers share the check, and none can cancel it."""
        if not self._is_closed:
            if self._checking is None or self._checking.done():
                self._checking = self.tasks.start(self._check_or_start())
            checking = self._checking
            await asyncio.wait([checking])
            if not checking.cancelled():
                return checking.result()
        raise unavailable("The browser has been closed")

    async def _check_or_start(self) -> BrowserProcess:
        if (process := self._process) and await process.answers() and process is self._process:
            return process
        self._stop()
        self._process = process = BrowserProcess(self._settings)
        try:
            await process.start()
        except Error as error:
            self.discard(process, error)
            raise
        self._problem = None
        return process

    def discard(self, process: BrowserProcess, error: Error) -> None:
        """Several pages may report one failure, some of them after it has been mended."""
        if process is self._process:
            self._problem = error.message
            self._stop()
            self._heal()

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            _ = self._stopping.start(process.stop())

    def _heal(self) -> None:
        """A server that reports a problem may be sent no requests, so it cannot wait for one."""
        if self._healing is None or self._healing.done():
            self._healing = self.tasks.start(self._retry())

    async def _retry(self) -> None:
        pause = 1
        while True:
            await asyncio.sleep(pause)
            with suppress(Error):
                await self.running()
            if self._problem is None:
                return
            pause = min(2 * pause, _MAX_PAUSE_SECONDS)

    async def close(self) -> None:
        self._is_closed, self._is_unproven = True, False
        for task in self.tasks:
            task.cancel()
        self._stop()
        await self.tasks.finish()
        await self._stopping.finish()
