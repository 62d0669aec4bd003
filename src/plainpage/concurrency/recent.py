"""The values last used, within a size."""

from collections.abc import Callable
from typing import Generic, TypeVar

from plainpage.concurrency.locks import fork_safe_lock

Value = TypeVar("Value")
_LOCK = fork_safe_lock()


class Recent(Generic[Value]):
    """Safe across threads and forks. The newest value stays, however large it is."""

    def __init__(self, max_size: int) -> None:
        self._entries: dict[str, tuple[Value, int]] = {}
        self._room = max_size

    def get(self, name: str) -> Value | None:
        with _LOCK:
            if name not in self._entries:
                return None
            entry = self._entries[name] = self._entries.pop(name)
            return entry[0]

    def put(self, name: str, value: Value, size: int) -> None:
        with _LOCK:
            self._drop(name)
            self._room -= size
            while self._room < 0 and self._entries:
                self._drop(next(iter(self._entries)))
            self._entries[name] = value, size

    def forget(self, name: str) -> None:
        with _LOCK:
            self._drop(name)

    def forget_oldest_while(self, is_spent: Callable[[Value], bool]) -> None:
        with _LOCK:
            while self._entries and is_spent(next(iter(self._entries.values()))[0]):
                self._drop(next(iter(self._entries)))

    def _drop(self, name: str) -> None:
        self._room += self._entries.pop(name, (None, 0))[1]
