"""Keeps this process's holds on credits from lapsing, and gives back those of dead processes."""

import asyncio
import itertools
import secrets
import time
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from plainpage.model.errors import Error
from plainpage.server.store import holds
from plainpage.server.store.database import Database

_CLOSING_SECONDS = 2


class HoldKeeper:
    def __init__(self, records: Database, seconds: float) -> None:
        self.records = records
        self.seconds = seconds
        """How long a hold lasts unless it is renewed."""
        self.open: dict[str, float] = {}
        """When each of this process's holds was opened, by its id."""
        self._tasks: set[asyncio.Task[None]] = set()
        self._process, self._numbers = secrets.token_hex(12), itertools.count()

    def new_id(self) -> str:
        return f"{self._process}-{next(self._numbers)}"

    def in_background(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Out of reach of the request's cancellation."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def run(self) -> None:
        turn = self.seconds / 4
        while True:
            with suppress(Error):  # the store is down, and will be asked again
                now = time.time()
                if slow := [name for name, opened in self.open.items() if opened < now - turn]:
                    await self.records.run(holds.renew(slow, now + self.seconds))
                for hold in await holds.lapsed(self.records, now):
                    await self.records.run(holds.give_back(hold, now))
            await asyncio.sleep(turn)

    async def close(self) -> None:
        """Let the requests that were cut off settle. The holds of any that cannot will lapse."""
        give_up_at = time.monotonic() + _CLOSING_SECONDS
        while (self._tasks or self.open) and time.monotonic() < give_up_at:
            await asyncio.sleep(0.01)
        for task in self._tasks:
            task.cancel()
