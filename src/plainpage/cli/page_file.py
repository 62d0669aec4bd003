"""The text of a page's file: YAML front matter and then the Markdown, or a line for each chunk."""

import json
from typing import Any, NamedTuple, Self

from plainpage.cli.output import chunk_lines
from plainpage.cli.saving import sha256
from plainpage.model import media
from plainpage.model.document import Chunk, Metadata

_ABOUT = ("title", "description", "author", "published", "lang")
_FROM_THE_PAGE = ("url", "final_url", *_ABOUT, "words", "warnings")
_FIELDS = {*_FROM_THE_PAGE, "source_front_matter", "content_hash", "fetched_at"}


class PageFile(NamedTuple):
    fields: dict[str, Any]
    content: str

    @classmethod
    def of(cls, page: Metadata, content: str, **more_fields: str) -> Self:
        own = ""
        if page.content_type == media.MARKDOWN:
            from plainpage.formats.markdown.front_matter import front_matter_of

            # A file can have only one front matter, so the page's own becomes a field of ours.
            own = front_matter_of(content)
            content = content[len(own) :].lstrip("\n")
        fields = {name: getattr(page, name) for name in _FROM_THE_PAGE} | {
            "source_front_matter": own,
            "content_hash": sha256(content),
            **more_fields,
        }
        return cls({name: value for name, value in fields.items() if value}, content)

    @classmethod
    def parse(cls, data: bytes) -> Self | None:
        """None unless it has the form that we write."""
        head, rule, content = data.decode(errors="replace").partition("\n---\n\n")
        if not (rule and head.startswith("---\n")):
            return None
        lines = [line.partition(": ") for line in head.split("\n")[1:]]
        try:
            fields = {name: json.loads(value) for name, _, value in lines}
        except (ValueError, RecursionError):
            return None
        return cls(fields, content.removesuffix("\n"))

    def encode(self) -> bytes:
        # A JSON string is valid YAML, and cannot break out of its line.
        lines = [f"{k}: {json.dumps(v, ensure_ascii=False)}" for k, v in self.fields.items()]
        return "\n".join(["---", *lines, "---", "", self.content, ""]).encode(errors="replace")

    @property
    def shows_edits(self) -> bool:
        """The first release wrote no hash, so its files may have edits that do not show."""
        stated = self.fields.get("content_hash")
        return bool(self.fields.keys() - _FIELDS) or stated not in (None, sha256(self.content))

    @property
    def edition(self) -> str:
        """Equal for files that say the same, whenever and by whatever link they were fetched."""
        about = [self.fields.get(name) for name in (*_ABOUT, "source_front_matter")]
        return sha256(json.dumps(about, ensure_ascii=False) + self.content)


class ChunksFile(NamedTuple):
    chunks: list[Chunk]

    def encode(self) -> bytes:
        return chunk_lines(self.chunks).encode(errors="replace")

    @property
    def edition(self) -> str:
        return sha256(self.encode())
