"""Tasks on one event loop: those that outlive their caller, are shared, or run long."""

import asyncio
import sys
import time
from collections import Counter
from collections.abc import Coroutine
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

Value = TypeVar("Value")

Key = TypeVar("Key")

_SLICE_SECONDS = 0.0005
# A short request needs several turns of the event loop, and should not wait a slice for each.
_TURNS_BETWEEN = 4
# Long loops queue for their slices, so that a hundred of them hold others up no more than one.
_QUEUES: WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakValueDictionary()


class Tasks(set[asyncio.Task[Any]]):
    """Those that are still running. Their failures are not logged, since they may name a site."""

    def start(self, work: Coroutine[Any, Any, Value]) -> asyncio.Task[Value]:
        task = asyncio.create_task(work)
        self.add(task)
        task.add_done_callback(self.discard)
        task.add_done_callback(lambda _: task.cancelled() or task.exception())
        return task

    async def finish(self) -> None:
        await asyncio.gather(*self, return_exceptions=True)

    async def cancel(self) -> None:
        for task in self:
            task.cancel()
        await self.finish()


class SingleFlight(Generic[Key, Value]):
    """Work that identical requests share, for as long as any of them wants it."""

    def __init__(self) -> None:
        self._tasks: dict[Key, asyncio.Task[Value]] = {}
        self._callers: Counter[Key] = Counter()

    def __contains__(self, key: Key) -> bool:
        return key in self._tasks and not self._tasks[key].done()

    def start(self, key: Key, work: Coroutine[None, None, Value]) -> None:
        task = self._tasks[key] = asyncio.create_task(work)
        # If every caller has gone, asyncio would log the failure, which names the site.
        task.add_done_callback(lambda _: task.cancelled() or task.exception())

    async def join(self, key: Key) -> Value:
        self._callers[key] += 1
        try:
            return await asyncio.shield(self._tasks[key])
        finally:
            self._callers[key] -= 1
            if not self._callers[key]:
                del self._callers[key]
                self._tasks.pop(key).cancel()


def let_threads_in() -> None:
    """For a process of our own, whose threads write to the store while a long loop runs.

    A thread asks for the interpreter's lock only after waiting a whole interval. Each slice's end
    frees the lock for an instant, which restarts that wait, so the interval must be the shorter.
    """
    sys.setswitchinterval(_SLICE_SECONDS / 2)


class Timeslice:
    """Lets a long loop share the event loop. In a thread it would still hold the interpreter."""

    def __init__(self) -> None:
        self._until = time.perf_counter() + _SLICE_SECONDS

    async def share(self) -> None:
        """Let other tasks run, if this one has used up its time."""
        if time.perf_counter() > self._until:
            async with _QUEUES.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
                for _ in range(_TURNS_BETWEEN):
                    await asyncio.sleep(0)
            self._until = time.perf_counter() + _SLICE_SECONDS
