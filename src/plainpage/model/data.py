"""What a page states as data: its tables, its product, its posts and the items of its listing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from plainpage.model import media, tree
from plainpage.model.building import walk
from plainpage.model.words import tidy
from plainpage.model.writers.text import span_text, write_text

_CAPTION = re.compile(
    r"(?:tab(?:le|leau|elle|ella|ela|la|el|\.)|таблица|[表표])\s*(?:[A-Z]?[\d.-]*\d|[IVX]+)"
    r"(?:\s*[:.：–—-]|$|\s+(?-i:[^a-z]))",
    re.I,
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Table:
    """A table as plain text. `pandas.DataFrame(table.rows, columns=table.header)` makes a frame."""

    caption: str | None
    """The table's own title, if it has one."""
    heading: str | None
    """The nearest heading above it."""
    header: list[str] | None = field(hash=False)
    """The names of the columns, or None if the table has none."""
    rows: list[list[str]] = field(hash=False)
    """All of one length. A merged cell is repeated in each place that it covers."""
    sheet: str | None
    """In a workbook, the name of its sheet."""
    page: int | None
    """In a PDF or a deck, the page or slide on which it begins."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Variant:
    """One size, colour or other form in which a product is offered."""

    name: str | None = None
    """What the page calls it."""
    sku: str | None = None
    """The shop's own number for it."""
    price: Decimal | None = None
    """What it costs now. Of a range, the lower end."""
    currency: str | None = None
    """The ISO 4217 code, such as `EUR`."""
    in_stock: bool | None = None
    """Whether it can be had now."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Product(Variant):
    """The one product that a page sells. What the page does not make clear is None."""

    earlier_price: Decimal | None = None
    """The higher price that the page strikes through, or gives as the former or list price."""
    availability: str | None = None
    """In words, such as `In stock` or `On pre-order`."""
    brand: str | None = None
    """Who makes it."""
    variants: tuple[Variant, ...] = ()
    """Its forms, if the page's data has several."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Post:
    """One message of a thread."""

    author: str | None
    """The name of who wrote it."""
    author_url: str | None
    """The link to their profile."""
    date: str | None
    """As the page shows it, which may be `2 days ago`."""
    published: str | None
    """The date in ISO 8601, unless the page leaves it open to doubt."""
    url: str | None
    """The link to the post itself."""
    text: str
    """Plain text, with what it quotes."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    """One entry of a listing, such as a product, an article or a job."""

    title: str
    """Its heading, or else the words of its main link."""
    url: str | None
    """Where it leads."""
    price: Decimal | None
    """What it costs now, if it makes that clear. Of a range, the lower end."""
    currency: str | None
    """The ISO 4217 code, if the page makes it clear."""
    image: str | None
    """The URL of its picture."""
    text: str
    """All else that it says, as plain text."""


def tables_in(blocks: list[tree.Block], media_type: str) -> list[Table]:
    flat, tables = list(_flat(blocks)), list[Table]()
    is_workbook = "spreadsheet" in media_type or "excel" in media_type
    # A PDF of one page has no marker.
    heading, page, captions = None, 1 if media_type == media.PDF else None, set[int]()
    latest: dict[tuple[str, ...] | int, Table] = {}
    for at, block in enumerate(flat):
        if isinstance(block, tree.Heading):
            heading = tidy(span_text(block.spans))
        elif isinstance(block, tree.PageMarker):
            page = block.number
        elif grid := tree.table_of(block):
            width = max(map(len, grid.rows), default=0)
            rows = [[*map(_cell, row), *[""] * (width - len(row))] for row in grid.rows]
            header = [*map(tidy, rows.pop(0))] if grid.has_header else None
            if grid.continues and (begun := latest.get(columns_of(grid))):
                begun.rows.extend(rows)
                continue
            # Documents number their tables in a paragraph above or below, which only one may claim.
            free = (i for i in _beside(flat, at, header or []) if i not in captions)
            beside = [i for i in free if _is_caption(flat, i)][:1]
            captions.update(beside)
            latest[columns_of(grid)] = latest[width] = table = Table(
                caption=grid.caption or tidy(write_text([flat[i] for i in beside])) or None,
                heading=heading,
                header=header,
                rows=rows,
                sheet=heading if is_workbook else None,
                page=page,
            )
            tables.append(table)
    return tables


def columns_of(table: tree.Table) -> tuple[str, ...] | int:
    """Their names, or else their number."""
    width = max(map(len, table.rows), default=0)
    if not table.has_header:
        return width
    return (*(tidy(_cell(cell)) for cell in table.rows[0]), *[""] * (width - len(table.rows[0])))


def _beside(flat: list[tree.Block], at: int, names: list[str]) -> tuple[int, int]:
    """Where the blocks above and below a table are. Above a list may stand its columns' names."""
    above = at - 1
    while above > 0 and isinstance(flat[at], tree.ItemList):
        if tidy(write_text([flat[above]])) not in names:
            break
        above -= 1
    return above, at + len([*_flat([flat[at]])])


def images_in(blocks: list[tree.Block]) -> Iterator[str]:
    for spans in spans_in(list(_flat(blocks))):
        yield from (span.source for span in spans if span.marks & tree.IMAGE and span.source)


def spans_in(flat: list[tree.Block]) -> Iterator[list[tree.Span]]:
    """Those of each of these blocks, and of a table's cells."""
    for block in flat:
        if isinstance(block, tree.Table):
            yield from (cell.spans for row in block.rows for cell in row)
        elif isinstance(block, tree.Paragraph | tree.Heading):
            yield block.spans


def _flat(blocks: list[tree.Block]) -> Iterator[tree.Block]:
    for block in walk(blocks):
        if isinstance(block, tree.Authored):
            from plainpage.model.parsing import meaning_of

            yield from walk(meaning_of(block))
        else:
            yield block
        if isinstance(block, tree.Table):
            yield from _flat([it for row in block.rows for cell in row for it in cell.tables])


def _is_caption(blocks: list[tree.Block], at: int) -> bool:
    block = blocks[at] if 0 <= at < len(blocks) else None
    is_line = isinstance(block, tree.Paragraph | tree.Heading)
    return is_line and bool(_CAPTION.match(write_text(blocks[at : at + 1])))


def _cell(cell: tree.Cell) -> str:
    """A picture may be all that a cell says."""
    return span_text(cell.spans) or " ".join([span.text for span in cell.spans]).strip()
