"""What a page declares about itself: in `<title>`, `<meta>` and `<link>`, and as JSON-LD."""

import html
import json
import math
import re
from collections import defaultdict
from itertools import chain, islice
from typing import Any

from turbohtml import Element, Namespace

from plainpage.formats.html.tree import by_tag
from plainpage.model.lazy import lazy, pattern
from plainpage.model.urls import MAX_URL_BYTES, ORDINARY_URL_CHARS, SPARE_URL_CHARS, web_url
from plainpage.model.words import tidy

Thing = dict[str, Any]

_DECLARING = ("base", "link", "title", "meta", "script", "style", "noscript", "iframe", "button")
_MAX_BASE_CHARS = 2048
_BASE_REFUSED = "The page's base URL is too long, so relative links and images are not resolved."
_BASE_IGNORED = (
    "The page's <base href> is no web address and was ignored, "
    "so relative links and images may point to the wrong place."
)
_HOST = pattern(r"(?:https?:)?//(?:www\.)?([^/]*)")
_MAX_DEPTH, _MAX_PROSE_VALUES = 64, 600
_WORKS = ("article", "posting", "question", "recipe", "report", "review", "product", "page")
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


class Head:
    def __init__(self, root: Element, url: str | None) -> None:
        self.tags = tags = by_tag(root, _DECLARING)
        titles = (tidy(e.text) for e in tags["title"] if e.namespace is Namespace.HTML)
        self.title = next(titles, "")
        self.values: dict[str, list[str]] = defaultdict(list)
        for meta in tags["meta"]:
            name = meta.attr("property") or meta.attr("name") or meta.attr("itemprop")
            name = (name or meta.attr("http-equiv") or "").lower()
            if content := (meta.attr("content") or "").strip():
                self.values[name].append(content)
        self.lang = root.attr("lang") or root.attr("xml:lang") or self.first("content-language")
        links = (e for e in tags["link"] if "canonical" in (e.attr("rel") or "").lower().split())
        stated = next((link.attr("href") for link in links), None) or self.first("og:url")
        # A saved file has no address, but it may name the one that it came from.
        address = url or web_url(None, stated)
        href = next((href for e in tags["base"] if (href := e.attr("href")) is not None), "")
        stated_base = web_url(address, href)
        address = stated_base or address
        self.canonical = web_url(address, stated)
        # With no base, relative addresses stay as they are. Against another, they would be wrong.
        self.base = address if address and _is_affordable(address, root) else None
        self.base_problem = None
        if address and not self.base:
            self.base_problem = _BASE_REFUSED
        elif address and not stated_base and href.strip():
            self.base_problem = _BASE_IGNORED

    def all(self, *names: str) -> list[str]:
        """The first value of each name."""
        return [tidy(self.values[name][0]) for name in names if name in self.values]

    def first(self, *names: str) -> str | None:
        return next(filter(None, self.all(*names)), None)

    def is_own_site(self, href: str) -> bool:
        host, own = _HOST.match(href), _HOST.match(self.base or "")
        return not host or bool(own and own[1] == host[1])


def _is_affordable(base: str, root: Element) -> bool:
    """Each relative link repeats the base up to its query, so a long one multiplies the page."""
    repeated = len(base.partition("#")[0].partition("?")[0])
    if repeated > _MAX_BASE_CHARS or len(base) > MAX_URL_BYTES:
        return False
    return repeated <= ORDINARY_URL_CHARS or repeated * len(root.select("a")) <= SPARE_URL_CHARS


def _finite(number: str) -> float | None:
    return value if math.isfinite(value := float(number)) else None


_DECODER = json.JSONDecoder(strict=False, parse_constant=_finite, parse_float=_finite)


def read_jsonld(scripts: list[Element]) -> tuple[list[Thing], int]:
    """The top-level objects, read past the slips of real sites, and how many blocks were broken."""
    sources = [e.text.strip() for e in scripts if "ld+json" in (e.attr("type") or "").lower()]
    blocks = [_parse(source) or _parse(_repair(source)) for source in sources]
    sound = [values for values in blocks if values is not None and _is_shallow(values)]
    items = [item for values in sound for value in values for item in as_list(value)]
    return [item for item in items if isinstance(item, dict)], len(blocks) - len(sound)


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
    for _ in range(_MAX_DEPTH + 1):
        if not (nested := [value for value in values if isinstance(value, dict | list)]):
            return True
        values = [*chain.from_iterable(v.values() if isinstance(v, dict) else v for v in nested)]
    return False


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def first_of(thing: Thing, key: str) -> Any:
    return next(iter(as_list(thing.get(key))), None)


def types_of(thing: Thing) -> str:
    return " ".join(name for name in as_list(thing.get("@type")) if isinstance(name, str)).lower()


class Graph:
    """The things that describe a page, the most specific first, with references followed."""

    def __init__(self, things: list[Thing]) -> None:
        self._tops, self.things = things, list(things)
        for key in ("@graph", "mainEntity"):
            nested = [item for thing in self.things for item in as_list(thing.get(key))]
            self.things += [item for item in nested if isinstance(item, dict)]
        self._by_id = {t["@id"]: t for t in self.things if isinstance(t.get("@id"), str)}
        typed = [(types_of(thing), thing) for thing in self.things]
        works = {id(thing): thing for name in _WORKS for types, thing in typed if name in types}
        self.works = list(works.values())

    def has_type(self, *parts: str) -> bool:
        return any(part in types for types in map(types_of, self.works) for part in parts)

    def strings(self, key: str, inner: str = "name") -> list[str]:
        """The values of `key` on the first work that has any. An object gives its `inner`."""
        for work in self.works:
            if found := [text for v in as_list(work.get(key)) if (text := self._string(v, inner))]:
                return found
        return []

    def first(self, key: str, inner: str = "name") -> str | None:
        return next(iter(self.strings(key, inner)), None)

    @lazy
    def prose(self) -> str:
        """The strings that the page declares of its own subject."""
        pending: list[tuple[Any, bool]] = [(self._tops, True)]
        for value, is_own in islice(pending, _MAX_PROSE_VALUES):
            if type(value) is list:
                pending += [(item, is_own) for item in value[:_MAX_PROSE_VALUES]]
            elif type(value) is dict and value.get("@type") != "BreadcrumbList":
                keys = filter(value.__contains__, _PROSE_KEYS)
                pending += [(value[key], is_own and key not in _BESIDE_KEYS) for key in keys]
        own = [value for value, is_own in pending[:_MAX_PROSE_VALUES] if is_own]
        return " ".join([value for value in own if type(value) is str])

    def resolve(self, value: Any) -> Thing:
        """The object itself, or the one that it refers to."""
        own = value if isinstance(value, dict) else {"@id": value}
        reference = own.get("@id")
        is_reference = isinstance(reference, str) and len(own) == 1 + ("@type" in own)
        return self._by_id.get(reference, own) if is_reference else own

    def _string(self, value: Any, inner: str) -> str | None:
        if isinstance(value, dict):
            referenced = self._by_id.get(str(value.get("@id")), {})
            value = first_of(value, inner) or first_of(referenced, inner)
        return html.unescape(value).strip() if isinstance(value, str) else None
