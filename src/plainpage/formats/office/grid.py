"""Cells with their columns become a table, without the columns that hold nothing."""

from plainpage.formats.office.problems import Budget
from plainpage.model.tree import Cell, Table

Row = dict[int, Cell]
"""The cells that hold something, by column."""

_EMPTY = Cell([])


def table_of(rows: list[Row], has_header: bool, places: Budget) -> Table:
    columns = sorted({at for row in rows for at, cell in row.items() if not cell.repeated})
    widths = {column: width for width, column in enumerate(columns, 1)}
    grid = []
    for row in rows:
        places.spend(width := max([widths.get(column, 0) for column in row]))
        grid.append([row.get(column, _EMPTY) for column in columns[:width]])
    return Table(grid, has_header and len(grid) > 1)
