"""Tasks that outlive whoever started them."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

Value = TypeVar("Value")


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
