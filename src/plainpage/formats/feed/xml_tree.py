"""XML as feeds really write it. No DTD is read, so no entity is ever declared or loaded."""

import re
from html import unescape
from html.entities import html5
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from plainpage.formats.feed.model import BrokenFeedError
from plainpage.model.words import strip_controls

_MAX_DEPTH = 200
_MAX_ELEMENTS = 1_000_000
_CUT_SHORT = (
    expat.errors.XML_ERROR_NO_ELEMENTS,
    expat.errors.XML_ERROR_UNCLOSED_TOKEN,
    expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
)
_REPAIRABLE = re.compile(
    r"(<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z))"
    r"|(<!DOCTYPE[^>\[]*+(?:\[.*?(?:\]\s*>|\Z)|>|\Z)|<\?xml\s[^<>]*>)"
    r"|&(?!(?:amp|lt|gt|quot|apos);)(\w+;|#\d{1,8};|#x[0-9a-fA-F]{1,8};)?|[\ufffe\uffff]",
    re.S,
)
# A feed may choose any prefix for a namespace. The tree has the usual ones.
_PREFIXES = {
    "http://www.w3.org/2005/Atom": "atom",
    "http://purl.org/rss/1.0/": "",
    "http://purl.org/rss/1.0/modules/content/": "content",
    "http://purl.org/dc/elements/1.1/": "dc",
    "http://search.yahoo.com/mrss/": "media",
    "http://www.itunes.com/dtds/podcast-1.0.dtd": "itunes",
    "http://www.w3.org/1999/xhtml": "",
}


def parse_xml(text: str) -> Element:
    if text.count("<") > 2 * _MAX_ELEMENTS or text.count("/>") > _MAX_ELEMENTS:
        raise BrokenFeedError(f"it has more than {_MAX_ELEMENTS:,} elements")
    builder, parser = TreeBuilder(), expat.ParserCreate()
    prefixes: dict[str, str] = {}
    open_tags: list[str] = []
    is_complete = False

    def start(tag: str, attributes: dict[str, str]) -> None:
        for name, value in attributes.items():
            if name.startswith("xmlns:") and value in _PREFIXES:
                prefixes[name.removeprefix("xmlns:")] = _PREFIXES[value]
        prefix, _, local = tag.rpartition(":")
        open_tags.append(f"{prefixes.get(prefix, prefix)}:{local}".removeprefix(":"))
        if len(open_tags) > _MAX_DEPTH:
            raise BrokenFeedError(f"its elements are nested more than {_MAX_DEPTH} deep")
        builder.start(open_tags[-1], attributes)

    def end(tag: str) -> None:
        nonlocal is_complete
        builder.end(open_tags.pop())
        is_complete = not open_tags

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.buffer_text = builder.data, True
    repaired = _REPAIRABLE.sub(_repaired, text.replace("\f", " "))
    try:
        parser.Parse(repaired, True)
    except expat.ExpatError as problem:
        # Caches and hosts append notes to a whole feed, but a second feed must not be lost.
        rest = repaired.encode()[parser.ErrorByteIndex :]
        if not is_complete or b"<item" in rest or b"<entry" in rest:
            is_cut = expat.ErrorString(problem.code) in _CUT_SHORT
            cause = "it is cut short" if is_cut else expat.ErrorString(problem.code)
            raise BrokenFeedError(f"its XML breaks on line {problem.lineno:,} ({cause})") from None
    return builder.close()


def _repaired(found: re.Match[str]) -> str:
    kept, declaration, entity = found.groups()
    if kept:
        return kept
    if declaration:
        return "\n" * declaration.count("\n")
    if not found[0].startswith("&"):
        return ""
    if entity and (entity.startswith("#") or entity in html5):
        # As in HTML, &#146; is an apostrophe, and a control character is nothing.
        characters = strip_controls(unescape(found[0])).replace("\f", " ")
        return "".join(f"&#{ord(character)};" for character in characters)
    return f"&amp;{entity or ''}"
