"""One family of routes, as its clients expect it to behave, and the shapes of our own errors."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from fastapi import APIRouter
from pydantic import BaseModel

from plainpage.model.errors import Code, Error
from plainpage.server.http.fields import Described, about, spelt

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


class Failure(Described):
    success: bool = about("Always false.", False)
    error: str = about("The cause, in words that may change.")
    code: Code = about("The error code. Branch on this.")
    status_code: int | None = about("The site's own HTTP status, if it answered.", None)


class Problem(Described):
    LIKE = (Failure,)

    code: Code
    error: str = spelt("message", ...)


class NestedFailure(Described):
    error: Problem = about("What went wrong.")


def router_for(tag: str, failure: type[BaseModel], **more: Any) -> APIRouter:
    responses: dict[int | str, dict[str, Any]] = {
        "4XX": {"model": failure, "description": "Refused: the code says why."},
        "5XX": {"model": failure, "description": "The site or the service failed."},
    }
    return APIRouter(tags=[tag], responses=responses | more.pop("responses", {}), **more)


def flat(error: Error) -> dict[str, Any]:
    status = {"status_code": error.status_code} if error.status_code else {}
    return {"success": False, "error": error.message, "code": error.code, **status}


def nested(error: Error) -> dict[str, Any]:
    return {"error": {"code": error.code, "message": error.message}}
