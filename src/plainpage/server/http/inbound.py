"""A request's body: admitted before it is read, capped, and on a deadline. Then, its caller's leaving."""

import asyncio
from contextlib import suppress

from starlette.types import Message, Receive, Scope

from plainpage.model.errors import Code, Error
from plainpage.model.limits import too_large
from plainpage.server.core import Service
from plainpage.server.http.calls import secret_of
from plainpage.server.http.dialects import dialect_of

_MAX_JSON_BYTES = 1 << 20
_MULTIPART_OVERHEAD = 64 * 1024
# The web server holds this much of any request, whether we read it or not.
_SMALL_BYTES = 64 * 1024
# Most replies are sooner, and need no task to watch their caller.
_WATCH_AFTER_SECONDS = 0.1
_STRANGERS = -1


class Inbound:
    """Stands for the request's `receive`, and cancels its task if the caller hangs up."""

    def __init__(self, scope: Scope, receive: Receive) -> None:
        self._scope, self._receive = scope, receive
        self._service: Service = scope["state"]["service"]
        self._task = asyncio.current_task()
        self._watch: asyncio.TimerHandle | asyncio.Task[None] | None = None
        self._uploader: int | None = None
        self._deadline: float | None = None
        self._declared = self._limit = self._read = 0
        self._is_read = False
        self.is_gone = False

    def open(self) -> Receive:
        """Refuses a body that is said to be too large."""
        if self._scope["type"] == "websocket":
            return self._receive
        headers = self._scope["state"]["headers"]
        declared = headers.get(b"content-length", b"")
        self._declared = int(declared) if declared.isdigit() else 0
        if self._declared or b"transfer-encoding" in headers:
            is_upload = self._scope["path"] == dialect_of(self._scope).uploads
            self._limit = self._service.settings.max_bytes if is_upload else _MAX_JSON_BYTES
            self._check_size(self._declared)
        else:
            self._begin_watch()
        return self

    def close(self) -> None:
        self.end_watch()
        if self._uploader is not None:
            self._service.uploads.give_back(self._uploader)

    async def __call__(self) -> Message:
        if self._is_read:
            return await self._receive()
        if self._watch:  # there is no body, and the watch may have taken the message that says so
            self._is_read = True
            return {"type": "http.request", "body": b""}
        if self._uploader is None and max(self._declared, self._read) > _SMALL_BYTES:
            await self._admit()
        seconds = self._service.settings.upload_timeout
        self._deadline = self._deadline or asyncio.get_running_loop().time() + seconds
        try:
            async with asyncio.timeout_at(self._deadline):
                message = await self._receive()
        except TimeoutError:
            problem = f"The request body did not arrive within {seconds:g} seconds."
            raise Error(Code.REQUEST_TIMEOUT, problem) from None
        self._read += len(message.get("body", b""))
        self._check_size(self._read)
        if not message.get("more_body"):
            self._is_read = True
            self._begin_watch()
        return message

    def _check_size(self, size: int) -> None:
        if size > self._limit + _MULTIPART_OVERHEAD:
            raise too_large("The request body", self._limit)

    async def _admit(self) -> None:
        """The slot is held until the reply, since the body stays in memory as long."""
        state, service, owner = self._scope["state"], self._service, _STRANGERS
        # The framework reads JSON before it checks the key. The route will refuse a stranger.
        with suppress(Error):
            caller = state.get("caller")
            owner = (
                caller or await service.billing.identify(secret_of(state["headers"]), "")
            ).key.id
        await service.uploads.take(owner, service.settings.upload_timeout)
        self._uploader, self._deadline = owner, None

    def _begin_watch(self) -> None:
        def begin() -> None:
            self._watch = asyncio.create_task(self._cancel_when_gone())

        self._watch = asyncio.get_running_loop().call_later(_WATCH_AFTER_SECONDS, begin)

    def end_watch(self) -> None:
        if self._watch:
            self._watch.cancel()

    async def _cancel_when_gone(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self.is_gone = True
        if caller := self._scope["state"].get("caller"):
            caller.bill.has_caller_left = True
        assert self._task
        self._task.cancel()
