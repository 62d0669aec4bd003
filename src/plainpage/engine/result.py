"""What the engine answers to a request."""

import json
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from plainpage.model.document import Chunk, Link, Metadata, Omitted, Quote
from plainpage.model.errors import Error
from plainpage.page import Page

_LISTS = {"links": Link, "omitted": Omitted, "doubtful": Omitted, "chunks": Chunk}


def fields_of(value: Chunk | Link | Omitted | Quote) -> dict[str, object]:
    """For JSON. `dataclasses.asdict` copies every value, and a page may have thousands of links."""
    return {name: getattr(value, name) for name in value.__slots__}


class Trail(NamedTuple):
    """What a crawl needs of a page to go on: of all of it, whatever part was asked for."""

    final_url: str
    links: list[str]
    digest: str
    """Of the text; empty if there is none."""
    gist: str
    """Of the text without its numbers."""


class UnmatchedError(Error):
    """A page of a crawl lacks what was asked for, but its links may lead to pages that have it."""

    trail: Trail


class UnbuiltError(Error):
    """A page lacks what was asked for, but its scripts may yet bring it."""


@dataclass(frozen=True, kw_only=True)
class Result(Metadata):
    """A page's metadata and one written content. An extra that was not asked for is None."""

    content: str
    content_omitted: bool = False
    words: int
    reading_time_min: int
    source_bytes: int

    links: list[Link] | None = None
    html: str | None = None
    source: str | None = None
    omitted: list[Omitted] | None = None
    doubtful: list[Omitted] | None = None
    trail: Trail | None = None
    chunks: list[Chunk] | None = None
    quote: Quote | None = None

    first_page: int | None = None
    """Of a PDF or a deck: the one on which this content begins."""
    is_shell: bool = False
    has_placeholder: bool = False
    rendered: bool = False
    redirects: int = 0
    cached: bool = False
    page: Page | None = field(default=None, repr=False)
    """The same with its document tree, which does not leave the process that made it."""

    @property
    def needs_scripts(self) -> bool:
        return self.is_shell or self.has_placeholder

    def warning(self, *sentences: str) -> Self:
        """The same result with these warnings too."""
        warnings = [*self.warnings, *sentences]
        page = self.page and replace(self.page, warnings=warnings)
        quote = self.quote and replace(self.quote, warnings=[*self.quote.warnings, *sentences])
        return replace(self, warnings=warnings, page=page, quote=quote)

    def pack(self) -> bytes:
        """Jobs store this form, so `unpack` must go on reading what earlier releases packed."""
        values = {k: v for k, v in vars(self).items() if k not in ("content", "page")}
        return f"{json.dumps(values, default=fields_of)}\n{self.content}".encode(errors="replace")

    @classmethod
    def unpack(cls, packed: bytes, **changes: bool) -> Self:
        line, _, content = packed.partition(b"\n")
        values = json.loads(line) | changes
        for name, kind in _LISTS.items():
            if values.get(name):
                values[name] = [kind(**entry) for entry in values[name]]
        if values.get("trail"):
            values["trail"] = Trail(*values["trail"])
        if values.get("quote"):
            values["quote"] = Quote(**values["quote"])
        return cls(**values, content=content.decode())
