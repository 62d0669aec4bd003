"""What was downloaded, and what was read from it."""

import math
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from plainpage.document.html import write_html
from plainpage.document.markdown import write_markdown
from plainpage.document.model import Block
from plainpage.document.text import write_text
from plainpage.document.words import count_words, tidy
from plainpage.urls import web_url

_WORDS_A_MINUTE = 238


@dataclass(frozen=True, slots=True)
class Download:
    url: str
    final_url: str
    status_code: int
    content_type: str | None
    body: bytes


@dataclass(frozen=True, slots=True)
class Link:
    """An absolute http(s) URL that a page links to, and the words of the link."""

    url: str
    text: str


@dataclass(frozen=True, slots=True)
class Anchors:
    """A page's links as it wrote them. Few callers want them, so they are resolved late."""

    base: str | None = None
    written: list[tuple[str, str]] = field(default_factory=list)

    def resolve(self) -> list[Link]:
        texts: dict[str, str] = {}
        for href, text in self.written:
            url = None if href.startswith("#") else web_url(self.base, href)
            if url and not texts.get(url := url.partition("#")[0]):
                texts[url] = tidy(text)
        return [Link(url, text) for url, text in texts.items()]


@dataclass(frozen=True, kw_only=True)
class Page:
    """A page's content and metadata. Each format is written when it is first asked for."""

    url: str | None = None
    final_url: str | None = None
    status_code: int | None = None
    content_type: str
    title: str | None = None
    description: str | None = None
    lang: str | None = None
    site_name: str | None = None
    image: str | None = None
    canonical: str | None = None
    author: str | None = None
    published: str | None = None
    jsonld: list[dict[str, Any]] = field(default_factory=list, repr=False)
    warnings: list[str] = field(default_factory=list)
    _blocks: list[Block] = field(repr=False)
    _anchors: Anchors = field(default_factory=Anchors, repr=False)

    @cached_property
    def markdown(self) -> str:
        return write_markdown(self._blocks)

    @cached_property
    def text(self) -> str:
        return write_text(self._blocks)

    @cached_property
    def html(self) -> str:
        """The content as allow-listed HTML: no scripts, styles or event handlers."""
        return write_html(self._blocks)

    @cached_property
    def links(self) -> list[Link]:
        """Every link of the whole page, once each, in page order."""
        return self._anchors.resolve()

    @cached_property
    def words(self) -> int:
        return count_words(self.text)

    @property
    def reading_time_min(self) -> int:
        return math.ceil(self.words / _WORDS_A_MINUTE)

    def to_dict(self) -> dict[str, Any]:
        """Every public field, as values that JSON can hold."""
        stored = [item.name for item in fields(self) if not item.name.startswith("_")]
        names = [*stored, "words", "reading_time_min", "markdown", "text", "html"]
        values = {name: getattr(self, name) for name in names}
        return values | {"links": [{"url": link.url, "text": link.text} for link in self.links]}
