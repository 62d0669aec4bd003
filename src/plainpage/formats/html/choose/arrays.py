"""The layout as arrays, and the small steps on them that this package repeats."""

import struct
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from plainpage.formats.html.layout import Layout
from plainpage.formats.html.roles import Roles
from plainpage.formats.html.scan import Scan

Floats = NDArray[np.float32]
Integers = NDArray[np.intp]
Flags = NDArray[np.bool_]

FRAME_TAGS = ("li", "td th table", "blockquote", "figure", "dt dd", "h4 h5 h6", "h3", "h2", "h1")
_FRAMES = {tag: number for number, tags in enumerate(FRAME_TAGS, 1) for tag in tags.split()}


def integers(values: Iterable[int]) -> Integers:
    """Read-only. Packing them is three times as quick as `np.array`, which first finds their type."""
    listed = values if isinstance(values, list) else list(values)
    return np.frombuffer(struct.pack(f"{len(listed)}n", *listed), np.intp)


def indices(flags: np.ndarray) -> Integers:
    """As `np.flatnonzero`, whose wrappers cost more than the work on arrays as small as ours."""
    return flags.nonzero()[0]


def ranks(values: np.ndarray) -> Integers:
    """Each value's place among the distinct values."""
    ordered = np.sort(values)
    later: np.ndarray = ordered[1:][ordered[1:] != ordered[:-1]]
    return later.searchsorted(values, "right")


def range_sums(values: np.ndarray, starts: Integers, ends: Integers) -> NDArray[np.float64]:
    """The sum of `values[..., start:end]` for each pair."""
    totals = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    values.cumsum(axis=-1, out=totals[..., 1:])
    return totals.take(ends, axis=-1) - totals.take(starts, axis=-1)


def _first_places(texts: list[str]) -> tuple[list[str], Integers]:
    """Each text once, and for each of `texts` where it first stands among them."""
    firsts: dict[str, int] = {}
    places = integers(map(firsts.setdefault, texts, range(len(texts))))
    return list(firsts), places


class Columns:
    """What both the network and the rules read of each run, and of each box."""

    def __init__(self, layout: Layout) -> None:
        runs, boxes = layout.runs, len(layout.box_tags)
        self.texts = [run.text for run in runs]
        self.firsts = _first_places(self.texts)[1]
        """The first run that has the same text."""
        self.lengths = integers(map(len, self.texts))
        self.linked = np.minimum(integers([run.linked for run in runs]), self.lengths)
        self.boxes = integers([run.box for run in runs])
        self.frames = integers([_FRAMES.get(run.tag, 0) for run in runs])
        self.is_heading = self.frames >= _FRAMES["h6"]
        self.starts, self.ends = integers(layout.box_starts), integers(layout.box_ends)
        self.parents = integers(layout.box_parents)
        hints = [run.hints for run in runs]
        self.names, firsts = _first_places(layout.box_tags + layout.box_hints + hints)
        """The distinct tags, and then the distinct hints. The arrays below count in this list."""
        places = (firsts == np.arange(len(firsts))).cumsum()[firsts] - 1
        self.box_tags, self.box_hints = places[:boxes], places[boxes : 2 * boxes]
        self.run_hints = places[2 * boxes :]


def reduced(scan: Scan, chosen: Integers) -> Scan:
    """The page as if it had only the runs at these ascending indices."""
    whole = scan.layout
    starts = chosen.searchsorted(integers(whole.box_starts))
    ends = chosen.searchsorted(integers(whole.box_ends))
    boxes = indices(starts < ends).tolist()
    numbers = dict(zip(boxes, range(len(boxes)), strict=True))
    runs = [whole.runs[index] for index in chosen.tolist()]
    layout = replace(
        whole,
        runs=[replace(run, box=numbers[run.box]) for run in runs],
        box_parents=[numbers[whole.box_parents[box]] for box in boxes],
        box_tags=[whole.box_tags[box] for box in boxes],
        box_hints=[whole.box_hints[box] for box in boxes],
        box_starts=starts[boxes].tolist(),
        box_ends=ends[boxes].tolist(),
        menus={mark: int(chosen.searchsorted(at)) for mark, at in whole.menus.items()},
    )
    headline = [layout.runs[layout.index(run)] for run in scan.headline]
    return replace(scan, layout=layout, headline=headline, roles=Roles(layout, headline))
