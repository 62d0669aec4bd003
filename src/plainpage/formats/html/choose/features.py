"""What the network sees of a page. Training and serving both come through here.

Training standardises each feature, so none needs a scale of its own.
"""

from typing import NamedTuple

import numpy as np

from plainpage.formats.html.choose import characters as chars
from plainpage.formats.html.choose.arrays import (
    Columns,
    Floats,
    Integers,
    indices,
    integers,
    range_sums,
)
from plainpage.formats.html.choose.groups import Groups
from plainpage.formats.html.choose.wording import Bag, Wording
from plainpage.formats.html.layout import Kind
from plainpage.formats.html.scan import Scan
from plainpage.model import tree

_IDEOGRAPH_WIDTH = 2.5
_NEIGHBOURHOOD = 6
_FRAME_TAGS = ("h1", "h2", "h3", "h4 h5 h6", "li", "td th table", "blockquote", "figure", "dt dd")
_FRAMES = {tag: number for number, tags in enumerate(_FRAME_TAGS, 1) for tag in tags.split()}
_FRAME_NUMBERS = np.arange(1, len(_FRAME_TAGS) + 1)[:, None]
_LAST_CLASSES = np.array([[chars.DIGIT], *([kind] for kind in range(chars.STOP, chars.CLASSES))])
_MARKS = np.array([[tree.BOLD], [tree.ITALIC], [tree.IMAGE]])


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
    run_words: Integers
    """The owners in `words` of each run's text and link."""
    run_names: Integers
    run_chains: Integers
    group_chains: Integers
    run_groups: Integers
    run_senders: Integers
    """The group around its own, its record, and the page."""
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
    """What each run is like in itself: its length, letters, links and frame."""

    def __init__(self, scan: Scan, page: Columns, wording: Wording) -> None:
        runs, styles, texts = scan.layout.runs, scan.layout.styles, wording.texts
        count = len(runs)
        self.classes = texts.class_counts(count)
        self.shares = self.classes[: chars.SPACE] / (texts.lengths[:count] + 1)
        self.widths = 1 + (_IDEOGRAPH_WIDTH - 1) * self.shares[chars.IDEOGRAPH]
        self.sizes = page.lengths * self.widths
        self.link_share = page.linked / np.maximum(page.lengths, 1)
        self.prose = self.sizes * (1 - self.link_share) * ((self.sizes - 30) / 70).clip(0, 1)
        self.first = texts.classes[texts.offsets[:count]]
        self.last = texts.classes[texts.offsets[1 : count + 1] - 2]
        self.frames = integers([_FRAMES.get(run.tag, 0) for run in runs])
        self.marks = integers([styles[run.start][0] for run in runs])
        self.is_heading = (self.frames >= 1) & (self.frames <= 4)
        self.is_code = integers([run.kind for run in runs]) == Kind.CODE
        self.is_empty = page.lengths == 0
        self.overlaps = wording.overlaps()
        self.overlap_shares = self.overlaps / np.maximum(texts.word_counts[:count], 1)
        first_seen: dict[str, int] = {}
        self.firsts = integers(map(first_seen.setdefault, page.texts, range(count)))
        """The first run that has the same text."""


def describe(scan: Scan, page: Columns) -> tuple[Features, Groups]:
    wording = Wording(scan, page)
    names, box_kinds = wording.names()
    groups, measures = Groups(page, box_kinds), _Measures(scan, page, wording)
    count, size = len(page.texts), len(groups.starts)
    index = np.arange(count)
    headline = min(scan.headline_indices[0], count - 1) if scan.headline else -1
    path_sizes = np.bincount(groups.run_paths)
    path_ends = (path_sizes.cumsum() + count)[groups.run_paths]
    path_starts = path_ends - path_sizes[groups.run_paths]
    worded = np.concatenate([indices(page.lengths), [count]])
    borders = np.concatenate([groups.starts, groups.ends])
    tour = borders.argsort(kind="stable")
    neighbours = [
        np.maximum(index - 1, 0),
        np.minimum(index + 1, count - 1),
        np.maximum.accumulate(index * measures.is_heading),
    ]
    near_starts = np.maximum(index - _NEIGHBOURHOOD, 0)
    near_ends = np.minimum(index + _NEIGHBOURHOOD + 1, count)
    senders = [groups.parents[groups.run_groups], groups.run_records, index * 0]
    chains = groups.box_chains
    return Features(
        runs=_table(_run_rows(scan, page, wording, measures, groups, headline)),
        groups=_table(_group_rows(measures, groups, headline)),
        weights=np.sqrt(measures.sizes + 1, dtype=np.float32)[:, None] / 8,
        words=wording.words(),
        names=names,
        chains=Bag(wording.box_names.ravel(), chains.repeat(2), int(chains[-1]) + 1),
        run_words=np.array([index, wording.run_targets + count]).T,
        run_names=wording.run_names,
        run_chains=groups.run_chains,
        group_chains=chains[groups.boxes],
        run_groups=groups.run_groups,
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


def _table(blocks: list[np.ndarray]) -> Floats:
    """A column for each row of the blocks."""
    return np.concatenate(blocks, dtype=np.float32).T


def _run_rows(
    scan: Scan, page: Columns, wording: Wording, own: _Measures, groups: Groups, headline: int
) -> list[np.ndarray]:
    count, runs, texts = len(page.texts), scan.layout.runs, wording.texts
    index, anchor = np.arange(count), max(headline, 0)
    links = integers([run.links for run in runs])
    targets, paths, records = wording.run_targets, groups.run_paths, groups.run_records
    target_words = texts.word_counts[targets + count]
    prose_before = own.prose.cumsum() - own.prose
    total, path_prose = own.prose.sum() + 1, np.bincount(paths, own.prose)
    depths = groups.down(np.ones(len(groups.starts)))
    shared_depth = groups.down((groups.starts <= anchor) & (anchor < groups.ends))
    h1s = (own.frames == 1).cumsum()
    menus = integers(scan.layout.menus.values()).searchsorted(index, "right")
    is_later = (own.firsts < index) > own.is_empty
    amounts = [
        own.sizes,
        links,
        page.linked * own.widths / np.maximum(links, 1),
        integers([run.end - run.start for run in runs]),
        target_words,
        np.bincount(targets)[targets] * (target_words > 0),
        np.bincount(own.firsts)[own.firsts] * ~own.is_empty,
        np.bincount(paths)[paths],
        depths[anchor] - shared_depth,
        depths - shared_depth,
        index - anchor,
        anchor - index,
        (prose_before - prose_before[anchor]) / 100,
        (prose_before[anchor] - prose_before) / 100,
        (index - groups.starts[records]) * (records > 0),
        own.overlaps[0],
        own.overlaps[4],
    ]
    plain = [
        np.minimum(own.sizes, 400) / 100,
        np.minimum(own.sizes, 40) / 10,
        own.sizes / total,
        own.link_share,
        own.link_share > 0.9,
        # A place on this page: "#" is of no other class.
        texts.classes[texts.offsets[targets + count]] == chars.OTHER,
        own.is_code,
        own.is_empty,
        is_later,
        is_later & (own.firsts >= groups.starts[records]) & (records > 0),
        # Capitals and spaces would teach the network English; letters are letters.
        own.shares[: chars.DIGIT].sum(axis=0),
        own.shares[chars.UPPER] > 0.5,
        own.shares[chars.UPPER],
        own.shares[chars.DIGIT],
        own.first == chars.DIGIT,
        own.first > chars.SPACE,
        index / count,
        prose_before / total,
        index == headline,
        h1s > h1s[anchor],
        menus > menus[anchor],
        menus < menus[anchor],
        path_prose[paths] / total,
        path_prose[paths] / (path_prose.max() + 1),
        index == groups.starts[groups.run_groups],
        index == groups.ends[groups.run_groups] - 1,
        records > 0,
    ]
    of_page = [headline >= 0, np.log1p(total), np.log1p(count), np.log1p(texts.word_counts[-2])]
    return [
        np.log1p(np.maximum(np.array(amounts, np.float32), 0)),
        np.log1p(own.classes[chars.STOP :], dtype=np.float32),
        np.array(plain, np.float32),
        own.overlap_shares,
        own.last == _LAST_CLASSES,
        own.frames == _FRAME_NUMBERS,
        own.marks & _MARKS > 0,
        np.array(of_page)[:, None].repeat(count, 1),
    ]


def _group_rows(own: _Measures, groups: Groups, headline: int) -> list[np.ndarray]:
    starts, ends, parents = groups.starts, groups.ends, groups.parents
    declared = own.sizes * own.overlap_shares[4]
    by_size = [own.sizes, own.prose, own.sizes * own.link_share, declared]
    by_count = [own.is_heading, own.is_empty, own.last == chars.STOP, own.is_code]
    sums = range_sums(np.array(by_size + by_count), starts, ends)
    size, prose, runs = sums[0] + 1, sums[1] + 1, ends - starts
    own_prose = np.bincount(groups.run_groups, own.prose, len(parents))
    amounts = [
        size,
        runs,
        size / runs,
        np.bincount(parents[1:], minlength=len(parents)),
        np.bincount(groups.run_groups, minlength=len(parents)),
        groups.series_sizes,
        np.bincount(groups.series, size)[groups.series] / size,
    ]
    plain = [
        size / size[0],
        prose / prose[0],
        size / size[parents],
        prose / prose[parents],
        own_prose / (own_prose.max() + 1),
        own_prose / size,
        starts == starts[parents],
        ends == ends[parents],
        own.is_heading[starts],
        own.is_empty[starts],
        (starts <= headline) & (headline < ends),
        ends <= headline,
        groups.is_record,
    ]
    return [np.log1p(amounts), np.array(plain, np.float32), sums[1:4] / size, sums[4:] / runs]
