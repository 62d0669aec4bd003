"""The fetcher alone, with no conversion after it."""

import asyncio

from plainpage.model.options import Options
from plainpage.model.request import Request, at_once
from plainpage.web.fetcher import Fetcher


def download(url, settings, before_request=at_once, previous=None, render=None, **fetching):
    async def run():
        fetcher = Fetcher(settings)
        try:
            return await fetcher.download(
                Request(url, Options(render=render), **fetching), before_request, previous
            )
        finally:
            await fetcher.close()

    return asyncio.run(run())
