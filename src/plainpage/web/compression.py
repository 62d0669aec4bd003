"""Decompression that stops at a limit, and notices a stream that was cut short.

As in browsers, a stream that is complete may lack its checksum, or have stray bytes after it.
Each decoder works in small steps, between which other tasks can run and a deadline can end it.
"""

import re
import struct
import zlib
from collections.abc import Awaitable, Callable, Generator, Iterator
from contextlib import suppress
from io import BytesIO

import brotli

from plainpage.concurrency.tasks import Timeslice
from plainpage.model.errors import Code, Error, too_large
from plainpage.model.zstandard import zstd

ACCEPTED = "gzip, deflate, br, zstd"
_MAX_LAYERS = 3
_STEP_IN = 16 * 1024
_STEP_OUT = 256 * 1024
_GZIP = 16 + zlib.MAX_WBITS
_GZIP_FOOTER = struct.Struct("<II")
_GZIP_MEMBER = re.compile(rb"\0*+(?=\x1f\x8b)")  # zeros may pad the one before
_MAX_ZSTD_WINDOW_LOG = 23  # RFC 9659


def decompress(body: bytes, content_encoding: str, max_bytes: int) -> bytes:
    return next(s for s in _steps(body, content_encoding, max_bytes) if isinstance(s, bytes))


async def decompress_in_slices(
    body: bytes, content_encoding: str, max_bytes: int, make_room: Callable[[int], Awaitable[None]]
) -> bytes:
    timeslice, steps = Timeslice(), _steps(body, content_encoding, max_bytes)
    while isinstance(step := next(steps), int):
        await make_room(step)
        await timeslice.share()
    return step


def _steps(body: bytes, content_encoding: str, max_bytes: int) -> Iterator[bytes | int]:
    """The size so far after each step, and at last the whole body."""
    # Like browsers, ignore names that are no compression ("identity", "none", "utf-8").
    names = [name.strip() for name in content_encoding.lower().split(",")]
    layers = [name for name in names if name in _DECODERS]
    if len(layers) > _MAX_LAYERS:
        raise Error(Code.UPSTREAM_ERROR, f"The body is compressed {len(layers)} times over.")
    for name in reversed(layers):
        plain = BytesIO()
        try:
            for piece in _DECODERS[name](body):
                plain.write(piece)
                if plain.tell() > max_bytes:
                    raise too_large("The decompressed body", max_bytes)
                yield plain.tell()
        except (EOFError, zlib.error, zstd.ZstdError):
            raise Error(Code.UPSTREAM_ERROR, f"The {name} body is damaged or cut short.") from None
        body = plain.getvalue()
    yield body


def gunzip(body: bytes, *, is_strict: bool = False) -> Iterator[bytes]:
    """The content of all members, in pieces. Damage raises `EOFError` or `zlib.error`.

    With `is_strict`, a missing checksum and stray bytes are damage too.
    """
    end = yield from _inflate(body, 0, _GZIP, needs_footer=is_strict)
    while member := _GZIP_MEMBER.match(body, end):
        end = yield from _inflate(body, member.end(), _GZIP, needs_footer=True)
    if is_strict and body[end:].strip(b"\0"):
        raise EOFError


def _deflate(body: bytes) -> Iterator[bytes]:
    # Servers disagree on whether "deflate" has the zlib header of RFC 1950.
    has_header = body[:1] != b"" and body[0] & 0x0F == 8 and int.from_bytes(body[:2]) % 31 == 0
    return _inflate(body, 0, zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)


def _inflate(
    body: bytes, position: int, wbits: int, *, needs_footer: bool = False
) -> Generator[bytes, None, int]:
    """Returns where the stream ends."""
    stream, add_up = zlib.decompressobj(wbits), zlib.crc32 if wbits == _GZIP else zlib.adler32
    checksum, size = add_up(b""), 0
    # The footer goes in by itself, so that a wrong one does not take content with it.
    footer_at = len(body) - _GZIP_FOOTER.size
    while not stream.eof:
        end = min(position + _STEP_IN, footer_at) if position < footer_at else len(body)
        given = body[position:end]
        piece = stream.decompress(given, _STEP_OUT)
        if not (given or piece or stream.eof):
            footers = {
                _GZIP: _GZIP_FOOTER.pack(checksum, size),
                zlib.MAX_WBITS: checksum.to_bytes(4),
            }
            _expect_only(b"" if needs_footer else footers.get(wbits, b""), stream)
            break
        position = end - len(stream.unused_data if stream.eof else stream.unconsumed_tail)
        checksum, size = add_up(piece, checksum), size + len(piece)
        yield piece
    return position


def _expect_only(footer: bytes, stream: "zlib._Decompress") -> None:
    """No content is missing if the footer, or the end of it, is all that the stream lacks."""
    for start in range(len(footer)):
        with suppress(zlib.error):
            if not (trial := stream.copy()).decompress(footer[start:]) and trial.eof:
                return
    raise EOFError


def _brotli(body: bytes) -> Iterator[bytes]:
    # The library fails on input that runs past the stream's end, and does not say where that is.
    # So we start again, and give it the part that failed in smaller steps.
    good = yielded = 0
    for step in (_STEP_IN, 128, 1):
        stream, position, size = brotli.Decompressor(), 0, 0
        with suppress(brotli.error):
            while not stream.is_finished():
                # Empty input draws out what the library still holds.
                piece = stream.process(b"", output_buffer_limit=_STEP_OUT)
                if not piece and not stream.is_finished():
                    if position >= len(body):
                        raise EOFError
                    good = max(good, position)
                    end = min(position + _STEP_IN, good) if position < good else position + step
                    piece = stream.process(body[position:end], output_buffer_limit=_STEP_OUT)
                    position = end
                yield piece[yielded - size :]
                size += len(piece)
                yielded = max(yielded, size)
            return
    raise EOFError


def _zstd(body: bytes) -> Iterator[bytes]:
    options = {int(zstd.DecompressionParameter.window_log_max): _MAX_ZSTD_WINDOW_LOG}
    position = 0
    while position == 0 or position < len(body):  # browsers allow no stray bytes here
        stream = zstd.ZstdDecompressor(options=options)
        while not stream.eof:
            given = body[position : position + _STEP_IN] if stream.needs_input else b""
            if stream.needs_input and not given:
                raise EOFError
            position += len(given)
            yield stream.decompress(given, _STEP_OUT)
        position -= len(stream.unused_data)


_DECODERS = {"gzip": gunzip, "x-gzip": gunzip, "deflate": _deflate, "br": _brotli, "zstd": _zstd}
