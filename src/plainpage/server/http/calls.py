"""The service and the caller behind a request."""

import json
import re
import secrets
import time
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, NamedTuple

from fastapi import Depends, Response
from pydantic import SecretStr
from starlette.requests import HTTPConnection
from starlette.types import Scope

from plainpage.concurrency.timeslice import Timeslice
from plainpage.engine.result import fields_of
from plainpage.server.billing import Caller
from plainpage.server.core import Service
from plainpage.web.fetcher import AGENT_NAME


class Call(NamedTuple):
    service: Service
    caller: Caller
    started: float

    @property
    def took_ms(self) -> int:
        return round((time.perf_counter() - self.started) * 1000)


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


async def identify(scope: Scope, route: str) -> Call:
    state = scope["state"]
    service: Service = state["service"]
    caller = state["caller"] = await service.billing.identify(secret_of(state["headers"]), route)
    caller.is_ourselves = AGENT_NAME.encode() in state["headers"].get(b"user-agent", b"")
    return Call(service, caller, state["started"])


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
    call = await identify(request.scope, route.removeprefix("/v1") if is_get else route)
    call.caller.server_url = lambda: base_url(request)
    return call


Keyed = Annotated[Call, Depends(_call)]
"""Runs before parameters are checked, so a bad key is reported first."""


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
