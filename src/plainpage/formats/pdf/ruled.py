"""Tables with a rule around every cell. liteparse often shreds these when the rows are tight."""

from bisect import bisect_right
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from liteparse.types import VectorLine

from plainpage.formats.pdf.lines import Line, as_drawn, as_read
from plainpage.formats.pdf.sheets import Grid
from plainpage.formats.pdf.tables import grid_of
from plainpage.formats.pdf.words import UPRIGHT, Word, is_next_word

_TOLERANCE = 3
_MAX_RULES = 1000


class _Rule(NamedTuple):
    at: float
    start: float
    end: float


class _Band(NamedTuple):
    """The space between two rules across, and the rules that run down through it."""

    top: float
    bottom: float
    down: list[float]


def ruled_grids(strokes: list[VectorLine], lines: list[Line]) -> list[Grid]:
    if len(strokes) > 10 * _MAX_RULES:  # a drawing
        return []
    down = _joined(
        [
            _Rule(s.x1, *sorted((s.y1, s.y2)))
            for s in strokes
            if abs(s.x1 - s.x2) < 1 < abs(s.y1 - s.y2)
        ]
    )
    across = _joined(
        [
            _Rule(s.y1, *sorted((s.x1, s.x2)))
            for s in strokes
            if abs(s.y1 - s.y2) < 1 < abs(s.x1 - s.x2)
        ]
    )
    if not down or len(across) + len(down) > _MAX_RULES:
        return []
    stacks: dict[tuple[float, float], list[float]] = defaultdict(list)
    for at, start, end in across:
        alike = (key for key in stacks if abs(key[0] - start) + abs(key[1] - end) < 2 * _TOLERANCE)
        stacks[next(alike, (start, end))].append(at)
    free = {word: None for line in lines for word in line.words if word.direction == UPRIGHT}
    grids = []
    for (left, right), heights in stacks.items():
        for bands in _frames(heights, [rule for rule in down if left - 2 < rule.at < right + 2]):
            edges = _edges(bands, left, right, across)
            if edges and (grid := _filled(bands, edges, list(free))):
                grids.append(grid)
                for word in grid.words:
                    del free[word]
    return grids


def _joined(pieces: list[_Rule]) -> list[_Rule]:
    """A rule may be drawn cell by cell."""
    rules: list[_Rule] = []
    for piece in sorted(pieces, key=lambda rule: (round(rule.at / 2), rule.start)):
        last = rules[-1] if rules else None
        if (
            last
            and abs(last.at - piece.at) < 2
            and last.start <= piece.start < last.end + _TOLERANCE
        ):
            rules[-1] = last._replace(end=max(last.end, piece.end))
        else:
            rules.append(piece)
    return [rule for rule in rules if rule.end - rule.start > _TOLERANCE]


def _frames(heights: list[float], down: list[_Rule]) -> list[list[_Band]]:
    """Runs of bands that rules down hold together."""
    frames: list[list[_Band]] = [[]]
    for top, bottom in pairwise(sorted(heights)):
        if bottom - top < 2 * _TOLERANCE:  # a double rule
            continue
        through = [r.at for r in down if r.start < top + _TOLERANCE < bottom - _TOLERANCE < r.end]
        if through:
            frames[-1].append(_Band(top, bottom, sorted(through)))
        else:
            frames.append([])
    return [bands for bands in frames if bands[1:]]


def _edges(bands: list[_Band], left: float, right: float, across: list[_Rule]) -> list[float]:
    """Of the columns. There are none if cells are merged, which the layout handles better."""
    each = [
        [b for a, b in pairwise([left, *band.down]) if a + _TOLERANCE < b < right - _TOLERANCE]
        for band in bands
    ]
    edges = [left, *each[0], right]

    def is_edge(place: float) -> bool:
        return any(abs(place - edge) < _TOLERANCE for edge in edges)

    has_partial_rule = any(
        bands[0].top < at < bands[-1].bottom and is_edge(start) and is_edge(end)
        for at, start, end in across
        if end - start < right - left - 2 * _TOLERANCE
    )
    is_regular = all(len(inner) == len(each[0]) and all(map(is_edge, inner)) for inner in each)
    is_boxed = all(len(band.down) > 1 for band in bands) and len(bands) > 3
    return edges if (each[0] or is_boxed) and is_regular and not has_partial_rule else []


def _filled(bands: list[_Band], edges: list[float], words: list[Word]) -> Grid | None:
    tops = [band.top for band in bands]
    cells: list[list[list[Word]]] = [[[] for _ in edges[1:]] for _ in bands]
    cell: list[Word] = []
    torn = 0
    for word in words:
        if cell and is_next_word(cell[-1], word) and (word.joins or word.x >= edges[-1]):
            cell.append(word)  # text may overflow its cell
        elif tops[0] <= word.y < bands[-1].bottom and edges[0] - 1 <= word.left < edges[-1]:
            column = min(bisect_right(edges, word.left + 1), len(edges) - 1) - 1
            before, cell = cell, cells[bisect_right(tops, word.y) - 1][column]
            torn += bool(before) and before is not cell and is_next_word(before[-1], word)
            cell.append(word)
    rows = [[as_read(as_drawn(cell)) for cell in row] for row in cells]
    # Several lines in every cell are more likely rows that have no rules between them.
    is_unruled = any(min(map(len, row)) > (2 if rows[4:] else 1) for row in rows[1:])
    return None if is_unruled or torn > len(rows) else grid_of(rows, is_ruled=True)
