"""Media types, and the way from bytes to text."""

import codecs
import re

from w3lib.encoding import html_encoding, html_to_unicode

from plainpage.model.errors import Code, Error

HTML = "text/html"
XHTML = "application/xhtml+xml"
MHTML = "multipart/related"
MARKDOWN = "text/markdown"
PLAIN = "text/plain"
CSV = "text/csv"
TSV = "text/tab-separated-values"
JSON = "application/json"
XML = "application/xml"
PDF = "application/pdf"
WARC = "application/warc"
RSS = "application/rss+xml"
ATOM = "application/atom+xml"
JSON_FEED = "application/feed+json"
FEEDS = (RSS, ATOM, JSON_FEED)
BINARY = "application/octet-stream"
BINARY_FAMILIES = ("image/", "audio/", "video/", "font/")

_DECLARATION = re.compile(rb"<(?=meta|\?xml)", re.I)
_PICTURE = re.compile(rb"(?s)\x89PNG|\xff\xd8\xff|GIF8|II\*|MM\0\*|.{8}(?:WEBP|avif|heic)")


def decode(body: bytes | str, content_type: str | None = None, url: str | None = None) -> str:
    """As a browser does: by the byte order mark, the label, the markup, or the bytes themselves."""
    if isinstance(body, bytes) and body.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        body = body.decode("utf-32", "replace")  # which no browser reads, but PowerShell writes
    text = body if isinstance(body, str) else html_to_unicode(content_type, body, url=url)[1]
    return text.lstrip("\ufeff")


def decode_text(body: bytes, content_type: str | None = None, url: str | None = None) -> str:
    """A text file, in which `<meta charset>` is only a quotation. A NUL hides it meanwhile."""
    return decode(_DECLARATION.sub(b"<\0", body), content_type, url).replace("<\0", "<")


def incremental_decoder(start: bytes) -> codecs.IncrementalDecoder:
    """For markup that begins so, and is too large to decode at once."""
    return codecs.getincrementaldecoder(html_encoding(None, start))("replace")


def essence(content_type: str | None) -> str:
    """The media type without its parameters."""
    return re.match(r"[\w.+/-]*", (content_type or "").strip().lower(), re.A)[0]  # type: ignore[index]


def is_shown_as_html(body: bytes, content_type: str | None) -> bool:
    """Whether a browser would take it for a web page, and so obey a refresh in it."""
    declared = essence(content_type)
    return declared in (HTML, XHTML) if declared else body[:1024].lstrip().startswith(b"<")


def refuse_declared_binary(content_type: str | None) -> None:
    """Spare the download of what its header already rules out."""
    if essence(content_type).startswith(BINARY_FAMILIES):
        raise not_readable(essence(content_type))


def not_readable(media_type: str, body: bytes | str = "") -> Error:
    is_picture = media_type.startswith("image/") or (type(body) is bytes and _PICTURE.match(body))
    what = "a picture" if is_picture else f"binary ({media_type})"
    message = f"The content is {what}, not a page that can be read as text."
    return Error(Code.CONTENT_TYPE_NOT_ALLOWED, message)
