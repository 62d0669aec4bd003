"""The fields of a JSON schema as HTML: each name, its type and limits, and its meaning."""

import json
import re
from collections.abc import Iterable, Iterator
from html import escape
from typing import Any

Json = dict[str, Any]

# A larger bound only keeps a number within what the store can hold.
_MEANINGFUL_BOUND = 10**9
# That these ask for nothing goes without saying.
_OFF: tuple[object, ...] = (False, "false", "0", "", [], {})
_UNMET_TITLES = {
    "warned": "Warned about: the request goes ahead without them",
    "refused": "Refused: the request fails, and costs nothing",
}


def prose(text: str) -> str:
    """Descriptions use no Markdown but code spans."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text, quote=False))


def folded(summary: str, content: str) -> str:
    return f"<details><summary>{summary}</summary>{content}</details>\n" if content else ""


def entry(name: str, facts: str, meaning: str, more: str = "") -> str:
    term = f"<code>{escape(name)}</code> <small>{facts}</small>"
    return f"<dt>{term}</dt><dd>{prose(meaning)}{more}</dd>\n"


def entries(items: Iterable[str]) -> str:
    return f"<dl>{joined}</dl>" if (joined := "".join(items)) else ""


def unmet_fields(unmet: Json) -> str:
    """The fields of another service that we do not honour."""

    def described(name: str, field: Json) -> str:
        harmless = [f"`{json.dumps(v)}`" for v in field["harmless"] if v not in _OFF]
        exception = f" This does not apply to {' or '.join(harmless)}." if harmless else ""
        return entry(name, field["fate"], f"Not honoured, because {field['reason']}.{exception}")

    return "".join(
        folded(
            title, entries(described(*item) for item in unmet.items() if item[1]["fate"] == fate)
        )
        for fate, title in _UNMET_TITLES.items()
    )


class Fields:
    def __init__(self, models: Json) -> None:
        self._models = models

    def of(self, schema: Json, *, is_request: bool = False) -> str:
        """The fields of every object that the schema may hold."""
        lists = [self._properties(model, is_request) for model in self._objects(schema)]
        return "<p>Or else:</p>".join(lists)

    def one(
        self, name: str, schema: Json, meaning: str, mark: str = "", *, is_request: bool = False
    ) -> str:
        facts = [escape(self._type(schema, is_request)), *self._limits(schema), mark]
        default = schema.get("default")
        if is_request and default not in (None, "", [], {}):
            facts.append(f"default {escape(json.dumps(default))}")
        inner = folded(f"Fields of {escape(name)}", self.of(schema, is_request=is_request))
        return entry(name, " · ".join(filter(None, facts)), meaning, inner)

    def _properties(self, model: Json, is_request: bool) -> str:
        fields, required = model["properties"], model.get("required", ())
        if is_request:
            names = sorted(fields, key=lambda name: name not in required)
            usual = "honoured" if "x-unmet" in model else ""
            marks = {name: "<b>required</b>" if name in required else usual for name in names}
        else:
            marks = {name: "" if name in required else "may be absent" for name in fields}
        note = f"<p>{prose(model['description'])}</p>" if "description" in model else ""
        listed = entries(
            self.one(
                name, fields[name], fields[name].get("description", ""), mark, is_request=is_request
            )
            for name, mark in marks.items()
        )
        return note + listed + unmet_fields(model.get("x-unmet", {}))

    def _choices(self, schema: Json) -> Iterator[Json]:
        if "$ref" in schema:
            yield self._models[schema["$ref"].rpartition("/")[2]]
        elif "anyOf" in schema:
            for choice in schema["anyOf"]:
                yield from self._choices(choice)
        else:
            yield schema

    def _objects(self, schema: Json) -> Iterator[Json]:
        for choice in self._choices(schema):
            if "properties" in choice:
                yield choice
            elif isinstance(inner := choice.get("items", choice.get("additionalProperties")), dict):
                yield from self._objects(inner)

    def _type(self, schema: Json, is_request: bool) -> str:
        names = []
        for choice in self._choices(schema):
            if "const" in choice:
                names.append(json.dumps(choice["const"]))
            elif choice.get("title") == "Code" and "enum" in choice:
                names.append("error code")
            elif "enum" in choice:
                names += map(json.dumps, choice["enum"])
            elif choice.get("items"):
                item = self._type(choice["items"], is_request)
                names.append(f"array of ({item})" if " | " in item else f"array of {item}")
            elif choice.get("type") != "null" or not is_request:
                names.append(choice.get("format") or choice.get("type", "any"))
        return " | ".join(dict.fromkeys(names))

    def _limits(self, schema: Json) -> Iterator[str]:
        for choice in self._choices(schema):
            least, most = choice.get("minimum"), choice.get("maximum", _MEANINGFUL_BOUND)
            if least is not None and most < _MEANINGFUL_BOUND:
                yield f"{least:,.10g} to {most:,.10g}"
            elif least is not None:
                yield f"at least {least:,.10g}"
            elif "exclusiveMinimum" in choice:
                yield f"over {choice['exclusiveMinimum']:,.10g}"
