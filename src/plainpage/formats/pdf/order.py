"""Reading order: the layout's, corrected by what is certain from the page itself."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from plainpage.formats.pdf.lines import Line, as_read
from plainpage.formats.pdf.sheets import Grid

_MAX_PARTS = 250
"""Each is compared with every other."""


class _Part(NamedTuple):
    rank: int
    content: list[Line] | Grid
    left: float
    right: float
    top: float
    direction: complex


def in_order(lines: list[tuple[int, Line]], grids: list[tuple[int, Grid]]) -> list[Line | Grid]:
    """Each comes with the rank of its region. The lines come in drawing order."""
    regions: dict[int, list[Line]] = defaultdict(list)
    last, region = None, 0
    for rank, line in lines:
        # Lines drawn one right below the other stay together, wherever the layout put them.
        if not (last and is_next_line(last, line)):
            region = rank
        regions[region].append(last := line)
    parts = [_part(rank, grid, grid.lines) for rank, grid in grids]
    for rank, drawn in regions.items():
        read = as_read(drawn)
        cuts = [at for at, pair in enumerate(pairwise(read), 1) if not is_next_line(*pair)]
        parts += [_part(rank, read[a:b], read[a:b]) for a, b in pairwise([0, *cuts, len(read)])]
    parts.sort(key=lambda part: part.rank)
    ordered: list[Line | Grid] = []
    for part in _top_down(parts) if len(parts) <= _MAX_PARTS else parts:
        ordered += [part.content] if isinstance(part.content, Grid) else part.content
    return ordered


def is_next_line(above: Line, below: Line, leading: float = 1.7) -> bool:
    return (
        0 < above.baseline - below.baseline < leading * below.size
        and below.left < above.right
        and above.left < below.right
        and above.direction == below.direction
    )


def _part(rank: int, content: list[Line] | Grid, lines: list[Line]) -> _Part:
    left, right = min(line.left for line in lines), max(line.right for line in lines)
    return _Part(rank, content, left, right, lines[0].baseline, lines[0].direction)


def _top_down(parts: list[_Part]) -> list[_Part]:
    """By rank, except that nothing comes before what stands above it."""
    done: dict[int, _Part] = {}

    def add(index: int) -> None:
        _, _, left, right, top, direction = parts[index]
        for at, other in enumerate(parts):
            if at not in done and other.top > top + 1 and other.direction == direction:
                shared = min(right, other.right) - max(left, other.left)
                if shared > 0.5 * min(right - left, other.right - other.left):
                    add(at)
        done[index] = parts[index]

    for index in range(len(parts)):
        if index not in done:
            add(index)
    return list(done.values())
