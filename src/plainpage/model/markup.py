"""Tell HTML, XML, JSON and MHTML from each other and from plain text, by how a document starts."""

import re

# fmt: off
HTML_TAGS = frozenset((
    "a", "abbr", "acronym", "address", "area", "article", "aside", "audio", "b", "base", "bdi",
    "bdo", "big", "blockquote", "body", "br", "button", "canvas", "caption", "center", "cite",
    "code", "col", "colgroup", "data", "dd", "del", "details", "dfn", "dialog", "dir", "div", "dl",
    "dt", "em", "embed", "fieldset", "figcaption", "figure", "font", "footer", "form", "frame",
    "frameset", "h1", "h2", "h3", "h4", "h5", "h6", "head", "header", "hgroup", "hr", "html", "i",
    "iframe", "img", "input", "ins", "kbd", "label", "legend", "li", "link", "main", "map", "mark",
    "marquee", "math", "menu", "meta", "meter", "nav", "nobr", "noscript", "object", "ol",
    "optgroup", "option", "output", "p", "picture", "pre", "progress", "q", "rp", "rt", "ruby", "s",
    "samp", "script", "search", "section", "select", "slot", "small", "source", "span", "strike",
    "strong", "style", "sub", "summary", "sup", "svg", "table", "tbody", "td", "template",
    "textarea", "tfoot", "th", "thead", "time", "title", "tr", "track", "tt", "u", "ul", "var",
    "video", "wbr", "xmp",
))
# fmt: on
_DOCUMENT_TAGS = ("html", "head", "body")
_FEED_ROOTS = ("rss", "feed", "rdf")
_OPENING_LINES = 3
# The first element, after any declarations and comments.
_ROOT = re.compile(
    r"(?:[\s\0]|<\?[^>]*>|<!--.*?-->|<!doctype\s+([^\s>\[]*+)[^>\[]*+(?:\[.*?\]\s*)?>)*+"
    r"(?:<(?:[\w.-]+:)?([a-z_][\w.-]*+)(?![^\s/>]))?",
    re.I | re.S,
)
_XML_DECLARATION = re.compile(r"\s*<\?xml\s+version")
# `<b>` alone may be a placeholder or a type's parameter. These forms are only ever markup.
_SURE_TAG = re.compile(
    r"</([a-z]\w*)\s*>|<([a-z]\w*)\s+[\w-]+=|<(br|hr|p|li|div|h[1-6]|html|body)\s*/?>", re.I
)
_SOURCE_LINE = re.compile(
    r"""^[ \t]*(?:\#[!\# ]|\#(?:include|define|if|pragma)|/[*/]|--|\"\"\"|```|<\?php|[{\[]["{]
    |(?:import|package|using|def|class|function|const|let|var|export)\ [^<\n]*[=({;:]
    |(?:import|package)\ [\w.]+\r?$|from\ [\w.]+\ import\ |[\w.]+\ =\ )""",
    re.M | re.X,
)
_LOST_AS_HTML = re.compile(r"[\n\r\t]|&(?!#?\w+;)\w")
_ANGLED = re.compile(r"<(?=[A-Za-z/!?])(?:(\w+)/?>|!--.*?-->)?")
_JSON_START = re.compile(r"""[\s\[]*+(?:\{\s*)?"(?:[^"\\]|\\.)*+"\s*[:,\]]|[-\d\s.,\[\]]++\Z""")
_NEXT_RECORD = re.compile(r"[}\]]\r?\n[{\[]")
_MIME_HEADERS = re.compile(r"(?:[\w-]+:.*\n(?:[ \t].*\S.*\n)*+)++")
_MIME_VERSION = re.compile(r"^(?:mime-version:|content-type:\s*multipart/)", re.I | re.M)
_MIME_PAGE = re.compile(r"^content-type:\s*(?:multipart/related|text/html)", re.I | re.M)


def _root(head: str) -> tuple[str, str]:
    """The doctype's name and the first element's, without a prefix. Each may be empty."""
    found = _ROOT.match(head)
    assert found  # every part of the pattern is optional
    return (found[1] or "").lower(), (found[2] or "").lower()


def root_name(head: str) -> str:
    return _root(head)[1]


def is_html_document(head: str) -> bool:
    doctype, root = _root(head)
    return doctype == "html" or root in _DOCUMENT_TAGS


def is_feed_root(head: str) -> bool:
    return root_name(head) in _FEED_ROOTS


def has_xml_declaration(head: str) -> bool:
    return bool(_XML_DECLARATION.match(head))


def is_xml(head: str) -> bool:
    root = root_name(head)
    if not root or is_html_document(head) or root in ("div", "p"):
        return False
    if root in _FEED_ROOTS or has_xml_declaration(head):
        return True
    # An unknown element may only wrap a fragment of HTML.
    is_custom = "-" in root
    return not (root in HTML_TAGS or is_custom or _first_tag(head, {"title", "link"}) >= 0) and (
        f"</{root}" in head.lower() or head.count("</") > 1
    )


def is_json(head: str, body: bytes | str) -> bool:
    """One value. A value on each line is plain text."""
    if not head.lstrip().startswith(("{", "[")) or not _JSON_START.match(head):
        return False
    end = body[-64:]
    end = end.decode("latin-1") if isinstance(end, bytes) else end
    return end.rstrip("\0 \t\r\n").endswith(("}", "]")) and not _NEXT_RECORD.search(head)


def is_mhtml(head: str) -> bool:
    headers = _MIME_HEADERS.match(head)
    return bool(headers and _MIME_VERSION.search(headers[0]) and _MIME_PAGE.search(headers[0]))


def looks_like_html(head: str) -> bool:
    """For text with no label and no name: a document, a fragment, or a few bare words."""
    root = root_name(head)
    if root in HTML_TAGS or "-" in root:
        return not head.lstrip().startswith("<?php")
    if head.lstrip().startswith("<!--") and "-->" not in head:
        return True  # a comment that is longer than what we look at
    if (first := _first_tag(head)) < 0:
        return _is_one_safe_line(head.strip())
    if _SOURCE_LINE.search(head[:first]):
        return False
    # Words may precede the markup, as a script's error message does. Prose only quotes a few tags.
    lines = [line for line in head.splitlines() if line.strip()]
    tagged = [_first_tag(line) >= 0 for line in lines]
    return any(tagged[:_OPENING_LINES]) or sum(tagged) * 3 > len(lines)


def _is_one_safe_line(text: str) -> bool:
    """Whether reading it as HTML keeps every word: `a <b>c` does, and `#include <stdio.h>` not."""
    return not _LOST_AS_HTML.search(text) and all(
        found[0].endswith("-->") or (found[1] or "").lower() in HTML_TAGS
        for found in _ANGLED.finditer(text)
    )


def _first_tag(text: str, ignored: frozenset[str] | set[str] = frozenset()) -> int:
    """Where the first sure HTML tag is, or -1."""
    for found in _SURE_TAG.finditer(text):
        name = (found[1] or found[2] or found[3]).lower()
        if name in HTML_TAGS and name not in ignored:
            return found.start()
    return -1


def has_html_tag(text: str) -> bool:
    return _first_tag(text) >= 0
