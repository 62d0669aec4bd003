"""The content of /docs, written from the OpenAPI schema alone.

It needs no script, so curl and agents can read it too. The packaged viewers fall short: on a phone
Swagger UI cuts off a reply's fields, and Redoc has no dark theme and asks its maker for a logo.
"""

import json
import re
import shlex
from html import escape
from typing import Any
from urllib.parse import urlencode

from plainpage.model import media
from plainpage.server.http.reference.fields import (
    Fields,
    Json,
    entries,
    entry,
    folded,
    prose,
    unmet_fields,
)
from plainpage.server.http.reference.schema import SUCCEEDED, operations_of

_PLACES = {"path": "In the path", "query": "Query parameters", "header": "Request headers"}
_ERRORS = (
    "Every failure has one of these codes, in the shape that its route shows. "
    "A billed error costs one credit."
)


def describe_api(schema: Json, base_url: str) -> str:
    operations, fields = operations_of(schema), Fields(schema["components"]["schemas"])
    aliases = {op["x-alias-of"]: name for name, op in operations.items() if "x-alias-of" in op}
    sections = {"Before you start": _paragraphs(schema["info"]["description"])}
    for task in schema["x-tasks"]:
        sections[task["name"]] = _paragraphs(task["description"]) + "".join(
            _route(name, operations[name], aliases.get(name), fields, base_url)
            for name in task["routes"]
        )
    sections["Errors"] = _paragraphs(_ERRORS) + entries(
        entry(code, f"{e['status']} · {'billed' if e['billed'] else 'free'}", f"{e['meaning']}.")
        for code, e in schema["x-errors"].items()
    )
    links = "".join(f'<a href="#{_anchor(name)}">{escape(name)}</a>\n' for name in sections)
    main = "".join(
        f'<section><h2 id="{_anchor(name)}">{escape(name)}</h2>\n{content}</section>\n'
        for name, content in sections.items()
    )
    return f'<nav aria-label="Contents">\n{links}</nav>\n<main>\n{main}</main>'


def _anchor(name: str) -> str:
    return "-".join(re.findall(r"\w+", name.lower()))


def _paragraphs(text: str) -> str:
    return "".join(f"<p>{prose(paragraph)}</p>\n" for paragraph in text.split("\n\n"))


def _route(name: str, operation: Json, alias: str | None, fields: Fields, base_url: str) -> str:
    summary = operation["summary"]
    words = operation["description"].removeprefix(f"{summary}.")
    words += f" It also answers as `{alias}`." if alias else ""
    command = escape(_curl(name, operation, base_url), quote=False)
    # A link to something inside a closed <details> opens it.
    return (
        f'<details class="route"><summary><code>{escape(name)}</code> '
        f'<span>{prose(summary)}</span></summary>\n<div id="{_anchor(name)}">'
        f"{_paragraphs(words.strip()) if words else ''}"
        f'<h3>Example</h3><pre class="command">{command}</pre>\n'
        f"{_request(operation, fields)}{_reply(operation['responses']['200'], fields)}"
        f"{_failure(operation, fields)}</div></details>\n"
    )


def _request(operation: Json, fields: Fields) -> str:
    parts = {}
    if bodies := operation.get("requestBody", {}).get("content"):
        first, *others = bodies
        raw = ", ".join(f"`{name}`" for name in others)
        note = _paragraphs(f"The body may also be the document itself: {raw}.") if others else ""
        parts[f"Body ({first})"] = fields.of(bodies[first]["schema"], is_request=True) + note
    for place, title in _PLACES.items():
        parts[title] = entries(
            _parameter(parameter, "x-unmet" in operation, fields)
            for parameter in operation.get("parameters", ())
            if parameter["in"] == place
        )
    parts[_PLACES["header"]] += unmet_fields(operation.get("x-unmet", {}))
    titles = sorted(filter(parts.get, parts), key=lambda title: title != _PLACES["path"])
    return "".join(f"<h3>{escape(title)}</h3>{parts[title]}" for title in titles)


def _parameter(parameter: Json, lists_unmet: bool, fields: Fields) -> str:
    mark = "<b>required</b>" if parameter["required"] else "honoured" * lists_unmet
    name, meaning = _header_name(parameter["name"]), parameter.get("description", "")
    return fields.one(name, parameter["schema"], meaning, mark, is_request=True)


def _reply(reply: Json, fields: Fields) -> str:
    html = f"<h3>Reply ({', '.join(reply['content'])})</h3>"
    html += _paragraphs(reply["description"]) if reply["description"] != SUCCEEDED else ""
    html += "".join(_sample(content, reply["headers"]) for content in reply["content"].values())
    if listed := fields.of(reply["content"].get(media.JSON, {}).get("schema", {})):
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
    return entries(entry(name, "header", h["description"]) for name, h in reply["headers"].items())


def _failure(operation: Json, fields: Fields) -> str:
    failure = operation["responses"]["4XX"]
    content = failure["content"][media.JSON]
    statuses = ", ".join(f"`{code}` is {n}" for code, n in operation.get("x-statuses", {}).items())
    note = f" On this route, {prose(statuses)}." if statuses else ""
    return (
        f'<h3>Failure</h3><p>The status follows from the <a href="#errors">error code</a>.{note}</p>'
        f"{_sample(content, {})}"
        f"{folded('Fields of a failure', fields.of(content['schema']) + _headers(failure))}"
    )


def _curl(route: str, operation: dict[str, Any], base_url: str) -> str:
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


def _header_name(name: str) -> str:
    """As people write it. The schema has the spelling that we match."""
    return name.title() if name.startswith("x-") else name
