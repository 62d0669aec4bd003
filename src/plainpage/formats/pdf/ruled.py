"""Tables whose cells have rules around them."""

from bisect import bisect_left
from itertools import chain, pairwise

from plainpage.formats.pdf.lines import LABEL, Line, in_rows, joined
from plainpage.formats.pdf.tables import (
    FIGURE,
    MAX_HEAD,
    SLACK,
    Columns,
    Grid,
    Row,
    Rule,
    names_group,
    places_of,
    records,
)
from plainpage.formats.pdf.words import Word

_MAX_CELLS = 10_000


def ruled_grids(across: list[Rule], down: list[Rule], lines: list[Line]) -> list[Grid]:
    """The fullest first, since one may lie within another."""
    frames: list[tuple[set[Rule], list[Rule]]] = []
    for rule in down:
        met = {it for it in across if it.passes(rule.at, SLACK) and rule.passes(it.at, SLACK)}
        linked = [(met, [rule]), *(frame for frame in frames if not met.isdisjoint(frame[0]))]
        frames = [frame for frame in frames if met.isdisjoint(frame[0])]
        frames.append((met.union(*(it[0] for it in linked)), [r for it in linked for r in it[1]]))
    grids = [_ruled_grid(list(across), down, lines) for across, down in frames if across]
    return sorted(filter(None, grids), key=lambda grid: -len(grid.lines))


def _edges(rules: list[Rule], others: list[Rule]) -> tuple[list[float], list[list[Rule]]]:
    """Where the columns or rows meet, and the rules there. A table may be open at its sides."""
    ends = min(it.start for it in others), max(it.end for it in others)
    edges = places_of([*(it.at for it in rules), *ends], 2 * SLACK)
    return edges, [[it for it in rules if 0 <= it.at - edge <= 2 * SLACK] for edge in edges]


def _ruled_grid(across: list[Rule], down: list[Rule], lines: list[Line]) -> Grid | None:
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
        if (first := column(a)) == (last := column(b)):
            return False
        walls = [xs[x] for x in shut if first < x <= last]
        # A word that is too long for its cell may touch the next cell's first.
        is_walled = bool(walls) and (not b.joins or 0 < b.left - walls[-1] < b.size / 2)
        return is_walled or b.left - a.right > 0.7 * a.size

    band: Row = [[] for _ in xs[1:]]
    for piece in (piece for line in lines for piece in line.split(is_cut)):
        if xs[0] - SLACK < piece.left < xs[-1] - 1:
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
    return _headed(rows, list(pairwise([*(xs[x] for x in used), xs[-1]])))


def _headed(rows: list[Row], columns: Columns) -> Grid:
    """One cell across the top of the columns' names is a title, and is left to the text."""
    if rows[2:] and rows[0][0] is rows[0][-1] and names_group(*rows[:3]):
        rows = rows[1:]
    head = 1
    while head < min(MAX_HEAD, len(rows) - 1) and names_group(*rows[head - 1 : head + 2]):
        head += 1
    return Grid(rows, columns, head)
