"""A feed as a Document: its title, then a heading, a line of facts and the text for each entry."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from xml.etree.ElementTree import Element

import turbohtml

from plainpage.formats.bases import BASE_TOO_LONG, is_affordable
from plainpage.formats.feed.entries import Entry, bases_of
from plainpage.formats.feed.json_feed import parse_json
from plainpage.formats.feed.nesting import demote_headings, prefix_notes
from plainpage.formats.feed.xml_tree import MAX_ENTRIES, BrokenFeedError, parse_xml
from plainpage.formats.file import Extent, File
from plainpage.formats.html.content import read_content
from plainpage.formats.html.continuation import link_to
from plainpage.formats.html.fields.dates import parse_date
from plainpage.formats.html.scan import scan_page
from plainpage.formats.text import as_source, clean_text
from plainpage.model import media
from plainpage.model.document import Anchors, Document
from plainpage.model.options import Options
from plainpage.model.tree import Block, Heading, Paragraph, Span
from plainpage.model.urls import web_url
from plainpage.model.warnings import Notice
from plainpage.model.words import tidy
from plainpage.model.writers.text import write_text

_UNTITLED_CHARS = 60
_ZONE = re.compile(r"(?<=:\d\d) ?([A-Z]{1,5})? ?(?:([-+])(\d\d?):?(\d\d)?)?(?: \(.*)?$")
# Hours east of Greenwich, for the names that mail's own list lacks and that have one meaning.
_ZONES = {"WET": 0, "WEST": 1, "BST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2, "EET": 2}
_ZONES |= {"EEST": 3, "MSK": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11}
_BLANK_LINE = re.compile(r"\n[ \t]*\n")


def read(file: File, media_type: str, options: Options, extent: Extent) -> Document:
    try:
        root = (parse_json if media_type == media.JSON_FEED else parse_xml)(clean_text(file))
        if root is None:
            return as_source(file, file.sniffed)
        page = _Writer(file, options).page(root, media_type)
    except BrokenFeedError as problem:
        warning = f"This is the feed's source and not its entries, because {problem}."
        return as_source(file, file.sniffed, warning if options.main else "")
    if options.main:
        return page
    source = as_source(file, file.sniffed)
    return replace(page, content_type=source.content_type, warnings=[], blocks=source.blocks)


class _Writer:
    def __init__(self, file: File, options: Options) -> None:
        self._file = file
        self._url = file.final_url
        self._options = replace(options, main=False)
        self._most_links = sum(map(file.text.count, ("href", "src", "link", "url")))
        self._links: list[tuple[str, str]] = []
        self._warnings: dict[Notice, None] = {}
        self._entries_with_notes = 0

    def page(self, root: Element, media_type: str) -> Document:
        is_atom = root.tag.lower().endswith("feed")
        for element in root.iter() if is_atom else ():
            element.tag = element.tag.removeprefix("atom:")
        if (channel := root if is_atom else root.find(".//channel")) is None:
            raise BrokenFeedError("it has no channel")
        items = root.findall("entry" if is_atom else ".//item")
        if len(items) > MAX_ENTRIES:
            raise BrokenFeedError(f"it has more than {MAX_ENTRIES:,} entries")
        bases = [] if is_atom else bases_of(root)
        about = Entry(channel, bases, is_atom)
        title = _line(*about.title)
        home = self._link(about.link, about.link_bases, title)
        # A saved feed has no address, but it names its site.
        self._url = self._file.final_url or home
        description = self._body(about, None)
        blocks: list[Block] = [Heading(1, [Span(title)])] if title else []
        blocks += description
        for item in items:
            blocks += self._entry(Entry(item, bases + bases_of(channel), is_atom))
        if not items:
            self._warnings[Notice("NO_TEXT", "The feed has no entries.")] = None
        following = "".join(about.links("next")[:1])
        if next_page := self._link(following, about.link_bases, "Next page"):
            message = f"The content continues on the next page: {next_page}"
            self._warnings[Notice("NEXT_PAGE", message)] = None
            blocks += [link_to(next_page)] if self._options.link_urls else []
        return self._file.document(
            media_type,
            title=title or None,
            description=tidy(write_text(description)) or None,
            lang=tidy(about.plain("language", "dc:language") or root.get("xml:lang", "")) or None,
            author=tidy(about.author) or None,
            published=_date(about.date),
            warnings=list(self._warnings),
            blocks=blocks,
            anchors=Anchors(None, [url for url, _ in self._links], [it for _, it in self._links]),
        )

    def _entry(self, entry: Entry) -> Iterator[Block]:
        title = _line(*entry.title)
        link = self._link(entry.link, entry.link_bases, title)
        body = self._body(entry, link)
        title = title or _first_words(body) or "Untitled"
        yield Heading(2, [Span(title, link=link if self._options.link_urls else None)])
        date = _date(entry.date) or tidy(entry.date)
        if facts := " · ".join(filter(None, (date, tidy(entry.author)))):
            yield Paragraph([Span(facts)])
        yield from body
        for reference in entry.attachments:
            if (url := self._link(reference, entry.link_bases, "")) and self._options.link_urls:
                yield Paragraph([Span("Attachment", link=url)])

    def _body(self, entry: Entry, link: str | None) -> list[Block]:
        text, is_html = entry.body
        if not is_html:
            return _paragraphs(text)
        # Without xml:base, the text was written for the entry's own page.
        base = self._base(entry.body_bases or ([link] if link else []))
        source = scan_page(f"<body>{text}", base, self._options)
        self._links += [(found.url, found.text) for found in source.anchors.resolve()]
        blocks = read_content(source, self._options).blocks
        demote_headings(blocks, below=2)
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


def _line(text: str, is_html: bool) -> str:
    return tidy(turbohtml.parse_fragment(text).text if is_html else text)


def _paragraphs(text: str) -> list[Block]:
    parts = (filter(None, map(tidy, part.split("\n"))) for part in _BLANK_LINE.split(text))
    return [Paragraph([Span(lines)]) for part in parts if (lines := "\n".join(part))]


def _first_words(body: list[Block]) -> str:
    """A short post has no title, and its section still needs a name."""
    text = tidy(write_text(body[:1]))
    return text if len(text) <= _UNTITLED_CHARS else text[:_UNTITLED_CHARS].rsplit(" ", 1)[0] + "…"


def _date(text: str) -> str | None:
    """ISO 8601, from that form or from the form of mail that RSS uses."""
    if (zone := _ZONE.search(text := text[:100])) and not re.search(r"[AP]M\b", text, re.I):
        name, sign, hours, minutes = zone.groups("")
        if sign or name in _ZONES:
            name = f"{sign or '+'}{int(hours or _ZONES[name]):02}{minutes or '00'}"
        with suppress(ValueError, OverflowError):
            moment = parsedate_to_datetime(f"{text[: zone.start()]} {name.replace('-0000', 'Z')}")
            if moment.tzinfo or not name:  # without its zone, a time would mislead
                return moment.isoformat()
    return parse_date(text)
