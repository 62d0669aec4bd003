"""A worker process of a bulk command."""

import gc
from importlib import import_module

from plainpage.concurrency.processes import answer_calls

if __name__ == "__main__":
    # A page is thousands of objects and hardly a cycle, so frequent collections find nothing.
    gc.set_threshold(20_000)
    import_module("plainpage.formats.html.reader")
    gc.freeze()
    answer_calls()
