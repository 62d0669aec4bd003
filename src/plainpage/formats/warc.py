"""Web archives. One is no page, so it is refused as a document and read record by record."""

import hashlib
import zlib
from base64 import b32encode
from collections.abc import Iterator
from io import BufferedReader
from itertools import count
from typing import Any, NamedTuple

from plainpage.formats import gzipped
from plainpage.formats.file import Extent, File
from plainpage.formats.sniffing import sniff
from plainpage.model import media
from plainpage.model.document import Document
from plainpage.model.errors import Code, Error
from plainpage.model.options import Options

HEAD_BYTES = 4096
"""Enough for `is_archive`."""
_MAX_HEADER_BYTES = 1 << 20
_PIECE_BYTES = 1 << 20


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


def read(file: File, media_type: str, options: Options, extent: Extent) -> Document:
    raise Error(
        Code.CONTENT_TYPE_NOT_ALLOWED,
        "The content is a web archive (WARC), not one page. Extract a record and convert that.",
        hint="For a saved archive, `plainpage convert FILE` converts every page.",
    )


def is_archive(name: str, head: bytes) -> bool:
    """Its name counts too, so that one with a damaged start is not read as a text."""
    is_named = name.lower().endswith((".warc", ".warc.gz"))
    return is_named or sniff(gzipped.start_of(head, 20), None) == media.WARC


def records(file: BufferedReader, max_bytes: int) -> Iterator[Record]:
    """Each whole record, with at most `max_bytes` of its block. Damage raises an Error.

    warcio's own iterator ends quietly at a cut, and refuses an archive that was gzipped whole.
    """
    unzipped = gzipped.Unzipped(file) if file.peek(2).startswith(gzipped.MAGIC) else None
    stream: BufferedReader[Any] = BufferedReader(unzipped, 1 << 16) if unzipped else file
    for number in count(1):
        record = None
        try:
            if not (record := _next_record(stream, max_bytes)):
                if number == 1:
                    raise EOFError
                return
            _check_what_follows(stream)
        except (EOFError, OSError, ValueError, zlib.error) as failure:
            if record and (unzipped is None or unzipped.is_checked):
                yield record
                raise _damaged(f"after record {number:,}", failure) from None
            raise _damaged(f"in record {number:,}", failure) from None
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


def _damaged(where: str, failure: Exception) -> Error:
    problem = "is cut short" if isinstance(failure, EOFError) else f"is damaged ({failure})"
    message = f"The archive {problem} {where}. Nothing after that was read."
    return Error(Code.UNREADABLE_DOCUMENT, message)
