"""The tables of a page, and the order in which to read it.

Most programs draw a page in reading order, so that order stands wherever the page allows it.
"""

from itertools import pairwise
from typing import NamedTuple, cast

from plainpage.formats.pdf.aligned import aligned_grids
from plainpage.formats.pdf.lines import LABEL, Line, in_rows, is_next_line, joined, split, without
from plainpage.formats.pdf.ruled import ruled_grids
from plainpage.formats.pdf.sheets import Sheet
from plainpage.formats.pdf.tables import Grid, rules_of
from plainpage.formats.pdf.words import RIGHT_TO_LEFT, Word

_MAX_LINES = 5000
"""On one page. More make a map or a plan."""
_MAX_PARTS = 250
"""Each is compared with every other."""


class _Part(NamedTuple):
    content: list[Line] | Grid
    left: float
    right: float
    top: float
    bottom: float
    is_column: bool


def lay_out(sheet: Sheet) -> None:
    if len(sheet.lines) > _MAX_LINES:
        return
    directions: dict[complex, list[Line]] = {}
    for line in sheet.lines:
        directions.setdefault(line.direction, []).append(line)
    sheet.lines, sheet.is_laid_out = [], True
    for lines in sorted(directions.values(), key=lambda lines: -sum([it.width for it in lines])):
        for content, *_ in _in_order(_parts(_with_tables(_mended(lines), sheet))):
            if isinstance(content, Grid):
                sheet.grids.setdefault(sheet.lines[-1] if sheet.lines else None, []).append(content)
            else:
                sheet.lines += content


def _mended(lines: list[Line]) -> list[Line]:
    """Join the pieces of a line that were drawn at different times, as bullets and answers are."""
    whole: dict[Line, Line | None] = {}
    for row in (row for row in in_rows(lines) if row[1:]):
        groups, reach = [row[:1]], row[0].right
        for last, line in pairwise(row):
            is_answer = last.text[-1] in ":_" and max(len(last.words), len(line.words)) < 6
            room = 12 if is_answer else 2.5 if LABEL.fullmatch(last.text) else 0.5
            if line.left - reach > room * line.size or not 0.6 < line.size / last.size < 1.7:
                groups.append([])
            groups[-1].append(line)
            reach = max(reach, line.right)
        for group in groups:
            whole |= dict.fromkeys(group) | {max(group, key=lambda it: it.width): joined(group)}
    return [mended for line in lines if (mended := whole.get(line, line))]


def _with_tables(lines: list[Line], sheet: Sheet) -> list[Line | Grid]:
    """In drawing order, with each table in the place of its first word."""
    across, down = rules_of(sheet.rules, lines[0].direction)
    homes: dict[Word, Grid] = {}
    for grid in ruled_grids(across, down, lines):
        if grid.words.isdisjoint(homes):
            homes |= dict.fromkeys(grid.words, grid)
    for panel in _panels(without(lines, set(homes)) if homes else lines):
        for grid in aligned_grids(panel, across):
            homes |= dict.fromkeys(grid.words, grid)
    items: dict[Line | Grid, None] = {}
    for line in lines:
        for piece in line.split(lambda a, b: homes.get(a) is not homes.get(b)) if homes else [line]:
            home = homes.get(piece.words[0])
            items |= dict.fromkeys(home.lines if home and not home.rows[1:] else [home or piece])
    return list(items)


def _panels(lines: list[Line]) -> list[list[Line]]:
    """The page's columns. A table is also drawn with jumps upwards, but not from or to prose."""
    panels: list[list[Line]] = []
    was_prose = True
    for stretch in split(lines, lambda a, b: b.baseline - a.baseline > 7 * a.size):
        wide = sum([line.width > 12 * line.size for line in stretch])
        if (is_prose := wide > max(len(stretch) / 2, 3)) or was_prose:
            panels.append([])
        panels[-1] += stretch
        was_prose = is_prose
    return panels


def _parts(items: list[Line | Grid]) -> list[_Part]:
    """Each table, and each run of lines that were drawn one right below the other."""

    def is_cut(a: Line | Grid, b: Line | Grid) -> bool:
        return isinstance(a, Grid) or isinstance(b, Grid) or not is_next_line(a, b)

    parts = []
    for run in split(items, is_cut):
        content = run[0] if isinstance(run[0], Grid) else cast(list[Line], run)
        first, *_ = lines = content.lines if isinstance(content, Grid) else content
        # Text that flows around a box is wider below it.
        right = sorted([line.right for line in lines])[len(lines) * 4 // 5]
        left, is_backwards = min([line.left for line in lines]), RIGHT_TO_LEFT.search(first.text)
        is_column = len(lines) > 2 and right - left > 5 * first.size and not is_backwards
        parts.append(_Part(content, left, right, first.baseline, lines[-1].baseline, is_column))
    return parts


def _in_order(parts: list[_Part]) -> list[_Part]:
    """As drawn, except that nothing comes before what is above it, or beside it on the left."""
    if len(parts) > _MAX_PARTS:
        return parts
    # Headers, titles and footers are drawn at any time.
    highest, lowest = max(parts, key=lambda it: it.top), min(parts, key=lambda it: it.bottom)
    for edge, place in ((highest, 0), (lowest, len(parts))):
        others = [it for it in parts if it is not edge]
        is_alone = all(it.top < edge.bottom - 15 or it.bottom > edge.top + 15 for it in others)
        # But a column may begin or end beyond its neighbour, as beside a figure.
        at = parts.index(edge) + (-1 if place else 1)
        is_held = 0 <= at < len(parts) and _is_in_column(edge, parts[at], others)
        if is_alone and not edge.is_column and not is_held:
            parts = [*others[:place], edge, *others[place:]]
    waiting, done = dict(enumerate(parts)), []

    def add(index: int) -> None:
        if part := waiting.pop(index, None):
            for at, other in [it for it in waiting.items() if it[1].top > part.top + 1]:
                shared = min(part.right, other.right) - max(part.left, other.left)
                if shared > 0.5 * min(part.right - part.left, other.right - other.left):
                    add(at)
            done.append(part)

    for index, part in enumerate(parts):
        in_column = False  # a column on the left has been begun, and is read to its end
        for at, other in list(waiting.items()) if index in waiting and part.is_column else ():
            is_level = other.top > part.bottom - 1 and other.bottom < part.top
            if other.right < part.left and (is_level or in_column):
                add(at)
            in_column = at not in waiting and (in_column or other.is_column)
        add(index)
    return done


def _is_in_column(part: _Part, column: _Part, parts: list[_Part]) -> bool:
    is_near = max(part.bottom - column.top, column.bottom - part.top) < 40
    is_within = column.left - 3 < part.left and part.right < column.right + 3
    beside = (it for it in parts if it.right < column.left or column.right < it.left)
    return column.is_column and is_near and is_within and any(it.is_column for it in beside)
