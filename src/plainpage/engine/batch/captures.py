"""Convert the document in a WARC record, as a download of it would have been."""

import re
from dataclasses import replace
from io import BytesIO

from warcio.statusandheaders import StatusAndHeadersParser

from plainpage.engine.batch.tasks import Job, Output, output_of, skip_asset, skipped
from plainpage.engine.conversion import page_of
from plainpage.formats.file import File
from plainpage.formats.sniffing import sniff
from plainpage.formats.warc import Record
from plainpage.model import media
from plainpage.model.download import Download
from plainpage.model.errors import Code, Error, Notice, too_large
from plainpage.model.request import Request
from plainpage.model.urls import parse_target
from plainpage.web import compression, responses

_PARTIAL = Notice("PARTIAL_CAPTURE", "The archive holds only the start of this page.")
_STATUS_LINE = re.compile(rb"HTTP/[\d.]+ +(\d{3})\b")
_CHUNK_SIZE = re.compile(rb"(?:\r?\n)?([0-9a-f]{1,16})[ \t]*(?:;[^\n]{0,1000})?\r?\n", re.I)


def convert_record(
    job: Job, max_bytes: int, source: str, record: Record, earlier: str | None
) -> Output | None:
    """None if the `earlier` stamp still holds."""
    if record.is_corrupt():
        raise Error(Code.UNREADABLE_DOCUMENT, "The record is damaged: it fails its own digest.")
    facts = source, record.url, record.content_type, record.is_partial
    if (stamp := job.stamp(*facts, body=record.block)) == earlier:
        return None
    download, is_whole = _download(record, max_bytes)
    if (file := File.downloaded(download, max_bytes)).is_blank():
        raise skipped("It is empty.")
    page = page_of(file, Request(options=job.options))
    if record.is_partial or not is_whole:
        page = replace(page, warnings=[*page.warnings, _PARTIAL])
    return output_of(page, source, job, stamp)


def _download(record: Record, max_bytes: int) -> tuple[Download, bool]:
    """And whether its body is whole."""
    target = parse_target(record.url)
    if record.kind == "response":
        status, fields, body = _reply(record.block)
    else:
        status, fields, body = 200, [("content-type", record.content_type or "")], record.block

    def values(name: str) -> list[str]:
        return [value for key, value in fields if key == name]

    content_type = responses.content_type(values("content-type"))
    try:
        responses.check_status(target.host, status, dict(fields))
    except Error as error:
        raise skipped(error.message) from None
    skip_asset(media.essence(content_type))
    is_whole = True
    if "chunked" in ",".join(values("transfer-encoding")).lower():
        body, is_whole = _unchunked(body)
    if len(body) > max_bytes or len(record.block) < record.length:
        raise too_large("The document", max_bytes)
    plain = _decompressed(body, ",".join(values("content-encoding")), max_bytes)
    if not (values("content-encoding") or values("transfer-encoding")):
        stated = dict(fields).get("content-length", "")
        is_whole = not (stated.isdecimal() and len(stated) < 20 and len(body) < int(stated))
    try:
        if media.is_shown_as_html(plain, content_type):
            responses.check_challenge(target.host, status, plain)
    except Error as error:
        raise skipped(error.message) from None
    kept = responses.kept(fields)
    return Download(target.url, target.url, status, content_type, plain, headers=kept), is_whole


def _reply(block: bytes) -> tuple[int, list[tuple[str, str]], bytes]:
    """The status, the header fields with names in lower case, and the body."""
    stream = BytesIO(block)
    while status := _STATUS_LINE.match(block, stream.tell()):
        fields = StatusAndHeadersParser([], verify=False).parse(stream).headers
        if not status[1].startswith(b"1"):  # such as 103 Early Hints, which the reply follows
            return int(status[1]), [(name.lower(), value) for name, value in fields], stream.read()
    raise Error(Code.UNREADABLE_DOCUMENT, "The record does not hold an HTTP reply.")


def _unchunked(body: bytes) -> tuple[bytes, bool]:
    """The body, and whether it is whole. warcio's reader cannot tell a cut from a trailer."""
    chunks: list[bytes] = []
    position = 0
    while line := _CHUNK_SIZE.match(body, position):
        if not (size := int(line[1], 16)):
            return b"".join(chunks), True
        position = min(line.end() + size, len(body))
        chunks.append(body[line.end() : position])
    # Some crawlers join the chunks, and keep the header.
    return (b"".join(chunks), False) if chunks else (body, True)


def _decompressed(body: bytes, encoding: str, max_bytes: int) -> bytes:
    try:
        return compression.decompress(body, encoding, max_bytes)
    except Error as error:
        # Crawlers that drive a browser store the decoded body, and keep the header.
        kind = sniff(body, None)
        is_decoded = kind != media.BINARY and (kind != media.PLAIN or body.isascii())
        if error.code == Code.UPSTREAM_ERROR and is_decoded:
            return body
        raise
