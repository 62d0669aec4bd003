"""The layout as arrays: a column for each property of its runs, and the groups that they form."""

import struct
from collections.abc import Iterable
from copy import copy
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
_MIN_RECORDS, _DOUBLINGS = 3, 4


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


class Groups:
    """The page as a tree of groups, in page order. Group 0 is the page, and stands for no record.

    A chain is a box with those inside it that hold the same runs, so that the number of wrappers
    makes no difference. A group is a chain of several runs. Three or more sibling groups of one
    kind are a series, and each of them is a record: a post, a card, a teaser, a row.
    """

    def __init__(self, page: Columns, box_kinds: Integers) -> None:
        opens = (page.starts != page.starts[page.parents]) | (page.ends != page.ends[page.parents])
        is_shared = page.ends - page.starts > 1
        opens[0] = is_shared[0] = True
        self.box_chains = opens.cumsum() - 1
        self.run_chains = self.box_chains[page.boxes]
        self.boxes = indices(opens & is_shared)
        """The outermost box of each group."""
        # For a box of several runs, the group that it is part of.
        group_of = (opens & is_shared).cumsum() - 1
        self.starts, self.ends = page.starts[self.boxes], page.ends[self.boxes]
        self.parents = group_of[page.parents[self.boxes]]
        outermost = indices(opens)[self.run_chains]
        is_alone = ~is_shared[outermost] | (self.run_chains == 0)
        self.run_groups = group_of[np.where(is_alone, page.parents[outermost], outermost)]
        self.box_kinds, self.kinds = box_kinds, box_kinds[self.boxes]
        self.run_paths = ranks(self.down(self.kinds) + box_kinds[outermost] * is_alone * 3)
        """Equal for runs under the same tags and classes: the like parts of records."""

        count = len(self.boxes)
        index, siblings = np.arange(count), self.kinds * count + self.parents
        siblings[0] = -1
        self.series = ranks(siblings)
        self.series_sizes = np.bincount(self.series)[self.series]
        # Of several writes to one place, the last one stays.
        firsts, lasts = np.empty((2, count), np.intp)
        firsts[self.series[::-1]], lasts[self.series] = self.starts[::-1], self.ends
        self.series_starts, self.series_ends = firsts[self.series], lasts[self.series]
        self.is_record = self.series_sizes >= _MIN_RECORDS
        nearest = np.where(self.is_record, index, self.parents)
        for _ in range(_DOUBLINGS):
            nearest = nearest[nearest]
        self.run_records = (nearest * self.is_record[nearest])[self.run_groups]
        """The innermost record around each run."""

    def down(self, values: np.ndarray) -> np.ndarray:
        """For each run, the sum of `values` over the groups around it."""
        size = self.ends[0] + 1
        steps = np.bincount(self.starts, values, size) - np.bincount(self.ends, values, size)
        return steps[:-1].cumsum()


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
    part = copy(scan)
    part.layout, part.headline = layout, [layout.runs[layout.index(run)] for run in scan.headline]
    part.roles = Roles(layout, part.headline)
    return part
