"""Ending the server within `shutdown_seconds` of a signal, whatever it is doing."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from types import FrameType

from uvicorn.server import HANDLED_SIGNALS

_log = logging.getLogger("plainpage")


def closing_seconds(total: float) -> float:
    """The last part of the time, for answering the requests that are cut short, and tidying up."""
    return min(5, total / 2)


def on_stop(action: Callable[[], None]) -> None:
    """Run this at the first signal to stop, in a thread, since the main one may be stuck.

    uvicorn must have set its own handlers, which go on working.
    """
    signals: SimpleQueue[int] = SimpleQueue()
    earlier = {number: signal.getsignal(number) for number in HANDLED_SIGNALS}

    def handle(number: int, frame: FrameType | None) -> None:
        signals.put(number)
        if callable(handler := earlier[signal.Signals(number)]):
            handler(number, frame)

    def wait() -> None:
        signals.get()
        action()

    threading.Thread(target=wait, daemon=True).start()
    for number in earlier:
        signal.signal(number, handle)


def end_within(seconds: float, last_act: Callable[[], None] = lambda: None) -> None:
    """If this process is still there by then, end it and all that it started."""

    def end() -> None:
        time.sleep(seconds - min(0.5, seconds / 10))
        try:
            # In a thread, since whoever reads the log may have stopped reading.
            saying = threading.Thread(target=_log.error, args=["Stopping took too long."])
            saying.start()
            kill_descendants()
            last_act()
            saying.join(0.05)
        finally:
            os._exit(1)

    threading.Thread(target=end, daemon=True).start()


def kill_descendants() -> None:
    """A converter or browser that hangs would not notice that we have gone."""
    import psutil

    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            process.kill()
