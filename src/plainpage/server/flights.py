"""Work that identical requests share, for as long as any of them wants it."""

import asyncio
from collections import Counter
from collections.abc import Coroutine

from plainpage.engine.result import Result
from plainpage.model.request import Request


class Flights:
    def __init__(self) -> None:
        self._tasks: dict[Request, asyncio.Task[Result]] = {}
        self._callers: Counter[Request] = Counter()

    def __contains__(self, request: Request) -> bool:
        return request in self._tasks and not self._tasks[request].done()

    def start(self, request: Request, work: Coroutine[None, None, Result]) -> None:
        task = self._tasks[request] = asyncio.create_task(work)
        # If every caller has gone, asyncio would log the failure, which names the site.
        task.add_done_callback(lambda _: task.cancelled() or task.exception())

    async def join(self, request: Request) -> Result:
        self._callers[request] += 1
        try:
            return await asyncio.shield(self._tasks[request])
        finally:
            self._callers[request] -= 1
            if not self._callers[request]:
                del self._callers[request]
                self._tasks.pop(request).cancel()
