"""What every request passes first and last: the keyless rules, limits on its body, and its record."""

import asyncio
import logging
import math
import os
import time
from contextlib import suppress

import prometheus_client as metrics
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketDisconnect

from plainpage.model.errors import Code, Error, too_large
from plainpage.model.urls import is_loopback
from plainpage.server.core import Service
from plainpage.server.http.calls import has_token, route_name, secret_of
from plainpage.server.http.dialects import dialect_of

_log = logging.getLogger("plainpage")
_X_FORWARDED = {b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto"}
_FORWARDING = {b"forwarded", b"via", b"x-real-ip", *_X_FORWARDED}
_HUNG_UP = 499
_SOCKET_STATUSES = {"websocket.accept": 101, "websocket.close": 403}
_STOPPING = "The server is stopping. Try again."
_METHODS = ("GET", "POST", "PATCH", "DELETE")
_PAGES = ("/", "/docs", "/docs/fetcher")  # any site may link to them: opening one does nothing
_MAX_JSON_BYTES = 1 << 20
_MULTIPART_OVERHEAD = 64 * 1024
# The web server holds this much of any request, whether we read it or not.
_SMALL_BYTES = 64 * 1024
# Most replies are sooner, and need no task to watch their caller.
_WATCH_AFTER_SECONDS = 0.1
_STRANGERS = -1  # callers without a valid key share the upload slots of one key

_OWN = metrics.CollectorRegistry()  # this process's; the default one would add Python's own
_REQUESTS = metrics.Counter(
    "plainpage_requests", "Requests answered.", ["route", "status", "code"], registry=_OWN
)
_TOOLS = metrics.Counter("plainpage_mcp_calls", "MCP tool calls.", ["tool", "code"], registry=_OWN)
_BUCKETS = (0.002, 0.01, 0.05, 0.25, 1, 5, 20)
_SECONDS = metrics.Histogram(
    "plainpage_request_seconds", "Time to answer.", ["route"], buckets=_BUCKETS, registry=_OWN
)


def gate(app: ASGIApp) -> ASGIApp:
    async def gated(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await app(scope, receive, send)
        return await _Exchange(scope, receive, send).run(app)

    return gated


class _Exchange:
    """One request. Its body is capped and on a deadline, and it is cancelled if its caller leaves."""

    _status = _declared = _limit = _bytes_read = 0
    _is_read = _is_gone = False
    _deadline: float | None = None
    _uploader: int | None = None
    _watch: asyncio.TimerHandle | asyncio.Task[None] | None = None

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope, self._receive, self._send = scope, receive, send
        self._state, self._task = scope["state"], asyncio.current_task()
        self._service: Service = self._state["service"]
        self._state.update(started=time.perf_counter(), headers=dict(scope["headers"]))
        scope.setdefault("method", "GET")  # a WebSocket's

    async def run(self, app: ASGIApp) -> None:
        try:
            await _admit(self._scope, self._service)
            await app(self._scope, self._open_body(), self._send_marked)
        except (ClientDisconnect, WebSocketDisconnect):
            self._status = _HUNG_UP
        except asyncio.CancelledError:
            if self._is_gone:
                self._status = _HUNG_UP
            await self._fail(Error(Code.SERVICE_UNAVAILABLE, _STOPPING, retry_after=1))
        except Error as error:
            if error.code == Code.INVALID_URL and await self._service.billing.is_keyless():
                error = Error(error.code, str(error))  # with its hint: the caller is the operator
            await self._fail(error)
        except Exception:
            _log.exception("Unexpected failure.")
            if caller := self._state.get("caller"):
                await caller.bill.refund()
            await self._fail(Error(Code.INTERNAL_ERROR, "Something unexpected went wrong."))
        finally:
            if self._watch:
                self._watch.cancel()
            if self._uploader is not None:
                self._service.uploads.give_back(self._uploader)
            _report(self._scope, self._status)

    async def _fail(self, error: Error) -> None:
        if not self._status:
            await respond(self._scope, error)(self._scope, self._receive, self._send_marked)

    async def _send_marked(self, message: Message) -> None:
        if not self._status:
            self._status = message.get("status") or _SOCKET_STATUSES[message["type"]]
            if self._watch:
                self._watch.cancel()
            added = [(b"x-content-type-options", b"nosniff")]
            if caller := self._state.get("caller"):
                left = "unlimited" if caller.bill.balance is None else str(caller.bill.balance)
                added.append((b"x-credits-remaining", left.encode()))
            if caller or "is_admin" in self._state:
                added.append((b"cache-control", b"no-store"))
            message["headers"] = [*message.get("headers", ()), *added]
        await self._send(message)

    def _open_body(self) -> Receive:
        """Refuses a body that is said to be too large."""
        if self._scope["type"] == "websocket":
            return self._receive
        headers = self._state["headers"]
        declared = headers.get(b"content-length", b"")
        self._declared = int(declared) if declared.isdigit() else 0
        if self._declared or b"transfer-encoding" in headers:
            is_upload = self._scope["path"] == dialect_of(self._scope).uploads
            self._limit = self._service.settings.max_bytes if is_upload else _MAX_JSON_BYTES
            self._check_size(self._declared)
        else:
            self._begin_watch()
        return self._receive_body

    async def _receive_body(self) -> Message:
        if self._is_read:
            return await self._receive()
        if self._watch:  # there is no body, and the watch may have taken the message that says so
            self._is_read = True
            return {"type": "http.request", "body": b""}
        if self._uploader is None and max(self._declared, self._bytes_read) > _SMALL_BYTES:
            await self._take_slot()
        seconds = self._service.settings.upload_timeout
        self._deadline = self._deadline or asyncio.get_running_loop().time() + seconds
        try:
            async with asyncio.timeout_at(self._deadline):
                message = await self._receive()
        except TimeoutError:
            problem = f"The request body did not arrive within {seconds:g} seconds."
            raise Error(Code.REQUEST_TIMEOUT, problem) from None
        self._bytes_read += len(message.get("body", b""))
        self._check_size(self._bytes_read)
        if not message.get("more_body"):
            self._is_read = True
            self._begin_watch()
        return message

    def _check_size(self, size: int) -> None:
        if size > self._limit + _MULTIPART_OVERHEAD:
            raise too_large("The request body", self._limit)

    async def _take_slot(self) -> None:
        """The slot is held until the reply, since the body stays in memory as long."""
        service, caller = self._service, self._state.get("caller")
        # The framework reads JSON before it checks the key. The route will refuse a stranger.
        with suppress(Error):
            caller = caller or await service.billing.identify(secret_of(self._state["headers"]), "")
        owner = caller.key.id if caller else _STRANGERS
        await service.uploads.take(owner, service.settings.upload_timeout)
        self._uploader, self._deadline = owner, None

    def _begin_watch(self) -> None:
        def begin() -> None:
            self._watch = asyncio.create_task(self._cancel_when_gone())

        self._watch = asyncio.get_running_loop().call_later(_WATCH_AFTER_SECONDS, begin)

    async def _cancel_when_gone(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self._is_gone = True
        if caller := self._state.get("caller"):
            caller.bill.has_caller_left = True
        assert self._task
        self._task.cancel()


async def _admit(scope: Scope, service: Service) -> None:
    token = service.settings.admin_token if scope["path"].startswith("/admin/") else None
    # The first key may be created from anywhere, with the admin token.
    if token and has_token(scope, token):
        scope["state"]["is_admin"] = True
    elif (sign := _foreign_sign(scope)) and await service.billing.is_keyless():
        message = f"A server without keys refuses this request, since {sign}."
        raise Error(Code.FORBIDDEN, f"{message} Create a key: plainpage keys create NAME")
    elif token:
        scope["state"]["route"] = "/admin"
        raise Error(Code.UNAUTHORIZED, "Send the admin token as a bearer token.")


def _foreign_sign(scope: Scope) -> str | None:
    """What shows that a web page or a proxy, not a program on this machine, sent the request."""
    headers = scope["state"]["headers"]
    host = headers.get(b"host", b"").decode("latin-1")
    name, colon, port = host.rpartition(":")
    if not is_loopback(name if colon and port.isdigit() else host):
        return "its Host is not a loopback name"
    if headers.get(b"origin") not in (None, b"http://" + headers[b"host"]):
        return "it comes from another origin"
    opens = (scope["method"], headers.get(b"sec-fetch-dest")) == ("GET", b"document")
    is_foreign = headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin")
    if is_foreign and not (opens and scope["path"] in _PAGES):
        return "it comes from another site"
    return "it was forwarded by a proxy" if not _FORWARDING.isdisjoint(headers) else None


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
    _REQUESTS.labels(route, status, code).inc()
    _SECONDS.labels(route).observe(seconds)
    if tool := state.get("tool"):
        _TOOLS.labels(tool, code).inc()
    method = scope["method"] if scope["method"] in _METHODS else "OTHER"
    cause = f" cause={error.hint!r}" if code == Code.SERVICE_UNAVAILABLE and error.hint else ""
    _log.info(
        "method=%s route=%s status=%d code=%s ms=%.2f key=%s%s%s",
        *(method, route, status, code, seconds * 1000, caller.key.id if caller else "-"),
        *(f" tool={tool}" if tool else "", cause),
    )


async def prometheus(http: Request) -> Response:
    """The metrics, summed over the worker processes."""
    token, registry = http.state.service.settings.metrics_token, _OWN
    if token is None:
        raise Error(Code.NOT_FOUND, "Metrics are off. PLAINPAGE_METRICS_TOKEN turns them on.")
    if not has_token(http.scope, token):
        raise Error(Code.UNAUTHORIZED, "Send the metrics token as a bearer token.")
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        registry = metrics.CollectorRegistry()
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return Response(metrics.generate_latest(registry), media_type=metrics.CONTENT_TYPE_LATEST)
