"""Let a long loop share the event loop. In a thread it would still hold the interpreter's lock."""

import asyncio
import sys
import time
from weakref import WeakValueDictionary

_SLICE_SECONDS = 0.0005
# A short request needs several turns of the event loop, and should not wait a slice for each.
_TURNS_BETWEEN = 4
# Long loops queue for their slices, so that a hundred of them hold others up no more than one.
_QUEUES: WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakValueDictionary()


def let_threads_in() -> None:
    """For a process of our own, whose threads write to the store while a long loop runs.

    A thread asks for the interpreter's lock only after waiting a whole interval. Each slice's end
    frees the lock for an instant, which restarts that wait, so the interval must be the shorter.
    """
    sys.setswitchinterval(_SLICE_SECONDS / 2)


class Timeslice:
    def __init__(self) -> None:
        self._until = time.perf_counter() + _SLICE_SECONDS

    async def share(self) -> None:
        """Let other tasks run, if this one has used up its time."""
        if time.perf_counter() > self._until:
            async with _QUEUES.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
                for _ in range(_TURNS_BETWEEN):
                    await asyncio.sleep(0)
            self._until = time.perf_counter() + _SLICE_SECONDS
