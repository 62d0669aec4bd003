"""The values that a schema's `x-css` selectors pick from a page's HTML."""

import re
from typing import Any, NamedTuple

from turbohtml import Element

from plainpage import formats
from plainpage.engine.extract.moments import moment_in
from plainpage.engine.extract.quantities import number_in
from plainpage.engine.extract.schema import SELECTOR, Schema, below, has_selector, types_of
from plainpage.formats.file import File
from plainpage.formats.html.declared import Head
from plainpage.formats.html.missing import remove_hidden
from plainpage.formats.html.notation import decimal_mark
from plainpage.formats.html.parsed import parse
from plainpage.model.document import Original
from plainpage.model.errors import Code, Error
from plainpage.model.options import Options, invalid
from plainpage.model.urls import web_url
from plainpage.model.words import strip_controls, tidy

MAX_VALUES = 100_000
MAX_CHARS = 20_000_000
_SUFFIX = re.compile(r"::(?:text|attr\(\s*([^\s)]+)\s*\))\s*$")
STRUCK = re.compile(r"~~.*?~~", re.S)
# These show no text. As in microdata, an attribute is their value.
_OWN_ATTRIBUTE = {"meta": "content", "img": "src", "link": "href", "input": "value"}
_ADDRESSES = ("href", "src", "action", "poster", "cite", "data-src")
# What is inside these reads differently without them.
_WRAPPERS = {
    **{tag: tag for tag in ("pre", "del", "s", "strike", "ul", "ol", "dl", "table")},
    **dict.fromkeys(("thead", "tbody", "tfoot", "tr"), "table"),
}
_YES, _NO = "true 1 yes ja oui sí sì sim tak да ✓ ✔", "false 0 no nein nee nej non não nie нет ✗ ✘"
_TRUTHS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)


class Picked(NamedTuple):
    """It stands in the data in place of its value, until the evidence is taken from it."""

    value: Any
    """None if the words are no value of the schema's type."""
    words: str
    is_shown: bool


def remainder(schema: Schema, at: str = "") -> Schema | None:
    """What the selectors leave to the model. It refuses a schema whose selectors are unsound."""
    if not has_selector(schema):
        return schema
    _split(schema.get(SELECTOR, "*"), at)
    if "items" in schema:
        if not (SELECTOR in schema or SELECTOR in schema["items"]):
            raise invalid("schema", f"needs {SELECTOR} at {at or 'its top'}, to pick each item")
        if remainder({SELECTOR: "*"} | schema["items"], f"{at}/0"):
            raise invalid("schema", f"needs {SELECTOR} on every property of the items of {at}")
    properties = schema.get("properties", {}).items()
    rest = {name: left for name, inner in properties if (left := remainder(inner, below(at, name)))}
    required = [name for name in schema.get("required", ()) if name in rest]
    return {"type": "object", "properties": rest, "required": required} if rest else None


def _split(selector: object, at: str = "") -> tuple[str, str | None]:
    """The CSS, which is empty for the element in hand, and the attribute to read."""
    if not isinstance(selector, str):
        raise invalid("schema", f"needs a CSS selector as {SELECTOR} at {at}")
    suffix = _SUFFIX.search(selector)
    css = selector[: suffix.start() if suffix else None].strip()
    css = f":scope {css}" if css.startswith(">") else "" if css == ":scope" else css
    try:
        Element("div").matches(css or "*")
    except ValueError as problem:
        raise invalid("schema", f"has a wrong {SELECTOR} at {at}: {problem}") from None
    return css, suffix[1] if suffix else None


class Picker:
    def __init__(self, original: Original, *, resolves_urls: bool) -> None:
        html, exclude = original.source(), original.options.exclude
        # Selectors see the page as it was written, and text is read from a twin with nothing hidden.
        self._root, shown = parse(html), parse(html)
        if exclude:
            self._root.remove(exclude)
            shown.remove(exclude)
        self._twins = dict(zip(self._root.iter_elements(), shown.iter_elements(), strict=True))
        remove_hidden(shown, html)
        self._shown = {shown, *shown.iter_elements()}
        self._twins[self._root] = shown
        self._head, self._resolves_urls = Head(self._root, original.url), resolves_urls
        self._mark = decimal_mark(shown.text, self._head.lang)
        self._values = self._chars = 0

    def pick(self, schema: Schema, scope: Element | None = None) -> Any:
        found, attribute = self._matches(schema, self._root if scope is None else scope)
        if "array" in types_of(schema):
            items = schema.get("items", {})
            if SELECTOR in items:
                attribute = _split(items[SELECTOR])[1]
                found = [inner for outer in found for inner in self._matches(items, outer)[0]]
            values = (self._read(items, element, attribute) for element in found)
            # An element that has none of the properties, such as a table's header, is no record.
            return [value for value in values if not isinstance(value, dict) or any(value.values())]
        return self._read(schema, found[0], attribute) if found else None

    def _matches(self, schema: Schema, scope: Element) -> tuple[list[Element], str | None]:
        css, attribute = _split(schema.get(SELECTOR, ""))
        found = scope.select(css) if css else [scope]
        if attribute:
            return [element for element in found if element.attr(attribute) is not None], attribute
        return [e for e in found if self._twins[e] in self._shown or _is_data(e)], None

    def _read(self, schema: Schema, element: Element, attribute: str | None) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or self._chars > MAX_CHARS:
            most = f"{MAX_VALUES:,} values or {MAX_CHARS:,} characters"
            raise Error(Code.RESPONSE_TOO_LARGE, f"The selectors pick more than {most}.")
        if "properties" in schema:
            parts = schema["properties"].items()
            return {name: self.pick(part, element) for name, part in parts if has_selector(part)}
        if "array" in types_of(schema):
            return self.pick({**schema, SELECTOR: ""}, element)
        is_link = schema.get("format") == "uri" and element.attr("href")
        attribute = attribute or ("href" if is_link else _OWN_ATTRIBUTE.get(element.tag))
        words = strip_controls(element.attr(attribute) or "") if attribute else self._text(element)
        self._chars += len(words)
        if attribute in _ADDRESSES and self._resolves_urls:
            words = web_url(self._head.base, words) or words
        is_shown = not (attribute or _is_data(element))
        if schema.get("format") in ("date", "date-time"):
            times = [] if attribute else element.select("time[datetime]")
            stamp = (times[0] if len(times) == 1 else element).attr("datetime") or words
            with_time = schema["format"] == "date-time"
            value = moment_in(_standing(stamp), self._head.lang, with_time=with_time)
        else:
            mark, in_table = self._mark if is_shown else ".", element.closest("td") is not None
            value = _typed(words, types_of(schema), mark, in_table=in_table)
        return Picked(value, words, is_shown)

    def _text(self, element: Element) -> str:
        if _is_data(element):
            return strip_controls(element.text).strip()
        shown, tag = self._twins[element], _WRAPPERS.get(element.tag, "div")
        if tag == "div" and shown.select_one("*") is None:
            return tidy(shown.text)
        self._chars += len(html := f"<{tag}>{shown.inner_html}</{tag}>")
        file = File.given(html, "text/html", None, MAX_CHARS, Options())
        return formats.read(file, Options(main=False)).text


def _is_data(element: Element) -> bool:
    """It is never shown, so whoever names it wants what it holds."""
    return element.tag in ("title", "script", "meta", "link", "input")


def _standing(words: str) -> str:
    """Without what is struck out, unless that is the only figure."""
    rest = STRUCK.sub(" ", words)
    return rest if re.search(r"\d", rest) else words


def _typed(words: str, types: list[str], mark: str, *, in_table: bool) -> Any:
    if "number" in types or "integer" in types:
        number = number_in(_standing(words).strip(), mark, in_table=in_table)
        if number is not None:
            return int(number) if number == int(number) else float(number)
    if "boolean" in types:
        return _TRUTHS.get(words.lower())
    return words if "string" in types or not types else None
