"""Web archives. One is no page, so it is read record by record."""

import hashlib
import zlib
from base64 import b32encode
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedReader, RawIOBase
from itertools import count
from typing import Any, NamedTuple

from plainpage.formats.sniffing import GZIP_MAGIC, sniff
from plainpage.model import media
from plainpage.model.errors import Code, Error

HEAD_BYTES = 4096
"""Enough for `is_archive`."""
_MAX_HEADER_BYTES = 1 << 20
_PIECE_BYTES = 1 << 16
_WITH_GZIP_HEADER = 16 + zlib.MAX_WBITS


class Record(NamedTuple):
    kind: str
    url: str
    content_type: str | None
    block: bytes
    """Only its start, if it is over the limit."""
    length: int
    is_partial: bool
    """The crawler stored only a part of the reply in it."""
    digest: str | None

    def is_corrupt(self) -> bool:
        """Whether the block fails its digest, where that is of a kind that we know."""
        algorithm, _, stated = (self.digest or "").lower().rstrip("=").partition(":")
        if algorithm not in ("md5", "sha1", "sha256") or len(self.block) < self.length:
            return False
        found = hashlib.new(algorithm, self.block, usedforsecurity=False).digest()
        spellings = found.hex(), b32encode(found).decode().lower().rstrip("=")
        return len(stated) in map(len, spellings) and stated not in spellings


def is_archive(name: str, head: bytes) -> bool:
    """Its name counts too, so that one with a damaged start is not read as a text."""
    with suppress(zlib.error):
        head = zlib.decompressobj(_WITH_GZIP_HEADER).decompress(head, 20)
    return name.lower().endswith((".warc", ".warc.gz")) or sniff(head[:20], None) == media.WARC


def records(file: BufferedReader, max_bytes: int) -> Iterator[Record]:
    """Each whole record, with at most `max_bytes` of its block. Damage raises an Error.

    warcio's own iterator ends quietly at a cut, and refuses an archive that was gzipped whole.
    """
    unzipped = _Unzipped(file) if file.peek(2).startswith(GZIP_MAGIC) else None
    stream: BufferedReader[Any] = BufferedReader(unzipped, _PIECE_BYTES) if unzipped else file
    for number in count(1):
        record = None
        try:
            if not (record := _next_record(stream, max_bytes)):
                if number == 1:
                    raise EOFError
                return
            _check_what_follows(stream)
        except (EOFError, OSError, ValueError, zlib.error) as failure:
            where = f"in record {number:,}"
            if record and (unzipped is None or unzipped.is_checked):
                yield record
                where = f"after record {number:,}"
            problem = "cut short" if isinstance(failure, EOFError) else f"damaged ({failure})"
            message = f"The archive is {problem} {where}. Nothing after that was read."
            raise Error(Code.UNREADABLE_DOCUMENT, message) from None
        yield record


def _next_record(stream: BufferedReader, max_bytes: int) -> Record | None:
    from warcio.limitreader import LimitReader
    from warcio.statusandheaders import StatusAndHeadersParser, StatusAndHeadersParserException

    head = LimitReader(stream, _MAX_HEADER_BYTES)
    while (line := head.readline()).isspace():
        pass
    if not line and head.limit:
        return None
    try:
        field = StatusAndHeadersParser(["WARC/"]).parse(head, line).get_header
    except StatusAndHeadersParserException:
        raise ValueError("it does not start as a WARC record does") from None
    if not field("Content-Length", "").isdecimal():
        raise ValueError("it has no Content-Length") if stream.peek(1) else EOFError
    length = int(field("Content-Length"))
    block = stream.read(min(length, max_bytes))
    left = length - len(block)
    while left:
        if not (piece := stream.read(min(left, _PIECE_BYTES))):
            raise EOFError
        left -= len(piece)
    if stream.readline(2).strip():
        raise ValueError("it does not end where its Content-Length says")
    return Record(
        field("WARC-Type", "untyped").lower(),
        field("WARC-Target-URI", "").removeprefix("<").removesuffix(">"),
        field("Content-Type"),
        block,
        length,
        bool(field("WARC-Truncated") or field("WARC-Segment-Number")),
        field("WARC-Block-Digest"),
    )


def _check_what_follows(stream: BufferedReader) -> None:
    """Looking past a record is also what tests the checksum of its gzip member."""
    # Old archives have one line end between records, where the standard has two.
    blank = stream.readline(2) if stream.peek(1)[:1] in (b"\r", b"\n") else b""
    following = stream.peek(1)[:1]
    if not following and not blank.endswith(b"\n"):
        raise EOFError
    if following not in b"W\r\n":
        raise ValueError("what follows is no record")


class _Unzipped(RawIOBase):
    """A stream of gzip members. Unlike `gzip.GzipFile`, it tells whether what it gave was checked."""

    def __init__(self, file: BufferedReader) -> None:
        self.is_checked = True
        """Whether all bytes so far have passed their member's checksum."""
        self._file = file
        self._member = zlib.decompressobj(_WITH_GZIP_HEADER)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        """Raises EOFError at a cut, and zlib.error at damage."""
        while True:
            left = self._member.unused_data if self._member.eof else self._member.unconsumed_tail
            packed = left or self._file.read(_PIECE_BYTES)
            if self._member.eof:
                if not packed:
                    return 0
                self._member = zlib.decompressobj(_WITH_GZIP_HEADER)
            data = self._member.decompress(packed, len(buffer))
            if data or self._member.eof:
                self.is_checked = self._member.eof
            if data:
                buffer[: len(data)] = data
                return len(data)
            if not packed:
                raise EOFError
