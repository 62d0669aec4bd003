"""Worker processes. One that hangs or crashes costs its own input and no other."""

import asyncio
import math
import os
import pickle
import sys
from asyncio.subprocess import Process
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from plainpage.concurrency import processes
from plainpage.model.errors import Code, Error

Value = TypeVar("Value")


def usable_cores() -> int:
    """Those that we may run on, within a container's quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # no quota is spelt "max"
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(cores, math.ceil(quota / period))
    return cores


class Pool:
    def __init__(self, size: int, seconds: int) -> None:
        self.size = size
        self._seconds = seconds
        self._turns = asyncio.Semaphore(size)
        self._idle: list[Process] = []

    async def run(self, call: Callable[[], Value]) -> Value:
        async with self._turns:
            self._idle = [process for process in self._idle if process.returncode is None]
            process = self._idle.pop() if self._idle else await self._start()
            try:
                outcome: Value | Error = await self._in_time(process, call)
            except BaseException:
                await processes.end(process)
                raise
            self._idle.append(process)
        if isinstance(outcome, Error):
            raise outcome
        return outcome

    async def _in_time(self, process: Process, call: Callable[[], object]) -> Any:
        answer = asyncio.ensure_future(processes.exchange(process, pickle.dumps(call)))
        try:
            # Second by second, so that a wait of our own, as for a slow pipe, counts as one.
            for _ in range(self._seconds):
                if (await asyncio.wait([answer], timeout=1))[0]:
                    return answer.result()
        except EOFError:
            message = f"The converter crashed on it, with status {await process.wait()}."
            raise Error(Code.CONVERSION_FAILED, message) from None
        finally:
            answer.cancel()
        message = f"Converting it took more than {self._seconds:,} s."
        raise Error(Code.CONVERSION_FAILED, message, hint="--convert-timeout raises the limit.")

    async def _start(self) -> Process:
        process = await processes.start("plainpage.cli.bulk.worker", 2 * self._seconds + 60)
        try:
            with suppress(EOFError):  # the first input will find that out
                await processes.exchange(process, pickle.dumps(int))  # its imports are not timed
        except BaseException:
            await processes.end(process)
            raise
        return process

    async def close(self) -> None:
        while self._idle:
            await processes.end(self._idle.pop())
