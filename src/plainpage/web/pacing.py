"""Spread a crawl's requests to each host over time, and decide when to try one again."""

import asyncio
import time
from collections import defaultdict
from contextlib import AsyncExitStack

from plainpage.concurrency.shares import stepping_aside
from plainpage.model.errors import Code, Error

RETRIES = 2
PATIENCE_SECONDS = 120
_BACK_OFF_SECONDS = 2


def retry_delay(error: Error, attempt: int) -> float | None:
    """How long to wait before trying again, or None if the failure is not a passing one."""
    is_temporary = error.code in (Code.RATE_LIMITED, Code.CAPACITY_EXCEEDED)
    if not is_temporary and not (error.status_code == 503 and error.retry_after is not None):
        return None
    return _BACK_OFF_SECONDS << attempt if error.retry_after is None else error.retry_after


class Pacer:
    def __init__(self) -> None:
        self._last: dict[str, float] = defaultdict(lambda: float("-inf"))
        self._paused_until: dict[str, float] = defaultdict(float)
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def wait(self, host: str, interval: float) -> None:
        """Return no sooner than `interval` after the last caller, and after any pause."""
        # The host stays ours until we have our slots again, or requests could leave in a bunch.
        async with AsyncExitStack() as stack:
            async with stepping_aside():
                await stack.enter_async_context(self._locks[host])
                while (
                    seconds := max(self._last[host] + interval, self._paused_until[host])
                    - time.monotonic()
                ) > 0:
                    await asyncio.sleep(seconds)
            self._last[host] = time.monotonic()

    def forget_if_idle(self, host: str, interval: float) -> None:
        """Frees a host's memory, unless its next caller might have to wait."""
        is_due = max(self._last[host] + interval, self._paused_until[host]) <= time.monotonic()
        if is_due and not self._locks[host].locked():
            del self._last[host], self._paused_until[host], self._locks[host]

    def pause(self, host: str, seconds: float) -> None:
        self._paused_until[host] = max(self._paused_until[host], time.monotonic() + seconds)
