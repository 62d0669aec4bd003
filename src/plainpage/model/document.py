"""What was read from a page or a file: its tree of blocks, and its metadata."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal, Protocol, get_args

from plainpage.model.errors import Notice
from plainpage.model.lazy import lazy
from plainpage.model.options import (
    MAX_CHARS,
    MIN_CHUNK_CHARS,
    Options,
    invalid,
    one_of,
    whole_number,
)
from plainpage.model.tree import Block
from plainpage.model.urls import web_url, without_anchor
from plainpage.model.words import as_json, count_words, tidy
from plainpage.model.writers import WRITERS
from plainpage.model.writers.html import write_html
from plainpage.model.writers.markdown import write_markdown
from plainpage.model.writers.text import write_text

if TYPE_CHECKING:
    from plainpage.model.data import Item, Post, Product, Table

OMITTED_PREFIX = "omitted:"
"""No heading's id has a colon."""
CHUNK_SIZE = 2000
DataKind = Literal["tables", "product", "posts", "items"]
"""Each is an attribute of a page."""
RowFormat = Literal[
    "tables.csv",
    "tables.jsonl",
    "product.csv",
    "product.jsonl",
    "posts.csv",
    "posts.jsonl",
    "items.csv",
    "items.jsonl",
]
SaveAs = Literal["markdown", "text", "html", "json", "chunks", RowFormat]
DATA_KINDS, ROW_FORMATS = get_args(DataKind), get_args(RowFormat)
_WORDS_A_MINUTE = 238
_PREVIEW_CHARS = 100


@dataclass(frozen=True, slots=True)
class Link:
    """An absolute http(s) URL that a page links to, and the words of the link."""

    url: str
    text: str


@dataclass(frozen=True, slots=True)
class Omitted:
    """A part of the page that is not in its content. `section=id` reads it."""

    id: str
    chars: int
    preview: str
    """Its first words, as plain text."""


@dataclass(frozen=True, slots=True)
class Chunk:
    """A part of the content to embed or index, and where it is from."""

    id: str
    """32 hexadecimal digits, which stay the same while the other three fields do."""
    text: str
    """Markdown."""
    headings: list[str] = field(hash=False)
    """Those that it begins under, as plain text, the outermost first."""
    url: str | None
    """The page's, with the fragment of the nearest anchor, or with `#page=N`."""


def chunk_lines(chunks: Sequence[Chunk], **more: str) -> str:
    """A line of JSON for each."""
    return "".join([as_json(asdict(chunk) | more) + "\n" for chunk in chunks])


def size_of_chunks(save_as: str, given: int | None) -> int | None:
    """None unless chunks are wanted."""
    if one_of("save_as", save_as, get_args(SaveAs)) == "chunks":
        return whole_number("chunk_size", given or CHUNK_SIZE, MIN_CHUNK_CHARS, MAX_CHARS)
    if given:
        raise invalid("chunk_size", "is only for the format chunks")
    return None


@dataclass(frozen=True, slots=True)
class Quote:
    """Whether a page says what it was quoted as saying, and where."""

    match: Literal["exact", "near", "absent"]
    """`exact`, `near` or `absent`."""
    text: str
    """The passage in the page's own words. Empty if the quote is absent."""
    headings: list[str] = field(hash=False)
    """Those that the passage stands under, the outermost first."""
    url: str | None
    """A link that scrolls to the passage, or opens its page of a PDF."""
    warnings: list[Notice] = field(hash=False)
    """About the passage, and then the page's own."""


def describe_omitted(name: str, blocks: list[Block], format_name: str) -> Omitted:
    text = tidy(write_text(blocks, " ").removeprefix("- "))
    if len(text) > _PREVIEW_CHARS:
        last_space = text.rfind(" ", _PREVIEW_CHARS // 2, _PREVIEW_CHARS + 1)
        text = text[: last_space if last_space > 0 else _PREVIEW_CHARS]
    return Omitted(name, len(WRITERS[format_name](blocks)), text)


@dataclass(frozen=True, slots=True)
class Anchors:
    """A page's links as it wrote them. Few callers want them, so they are resolved late."""

    base: str | None = None
    hrefs: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)

    def resolve(self) -> list[Link]:
        urls: dict[str, str | None] = {}
        texts: dict[str, str] = {}
        for href, text in zip(self.hrefs, self.texts, strict=True):
            # "#/" leads to an app's home page, where any other fragment alone leads nowhere.
            if (href := href if href == "#/" else without_anchor(href)) not in urls:
                urls[href] = (url := web_url(self.base, href)) and without_anchor(url)
            if (url := urls[href]) and not texts.get(url):
                texts[url] = tidy(text)
        return [Link(url, text) for url, text in texts.items()]


class Original(Protocol):
    """The HTML of a document, from which its data and what was left out can still be read."""

    options: Options
    url: str | None

    def source(self) -> str: ...

    def product(self) -> "Product | None": ...

    def posts(self) -> "list[Post]": ...

    def items(self) -> "list[Item]": ...

    def omitted(self) -> dict[str, list[Block]]: ...

    def content(self, *, main: bool) -> list[Block]: ...


@dataclass(frozen=True, kw_only=True)
class Metadata:
    """The fields of a page that are small."""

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
    """The address that the page names as its own."""
    author: str | None = None
    published: str | None = None
    warnings: list[Notice] = field(default_factory=list)
    truncated: bool = False
    total_chars: int | None = None
    """The length before cutting, when a reading option was given."""
    next_cursor: str | None = None
    next_url: str | None = None
    """The next page of the same article, thread or listing."""


@dataclass(frozen=True, kw_only=True)
class Document(Metadata):
    """A page's content and metadata. Each format is written when it is first asked for."""

    jsonld: list[dict[str, Any]] = field(default_factory=list, repr=False)
    name: str | None = None
    """Of a local file: its path within the input."""
    is_shell: bool = field(default=False, repr=False)
    """Its content is built by scripts that did not run."""
    first_page: int | None = field(default=None, repr=False)
    """The page of a PDF to cite a part by: where it begins, or where its best passage is."""
    has_placeholder: bool = field(default=False, repr=False)
    """A part of its main content is still to be brought by scripts."""
    earlier_headings: Sequence[Block] = field(default=(), repr=False, compare=False)
    """Of a part: the page's headings before it."""
    parent: "Document | None" = field(default=None, repr=False, compare=False)
    """Of a part: the document or section that it was taken from."""
    blocks: list[Block] = field(repr=False)
    anchors: Anchors = field(default_factory=Anchors, repr=False)
    original: Original | None = field(default=None, repr=False, compare=False)
    later: tuple[Original, ...] = field(default=(), repr=False, compare=False)
    """Of the pages that were joined to the first."""
    doubtful: tuple[Omitted, ...] = field(default=(), repr=False, compare=False)
    """The omitted parts that may be content, if the page was read with `doubts`."""

    @lazy
    def markdown(self) -> str:
        return write_markdown(self.blocks)

    @lazy
    def text(self) -> str:
        return write_text(self.blocks)

    @lazy
    def html(self) -> str:
        """The content as allow-listed HTML: no scripts, styles or event handlers."""
        return write_html(self.blocks)

    @lazy
    def links(self) -> list[Link]:
        """Every link of the whole page, once each, in page order."""
        return self.anchors.resolve()

    @lazy
    def omitted(self) -> list[Omitted]:
        """The sizeable parts that choosing left out, in page order."""
        if self.original is None:
            return []
        format_name = self.original.options.format
        return [describe_omitted(*part, format_name) for part in self.original.omitted().items()]

    @lazy
    def tables(self) -> "list[Table]":
        """Those of all the content or of its section, so that `max` and `focus` cut none."""
        from plainpage.model.data import tables_in

        if self.parent and self.total_chars is not None:
            return self.parent.tables
        return tables_in(self.blocks, self.content_type)

    @lazy
    def product(self) -> "Product | None":
        return self.original.product() if self.original else None

    @lazy
    def posts(self) -> "list[Post]":
        return _unrepeated([page.posts() for page in self.originals], "author", "date", "text")

    @lazy
    def items(self) -> "list[Item]":
        return _unrepeated([page.items() for page in self.originals], "title", "url", "price")

    @property
    def images(self) -> list[str]:
        """The URL of every picture of the whole page, once each."""
        from plainpage.model.data import images_in

        blocks = [block for page in self.originals for block in page.content(main=False)]
        urls = [*images_in(blocks or self.whole.blocks), self.image]
        return list(dict.fromkeys(filter(None, urls)))

    @property
    def originals(self) -> tuple[Original, ...]:
        return (self.original, *self.later) if self.original else ()

    @lazy
    def words(self) -> int:
        """Of all the content, even if this is only a part of it."""
        return self.parent.words if self.parent else count_words(self.text)

    @property
    def whole(self) -> "Document":
        return self.parent.whole if self.parent else self

    def __getstate__(self) -> dict[str, Any]:
        """Without the written formats, which are large and can be made again."""
        return {name: value for name, value in vars(self).items() if name in _STORED}

    @property
    def reading_time_min(self) -> int:
        return math.ceil(self.words / _WORDS_A_MINUTE)


def _unrepeated(pages: list[list[Any]], *names: str) -> list[Any]:
    """Without the entries that are like one of an earlier page in these fields."""
    key, entries, earlier = attrgetter(*names), [], set[Any]()
    for page in pages:
        entries += [entry for entry in page if key(entry) not in earlier]
        earlier.update(map(key, page))
    return entries


_STORED = {*(item.name for item in fields(Document)), "words"}
_METADATA = [item.name for item in fields(Metadata)]


def metadata_of(page: Metadata, *, with_length: bool = True) -> dict[str, Any]:
    """The length of the content is what a Document counts and a Result states."""
    names = _METADATA + ["words", "reading_time_min"] * with_length
    return {name: getattr(page, name) for name in names}
