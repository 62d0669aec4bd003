"""Where the engine's conversions run."""

import asyncio
from typing import Protocol

from plainpage.engine.conversion import Converted, Task, perform

_TURN_SECONDS = 1


class Converter(Protocol):
    async def run(self, task: Task) -> Converted: ...

    async def close(self) -> None: ...


class ThreadConverter:
    """One page at a time, though none waits long for a heavy one.

    Two threads at once contend for the interpreter, and together take a third longer.
    """

    def __init__(self) -> None:
        self._turn = asyncio.Lock()

    async def run(self, task: Task) -> Converted:
        async with self._turn:
            work = asyncio.ensure_future(asyncio.to_thread(perform, task))
            try:
                await asyncio.wait([work], timeout=_TURN_SECONDS)
            except asyncio.CancelledError:
                work.cancel()
                raise
        return await work

    async def close(self) -> None:
        pass
