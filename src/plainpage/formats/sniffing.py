"""What kind of document some bytes are: by their label, their name and how they start."""

import re

from plainpage.model import media
from plainpage.model.markup import FEED_ROOTS, HTML_TAGS, html_tags, is_html_document, root_name
from plainpage.model.media import CSV, HTML, JSON, MARKDOWN, MHTML, PLAIN, TSV, XHTML, XML

GZIP_MAGIC = b"\x1f\x8b"
XML_DECLARATION = re.compile(r"\s*<\?xml\s+version")
_TEXT_SNIFFED = 16_384
_BINARY_SNIFFED = 1024
_OPENING_LINES = 3
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_BINARY_MAGIC = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|PK\x03\x04|\x1f\x8b\x08|\x7fELF|\xd0\xcf\x11\xe0"
)
_PDF_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-\d")
_PDF_END = re.compile(rb"startxref\s+\d+\s+%%EOF")
_WARC_START = re.compile(rb"WARC/\d\.\d+\r?\n")
_SOURCE_LINE = re.compile(
    r"""^[ \t]*(?:\#[!\# ]|\#(?:include|define|if|pragma)|/[*/]|--|\"\"\"|```|<\?php|[{\[]["{]
    |(?:import|package|using|def|class|function|const|let|var|export)\ [^<\n]*[=({;:]
    |(?:import|package)\ [\w.]+\r?$|from\ [\w.]+\ import\ |[\w.]+\ =\ )""",
    re.M | re.X,
)
_LOST_AS_HTML = re.compile(r"[\n\r\t]|&(?!#?\w+;)\w")
_ANGLED = re.compile(r"<(?=[A-Za-z/!?])(?:(\w+)/?>|!--.*?-->)?")
_JSON_START = re.compile(r"""[\s\[]*+(?:\{\s*)?"(?:[^"\\]|\\.)*+"\s*[:,\]]|[-\d\s.,\[\]]++\Z""")
_JSON_FEED = re.compile(r'"version"\s*:\s*"https?:\\?/\\?/jsonfeed\.org\\?/version')
_NEXT_RECORD = re.compile(r"[}\]]\r?\n[{\[]")
_MIME_HEADERS = re.compile(r"(?:[\w-]+:.*\n(?:[ \t].*\S.*\n)*+)++")
_MIME_VERSION = re.compile(r"^(?:mime-version:|content-type:\s*multipart/)", re.I | re.M)
_MIME_PAGE = re.compile(r"^content-type:\s*(?:multipart/related|text/html)", re.I | re.M)

# The labels and the suffixes of each kind of text.
_NAMES = {
    HTML: f"{HTML} {XHTML} .html .htm .xhtml .xht",
    MHTML: MHTML,
    MARKDOWN: f"{MARKDOWN} text/x-markdown .md .markdown .mdx",
    CSV: f"{CSV} text/x-csv text/comma-separated-values application/csv application/x-csv .csv",
    TSV: f"{TSV} text/tsv .tsv .tab",
    JSON: ".json",
    XML: ".xml .rss .atom .opml",
    PLAIN: """.txt .log .rst .tex .yaml .yml .toml .ini .ndjson .jsonl .diff .patch .c .h .cpp .cs
        .go .rs .java .py .rb .sh .js .jsx .ts .tsx .vue .css .sql .srt .vtt""",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_PLAIN_LABEL = re.compile(
    r"text/.*|application/(?:(?:x-)?(?:javascript|yaml|ndjson)|ecmascript|typescript|toml|sql|jsonl"
    r"|json-seq|x-(?:sh|shellscript|csh|tex|latex|subrip|jsonlines))"
)


def sniff(
    body: bytes | str, content_type: str | None, suffix: str = "", *, is_named: bool = False
) -> str:
    """A type of `media`, from the label, else the name's suffix, else the content.

    Content overrules a label only where it is unmistakable. `is_named` says that the suffix is a
    file's own. That of a URL proves less: /blob/README.md may be a web page about the file.
    """
    start, declared = body[:_BINARY_SNIFFED], media.essence(content_type)
    start = start.encode(errors="replace") if isinstance(start, str) else start
    # As viewers do, allow a script's chatter before a PDF.
    is_pdf = declared == media.PDF or (isinstance(body, bytes) and _PDF_END.search(body[-1024:]))
    if _WARC_START.match(start) or declared == media.WARC:
        return media.WARC
    if _PDF_START.match(start) or (b"%PDF-" in start and is_pdf and not _BINARY_MAGIC.match(start)):
        return media.PDF
    if _BINARY_MAGIC.match(start) or declared.startswith(media.BINARY_FAMILIES):
        return media.BINARY
    head = media.decode(body[:_TEXT_SNIFFED], content_type)
    # Random bytes are a tenth control codes; a page may hold a stray one.
    if len(_CONTROL.findall(head, 0, _BINARY_SNIFFED)) > max(1, len(start) // 32):
        return media.BINARY
    if is_mhtml(head):
        return MHTML
    labelled, named = _labelled_type(declared), _KINDS.get(suffix)
    if labelled == HTML:
        # Many scripts send feeds and data under their server's default label.
        return XML if root_name(head) in FEED_ROOTS else JSON if _is_json(head, body) else HTML
    # Code hosts call every file plain text.
    if declared == PLAIN and named in (MARKDOWN, CSV, TSV):
        return PLAIN if is_html_document(head) else named
    stated = labelled or named
    may_be_a_page = stated in (XML, CSV, TSV) or not (labelled or is_named)
    if may_be_a_page and is_html_document(head):
        return HTML
    if stated and stated != HTML:
        return stated
    if _is_xml(head):
        return XML
    if _is_json(head, body):
        return JSON
    return HTML if stated or _looks_like_html(head) else PLAIN


def feed_type(text: str) -> str | None:
    head = text[:_TEXT_SNIFFED]
    if head.lstrip().startswith("{"):
        # A writer that sorts its keys puts the version last.
        return media.JSON_FEED if _JSON_FEED.search(head + text[-_TEXT_SNIFFED:]) else None
    root = root_name(head)
    if root == "rss" or (root == "rdf" and "//purl.org/rss/1.0" in head):
        return media.RSS
    return media.ATOM if root == "feed" and ("/atom" in head.lower() or "<entry" in head) else None


def is_unlabelled(content_type: str | None, suffix: str = "") -> bool:
    """Whether neither says what kind of text it is. application/octet-stream does not."""
    return _labelled_type(media.essence(content_type)) is None and suffix not in _KINDS


def _labelled_type(declared: str) -> str | None:
    if "/" in declared and declared in _KINDS:
        return _KINDS[declared]
    if declared.endswith(("/json", "+json")):
        return JSON
    if declared.endswith(("/xml", "+xml")):
        return XML
    return PLAIN if _PLAIN_LABEL.fullmatch(declared) else None


def _is_xml(head: str) -> bool:
    root = root_name(head)
    if not root or is_html_document(head) or root in ("div", "p"):
        return False
    if root in FEED_ROOTS or XML_DECLARATION.match(head):
        return True
    # An unknown element may only wrap a fragment of HTML.
    if root in HTML_TAGS or "-" in root or {tag for _, tag in html_tags(head)} - {"title", "link"}:
        return False
    return f"</{root}" in head.lower() or head.count("</") > 1


def _is_json(head: str, body: bytes | str) -> bool:
    """One value. A value on each line is plain text."""
    if not head.lstrip().startswith(("{", "[")) or not _JSON_START.match(head):
        return False
    end = body[-64:]
    end = end.decode("latin-1") if isinstance(end, bytes) else end
    return end.rstrip("\0 \t\r\n").endswith(("}", "]")) and not _NEXT_RECORD.search(head)


def is_mhtml(head: str) -> bool:
    headers = _MIME_HEADERS.match(head)
    return bool(headers and _MIME_VERSION.search(headers[0]) and _MIME_PAGE.search(headers[0]))


def _looks_like_html(head: str) -> bool:
    """For text with no label and no name: a document, a fragment, or a few bare words."""
    root = root_name(head)
    if root in HTML_TAGS or "-" in root:
        return not head.lstrip().startswith("<?php")
    if head.lstrip().startswith("<!--") and "-->" not in head:
        return True  # a comment that is longer than what we look at
    if not (first := next(html_tags(head), None)):
        return _is_one_safe_line(head.strip())
    if _SOURCE_LINE.search(head[: first[0]]):
        return False
    # Words may precede the markup, as a script's error message does. Prose only quotes a few tags.
    lines = [line for line in head.splitlines() if line.strip()]
    tagged = [any(html_tags(line)) for line in lines]
    return any(tagged[:_OPENING_LINES]) or sum(tagged) * 3 > len(lines)


def _is_one_safe_line(text: str) -> bool:
    """Whether reading it as HTML keeps every word: `a <b>c` does, and `#include <stdio.h>` not."""
    return not _LOST_AS_HTML.search(text) and all(
        found[0].endswith("-->") or (found[1] or "").lower() in HTML_TAGS
        for found in _ANGLED.finditer(text)
    )
