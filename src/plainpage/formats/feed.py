"""A feed as a Document: its title, then a heading, a line of facts and the text for each entry."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from html import escape
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder, tostring

import turbohtml

from plainpage.formats.file import Extent, File
from plainpage.formats.html.content import read_content
from plainpage.formats.html.continuation import link_to
from plainpage.formats.html.notation import ZONES, parse_date
from plainpage.formats.html.scan import scan_page
from plainpage.formats.text import as_source, clean_text
from plainpage.model import media
from plainpage.model.building import prefix_notes, walk
from plainpage.model.document import Anchors, Document
from plainpage.model.errors import Notice
from plainpage.model.markup import FEED_ROOTS, HTML_TAGS, VOID_TAGS, XmlReader, html_tags
from plainpage.model.options import Options
from plainpage.model.tree import Block, Heading, Paragraph, Span
from plainpage.model.urls import BASE_TOO_LONG, is_affordable, web_url
from plainpage.model.words import strip_controls, tidy
from plainpage.model.writers.text import write_text

_MAX_ENTRIES, _MAX_DEPTH, _MAX_ELEMENTS = 20_000, 200, 1_000_000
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

_ENTITY = re.compile(r"&#?\w+;")
# The best first. "body" is XHTML's.
_BODIES = ["content:encoded", "content", "atom:content", "body", "xhtml:body", "description"]
_BODIES += ["summary", "subtitle", "tagline", "atom:summary", "dc:description", "itunes:summary"]
_BODIES += ["media:description"]
_DATES = ["pubDate", "pubdate", "published", "issued", "dc:date", "updated", "modified"]
_DATES += ["atom:updated", "lastBuildDate"]
_MISSING = Element("")
_FILES = {"enclosure": "url", "media:content": "url", "content": "src"}

_UNTITLED_CHARS = 60
_ZONE = re.compile(r"(?<=:\d\d) ?([A-Z]{1,5})? ?(?:([-+])(\d\d?):?(\d\d)?)?(?: \(.*)?$")
_NOT_MAIL = re.compile(r"^\d{4}-|[AP]M\b", re.I)
_BLANK_LINE = re.compile(r"\n[ \t]*\n")


class _BrokenFeedError(Exception):
    """Its message says what is wrong, as a clause."""


class _Entry(NamedTuple):
    """Or what a feed says about itself, which comes first in a list of entries."""

    title: str
    body: str
    is_html: bool
    link: str
    date: str
    author: str
    language: str
    next_page: str
    attachments: list[str]
    link_bases: list[str]
    """Each xml:base on the way from the feed."""
    body_bases: list[str]


def read(file: File, media_type: str, options: Options, extent: Extent) -> Document:
    parse = _json_entries if media_type == media.JSON_FEED else _xml_entries
    try:
        entries = parse(clean_text(file))
    except _BrokenFeedError as problem:
        warning = f"This is the feed's source and not its entries, because {problem}."
        return as_source(file, file.sniffed, warning if options.main else "")
    if not entries:
        return as_source(file, file.sniffed)
    page = _Writer(file, options).page(media_type, *entries)
    if options.main:
        return page
    source = as_source(file, file.sniffed)
    return replace(page, content_type=source.content_type, warnings=[], blocks=source.blocks)


def _xml_entries(text: str) -> list[_Entry]:
    root = _parse_xml(text)
    is_atom = root.tag.lower().endswith("feed")
    for element in root.iter() if is_atom else ():
        element.tag = element.tag.removeprefix("atom:")
    if (channel := root if is_atom else root.find(".//channel")) is None:
        raise _BrokenFeedError("it has no channel")
    items = _counted(root.findall("entry" if is_atom else ".//item"))
    about = _xml_entry(channel, bases := [] if is_atom else _bases(root), is_atom)
    about = about._replace(language=about.language or root.get("xml:lang", ""))
    return [about, *(_xml_entry(item, bases + _bases(channel), is_atom) for item in items)]


def _counted(items: list[Any]) -> list[Any]:
    if len(items) > _MAX_ENTRIES:
        raise _BrokenFeedError(f"it has more than {_MAX_ENTRIES:,} entries")
    return items


def _parse_xml(text: str) -> Element:
    """HTML in it may lack end tags, but the feed's own elements may not."""
    if text.count("<") - text.count("</") > _MAX_ELEMENTS:
        raise _BrokenFeedError(f"it has more than {_MAX_ELEMENTS:,} elements")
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
                raise _BrokenFeedError(f"its elements are nested more than {_MAX_DEPTH} deep")
        if name in _ONLY_HTML and name not in opened:
            continue
        if tag.is_end or (name in VOID_TAGS and name in _ONLY_HTML):
            while (closed := opened.pop()) != name:
                if closed not in _ONLY_HTML:
                    raise _BrokenFeedError(f"its <{closed[:40]}> ends with </{name[:40]}>")
                builder.end(closed)
            builder.end(name)
        if not opened:
            # Caches and hosts append notes to a whole feed, but a second feed must not be lost.
            if any(not isinstance(t, str) and t.name in ("item", "entry") for t in events):
                raise _BrokenFeedError("more entries follow its end")
            return builder.close()
    raise _BrokenFeedError("it is cut short")


def _xml_entry(item: Element, bases: list[str], is_atom: bool) -> _Entry:
    """The formats lend each other their elements, so all are looked for in both."""
    links = [one for one in item if one.tag in ("link", "atom:link") and one.get("href")]
    links.sort(key=lambda link: "html" not in link.get("type", "html"))  # web pages first
    for holder in ("media:group", "media:content"):
        item.extend([child for part in item if part.tag == holder for child in part])
    filled: dict[str, list[Element]] = {}
    for child in item:
        if len(child) or (child.text or "").strip():
            filled.setdefault(child.tag, []).append(child)

    def first(*tags: str) -> Element:
        return next((filled[tag][0] for tag in tags if tag in filled), _MISSING)

    def related(relation: str) -> list[Element]:
        return [link for link in links if link.get("rel", "alternate") == relation] + [_MISSING]

    bodies = (one for tag in _BODIES if tag in filled for one in filled[tag])
    body = next((one for one in bodies if _text(one, is_atom)[0]), _MISSING)
    title, is_html = _text(first("title", "dc:title", "media:title"), is_atom, is_title=True)
    name, page = first("guid", "id"), related("alternate")[0]
    is_address = name is not _MISSING and name.get("isPermaLink", "").lower() != "false"
    identity = _words(name) if is_address else item.get("rdf:about", "")
    authors = filled.get(first("dc:creator", "author", "itunes:author").tag, [])
    files = [child.get(_FILES[child.tag], "") for child in item if child.tag in _FILES]
    return _Entry(
        turbohtml.parse_fragment(title).text if is_html else title,
        *_text(body, is_atom),
        link=_words(first("link")) or page.get("href") or _if_url(identity),
        date=_words(first(*_DATES)),
        author=", ".join(one.findtext("name", "") if len(one) else _words(one) for one in authors),
        language=_words(first("language", "dc:language")),
        next_page=related("next")[0].get("href", ""),
        attachments=files + [link.get("href", "") for link in related("enclosure")],
        link_bases=bases + _bases(item, page),
        body_bases=bases + _bases(item, body),
    )


def _text(element: Element, is_atom: bool, *, is_title: bool = False) -> tuple[str, bool]:
    """With whether it is HTML."""
    if len(element):
        children = (tostring(child, "unicode", method="html") for child in element)
        return escape(element.text or "") + "".join(children), True
    text, kind = _words(element), element.get("type", "text").lower()
    if is_atom:
        # Any other type is a file in Base64.
        is_text = "/" not in kind or kind.startswith("text/") or "xml" in kind
        return text if is_text else "", "html" in kind and kind != "xhtml"
    # RSS does not say. `Vec<T>` is not HTML, and neither is a title's `<div>`.
    if any(html_tags(text)) and not (is_title and "</" not in text):
        return text, True
    return (text.replace("<", "&lt;"), True) if _ENTITY.search(text) else (text, False)


def _bases(*elements: Element) -> list[str]:
    return [base for element in elements if (base := element.get("xml:base"))]


def _words(element: Element) -> str:
    return "".join(element.itertext()).strip()


def _if_url(identity: str) -> str:
    return identity if identity.startswith("http") else ""


def _json_entries(text: str) -> list[_Entry]:
    """None at all if the JSON only mentions a feed."""
    try:
        feed = json.loads(text, strict=False)
    except json.JSONDecodeError as problem:
        raise _BrokenFeedError(f"its JSON breaks on line {problem.lineno:,}") from None
    except (RecursionError, ValueError):
        raise _BrokenFeedError("its JSON is nested too deeply or has a huge number") from None
    if "jsonfeed.org" not in str(feed.get("version")):
        return []
    items = feed.get("items")
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise _BrokenFeedError("its items are not a list of objects")
    return list(map(_json_entry, [feed, *_counted(items)]))


def _json_entry(item: dict[str, Any]) -> _Entry:
    def objects(key: str) -> list[dict[str, Any]]:
        listed = value if isinstance(value := item.get(key), list) else [value]
        return [one for one in listed if isinstance(one, dict)]

    def first(*keys: str, holder: dict[str, Any] = item) -> str:
        for key in keys:
            if type(value := holder.get(key)) in (str, int, float) and (text := str(value).strip()):
                return text if text.isprintable() else strip_controls(text).strip()
        return ""

    html, people = first("content_html"), objects("authors") or objects("author")
    files = [first("url", holder=file) for file in objects("attachments")]
    return _Entry(
        first("title"),
        html or first("content_text", "summary", "description"),
        is_html=bool(html),
        link=first("url", "home_page_url") or _if_url(first("id")),
        date=first("date_published", "date_modified"),
        author=", ".join(filter(None, [first("name", holder=one) for one in people])),
        language=first("language"),
        next_page=first("next_url"),
        attachments=[first("external_url"), *files],
        link_bases=[],
        body_bases=[],
    )


class _Writer:
    def __init__(self, file: File, options: Options) -> None:
        self._file, self._url = file, file.final_url
        self._options = replace(options, main=False)
        self._most_links = sum(map(file.text.count, ("href", "src", "link", "url")))
        self._links: list[tuple[str, str]] = []
        self._warnings: dict[Notice, None] = {}
        self._entries_with_notes = 0

    def page(self, media_type: str, about: _Entry, *entries: _Entry) -> Document:
        title = tidy(about.title)
        home = self._link(about.link, about.link_bases, title)
        # A saved feed has no address, but it names its site.
        self._url = self._file.final_url or home
        description = self._body(about, None)
        blocks: list[Block] = [Heading(1, [Span(title)])] if title else []
        blocks += description
        for entry in entries:
            blocks += self._entry(entry)
        if not entries:
            self._warnings[Notice("NO_TEXT", "The feed has no entries.")] = None
        if next_page := self._link(about.next_page, about.link_bases, "Next page"):
            message = f"The content continues on the next page: {next_page}"
            self._warnings[Notice("NEXT_PAGE", message)] = None
            blocks += [link_to(next_page)] if self._options.link_urls else []
        return self._file.document(
            media_type,
            title=title or None,
            description=tidy(write_text(description)) or None,
            lang=tidy(about.language) or None,
            author=tidy(about.author) or None,
            published=_date(about.date),
            warnings=list(self._warnings),
            blocks=blocks,
            anchors=Anchors(None, [url for url, _ in self._links], [it for _, it in self._links]),
        )

    def _entry(self, entry: _Entry) -> Iterator[Block]:
        title = tidy(entry.title)
        link = self._link(entry.link, entry.link_bases, title)
        body = self._body(entry, link)
        title = title or _first_words(body) or "Untitled"
        yield Heading(2, [Span(title, link=link if self._options.link_urls else None)])
        date = _date(entry.date) or tidy(entry.date)
        if facts := " · ".join(filter(None, (date, tidy(entry.author)))):
            yield Paragraph([Span(facts)])
        yield from body
        for reference in dict.fromkeys(filter(None, entry.attachments)):
            if (url := self._link(reference, entry.link_bases, "")) and self._options.link_urls:
                yield Paragraph([Span("Attachment", link=url)])

    def _body(self, entry: _Entry, link: str | None) -> list[Block]:
        if not entry.is_html:
            parts = (map(tidy, part.split("\n")) for part in _BLANK_LINE.split(entry.body))
            texts = ("\n".join(filter(None, lines)) for lines in parts)
            return [Paragraph([Span(text)]) for text in texts if text]
        # Without xml:base, the text was written for the entry's own page.
        base = self._base(entry.body_bases or ([link] if link else []))
        source = scan_page(f"<body>{entry.body}", base, self._options)
        self._links += [(found.url, found.text) for found in source.anchors.resolve()]
        blocks = read_content(source, self._options).blocks
        headings = [block for block in walk(blocks) if isinstance(block, Heading)]
        top = min((heading.level for heading in headings), default=0)
        for heading in headings:  # below the entry's own, which is of level 2
            heading.level = min(heading.level - top + 3, 6)
        if prefix_notes(blocks, f"{self._entries_with_notes + 1}-"):
            self._entries_with_notes += 1
        return blocks

    def _base(self, bases: list[str]) -> str | None:
        base = self._url
        for reference in bases:
            if not is_affordable(reference, self._most_links):
                base = reference
                break
            base = web_url(base, reference) or base
        if is_affordable(base, self._most_links):
            return base
        self._warnings[BASE_TOO_LONG] = None
        return None

    def _link(self, reference: str, bases: list[str], words: str) -> str | None:
        if url := web_url(self._base(bases), reference.strip()):
            self._links.append((url, words))
        return url


def _first_words(body: list[Block]) -> str:
    """A short post has no title, and its section still needs a name."""
    text = tidy(write_text(body[:1]))
    return text if len(text) <= _UNTITLED_CHARS else text[:_UNTITLED_CHARS].rsplit(" ", 1)[0] + "…"


def _date(text: str) -> str | None:
    """ISO 8601, from that form or from the form of mail that RSS uses."""
    text = text[:100]
    if not _NOT_MAIL.search(text) and (zone := _ZONE.search(text)):
        name, sign, hours, minutes = zone.groups("")
        if sign or name in ZONES:
            name = f"{sign or '+'}{int(hours or ZONES[name]):02}{minutes or '00'}"
        with suppress(ValueError, OverflowError):
            moment = parsedate_to_datetime(f"{text[: zone.start()]} {name.replace('-0000', 'Z')}")
            if moment.tzinfo or not name:  # without its zone, a time would mislead
                return moment.isoformat()
    return parse_date(text)
