"""A pool of converter processes. One that hangs or crashes costs its own task and no other."""

import asyncio
import pickle
import signal
import time
from asyncio.subprocess import Process
from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import partial

from plainpage.concurrency import processes
from plainpage.concurrency.shares import Share
from plainpage.engine.conversion import Converted, Shelved, Task, perform_for_service
from plainpage.model.errors import Code, Error
from plainpage.server.health import Health

# A process keeps some of the memory that a heavy page took, so after one it is replaced.
# Size alone would not tell: most large pages are scripts, which cost little.
_HEAVY_BYTES = 1_000_000
_HEAVY_SECONDS = 1
# When its caller has gone, a conversion may still finish this soon: a new process costs as much.
_GRACE_SECONDS = 0.5
_KILLED = -getattr(signal, "SIGKILL", 9)


class _KilledError(Error):
    """The process was ended from outside, so the page may be innocent."""


class ConverterPool:
    def __init__(self, count: int, seconds: float) -> None:
        self._share = Share(count, "conversions")
        self.health = Health("converters")
        self._seconds = seconds
        self._idle: deque[Process] = deque()
        """Those that may still be starting are on the left."""
        self._last_owner: int | None = None
        self._is_shared = False

    async def warm_up(self) -> None:
        """Start one process. The others start when work first overlaps."""
        self._idle.appendleft(await self._start())

    async def run(self, task: Task) -> Converted:
        owner = task.request.owner
        self._is_shared |= self._last_owner not in (None, owner)
        self._last_owner = owner
        async with self._share.turn(owner, self._seconds):
            # It reads hostile input, and has no use for the caller's secrets.
            task = task._replace(request=replace(task.request, headers=None))
            call = pickle.dumps(partial(perform_for_service, task))
            opens_cursor = isinstance(task.subject, Shelved)
            try:
                outcome = await self._run(await self._take(owner), call, opens_cursor)
            except _KilledError:
                outcome = await self._run(await self._start(), call, opens_cursor)
        if isinstance(outcome, Error):
            raise outcome
        return outcome

    async def _take(self, owner: int) -> Process:
        """A key that has other conversions running is the one to wait for a process to start."""
        self._idle = deque([process for process in self._idle if process.returncode is None])
        has_spare = self._is_shared and self._share.held.total() < self._share.size
        if len(self._idle) < 1 + has_spare:
            await self.warm_up()
        if not self._idle:  # another task has had it
            return await self._start()
        return self._idle.pop() if self._share.held[owner] == 1 else self._idle.popleft()

    async def _run(self, process: Process, call: bytes, opens_cursor: bool) -> Converted | Error:
        answer: asyncio.Future[Converted | Error] = asyncio.ensure_future(
            processes.exchange(process, call)
        )
        is_reusable, began = False, time.monotonic()
        try:
            try:
                await asyncio.wait([answer], timeout=self._seconds)
            except asyncio.CancelledError:
                await asyncio.wait([answer], timeout=_GRACE_SECONDS)
                is_reusable = answer.done() and not answer.exception()
                raise
            if not answer.done():
                message = f"Converting the page took more than {self._seconds:g} seconds."
                raise Error(Code.CONVERSION_FAILED, message)
            if answer.exception():
                raise await _cause_of_death(process)
            is_light = len(call) < _HEAVY_BYTES or time.monotonic() - began < _HEAVY_SECONDS
            is_reusable = is_light or opens_cursor  # it holds the page open for the next part
            return answer.result()
        finally:
            answer.cancel()
            if is_reusable and len(self._idle) < self._share.size:
                self._idle.append(process)
            else:
                await processes.end(process)

    async def _start(self) -> Process:
        try:
            module = "plainpage.server.converter_process"
            process = await processes.start(module, int(self._seconds) + 5)
        except OSError as failure:
            self.health.fail(problem := "No new converter can be started.", repr(failure))
            raise Error(Code.SERVICE_UNAVAILABLE, problem, retry_after=2) from None
        self.health.recover()
        return process

    async def close(self) -> None:
        while self._idle:
            await processes.end(self._idle.pop())


async def _cause_of_death(process: Process) -> Error:
    with suppress(TimeoutError):
        await asyncio.wait_for(process.wait(), 1)
    if process.returncode == _KILLED:
        message = "The converter was killed. Try again in a few seconds."
        return _KilledError(Code.SERVICE_UNAVAILABLE, message, retry_after=2)
    return Error(Code.CONVERSION_FAILED, "The converter crashed on this page.")
