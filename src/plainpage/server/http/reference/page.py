"""The content of /docs, written from the OpenAPI schema alone.

It needs no script, so curl and agents can read it too. The packaged viewers fall short: on a phone
Swagger UI cuts off a reply's fields, and Redoc has no dark theme and asks its maker for a logo.
"""

import json
import re
import shlex
from collections.abc import Iterable, Iterator
from html import escape
from urllib.parse import urlencode

from plainpage.model import media
from plainpage.server.http.fields import Json
from plainpage.server.http.reference.schema import SUCCEEDED, operations_of

_PLACES = {"path": "In the path", "query": "Query parameters", "header": "Request headers"}
_ERRORS = (
    "Every failure has one of these codes, in the shape that its route shows. "
    "A billed error costs one credit."
)
_REQUIRED = "<b>required</b>"
# A larger bound only keeps a number within what the store can hold.
_MEANINGFUL_BOUND = 10**9
# That these ask for nothing goes without saying.
_OFF: tuple[object, ...] = (False, "false", "0", "", [], {})
_UNMET_TITLES = {
    "warned": "Warned about: the request goes ahead without them",
    "refused": "Refused: the request fails, and costs nothing",
}


def describe_api(schema: Json, base_url: str) -> str:
    operations = operations_of(_linked(schema))
    aliases = {op["x-alias-of"]: name for name, op in operations.items() if "x-alias-of" in op}
    sections = {"Before you start": _paragraphs(schema["info"]["description"])}
    for task in schema["x-tasks"]:
        sections[task["name"]] = _paragraphs(task["description"]) + "".join(
            _route(name, operations[name], aliases.get(name), base_url) for name in task["routes"]
        )
    sections["Errors"] = _paragraphs(_ERRORS) + _entries(
        _entry(code, f"{e['status']} · {'billed' if e['billed'] else 'free'}", f"{e['meaning']}.")
        for code, e in schema["x-errors"].items()
    )
    links = "".join(f'<a href="#{_anchor(name)}">{escape(name)}</a>\n' for name in sections)
    main = "".join(
        f'<section><h2 id="{_anchor(name)}">{escape(name)}</h2>\n{content}</section>\n'
        for name, content in sections.items()
    )
    return f'<nav aria-label="Contents">\n{links}</nav>\n<main>\n{main}</main>'


def _linked(schema: Json) -> Json:
    """A copy in which each reference has become its model, as the one choice of an `anyOf`."""
    models: Json = {name: {} for name in schema["components"]["schemas"]}

    def link(node: Json) -> Json:
        name = node.get("$ref", "").rpartition("/")[2]
        return node | {"anyOf": [models[name]]} if name else node

    copy: Json = json.loads(json.dumps(schema), object_hook=link)
    for name, model in copy["components"]["schemas"].items():
        models[name] |= model
    return copy


def _route(name: str, operation: Json, alias: str | None, base_url: str) -> str:
    summary = operation["summary"]
    words = operation["description"].removeprefix(f"{summary}.")
    words += f" It also answers as `{alias}`." if alias else ""
    command = escape(_curl(name, operation, base_url), quote=False)
    # A link to something inside a closed <details> opens it.
    return (
        f'<details class="route"><summary><code>{escape(name)}</code> '
        f'<span>{_prose(summary)}</span></summary>\n<div id="{_anchor(name)}">'
        f"{_paragraphs(words.strip()) if words else ''}"
        f'<h3>Example</h3><pre class="command">{command}</pre>\n'
        f"{_request(operation)}{_reply(operation['responses']['200'])}"
        f"{_failure(operation)}</div></details>\n"
    )


def _curl(route: str, operation: Json, base_url: str) -> str:
    method, path = route.split()
    query, options = {}, []
    if "admin" in operation["tags"]:
        options.append('-H "Authorization: Bearer $PLAINPAGE_ADMIN_TOKEN"')
    elif "security" in operation:
        options.append('-H "X-API-Key: $PLAINPAGE_KEY"')
    for parameter in operation.get("parameters", ()):
        if "example" not in parameter:
            continue
        name, value = parameter["name"], parameter["example"]
        value = value if isinstance(value, str) else json.dumps(value)
        if parameter["in"] == "path":
            path = path.replace(f"{{{name}}}", value)
        elif parameter["in"] == "query":
            query[name] = value
        else:
            options.append(f"-H {shlex.quote(f'{_header_name(name)}: {value}')}")
    for media_type, body in operation.get("requestBody", {}).get("content", {}).items():
        if media_type == media.JSON and "example" in body:
            options.append(f"-H 'Content-Type: {media.JSON}'")
            options.append(f"-d {shlex.quote(json.dumps(body['example']))}")
        else:
            options += [f"-F {name}=@{file}" for name, file in body.get("example", {}).items()]
    url = base_url + path + (f"?{urlencode(query, safe=':/')}" if query else "")
    start = "curl" if method == "GET" else f"curl -X {method}"
    return " \\\n  ".join([f"{start} {shlex.quote(url)}", *options])


def _request(operation: Json) -> str:
    parts = {}
    if bodies := operation.get("requestBody", {}).get("content"):
        first, *others = bodies
        raw = ", ".join(f"`{name}`" for name in others)
        note = _paragraphs(f"The body may also be the document itself: {raw}.") if others else ""
        parts[f"Body ({first})"] = _fields(bodies[first]["schema"], is_request=True) + note
    optional = "honoured" if "x-unmet" in operation else ""
    for place, title in _PLACES.items():
        here = (one for one in operation.get("parameters", ()) if one["in"] == place)
        parts[title] = _entries(_parameter(one, optional) for one in here)
    parts[_PLACES["header"]] += _unmet(operation)
    titles = sorted(filter(parts.get, parts), key=lambda title: title != _PLACES["path"])
    return "".join(f"<h3>{escape(title)}</h3>{parts[title]}" for title in titles)


def _parameter(parameter: Json, mark: str) -> str:
    schema = parameter["schema"] | {"description": parameter.get("description", "")}
    mark = _REQUIRED if parameter["required"] else mark
    return _field(_header_name(parameter["name"]), schema, mark, is_request=True)


def _reply(reply: Json) -> str:
    html = f"<h3>Reply ({', '.join(reply['content'])})</h3>"
    html += _paragraphs(reply["description"]) if reply["description"] != SUCCEEDED else ""
    html += "".join(_sample(content, reply["headers"]) for content in reply["content"].values())
    if listed := _fields(reply["content"].get(media.JSON, {}).get("schema", {})):
        html += f"<h3>Reply fields</h3>{listed}"
    return html + (f"<h3>Reply headers</h3>{_headers(reply)}" if reply["headers"] else "")


def _sample(content: Json, headers: Json) -> str:
    if (body := content.get("example")) is None:
        return ""
    if not isinstance(body, str):
        return f"<pre>{escape(json.dumps(body, indent=2, ensure_ascii=False), quote=False)}</pre>"
    head = "".join(f"{name}: {h['example']}\n" for name, h in headers.items() if "example" in h)
    return f"<pre><small>{escape(head)}</small>\n{escape(body, quote=False)}</pre>"


def _headers(reply: Json) -> str:
    return _entries(_entry(k, "header", v["description"]) for k, v in reply["headers"].items())


def _failure(operation: Json) -> str:
    failure = operation["responses"]["4XX"]
    content = failure["content"][media.JSON]
    statuses = ", ".join(f"`{code}` is {n}" for code, n in operation.get("x-statuses", {}).items())
    note = f" On this route, {_prose(statuses)}." if statuses else ""
    return (
        f'<h3>Failure</h3><p>The status follows from the <a href="#errors">error code</a>.{note}</p>'
        f"{_sample(content, {})}"
        f"{_folded('Fields of a failure', _fields(content['schema']) + _headers(failure))}"
    )


def _fields(schema: Json, is_request: bool = False) -> str:
    """The fields of every object that the schema may hold."""
    return "<p>Or else:</p>".join(_properties(model, is_request) for model in _objects(schema))


def _properties(model: Json, is_request: bool) -> str:
    fields, required = list(model["properties"].items()), model.get("required", ())
    marks = {True: "", False: "may be absent"}
    if is_request:
        fields.sort(key=lambda field: field[0] not in required)
        marks = {True: _REQUIRED, False: "honoured" if "x-unmet" in model else ""}
    note = f"<p>{_prose(model['description'])}</p>" if "description" in model else ""
    listed = (_field(name, field, marks[name in required], is_request) for name, field in fields)
    return note + _entries(listed) + _unmet(model)


def _field(name: str, schema: Json, mark: str, is_request: bool) -> str:
    facts = [escape(_type(schema, is_request)), *map(_bounds, _choices(schema)), mark]
    if is_request and schema.get("default") not in (None, "", [], {}):
        facts.append(f"default {escape(json.dumps(schema['default']))}")
    inner = _folded(f"Fields of {escape(name)}", _fields(schema, is_request))
    return _entry(name, " · ".join(filter(None, facts)), schema.get("description", ""), inner)


def _choices(schema: Json) -> list[Json]:
    return [one for choice in schema.get("anyOf", ()) for one in _choices(choice)] or [schema]


def _objects(schema: Json) -> Iterator[Json]:
    for choice in _choices(schema):
        if "properties" in choice:
            yield choice
        elif isinstance(inner := choice.get("items", choice.get("additionalProperties")), dict):
            yield from _objects(inner)


def _type(schema: Json, is_request: bool) -> str:
    names = []
    for choice in _choices(schema):
        if "const" in choice:
            names.append(json.dumps(choice["const"]))
        elif "enum" in choice:
            is_code = choice.get("title") == "Code"
            names += ["error code"] if is_code else map(json.dumps, choice["enum"])
        elif choice.get("items"):
            item = _type(choice["items"], is_request)
            names.append(f"array of ({item})" if " | " in item else f"array of {item}")
        elif choice.get("type") != "null" or not is_request:
            names.append(choice.get("format") or choice.get("type", "any"))
    return " | ".join(dict.fromkeys(names))


def _bounds(schema: Json) -> str:
    least, most = schema.get("minimum"), schema.get("maximum", _MEANINGFUL_BOUND)
    if least is not None and most < _MEANINGFUL_BOUND:
        return f"{least:,.10g} to {most:,.10g}"
    if least is not None:
        return f"at least {least:,.10g}"
    return f"over {schema['exclusiveMinimum']:,.10g}" if "exclusiveMinimum" in schema else ""


def _unmet(owner: Json) -> str:
    """The fields of another service that a model or a route does not honour."""
    listed: dict[str, list[str]] = {fate: [] for fate in _UNMET_TITLES}
    for name, field in owner.get("x-unmet", {}).items():
        harmless = [f"`{json.dumps(v)}`" for v in field["harmless"] if v not in _OFF]
        exception = f" This does not apply to {' or '.join(harmless)}." if harmless else ""
        meaning = f"Not honoured, because {field['reason']}.{exception}"
        listed[field["fate"]].append(_entry(name, field["fate"], meaning))
    return "".join(_folded(title, _entries(listed[fate])) for fate, title in _UNMET_TITLES.items())


def _header_name(name: str) -> str:
    """As people write it. The schema has the spelling that we match."""
    return name.title() if name.startswith("x-") else name


def _anchor(name: str) -> str:
    return "-".join(re.findall(r"\w+", name.lower()))


def _paragraphs(text: str) -> str:
    return "".join(f"<p>{_prose(paragraph)}</p>\n" for paragraph in text.split("\n\n"))


def _prose(text: str) -> str:
    """Descriptions use no Markdown but code spans."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text, quote=False))


def _folded(summary: str, content: str) -> str:
    return f"<details><summary>{summary}</summary>{content}</details>\n" if content else ""


def _entry(name: str, facts: str, meaning: str, more: str = "") -> str:
    term = f"<code>{escape(name)}</code> <small>{facts}</small>"
    return f"<dt>{term}</dt><dd>{_prose(meaning)}{more}</dd>\n"


def _entries(items: Iterable[str]) -> str:
    return f"<dl>{joined}</dl>" if (joined := "".join(items)) else ""
