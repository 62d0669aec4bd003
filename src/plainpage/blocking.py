"""The blocking face of the async core."""

import asyncio
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Unpack

from plainpage.client import Client
from plainpage.model.options import OptionArguments, lists_options
from plainpage.model.settings import Settings
from plainpage.page import Page


@lists_options()
def fetch(
    url: str,
    settings: Settings | None = None,
    *,
    headers: Mapping[str, str] | None = None,
    **options: Unpack[OptionArguments],
) -> Page:
    """Download a URL and read it. Also works inside a running event loop, as in a notebook."""

    async def fetch_once() -> Page:
        async with Client(settings) as client:
            return await client.fetch(url, headers=headers, **options)

    # A loop and a thread of its own leave the caller's loop, running or merely set, untouched.
    loop, outcome = asyncio.new_event_loop(), Future[Page]()
    task = loop.create_task(fetch_once())

    def run() -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: loop):
                page = loop.run_until_complete(task)
            outcome.set_result(page)
        except BaseException as failure:
            outcome.set_exception(failure)

    threading.Thread(target=run, name="plainpage-fetch", daemon=True).start()
    try:
        return outcome.result()
    finally:
        # After Ctrl-C the download is still under way. Otherwise the loop is closed by now.
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(task.cancel)
