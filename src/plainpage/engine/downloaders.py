"""Where the engine's downloads come from."""

import time
from collections.abc import Awaitable, Callable
from typing import Protocol

from plainpage.engine.conversion import Converted, Task
from plainpage.engine.result import Result
from plainpage.engine.robots_fetcher import fetcher_for
from plainpage.model.download import Download
from plainpage.model.request import BeforeRequest, Request
from plainpage.model.settings import Settings

Convert = Callable[[Task, float], Awaitable[Converted]]
"""Takes the task, and the time until which its result may be handed out."""


class Downloader(Protocol):
    async def download(
        self, request: Request, before_request: BeforeRequest | None
    ) -> Download: ...

    async def read(
        self, request: Request, before_request: BeforeRequest | None, convert: Convert
    ) -> Result:
        """Download and convert. A downloader with a cache may be able to spare both."""

    async def close(self) -> None: ...


class PlainDownloader:
    def __init__(self, settings: Settings) -> None:
        self._fetcher = fetcher_for(settings)

    async def download(self, request: Request, before_request: BeforeRequest | None) -> Download:
        return await self._fetcher.download(request, before_request)

    async def read(
        self, request: Request, before_request: BeforeRequest | None, convert: Convert
    ) -> Result:
        download = await self.download(request, before_request)
        return (await convert(Task(download, request), time.time())).result

    async def close(self) -> None:
        await self._fetcher.close()
