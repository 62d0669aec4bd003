"""What the network sees of a page. Training and serving both come through here.

Training standardises each feature, so none needs a scale of its own.
"""

from typing import NamedTuple

import numpy as np

from plainpage.formats.html.choose import characters as chars
from plainpage.formats.html.choose.arrays import (
    FRAME_TAGS,
    Columns,
    Floats,
    Integers,
    indices,
    integers,
    range_sums,
)
from plainpage.formats.html.choose.groups import Groups
from plainpage.formats.html.choose.wording import Bag, Wording
from plainpage.formats.html.scan import Scan

_IDEOGRAPH_WIDTH = 2.5
_NEIGHBOURHOOD = 6
# Training cuts longer pages down, so larger figures would mean nothing to the network.
_PAGE_LIMITS = (1, 40_000, 400)
# A link leads to this page, within the site, or to a whole address. A manual's are mostly relative.
_LINK_OPENINGS = {"": 0, "#": 1, "/": 2, "h": 4}
_RELATIVE, _TO_FILE = 8, 16
_LINK_FLAGS = 1 << np.arange(5)[:, None]
_FRAME_NUMBERS = np.arange(1, len(FRAME_TAGS) + 1)[:, None]
_LAST_CLASSES = np.array([[chars.DIGIT], *([kind] for kind in range(chars.STOP, chars.CLASSES))])


class Features(NamedTuple):
    """Numbers, words, and the routes along which the network passes its messages."""

    runs: Floats
    groups: Floats
    weights: Floats
    """How much each run counts in a mean."""
    words: Bag
    names: Bag
    chains: Bag
    """Its rows are the owners of `names`."""
    run_names: Integers
    run_chains: Integers
    group_chains: Integers
    run_senders: Integers
    """Its own group, the one around that, its record, and the page."""
    run_neighbours: Integers
    """The run before, the run after, and the nearest heading above."""
    group_openers: Integers
    """A group's first words often say what it is: "Related products"."""
    order: Integers
    """The runs in page order, and again by their paths. A range is a stretch of this."""
    run_starts: Integers
    run_ends: Integers
    """The ranges before a run, after it, and of its path."""
    group_starts: Integers
    group_ends: Integers
    """The ranges of a group, and of its series."""
    tour: Integers
    """Each group, once where it opens and once where it closes."""
    tour_signs: Floats
    run_stops: Integers
    """How much of the tour precedes each run."""


class _Measures:
    """What each run is like in itself: its length, letters and links."""

    def __init__(self, page: Columns, wording: Wording) -> None:
        count, texts = len(page.texts), wording.texts
        self.classes = texts.class_counts(count)
        self.shares = self.classes[chars.UPPER : chars.SPACE] / (texts.lengths[:count] + 1)
        """Of capitals, ideographs and digits."""
        self.sizes = page.lengths * (1 + (_IDEOGRAPH_WIDTH - 1) * self.shares[1])
        self.link_share = page.linked / np.maximum(page.lengths, 1)
        self.unlinked = self.sizes * (1 - self.link_share)
        self.prose = self.unlinked * np.interp(self.sizes, (30, 100), (0, 1))
        self.last = texts.classes[texts.offsets[1 : count + 1] - 2]
        self.is_empty = page.lengths == 0
        self.is_repeat = (page.firsts < np.arange(count)) > self.is_empty
        self.overlaps = wording.overlaps()


def describe(scan: Scan, page: Columns) -> tuple[Features, Groups]:
    wording = Wording(scan, page)
    names, box_kinds = wording.names()
    groups, measures = Groups(page, box_kinds), _Measures(page, wording)
    count, size = len(page.texts), len(groups.starts)
    index = np.arange(count)
    headline = min(scan.layout.index(scan.headline[0]), count - 1) if scan.headline else -1
    path_sizes = np.bincount(groups.run_paths)
    path_ends = (path_sizes.cumsum() + count)[groups.run_paths]
    path_starts = path_ends - path_sizes[groups.run_paths]
    worded = np.concatenate([indices(page.lengths), [count]])
    borders = np.concatenate([groups.starts, groups.ends])
    tour = borders.argsort(kind="stable")
    neighbours = [
        np.maximum(index - 1, 0),
        np.minimum(index + 1, count - 1),
        np.maximum.accumulate(index * page.is_heading),
    ]
    near_starts = np.maximum(index - _NEIGHBOURHOOD, 0)
    near_ends = np.minimum(index + _NEIGHBOURHOOD + 1, count)
    senders = [groups.run_groups, groups.parents[groups.run_groups], groups.run_records, index * 0]
    chains = groups.box_chains
    return Features(
        runs=_run_table(scan, page, measures, groups, headline),
        groups=_group_table(page, measures, groups, headline),
        weights=np.sqrt(measures.sizes + 1, dtype=np.float32)[:, None] / 8,
        words=wording.words(),
        names=names,
        chains=Bag(wording.box_names.ravel(), chains.repeat(2), int(chains[-1]) + 1),
        run_names=page.run_hints,
        run_chains=groups.run_chains,
        group_chains=chains[groups.boxes],
        run_senders=np.array(senders).T,
        run_neighbours=np.array(neighbours).T,
        group_openers=np.minimum(worded[worded.searchsorted(groups.starts)], groups.ends - 1),
        order=np.concatenate([index, groups.run_paths.argsort(kind="stable")]),
        run_starts=np.array([near_starts, index, path_starts]).T,
        run_ends=np.array([index + 1, near_ends, path_ends]).T,
        group_starts=np.array([groups.starts, groups.series_starts]).T,
        group_ends=np.array([groups.ends, groups.series_ends]).T,
        tour=tour % size,
        tour_signs=np.where(tour < size, np.float32(1), np.float32(-1))[:, None],
        run_stops=borders[tour].searchsorted(index, "right"),
    ), groups


def _table(amounts: list[np.ndarray], plain: list[np.ndarray], *blocks: np.ndarray) -> Floats:
    """A column for each amount's logarithm, each plain value, and each row of the blocks."""
    logarithms = np.log1p(np.maximum(np.array(amounts, np.float32), 0))
    return np.concatenate([logarithms, np.array(plain, np.float32), *blocks], dtype=np.float32).T


def _run_table(scan: Scan, page: Columns, own: _Measures, groups: Groups, headline: int) -> Floats:
    count, paths = len(page.texts), groups.run_paths
    index, anchor = np.arange(count), max(headline, 0)
    prose_before = own.prose.cumsum() - own.prose
    prose_since = (prose_before - prose_before[anchor]) / 100
    total, path_prose = own.prose.sum() + 1, np.bincount(paths, own.prose)[paths]
    holds_headline = (groups.starts <= anchor) & (anchor < groups.ends)
    shared_depth = groups.down(holds_headline)
    menus = integers(scan.layout.menus.values()).searchsorted(index, "right")
    targets = [run.target for run in scan.layout.runs]
    links = [_LINK_OPENINGS.get(t[:1], _RELATIVE) + _TO_FILE * (".htm" in t) for t in targets]
    of_page = np.log1p(np.minimum([headline >= 0, total, count], _PAGE_LIMITS))
    amounts = [
        own.sizes,
        np.bincount(page.firsts)[page.firsts] * ~own.is_empty,
        np.bincount(paths)[paths],
        shared_depth[anchor] - shared_depth,
        groups.down(~holds_headline),
        index - anchor,
        anchor - index,
        prose_since,
        -prose_since,
    ]
    plain = [
        np.minimum(own.sizes, 400) / 100,
        own.sizes / total,
        own.link_share,
        own.is_empty,
        own.is_repeat,
        own.shares[0],
        own.shares[2],
        index / count,
        prose_before / total,
        index == headline,
        np.sign(menus - menus[anchor]),
        path_prose / total,
        path_prose / (path_prose.max() + 1),
        index == groups.starts[groups.run_groups],
        index == groups.ends[groups.run_groups] - 1,
    ]
    return _table(
        amounts,
        plain,
        np.log1p(own.classes[chars.STOP :], dtype=np.float32),
        own.overlaps,
        own.last == _LAST_CLASSES,
        page.frames == _FRAME_NUMBERS,
        integers(links) & _LINK_FLAGS > 0,
        of_page[:, None].repeat(count, 1),
    )


def _group_table(page: Columns, own: _Measures, groups: Groups, headline: int) -> Floats:
    starts, ends, parents = groups.starts, groups.ends, groups.parents
    per_run = [own.sizes, own.prose, own.unlinked, own.sizes * own.overlaps[1]]
    sums = range_sums(np.array([*per_run, own.sizes * own.is_repeat]), starts, ends)
    sizes, runs = sums[:2] + 1, ends - starts
    size, own_prose = sizes[0], np.bincount(groups.run_groups, own.prose, len(parents))
    amounts = [
        size,
        runs,
        groups.series_sizes,
        np.bincount(groups.series, size)[groups.series] / size,
    ]
    plain = [
        own_prose / (own_prose.max() + 1),
        own_prose / size,
        starts == starts[parents],
        ends == ends[parents],
        page.is_heading[starts],
        own.is_empty[starts],
        (starts <= headline) & (headline < ends),
        ends <= headline,
    ]
    shares = sizes / sizes[:, :1], sizes / sizes.take(parents, axis=1), sums[1:] / size
    return _table(amounts, plain, *shares)
