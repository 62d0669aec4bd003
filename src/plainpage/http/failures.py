"""Errors, in the shape that each dialect's clients expect."""

import math
from typing import Any

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.types import Scope

from plainpage.errors import Code, Error

_FLAT_PREFIXES = ("/fetch", "/crawl", "/map", "/search")
_FLAT_PATHS = {
    *_FLAT_PREFIXES,
    *(f"/v1{path}" for path in _FLAT_PREFIXES),
    "/v1/convert/url",
    "/v1/convert/html",
}
# Firecrawl's SDK tries a 502 three times, which would triple the charge.
_FAILED_DEPENDENCY = 424


class Failure(BaseModel):
    success: bool = False
    error: str
    code: Code
    status_code: int | None = None
    """The site's own status, if it answered."""


class Problem(BaseModel):
    code: Code
    message: str


class NestedFailure(BaseModel):
    error: Problem


def documented(model: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    return {
        "4XX": {"model": model, "description": "Refused: the code says why."},
        "5XX": {"model": model, "description": "The site or the service failed."},
    }


def flat(error: Error) -> dict[str, Any]:
    status = {"status_code": error.status_code} if error.status_code else {}
    return {"success": False, "error": error.message, "code": error.code, **status}


def respond(scope: Scope, error: Error, headers: dict[str, str] | None = None) -> JSONResponse:
    path, status, headers = scope["path"], error.code.status, dict(headers or {})
    scope["state"]["error"] = error
    if status in (429, 503):
        headers["Retry-After"] = str(max(1, math.ceil(error.retry_after or 5)))
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if path.startswith("/v2/"):
        return JSONResponse(flat(error), _FAILED_DEPENDENCY if status == 502 else status, headers)
    nested = {"error": {"code": error.code, "message": error.message}}
    return JSONResponse(flat(error) if path in _FLAT_PATHS else nested, status, headers)


def from_validation(invalid: RequestValidationError) -> Error:
    problem = invalid.errors()[0]
    names = [part for part in problem["loc"][1:] if isinstance(part, str)]
    name = ".".join(names).encode(errors="replace").decode() or "The request body"
    is_empty = problem["type"] == "string_too_short" and not problem["input"]
    if problem["type"] == "missing" or is_empty:
        return Error(Code.MISSING_PARAM, f"{name} is missing.")
    return Error(Code.INVALID_PARAM, f"{name} is invalid: {problem['msg']}.")
