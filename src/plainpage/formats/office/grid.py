"""Cells with their columns become a table, without the rows and columns that hold nothing."""

from plainpage.document.model import Cell, Span, Table, merge
from plainpage.formats.office.problems import Budget

Row = dict[int, Cell]
"""The cells that hold something, by column."""

_EMPTY = Cell([])
_MAX_REPEATED_CHARS = 80


def repeat_of(spans: list[Span]) -> Cell | None:
    """What a merged cell shows in its lower rows: itself again, if it is short."""
    size = sum(len(span.text) + len(span.link or "") + len(span.source) for span in spans)
    return Cell(spans, repeated=True) if 0 < size <= _MAX_REPEATED_CHARS else None


def joined(parts: list[list[Span]], gap: str) -> list[Span]:
    if len(parts) == 1:
        return parts[0]
    return merge([span for part in parts for span in (Span(gap), *part)][1:])


def table_of(rows: list[Row], has_header: bool, places: Budget) -> Table:
    columns = sorted({at for row in rows for at, cell in row.items() if not cell.repeated})
    widths = {column: width for width, column in enumerate(columns, 1)}
    grid = []
    for row in rows:
        places.spend(width := max([widths.get(column, 0) for column in row]))
        grid.append([row.get(column, _EMPTY) for column in columns[:width]])
    return Table(grid, has_header and len(grid) > 1)
