"""RSS 0.9x, 1.0 and 2.0, and Atom."""

import re
from html import escape
from xml.etree.ElementTree import Element, tostring

from plainpage.formats.feed.model import BrokenFeedError, Entry, Feed, Text, check_count
from plainpage.formats.feed.xml_tree import parse_xml
from plainpage.model.markup import html_tags

_ENTITY = re.compile(r"&#?\w+;")


def parse_rss(text: str) -> Feed:
    root = parse_xml(text)
    channel = next(root.iter("channel"), None)
    if channel is None:
        raise BrokenFeedError("it has no channel")
    items = list(root.iter("item"))
    check_count(len(items))
    entries = [_rss_entry(item, _bases(root, channel, item)) for item in items]
    about = _rss_entry(channel, _bases(root, channel))
    return Feed(about, entries, _plain(channel, "language", "dc:language"), _href(channel, "next"))


def parse_atom(text: str) -> Feed:
    root = parse_xml(text)
    for element in root.iter():
        element.tag = element.tag.removeprefix("atom:")
    items = root.findall("entry")
    check_count(len(items))
    entries = [_atom_entry(item, _bases(root, item)) for item in items]
    about = _atom_entry(root, _bases(root))
    return Feed(about, entries, root.get("xml:lang", ""), _href(root, "next"))


def _rss_entry(item: Element, bases: list[str]) -> Entry:
    guid = _first(item, "guid")
    is_permalink = guid is not None and guid.get("isPermaLink", "").lower() != "false"
    identity = _plain(item, "guid") if is_permalink else item.get("rdf:about", "")
    body = _first(
        item,
        "content:encoded",
        "description",
        "atom:summary",
        "itunes:summary",
        "media:description",
    )
    link = _plain(item, "link") or _href(item, "alternate")
    return Entry(
        title=_rss_text(_first(item, "title", "dc:title"), is_title=True),
        link=link or (identity if identity.startswith("http") else ""),
        date=_plain(item, "pubDate", "pubdate", "dc:date", "atom:updated", "lastBuildDate"),
        author=", ".join(map(_words, _all(item, "dc:creator")))
        or _plain(item, "author", "itunes:author"),
        body=_rss_text(body),
        attachments=[enclosure.get("url", "") for enclosure in item.findall("enclosure")],
        bases=bases + _bases(body),
        link_bases=bases,
    )


def _atom_entry(entry: Element, bases: list[str]) -> Entry:
    bodies = _all(entry, "content", "summary", "subtitle", "tagline")
    bodies += [
        part for group in _all(entry, "media:group") for part in _all(group, "media:description")
    ]
    body = next((body for body in bodies if _atom_text(body).value), None)
    identity = _plain(entry, "id")
    attachments = [link.get("href", "") for link in _links(entry, "enclosure")]
    return Entry(
        title=_atom_text(_first(entry, "title")),
        link=_href(entry, "alternate") or (identity if identity.startswith("http") else ""),
        date=_plain(entry, "published", "issued", "updated", "modified"),
        author=", ".join(_plain(author, "name") for author in _all(entry, "author")),
        body=_atom_text(body),
        attachments=attachments + [content.get("src", "") for content in entry.findall("content")],
        bases=bases + _bases(body),
        link_bases=bases + _bases(*_links(entry, "alternate")[:1]),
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
