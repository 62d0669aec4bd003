"""A pool of converter processes. One that hangs or crashes costs its own task and no other."""

import asyncio
import os
import pickle
import sys
import time
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from dataclasses import replace

from plainpage.engine.conversion import Converted, Shelved, Task
from plainpage.errors import Code, Error
from plainpage.service.capacity import at_capacity

# A process keeps some of the memory that a heavy page took, so after one it is replaced.
# Size alone would not tell: most large pages are scripts, which cost little.
_HEAVY_BYTES = 1_000_000
_HEAVY_SECONDS = 1


class ConverterPool:
    def __init__(self, count: int, seconds: float) -> None:
        self._turns = asyncio.Semaphore(count)
        self._seconds = seconds
        self._idle: list[Process] = []

    async def warm_up(self) -> None:
        """Start one process. The others start when work first overlaps."""
        self._idle.append(await self._start())

    async def run(self, task: Task) -> Converted:
        try:
            async with asyncio.timeout(self._seconds):
                await self._turns.acquire()
        except TimeoutError:
            raise at_capacity() from None
        try:
            # It reads hostile input, and has no use for the caller's secrets.
            harmless = task._replace(request=replace(task.request, headers=None))
            outcome = await self._run(pickle.dumps(harmless), isinstance(task.subject, Shelved))
        finally:
            self._turns.release()
        if isinstance(outcome, Error):
            raise outcome
        return outcome

    async def _run(self, task: bytes, opens_cursor: bool) -> Converted | Error:
        self._idle = [process for process in self._idle if process.returncode is None]
        process = self._idle.pop() if self._idle else await self._start()
        assert process.stdin and process.stdout
        is_reusable, began = False, time.monotonic()
        try:
            async with asyncio.timeout(self._seconds):
                process.stdin.write(task)
                size = int.from_bytes(await process.stdout.readexactly(8))
                outcome: Converted | Error = pickle.loads(await process.stdout.readexactly(size))
            is_light = len(task) < _HEAVY_BYTES or time.monotonic() - began < _HEAVY_SECONDS
            is_reusable = is_light or opens_cursor  # it holds the page open for the next part
            return outcome
        except TimeoutError:
            message = f"Converting the page took more than {self._seconds:g} seconds."
            raise Error(Code.CONVERSION_FAILED, message) from None
        except (EOFError, OSError, RuntimeError):
            raise Error(Code.CONVERSION_FAILED, "The converter crashed on this page.") from None
        finally:
            if is_reusable:
                self._idle.append(process)
            else:
                await _end(process)

    async def _start(self) -> Process:
        # The settings may hold secrets.
        kept = {name: value for name, value in os.environ.items() if "PLAINPAGE_" not in name}
        return await asyncio.create_subprocess_exec(
            *(
                sys.executable,
                "-P",
                "-m",
                "plainpage.service.converter_process",
                str(int(self._seconds) + 5),
            ),
            stdin=PIPE,
            stdout=PIPE,
            env=kept | {"OPENBLAS_NUM_THREADS": "1"},
            limit=1 << 20,
        )

    async def close(self) -> None:
        while self._idle:
            await _end(self._idle.pop())


async def _end(process: Process) -> None:
    with suppress(ProcessLookupError):
        process.kill()
    if process.stdin:
        process.stdin.close()
    await process.wait()
