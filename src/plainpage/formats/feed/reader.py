"""A feed as a Document: its title, then a heading, a line of facts and the text for each entry."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime

import turbohtml

from plainpage.formats.bases import BASE_TOO_LONG, is_affordable
from plainpage.formats.feed.json_feed import parse_json_feed
from plainpage.formats.feed.model import BrokenFeedError, Entry, Feed, Text
from plainpage.formats.feed.nesting import demote_headings, prefix_notes
from plainpage.formats.feed.xml_feeds import parse_xml_feed
from plainpage.formats.file import Extent, File
from plainpage.formats.html.content import read_content
from plainpage.formats.html.continuation import link_to
from plainpage.formats.html.fields.dates import parse_date
from plainpage.formats.html.scan import scan_page
from plainpage.formats.text import clean_text, source_blocks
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
    warnings, parse = [], parse_json_feed if media_type == media.JSON_FEED else parse_xml_feed
    try:
        feed = parse(clean_text(file))
    except BrokenFeedError as problem:
        feed = None
        if options.main:
            message = f"This is the feed's source and not its entries, because {problem}."
            warnings.append(Notice("SHOWN_AS_SOURCE", message))
    if feed is None:
        return file.document(
            file.sniffed, warnings=warnings, blocks=source_blocks(file, file.sniffed)
        )
    writer = _Writer(file, options)
    page = writer.page(feed, media_type)
    if options.main:
        return page
    source = source_blocks(file, file.sniffed)
    return replace(page, content_type=file.sniffed, warnings=[], blocks=source)


class _Writer:
    def __init__(self, file: File, options: Options) -> None:
        self._file = file
        self._url = file.final_url
        self._options = replace(options, main=False)
        self._most_links = sum(map(file.text.count, ("href", "src", "link", "url")))
        self._links = Anchors()
        self._warnings: dict[Notice, None] = {}
        self._entries_with_notes = 0

    def page(self, feed: Feed, media_type: str) -> Document:
        about = feed.about
        title = _line(about.title)
        home = self._link(about.link, about.link_bases, title)
        # A saved feed has no address, but it names its site.
        self._url = self._file.final_url or home
        description = self._body(about, None)
        blocks: list[Block] = [Heading(1, [Span(title)])] if title else []
        blocks += description
        for entry in feed.entries:
            blocks += self._entry(entry)
        if not feed.entries:
            self._warnings[Notice("NO_TEXT", "The feed has no entries.")] = None
        if next_page := self._link(feed.next_page, about.link_bases, "Next page"):
            message = f"The content continues on the next page: {next_page}"
            self._warnings[Notice("NEXT_PAGE", message)] = None
            blocks += [link_to(next_page)] if self._options.link_urls else []
        return self._file.document(
            media_type,
            title=title or None,
            description=tidy(write_text(description)) or None,
            lang=tidy(feed.lang) or None,
            author=tidy(about.author) or None,
            published=_date(about.date),
            warnings=list(self._warnings),
            blocks=blocks,
            anchors=self._links,
        )

    def _entry(self, entry: Entry) -> Iterator[Block]:
        title = _line(entry.title)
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
        if not entry.body.is_html:
            return _paragraphs(entry.body.value)
        # Without xml:base, the text was written for the entry's own page.
        base = self._base(entry.bases or ([link] if link else []))
        source = scan_page(f"<body>{entry.body.value}", base, self._options)
        for found in source.anchors.resolve():
            self._remember(found.url, found.text)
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
            self._remember(url, words)
        return url

    def _remember(self, url: str, words: str) -> None:
        self._links.hrefs.append(url)
        self._links.texts.append(words)


def _line(text: Text) -> str:
    return tidy(turbohtml.parse_fragment(text.value).text if text.is_html else text.value)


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
