"""A process of the pool. Its arguments are its last deadline in seconds, and what it is for."""

import os
import signal
import sys
from contextlib import suppress
from importlib import import_module

from plainpage.concurrency.processes import answer_calls
from plainpage.concurrency.resources import tune_allocation

_MAX_MEMORY_BYTES = 2 << 30


def _confine() -> None:
    # The server ends us by closing stdin, once the requests in flight are done.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform == "linux":
        import resource

        os.nice(5)  # a cache hit should not wait for a core behind a conversion
        with suppress(ValueError):  # the operator's own limit is lower already
            resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))


if __name__ == "__main__":
    if sys.argv[2] == "server":
        _confine()
        import_module("plainpage.formats.html.reader")  # before the first page waits for it
    import_module("plainpage.engine.conversion")
    tune_allocation()
    answer_calls(int(sys.argv[1]))
