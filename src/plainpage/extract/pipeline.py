"""The steps from a document to a Page."""

from typing import Any, Unpack

from plainpage import media
from plainpage.errors import Code, Error
from plainpage.extract.content import content_of
from plainpage.extract.explain import explain
from plainpage.extract.metadata.fields import read_fields
from plainpage.extract.passthrough import read_text
from plainpage.extract.source import read_source
from plainpage.extract.warnings import warnings_for
from plainpage.limits import DEFAULT_MAX_BYTES, too_large
from plainpage.options import OptionArguments, Options, read_options
from plainpage.page import Download, Page
from plainpage.urls import parse_target


def convert(
    html: str | bytes,
    url: str | None = None,
    *,
    content_type: str | None = None,
    max_bytes: int = DEFAULT_MAX_BYTES,
    **options: Unpack[OptionArguments],
) -> Page:
    """Read a document that you already have. Nothing is downloaded.

    `url` resolves relative links. `content_type` is the header that came with the document.
    """
    checked = read_options(options)
    address = parse_target(url).url if url else None
    text, media_type = _open(html, content_type, address, max_bytes)
    return _read(text, media_type, checked, url=address, final_url=address)


def explain_document(
    document: bytes, url: str | None, content_type: str | None, max_bytes: int, options: OptionArguments
) -> str:
    checked = read_options(options)
    address = parse_target(url).url if url else None
    text, media_type = _open(document, content_type, address, max_bytes)
    if media_type != media.HTML or checked.select or not checked.main:
        message = "explain: blocks are chosen only in HTML, with main on and without select."
        raise Error(Code.INVALID_PARAM, message)
    return explain(read_source(text, address, checked))


def _open(
    document: str | bytes, content_type: str | None, url: str | None, max_bytes: int
) -> tuple[str, str]:
    """The text and media type of a caller's own document."""
    if not isinstance(document, str | bytes):
        message = f"The document must be str or bytes, not {type(document).__name__}."
        raise Error(Code.INVALID_PARAM, message)
    if len(document) > max_bytes:
        raise too_large("The document", max_bytes)
    text, media_type = _decode(document, content_type, url)
    if not text or text.isspace():
        raise Error(Code.EMPTY_INPUT, "The document is empty.")
    return text, media_type


def read_download(download: Download, options: Options) -> Page:
    text, media_type = _decode(download.body, download.content_type, download.final_url)
    if not text or text.isspace():
        message = f"The site answered {download.status_code} with an empty body."
        raise Error(Code.UPSTREAM_ERROR, message, status_code=download.status_code)
    return _read(
        text,
        media_type,
        options,
        url=download.url,
        final_url=download.final_url,
        status_code=download.status_code,
    )


def _decode(document: str | bytes, content_type: str | None, url: str | None) -> tuple[str, str]:
    start = document[:1024].encode(errors="replace") if isinstance(document, str) else document
    media_type = media.sniff(start, content_type)
    if media_type in (media.BINARY, media.PDF):
        raise media.not_readable(media_type)
    text = document if isinstance(document, str) else media.decode(document, content_type, url)
    return text, media_type


def _read(text: str, media_type: str, options: Options, **origin: Any) -> Page:
    if media_type != media.HTML:
        if options.select:
            raise Error(Code.NO_MATCH, f"select: the document is {media_type}, not HTML.")
        return Page(**origin, content_type=media_type, _blocks=read_text(text, media_type))
    source = read_source(text, origin["final_url"], options)
    return Page(
        **origin,
        **read_fields(source),
        content_type=media_type,
        jsonld=source.jsonld,
        warnings=warnings_for(source, options),
        _blocks=content_of(source, options),
        _anchors=source.anchors,
    )
