"""Run a command's work against the network."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from plainpage.direct import Direct
from plainpage.reading.shelves import FolderShelf
from plainpage.settings import Settings

Result = TypeVar("Result")


def run(work: Callable[[Direct], Awaitable[Result]], render: str | None = None) -> Result:
    # Here the caller is the operator, so asking for the browser enables it.
    settings = Settings(render="auto") if render in ("auto", "always") else Settings()

    async def session() -> Result:
        direct = Direct(settings, FolderShelf(settings.data_dir / "cursors"))
        try:
            return await work(direct)
        finally:
            await direct.close()

    return asyncio.run(session())
