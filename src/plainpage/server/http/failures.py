"""Errors, in the shapes of our own dialects."""

from typing import Any

from pydantic import BaseModel

from plainpage.model.errors import Code, Error
from plainpage.server.http.fields import Described, about, spelt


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


def documented(model: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    return {
        "4XX": {"model": model, "description": "Refused: the code says why."},
        "5XX": {"model": model, "description": "The site or the service failed."},
    }


def flat(error: Error) -> dict[str, Any]:
    status = {"status_code": error.status_code} if error.status_code else {}
    return {"success": False, "error": error.message, "code": error.code, **status}


def nested(error: Error) -> dict[str, Any]:
    return {"error": {"code": error.code, "message": error.message}}
