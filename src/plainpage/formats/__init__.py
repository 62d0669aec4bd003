"""Bytes become a Document: the file's type is decided, and then its reader is called."""

from collections.abc import Callable
from importlib import import_module

from plainpage.formats import office, sniffing
from plainpage.formats.delimited import evident_delimiter
from plainpage.formats.file import Extent, File
from plainpage.model import media
from plainpage.model.document import Document
from plainpage.model.errors import Code, Error, Notice
from plainpage.model.options import Options

Reader = Callable[[File, str, Options, Extent], Document]

# Each module has a `read`. It is imported when needed, since its libraries are slow to load.
_READERS = {
    media.HTML: "html",
    media.PDF: "pdf",
    media.MARKDOWN: "markdown",
    **dict.fromkeys(media.FEEDS, "feed"),
    **dict.fromkeys((media.CSV, media.TSV), "delimited"),
    **dict.fromkeys((media.PLAIN, media.JSON, media.XML), "text"),
}


def identify(file: File) -> tuple[Reader, str]:
    """The reader of a file, and its media type."""
    if file.is_blank():
        if file.status_code is None:
            raise Error(Code.EMPTY_INPUT, "The document is empty.")
        message = f"The site answered {file.status_code} with an empty body."
        raise Error(Code.UPSTREAM_ERROR, message, status_code=file.status_code)
    kind = file.sniffed
    if kind != media.PDF and (found := office.identify(file)):
        return found
    if kind == media.MHTML:
        kind = media.HTML
    if kind in (media.XML, media.JSON, media.PLAIN):
        kind = sniffing.feed_type(file.text) or kind
    is_unknown = kind == media.PLAIN and sniffing.is_unlabelled(file.content_type, file.suffix)
    if is_unknown and (delimiter := evident_delimiter(file.text)):
        kind = media.TSV if delimiter == "\t" else media.CSV
    if kind == media.WARC:
        problem = "is a web archive (WARC), not one page. Extract a record and convert that"
        hint = "For a saved archive, `plainpage convert FILE` converts every page."
        raise Error(Code.CONTENT_TYPE_NOT_ALLOWED, f"The content {problem}.", hint=hint)
    if kind not in _READERS:
        raise media.not_readable(kind, file.body)
    return import_module(f"{__name__}.{_READERS[kind]}").read, kind


def read(file: File, options: Options, extent: Extent = Extent.CONTENT) -> Document:
    reader, kind = identify(file := file.unzipped())
    if options.select and kind != media.HTML:
        raise Error(Code.NO_MATCH, f"select: the document is {kind}, not HTML.")
    page = reader(file, kind, options, extent)
    if options.exclude and page.content_type not in (media.HTML, *media.FEEDS):
        message = f"exclude was ignored: the document is {page.content_type}, not HTML."
        page.warnings.append(Notice("EXCLUDE_IGNORED", message))
    if options.pages and kind not in (media.PDF, *office.DECKS):
        message = f"pages was ignored: the document is {kind}, which has no pages."
        page.warnings.append(Notice("PAGES_IGNORED", message))
    if file.is_text and kind not in office.ALL and "\0" * 16 in file.text.strip("\0"):
        message = "The file has a stretch of zero bytes, so a part of it may be lost."
        page.warnings.append(Notice("DAMAGED_PART", message))
    return page
