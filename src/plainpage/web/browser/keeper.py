"""Keep one Chromium running: start it on first use, and again whenever it dies or hangs."""

import asyncio
from contextlib import suppress

from plainpage.concurrency.tasks import Tasks
from plainpage.model.errors import Error
from plainpage.model.settings import Settings
from plainpage.web.browser.process import BrowserProcess, unavailable

_MAX_PAUSE_SECONDS = 30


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
