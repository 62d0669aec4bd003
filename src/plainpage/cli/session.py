"""Run a command's work against the network."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from plainpage.engine.core import Engine
from plainpage.engine.cursor_store import CursorFolder
from plainpage.engine.pipeline import OPT_IN
from plainpage.model.options import Options
from plainpage.model.settings import Settings

Outcome = TypeVar("Outcome")


def settings_for(options: Options) -> Settings:
    # Here the caller is the operator, so asking for the browser or for OCR enables it.
    enabled: dict[str, Any] = {
        name: "auto" for name in OPT_IN if getattr(options, name) not in (None, "never")
    }
    if options.waits:
        enabled["render"] = "auto"
    return Settings(**enabled)


def run(
    work: Callable[[Engine], Awaitable[Outcome]],
    options: Options,
) -> Outcome:
    settings = settings_for(options)

    async def session() -> Outcome:
        engine = Engine(settings, CursorFolder(settings.data_dir / "cursors"))
        try:
            return await work(engine)
        finally:
            await engine.close()

    return asyncio.run(session())
