"""The OpenAPI schema: FastAPI's, completed from guide.toml, samples.json and the error codes."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable
from copy import deepcopy
from importlib.resources import files

from fastapi import FastAPI

from plainpage.model import media
from plainpage.model.errors import Code, Error
from plainpage.server.http.calls import Dialect
from plainpage.server.http.fields import Asked, Json
from plainpage.server.http.parameters import ReadingHeaders

# Keys are read by hand, which is quicker than FastAPI's way, so they are declared here.
_KEY_SCHEMES = {
    "key": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
    "bearer": {"type": "http", "scheme": "bearer"},
}
_SECURITY = {"admin": ["bearer"], "free": []}
_READING_OPTIONS = {*ReadingHeaders.names(), *ReadingHeaders.names().values()}
SUCCEEDED = "The request succeeded."
_LINK = re.compile(r"\[([^]\n]+)\]\([^)\n]+\)")
_GUIDE = tomllib.loads(files(__package__).joinpath("guide.toml").read_text("utf-8"))


def operations_of(schema: Json) -> dict[str, Json]:
    """By names such as `GET /fetch`."""
    return {
        f"{method.upper()} {path}": operation
        for path, operations in schema["paths"].items()
        for method, operation in operations.items()
    }


def schema_of(app: FastAPI, dialect_of: Callable[[Json], Dialect]) -> Json:
    for extra in (getattr(route, "openapi_extra", None) for route in app.routes):
        if extra and "asked" in extra:
            extra |= _declared(*extra.pop("asked"))
    schema = deepcopy(FastAPI.openapi(app))  # some routes share their declarations
    samples = json.loads(files(__package__).joinpath("samples.json").read_bytes())
    entries = {name: entry for task in _GUIDE["tasks"] for name, entry in task["routes"].items()}
    operations = operations_of(schema)
    for name, operation in operations.items():
        route = name.replace("GET /v1/", "GET /")
        if route != name:
            operation["x-alias-of"] = route
        entry = entries.get(route, {})
        docstring = operation.get("description", "")
        operation["summary"] = docstring.partition(". ")[0].removesuffix(".")
        operation["description"] = f"{docstring} {entry.get('notes', '')}".strip()
        if schemes := _SECURITY.get(operation["tags"][0], _KEY_SCHEMES):
            operation["security"] = [{scheme: []} for scheme in schemes]
        if "body" in entry:
            next(iter(operation["requestBody"]["content"].values()))["example"] = entry["body"]
        _add_parameters(operation, entry)
        _add_reply(operation, entry, samples.get(route))
        method, path = name.replace("{url}", "https://example.com").split()
        _add_failures(operation, dialect_of({"method": method, "path": path}))
    schema["info"]["description"] = _GUIDE["introduction"]
    schema["components"]["securitySchemes"] = _KEY_SCHEMES
    schema["x-tasks"] = [
        task | {"routes": served}
        for task in _GUIDE["tasks"]
        if (served := [name for name in task["routes"] if name in operations])
    ]
    codes = files("plainpage.model").joinpath("codes.toml").read_text("utf-8")
    meanings = tomllib.loads(_LINK.sub(r"\1", codes))["errors"]
    schema["x-errors"] = {
        code.value: {"status": code.status, "billed": code.billed, "meaning": meanings[code]}
        for code in sorted(Code, key=lambda code: code.status)
        if code not in (Code.FILE_ERROR, Code.INVALID_SETTING)  # which no route sends
    }
    return schema


def _declared(model: type[Asked], place: str) -> Json:
    """The parameters of a route that reads them by itself."""
    schema = model.model_json_schema()
    parameters = [
        {"name": name, "in": place, "required": name in schema.get("required", ())}
        | {"description": field["description"], "schema": field}
        for name, field in schema["properties"].items()
    ]
    return {"parameters": parameters} | {k: v for k, v in schema.items() if k.startswith("x-")}


def _headers(names: Iterable[str], side: str = "reply") -> Json:
    meanings = _GUIDE[f"{side}_headers"]
    return {name: {"description": meanings[name], "schema": {"type": "string"}} for name in names}


def _add_parameters(operation: Json, entry: Json) -> None:
    parameters = {p["name"]: dict(p) for p in operation.get("parameters", ())}
    for name, header in _headers(entry.get("request_headers", ()), "request").items():
        parameters[name] = {"name": name, "in": "header", "required": False, **header}
    for name, value in entry.get("example", {}).items():
        parameters[name]["example"] = value

    def rank(parameter: Json) -> tuple[bool, ...]:
        is_shared = parameter["name"] in _READING_OPTIONS and "example" not in parameter
        return not parameter["required"], parameter["in"] == "header", is_shared

    if parameters:
        operation["parameters"] = sorted(parameters.values(), key=rank)


def _add_reply(operation: Json, entry: Json, sample: Json | None) -> None:
    reply = operation["responses"]["200"]
    reply["description"] = entry.get("reply", SUCCEEDED)
    names = list(entry.get("reply_headers", ()))
    if {"key": []} in operation.get("security", ()):
        names.append("X-Credits-Remaining")
    reply["headers"] = _headers(names)
    if sample:
        reply["content"][sample["type"]]["example"] = sample["body"]
        for name in reply["headers"].keys() & sample["headers"].keys():
            reply["headers"][name]["example"] = sample["headers"][name]


def _add_failures(operation: Json, dialect: Dialect) -> None:
    examples = {
        "4XX": Error(Code.INVALID_API_KEY, "The key is unknown."),
        "5XX": Error(Code.SERVICE_UNAVAILABLE, "The store cannot be reached."),
    }
    if {"key": []} not in operation.get("security", ()):
        examples["4XX"] = Error(Code.METHOD_NOT_ALLOWED, "This route does not take PUT.")
    for status, error in examples.items():
        failure = operation["responses"][status]
        # FastAPI gives failures the media type of the route's success.
        (content,) = failure["content"].values()
        failure["content"] = {media.JSON: content | {"example": dialect.failure(error)}}
        failure["headers"] = _headers(["Retry-After"])
    if dialect.statuses:
        operation["x-statuses"] = dialect.statuses
