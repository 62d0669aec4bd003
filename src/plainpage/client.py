"""The library's verbs."""

import asyncio
from typing import Self, Unpack

from plainpage.extract.pipeline import read_download
from plainpage.net.fetcher import Fetcher
from plainpage.options import OptionArguments, read_options
from plainpage.page import Page
from plainpage.settings import Settings
from plainpage.urls import parse_target


class Client:
    """Reads pages over pooled, guarded connections. Use it with `async with`."""

    def __init__(self, settings: Settings | None = None) -> None:
        self._settings = settings or Settings()
        self._fetcher = Fetcher(self._settings)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._fetcher.close()

    async def fetch(self, url: str, **options: Unpack[OptionArguments]) -> Page:
        """Download a URL and read it. A bare host gains `https://`."""
        checked = read_options(options)
        download = await self._fetcher.download(parse_target(url))
        return await asyncio.to_thread(read_download, download, checked)
