"""A feed's elements as a tree. HTML in it may lack end tags, but the feed's own elements may not."""

from xml.etree.ElementTree import Element, TreeBuilder

from plainpage.model.markup import FEED_ROOTS, HTML_TAGS, VOID_TAGS
from plainpage.model.words import strip_controls
from plainpage.model.xml import XmlReader

MAX_ENTRIES = 20_000
_MAX_DEPTH = 200
_MAX_ELEMENTS = 1_000_000
_ONLY_HTML = HTML_TAGS - {"title", "link", "source", "summary"}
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


class BrokenFeedError(Exception):
    """Its message says what is wrong, as a clause."""


def parse_xml(text: str) -> Element:
    if text.count("<") - text.count("</") > _MAX_ELEMENTS:
        raise BrokenFeedError(f"it has more than {_MAX_ELEMENTS:,} elements")
    builder, events = TreeBuilder(), XmlReader().feed(text)
    prefixes: dict[str, str] = {}
    opened: list[str] = []
    for tag in events:
        if isinstance(tag, str):
            if opened:
                builder.data(tag if tag.isprintable() else strip_controls(tag))
            continue
        attributes = tag.attributes if tag.rest else {}
        for key, value in attributes.items():
            if key.startswith("xmlns:") and value in _PREFIXES:
                prefixes[key.removeprefix("xmlns:")] = _PREFIXES[value]
        prefix, _, local = tag.name.rpartition(":")
        name = f"{prefixes.get(prefix, prefix)}:{local}".removeprefix(":") if prefix else local
        name = name.lower() if name.lower() in _ONLY_HTML else name
        if name[0] in "!?" or not (opened or (local.lower() in FEED_ROOTS and not tag.is_end)):
            continue
        if not tag.is_end:
            builder.start(name, attributes)
            opened.append(name)
            if len(opened) > _MAX_DEPTH:
                raise BrokenFeedError(f"its elements are nested more than {_MAX_DEPTH} deep")
        if name in _ONLY_HTML and name not in opened:
            continue
        if tag.is_end or (name in VOID_TAGS and name in _ONLY_HTML):
            while (closed := opened.pop()) != name:
                if closed not in _ONLY_HTML:
                    raise BrokenFeedError(f"its <{closed[:40]}> ends with </{name[:40]}>")
                builder.end(closed)
            builder.end(name)
        if not opened:
            # Caches and hosts append notes to a whole feed, but a second feed must not be lost.
            if any(not isinstance(t, str) and t.name in ("item", "entry") for t in events):
                raise BrokenFeedError("more entries follow its end")
            return builder.close()
    raise BrokenFeedError("it is cut short")
