"""Converter processes. One that hangs or crashes costs its own call and no other."""

import asyncio
import math
import os
import pickle
import signal
import sys
from asyncio.subprocess import Process
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from plainpage.concurrency import processes
from plainpage.concurrency.shares import Share
from plainpage.engine.conversion import Frozen, Task, perform
from plainpage.engine.result import Result
from plainpage.model.errors import Code, Error

Value = TypeVar("Value")

# A process keeps some of the memory that a heavy page took, so a server replaces it after one.
# Size alone would not tell: most large pages are scripts, which cost little.
_HEAVY_BYTES = 1_000_000
_HEAVY_SECONDS = 1
# When its caller has gone, a conversion may still finish this soon: a new process costs as much.
_GRACE_SECONDS = 0.5
# A job's page has its seconds of the processor, if it gets them within this many times as long.
_SLOWEST_UNDER_LOAD = 5
_KILLED = -getattr(signal, "SIGKILL", 9)


class _KilledError(Error):
    """The process was ended from outside, so the page may be innocent."""


def usable_cores() -> int:
    """Those that we may run on, within a container's quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # no quota is spelt "max"
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(cores, math.ceil(quota / period))
    return cores


def _cpu_seconds(process: Process) -> float:
    import psutil

    with suppress(psutil.Error):
        return float(sum(psutil.Process(process.pid).cpu_times()[:4]))  # with its children's
    return 0


class Pool:
    """Processes start when work overlaps. They never import the program's main module.

    Those of a server have less priority and bounded memory, and are shared fairly among keys.
    """

    def __init__(self, size: int, seconds: float, *, for_server: bool = False) -> None:
        self.size = size
        self.start_failure: OSError | None = None
        """Why no process could be started, until one can again."""
        self._seconds = seconds
        self._for_server = for_server
        self._share = Share(size, "conversions")
        self._idle: deque[Process] = deque()
        """Those that may still be starting are on the left."""
        self._owners: set[int] = set()

    async def convert(self, task: Task) -> Result:
        request = task.request
        # A process reads hostile input, and has no use for the caller's secrets.
        task = task._replace(request=replace(request, headers=None), for_server=self._for_server)
        # A process that has opened a cursor's page stays, for the page's next part.
        may_replace = self._for_server and not isinstance(task.subject, Frozen)
        return await self.run(
            partial(perform, task), request.owner, request.is_background, may_replace
        )

    async def run(
        self,
        call: Callable[[], Value],
        owner: int = 0,
        waits: bool = True,
        may_replace: bool = False,
    ) -> Value:
        """Any call that can be pickled, such as a `partial` of one of our functions."""
        async with self._share.turn(
            owner, None if waits or not self._for_server else self._seconds
        ):
            pickled = pickle.dumps(call)
            is_large = may_replace and len(pickled) > _HEAVY_BYTES
            try:
                outcome = await self._exchange(await self._take(owner), pickled, waits, is_large)
            except _KilledError:
                outcome = await self._exchange(await self._start(), pickled, waits, is_large)
        if isinstance(outcome, Error):
            raise outcome
        return cast(Value, outcome)

    async def warm_up(self) -> None:
        self._idle.appendleft(await self._start())

    async def close(self) -> None:
        while self._idle:
            await processes.end(self._idle.pop())

    async def _take(self, owner: int) -> Process:
        """A key that has other conversions running is the one to wait for a process to start."""
        self._idle = deque([process for process in self._idle if process.returncode is None])
        self._owners.add(owner)
        keeps_spare = len(self._owners) > 1 and self._share.held.total() < self._share.size
        if len(self._idle) < 1 + keeps_spare:
            await self.warm_up()
        if not self._idle:  # another task has had it
            return await self._start()
        return self._idle.pop() if self._share.held[owner] == 1 else self._idle.popleft()

    async def _exchange(self, process: Process, call: bytes, waits: bool, is_large: bool) -> Any:
        answer = asyncio.ensure_future(processes.exchange(process, call))
        is_reusable, is_metered = False, waits and self._for_server
        used_before = _cpu_seconds(process) if is_large or is_metered else 0

        def used() -> float:
            return _cpu_seconds(process) - used_before

        try:
            if not await self._is_in_time(answer, used if is_metered else None):
                message = f"Converting it took more than {self._seconds:,g} seconds."
                raise Error(Code.CONVERSION_FAILED, message)
            if answer.exception():
                raise await self._cause_of_death(process)
            is_reusable = not is_large or used() < _HEAVY_SECONDS
            return answer.result()
        except asyncio.CancelledError:
            await asyncio.wait([answer], timeout=_GRACE_SECONDS if self._for_server else 0)
            is_reusable = answer.done() and not answer.exception()
            raise
        finally:
            answer.cancel()
            if is_reusable and len(self._idle) < self._share.size:
                self._idle.append(process)
            else:
                await processes.end(process)

    async def _is_in_time(
        self, answer: asyncio.Future[Any], used: Callable[[], float] | None
    ) -> bool:
        """With `used`, only those seconds of the processor count, not the wait for a core."""
        tick, waited = min(1, self._seconds), 0.0
        # Tick by tick, so that a stall of our own, as on a slow pipe, counts as one.
        while not (await asyncio.wait([answer], timeout=tick))[0]:
            waited += tick
            spent = used() if used else waited
            if spent >= self._seconds or waited >= _SLOWEST_UNDER_LOAD * self._seconds:
                return False
        return True

    async def _cause_of_death(self, process: Process) -> Error:
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), 1)
        if self._for_server and process.returncode == _KILLED:
            message = "The converter was killed. Try again in a few seconds."
            return _KilledError(Code.SERVICE_UNAVAILABLE, message, retry_after=2)
        message = f"The converter crashed on it, with status {process.returncode}."
        return Error(Code.CONVERSION_FAILED, message)

    async def _start(self) -> Process:
        seconds = math.ceil(self._seconds)
        arguments = _SLOWEST_UNDER_LOAD * seconds + 60, "server" if self._for_server else "bulk"
        try:
            process = await processes.start("plainpage.engine.converter_process", *arguments)
        except OSError as failure:
            self.start_failure, message = failure, "No new converter can be started."
            raise Error(Code.SERVICE_UNAVAILABLE, message, retry_after=2) from None
        self.start_failure = None
        if not self._for_server:  # so that its imports do not count against the first call
            try:
                with suppress(EOFError):  # which the first call will find out
                    await processes.exchange(process, pickle.dumps(int))
            except BaseException:
                await processes.end(process)
                raise
        return process
