"""What an entry of RSS 0.9x, 1.0 or 2.0 or of Atom says, and a feed about itself."""

import re
from html import escape
from xml.etree.ElementTree import Element, tostring

from plainpage.model.markup import html_tags

_ENTITY = re.compile(r"&#?\w+;")
# The best first. "body" is XHTML's.
_BODIES = ["content:encoded", "content", "atom:content", "body", "xhtml:body", "description"]
_BODIES += ["summary", "subtitle", "tagline", "atom:summary", "dc:description", "itunes:summary"]
_BODIES += ["media:description"]
_DATES = ["pubDate", "pubdate", "published", "issued", "dc:date", "updated", "modified"]
_DATES += ["atom:updated", "lastBuildDate"]
_FILES = {"enclosure": "url", "media:content": "url", "content": "src"}


class Entry:
    """The formats lend each other their elements, so all are looked for in both."""

    def __init__(self, item: Element, bases: list[str], is_atom: bool) -> None:
        self._is_atom = is_atom
        self._links = [one for one in item if one.tag in ("link", "atom:link") and one.get("href")]
        for holder in ("media:group", "media:content"):
            item.extend([child for part in item if part.tag == holder for child in part])
        self._filled: dict[str, list[Element]] = {}
        for child in item:
            if len(child) or (child.text or "").strip():
                self._filled.setdefault(child.tag, []).append(child)
        titles = self._all("title", "dc:title", "media:title")
        self.title = self._text(titles[0], is_title=True) if titles else ("", False)
        body = next((body for body in self._all(*_BODIES) if self._text(body)[0]), Element(""))
        self.body, self.date = self._text(body), self.plain(*_DATES)
        names, pages = self._all("guid", "id"), self._related("alternate")
        identity = item.get("rdf:about", "")
        if names and names[0].get("isPermaLink", "").lower() != "false":
            identity = _words(names[0])
        identity = identity if identity.startswith("http") else ""
        self.link = self.plain("link") or (pages[0].get("href", "") if pages else identity)
        authors = self._all("dc:creator") or self._all("author") or self._all("itunes:author")
        people = (one.findtext("name", "") if len(one) else _words(one) for one in authors)
        self.author = ", ".join(people)
        files = [child.get(_FILES[child.tag], "") for child in item if child.tag in _FILES]
        self.attachments = dict.fromkeys(files + self.links("enclosure"))
        # Each xml:base on the way from the feed.
        self.body_bases = bases + bases_of(item, body)
        self.link_bases = bases + bases_of(item, *pages[:1])

    def plain(self, *tags: str) -> str:
        return next(map(_words, self._all(*tags)), "")

    def links(self, relation: str) -> list[str]:
        return [link.get("href", "") for link in self._related(relation)]

    def _related(self, relation: str) -> list[Element]:
        """Web pages first."""
        related = [link for link in self._links if link.get("rel", "alternate") == relation]
        return sorted(related, key=lambda link: "html" not in link.get("type", "html"))

    def _all(self, *tags: str) -> list[Element]:
        """The children that hold anything, in the order of `tags`."""
        return [child for tag in tags if tag in self._filled for child in self._filled[tag]]

    def _text(self, element: Element, *, is_title: bool = False) -> tuple[str, bool]:
        """With whether it is HTML."""
        if len(element):
            children = (tostring(child, "unicode", method="html") for child in element)
            return escape(element.text or "") + "".join(children), True
        text, kind = _words(element), element.get("type", "text").lower()
        if self._is_atom:
            # Any other type is a file in Base64.
            is_text = "/" not in kind or kind.startswith("text/") or "xml" in kind
            return text if is_text else "", "html" in kind and kind != "xhtml"
        # RSS does not say. `Vec<T>` is not HTML, and neither is a title's `<div>`.
        if any(html_tags(text)) and not (is_title and "</" not in text):
            return text, True
        return (text.replace("<", "&lt;"), True) if _ENTITY.search(text) else (text, False)


def bases_of(*elements: Element) -> list[str]:
    return [base for element in elements if (base := element.get("xml:base"))]


def _words(element: Element) -> str:
    return "".join(element.itertext()).strip()
