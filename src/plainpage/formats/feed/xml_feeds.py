"""RSS 0.9x, 1.0 and 2.0, and Atom."""

import re
from html import escape
from xml.etree.ElementTree import Element, tostring

from plainpage.formats.feed.model import BrokenFeedError, Entry, Feed, Text, check_count
from plainpage.formats.feed.xml_tree import parse_xml
from plainpage.model.markup import html_tags

_ENTITY = re.compile(r"&#?\w+;")
# The best first. "body" is XHTML's.
_BODIES = ["content:encoded", "content", "atom:content", "body", "xhtml:body", "description"]
_BODIES += ["summary", "subtitle", "tagline", "atom:summary", "dc:description", "itunes:summary"]
_BODIES += ["media:description"]
_DATES = ["pubDate", "pubdate", "published", "issued", "dc:date", "updated", "modified"]
_DATES += ["atom:updated", "lastBuildDate"]
_FILES = {"enclosure": "url", "media:content": "url", "content": "src"}


def parse_xml_feed(text: str) -> Feed:
    root = parse_xml(text)
    is_atom = root.tag.lower().endswith("feed")
    for element in root.iter() if is_atom else ():
        element.tag = element.tag.removeprefix("atom:")
    channel = root if is_atom else next(root.iter("channel"), None)
    if channel is None:
        raise BrokenFeedError("it has no channel")
    items = root.findall("entry") if is_atom else list(root.iter("item"))
    check_count(len(items))
    bases = _bases(root, None if is_atom else channel)
    entries = [_entry(item, bases + _bases(item), is_atom) for item in items]
    lang = _plain(channel, "language", "dc:language") or root.get("xml:lang", "")
    return Feed(_entry(channel, bases, is_atom), entries, lang, _href(channel, "next"))


def _entry(item: Element, bases: list[str], is_atom: bool) -> Entry:
    """The formats lend each other their elements, so all are looked for in both."""
    for holder in ("media:group", "media:content"):
        item.extend([child for part in _all(item, holder) for child in part])
    read = _atom_text if is_atom else _rss_text
    body = next((body for body in _all(item, *_BODIES) if read(body).value), None)
    title = _first(item, "title", "dc:title", "media:title")
    names = _all(item, "guid", "id")
    identity = item.get("rdf:about", "")
    if names and names[0].get("isPermaLink", "").lower() != "false":
        identity = _words(names[0])
    link = _plain(item, "link") or _href(item, "alternate")
    authors = _all(item, "dc:creator") or _all(item, "author") or _all(item, "itunes:author")
    files = [child.get(_FILES[child.tag], "") for child in item if child.tag in _FILES]
    files += [enclosure.get("href", "") for enclosure in _links(item, "enclosure")]
    return Entry(
        title=_atom_text(title) if is_atom else _rss_text(title, is_title=True),
        link=link or (identity if identity.startswith("http") else ""),
        date=_plain(item, *_DATES),
        author=", ".join(_plain(one, "name") if len(one) else _words(one) for one in authors),
        body=read(body),
        attachments=list(dict.fromkeys(files)),
        bases=bases + _bases(body),
        link_bases=bases + _bases(*_links(item, "alternate")[:1]),
    )


def _rss_text(element: Element | None, *, is_title: bool = False) -> Text:
    """RSS does not say whether text is HTML. `Vec<T>` is not, and neither is a title's `<div>`."""
    if element is None:
        return Text()
    if len(element):
        return Text(_inner_markup(element), True)
    text = _words(element)
    if any(html_tags(text)) and not (is_title and "</" not in text):
        return Text(text, True)
    if not _ENTITY.search(text):
        return Text(text)
    return Text(text.replace("<", "&lt;"), True)


def _atom_text(element: Element | None) -> Text:
    if element is None:
        return Text()
    kind = element.get("type", "text").lower()
    if len(element):
        return Text(_inner_markup(element), True)
    is_text = "/" not in kind or kind.startswith("text/") or "xml" in kind
    # Any other type is a file in Base64.
    return Text(_words(element), "html" in kind and kind != "xhtml") if is_text else Text()


def _inner_markup(element: Element) -> str:
    children = (tostring(child, "unicode", method="html") for child in element)
    return escape(element.text or "") + "".join(children)


def _all(parent: Element, *tags: str) -> list[Element]:
    """The children that hold anything, in the order of `tags`."""
    found = (child for tag in tags for child in parent if child.tag == tag)
    return [child for child in found if len(child) or (child.text or "").strip()]


def _first(parent: Element, *tags: str) -> Element | None:
    return next(iter(_all(parent, *tags)), None)


def _words(element: Element) -> str:
    return "".join(element.itertext()).strip()


def _plain(parent: Element, *tags: str) -> str:
    return next(map(_words, _all(parent, *tags)), "")


def _links(parent: Element, relation: str) -> list[Element]:
    """Web pages first."""
    links = (link for link in parent if link.tag in ("link", "atom:link") and link.get("href"))
    related = [link for link in links if link.get("rel", "alternate") == relation]
    return sorted(related, key=lambda link: "html" not in link.get("type", "html"))


def _href(parent: Element, relation: str) -> str:
    return next((link.get("href", "") for link in _links(parent, relation)), "")


def _bases(*elements: Element | None) -> list[str]:
    return [base for one in elements if one is not None and (base := one.get("xml:base"))]
