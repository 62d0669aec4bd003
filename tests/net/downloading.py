"""The fetcher alone, with no conversion after it."""

import asyncio

from plainpage.net.fetcher import Fetcher, Terms
from plainpage.urls import parse_target


def download(url, settings, **terms):
    async def run():
        fetcher = Fetcher(settings)
        try:
            return await fetcher.download(parse_target(url), Terms(**terms))
        finally:
            await fetcher.close()

    return asyncio.run(run())
