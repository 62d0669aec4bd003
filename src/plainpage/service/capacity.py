"""A bound on the work that waits."""

from collections.abc import Iterator
from contextlib import contextmanager

from plainpage.errors import Code, Error


def at_capacity() -> Error:
    message = "The service is at capacity. Try again shortly."
    return Error(Code.CAPACITY_EXCEEDED, message, retry_after=1)


class Capacity:
    def __init__(self, slots: int) -> None:
        self._free = slots

    @contextmanager
    def slot(self) -> Iterator[None]:
        if not self._free:
            raise at_capacity()
        self._free -= 1
        try:
            yield
        finally:
            self._free += 1
