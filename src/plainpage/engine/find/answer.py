"""What a question asks for, and its answer: the best passages that fit, each with its source."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from plainpage import formats
from plainpage.engine.crawl.plan import checked_question
from plainpage.formats.file import File
from plainpage.model import media
from plainpage.model.errors import Notice
from plainpage.model.options import MAX_CHARS, MIN_CHARS, Options, invalid, whole_number
from plainpage.model.tree import Heading, Span
from plainpage.model.writers.markdown import write_markdown

DEFAULT_CHARS = 4000
DEFAULT_PAGES = 40
MAX_PAGES = 500
CONTENT = Options(link_urls=False, images=False)
"""A passage has its own address, and more addresses would only take the room of its words."""
_MAX_SECONDS = 86_400
_MAX_NAME_CHARS = 80
_HOST = re.compile(
    r"(?i)(?![^/]*\.(?:md|txt|html?|pdf|docx)(?:#|$))(?:localhost\b|[\w-]+[.:]\w|\[)"
)


class Ask(NamedTuple):
    question: str
    max: int
    limit: int
    seconds: float | None

    @classmethod
    def checked(cls, question: object, max: object, limit: object, seconds: float | None) -> Self:
        if seconds is not None and not (
            type(seconds) in (int, float) and 0 < seconds <= _MAX_SECONDS
        ):
            raise invalid("timeout", f"must be over 0 and at most {_MAX_SECONDS:,} seconds")
        chars = whole_number("max", max, MIN_CHARS, MAX_CHARS)
        pages = whole_number("limit", limit, 1, MAX_PAGES)
        return cls(checked_question(question), chars, pages, seconds)


def folder_named(source: object) -> Path | None:
    """None if it is a URL. A bare host is one, unless a folder here has that name."""
    if not isinstance(source, str | os.PathLike) or not source:
        raise invalid("source", "must be a URL or a folder")
    is_url = isinstance(source, str) and (
        "://" in source or (is_host(source) and not os.path.lexists(source))
    )
    return None if is_url else Path(source).expanduser()


def is_host(text: str) -> bool:
    """Whether it begins as a URL without a scheme does. A mistyped `notes.md` is sent nowhere."""
    return bool(_HOST.match(text))


@dataclass(frozen=True, slots=True)
class Passage:
    """A part of a page that may answer the question."""

    text: str
    """Markdown, without images or the targets of links."""
    title: str
    """That of its page, or else the name of its file."""
    headings: list[str] = field(hash=False)
    """Those that it stands under, the outermost first."""
    url: str
    """The page's, with the nearest anchor or with `#page=N`. A local file has a `file:` URL."""

    @property
    def markdown(self) -> str:
        """The text, below a heading that names its source and links to it."""
        names = dict.fromkeys([self.title, *self.headings[-1:]])
        name = " > ".join(part[:_MAX_NAME_CHARS] for part in names)
        return f"{write_markdown([Heading(2, [Span(name, link=self.url)])])}\n\n{self.text}"


def html_of(passages: list[Passage]) -> list[str]:
    """Their Markdown may hold a stranger's HTML, so a server calls this in a converter."""
    return [formats.read(File(one.text, media.MARKDOWN), CONTENT).html for one in passages]


@dataclass(frozen=True, slots=True)
class Answer:
    """What `find` found."""

    passages: list[Passage]
    """The best first. There are none if nothing is relevant."""
    pages_searched: int
    """How many pages or files were searched."""
    pages_downloaded: int
    """How many pages were downloaded for this question, and not known from an earlier one."""
    has_more: bool
    """There are pages that were not searched, or that could not be read."""
    warnings: list[Notice]
    """What was left out, or could not be read."""

    @property
    def markdown(self) -> str:
        """The passages with their sources, and a line on what was searched. It fits within `max`."""
        searched = f"{self.pages_searched:,} page{'s' * (self.pages_searched != 1)}"
        more = "There are more." if self.has_more else "That is all of them."
        outcome = "Searched" if self.passages else "Nothing relevant was found in"
        parts = [passage.markdown for passage in self.passages]
        return "\n\n".join([*parts, f"[{outcome} {searched}. {more}]"])
