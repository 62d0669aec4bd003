"""One family of routes, as its clients expect it to behave."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter

from plainpage.model.errors import Error
from plainpage.model.settings import Settings

MAX_JSON_BYTES = 1 << 20


@dataclass(frozen=True)
class Dialect:
    router: APIRouter
    failure: Callable[[Error], dict[str, Any]]
    """The body of an error."""
    status: Callable[[Error], int] = lambda error: error.code.status
    body_limit: Callable[[str, Settings], int] = lambda path, settings: MAX_JSON_BYTES
    prefix: str | None = None
    """Unknown paths below it also fail in this dialect."""

    def owns(self, path: str) -> bool:
        is_below = self.prefix is not None and path.startswith(self.prefix)
        return is_below or bool(self.methods(path))

    def methods(self, path: str) -> set[str]:
        routes: list[Any] = self.router.routes
        return {name for route in routes if route.path_regex.match(path) for name in route.methods}
