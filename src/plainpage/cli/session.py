"""How a command reaches the network: with which headers, and under which settings."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from plainpage.model.headers import PrivateHeaders
from plainpage.model.options import Options

if TYPE_CHECKING:
    from plainpage.engine.core import Engine
    from plainpage.model.settings import Settings

Value = TypeVar("Value")


class Session(NamedTuple):
    headers: PrivateHeaders | None = None
    timeout: float | None = None
    allow: list[str] | None = None

    def settings(self, options: Options) -> "Settings":
        """Here the caller is the operator, so asking for the browser or for OCR enables it."""
        from plainpage.model.settings import Settings

        given: dict[str, Any] = {"timeout": self.timeout} if self.timeout else {}
        if options.step_option or options.render not in (None, "never"):
            given["render"] = "auto"
        if options.ocr == "auto":
            given["ocr"] = "auto"
        if self.allow:
            given["allow"] = ",".join([*Settings().allow, *self.allow])
        return Settings(**given)

    @asynccontextmanager
    async def engine(self, options: Options) -> AsyncIterator["Engine"]:
        from plainpage.engine.core import Engine
        from plainpage.engine.cursor_store import CursorFolder

        settings = self.settings(options)
        engine = Engine(settings, CursorFolder(settings.data_dir / "cursors"))
        try:
            yield engine
        finally:
            await engine.close()

    def run(self, options: Options, work: Callable[["Engine"], Awaitable[Value]]) -> Value:
        import asyncio

        async def with_engine() -> Value:
            async with self.engine(options) as engine:
                return await work(engine)

        return asyncio.run(with_engine())
