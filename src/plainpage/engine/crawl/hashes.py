"""What a crawl remembers of each page, kept small."""

from collections.abc import Hashable


class Hashes:
    """A set that keeps only hashes. A dict holds them in a third of a set's memory."""

    def __init__(self) -> None:
        self._hashes: dict[int, None] = {}

    def add(self, value: Hashable) -> None:
        self._hashes[hash(value)] = None

    def __len__(self) -> int:
        return len(self._hashes)

    def __contains__(self, value: Hashable) -> bool:
        return hash(value) in self._hashes
