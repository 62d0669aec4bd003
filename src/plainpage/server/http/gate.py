"""What every request passes first and last: the keyless rules, its body, the log line."""

import asyncio
import logging
import math
import time

from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketDisconnect

from plainpage.model.errors import Code, Error
from plainpage.model.urls import is_loopback
from plainpage.server.core import Service
from plainpage.server.http import metrics
from plainpage.server.http.calls import has_token, route_name
from plainpage.server.http.dialects import dialect_of
from plainpage.server.http.inbound import Inbound

_log = logging.getLogger("plainpage")
_FORWARDING = {
    b"forwarded",
    b"x-forwarded-for",
    b"x-forwarded-host",
    b"x-forwarded-proto",
    b"x-real-ip",
    b"via",
}
_HUNG_UP = 499
_SOCKET_STATUSES = {"websocket.accept": 101, "websocket.close": 403}
_STOPPING = "The server is stopping. Try again."
_METHODS = ("GET", "POST", "PATCH", "DELETE")
_PAGES = ("/", "/docs", "/docs/fetcher")  # any site may link to them: opening one does nothing


def foreign_sign(scope: Scope) -> str | None:
    """What shows that a web page or a proxy, not a program on this machine, sent the request."""
    headers = scope["state"]["headers"]
    host = headers.get(b"host", b"").decode("latin-1")
    name, colon, port = host.rpartition(":")
    if not is_loopback(name if colon and port.isdigit() else host):
        return "its Host is not a loopback name"
    if headers.get(b"origin", own := b"http://" + headers[b"host"]) != own:
        return "it comes from another origin"
    opens = (scope["method"], headers.get(b"sec-fetch-dest")) == ("GET", b"document")
    is_foreign = headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin")
    if is_foreign and not (opens and scope["path"] in _PAGES):
        return "it comes from another site"
    return "it was forwarded by a proxy" if not _FORWARDING.isdisjoint(headers) else None


async def _admit(scope: Scope, service: Service) -> None:
    token = service.settings.admin_token if scope["path"].startswith("/admin/") else None
    # The first key may be created from anywhere, with the admin token.
    if token and has_token(scope, token):
        scope["state"]["is_admin"] = True
    elif (sign := foreign_sign(scope)) and await service.billing.is_keyless():
        message = f"A server without keys refuses this request, since {sign}."
        raise Error(Code.FORBIDDEN, f"{message} Create a key: plainpage keys create NAME")
    elif token:
        scope["state"]["route"] = "/admin"
        raise Error(Code.UNAUTHORIZED, "Send the admin token as a bearer token.")


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        state = scope["state"]
        state["started"] = time.perf_counter()
        state["headers"] = dict(scope["headers"])
        scope.setdefault("method", "GET")  # a WebSocket's
        status, inbound = 0, Inbound(scope, receive)

        async def send_marked(message: Message) -> None:
            nonlocal status
            if not status:
                status = message.get("status") or _SOCKET_STATUSES[message["type"]]
                inbound.end_watch()
                added = [(b"x-content-type-options", b"nosniff")]
                if caller := state.get("caller"):
                    left = "unlimited" if caller.bill.balance is None else str(caller.bill.balance)
                    added.append((b"x-credits-remaining", left.encode()))
                if caller or "is_admin" in state:
                    added.append((b"cache-control", b"no-store"))
                message["headers"] = [*message.get("headers", ()), *added]
            await send(message)

        async def fail(error: Error) -> None:
            if not status:
                await respond(scope, error)(scope, receive, send_marked)

        try:
            await _admit(scope, state["service"])
            await self._app(scope, inbound.open(), send_marked)
        except (ClientDisconnect, WebSocketDisconnect):
            status = _HUNG_UP
        except asyncio.CancelledError:
            if inbound.is_gone:
                status = _HUNG_UP
            await fail(Error(Code.SERVICE_UNAVAILABLE, _STOPPING, retry_after=1))
        except Error as error:
            if error.code == Code.INVALID_URL and await state["service"].billing.is_keyless():
                error = Error(error.code, str(error))  # with its hint: the caller is the operator
            await fail(error)
        except Exception:
            _log.exception("Unexpected failure.")
            if caller := state.get("caller"):
                await caller.bill.refund()
            await fail(Error(Code.INTERNAL_ERROR, "Something unexpected went wrong."))
        finally:
            inbound.close()
            _report(scope, status)


def respond(scope: Scope, error: Error, headers: dict[str, str] | None = None) -> JSONResponse:
    """The error, in the dialect of the route that was asked for."""
    dialect, headers = dialect_of(scope), dict(headers or {})
    scope["state"]["error"] = error
    if error.code.status in (429, 503) or error.retry_after:
        headers["Retry-After"] = str(max(1, math.ceil(error.retry_after or 5)))
    if error.code == Code.REQUEST_TIMEOUT:
        headers["Connection"] = "close"
    if error.code.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    status = dialect.statuses.get(error.code, error.code.status)
    return JSONResponse(dialect.failure(error), status, headers)


def _report(scope: Scope, status: int) -> None:
    """Neither key nor URL is logged: a target's path and query often hold secrets too."""
    state = scope["state"]
    seconds = time.perf_counter() - state["started"]
    route = route_name(scope)
    caller, error = state.get("caller"), state.get("error")
    code = error.code if error else "OK"
    metrics.record(route, status, code, seconds, tool := state.get("tool"))
    method = scope["method"] if scope["method"] in _METHODS else "OTHER"
    cause = f" cause={error.hint!r}" if code == Code.SERVICE_UNAVAILABLE and error.hint else ""
    _log.info(
        "method=%s route=%s status=%d code=%s ms=%.2f key=%s%s%s",
        *(method, route, status, code, seconds * 1000, caller.key.id if caller else "-"),
        *(f" tool={tool}" if tool else "", cause),
    )
