"""A caller's JSON Schema, checked against our limits and reduced to a tree without references."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import re2

from plainpage.model.errors import Error
from plainpage.model.options import invalid

Schema = dict[str, Any]

MAX_CHARS = 50_000
MAX_DEPTH = 10
MAX_PARTS = 500
SELECTOR = "x-css"
# Other keywords only annotate, so they are dropped.
_KEPT = (
    f"{SELECTOR} type enum const required description format pattern minimum maximum multipleOf "
    "exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems uniqueItems"
)
_REFUSED = (
    "not if contains patternProperties propertyNames dependentSchemas dependentRequired "
    "unevaluatedItems unevaluatedProperties $dynamicRef $recursiveRef allOf"
)
_META_SCHEMA = "https://json-schema.org/draft/2020-12/schema"  # jsonschema has its own copy
_QUIET = re2.Options()
_QUIET.log_errors = False


@dataclass(frozen=True, slots=True)
class Evidence:
    """Whether the page states a value, and where."""

    supported: bool
    text: str = ""
    """The page's words. If the value is not supported, these are the nearest, if any are near."""
    url: str | None = None
    """A link that scrolls to the words, or opens their page of a PDF."""


def plain_schema(given: object) -> Schema:
    """From a JSON Schema, its text or bytes, or a Pydantic model. No reference is ever fetched."""
    is_model = hasattr(given, "model_json_schema")
    try:
        source = given.model_json_schema() if is_model else given  # type: ignore[attr-defined]
        text = source if isinstance(source, str | bytes) else json.dumps(source, allow_nan=False)
        if len(text) > MAX_CHARS:
            raise invalid("schema", f"is longer than {MAX_CHARS:,} characters")
        root = json.loads(text)
        schema = _Reducer(root, is_model).reduce(root, "", ())
    except (TypeError, ValueError, AttributeError, RecursionError) as problem:
        raise invalid("schema", f"must be a JSON Schema or a Pydantic model ({problem})") from None
    for place, why in misfits(schema, {"$ref": _META_SCHEMA}):
        raise invalid("schema", f"is wrong at {place}: {why}")
    if not (schema.keys() & {"type", "anyOf", "enum", SELECTOR}):
        example = '{"type": "object", "properties": {"fee": {"type": "number"}}}'
        raise invalid("schema", f"must have a type or properties, as in {example}")
    return schema


class _Reducer:
    def __init__(self, root: Schema, is_model: bool) -> None:
        self._root, self._is_model, self._parts = root, is_model, 0

    def reduce(self, node: Any, at: str, within: tuple[str, ...]) -> Schema:
        """`at` names the node for an error, and `within` are the references that led to it."""
        self._parts += 1
        if self._parts > MAX_PARTS or at.count("/") > MAX_DEPTH:
            raise invalid("schema", f"may have {MAX_PARTS} parts, nested {MAX_DEPTH} deep")
        if node is not True and not isinstance(node, dict):
            raise _wrong(at, 'something other than a schema, such as {"type": "string"}')
        node = {} if node is True else node.copy()
        if (reference := node.pop("$ref", None)) is not None:
            return self.reduce(self._target(reference, at, within) | node, at, (*within, reference))
        for name in ("allOf", "anyOf", "oneOf"):
            # Pydantic spells an optional value as a choice between it and null.
            choices = [choice for choice in node.get(name, ()) if choice != {"type": "null"}]
            if len(choices) == 1:
                del node[name]
                return self.reduce(choices[0] | node, at, within)
        if refused := [name for name in _REFUSED.split() if name in node]:
            raise _wrong(at, f"{refused[0]}, which is not supported")

        schema = {name: node[name] for name in _KEPT.split() if name in node}
        try:
            re2.compile(schema.get("pattern", ""), _QUIET)
        except re2.error:
            if not self._is_model:
                what = "a pattern that RE2 does not take, such as one that looks ahead"
                raise _wrong(at, what) from None
            del schema["pattern"]  # the model itself will check it
        if "properties" in node:
            schema.setdefault("type", "object")
            inner = node["properties"].items()
            schema["properties"] = {k: self.reduce(v, below(at, k), within) for k, v in inner}
        if "items" in node:
            schema.setdefault("type", "array")
            schema["items"] = self.reduce(node["items"], f"{at}/0", within)
        if (others := node.get("additionalProperties", True)) not in (True, {}):
            schema["additionalProperties"] = others and self.reduce(others, f"{at}/*", within)
        for name, plain in (("anyOf", "anyOf"), ("oneOf", "anyOf"), ("prefixItems", "prefixItems")):
            if name in node:
                schema[plain] = [self.reduce(choice, at, within) for choice in node[name]]
                if any(map(has_selector, schema[plain])):
                    raise _wrong(at, f"{SELECTOR} inside {name}: put it beside {name}")
        return schema

    def _target(self, reference: str, at: str, within: tuple[str, ...]) -> Schema:
        if reference in within:
            raise _wrong(at, "a $ref that leads back to itself")
        if not reference.startswith("#"):
            raise _wrong(at, "a $ref to another document, and none is fetched")
        target = self._root
        try:
            for name in reference.split("/")[1:]:
                name = name.replace("~1", "/").replace("~0", "~")
                target = target[int(name) if isinstance(target, list) else name]
        except (LookupError, ValueError, TypeError):
            raise _wrong(at, f"a $ref to {reference}, which is not there") from None
        return target


def _wrong(at: str, what: str) -> Error:
    return invalid("schema", f"has, at {at or 'its top'}, {what}")


def below(at: str, *names: object) -> str:
    """The JSON pointer of a property or an item."""
    return "/".join([at, *(str(name).replace("~", "~0").replace("/", "~1") for name in names)])


def types_of(schema: Schema) -> list[str]:
    """Those that a value may have, apart from null."""
    own = schema.get("type", [])
    choices = [kind for choice in schema.get("anyOf", ()) for kind in types_of(choice)]
    return [kind for kind in ([own] if isinstance(own, str) else own) if kind != "null"] + choices


def parts_of(schema: Schema) -> Iterator[Schema]:
    """The schema, and all within it."""
    yield schema
    lists = [*schema.get("anyOf", ()), *schema.get("prefixItems", ())]
    singles = filter(None, [schema.get("items"), schema.get("additionalProperties")])
    for inner in (*schema.get("properties", {}).values(), *lists, *singles):
        yield from parts_of(inner)


def has_selector(schema: Schema) -> bool:
    return any(SELECTOR in part for part in parts_of(schema))


def misfits(value: object, schema: Schema) -> Iterator[tuple[str, str]]:
    """Each place, and why it does not fit. Null stands for what is not stated, and fits anywhere."""
    from jsonschema import Draft202012Validator, ValidationError, validators

    def matches(_: object, pattern: str, text: object, __: Schema) -> Iterator[ValidationError]:
        if isinstance(text, str) and not re2.search(
            pattern.encode(), text.encode(errors="replace")
        ):
            yield ValidationError(f"{text!r} does not match {pattern!r}")

    validator = validators.extend(Draft202012Validator, {"pattern": matches})  # type: ignore[no-untyped-call]
    for problem in validator(schema).iter_errors(value):
        if problem.instance is not None:
            yield below("", *problem.absolute_path) or "the top", problem.message[:200]


def merged(first: Any, second: Any) -> Any:
    """Lists are joined, with each name once, and otherwise the first value stands."""
    if isinstance(first, dict) and isinstance(second, dict):
        return {name: merged(first.get(name), second.get(name)) for name in first | second}
    if isinstance(first, list) and isinstance(second, list):
        return first + [item for item in second if not (isinstance(item, str) and item in first)]
    return second if first is None else first
