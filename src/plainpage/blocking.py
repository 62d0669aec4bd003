"""The blocking face of the async core."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Unpack

from plainpage.client import Client
from plainpage.options import OptionArguments
from plainpage.page import Page
from plainpage.settings import Settings


def fetch(
    url: str, *, settings: Settings | None = None, **options: Unpack[OptionArguments]
) -> Page:
    """Download a URL and read it. Also works inside a running event loop, as in a notebook."""

    async def fetch_once() -> Page:
        async with Client(settings) as client:
            return await client.fetch(url, **options)

    # A thread of its own leaves the caller's event loop, running or merely set, untouched.
    thread = ThreadPoolExecutor(1)
    try:
        return thread.submit(asyncio.run, fetch_once()).result()
    finally:
        thread.shutdown(wait=False)
