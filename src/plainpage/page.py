"""`Page`, the public face of a document."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Protocol, Self

from plainpage.model import tree
from plainpage.model.document import (
    CHUNK_SIZE,
    DATA_KINDS,
    Chunk,
    DataKind,
    Document,
    Link,
    Metadata,
    Omitted,
    Quote,
    metadata_of,
)
from plainpage.model.errors import PartNotice, codes_of
from plainpage.model.lazy import lazy
from plainpage.model.options import DEFAULT_MAX, Format, Options, one_of
from plainpage.model.writers.markdown import write_markdown
from plainpage.reading import Parts, excerpt

if TYPE_CHECKING:
    from plainpage.model.data import Item, Post, Product, Table
    from plainpage.reading.quotes.finder import Finder

# A notebook takes the text between two prices for a formula. The other branches skip what must stay.
_DOLLAR = re.compile(r"\\.|(`++)(?s:.*?)\1|<http\S*>|\$\$.+\$\$|\$(?!\s)[^$`\n]+(?<!\s)\$(?!\d)|\$")


@dataclass(frozen=True, kw_only=True)
class Page(Metadata):
    """A page's content and metadata. Each format is written when it is first asked for."""

    _document: Document = field(repr=False)
    screenshot: bytes | None = field(default=None, repr=False)
    """With that option, the image as a PNG file."""

    @classmethod
    def _of(cls, document: Document) -> Self:
        return cls(**metadata_of(document, with_length=False), _document=document)

    @property
    def markdown(self) -> str:
        """The content as GitHub Flavored Markdown."""
        return self._document.markdown

    @property
    def text(self) -> str:
        """The content as plain text, without link targets or images."""
        return self._document.text

    @property
    def html(self) -> str:
        """The content as allow-listed HTML: no scripts, styles or event handlers."""
        return self._document.html

    @property
    def jsonld(self) -> list[dict[str, Any]]:
        """The page's JSON-LD objects."""
        return self._document.jsonld

    @property
    def links(self) -> list[Link]:
        """Every link of the whole page, once each, in page order."""
        return self._document.links

    @property
    def omitted(self) -> list[Omitted]:
        """The sizeable parts that choosing left out, in page order."""
        return self._document.omitted

    @property
    def tables(self) -> "list[Table]":
        """The tables of the content or of the section, whole even if this is only a part."""
        return self._document.tables

    @property
    def product(self) -> "Product | None":
        """None unless the page sells one product."""
        return self._document.product

    @property
    def posts(self) -> "list[Post]":
        """The messages of a thread, in page order."""
        return self._document.posts

    @property
    def items(self) -> "list[Item]":
        """The entries of a listing, in page order."""
        return self._document.items

    def rows(self, kind: DataKind) -> list[dict[str, Any]]:
        """The tables, product, posts or items as a dictionary a row. A price is a `Decimal`."""
        from plainpage.model.rows import rows_of

        return list(rows_of(self._document, one_of("kind", kind, DATA_KINDS)))

    def to_csv(self, kind: DataKind) -> str:
        """The same as CSV, in which no cell is a formula. A blank line separates tables."""
        return self._write_rows(f"{one_of('kind', kind, DATA_KINDS)}.csv")

    def to_jsonl(self, kind: DataKind) -> str:
        """The same as a line of JSON for each row."""
        return self._write_rows(f"{one_of('kind', kind, DATA_KINDS)}.jsonl")

    def _write_rows(self, save_as: str, source: str | None = None, **how: bool) -> str:
        from plainpage.model.rows import write_rows

        return write_rows(self._document, save_as, source, **how)

    @property
    def words(self) -> int:
        """Of all the content, even if this is only a part of it."""
        return self._document.words

    @property
    def reading_time_min(self) -> int:
        """The minutes that it takes to read all the content."""
        return self._document.reading_time_min

    def read(
        self,
        *,
        focus: str | None = None,
        section: str | None = None,
        outline: bool = False,
        max: int | None = None,
        cursor: str | None = None,
        format: Format = "markdown",
    ) -> Self:
        """Pick another part by `focus`, `section`, `outline`, `max` or `cursor`, with no download.

        It asks the whole document, even if this page is only a part. With no arguments you get all
        of it.

        Args:
            focus: Only the passages that best match these words.
            section: One section by id, #fragment or heading, or an omitted part by id.
            outline: Only the headings, with ids and sizes.
            max: The most characters of content to give.
            cursor: Continue a part that was cut. Pass its `next_cursor`.
            format: The format that max counts.
        """
        options = Options.checked(
            focus=focus, section=section, outline=outline, max=max, cursor=cursor, format=format
        )
        # A cursor continues whatever this page was cut from, which may be a section or an outline.
        if options.cursor and self._parts.has(options.cursor):
            page = self._of(self._parts.at_cursor(options))
            vars(page)["_parts"] = self._parts
        else:
            page = self._of(excerpt(self._document.whole, options))
        lasting = [warning for warning in self.warnings if not isinstance(warning, PartNotice)]
        vars(page)["warnings"] = list(dict.fromkeys([*lasting, *page.warnings]))
        return page

    @lazy
    def _parts(self) -> Parts:
        return Parts(self._document.parent or self._document)

    def chunks(self, size: int = CHUNK_SIZE, length: Callable[[str], int] = len) -> list[Chunk]:
        """This page's Markdown, along its sections, in chunks whose `length(text)` is at most `size`."""
        from plainpage.reading.chunks import chunks_of

        chunks = chunks_of(self._document, size, length)
        if not self._series:
            return chunks
        from plainpage.reading.joining import rehomed

        return list(rehomed(chunks, [page._document for page in self._series]))

    def find_quote(self, text: str) -> Quote:
        """Check a quote against the page, including the parts that were left out of its content."""
        quotes = [page._finder.find(text) for page in (*self._series, self)]
        return min(quotes, key=lambda quote: ("exact", "near", "absent").index(quote.match))

    @lazy
    def _series(self) -> list[Self]:
        """Each of the pages that were joined, so that a link can lead to the right one."""
        whole = replace(self._document.whole, later=(), warnings=self.warnings)
        return [
            self._of(
                replace(whole, original=o, final_url=o.url, blocks=o.content(main=o.options.main))
            )
            for o in (self._document.originals if self._document.later else ())
        ]

    @lazy
    def _finder(self) -> "Finder":
        from plainpage.reading.quotes.finder import Finder

        return Finder(replace(self._document, warnings=self.warnings))

    def to_dict(self) -> dict[str, Any]:
        """The metadata, the three formats, `jsonld`, `links` and `omitted`, as plain JSON."""
        content = {name: getattr(self, name) for name in ("markdown", "text", "html", "jsonld")}
        links = [{"url": link.url, "text": link.text} for link in self.links]
        omitted = [asdict(part) for part in self.omitted]
        lists = {"links": links, "omitted": omitted, "warning_codes": codes_of(self.warnings)}
        return metadata_of(self) | content | lists

    def _repr_markdown_(self) -> str:
        """What a notebook shows: the warnings, and as much content as a reader will scroll."""
        page = self._document
        start = excerpt(page, Options(max=DEFAULT_MAX))
        notes: list[str] = [*self.warnings]
        if start.next_cursor:
            notes.append(f"Only the start of {len(page.markdown):,} characters is shown.")
        boxes = [tree.Quote([tree.Paragraph([tree.Span(note)])]) for note in notes]
        markdown = write_markdown([*boxes, *_inert(start.blocks)])
        return _DOLLAR.sub(lambda found: r"\$" if found[0] == "$" else found[0], markdown)

    def __getstate__(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self)}


class _Outcome(Protocol):
    @property
    def page(self) -> Page | None: ...


def to_csv(pages: Page | Iterable[Page | _Outcome | None], kind: DataKind) -> str:
    """The rows of many pages as one CSV, in which a table has a line for each cell.

    pages: A crawl, a batch, or any pages. A page that failed, or None, is passed over.
    kind: One of tables, product, posts and items.
    """
    from plainpage.model.rows import csv_header

    save_as = f"{one_of('kind', kind, DATA_KINDS)}.csv"
    given = [pages] if isinstance(pages, Page) else filter(None, pages)
    read = (one if isinstance(one, Page) else one.page for one in given)
    rows = (page._write_rows(save_as, is_one_of_many=True) for page in read if page)
    return "".join([csv_header(save_as), *rows])


def _inert(blocks: list[tree.Block]) -> Iterator[tree.Block]:
    """A notebook would run the HTML in a text or Markdown file, which we otherwise pass on as it is."""
    from plainpage.model.parsing import meaning_of

    for block in blocks:
        if isinstance(block, tree.Authored):
            yield from _inert(meaning_of(block))
        elif isinstance(block, tree.AuthoredHeading):
            yield tree.Heading(block.level, block.spans)
        else:
            yield tree.Code(block.text) if isinstance(block, tree.Verbatim) else block
