"""What kind of document some bytes are, and their text."""

import codecs
import re
from contextlib import suppress

from w3lib.encoding import html_to_unicode

from plainpage.model.errors import Code, Error
from plainpage.model.markup import (
    is_feed_root,
    is_html_document,
    is_json,
    is_mhtml,
    is_xml,
    looks_like_html,
)

HTML = "text/html"
MHTML = "multipart/related"
MARKDOWN = "text/markdown"
PLAIN = "text/plain"
CSV = "text/csv"
TSV = "text/tab-separated-values"
JSON = "application/json"
XML = "application/xml"
PDF = "application/pdf"
WARC = "application/warc"
BINARY = "application/octet-stream"

_BINARY_SNIFFED = 1024
_TEXT_SNIFFED = 16_384
_BINARY_FAMILIES = ("image/", "audio/", "video/", "font/")
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_UTF32_MARKS = (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_BINARY_MAGIC = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|PK\x03\x04|\x1f\x8b\x08|\x7fELF")
_PDF_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-\d")
_WARC_START = re.compile(rb"WARC/\d\.\d+\r?\n")

# fmt: off
_LABELS = {
    HTML: (HTML, "application/xhtml+xml"),
    MARKDOWN: (MARKDOWN, "text/x-markdown"),
    CSV: (CSV, "text/x-csv", "text/comma-separated-values", "application/csv", "application/x-csv"),
    TSV: (TSV, "text/tsv"),
    MHTML: (MHTML,),
    PLAIN: [f"application/{name}" for name in (
        "javascript", "x-javascript", "ecmascript", "typescript", "yaml", "x-yaml", "toml", "sql",
        "x-sh", "x-shellscript", "x-csh", "x-tex", "x-latex", "x-subrip", "ndjson", "x-ndjson",
        "jsonl", "x-jsonlines", "json-seq",
    )],
}
_SUFFIXES = {
    HTML: (".html", ".htm", ".xhtml", ".xht"),
    MARKDOWN: (".md", ".markdown", ".mdx"),
    CSV: (".csv",),
    TSV: (".tsv", ".tab"),
    JSON: (".json",),
    XML: (".xml", ".rss", ".atom", ".opml"),
    PLAIN: (
        ".txt", ".log", ".rst", ".tex", ".yaml", ".yml", ".toml", ".ini", ".ndjson", ".jsonl",
        ".diff", ".patch", ".c", ".h", ".cpp", ".cs", ".go", ".rs", ".java", ".py", ".rb", ".sh",
        ".js", ".jsx", ".ts", ".tsx", ".vue", ".css", ".sql", ".srt", ".vtt",
    ),
}
# fmt: on
_BY_LABEL = {label: kind for kind, labels in _LABELS.items() for label in labels}
_BY_SUFFIX = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes}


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


def sniff(
    body: bytes | str, content_type: str | None, suffix: str = "", *, is_named: bool = False
) -> str:
    """One of this module's types, from the label, else the name's suffix, else the content.

    Content overrules a label only where it is unmistakable. `is_named` says that the suffix is a
    file's own. That of a URL proves less: /blob/README.md may be a web page about the file.
    """
    start = body[:_TEXT_SNIFFED]
    start = start.encode(errors="replace") if isinstance(start, str) else start
    declared = essence(content_type)
    if binary := _binary_type(start[:_BINARY_SNIFFED], declared, content_type or ""):
        return binary
    head = _roughly_decoded(start, content_type if isinstance(body, bytes) else None)
    labelled, named = _labelled_type(declared), _BY_SUFFIX.get(suffix)
    if is_mhtml(head):
        return MHTML
    if labelled == HTML:
        # Many scripts send feeds and data under their server's default label.
        return XML if is_feed_root(head) else JSON if is_json(head, body) else HTML
    # Code hosts call every file plain text.
    if declared == PLAIN and named in (MARKDOWN, CSV, TSV):
        return PLAIN if is_html_document(head) else named
    stated = labelled or named
    may_be_a_page = stated in (XML, CSV, TSV) or not (labelled or is_named)
    if may_be_a_page and is_html_document(head):
        return HTML
    if stated and stated != HTML:
        return stated
    if is_xml(head):
        return XML
    if is_json(head, body):
        return JSON
    return HTML if stated or looks_like_html(head) else PLAIN


def is_unlabelled(content_type: str | None) -> bool:
    """Whether the label says nothing about the kind of text, as application/octet-stream does."""
    return _labelled_type(essence(content_type)) is None


def names_a_type(suffix: str) -> bool:
    return suffix in _BY_SUFFIX


def _binary_type(head: bytes, declared: str, content_type: str) -> str | None:
    if _PDF_START.match(head) or (declared == PDF and b"%PDF-" in head):
        return PDF
    if _WARC_START.match(head) or declared == WARC:
        return WARC
    if _BINARY_MAGIC.match(head) or declared.startswith(_BINARY_FAMILIES):
        return BINARY
    wide = head.startswith(_UTF16_MARKS + _UTF32_MARKS) or "utf-16" in content_type.lower()
    # Random bytes are a tenth control codes; a page may hold a stray one.
    if not wide and len(_BINARY_BYTE.findall(head)) > max(1, len(head) // 32):
        return BINARY
    return None


def _labelled_type(declared: str) -> str | None:
    if declared in _BY_LABEL:
        return _BY_LABEL[declared]
    if declared.endswith(("/json", "+json")):
        return JSON
    if declared.endswith(("/xml", "+xml")):
        return XML
    return PLAIN if declared.startswith("text/") else None


def _roughly_decoded(start: bytes, content_type: str | None) -> str:
    """Good enough to find markup in, which is ASCII in all but the wide encodings."""
    if start.startswith(_UTF16_MARKS + _UTF32_MARKS) or "utf-16" in (content_type or "").lower():
        return decode(start, content_type)
    return start.removeprefix(codecs.BOM_UTF8).decode("latin-1")


def decode(body: bytes, content_type: str | None, url: str | None = None) -> str:
    if body.startswith(_UTF32_MARKS):
        return body.decode("utf-32", "replace")
    return html_to_unicode(content_type, body, url=url)[1]


def decode_plain(body: bytes, content_type: str | None, url: str | None = None) -> str:
    """For text in which `<meta charset>` is only a quotation, and declares nothing."""
    if "charset" not in (content_type or "").lower() and b"\x1b$" not in body:  # ISO-2022-JP
        with suppress(UnicodeDecodeError):
            return body.decode("utf-8-sig")
    return decode(body, content_type, url)
