"""The part of a request that is all computing. It runs in a thread, or in another process."""

import json
import os
import sys
from base64 import b64decode, b64encode
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from plainpage import formats
from plainpage.concurrency.recent import Recent
from plainpage.engine.result import MissingPartError, Result, UnmatchedError
from plainpage.engine.trail import trail_of
from plainpage.formats.file import Extent, File
from plainpage.model import media
from plainpage.model.document import DATA_KINDS, ROW_FORMATS, Document, metadata_of
from plainpage.model.download import UNMATCHED, Download
from plainpage.model.errors import Code, Error, Notice
from plainpage.model.options import Options, invalid
from plainpage.model.request import Request
from plainpage.model.tree import PageMarker, Verbatim
from plainpage.page import Page
from plainpage.reading import Parts, excerpt
from plainpage.reading.cursors import freeze, thaw, unknown_cursor

_OF_THE_FIRST_PAGE = ("source", "trail", "rendered", "redirects", "is_shell", "has_placeholder")
_UNBUILT = "The page's scripts have not built all of its content."
# Pages that are being walked by cursor stay open, so that each part costs only its own length.
_open: Recent[Parts] = Recent(max_size=8 * 1024 * 1024)
# Questions about a document come in runs, and it keeps the formats that it has written.
_thaw_once = lru_cache(maxsize=2)(thaw)


class Frozen(NamedTuple):
    """The document that a cursor continues."""

    name: str
    document: bytes | None = None
    """A server leaves it out at first, since the converter may have it open."""


class Pages(NamedTuple):
    """Those of one series, to be joined. Each has its `page`, or else is `frozen`."""

    results: list[Result]


class NotOpenError(Error):
    """The task must be sent again with the frozen document."""


class Task(NamedTuple):
    subject: Download | File | Frozen | Pages
    request: Request
    whole: bytes | None = None
    """`Result.whole`, from an earlier task on the same download."""
    for_server: bool = False
    """A server ends a slow conversion, needs no `Page`, and has a cache for whole documents."""


def perform(task: Task) -> Result:
    subject, request = task.subject, task.request
    if isinstance(subject, Frozen):
        return _resume(subject, task)
    if isinstance(subject, Pages):
        return _join(subject.results, task)
    download = subject if isinstance(subject, Download) else None
    file = File.downloaded(subject) if isinstance(subject, Download) else subject
    file = replace(file, has_deadline=task.for_server, ocr_languages=request.ocr_languages)
    whole = None
    try:
        whole = (_thaw_once(task.whole) if task.whole else None) or _read(file, request)
        notices = [Notice(*pair) for pair in download.warnings.items()] if download else []
        shown = replace(whole, warnings=[*whole.warnings, *notices]) if notices else whole
        part = _pick(shown, request)
    except Error as error:
        if download and error.code in (Code.NO_MATCH, Code.NO_LD_JSON):
            raise _missing_part(error, download, file, whole, request) from None
        raise
    facts: dict[str, Any] = {"source_bytes": len(file.body), "is_shell": whole.is_shell}
    facts["has_placeholder"] = whole.has_placeholder
    if download:
        facts |= {"rendered": download.rendered, "redirects": download.redirects}
    if "source" in request.extras:
        facts["source"] = file.text if file.is_text else ""
    if "trail" in request.extras:
        facts["trail"] = trail_of(file, whole, request)
    # Most pages are HTML and are asked for once, so freezing them all would not pay.
    is_cached = task.for_server and download and request.content == "page"
    if is_cached and not task.whole and whole.content_type != media.HTML:
        facts["whole"] = freeze(whole)
    return _result(shown, part, task, facts | _rest(part))


def _join(results: list[Result], task: Task) -> Result:
    from plainpage.reading.joining import joined

    pages, last = [], results[-1]
    for result in results:
        page = result.page._document if result.page else thaw(b64decode(result.frozen or ""))
        assert page  # a result in the cache is of this version
        pages.append(replace(page, next_url=result.next_url))
    warnings = [
        warning
        for result in results
        for warning in result.warnings
        if warning.code != "NEXT_PAGE" or (result is last and last.next_url)
    ]
    whole = replace(joined(pages), warnings=list(dict.fromkeys(warnings)))
    facts = {name: getattr(results[0], name) for name in _OF_THE_FIRST_PAGE}
    facts["source_bytes"] = sum(result.source_bytes for result in results)
    facts["cached"] = all(result.cached for result in results)
    part = _pick(whole, task.request)
    return _result(whole, part, task, facts | _rest(part))


def _rest(part: Document) -> dict[str, Any]:
    return {"rest": freeze(part.parent)} if part.next_cursor and part.parent else {}


def read_file(path: str | os.PathLike[str], most: int) -> bytes:
    """At most that many bytes of a user's file, or of stdin if the path is "-"."""
    try:
        with sys.stdin.buffer if path == "-" else Path(path).open("rb") as stream:
            return stream.read(most)
    except OSError as failure:
        raise Error(Code.FILE_ERROR, f"Cannot read {path}: {failure.strerror}.") from None


def page_of(file: File, request: Request) -> Page:
    """As `perform`, for a caller who wants only the page. No format is written until it is used."""
    whole = _read(replace(file, ocr_languages=request.ocr_languages), request)
    return Page._of(_pick(whole, request))


def _pick(whole: Document, request: Request) -> Document:
    options = request.options
    if request.content in ROW_FORMATS:
        # It is the text of the rows that `max` and a cursor cut.
        page = Page._of(excerpt(whole, Options(section=options.section)))
        text, kind = page._write_rows(request.content), request.content.partition(".")[0]
        none = [] if getattr(page, kind) else [Notice("NO_ROWS", f"Found no {kind} on the page.")]
        warnings = [*whole.warnings, *none]
        whole = replace(whole, blocks=[Verbatim(text)], original=None, warnings=warnings)
        options = Options(max=options.max, format=options.format)
    return whole if request.content == "none" else excerpt(whole, options, request.fragment)


def _missing_part(
    cause: Error, download: Download, file: File, whole: Document | None, request: Request
) -> MissingPartError:
    error = MissingPartError(cause.code, cause.message)
    if "trail" in request.extras:
        error = UnmatchedError(cause.code, cause.message)
        error.trail = trail_of(file, whole, request)
    if download.is_unmatched:
        error.message += f" {download.warnings[UNMATCHED]}"
    elif cause.code == Code.NO_MATCH and file.is_text:
        whole = whole or formats.read(file, Options())
        if whole.is_shell or whole.has_placeholder:
            error.needs_scripts = True
            error.message += f" {_UNBUILT}"
    return error


def _resume(frozen: Frozen, task: Task) -> Result:
    request, parts = task.request, _open.get(frozen.name)
    if parts is None:
        if frozen.document is None:
            raise NotOpenError(Code.INVALID_CURSOR, "The cursor's page is not open.")
        if (document := thaw(frozen.document)) is None:
            raise unknown_cursor()
        parts = Parts(document)
        _open.put(frozen.name, parts, len(frozen.document))
    if (parts.whole.url or "") != request.url:
        raise unknown_cursor()
    if request.quote:
        copy = replace(parts.whole)  # the open page is not to grow
        return _result(copy, copy, task, {})
    part = parts.at_cursor(request.options)
    if not part.next_cursor:
        _open.forget(frozen.name)
    return _result(parts.whole, part, task, {})


def _read(file: File, request: Request) -> Document:
    if request.options.max_pages:
        raise invalid("max_pages", "is for a URL: nothing is downloaded for a document in hand")
    if request.content == "page" or request.content in ROW_FORMATS:
        extent = Extent.DOUBTS if "doubtful" in request.extras else Extent.CONTENT
        try:
            return formats.read(file, request.options, extent)
        except Error as error:
            if error.code != Code.NO_MATCH or not request.allows_empty:
                raise
            page = formats.read(file, Options(), Extent.METADATA)
            unmatched = Notice("SELECT_UNMATCHED", error.message)
            return replace(page, blocks=[], warnings=[*page.warnings, unmatched])
    if request.content == "none":
        return formats.read(file, request.options, Extent.METADATA)
    media_type = formats.identify(file)[1]
    if not file.is_text:
        kind = "a PDF" if media_type == media.PDF else f"a file ({media_type})"
        message = f"The URL is {kind}, which has no HTML. Ask for Markdown."
        raise Error(Code.CONTENT_TYPE_NOT_ALLOWED, message)
    page = formats.read(file, request.options, Extent.METADATA)
    if request.content == "jsonld" and not page.jsonld:
        raise Error(Code.NO_LD_JSON, "The page has no JSON-LD. Ask for Markdown instead.")
    text = file.text if request.content == "source" else json.dumps(page.jsonld, ensure_ascii=False)
    return replace(page, blocks=[Verbatim(text)], original=None)


def _result(whole: Document, part: Document, task: Task, facts: dict[str, Any]) -> Result:
    request = task.request
    content: str = getattr(part, request.options.format)
    values = metadata_of(part, with_length=task.for_server) | facts
    if part.total_chars is None:
        values["total_chars"] = len(content)
    for name in request.extras:
        if name in ("links", "omitted"):
            values[name] = getattr(whole, name)
        elif name == "doubtful":
            values[name] = list(whole.doubtful)
        elif name == "html":
            values[name] = part.html
        elif name == "frozen" and task.for_server:
            values[name] = b64encode(freeze(part)).decode()
    if kinds := [name for name in (*DATA_KINDS, "images") if name in request.extras]:
        from plainpage.model.rows import data_of

        # A part that is the text of rows has no data of its own.
        page = whole if request.content in ROW_FORMATS else part
        values["data"] = data_of(page, kinds, with_csv="csv" in request.extras)
    if request.quote:
        values["quote"] = Page._of(whole).find_quote(request.quote)
    if request.chunk_size:
        values["chunks"] = Page._of(part).chunks(request.chunk_size)
    values["first_page"] = part.first_page or next(
        (block.number for block in part.blocks if isinstance(block, PageMarker)), None
    )
    is_omitted = request.omit_content
    return Result(
        **values,
        content="" if is_omitted else content,
        content_omitted=is_omitted,
        page=None if task.for_server else Page._of(part),
    )
