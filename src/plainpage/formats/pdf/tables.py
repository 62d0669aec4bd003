"""What all tables share: the rules of a page, a grid of cells, and where its rows begin."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import chain, pairwise
from typing import NamedTuple

from plainpage.formats.pdf.drawing import Array, Box, turned
from plainpage.formats.pdf.lines import Line, in_rows, joined
from plainpage.model import tree

FIGURE = re.compile(r"\W{0,3}\d[\d\W]*[a-zA-Z]?|[-–—]")
_COLUMN_NAME = re.compile(r"(?:19|20)\d\d\b|\(\d\d?\)")
Row = list[list[Line]]
"""The lines of each cell. A merged cell is the same list in each place that it covers."""
Columns = list[tuple[float, float]]  # where each begins and ends

SLACK = 3
MAX_HEAD = 4
_MAX_RULES = 1000


class Grid:
    def __init__(self, rows: list[Row], columns: Columns, head: int = 1) -> None:
        self.rows, self.columns = rows, columns
        self.head = head  # how many of the rows are its header
        self.lines = list(dict.fromkeys(chain(*chain(*rows))))
        self.words = {word for line in self.lines for word in line.words}


def is_bold(row: Row) -> bool:
    return all(line.marks & tree.BOLD for cell in row for line in cell)


def names_group(upper: Row, lower: Row, following: Row) -> bool:
    """Whether the lower row is a header's too, and names the columns below a merged cell."""
    pairs = zip(pairwise(upper), pairwise(lower), strict=True)
    groups = {id(a) for (a, b), (c, d) in pairs if a and a is b and _are_two_names(c, d)}
    if not groups:
        return False
    has_values = [any(map(is_value, chain(*row[1:]))) for row in (lower, following)]
    is_total = has_values[0] and upper[0] and lower[0]  # it may come first, and be bold
    shares_cell = any(a and a is b for a, b in zip(upper, lower, strict=True))
    if shares_cell or (is_bold(lower) and not is_total):
        return True
    # The first column has one name, so it is empty in the header's other row.
    if has_values == [False, True]:
        return not (upper[0] and lower[0])
    return len(groups) > 1 and not lower[0]


def _are_two_names(a: list[Line], b: list[Line]) -> bool:
    return bool(a and b) and [line.text for line in a] != [line.text for line in b]


def is_value(line: Line) -> bool:
    """A figure, but not a year or a number in brackets, which may name a column."""
    return bool(FIGURE.fullmatch(line.text)) and not _COLUMN_NAME.match(line.text)


def stacked(rows: list[Row]) -> Row:
    return [list(chain(*cells)) for cells in zip(*rows, strict=True)]


def records(band: Row, *, is_parted: bool) -> list[Row]:
    """The rows in a band of lines. If the table `is_parted` into rows, a band is usually one."""
    if is_parted and all(len(cell) < 2 for cell in band):
        return [band]
    column = {line: at for at, cell in reversed(list(enumerate(band))) for line in cell}
    levels: list[Row] = []
    for lines in in_rows(column):
        cells = ([line for line in lines if column[line] == at] for at in range(len(band)))
        levels.append([cell and [joined(cell)] for cell in cells])
    # Most programs draw cell by cell, and then a row begins where the pen returns to the left.
    moves = list(pairwise(sorted(column, key=lambda line: line.order)))
    returns = {b.order for a, b in moves if column[b] < column[a]}
    firsts = [min(line.order for line in chain(*level)) for level in levels]
    wraps = any(column[a] == column[b] > 0 and b.baseline < a.baseline for a, b in moves)
    is_cellwise = returns and (wraps or firsts != sorted(firsts))
    # A figure in brackets below another is its error or its share.
    full = pairwise(level for level in levels if sum(map(bool, level)) > 1)
    has_figures = any(_figures(a, b) > (not b[0] or b[0][0].text[0] == "(") for a, b in full)
    if is_parted and not has_figures and not returns:
        return [band]
    rows = levels[:1]
    for at, (last, level) in enumerate(pairwise(levels), 1):
        row = rows[-1]
        if is_cellwise and any(row[1:]):
            first = min(firsts[at:])
            begins = first in returns and all(line.order < first for line in chain(*row))
            begins |= bool(level[0] and _figures(row, level))
        elif is_parted and not has_figures:
            begins = all(level) and not any(map(_goes_on, row, level))
        else:
            begins = _begins_row(row, last, level)
        rows[-1:] = [row, level] if begins else [stacked([row, level])]
    return rows


def _figures(upper: Row, lower: Row) -> int:
    """How many figures stand below figures. A figure does not wrap, so that is two rows."""
    pairs = [(a[-1], b[0]) for a, b in zip(upper[1:], lower[1:], strict=True) if a and b]
    return sum(all(FIGURE.fullmatch(line.text) for line in pair) for pair in pairs)


def _goes_on(upper: list[Line], lower: list[Line]) -> bool:
    if not upper or not lower or upper[-1].marks != lower[0].marks or lower[0].marks & tree.CODE:
        return False
    is_lower = lower[0].text[0].islower() and not upper[0].text[0].islower()
    is_remark = lower[0].text[0] == "(" and upper[0].text[0] != "("
    return is_lower or is_remark or upper[-1].text[5:].endswith(tuple(",-&/"))


def _begins_row(row: Row, last: Row, level: Row) -> bool:
    above, line = next(chain(*last)), next(chain(*level))
    step = (above.baseline - line.baseline) / line.size
    clashes = any(a and b for a, b in zip(row, level, strict=True))
    if _figures(row, level) or step > 2.3:
        return True
    if step < 0.85 or not level[0]:  # a cell is centred beside taller ones, or goes on
        return step > 1.7 and clashes
    is_whole = all(row + level) and not any(cell[0].text[0].islower() for cell in level[1:])
    return clashes and (is_whole or not _goes_on(row[0], level[0]))


class Rule(NamedTuple):
    at: float
    start: float
    end: float

    def passes(self, place: float, slack: float = 0) -> bool:
        return self.start - slack <= place <= self.end + slack


def rules_of(boxes: list[Box], direction: complex) -> tuple[list[Rule], list[Rule]]:
    """Those across and those down, as the words of one direction are measured."""
    across, down = map(_whole_rules, turned(boxes, direction)) if boxes else ([], [])
    return (across, down) if len(across) + len(down) <= _MAX_RULES else ([], [])


def _whole_rules(pieces: Array) -> list[Rule]:
    """A rule may be drawn cell by cell."""
    places = places_of(pieces[:, 0].tolist(), 1.6)
    pieces[:, 0] = [places[bisect_right(places, at) - 1] for at in pieces[:, 0].tolist()]
    return bridged(pieces.tolist(), SLACK)


def bridged(pieces: list[Rule], gap: float) -> list[Rule]:
    rules: list[Rule] = []
    for at, start, end in sorted(pieces):
        if rules and rules[-1].at == at and rules[-1].passes(start, gap):
            rules[-1] = rules[-1]._replace(end=max(rules[-1].end, end))
        else:
            rules.append(Rule(at, start, end))
    return rules


def places_of(values: Iterable[float], apart: float) -> list[float]:
    places: list[float] = []
    for value in sorted(values):
        if not places or value - places[-1] > apart:
            places.append(value)
    return places
