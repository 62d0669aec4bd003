"""Keep Python's cycle collector out of a conversion."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def paused() -> Iterator[None]:
    """A page becomes up to millions of objects and no cycle, so collecting only costs time.

    Of several threads, only the one that found the collector running stops and restarts it.
    """
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
