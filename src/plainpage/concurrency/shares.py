"""Fair shares of whatever is scarce: converters, requests, uploads, browser pages, job pages, space.

One rule decides, so that a key alone can use all the slots, and the next key still finds a spare.
"""

import asyncio
import math
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Self

from plainpage.model.errors import Code, Error

_HELD_FOR_EACH_FREE = 4
_MAX_WAITING_A_KEY = 1000
# A connection buffers about this much of any page, whether we read it or not.
_SMALL_PAGE_BYTES = 256 * 1024


def may_take(held: float, left: float) -> bool:
    """A key that holds this much may take more, if that leaves a quarter as much for the others."""
    return held <= _HELD_FOR_EACH_FREE * left


class Share:
    """`slots` is what one key alone gets. There are a quarter more, which only other keys reach."""

    def __init__(self, slots: int, what: str) -> None:
        self.size = slots + math.ceil(slots / _HELD_FOR_EACH_FREE)
        self.held: Counter[int] = Counter()
        self.waiting: dict[int, deque[asyncio.Future[None]]] = {}
        """By key, with the one that was served longest ago first."""
        self._free = self.size
        self._what = what

    @asynccontextmanager
    async def turn(self, owner: int, patience: float | None) -> AsyncIterator[None]:
        """Hold a slot. After waiting `patience` seconds for one, the request is refused."""
        task = asyncio.current_task()
        if any(turn.share is self and turn.is_held for turn in _TURNS.get(task, ())):
            yield  # waiting for a second one could wait for ever
            return
        turn = _Turn(self, owner)
        await turn.take(patience)
        _TURNS.setdefault(task, []).append(turn)
        try:
            yield
        finally:
            _TURNS[task].remove(turn)
            if not _TURNS[task]:
                del _TURNS[task]
            turn.give_back()

    async def take(self, owner: int, patience: float | None) -> None:
        if owner not in self.waiting and self._has_room_for(owner):
            return self._grant(owner)
        is_long = patience is not None and len(self.waiting.get(owner, ())) >= _MAX_WAITING_A_KEY
        if patience == 0 or is_long:
            raise self._refusal()
        granted = asyncio.get_running_loop().create_future()
        self.waiting.setdefault(owner, deque()).append(granted)
        try:
            async with asyncio.timeout(patience):
                # Shielded, so that the queue never holds a cancelled future.
                await asyncio.shield(granted)
        except BaseException as failure:
            if granted.done():
                self.give_back(owner)
            else:
                self._leave_queue(owner, granted)
            raise self._refusal() if isinstance(failure, TimeoutError) else failure from None

    def give_back(self, owner: int) -> None:
        """The slot goes to the waiting key that holds least, and among those to each in turn."""
        self._free += 1
        self.held[owner] -= 1
        if not self.held[owner]:
            del self.held[owner]
        while self.waiting:
            if not self._has_room_for(owner := min(self.waiting, key=self.held.__getitem__)):
                return
            queue = self.waiting.pop(owner)
            self._grant(owner)
            queue.popleft().set_result(None)
            if queue:
                self.waiting[owner] = queue

    def _has_room_for(self, owner: int) -> bool:
        return may_take(self.held[owner], self._free - 1)

    def _grant(self, owner: int) -> None:
        self._free -= 1
        self.held[owner] += 1

    def _leave_queue(self, owner: int, granted: asyncio.Future[None]) -> None:
        self.waiting[owner].remove(granted)
        if not self.waiting[owner]:
            del self.waiting[owner]

    def _refusal(self) -> Error:
        message = f"The service is at capacity: there is no room for more {self._what}."
        return Error(Code.CAPACITY_EXCEEDED, f"{message} Try again shortly.", retry_after=1)


@dataclass(slots=True, eq=False)
class _Turn:
    share: Share
    owner: int
    is_held: bool = False

    async def take(self, patience: float | None) -> None:
        await self.share.take(self.owner, patience)
        self.is_held = True

    def give_back(self) -> None:
        if self.is_held:
            self.is_held = False
            self.share.give_back(self.owner)


_TURNS: dict[asyncio.Task[Any] | None, list[_Turn]] = {}


@asynccontextmanager
async def stepping_aside() -> AsyncIterator[None]:
    """A task that is only waiting holds no slot. Afterwards it queues for those that it had."""
    turns = [turn for turn in _TURNS.get(asyncio.current_task(), ()) if turn.is_held]
    for turn in turns:
        turn.give_back()
    yield
    for turn in turns:
        await turn.take(None)


class Memory:
    """Bounds the bytes of the pages that have begun to arrive, and are not converted yet.

    Up to `max_bytes` in all, any page may grow. Past that, a page needs one of a few slots, with
    which it may grow to any size. So some page can always finish, and make room for the next.
    """

    def __init__(self, max_bytes: int, slots: int, patience: float) -> None:
        self.free_bytes = max_bytes
        self.slots = Share(slots, "large pages")
        self._patience = patience

    def reservation(self, owner: int, is_background: bool) -> "Room":
        return Room(self, owner, None if is_background else self._patience)


class Room:
    """One page's part of a `Memory`, until its `with` block ends."""

    def __init__(self, memory: Memory, owner: int, patience: float | None) -> None:
        self._memory, self._patience = memory, patience
        self._slot = _Turn(memory.slots, owner)
        self._bytes = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def try_to_fit(self, size: int) -> bool:
        """Hold `size` bytes in all, if that takes no waiting."""
        more = size - self._bytes
        if self._slot.is_held or more <= 0 or size <= _SMALL_PAGE_BYTES:
            return True
        if more > self._memory.free_bytes:
            return False
        self._memory.free_bytes -= more
        self._bytes = size
        return True

    async def fit(self, size: int) -> None:
        if not self.try_to_fit(size):
            await self._slot.take(self._patience)

    def release(self) -> None:
        self._memory.free_bytes += self._bytes
        self._bytes = 0
        self._slot.give_back()
