"""How dialects declare their fields.

An attribute has our name for a thing, and its alias is the dialect's. So a model is the table that
translates a request, names an option in a message, and says what to borrow from our own reference.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import cache, partial
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from plainpage.model.errors import Code, Error
from plainpage.model.options import DECLARED, Options, invalid
from plainpage.model.warnings import Notice
from plainpage.server.http.unmet import Unmet, in_schema, spelling, unmet

OPTIONS = {name: option for name, option in DECLARED.items() if name != "format"}
"""Each dialect has formats of its own."""
LATER = "later"
"""In an `openapi_extra`, what makes the rest of it. Only the reference needs that, not start-up."""


def about(meaning: str, default: Any = ..., **more: Any) -> Any:
    """A field with its description. Without a default it is required."""
    return Field(default, description=meaning, **more)


def spelt(alias: str, default: Any = None, **more: Any) -> Any:
    """One of our fields, under another dialect's name."""
    return Field(default, alias=alias, **more)


def _complete(schema: dict[str, Any], model: Any) -> None:
    ours = {n: f.description for like in model.LIKE for n, f in like.model_fields.items()}
    for name, field in model.model_fields.items():
        shown = schema["properties"][field.alias or name]
        shown.setdefault("description", ours.get(name))
        if model.UNMET is not None and shown.get("default") is not None:
            kind = {key: shown.pop(key) for key in shown.keys() - {"description", "default"}}
            shown["anyOf"] = [kind, {"type": "null"}]
    if model.UNMET is not None:
        honoured = {k: v for k, v in schema["properties"].items() if k not in model.UNMET}
        schema.update(in_schema(model.UNMET), properties=honoured)


Models = Sequence[type[BaseModel]]


class Described(BaseModel):
    model_config = ConfigDict(json_schema_extra=_complete)

    LIKE: ClassVar[Models] = ()
    """A field without a description has that of its namesake in the last of these that has one."""
    UNMET: ClassVar[Mapping[str, Unmet] | None] = None
    """The fields of another service's request that we do not honour."""

    @classmethod
    @cache
    def names(cls) -> dict[str, str]:
        """The dialect's name for each of ours."""
        return {name: field.alias or name for name, field in cls.model_fields.items()}


class Asked(Described):
    model_config = ConfigDict(extra="allow")

    SYNONYMS: ClassVar[Mapping[str, str]] = {}

    @model_validator(mode="before")
    @classmethod
    def _respelt(cls, given: Any) -> Any:
        """Letter case and separators do not matter, and an empty field is one that was not given."""
        if not isinstance(given, dict):
            return given
        known = _spellings(cls)
        return {known.get(spelling(k), k): v for k, v in given.items() if v not in (None, "")}

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as failure:
            problem = failure.errors()[0]
            raise from_problem(problem, problem["loc"]) from None

    @classmethod
    def declared(cls, place: Literal["query", "header"]) -> dict[str, Any]:
        """The `openapi_extra` of a route that calls `of`. FastAPI's way adds an eighth to a cache hit."""
        return {LATER: partial(cls._parameters, place)}

    @classmethod
    def _parameters(cls, place: str) -> dict[str, Any]:
        schema = cls.model_json_schema()
        parameters = [
            {"name": name, "in": place, "required": name in schema.get("required", ())}
            | {"description": field["description"], "schema": field}
            for name, field in schema["properties"].items()
        ]
        return {"parameters": parameters} | {k: v for k, v in schema.items() if k.startswith("x-")}

    def among(self, names: Iterable[str]) -> dict[str, Any]:
        """The values of those of these that it has."""
        return {name: vars(self)[name] for name in vars(self).keys() & names}

    def options(self, **overrides: Any) -> Options:
        given = self.among((self.model_fields_set | {"max"}) & OPTIONS.keys())
        return Options.checked(**given | overrides)

    def ignored(self) -> list[Notice]:
        """A warning for each field that it was given and does not have."""
        return unmet(self.model_extra, self.UNMET or {})


@cache
def _spellings(model: type[Asked]) -> dict[str, str]:
    known = {name: name for name in model.names().values()} | dict(model.SYNONYMS)
    return {spelling(given): name for given, name in known.items()}


def json_object(name: str, text: str | bytes | None) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(given := json.loads(text or "{}"), dict):
            return given
    raise invalid(name, "must be a JSON object")


def nearest(name: str, names: Iterable[str], likeness: float = 0.65) -> str | None:
    by_spelling = {spelling(other[:100]): other[:100] for other in names}
    matches = get_close_matches(spelling(name), by_spelling, 1, likeness)
    return by_spelling[matches[0]] if matches else None


def from_problem(problem: Mapping[str, Any], place: Sequence[object]) -> Error:
    """One of pydantic's errors, as ours."""
    names = [part for part in place if isinstance(part, str)]
    name = ".".join(names).encode(errors="replace").decode() or "The request body"
    if problem["type"] != "missing":
        return Error(Code.INVALID_PARAM, f"{name} is invalid: {problem['msg']}.")
    given = nearest(name, list(problem["input"] or ())[:100])
    guess = f" Did you mean it by {given!a}?" if given else ""
    return Error(Code.MISSING_PARAM, f"{name} is missing.{guess}")
