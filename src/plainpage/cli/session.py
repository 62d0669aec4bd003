"""How a command reaches the network: with which headers, and under which settings."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from plainpage.cli.flags import gathered, option, repeated
from plainpage.model.options import Options, invalid
from plainpage.model.request import Request, private_headers

if TYPE_CHECKING:
    from plainpage.engine.core import Engine
    from plainpage.model.settings import Settings

Value = TypeVar("Value")


class Session:
    def __init__(
        self, header: Sequence[str] = (), timeout: float | None = None, allow: Sequence[str] = ()
    ) -> None:
        parts = [line.partition(":") for line in header]
        if not all(colon for _, colon, _ in parts):
            raise invalid("--header", "must look like 'Name: value'")
        if len({name.strip().lower() for name, _, _ in parts}) < len(parts):
            raise invalid("--header", "names one header twice: join the values in one")
        self.headers = private_headers({name.strip(): text.strip() for name, _, text in parts}, "")
        self.timeout, self._allow = timeout, allow

    def request(self, url: str, options: Options, **more: Any) -> Request:
        return Request(url, options, headers=self.headers, **more)

    def settings(self, options: Options) -> "Settings":
        """Here the caller is the operator, so asking for the browser or for OCR enables it."""
        from plainpage.model.settings import Settings

        given: dict[str, Any] = {"timeout": self.timeout} if self.timeout else {}
        if options.step_option or options.render not in (None, "never"):
            given["render"] = "auto"
        if options.ocr == "auto":
            given["ocr"] = "auto"
        if self._allow:
            given["allow"] = ",".join([*Settings().allow, *self._allow])
        return Settings(**given)

    def engine(self, options: Options) -> "Engine":
        from plainpage.engine.core import Engine
        from plainpage.engine.cursor_store import CursorFolder

        settings = self.settings(options)
        return Engine(settings, CursorFolder(settings.data_dir / "cursors"))

    def run(self, options: Options, work: Callable[["Engine"], Awaitable[Value]]) -> Value:
        import asyncio

        async def with_engine() -> Value:
            async with self.engine(options) as engine:
                return await work(engine)

        return asyncio.run(with_engine())


with_session = gathered(
    "session",
    Session,
    repeated("--header -H", "HEADER", "Send a header such as 'Cookie: a=1' to URL's origin only."),
    option("--timeout", "SECONDS", "How long a download may take.", type=click.FloatRange(0.001)),
    repeated("--allow", "HOST", "Allow a private address, such as localhost:3000."),
)
