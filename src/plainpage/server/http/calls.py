"""The service and the caller behind a request."""

import json
import time
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, NamedTuple

from fastapi import Depends, Request, Response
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


def secret_of(headers: Mapping[bytes, bytes]) -> str:
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    secret = headers.get(b"x-api-key") or (token if scheme.lower() == b"bearer" else b"")
    return secret.strip().decode("latin-1")


async def identify(scope: Scope, route: str) -> Call:
    state = scope["state"]
    service: Service = state["service"]
    caller = state["caller"] = await service.billing.identify(secret_of(state["headers"]), route)
    caller.is_ourselves = AGENT_NAME.encode() in state["headers"].get(b"user-agent", b"")
    return Call(service, caller, state["started"])


def route_name(scope: Scope) -> str:
    """It never holds a target's URL or a job's id."""
    pattern: str = getattr(scope.get("route"), "path", scope["state"].get("route", "unknown"))
    return pattern.partition("/{")[0] or "/{url}"


async def _call(request: Request) -> Call:
    """Usage is kept by route, without its parameters; a /v1 alias counts as what it stands for."""
    route = route_name(request.scope)
    return await identify(request.scope, route if "convert" in route else route.removeprefix("/v1"))


Keyed = Annotated[Call, Depends(_call)]
"""Runs before parameters are checked, so a bad key is reported first."""


def json_reply(value: Any) -> Response:
    """Replies are built to their models, which tests check. Checking each again would be slow."""
    return Response(_encoded(value), media_type="application/json")


async def long_json_reply(fields: Mapping[str, Any], **lists: Iterable[Any]) -> Response:
    """The lists follow the fields, and are written in slices, so that other requests go on."""
    parts, timeslice = [_encoded(fields).removesuffix(b"}")], Timeslice()
    for name, items in lists.items():
        encoded = []
        for item in items:
            await timeslice.share()
            encoded.append(_encoded(item))
        parts.append(b"%b: [%b]" % (_encoded(name), b", ".join(encoded)))
    return Response(b", ".join(parts) + b"}", media_type="application/json")


def _encoded(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, default=fields_of).encode(errors="replace")
