"""The part of a request that is all computing. It runs in a thread, or in another process."""

import hashlib
import json
from dataclasses import replace
from typing import Any, NamedTuple

from plainpage import formats
from plainpage.concurrency.recent import Recent
from plainpage.engine.result import Result, Trail, UnbuiltError, UnmatchedError
from plainpage.formats.file import Extent, File
from plainpage.model import media
from plainpage.model.document import Document, metadata_of
from plainpage.model.download import Download
from plainpage.model.errors import Code, Error
from plainpage.model.options import Options
from plainpage.model.request import Request
from plainpage.model.tree import PageMarker, Verbatim
from plainpage.page import Page
from plainpage.reading import Excerpt, Parts, excerpt, from_fragment
from plainpage.reading.cursors import freeze, thaw, unknown_cursor

_WITHHELD = (
    "The site redirected to another origin, which was not sent your headers. "
    "To send them there, ask for the final URL."
)
_UNMATCHED = (
    "Nothing matched wait_for within the time allowed, so the page was read as it stood. "
    "It is not cached."
)
_UNBUILT = "The page's scripts have not built all of its content."
_REFUSED = (
    "The page may be incomplete: the browser loaded nothing from %s, which this key may not read."
)
# Pages that are being walked by cursor stay open, so that each part costs only its own length.
_open: Recent[Parts] = Recent(max_size=8 * 1024 * 1024)


class Shelved(NamedTuple):
    """The version of a page that a cursor continues."""

    version: str
    frozen: bytes | None = None


class NotOpenError(Error):
    """The task must be sent again with the frozen page."""


class Task(NamedTuple):
    subject: Download | File | Shelved
    request: Request
    whole: bytes | None = None
    """`Converted.whole`, from an earlier task on the same download."""


class Converted(NamedTuple):
    result: Result
    rest: bytes | None = None
    """The frozen page that the result's new cursor continues."""
    whole: bytes | None = None
    """A frozen document, such as a PDF, from which other parts can be picked without reading it."""
    is_reusable: bool = True


def perform_for_service(task: Task) -> Converted:
    """In a converter process, from which the document tree does not come back."""
    converted = perform(task, is_service=True)
    return converted._replace(result=replace(converted.result, page=None))


def perform(task: Task, *, is_service: bool = False) -> Converted:
    """The service ends a slow conversion, and has a cache in which to keep a whole document."""
    subject, request = task.subject, task.request
    if isinstance(subject, Shelved):
        return Converted(_resume(subject, request))
    file = File.downloaded(subject) if isinstance(subject, Download) else subject
    file = replace(file, has_deadline=is_service, ocr_languages=request.ocr_languages)
    is_page = request.content == "page"
    whole = None
    try:
        whole = (thaw(task.whole) if task.whole and is_page else None) or _read(file, request)
        notes = _notes(subject) if isinstance(subject, Download) else []
        shown = replace(whole, warnings=[*whole.warnings, *notes]) if notes else whole
        part = Excerpt(shown) if request.content == "none" else excerpt(shown, request.options)
        if request.fragment:
            part = from_fragment(part, request.fragment, request.options)
    except Error as error:
        if error.code == Code.NO_MATCH and isinstance(subject, Download) and file.is_text:
            _explain_no_match(error, subject, whole or formats.read(file, Options()), request)
        if error.code != Code.NO_MATCH or "trail" not in request.extras:
            raise
        unmatched = UnmatchedError(error.code, error.message)
        unmatched.trail = _trail(file, whole, request.options)
        raise unmatched from None
    facts: dict[str, Any] = {"source_bytes": len(file.body), "is_shell": whole.is_shell}
    facts["has_placeholder"] = whole.has_placeholder
    if isinstance(subject, Download):
        facts |= {"rendered": subject.rendered, "redirects": subject.redirects}
    if "source" in request.extras:
        facts["source"] = file.text if file.is_text else ""
    if "trail" in request.extras:
        facts["trail"] = _trail(file, whole, request.options)
    if request.quote:
        facts["quote"] = Page._of(shown).find_quote(request.quote)
    is_kept = (
        is_service
        and is_page
        and isinstance(subject, Download)
        and not (task.whole or file.is_text)
    )
    return Converted(
        _result(whole, part.page, request, facts),
        freeze(part.rest) if part.rest else None,
        freeze(whole) if is_kept else None,
    )


def _notes(download: Download) -> list[str]:
    notes = [_WITHHELD] * download.headers_withheld + [_UNMATCHED] * download.is_unmatched
    return [*notes, _REFUSED % download.refused_hosts] if download.refused_hosts else notes


def _explain_no_match(error: Error, download: Download, whole: Document, request: Request) -> None:
    if download.is_unmatched:
        error.message += f" {_UNMATCHED}"
    elif whole.is_shell or whole.has_placeholder:
        error.message += f" {_UNBUILT}"
        if request.options.render == "auto" and not download.rendered:
            raise UnbuiltError(error.code, error.message)


def _resume(shelved: Shelved, request: Request) -> Result:
    parts = _open.get(shelved.version)
    if parts is None:
        if shelved.frozen is None:
            raise NotOpenError(Code.INVALID_CURSOR, "The cursor's page is not open.")
        if not (thawed := thaw(shelved.frozen)):
            raise unknown_cursor()
        parts = Parts(thawed)
        _open.put(shelved.version, parts, len(shelved.frozen))
    if (parts.whole.url or "") != request.url:
        raise unknown_cursor()
    if request.quote:
        quote = Page._of(replace(parts.whole)).find_quote(
            request.quote
        )  # the open page is not to grow
        return _result(parts.whole, parts.whole, request, {"source_bytes": 0, "quote": quote})
    part = parts.at_cursor(request.options)
    if not part.next_cursor:
        _open.forget(shelved.version)
    return _result(parts.whole, part, request, {"source_bytes": 0})


def _read(file: File, request: Request) -> Document:
    if request.content == "page":
        extent = Extent.DOUBTS if "doubtful" in request.extras else Extent.CONTENT
        try:
            return formats.read(file, request.options, extent)
        except Error as error:
            if error.code != Code.NO_MATCH or not request.allows_empty:
                raise
            page = formats.read(file, Options(), Extent.METADATA)
            return replace(page, blocks=[], warnings=[*page.warnings, error.message])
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


def _result(whole: Document, part: Document, request: Request, facts: dict[str, Any]) -> Result:
    content: str = getattr(part, request.options.format)
    values = metadata_of(part) | facts
    if part.total_chars is None:
        values["total_chars"] = len(content)
    for name in request.extras:
        if name in ("links", "omitted"):
            values[name] = getattr(whole, name)
        elif name == "doubtful":
            values[name] = list(whole.doubtful)
        elif name == "html":
            values[name] = part.html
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
        page=Page._of(part),
    )


def _trail(file: File, whole: Document | None, options: Options) -> Trail:
    # Products of one price are not copies, so a selection cannot stand for its page.
    if whole is None or options.select:
        whole = formats.read(file, Options(main=False, ocr=options.ocr))
    text = whole.text.encode(errors="replace")
    digest, gist = (
        hashlib.sha256(part).hexdigest()[:16]
        for part in (text, b"".join(text[:20_000].translate(None, b"0123456789").split()))
    )
    links = [link.url for link in whole.links]
    return Trail(file.final_url or "", links, digest if whole.text.strip() else "", gist)
