"""What kind of document some bytes are, and their text."""

import re

from w3lib.encoding import html_to_unicode

from plainpage.errors import Code, Error

HTML = "text/html"
MARKDOWN = "text/markdown"
PLAIN = "text/plain"
JSON = "application/json"
XML = "application/xml"
PDF = "application/pdf"
BINARY = "application/octet-stream"

_SNIFFED_BYTES = 1024
_BINARY_FAMILIES = ("image/", "audio/", "video/", "font/")
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_BINARY_MAGIC = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|PK\x03\x04|\x1f\x8b\x08|\x7fELF")
_PDF_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-\d")
_HTML_START = re.compile(r"<(?:!doctype\s+html|html|head|body)[\s>]", re.I)
_DECLARED = {
    HTML: HTML,
    "application/xhtml+xml": HTML,
    MARKDOWN: MARKDOWN,
    "text/x-markdown": MARKDOWN,
    "application/javascript": PLAIN,
    "application/yaml": PLAIN,
    "application/toml": PLAIN,
}


def essence(content_type: str | None) -> str:
    """The media type without its parameters."""
    return re.match(r"[\w.+/-]*", (content_type or "").strip().lower(), re.A)[0]  # type: ignore[index]


def refuse_declared_binary(content_type: str | None) -> None:
    """Spare the download of what its header already rules out."""
    if essence(content_type).startswith(_BINARY_FAMILIES):
        raise not_readable(essence(content_type))


def not_readable(media_type: str) -> Error:
    message = f"The content is binary ({media_type}), not a page that can be read as text."
    return Error(Code.CONTENT_TYPE_NOT_ALLOWED, message)


def sniff(body: bytes, content_type: str | None) -> str:
    """One of this module's types. Content overrules the label only where it is plainly binary."""
    head = body[:_SNIFFED_BYTES]
    declared = essence(content_type)
    if _PDF_START.match(head) or (declared == PDF and b"%PDF-" in head):
        return PDF
    if _BINARY_MAGIC.match(head) or declared.startswith(_BINARY_FAMILIES):
        return BINARY
    wide = head.startswith(_UTF16_MARKS) or "utf-16" in (content_type or "").lower()
    # Random bytes are a tenth control codes; a page may hold a stray one.
    if not wide and len(_BINARY_BYTE.findall(head)) > max(1, len(head) // 32):
        return BINARY
    if declared in _DECLARED:
        return _DECLARED[declared]
    if declared.endswith(("/json", "+json")):
        return JSON
    if declared.endswith(("/xml", "+xml")):
        return HTML if _HTML_START.search(head.decode("latin-1")) else XML
    return PLAIN if declared.startswith("text/") else HTML


def decode(body: bytes, content_type: str | None, url: str | None = None) -> str:
    return html_to_unicode(content_type, body, url=url)[1]
