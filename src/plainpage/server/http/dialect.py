"""One family of routes, as its clients expect it to behave."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from fastapi import APIRouter

from plainpage.model.errors import Code, Error

SITE_FAILURES = (*(code for code in Code if code.status == 502), Code.RATE_LIMITED)
"""Billed, but with a status that other services' clients repeat by themselves, and pay for again."""


class Dialect(NamedTuple):
    router: APIRouter
    failure: Callable[[Error], dict[str, Any]]
    """The body of an error."""
    statuses: Mapping[Code, int] = {}
    """The errors that have another HTTP status here."""
    uploads: str | None = None
    """The route that takes a whole document. The others take only small bodies."""
    prefix: str | tuple[str, ...] = ()
    """Unknown paths below it also fail in this dialect."""

    def owns(self, path: str) -> bool:
        return path.startswith(self.prefix) or bool(self.methods(path))

    def methods(self, path: str) -> set[str]:
        routes: list[Any] = self.router.routes
        matching = (route for route in routes if route.path_regex.match(path))
        return {name for route in matching for name in getattr(route, "methods", ["GET"])}
