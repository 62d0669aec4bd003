"""A converter process: reads tasks on stdin and answers on stdout, until stdin closes."""

import os
import pickle
import signal
import sys
from contextlib import suppress
from dataclasses import replace
from importlib import import_module

from plainpage.engine.conversion import Converted, perform
from plainpage.errors import Error
from plainpage.service.memory import tune_allocation

_MAX_MEMORY_BYTES = 2 << 30


def main(seconds: int) -> None:
    # Answers get a descriptor of their own, where no library's printing can corrupt them.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # The server ends us by closing stdin, once the requests in flight are done.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform == "linux":
        import resource

        os.nice(5)  # a cache hit should not wait for a core behind a conversion
        with suppress(ValueError):  # the operator's own limit is lower already
            resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    import_module("plainpage.formats.html.reader")  # before the first request waits for it
    tune_allocation()
    # Should the server be killed while we hang, this ends us.
    alarm = getattr(signal, "alarm", int)
    tasks = os.fdopen(0, "rb")
    while tasks.peek(1):
        task = pickle.load(tasks)
        alarm(seconds)
        outcome: Converted | Error
        try:
            outcome = perform(task._replace(has_deadline=True))
            outcome = outcome._replace(result=replace(outcome.result, page=None))
        except Error as error:
            outcome = error
        alarm(0)
        answer = pickle.dumps(outcome)
        answers.write(len(answer).to_bytes(8) + answer)
        answers.flush()


if __name__ == "__main__":
    main(int(sys.argv[1]))
