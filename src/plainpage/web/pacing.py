"""Spread the requests to each host over time, and decide when to try one again."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import TypeVar

from plainpage.concurrency.shares import stepping_aside
from plainpage.model.errors import Code, Error
from plainpage.model.request import BeforeHop
from plainpage.model.urls import Target

Value = TypeVar("Value")

_RETRIES = 2
_BACK_OFF_SECONDS = 2


def site_of(target: Target) -> str:
    """The host, with its port if that is not the usual one."""
    return target.origin.partition("//")[2]


@dataclass(slots=True)
class _Site:
    last: float = float("-inf")
    paused_until: float = 0
    closed_until: float = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Pacer:
    def __init__(self, interval: float, patience: float, *, gives_up_on_sites: bool = False):
        """`patience` is the longest wait that is taken. Past it, the page fails, or all of its site."""
        self._interval, self._patience, self._gives_up = interval, patience, gives_up_on_sites
        self._sites: dict[str, _Site] = {}

    async def fetch(
        self,
        fetch: Callable[[BeforeHop], Awaitable[Value]],
        admit: Callable[[Target], Awaitable[float]] | None = None,
    ) -> Value:
        """At each site's pace, and again after a failure that passes.

        `admit` may refuse a hop by raising, and returns the delay that its site asks for.
        """
        name, attempt = "", 0

        async def before_hop(hop: Target) -> None:
            nonlocal name
            name = site_of(hop)  # after a redirect, it is the last site that answers
            await self.wait(hop, await admit(hop) if admit else 0)

        while True:
            try:
                return await fetch(before_hop)
            except Error as error:
                if (seconds := _retry_delay(error, attempt)) is None:
                    raise
                site = self._sites.setdefault(name, _Site())
                if seconds > self._patience:
                    site.closed_until = time.monotonic() + seconds if self._gives_up else 0
                    raise
                site.paused_until = max(site.paused_until, time.monotonic() + seconds)
                if (attempt := attempt + 1) > _RETRIES:
                    raise
                if not name:  # we were too busy ourselves to ask any site
                    await asyncio.sleep(seconds)

    async def wait(self, hop: Target, least: float = 0) -> None:
        """Return no sooner than the interval, or `least`, after the last caller, and after any pause."""
        name, interval = site_of(hop), max(self._interval, least)
        site = self._sites.setdefault(name, _Site())
        # The site stays ours until we have our slots again, or requests could leave in a bunch.
        async with AsyncExitStack() as stack:
            async with stepping_aside():
                await stack.enter_async_context(site.turn)
                while (
                    seconds := max(site.last + interval, site.paused_until) - time.monotonic()
                ) > 0:
                    await asyncio.sleep(seconds)
            if (left := site.closed_until - time.monotonic()) > 0:
                message = (
                    f"It was not requested: {name} asked us to stay away for {left:,.0f} s more."
                )
                raise Error(Code.RATE_LIMITED, message, retry_after=left)
            site.last = time.monotonic()
        asyncio.get_running_loop().call_later(interval + 1, self._forget, name, site.last)

    def _forget(self, name: str, last: float) -> None:
        """A list may have a million sites."""
        site = self._sites.get(name, _Site())
        is_idle = site.last == last and not site.turn.locked()
        if is_idle and max(site.paused_until, site.closed_until) <= time.monotonic():
            del self._sites[name]


def _retry_delay(error: Error, attempt: int) -> float | None:
    """How long to wait before trying again, or None if the failure is not a passing one."""
    is_temporary = error.code in (Code.RATE_LIMITED, Code.CAPACITY_EXCEEDED)
    if not is_temporary and not (error.status_code == 503 and error.retry_after is not None):
        return None
    return _BACK_OFF_SECONDS << attempt if error.retry_after is None else error.retry_after
