"""Respell XHTML so that an HTML parser builds the tree that an XML parser would.

An XML parser would stop at the first `&nbsp;` or unclosed tag, and such pages are common.
"""

import re
from html import escape

from plainpage.formats.file import File
from plainpage.formats.sniffing import XML_DECLARATION
from plainpage.model import media
from plainpage.model.markup import VOID_TAGS

_HEAD_CHARS = 1024
_NAMESPACE = "http://www.w3.org/1999/xhtml"
_ATTRIBUTES = r"""(?:\s++[\w:.-]++(?:\s*=\s*(?:"[^"<]*+"|'[^'<]*+'))?)*+\s*+"""
# Before a quotation mark, such a tag is a script's string.
_SWALLOWS_THE_PAGE = re.compile(rf"""<(script|title|iframe){_ATTRIBUTES}/>(?!["']|\s*</\1)""")
_PREFIX = re.compile(
    r"""xmlns:(\w{1,20})=["']http://www\.w3\.org/(?:1999/xhtml|1998/Math/MathML|2000/svg)["']"""
)
_XML_ONLY = re.compile(
    rf"""<(?:
      !--.*?(?:-->|\Z)
    | (?P<raw>script|style){_ATTRIBUTES}>.*?(?:</(?P=raw)\s*>|\Z)
    | !\[CDATA\[(?P<text>.*?)(?:\]\]>|\Z)
    | (?P<subset>!DOCTYPE[^<>\[]*+\[.*?(?:\]\s*>|\Z))
    | (?P<empty>[\w:.-]++){_ATTRIBUTES}/>
    )""",
    re.S | re.X,
)


def is_xhtml(file: File) -> bool:
    """Most pages that claim to be XHTML are served, and were tested, as HTML."""
    label = media.essence(file.content_type)
    head = file.text[:_HEAD_CHARS]
    is_declared = bool(XML_DECLARATION.match(head))
    if label.endswith("xml"):
        return True
    if label != media.HTML and (is_declared or file.suffix in (".xhtml", ".xht", ".xml")):
        return True
    claims_it = is_declared or _NAMESPACE in head or "//DTD XHTML" in head
    return claims_it and bool(_SWALLOWS_THE_PAGE.search(file.text))


def as_html(xhtml: str) -> str:
    if prefixes := set(_PREFIX.findall(xhtml)):
        xhtml = re.sub(r"(</?)(\w+):", lambda tag: tag[1] if tag[2] in prefixes else tag[0], xhtml)
    return _XML_ONLY.sub(_respelt, xhtml)


def _respelt(found: re.Match[str]) -> str:
    if found["text"] is not None:
        return escape(found["text"], quote=False)
    if found["subset"]:
        return "<!DOCTYPE html>"
    if found["empty"] and found["empty"].lower() not in VOID_TAGS:
        return f"{found[0][:-2]}></{found['empty']}>"
    return found[0]
