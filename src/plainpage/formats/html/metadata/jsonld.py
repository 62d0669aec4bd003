"""JSON-LD, read past the wrappers and slips that real sites have."""

import html
import json
import math
import re
from itertools import islice
from typing import Any

from turbohtml import Element

from plainpage.formats.html.patterns import pattern

Thing = dict[str, Any]

_MAX_DEPTH = 64
_MAX_PROSE_VALUES = 600
_BESIDE_KEYS = ("review", "comment", "author")
# fmt: off
_PROSE_KEYS = (
    *_BESIDE_KEYS, "@graph", "mainEntity", "name", "description", "text", "articleBody", "reviewBody",
    "recipeIngredient", "recipeInstructions", "step", "itemListElement", "item", "acceptedAnswer",
    "suggestedAnswer", "additionalProperty", "value",
)
# fmt: on
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_SLIP = pattern(
    rf'({_STRING})|".*|/\*.*?(?:\*/|\Z)|//[^\n]*|<!--|-->|<!\[CDATA\[|\]\]>|,(?=\s*+[,\]}}])', re.S
)
_ESCAPE = pattern(r'(\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4}))|\\(\')|\\')
_SURROGATE = pattern(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}", re.I)
_BETWEEN_VALUES = pattern(r"[\s;,\ufeff]*")


def _finite(number: str) -> float | None:
    return value if math.isfinite(value := float(number)) else None


_DECODER = json.JSONDecoder(strict=False, parse_constant=_finite, parse_float=_finite)


def read_jsonld(scripts: list[Element]) -> tuple[list[Thing], int]:
    """The page's top-level objects, and how many of its blocks could not be read."""
    things: list[Thing] = []
    broken = 0
    for script in scripts:
        if "ld+json" not in (script.attr("type") or "").lower():
            continue
        source = script.text.strip()
        values = _parse(source)
        if values is None:
            values = _parse(_repair(source))
        if values is None or not _is_shallow(values):
            broken += 1
        else:
            for value in values:
                things += [item for item in as_list(value) if isinstance(item, dict)]
    return things, broken


def _parse(source: str) -> list[Any] | None:
    """Every value of a block: some sites print several in a row."""
    source = _SURROGATE.sub(lambda match: match[1] or "", source) if "\\u" in source else source
    values, position = [], 0
    try:
        while (gap := _BETWEEN_VALUES.match(source, position)) and gap.end() < len(source):
            value, position = _DECODER.raw_decode(source, gap.end())
            values.append(value)
    except (ValueError, RecursionError):
        return values if values and not source[position:].strip("}]; \n\t") else None
    return values


def _repair(source: str) -> str:
    if '"' not in source:
        source = html.unescape(source)
    source = _SLIP.sub(lambda match: match[1] or "", source)
    return _ESCAPE.sub(lambda match: match[1] or match[2] or "\\\\", source)


def _is_shallow(values: list[Any]) -> bool:
    """Callers serialise what we return, and their encoders recurse."""
    for _ in range(_MAX_DEPTH):
        values = [
            child
            for value in values
            if isinstance(value, dict | list)
            for child in (value.values() if isinstance(value, dict) else value)
            if isinstance(child, dict | list)
        ]
        if not values:
            return True
    return False


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def types_of(thing: Thing) -> str:
    return " ".join(name for name in as_list(thing.get("@type")) if isinstance(name, str)).lower()


class Graph:
    """The things that describe a page, the most specific first, with references followed."""

    _RANKS = ("article", "posting", "question", "recipe", "report", "review", "product", "page")

    def __init__(self, things: list[Thing]) -> None:
        self._tops, self.things = things, list(things)
        for key in ("@graph", "mainEntity"):
            nested = [item for thing in self.things for item in as_list(thing.get(key))]
            self.things += [item for item in nested if isinstance(item, dict)]
        self._by_id = {t["@id"]: t for t in self.things if isinstance(t.get("@id"), str)}
        ranked = [(self._rank(thing), thing) for thing in self.things]
        ranked.sort(key=lambda pair: pair[0])
        self.works = [thing for rank, thing in ranked if rank < len(self._RANKS)]

    def _rank(self, thing: Thing) -> int:
        types = types_of(thing)
        return next((i for i, name in enumerate(self._RANKS) if name in types), len(self._RANKS))

    def strings(self, key: str, inner: str = "name") -> list[str]:
        """The values of `key` on the first work that has any. An object gives its `inner`."""
        for work in self.works:
            if found := [text for v in as_list(work.get(key)) if (text := self._string(v, inner))]:
                return found
        return []

    def first(self, key: str, inner: str = "name") -> str | None:
        return next(iter(self.strings(key, inner)), None)

    def prose(self) -> tuple[str, str]:
        """The strings that the page declares: of its own subject, and of what stands beside it."""
        own: list[str] = []
        beside: list[str] = []
        pending: list[tuple[Any, list[str]]] = [(self._tops, own)]
        for value, found in islice(pending, _MAX_PROSE_VALUES):
            if type(value) is list:
                pending += [(item, found) for item in value[:_MAX_PROSE_VALUES]]
            elif type(value) is str:
                found.append(value)
            elif type(value) is dict and value.get("@type") != "BreadcrumbList":
                pending += [
                    (value[key], beside if key in _BESIDE_KEYS else found)
                    for key in _PROSE_KEYS
                    if key in value
                ]
        return " ".join(own), " ".join(beside)

    def resolve(self, value: Any) -> Thing:
        """The object itself, or the one that it refers to."""
        own = value if isinstance(value, dict) else {"@id": value}
        reference = own.get("@id")
        is_reference = isinstance(reference, str) and len(own) == 1 + ("@type" in own)
        return self._by_id.get(reference, own) if is_reference else own

    def _string(self, value: Any, inner: str) -> str | None:
        if isinstance(value, dict):
            referenced = self._by_id.get(str(value.get("@id")), {})
            value = next(iter(as_list(value.get(inner) or referenced.get(inner))), None)
        return html.unescape(value).strip() if isinstance(value, str) else None
