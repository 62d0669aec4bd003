"""Cells with their places become a table, without the rows and columns that hold nothing."""

from bisect import bisect_left, bisect_right
from itertools import product

from plainpage.formats.office.problems import Budget
from plainpage.model.building import repeat_of
from plainpage.model.tree import Cell, Table

Place = tuple[int, int]
Row = dict[int, Cell]
"""The cells that hold something, by column."""
Rows = dict[int, Row]
"""By row number, in order."""
Merged = dict[Place, Place]
"""The first and the last place of each merged cell."""

_EMPTY = Cell([])


def table_of(rows: Rows, merged: Merged, has_header: bool, places: Budget) -> Table:
    columns = sorted({at for row in rows.values() for at, cell in row.items() if not cell.repeated})
    repeat_merged(rows, merged, columns, places)
    widths = {column: width for width, column in enumerate(columns, 1)}
    grid = []
    for row in rows.values():
        places.spend(width := max([widths.get(column, 0) for column in row]))
        grid.append([row.get(column, _EMPTY) for column in columns[:width]])
    return Table(grid, has_header and len(grid) > 1)


def repeat_merged(rows: Rows, merged: Merged, columns: list[int], places: Budget) -> None:
    """Downwards, and across those of `columns` that have a name, unless it is its row's label."""
    downs = list(rows) if merged else []
    named = {at for down in downs[:2] for at, cell in rows[down].items() if not cell.repeated}
    for top in downs:
        for left in [at for at in rows[top] if (top, at) in merged and not rows[top][at].repeated]:
            bottom, right = merged[top, left]
            below = downs[bisect_left(downs, top) : bisect_right(downs, bottom)]
            beside = columns[bisect_right(columns, left) : bisect_right(columns, right)]
            places.spend(len(below) * (1 + len(beside)))
            if top != downs[0]:
                beside = [at for at in beside if at in named and left != columns[0]]
            across = [left, *beside] if len(rows[top]) > 1 else [left]
            if repeat := repeat_of(rows[top][left].spans, len(below) * len(across) - 1):
                for down, at in product(below, across):
                    rows[down].setdefault(at, repeat)
