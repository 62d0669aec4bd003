"""What HTML and XML look like, for text that is not parsed."""

import re
from collections.abc import Iterator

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
VOID_TAGS = frozenset((
    "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source",
    "track", "wbr",
))
# fmt: on
FEED_ROOTS = ("rss", "feed", "rdf")
# The first element, after any declarations and comments.
_ROOT = re.compile(
    r"(?:[\s\0]|<\?[^>]*>|<!--.*?-->|<!doctype\s+([^\s>\[]*+)[^>\[]*+(?:\[.*?\]\s*)?>)*+"
    r"(?:<(?:[\w.-]+:)?([a-z_][\w.-]*+)(?![^\s/>]))?",
    re.I | re.S,
)
# `<b>` alone may be a placeholder or a type's parameter. These forms are only ever markup.
_SURE_TAG = re.compile(
    r"</([a-z]\w*)\s*>|<([a-z]\w*)\s+[\w-]+=|<(br|hr|p|li|div|h[1-6]|html|body)\s*/?>", re.I
)


def root_name(head: str) -> str:
    """The first element's name without its prefix, or "html" if the doctype says so."""
    found = _ROOT.match(head)
    assert found  # every part of the pattern is optional
    return "html" if (found[1] or "").lower() == "html" else (found[2] or "").lower()


def is_html_document(head: str) -> bool:
    return root_name(head) in ("html", "head", "body")


def html_tags(text: str) -> Iterator[tuple[int, str]]:
    """The places and names of the tags that can only be HTML."""
    for found in _SURE_TAG.finditer(text):
        if (name := (found[1] or found[2] or found[3]).lower()) in HTML_TAGS:
            yield found.start(), name
