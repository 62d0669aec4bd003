"""A feed, whichever of the formats it came in."""

from dataclasses import dataclass, field
from typing import NamedTuple

MAX_ENTRIES = 20_000


class BrokenFeedError(Exception):
    """Its message says what is wrong, as a clause."""


class Text(NamedTuple):
    value: str = ""
    is_html: bool = False


@dataclass(slots=True)
class Entry:
    """Its addresses are as the feed wrote them."""

    title: Text
    link: str
    date: str
    author: str
    body: Text
    attachments: list[str]
    bases: list[str] = field(default_factory=list)
    """Each xml:base on the way from the feed to the body."""
    link_bases: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Feed:
    about: Entry
    """The feed's own title, home page, date, author and description."""
    entries: list[Entry]
    lang: str
    next_page: str


def check_count(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise BrokenFeedError(f"it has more than {MAX_ENTRIES:,} entries")
