"""Accept the sloppy HTTP that browsers accept. aiohttp's parser has no switch for it."""

import asyncio
import re
from typing import Any

from aiohttp.client_proto import ResponseHandler
from aiohttp.http import HttpProcessingError

from plainpage.model.errors import Code, Error
from plainpage.web.responses import BROWSER_HINT, NeedsBrowserError

MAX_HEAD_BYTES = 256 * 1024  # Chromium's limit
_HEAD_END = re.compile(rb"\n\r?\n")
_INTERIM = re.compile(rb"HTTP/\S+ 1")
_NAME = rb"[\w!#$%&'*+.^`|~-]+"
_ODD_LINE = re.compile(rb"\n(?!%s:|\r?\n|\Z)" % _NAME)
_FIELD = re.compile(rb"(%s)[ \t]*:(.*)" % _NAME)
_FOLD = re.compile(rb"\r?\n[ \t]")
_FRAMING = re.compile(rb"\n(content-length|transfer-encoding):([^\r\n]*)\r?", re.I)
# RFC 9113, 3.4: a server opens with a SETTINGS frame, or turns us away with GOAWAY.
_HTTP2_FRAME = re.compile(rb"\0..[\4\7]\0{5}", re.S)


def http2_only(host: str) -> Error:
    message = f"{host} speaks only HTTP/2, and pages are fetched over HTTP/1.1."
    hint = f"Over HTTPS the browser can read it. {BROWSER_HINT}"
    return NeedsBrowserError(Code.UPSTREAM_ERROR, message, hint=hint)


class TolerantHandler(ResponseHandler):
    """Mends each reply's head, and leaves all parsing to aiohttp.

    The head is passed on apart from the body. Stray bytes after the body then only close the
    connection; in one piece with the head, they would take the whole reply with them.
    """

    _head: bytearray | None = None
    _bytes_left: int | None = None

    def __init__(self, loop: asyncio.AbstractEventLoop, host: str) -> None:
        super().__init__(loop)
        self._host = host

    def set_response_params(self, **params: Any) -> None:
        self._head, self._bytes_left = bytearray(), None
        super().set_response_params(**params)

    def data_received(self, data: bytes) -> None:
        while data and self._head is not None:
            data = self._take_head(self._head, data)
            if not data:
                return
        if self._bytes_left is not None:
            surplus = data[self._bytes_left :]
            self._bytes_left = max(0, self._bytes_left - len(data))
            if surplus:
                self.force_close()
                if surplus.lower().lstrip().find(b"</body") > 0:
                    self._fail_body("sent a Content-Length that cuts its page short")
        super().data_received(data)
        # aiohttp's parser does not tell a body's reader of its failure, who would wait for ever.
        if self.exception() and self._payload and not self._payload.is_eof():
            self._fail_body("sent a malformed chunk before the page was complete")

    def _fail_body(self, problem: str) -> None:
        if self._payload:
            self._payload.set_exception(Error(Code.UPSTREAM_ERROR, f"{self._host} {problem}."))

    def _take_head(self, head: bytearray, data: bytes) -> bytes:
        """Returns the bytes that follow the head."""
        searched = max(0, len(head) - 2)
        head += data
        start = head.find(b"HTTP/", 0, 9)  # browsers skip up to four stray bytes
        if start >= 0 and (end := _HEAD_END.search(head, max(start, searched), MAX_HEAD_BYTES)):
            mended, self._bytes_left = _mend(bytes(head[start : end.end()]))
            self._head = bytearray() if _INTERIM.match(mended) else None
            super().data_received(mended)
            return bytes(head[end.end() :])
        if len(head) >= (MAX_HEAD_BYTES if start >= 0 else 9):
            self.close()
            is_http2 = _HTTP2_FRAME.match(head)
            self.set_exception(http2_only(self._host) if is_http2 else HttpProcessingError())
        return b""


def _mend(head: bytes) -> tuple[bytes, int | None]:
    """The head as Chromium understands it, and the length of the body if it states one."""
    if _ODD_LINE.search(head):
        status, *lines = _FOLD.sub(b" ", head).splitlines()
        fields = [b"%s:%s" % field.groups() for field in map(_FIELD.match, lines) if field]
        head = b"\r\n".join([status, *fields, b"\r\n"])
    framing = _FRAMING.findall(head)
    stated = (value for name, value in framing if name.lower() == b"content-length")
    lengths = {length.strip() for value in stated for length in value.split(b",")}
    if any(value.strip().lower() == b"chunked" for _, value in framing):
        line, length = b"\nTransfer-Encoding: chunked\r", None
    elif len(lengths) == 1 and (digits := min(lengths)).isdigit() and len(digits) < 20:
        line, length = b"\nContent-Length: %s\r" % digits, int(digits)
    elif len(lengths) == 1:
        return _FRAMING.sub(b"", head), None  # no number, so the body ends with the connection
    else:
        return head, None  # aiohttp refuses lengths that disagree, as browsers do
    if len(framing) > 1 or b"," in framing[0][1]:
        head = _FRAMING.sub(b"", head).replace(b"\n", line + b"\n", 1)
    return head, length
