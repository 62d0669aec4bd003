"""A child process that runs calls on hostile input, so that a crash or a hang costs only that call.

It reads pickled calls on stdin and answers on stdout, and ends when stdin closes. So none outlives
its parent for long.
"""

import asyncio
import os
import pickle
import signal
import sys
import traceback
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from typing import Any

from plainpage.model.errors import Code, Error


def environment_without_settings() -> dict[str, Any]:
    """For a process that reads hostile input. The settings may hold secrets."""
    return {name: value for name, value in os.environ.items() if "PLAINPAGE_" not in name.upper()}


async def start(module: str, *arguments: object) -> Process:
    """`module` prepares the process, and then calls `answer_calls`."""
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", module, *map(str, arguments)),
        stdin=PIPE,
        stdout=PIPE,
        env=environment_without_settings() | {"OPENBLAS_NUM_THREADS": "1"},
        limit=1 << 20,
    )


async def exchange(process: Process, call: bytes) -> Any:
    """What the pickled call returned, or the Error that it raised. EOFError if the process died."""
    assert process.stdin and process.stdout
    try:
        process.stdin.write(call)
        size = int.from_bytes(await process.stdout.readexactly(8))
        return pickle.loads(await process.stdout.readexactly(size))
    except (OSError, RuntimeError):
        raise EOFError from None


async def end(process: Process) -> None:
    with suppress(ProcessLookupError):
        process.kill()
    if process.stdin:
        process.stdin.close()
    await process.wait()


def answer_calls(last_seconds: int) -> None:
    """The child's side."""
    # Answers get a descriptor of their own, where no library's printing can corrupt them.
    answers, calls = os.fdopen(os.dup(1), "wb"), os.fdopen(0, "rb")
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when we end
    alarm = getattr(signal, "alarm", int)
    with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):  # the parent was killed
        while calls.peek(1):
            call = pickle.load(calls)
            alarm(last_seconds)  # should the parent be killed while we hang, this ends us
            answer = pickle.dumps(_outcome(call))
            alarm(0)
            answers.write(len(answer).to_bytes(8) + answer)
            answers.flush()
    os._exit(0)


def _outcome(call: Any) -> Any:
    try:
        return call()
    except Error as error:
        return error
    except (MemoryError, RecursionError):
        return Error(Code.CONVERSION_FAILED, "The page is too large or too intricate to convert.")
    except Exception as fault:
        # Without its message, which may quote the page.
        traceback.print_tb(fault.__traceback__)
        return Error(Code.INTERNAL_ERROR, f"The converter failed with {type(fault).__name__}.")
