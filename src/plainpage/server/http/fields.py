"""How dialects declare their fields, and tell a caller of those that they do not honour.

An attribute has our name for a thing, and its alias is the dialect's. So a model is the table that
reads a request, writes a reply, names an option in a message, and describes them all in /docs.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from typing import Any, ClassVar, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from plainpage.model.errors import Code, Error, Notice
from plainpage.model.options import DECLARED, Options, invalid

NO_MODEL = "this server has no language model"
NO_PROXY = "the operator chooses the route to a site"
Json = dict[str, Any]
Models = Sequence[type[BaseModel]]


def about(meaning: str, default: Any = ..., **more: Any) -> Any:
    """A field with its description. Without a default it is required."""
    return Field(default, description=meaning, **more)


def maybe(meaning: str, **more: Any) -> Any:
    """One that may be absent."""
    return about(meaning, None, **more)


def spelt(alias: str, default: Any = None, **more: Any) -> Any:
    """One of our fields, under another dialect's name."""
    return Field(default, alias=alias, **more)


class Unmet(NamedTuple):
    """A known field that we do not honour."""

    reason: str
    harmless: tuple[object, ...] = (False, [], {})
    """The values that ask for what we do anyway."""
    is_refused: bool = False
    """It is a safeguard, so a warning would come too late."""


def _complete(schema: Json, model: Any) -> None:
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

    @classmethod
    def written(cls, source: object = None, /, **values: Any) -> Json:
        """A reply from `values`, or else `source`'s attributes. An optional None is left out."""
        reply = {}
        for name, field in cls.model_fields.items():
            value = values[name] if name in values else getattr(source, name, None)
            if value is not None or field.is_required():
                reply[field.alias or name] = value
        return reply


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
    def declared(cls, place: Literal["query", "header"]) -> Json:
        """The `openapi_extra` of a route that calls `of`. FastAPI's way adds an eighth to a cache hit."""
        return {"asked": (cls, place)}  # the reference spells it out, so that start-up need not

    def among(self, names: Iterable[str]) -> Json:
        """The values of those of these that it has."""
        return {name: vars(self)[name] for name in vars(self).keys() & names}

    def options(self, **overrides: Any) -> Options:
        """Those that were given, and any default for `max`. Each dialect has formats of its own."""
        given = self.among(((self.model_fields_set | {"max"}) - {"format"}) & DECLARED.keys())
        return Options.checked(**given | overrides)

    def ignored(self) -> list[Notice]:
        """A warning for each field that it was given and does not have."""
        return unmet(self.model_extra, self.UNMET or {})


@cache
def _spellings(model: type[Asked]) -> dict[str, str]:
    known = {name: name for name in model.names().values()} | dict(model.SYNONYMS)
    return {spelling(given): name for given, name in known.items()}


def spelling(name: str) -> str:
    """The same for `X-With-Iframe`, `withIframe` and `with_iframe`."""
    return name.lower().removeprefix("x-").replace("-", "").replace("_", "")


def nearest(name: str, names: Iterable[str], likeness: float = 0.65) -> str | None:
    by_spelling = {spelling(other[:100]): other[:100] for other in names}
    matches = get_close_matches(spelling(name), by_spelling, 1, likeness)
    return by_spelling[matches[0]] if matches else None


def json_object(name: str, text: str | bytes | None) -> Json:
    with suppress(ValueError, RecursionError):
        if isinstance(given := json.loads(text or "{}"), dict):
            return given
    raise invalid(name, "must be a JSON object")


def from_problem(problem: Mapping[str, Any], place: Sequence[object]) -> Error:
    """One of pydantic's errors, as ours."""
    names = [part for part in place if isinstance(part, str)]
    name = ".".join(names).encode(errors="replace").decode() or "The request body"
    if not names and isinstance(problem["input"], bytes):
        return Error(Code.INVALID_PARAM, f"{name} must be JSON, with that Content-Type.")
    if problem["type"] != "missing":
        return Error(Code.INVALID_PARAM, f"{name} is invalid: {problem['msg']}.")
    given = nearest(name, list(problem["input"] or ())[:100])
    guess = f" Did you mean it by {given!a}?" if given else ""
    return Error(Code.MISSING_PARAM, f"{name} is missing.{guess}")


def ignored(name: str, reason: str) -> Notice:
    return Notice("OPTION_IGNORED", f"{name} was ignored: {reason}.")


def unmet(given: Mapping[str, Any] | None, known: Mapping[str, Unmet]) -> list[Notice]:
    """A warning for each given field that `known` lists. No value is shown: it may be a secret."""
    by_spelling = {spelling(name): (name, field) for name, field in known.items()} if given else {}
    warnings = []
    for spelt, value in (given or {}).items():
        listed, field = by_spelling.pop(spelling(spelt), (spelt, None))
        if field is None or value is None or value in field.harmless:
            continue
        name = listed if spelt == listed.lower() else spelt  # headers arrive in lower case
        if field.is_refused:
            raise Error(Code.INVALID_PARAM, f"{name} is not supported: {field.reason}.")
        warnings.append(ignored(name, field.reason))
    return warnings


def in_schema(known: Mapping[str, Unmet]) -> Json:
    """The table as OpenAPI shows it."""
    fields = {
        name: {"fate": "refused" if is_refused else "warned", "reason": reason, "harmless": [*ok]}
        for name, (reason, ok, is_refused) in known.items()
    }
    return {"x-unmet": fields}
