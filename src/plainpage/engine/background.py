"""Run asynchronous work for a caller who waits."""

import asyncio
import sys
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from contextlib import aclosing, suppress
from queue import SimpleQueue
from typing import TypeVar

Value = TypeVar("Value")

_CLEANUP_SECONDS = 10


def iterate(values: AsyncGenerator[Value]) -> Generator[Value]:
    """A loop and a thread of its own leave the caller's loop untouched, as a notebook needs.

    What is already under way goes on while the caller is busy with a value.
    """
    given: SimpleQueue[tuple[Value] | BaseException | None] = SimpleQueue()
    wanted = asyncio.Semaphore(0)

    async def drive() -> None:
        async with aclosing(values):
            async for value in values:
                given.put((value,))
                await wanted.acquire()

    def run() -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: loop):
                loop.run_until_complete(task)
            given.put(None)
        except BaseException as failure:
            given.put(failure)

    loop = asyncio.new_event_loop()
    task = loop.create_task(drive())
    thread = threading.Thread(target=run, name="plainpage", daemon=True)
    thread.start()
    try:
        while (got := given.get()) is not None:
            if isinstance(got, BaseException):
                raise got
            yield got[0]
            loop.call_soon_threadsafe(wanted.release)
    finally:
        # After Ctrl-C or a `break`, the work is still under way. Otherwise the loop is closed.
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(task.cancel)
        if not sys.is_finalizing() and thread is not threading.current_thread():
            thread.join(_CLEANUP_SECONDS)


def wait_for(work: Callable[[], Awaitable[Value]]) -> Value:
    async def once() -> AsyncGenerator[Value]:
        yield await work()

    [value] = iterate(once())
    return value
