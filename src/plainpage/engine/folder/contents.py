"""A page's file: its path, and Markdown below YAML front matter, its chunks, or one format."""

import json
import os
import re
import unicodedata
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

from plainpage.engine.folder.records import sha256
from plainpage.model import media
from plainpage.model.document import ROW_FORMATS, chunk_lines
from plainpage.model.urls import parse_target
from plainpage.model.words import as_json
from plainpage.page import Page
from plainpage.reading.sections import sections_of

SUFFIXES = {"markdown": ".md", "text": ".txt", "html": ".html", "json": ".json", "chunks": ".jsonl"}
SUFFIXES |= {name: f".{name}" for name in ROW_FORMATS}

_ABOUT = ("title", "description", "author", "published", "lang")
_FROM_THE_PAGE = ("url", "final_url", *_ABOUT, "words", "warnings")
_FIELDS = {*_FROM_THE_PAGE, "source_front_matter", "content_hash", "fetched_at", "anchors"}
_NOT_WORDS = re.compile(r"\]\([^\s)]*+|</?[a-z][^<>]*+>")
_UNSAFE = re.compile(r"[^\w.,=+@-]+")
_PAGE_SUFFIX = re.compile(r"\.(?:x?html?|php|aspx?|md)$", re.I)
_ROUTE_MARK = re.compile(r"(?:/index\.html?|/)?#!?/?")
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.I)
_QUOTED_OR_LINE_END = re.compile(rb'("[^"]*")|\n')
_MAX_NAME_BYTES = 100
_MAX_FOLDERS = 12
_MAX_STEM_BYTES = 200


def stem_of(url: str, site: str | None = None) -> str:
    """Mirrors the URL's path. Pages that are not of `site` go below their host's name."""
    target = parse_target(url)
    path, _, query = _ROUTE_MARK.sub("/", target.path).partition("?")
    *folders, name = [unquote(segment) for segment in path.split("/")[1:]]
    if site is None:
        folders.insert(0, target.host + (f"_{target.port}" if target.port not in (80, 443) else ""))
    elif target.host.removeprefix("www.") != parse_target(site).host.removeprefix("www."):
        folders.insert(0, target.host)
    stem = _safe(_PAGE_SUFFIX.sub("", name) or "index")
    stem += f"-{_safe(unquote(query))}" if query else ""
    safe = [re.sub(r"(?i)\.md$", "_md", _safe(part)) for part in folders if part]
    return "/".join([*safe[:_MAX_FOLDERS], stem])


def possible_paths(stem: str, suffix: str, key: str, ending: str = "") -> Iterator[str]:
    """The best first. Several pages may want one name, and a file of the user's may have it.

    `ending` is the suffix of the input's own name, and `key` tells the input from all others.
    """
    *folders, name = stem.split("/")
    # No folder ends as a page does, so none can clash with one.
    folders = [f"{part}_" if part.lower().endswith(suffix) else part for part in folders]
    name = os.fsencode(name)[:_MAX_STEM_BYTES].decode(errors="ignore") or "_"
    stem = "/".join([*folders, name])
    yield stem + suffix
    if ending:
        yield stem + ending[:10] + suffix
    for attempt in count():
        mark = sha256(f"{key}{attempt or ''}")[:8]
        yield f"{stem}-{mark}{suffix}"


def folded(path: str) -> str:
    """Equal for paths that some file system takes for the same."""
    return unicodedata.normalize("NFC", path.casefold())


def _safe(name: str) -> str:
    """One ordinary file name: no separator, no leading dot, no device, not too long."""
    cut = _UNSAFE.sub("_", name).encode()[:_MAX_NAME_BYTES]
    name = cut.decode(errors="ignore").strip(".") or "_"
    return f"_{name}" if _WINDOWS_DEVICE.match(name) or name[0] == "-" else name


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
    data = as_written(text.encode(errors="replace"), SUFFIXES[save_as])
    return Contents(data, sha256(data))


def as_written(data: bytes, name: str) -> bytes:
    """A file without what git or an editor changes unasked: its line ends and a byte-order mark."""
    data = data.removeprefix(BOM_UTF8)
    if name.endswith(".csv"):  # its rows end in CRLF, and the lines within a cell do not
        lines = data.replace(b"\r\n", b"\n")
        return _QUOTED_OR_LINE_END.sub(lambda found: found[1] or b"\r\n", lines)
    is_converted = data.endswith(b"\r\n", 0, data.find(b"\n") + 1)
    return data.replace(b"\r\n", b"\n") if is_converted else data


def words_in(data: bytes) -> str:
    """What a file says, without its metadata and the targets of its links."""
    if file := PageFile.parse(data):
        return _NOT_WORDS.sub(" ", file.content)
    text = data.decode(errors="replace")
    with suppress(ValueError, KeyError, TypeError, RecursionError):  # unless it is our JSON
        records = text.split("\n")[:-1] if text.startswith('{"') else [text]
        text = "\n".join([json.loads(record)["text"] for record in records])
    return _NOT_WORDS.sub(" ", text)


class PageFile(NamedTuple):
    fields: dict[str, Any]
    content: str

    @classmethod
    def of(cls, page: Page, **more: str) -> Self:
        own, content = "", page.markdown
        if page.content_type == media.MARKDOWN:
            from plainpage.formats.front_matter import front_matter_of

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
        text = as_written(data, ".md").decode(errors="replace")
        head, rule, content = text.partition("\n---\n\n")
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
    def differs_from_hash(self) -> bool:
        """A file of format 1 has no hash, so it may have edits that do not show."""
        return self.fields.get("content_hash") not in (None, sha256(self.content))

    @property
    def shows_edits(self) -> bool:
        return bool(self.fields.keys() - _FIELDS) or self.differs_from_hash

    @property
    def edition(self) -> str:
        about = [self.fields.get(name) for name in (*_ABOUT, "source_front_matter")]
        return sha256(json.dumps(about, ensure_ascii=False) + self.content)
