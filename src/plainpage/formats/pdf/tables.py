"""Checks and repairs of the tables that the layout proposes."""

import re

from plainpage.formats.pdf.lines import Line
from plainpage.formats.pdf.prose import BULLETS, LEADER
from plainpage.formats.pdf.sheets import Grid, Row
from plainpage.formats.pdf.words import is_next_word
from plainpage.model import tree

LABEL = re.compile(rf"[{BULLETS}]|\d+[.)]|\d+(?:\.\d+)+\.?")
"""A bullet, or the number of an item or a section."""


def grid_of(rows: list[Row], *, is_ruled: bool = False) -> Grid | None:
    """Without empty rows and columns, and with a wrapped header as one row. None if no table."""
    used = sorted({column for row in rows for column, cell in enumerate(row) if cell})
    rows = [[row[at] if at < len(row) else [] for at in used] for row in rows if any(row)]
    split = [sum(map(bool, row)) > 1 for row in rows]
    # A table that is there to be filled in has only its header and its first column.
    has_columns = sum(split) > 1 or (rows[2:] and (split[0] or is_ruled))
    if not has_columns or not (is_ruled or _is_table(rows)):
        return None
    while rows[2:] and is_bold(rows[0]) and is_bold(rows[1]) and _wraps(rows[0], rows[1]):
        rows[:2] = [[upper + lower for upper, lower in zip(rows[0], rows[1], strict=True)]]
    return Grid(rows)


def is_bold(row: Row) -> bool:
    return all(line.is_all(tree.BOLD) for cell in row for line in cell)


def take_header(grid: Grid, line: Line) -> bool:
    """Make a bold line right above a table its header, if it has a label over each column."""
    first = next(filter(None, grid.rows[0]))[0]
    if not 0 < line.baseline - first.baseline < 2.5 * line.size or is_bold(grid.rows[0]):
        return False
    columns = grid.columns
    header: Row = [[] for _ in columns]
    for label in line.split(lambda a, b: b.left - a.right > 0.7 * a.size):
        under = [at for at, (a, b) in enumerate(columns) if label.left < b and a < label.right]
        if len(under) == 1 and label.is_all(tree.BOLD):
            header[under[0]].append(label)
        else:
            return False
    if is_header := all(header[1:]) and sum(map(bool, header)) > 1:
        grid.rows.insert(0, header)
    return is_header


def take_row(grid: Grid, line: Line) -> bool:
    """Put a line that lies within a table, but in none of its cells, into a row of its own."""
    columns = grid.columns
    tops = [next(filter(None, row))[0] for row in (grid.rows[0], grid.rows[-1])]
    if not (
        tops[1].baseline < line.baseline < tops[0].baseline
        and columns[0][0] - line.size < line.left
        and line.right < columns[-1][1] + 5 * line.size
        and line.left < columns[-1][1]
        and line.direction == tops[0].direction
    ):
        return False
    row: Row = [[] for _ in columns]
    for piece in line.split(lambda last, word: not is_next_word(last, word)):
        shared = [min(right, piece.right) - max(left, piece.left) for left, right in columns]
        row[shared.index(max(shared))].append(piece)
    above = sum(next(filter(None, other))[0].baseline > line.baseline for other in grid.rows)
    if sum(map(bool, row)) == 1 and _wraps(upper := grid.rows[above - 1], row):
        grid.rows[above - 1] = [a + b for a, b in zip(upper, row, strict=True)]
    else:
        grid.rows.insert(above, row)
    return True


def _wraps(upper: Row, lower: Row) -> bool:
    pairs = [(a[-1], b[0]) for a, b in zip(upper, lower, strict=True) if a and b]
    is_data = any(line.text.replace(",", "").isdigit() for cell in lower for line in cell)
    return not is_data and any(a.baseline - b.baseline < 1.35 * b.size for a, b in pairs)


def _is_table(rows: list[Row]) -> bool:
    """Code, lists, justified prose and tables of contents also line up in columns."""
    is_code = [word.marks & tree.CODE > 0 for word in Grid(rows[1:]).words]
    if sum(is_code) > 0.8 * len(is_code) and not is_bold(rows[0]):
        return False
    texts = [[" ".join(line.text for line in cell) for cell in row] for row in rows]
    is_list = len(rows[0]) == 2 and LABEL.fullmatch(texts[0][0]) and texts[0][1][:1].isalpha()
    return not (is_list or _is_contents(texts) or _is_justified(rows, texts))


def _is_contents(texts: list[list[str]]) -> bool:
    entries = [" ".join(row) for row in texts]
    # Leaders also guide the eye to the figures of a real table, but those have several columns.
    led = [LEADER.split(entry)[-1].split() for entry in entries if LEADER.search(entry)]
    if sum(len(after) == 1 for after in led) * 2 >= len(texts):
        return True
    pages = [int(row[-1]) for row in texts if row[-1].isdecimal() and len(row[-1]) < 4]
    is_titled = len(texts[0]) <= 3 and all(any(map(str.isalpha, entry)) for entry in entries)
    return is_titled and len(pages) == len(texts) > 3 and pages == sorted(pages)


def _is_justified(rows: list[Row], texts: list[list[str]]) -> bool:
    ends = [max(line.right for cell in row for line in cell) for row in rows]
    cells = [text for row in texts for text in row if text]
    is_worded = sum(text[0].islower() for text in cells) > 0.6 * len(cells)
    return is_worded and max(ends) - min(ends) < 1 and len(rows[0]) > 2
