"""Everything that content can be. What has no place here cannot reach any output."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

# The marks of a span, as bits.
BOLD = 1
ITALIC = 2
STRIKE = 4
SUPERSCRIPT = 8
SUBSCRIPT = 16
CODE = 32
MATH = 64
IMAGE = 128
NOTE = 256

EMPHASIS = BOLD | ITALIC | STRIKE
ATOMIC = MATH | IMAGE | NOTE

_STYLE_OF = itemgetter(1, 2)


class Span(NamedTuple):
    """Text in one style, with "\\n" for a line break.

    The text of a MATH span is TeX, of an IMAGE its description, of a NOTE the footnote's label.
    """

    text: str
    marks: int = 0
    link: str | None = None
    source: str = ""


def merge(spans: Iterable[Span]) -> list[Span]:
    """Join neighbours of one style. The writers count on that: escaping looks at one span."""
    merged: list[Span] = []
    for (marks, link), alike in groupby(spans, _STYLE_OF):
        if marks & ATOMIC:
            merged += alike
        else:
            merged.append(Span("".join([span.text for span in alike]), marks, link))
    return merged


class LooseAnchor(str):
    """The name of a box, or of a spot in a sentence. It can be looked up, but is not cited.

    Such names are mostly those of advertisements and page furniture, and change without the content.
    """

    __slots__ = ()


@dataclass(slots=True)
class Anchored:
    anchors: tuple[str, ...] = field(default=(), kw_only=True, compare=False, repr=False)
    """The page's own names for the place where this block begins, the best one first."""


@dataclass(slots=True)
class Paragraph(Anchored):
    spans: list[Span]


@dataclass(slots=True)
class Heading(Anchored):
    level: int
    spans: list[Span]


@dataclass(slots=True)
class Code(Anchored):
    text: str
    language: str = ""


@dataclass(slots=True)
class Formula(Anchored):
    tex: str


@dataclass(slots=True)
class Rule(Anchored):
    pass


@dataclass(slots=True)
class PageMarker:
    """Where a page of a PDF begins."""

    number: int
    carries_on: "tuple[Paragraph | Table, int] | None" = field(
        default=None, compare=False, repr=False
    )
    """An earlier block that runs on to this page, and how many characters or rows precede that."""
    label: str = field(default="", kw_only=True)
    """The number that is printed on the page, where it differs."""

    @property
    def name(self) -> str:
        return f"page {self.number}" + (f" (printed {self.label})" if self.label else "")


@dataclass(slots=True)
class Verbatim:
    """Text that every format shows as it is."""

    text: str


@dataclass(slots=True)
class Targets:
    """What the links of a Markdown document are resolved with."""

    base: str | None
    definitions: dict[str, dict[str, str]]
    is_parsed: bool = True
    """False if the document is too large to parse, so that every format shows its source."""


@dataclass(slots=True)
class Authored:
    """A block of a Markdown document, as its author wrote it. Other formats parse it on demand."""

    text: str
    targets: Targets
    gap: str = "\n\n"
    """The line ends and blank lines before it."""
    opening: str = ""
    closing: str = ""
    """What each piece needs around it if `text` is cut: fences, or a table's header."""
    is_content: bool = True
    """False for front matter and link definitions, which only the Markdown shows."""

    @property
    def source(self) -> str:
        return self.opening + self.text + self.closing


@dataclass(slots=True)
class AuthoredHeading(Heading):
    """A heading of a Markdown document, with the way that its author wrote it."""

    text: str
    gap: str


@dataclass(slots=True)
class Quote(Anchored):
    blocks: list["Block"]


@dataclass(slots=True)
class Item:
    number: int | None
    blocks: list["Block"]
    label: str = ""
    """In place of a number, one that Markdown cannot count: "b.", "(iv)", "2.1"."""
    row: "list[Cell] | None" = field(default=None, kw_only=True, compare=False, repr=False)
    """Its cells, if its list shows a table."""

    @property
    def marker(self) -> str:
        """What the text may cite the item by. Empty for a bullet."""
        return self.label if self.number is None else f"{self.number}."


@dataclass(slots=True)
class ItemList(Anchored):
    items: list[Item]
    head: "Table | None" = field(default=None, kw_only=True, compare=False, repr=False)
    """If it shows a table that a grid would garble: that table, without the rows of its items."""


@dataclass(slots=True)
class Entry:
    is_term: bool
    blocks: list["Block"]


@dataclass(slots=True)
class DefinitionList(Anchored):
    entries: list[Entry]


@dataclass(slots=True)
class Footnote(Anchored):
    label: str
    blocks: list["Block"]


class Cell(NamedTuple):
    spans: list[Span]
    repeated: bool = False
    """True where the cell only repeats a merged one, above it or to its left."""
    anchors: tuple[str, ...] = ()
    tables: "tuple[Table, ...]" = ()
    """For `page.tables`: those with a header that the cell shows as lines."""


@dataclass(slots=True)
class Table(Anchored):
    """A grid without spans. A row may stop short of the last column."""

    rows: list[list[Cell]]
    has_header: bool
    caption: str = field(default="", kw_only=True, compare=False)
    """For `page.tables`. The blocks above the table show it."""
    continues: bool = field(default=False, kw_only=True, compare=False)
    """For `page.tables`. Its rows belong to the table before it, which an earlier page began."""


Block = (
    Paragraph
    | Heading
    | Code
    | Formula
    | Rule
    | PageMarker
    | Verbatim
    | Authored
    | Quote
    | ItemList
    | DefinitionList
    | Footnote
    | Table
)


def table_of(block: Block) -> Table | None:
    """The table that the block is, or that it shows as a list."""
    if isinstance(block, ItemList) and block.head:
        return replace(block.head, rows=block.head.rows + [i.row for i in block.items if i.row])
    return block if isinstance(block, Table) else None


def trimmed(spans: list[Span]) -> list[Span]:
    """The same list, without white space at either end."""
    for index, strip in ((0, str.lstrip), (-1, str.rstrip)):
        while spans and not spans[index].marks & IMAGE:
            if text := strip(spans[index].text):
                spans[index] = spans[index]._replace(text=text)
                break
            del spans[index]
    return spans
