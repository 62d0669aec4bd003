"""A route's example in the schema, as a shell command."""

import json
import shlex
from typing import Any
from urllib.parse import urlencode

from plainpage.model import media


def curl_command(route: str, operation: dict[str, Any], base_url: str) -> str:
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
            options.append(f"-H {shlex.quote(f'{header_name(name)}: {value}')}")
    for media_type, body in operation.get("requestBody", {}).get("content", {}).items():
        if media_type == media.JSON and "example" in body:
            options.append(f"-H 'Content-Type: {media.JSON}'")
            options.append(f"-d {shlex.quote(json.dumps(body['example']))}")
        else:
            options += [f"-F {name}=@{file}" for name, file in body.get("example", {}).items()]
    url = base_url + path + (f"?{urlencode(query, safe=':/')}" if query else "")
    start = "curl" if method == "GET" else f"curl -X {method}"
    return " \\\n  ".join([f"{start} {shlex.quote(url)}", *options])


def header_name(name: str) -> str:
    """As people write it. The schema has the spelling that we match."""
    return name.title() if name.startswith("x-") else name
