"""Errors, in the shape that each dialect's clients expect."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from plainpage.model.errors import Code, Error

Model = TypeVar("Model", bound=BaseModel)


class Failure(BaseModel):
    success: bool = Field(False, description="Always false.")
    error: str = Field(description="The cause, in words that may change.")
    code: Code = Field(description="The error code. Branch on this.")
    status_code: int | None = Field(None, description="The site's own HTTP status, if it answered.")


class Problem(BaseModel):
    code: Code = Field(description="The error code. Branch on this.")
    message: str = Field(description="The cause, in words that may change.")


class NestedFailure(BaseModel):
    error: Problem = Field(description="What went wrong.")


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


def validated(model: type[Model], given: Mapping[str, Any]) -> Model:
    try:
        return model.model_validate(dict(given))
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        raise from_problem(problem, problem["loc"]) from None


def from_problem(problem: Mapping[str, Any], place: Sequence[object]) -> Error:
    """One of pydantic's errors, as ours."""
    names = [part for part in place if isinstance(part, str)]
    name = ".".join(names).encode(errors="replace").decode() or "The request body"
    is_empty = problem["type"] == "string_too_short" and not problem["input"]
    if problem["type"] == "missing" or is_empty:
        return Error(Code.MISSING_PARAM, f"{name} is missing.")
    return Error(Code.INVALID_PARAM, f"{name} is invalid: {problem['msg']}.")
