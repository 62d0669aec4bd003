"""Tell data tables from layout tables, and place a data table's cells on a grid."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice

from turbohtml import Element

from plainpage.document.model import BOLD, Cell, Span, Table
from plainpage.extract.tree import child_elements

_SAMPLED_ROWS = 30
_MAX_CELL_CHARS = 1000
_MAX_REPEATED_CHARS = 80
_MAX_SPAN = 1000
# Spans may add empty cells, but only in proportion to the real ones.
_PLACES_PER_CELL = 8
_EMPTY = Cell([])
_DIGITS = re.compile(r"\s*(\d{1,9})", re.A)


def holds_data(table: Element) -> bool:
    if table.attr("role") in ("presentation", "none"):
        return False
    rows = [cells for row in islice(_rows(table), _SAMPLED_ROWS) if (cells := _cells(row))]
    if not rows:
        return False
    width = max(map(len, rows))
    if len(rows) > 1 and all(cell.tag == "th" for cell in rows[0][1:] or rows[0]):
        headed = width > 1 or not any(row[0].select_one("p, div, table") for row in rows)
        if headed and (len(rows[0]) > 1 or not table.select_one("h1, h2, form")):
            return not _holds_posts(rows)
    if width == 1 or (len(rows) == 1 and rows[0][0].tag != "th" and table.select_one("p, div, a")):
        return False
    if table.select_one("table, h1, h2, h3, form, pre, blockquote"):
        return False
    return not any(len(cell.text.strip()) > _MAX_CELL_CHARS for row in rows for cell in row)


def _holds_posts(rows: list[list[Element]]) -> bool:
    """Old forums head their layout with "Author" and "Message"; data cells hold no such bulk."""
    return any(
        cell.select_one("h1") or (cell.select_one("table") and len(cell.text) > 3000)
        for row in rows
        for cell in row
    )


def _rows(table: Element) -> Iterator[Element]:
    sections: dict[str, list[Element]] = {"thead": [], "tbody": [], "tfoot": []}
    for section in child_elements(table):
        sections.get(section.tag, sections["tbody"]).append(section)
    for section in (*sections["thead"], *sections["tbody"], *sections["tfoot"]):
        for row in (section,) if section.tag == "tr" else section:
            if type(row) is Element and row.tag == "tr":
                yield row


def _cells(row: Element) -> list[Element]:
    return [cell for cell in row if type(cell) is Element and cell.tag in ("td", "th")]


def build_table(table: Element, content: Mapping[Element, list[Span]]) -> Table | None:
    """The grid of the cells' `content`, less rows and columns that hold nothing."""
    rows = [_cells(row) for row in _rows(table)]
    placed = (table.select_one("[colspan], [rowspan]") and _place(rows, content)) or (
        {column: Cell(content[cell]) for column, cell in enumerate(row) if content.get(cell)}
        for row in rows
    )
    grid, used, first = [], set[int](), None
    for row, cells in zip(rows, placed, strict=True):
        if any(not cell.repeated for cell in cells.values()):
            grid.append([cells.get(column, _EMPTY) for column in range(max(cells) + 1)])
            used.update(cells)
            first = first or row
    if first is None:
        return None
    if len(used) <= max(used):
        grid = [[cell for column, cell in enumerate(row) if column in used] for row in grid]
    return Table(grid, _is_header(first, grid))


def _place(
    rows: list[list[Element]], content: Mapping[Element, list[Span]]
) -> list[dict[int, Cell]] | None:
    """Each row's cells by column; None if the spans are absurd."""
    budget = _PLACES_PER_CELL * sum(map(len, rows)) + _MAX_SPAN
    widest = sum(sorted(map(len, rows))[-2:]) + _PLACES_PER_CELL
    hanging: dict[int, tuple[int, Cell | None]] = {}  # column: last row covered, and what it shows
    placed = []
    for index, row in enumerate(rows):
        hanging = {column: held for column, held in hanging.items() if held[0] >= index}
        cells = {column: cell for column, (_, cell) in hanging.items() if cell}
        column = 0
        for element in row:
            while column in hanging:
                column += 1
            spans = content.get(element)
            if spans:
                cells[column] = Cell(spans)
            across, down = min(_span(element, "colspan") or 1, widest), _span(element, "rowspan")
            if down != 1:
                last = index + down - 1 if down else len(rows)
                hanging.update(dict.fromkeys(range(column, column + across), (last, None)))
                if spans and _is_short(spans):
                    hanging[column] = last, Cell(spans, repeated=True)
            column += across
            if column > budget:
                return None
        budget -= max(column, len(hanging))
        if budget < 0:
            return None
        placed.append(cells)
    return placed


def _is_short(spans: list[Span]) -> bool:
    return sum(len(s.text + (s.link or "") + s.source) for s in spans) <= _MAX_REPEATED_CHARS


def _span(cell: Element, name: str) -> int:
    value = cell.attr(name)
    digits = value and _DIGITS.match(value)
    return min(int(digits[1]), _MAX_SPAN) if digits else 1


def _is_header(first: list[Element], grid: list[list[Cell]]) -> bool:
    if all(cell.tag == "th" or not cell.text.strip() for cell in first) or first[0].closest(
        "thead"
    ):
        return True
    spans = [span for cell in grid[0] for span in cell.spans if span.text.strip()]
    return len(grid) > 1 and all(span.marks & BOLD for span in spans)
