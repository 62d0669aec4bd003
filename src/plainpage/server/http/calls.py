"""How a route is called: its dialect, the service and the caller, an upload, and the JSON in reply."""

import json
import re
import secrets
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Depends, Request, Response
from pydantic import SecretStr
from starlette.datastructures import UploadFile
from starlette.requests import HTTPConnection
from starlette.types import Scope

from plainpage.concurrency.tasks import Timeslice
from plainpage.engine.result import fields_of
from plainpage.model import media
from plainpage.model.errors import Code, Error
from plainpage.server.billing import Caller
from plainpage.server.core import Service
from plainpage.web.robots import AGENT_NAME

FORM = "multipart/form-data"
_BINARY = {"type": "string", "format": "binary"}
Upload = tuple[bytes, str | None, str | None]
"""A document, with its media type and file name if it came with them."""


class Dialect(APIRouter):
    """One family of routes. `failure` writes the body of an error, which has this `shape`."""

    statuses: Mapping[Code, int] = {}
    """The errors that have another HTTP status here."""
    uploads: str | None = None
    """The route that takes a whole document. The others take only small bodies."""
    prefixes: tuple[str, ...] = ()
    """Unknown paths below them also fail in this dialect."""

    def __init__(self, tag: str, shape: type, failure: Callable[[Error], Any], **more: Any) -> None:
        super().__init__(tags=[tag], **more)
        self.failure = failure
        self.responses["4XX"] = {"model": shape, "description": "Refused: the code says why."}
        self.responses["5XX"] = {"model": shape, "description": "The site or the service failed."}

    def methods(self, path: str) -> set[str]:
        routes: list[Any] = self.routes
        matching = (route for route in routes if route.path_regex.match(path))
        return {name for route in matching for name in getattr(route, "methods", ["GET"])}


class Call(NamedTuple):
    service: Service
    caller: Caller
    http: HTTPConnection

    @property
    def took_ms(self) -> int:
        started: float = self.http.scope["state"]["started"]
        return round((time.perf_counter() - started) * 1000)


def _credentials(headers: Mapping[bytes, bytes]) -> list[bytes]:
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    # A WebSocket in JavaScript can set no header but the last.
    given = [headers.get(b"x-api-key"), token * (scheme.lower() == b"bearer")]
    given.append(headers.get(b"sec-websocket-protocol"))
    return [secret.strip() for secret in given if secret and secret.strip()]


def secret_of(headers: Mapping[bytes, bytes]) -> str:
    return next(iter(_credentials(headers)), b"").decode("latin-1")


def has_token(scope: Scope, token: SecretStr) -> bool:
    expected = token.get_secret_value().encode(errors="surrogateescape").strip()
    given = _credentials(scope["state"]["headers"])
    return any(secrets.compare_digest(secret, expected) for secret in given)


async def identify(http: HTTPConnection, route: str) -> Call:
    state = http.scope["state"]
    service: Service = state["service"]
    caller = state["caller"] = await service.billing.identify(secret_of(state["headers"]), route)
    caller.is_ourselves = AGENT_NAME.encode() in state["headers"].get(b"user-agent", b"")
    return Call(service, caller, http)


def base_url(http: HTTPConnection) -> str:
    """This server's address for the caller. A proxy that ends TLS says so in a header."""
    forwarded = http.headers.get("x-forwarded-proto") or http.headers.get("forwarded", "")
    is_secure = re.search(r'(^|proto="?)(https|wss)', forwarded, re.I)
    own = http.base_url.replace(scheme="https" if is_secure else "http")
    return http.state.service.settings.public_url or str(own).rstrip("/")


def route_name(scope: Scope) -> str:
    """It never holds a target's URL or a job's id."""
    pattern: str = getattr(scope.get("route"), "path", scope["state"].get("route", "unknown"))
    return pattern.partition("/{")[0] or "/{url}"


async def _call(request: HTTPConnection) -> Call:
    """Usage is kept by route, without its parameters; a /v1 alias counts as what it stands for."""
    route, is_get = route_name(request.scope), request.scope["method"] == "GET"
    call = await identify(request, route.removeprefix("/v1") if is_get else route)
    call.caller.server_url = lambda: base_url(request)
    return call


Keyed = Annotated[Call, Depends(_call)]
"""Runs before parameters are checked, so a bad key is reported first."""


async def uploaded(http: Request) -> tuple[Upload, dict[str, str]]:
    """The whole body, or else a form's `file` and its other fields."""
    label = http.headers.get("content-type")
    if media.essence(label) != FORM:
        return (await http.body(), label, None), {}
    async with http.form(max_files=1, max_fields=20) as form:
        if not isinstance(file := form.get("file"), UploadFile):
            raise Error(Code.MISSING_PARAM, "file is missing: send it as a file upload.")
        fields = {name: value for name, value in form.items() if isinstance(value, str)}
        return (await file.read(), file.content_type, file.filename), fields


def upload_body(**meanings: str) -> dict[str, Any]:
    """The `openapi_extra` of a route that takes one, with these other fields."""
    meaning = "The page or document. Its name and type help to tell its format."
    fields = {name: {"type": "string", "description": text} for name, text in meanings.items()}
    fields["file"] = _BINARY | {"description": meaning}
    form = {"schema": {"type": "object", "properties": fields, "required": ["file"]}}
    bare = {name: {"schema": _BINARY} for name in (media.HTML, media.PDF)}
    return {"requestBody": {"content": {FORM: form, **bare}}}


def present(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def json_reply(value: Any) -> Response:
    """Replies are built to their models, which tests check. Checking each again would be slow."""
    return Response(encoded(value), media_type="application/json")


async def long_json_reply(fields: Mapping[str, Any], **lists: Iterable[Any]) -> Response:
    """The lists follow the fields, and are written in slices, so that other requests go on."""
    parts, timeslice = [encoded(fields).removesuffix(b"}")], Timeslice()
    for name, items in lists.items():
        written = []
        for item in items:
            await timeslice.share()
            written.append(encoded(item))
        parts.append(b"%b: [%b]" % (encoded(name), b", ".join(written)))
    return Response(b", ".join(parts) + b"}", media_type="application/json")


def encoded(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, default=fields_of).encode(errors="replace")
