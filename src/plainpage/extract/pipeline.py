"""The steps from a document to a Page."""

from typing import Unpack

from plainpage import media
from plainpage.errors import Code, Error
from plainpage.extract import collector
from plainpage.extract.content import Content, read_content
from plainpage.extract.continuation import find_next_page, link_to
from plainpage.extract.explain import explain
from plainpage.extract.metadata.fields import read_fields
from plainpage.extract.omitted import find_doubtful
from plainpage.extract.omitted.original import Original
from plainpage.extract.passthrough import read_text
from plainpage.extract.source import read_source
from plainpage.extract.warnings import warnings_for
from plainpage.limits import DEFAULT_MAX_BYTES, too_large
from plainpage.options import OptionArguments, Options, invalid, read_options
from plainpage.page import Download, Origin, Page
from plainpage.reading import excerpt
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
    return excerpt(read_document(html, content_type, url, max_bytes, checked), checked).page


def read_document(
    document: str | bytes,
    content_type: str | None,
    url: str | None,
    max_bytes: int,
    options: Options,
    *,
    content: bool = True,
) -> Page:
    """A caller's own document. Without `content`, only its metadata and links."""
    if options.render not in (None, "never"):
        raise invalid("render", "needs a URL to load, not a document")
    address = parse_target(url).url if url else None
    opened, media_type = _open_own(document, content_type, address, max_bytes)
    origin = Origin(url=address, final_url=address, status_code=None, content_type=media_type)
    return _read(opened, origin, options, content)


def read_download(
    download: Download, options: Options, *, content: bool = True, doubts: bool = False
) -> Page:
    """With `doubts`, also note which of the omitted parts may be content."""
    opened, media_type = _open(download.body, download.content_type, download.final_url)
    if not opened or opened.isspace():
        message = f"The site answered {download.status_code} with an empty body."
        raise Error(Code.UPSTREAM_ERROR, message, status_code=download.status_code)
    origin = Origin(
        url=download.url,
        final_url=download.final_url,
        status_code=download.status_code,
        content_type=media_type,
    )
    return _read(opened, origin, options, content, doubts)


def explain_document(
    document: bytes, content_type: str | None, url: str | None, max_bytes: int, options: Options
) -> str:
    address = parse_target(url).url if url else None
    opened, media_type = _open_own(document, content_type, address, max_bytes)
    if media_type != media.HTML or isinstance(opened, bytes) or options.select or not options.main:
        raise invalid(
            "explain", "needs HTML, with main on and no select: only then are blocks chosen"
        )
    return explain(read_source(opened, address, options), options)


def _open_own(
    document: str | bytes, content_type: str | None, url: str | None, max_bytes: int
) -> tuple[str | bytes, str]:
    if not isinstance(document, str | bytes):
        raise invalid("html", f"must be str or bytes, not {type(document).__name__}")
    if len(document) > max_bytes:
        raise too_large("The document", max_bytes)
    opened, media_type = _open(document, content_type, url)
    if not opened or opened.isspace():
        raise Error(Code.EMPTY_INPUT, "The document is empty.")
    return opened, media_type


def _open(
    document: str | bytes, content_type: str | None, url: str | None
) -> tuple[str | bytes, str]:
    """The document's text, or a PDF's bytes, and its media type."""
    start = document[:1024].encode(errors="replace") if isinstance(document, str) else document
    media_type = media.sniff(start, content_type)
    if media_type == media.BINARY:
        raise media.not_readable(media_type)
    if media_type == media.PDF and isinstance(document, str):
        raise invalid("html", "is a PDF, which must be given as bytes")
    if media_type == media.PDF or isinstance(document, str):
        return document, media_type
    return media.decode(document, content_type, url), media_type


def _read(
    opened: str | bytes, origin: Origin, options: Options, content: bool, doubts: bool = False
) -> Page:
    media_type = origin["content_type"]
    if options.select and media_type != media.HTML:
        raise Error(Code.NO_MATCH, f"select: the document is {media_type}, not HTML.")
    if isinstance(opened, bytes):
        from plainpage.extract.pdf import read_pdf

        return read_pdf(opened, origin, content=content)
    if media_type != media.HTML:
        return Page(**origin, _blocks=read_text(opened, media_type) if content else [])
    return _read_html(opened, origin, options, content, doubts)


@collector.paused()
def _read_html(html: str, origin: Origin, options: Options, content: bool, doubts: bool) -> Page:
    url = origin["final_url"]
    source = read_source(html, url, options)
    is_chosen = options.main and not options.select
    blocks, choice, lost_urls = read_content(source, options) if content else Content([], None, 0)
    next_page = None if options.select else find_next_page(source, url)
    if next_page and choice and options.link_urls:
        blocks.append(link_to(next_page))
    return Page(
        **origin,
        **read_fields(source),
        jsonld=source.jsonld,
        warnings=warnings_for(source, options, next_page, lost_urls),
        _blocks=blocks,
        _anchors=source.anchors,
        _original=Original(html, url, options) if is_chosen else None,
        _doubtful=find_doubtful(source, choice, options) if doubts and choice else (),
    )
