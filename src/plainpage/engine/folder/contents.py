"""What a page's file holds: Markdown below YAML front matter, a line for each chunk, or one format."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple, Self

from plainpage.engine.folder.records import sha256
from plainpage.model import media
from plainpage.model.document import ROW_FORMATS, chunk_lines
from plainpage.model.words import as_json
from plainpage.page import Page
from plainpage.reading.sections import sections_of

SUFFIXES = {"markdown": ".md", "text": ".txt", "html": ".html", "json": ".json", "chunks": ".jsonl"}
SUFFIXES |= {name: f".{name}" for name in ROW_FORMATS}

_ABOUT = ("title", "description", "author", "published", "lang")
_FROM_THE_PAGE = ("url", "final_url", *_ABOUT, "words", "warnings")
_FIELDS = {*_FROM_THE_PAGE, "source_front_matter", "content_hash", "fetched_at", "anchors"}
_NOT_WORDS = re.compile(r"\]\([^\s)]*+|</?[a-z][^<>]*+>")


class Contents(NamedTuple):
    data: bytes
    edition: str
    """Equal for files that say the same, whenever and by whatever link they were fetched."""


def contents_of(page: Page, save_as: str, chunk_size: int | None, **more: str) -> Contents:
    """`more` is said beside the page's own fields."""
    if save_as == "markdown":
        file = PageFile.of(page, **more)
        return Contents(file.encode(), file.edition)
    more.pop("fetched_at", None)  # only front matter can say when, and yet keep its edition
    if chunk_size:
        text = chunk_lines(page.chunks(chunk_size), **more)
    elif save_as in ROW_FORMATS:
        text = page._write_rows(save_as, more.get("source"))
    elif save_as == "json":
        text = as_json({"success": True, **more, **page.to_dict()}, indent=2) + "\n"
    else:
        text = getattr(page, save_as) + "\n"
    data = text.encode(errors="replace")
    return Contents(data, sha256(data))


def words_in(data: bytes, suffix: str) -> str:
    """What a file says, without its metadata and the targets of its links."""
    text = data.decode(errors="replace")
    if suffix == ".md" and (file := PageFile.parse(data)):
        text = file.content
    elif suffix in (".json", ".jsonl"):
        with suppress(ValueError, KeyError, TypeError):
            records = text.split("\n")[:-1] if suffix == ".jsonl" else [text]
            text = "\n".join([json.loads(record)["text"] for record in records])
    return _NOT_WORDS.sub(" ", text)


class PageFile(NamedTuple):
    fields: dict[str, Any]
    content: str

    @classmethod
    def of(cls, page: Page, **more: str) -> Self:
        own, content = "", page.markdown
        if page.content_type == media.MARKDOWN:
            from plainpage.formats.markdown.front_matter import front_matter_of

            # A file can have only one front matter, so the page's own becomes a field of ours.
            own = front_matter_of(content)
            content = content[len(own) :].lstrip("\n")
        fields = {name: getattr(page, name) for name in _FROM_THE_PAGE}
        fields |= {"source_front_matter": own, "content_hash": sha256(content), **more}
        # Markdown loses a page's anchors. These cannot be told from their headings.
        sections = sections_of(page._document.blocks) if page.status_code else ()
        fields["anchors"] = {s.id: s.anchor for s in sections if s.anchor not in (None, s.id)}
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
        lines = [f"{name}: {as_json(value)}" for name, value in self.fields.items()]
        return "\n".join(["---", *lines, "---", "", self.content, ""]).encode(errors="replace")

    @property
    def shows_edits(self) -> bool:
        """A file of format 1 has no hash, so it may have edits that do not show."""
        stated = self.fields.get("content_hash")
        return bool(self.fields.keys() - _FIELDS) or stated not in (None, sha256(self.content))

    @property
    def edition(self) -> str:
        about = [self.fields.get(name) for name in (*_ABOUT, "source_front_matter")]
        return sha256(json.dumps(about, ensure_ascii=False) + self.content)
