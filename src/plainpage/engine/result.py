"""What the engine answers to a request."""

import json
from base64 import b64decode
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from plainpage.engine.trail import Trail
from plainpage.model.document import Chunk, Link, Metadata, Omitted, Quote
from plainpage.model.download import Download, Version
from plainpage.model.errors import Error, Notice, codes_of, with_codes
from plainpage.page import Page

_LISTS = {"links": Link, "omitted": Omitted, "doubtful": Omitted, "chunks": Chunk}
_NOT_IN_JSON = ("age", "content", "page", "download", "rest", "whole")


def fields_of(value: Chunk | Link | Omitted | Quote) -> dict[str, object]:
    """For JSON. `dataclasses.asdict` copies every value, and a page may have thousands of links."""
    return {name: getattr(value, name) for name in value.__slots__}


class MissingPartError(Error):
    """The page was read, but lacks the part that was asked for."""

    needs_scripts = False
    """They may yet bring it."""
    download: Download | None = None


class UnmatchedError(MissingPartError):
    """A page of a crawl lacks what was asked for, but its links may lead to pages that have it."""

    trail: Trail


@dataclass(frozen=True, kw_only=True)
class Result(Metadata):
    """A page's metadata and one written content. An extra that was not asked for is None."""

    content: str
    content_omitted: bool = False
    words: int = 0
    reading_time_min: int = 0
    """Both are counted only for a server. Elsewhere `page` counts them if it is asked."""
    source_bytes: int = 0

    links: list[Link] | None = None
    html: str | None = None
    source: str | None = None
    omitted: list[Omitted] | None = None
    doubtful: list[Omitted] | None = None
    trail: Trail | None = None
    chunks: list[Chunk] | None = None
    quote: Quote | None = None
    data: dict[str, Any] | None = None
    """Plain JSON, by each kind of data that the request has among its extras."""
    extraction: dict[str, Any] | None = None
    frozen: str | None = None
    """For a server: the document that the content was written from, frozen and in Base64."""
    captures: Sequence[dict[str, str]] = field(default=(), repr=False)
    """Those of the download. A screenshot's `url` is a data URL, or a server's link."""

    first_page: int | None = None
    """Of a PDF or a deck: the one on which this content begins."""
    is_shell: bool = False
    has_placeholder: bool = False
    rendered: bool = False
    redirects: int = 0
    cached: bool = False
    age: float = 0
    """If it is from a server's cache: the seconds since its site was last asked."""
    page: Page | None = field(default=None, repr=False)
    """The same with its document tree. A server's converters do not send that back."""
    download: Download | None = field(default=None, repr=False)
    """What it was made of, unless the browser failed to complete that."""
    rest: bytes | None = field(default=None, repr=False)
    """The frozen document that `next_cursor` continues."""
    whole: bytes | None = field(default=None, repr=False)
    """For a server's cache: the frozen document, from which other parts can be picked."""

    @property
    def version(self) -> Version | None:
        """Pass it to a later `read` as `previous`."""
        return self.download.version if self.download else None

    @property
    def needs_scripts(self) -> bool:
        return self.is_shell or self.has_placeholder

    @property
    def screenshot(self) -> str | None:
        """The URL of the one that the option asked for."""
        return next((one["url"] for one in self.captures if one["step"] == "screenshot"), None)

    def captured(self, captures: Sequence[dict[str, str]]) -> Self:
        result = replace(self, captures=captures)
        if not (self.page and result.screenshot):
            return result
        image = b64decode(result.screenshot.partition(",")[2])
        return replace(result, page=replace(self.page, screenshot=image))

    def warning(self, *sentences: Notice) -> Self:
        """The same result with these warnings too."""
        if not sentences:
            return self
        warnings = [*self.warnings, *sentences]
        page = self.page and replace(self.page, warnings=warnings)
        quote = self.quote and replace(self.quote, warnings=[*self.quote.warnings, *sentences])
        return replace(self, warnings=warnings, page=page, quote=quote)

    def pack(self) -> bytes:
        """Jobs store this form, so `unpack` must go on reading what earlier releases packed."""
        values = {k: v for k, v in vars(self).items() if k not in _NOT_IN_JSON}
        values["warning_codes"] = codes_of(self.warnings)
        if self.quote:
            values["quote_codes"] = codes_of(self.quote.warnings)
        return f"{json.dumps(values, default=fields_of)}\n{self.content}".encode(errors="replace")

    @classmethod
    def unpack(cls, packed: bytes, **changes: float) -> Self:
        line, _, content = packed.partition(b"\n")
        values = json.loads(line) | changes
        for name, kind in _LISTS.items():
            if values.get(name):
                values[name] = [kind(**entry) for entry in values[name]]
        if values.get("trail"):
            values["trail"] = Trail(*values["trail"])
        values["warnings"] = with_codes(values["warnings"], values.pop("warning_codes", None))
        if quote := values.get("quote"):
            quote["warnings"] = with_codes(quote["warnings"], values.pop("quote_codes", None))
            values["quote"] = Quote(**quote)
        return cls(**values, content=content.decode())
