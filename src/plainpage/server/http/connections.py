"""Client connections. uvicorn alone would wait for ever, and take a request's head of any size."""

import asyncio

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_TICK_SECONDS = 1.0
# How many ticks a client has to send a request's head, or to take any more of its reply.
_PATIENCE = 30
# How many it has to send or take anything at all, once the server is stopping.
_PATIENCE_WHEN_STOPPING = 2
_MAX_HEAD_BYTES = 128 * 1024


class Connection(HttpToolsProtocol):
    """Drops a client that keeps the server waiting."""

    _is_stopping = _is_socket = False
    _received = 0
    _head_began_at: int | None = None
    _waiting_for: object = None
    _ticks_waited = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(_TICK_SECONDS, self._tick)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        self._unset_keepalive_if_required()
        self._parse(data)
        began_at = self._head_began_at
        is_too_large = began_at is not None and self._received - began_at > _MAX_HEAD_BYTES
        if is_too_large and not self.transport.is_closing():
            self.send_400_response("The request's URL and headers are too large.")

    def _parse(self, data: bytes) -> None:
        """httptools drops the body of a request that offers another protocol, as Java's all do."""
        while True:
            try:
                return self.parser.feed_data(data)
            except httptools.HttpParserError:
                break
            except httptools.HttpParserUpgrade as upgrade:
                data = data[upgrade.args[0] :]
            if (method := self.scope["method"]) == "CONNECT":
                break
            if method == "GET" and self._get_upgrade() == b"websocket":
                self._is_socket = True
                return self.handle_websocket_upgrade()
            start = f"{method} %b HTTP/{self.scope['http_version']}\r\n".encode() % self.url
            kept = (b"%b: %b\r\n" % header for header in self.headers if header[0] != b"upgrade")
            data = b"".join([start, *kept, b"\r\n", data])
            self.parser = httptools.HttpRequestParser(self)
        return self.send_400_response("Invalid HTTP request received.")

    def _should_upgrade(self) -> bool:
        """Keeps uvicorn from starting such a request, which `_parse` reads again without the offer."""
        return True

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._head_began_at = self._received

    def on_headers_complete(self) -> None:
        self._head_began_at = None
        super().on_headers_complete()

    def shutdown(self) -> None:
        self._is_stopping = True
        super().shutdown()

    def _tick(self) -> None:
        awaited = self._awaited()
        is_stuck = awaited is not None and awaited == self._waiting_for
        self._waiting_for, self._ticks_waited = awaited, self._ticks_waited + 1 if is_stuck else 0
        if self._ticks_waited >= (_PATIENCE_WHEN_STOPPING if self._is_stopping else _PATIENCE):
            self.transport.abort()  # closing would wait for the reply to be taken
        elif awaited or not self.transport.is_closing():  # we are not told when a WebSocket ends
            self._timer = self.loop.call_later(_TICK_SECONDS, self._tick)

    def _awaited(self) -> object:
        """What we need from the client, as a value that changes when the client makes progress."""
        if unsent := self.transport.get_write_buffer_size():
            return "taking a reply", self.cycle, unsent
        if self._is_socket:
            return None
        if self.cycle is None or self.cycle.response_complete:
            return "the next request", self.cycle
        if self._is_stopping and self.cycle.more_body:
            return "more of an upload", self._received
        return None
