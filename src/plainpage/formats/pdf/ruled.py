"""Tables whose cells have rules around them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import chain, pairwise
from typing import NamedTuple

from plainpage.formats.pdf.drawing import Box
from plainpage.formats.pdf.lines import LABEL, Line, in_rows, joined
from plainpage.formats.pdf.tables import FIGURE, Grid, Row, records
from plainpage.formats.pdf.words import Word

_SLACK = 3
_MAX_RULES = 1000
_MAX_CELLS = 10_000


class Rule(NamedTuple):
    at: float
    start: float
    end: float

    def passes(self, place: float, slack: float = 0) -> bool:
        return self.start - slack <= place <= self.end + slack


def rules_of(boxes: list[Box], direction: complex) -> tuple[list[Rule], list[Rule]]:
    """Those across and those down, as the words of one direction are measured."""
    across, down = [], []
    for box in boxes:
        a, b = complex(box.left, -box.top) / direction, complex(box.right, -box.bottom) / direction
        if abs(a.real - b.real) > abs(a.imag - b.imag):
            across.append(Rule((a + b).imag / 2, *sorted((a.real, b.real))))
        else:
            down.append(Rule((a + b).real / 2, *sorted((a.imag, b.imag))))
    across, down = _joined(across), _joined(down)
    return (across, down) if len(across) + len(down) <= _MAX_RULES else ([], [])


def _joined(pieces: list[Rule]) -> list[Rule]:
    """A rule may be drawn cell by cell."""
    places = _places((piece.at for piece in pieces), 1.6)
    rules: list[Rule] = []
    for piece in sorted(it._replace(at=places[bisect_right(places, it.at) - 1]) for it in pieces):
        if rules and rules[-1].at == piece.at and rules[-1].passes(piece.start, _SLACK):
            rules[-1] = rules[-1]._replace(end=max(rules[-1].end, piece.end))
        else:
            rules.append(piece)
    return rules


def _places(values: Iterable[float], apart: float) -> list[float]:
    places: list[float] = []
    for value in sorted(values):
        if not places or value - places[-1] > apart:
            places.append(value)
    return places


def ruled_grids(across: list[Rule], down: list[Rule], lines: list[Line]) -> list[Grid]:
    """The fullest first, since one may lie within another."""
    frames: list[tuple[set[Rule], list[Rule]]] = []
    for rule in down:
        met = {it for it in across if it.passes(rule.at, _SLACK) and rule.passes(it.at, _SLACK)}
        linked = [(met, [rule]), *(frame for frame in frames if not met.isdisjoint(frame[0]))]
        frames = [frame for frame in frames if met.isdisjoint(frame[0])]
        frames.append((met.union(*(it[0] for it in linked)), [r for it in linked for r in it[1]]))
    grids = [_grid(list(across), down, lines) for across, down in frames if across]
    return sorted(filter(None, grids), key=lambda grid: -len(grid.lines))


def _edges(rules: list[Rule], others: list[Rule]) -> tuple[list[float], list[list[Rule]]]:
    """Where the columns or rows meet, and the rules there. A table may be open at its sides."""
    ends = min(it.start for it in others), max(it.end for it in others)
    edges = _places([*(it.at for it in rules), *ends], 2 * _SLACK)
    return edges, [[it for it in rules if 0 <= it.at - edge <= 2 * _SLACK] for edge in edges]


def _grid(across: list[Rule], down: list[Rule], lines: list[Line]) -> Grid | None:
    (xs, walls), (ys, floors) = _edges(down, across), _edges(across, down)
    width, height = len(xs) - 1, len(ys) - 1
    if height < (2 if width > 1 else 4) or not 0 < width * height < _MAX_CELLS:
        return None
    heights = {line: bisect_left(ys, line.baseline + 0.3 * line.size) - 1 for line in lines}
    bands: list[Row] = []
    for y in reversed(range(height)):
        shut = [x for x in range(1, width) if _passes(walls[x], ys[y : y + 2])]
        band = _band([line for line in lines if heights[line] == y], xs, shut)
        for x, cell in enumerate(band if bands else ()):
            upper = bands[-1][x]
            is_alike = [it is cell for it in band] == [it is upper for it in bands[-1]]
            is_open = upper is not cell and is_alike and not _passes(floors[y + 1], xs[x : x + 2])
            if is_open and (not (upper and cell) or _wraps(upper, cell)):
                upper.extend(cell)
                band[:] = [upper if it is cell else it for it in band]
        bands.append(band)
    return _checked(bands, xs)


def _passes(rules: list[Rule], ends: list[float]) -> bool:
    return any(rule.passes(sum(ends) / 2) for rule in rules)


def _wraps(upper: list[Line], lower: list[Line]) -> bool:
    is_close = upper[-1].baseline - lower[0].baseline < 1.35 * lower[0].size
    return is_close and len(upper + lower) < 8 and not FIGURE.fullmatch(lower[0].text)


def _band(lines: list[Line], xs: list[float], shut: list[int]) -> Row:
    """The cells between two rules across. `shut` are the columns that have a rule on their left."""

    def column(it: Word | Line) -> int:
        return bisect_left(xs, min(it.left + 0.6 * it.size, (it.left + it.right) / 2)) - 1

    def is_cut(a: Word, b: Word) -> bool:
        is_walled = not b.joins and any(column(a) < x <= column(b) for x in shut)
        return is_walled or (b.left - a.right > 0.7 * a.size and column(a) != column(b))

    band: Row = [[] for _ in xs[1:]]
    for piece in (piece for line in lines for piece in line.split(is_cut)):
        if xs[0] - _SLACK < piece.left < xs[-1] - 1:
            band[min(max(column(piece), 0), len(band) - 1)].append(piece)
    for start, end in pairwise([0, *shut, len(band)]):
        crosses = any(it.right > xs[x + 1] + 1 for x in range(start, end - 1) for it in band[x])
        if crosses or sum(map(bool, band[start:end])) < 2:
            band[start:end] = [list(chain(*band[start:end]))] * (end - start)
        for cell in band[start:end]:
            cell[:] = [joined(row) for row in in_rows(cell)]
    return band


def _checked(bands: list[Row], xs: list[float]) -> Grid | None:
    """Without the rows and columns in which no cell begins. None for a chart or a page's frame."""
    places = [(y, x) for y, band in enumerate(bands) for x, cell in enumerate(band) if cell]
    starts = {id(bands[y][x]): (y, x) for y, x in reversed(places)}.values()
    used_rows, used = (sorted({place[axis] for place in starts}) for axis in (0, 1))
    kept = [[bands[y][x] for x in used] for y in used_rows]
    is_list = len(xs) == 2 and len(kept) > 3
    is_empty = len(used) * len(kept) < 0.3 * len(bands) * len(bands[0])
    if is_empty or not (is_list or (used[1:] and kept[1:])):
        return None
    # Several figures in a line are columns without rules between them.
    lines = Grid(kept, []).lines
    parts = [[it for it in line.phrases if not LABEL.fullmatch(it.text)] for line in lines]
    crowded = sum(bool(it[1:] and (is_list or FIGURE.fullmatch(it[-1].text))) for it in parts)
    tall = {id(a) for pair in pairwise(kept) for a, b in zip(*pair, strict=True) if a and a is b}
    rows = kept[:1]
    for band in kept[1:]:
        rows += records(band, is_parted=True) if tall.isdisjoint(map(id, band)) else [band]
    is_form = all(rows[0][1:]) and all(row[0] for row in rows[1:])
    is_sparse = sum(map(bool, chain(*rows))) < 0.4 * len(rows) * len(used) and not is_form
    is_frame = len(starts) < 3 or (len(rows) < 4 and max(map(len, chain(*rows))) > 25)
    if is_frame or is_sparse or crowded >= max(len(bands) / 3, 2):
        return None
    return Grid(rows, list(pairwise([*(xs[x] for x in used), xs[-1]])))
