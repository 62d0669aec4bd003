"""What the server asks of a converter process, and what it gets back."""

import json
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from plainpage.options import Options
from plainpage.page import Download

Extra = Literal["links", "html", "source", "fingerprint", "omitted", "doubtful"]


@dataclass(frozen=True, slots=True)
class Wanted:
    options: Options
    content: Literal["page", "none", "source", "jsonld"] = "page"
    extras: tuple[Extra, ...] = ()
    omit_content: bool = False
    """Only the extras are wanted."""


class Upload(NamedTuple):
    body: bytes
    content_type: str | None
    url: str | None
    max_bytes: int


class Frozen(NamedTuple):
    """The version that a cursor continues."""

    page: bytes
    url: str | None


class Task(NamedTuple):
    subject: Download | Upload | Frozen
    wanted: Wanted
    earlier: bytes | None = None
    """`Done.whole`, from an earlier task on the same download."""


class Done(NamedTuple):
    packed: bytes
    """A `Reading`, ready for the cache."""
    rest: bytes | None
    whole: bytes | None
    """A PDF's whole page: slow to read, and the same whatever the options."""


@dataclass(slots=True)
class Reading:
    """A page as the service hands it on: the fields of `Page`, the extras, and one content."""

    fields: dict[str, Any]
    content: str
    cached: bool = False

    def pack(self) -> bytes:
        return f"{json.dumps(self.fields)}\n{self.content}".encode(errors="replace")

    @classmethod
    def unpack(cls, packed: bytes, *, cached: bool = False) -> "Reading":
        fields, _, content = packed.partition(b"\n")
        return cls(json.loads(fields), content.decode(), cached)
