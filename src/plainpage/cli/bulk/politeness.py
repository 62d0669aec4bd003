"""Keep to each site's pace, and leave it alone for as long as it asks."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from plainpage.model.errors import Code, Error
from plainpage.model.request import BeforeRequest
from plainpage.model.urls import Target
from plainpage.web.pacing import PATIENCE_SECONDS, RETRIES, Pacer, retry_delay

Value = TypeVar("Value")


def site_of(target: Target) -> str:
    """The host, with its port if that is not the usual one."""
    return target.origin.partition("//")[2]


class Politeness:
    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._pacer = Pacer()
        self._closed_until: dict[str, float] = {}

    async def fetch(self, fetch: Callable[[BeforeRequest], Awaitable[Value]]) -> Value:
        site = ""  # after a redirect, it is the last one that answers

        async def before_request(hop: Target) -> None:
            nonlocal site
            self._refuse_if_closed(site := site_of(hop))
            await self._pacer.wait(site, self._interval)
            asyncio.get_running_loop().call_later(
                self._interval + 1, self._pacer.forget_if_idle, site, self._interval
            )
            self._refuse_if_closed(site)

        attempt = 0
        while True:
            try:
                return await fetch(before_request)
            except Error as error:
                # Without a status, the refusal is our own.
                if not error.status_code or (wait := retry_delay(error, attempt)) is None:
                    raise
                if wait > PATIENCE_SECONDS:
                    self._closed_until[site] = time.monotonic() + wait
                    raise
                self._pacer.pause(site, wait)
                if (attempt := attempt + 1) > RETRIES:
                    raise

    def _refuse_if_closed(self, site: str) -> None:
        if site in self._closed_until and (left := self._closed_until[site] - time.monotonic()) > 0:
            message = f"It was not requested: {site} asked us to stay away for {left:,.0f} s more."
            raise Error(Code.RATE_LIMITED, message)
