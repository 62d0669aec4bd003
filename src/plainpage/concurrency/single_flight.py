"""Work that identical requests share, for as long as any of them wants it."""

import asyncio
from collections import Counter
from collections.abc import Coroutine
from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class SingleFlight(Generic[Key, Value]):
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
