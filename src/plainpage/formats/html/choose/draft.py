"""A choice in the making: the page as arrays, the network's beliefs, and what is kept so far."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from plainpage.formats.html.choose.arrays import Columns, Flags, Integers, indices, range_sums
from plainpage.formats.html.choose.groups import Groups
from plainpage.formats.html.choose.network import Beliefs
from plainpage.formats.html.scan import Scan
from plainpage.formats.html.tree import EMBED
from plainpage.model.lazy import lazy

LINE_CHARS = 100
PARAGRAPH_CHARS = 200
LIKELY_THREAD = 0.5
FEW_RUNS = 40
"""The network has seen few pages as small as this, so there the names of boxes count for more."""
_MANUAL = 0.2


class Post(NamedTuple):
    """One message of a thread, as indices of runs."""

    span: range
    author: int
    date: int | None


class Draft:
    """Rules change `kept` in place. Other arrays have an entry for each run, or for each box."""

    def __init__(self, scan: Scan, page: Columns, groups: Groups, beliefs: Beliefs) -> None:
        self.scan, self.layout, self.runs = scan, scan.layout, scan.layout.runs
        self.page = page
        self.groups, self.starts, self.ends = groups, page.starts, page.ends
        self.scores, self.inside = beliefs.content, beliefs.inside
        self.headline = [at for at in scan.headline_indices if at < len(self.runs)]
        # An embed's label is our word, not the page's: like an image, it follows its neighbours.
        is_text = np.array([EMBED not in name for name in page.names])
        self.sizes = page.lengths * is_text[page.run_hints]
        self.body_sizes = self.sizes.copy()
        self.body_sizes[self.headline] = 0
        self.linked = np.minimum(page.linked, self.sizes)
        self.is_link = 2 * self.linked > self.sizes
        self.kept: Flags = np.zeros(len(self.runs), np.bool_)
        weights = (self.sizes + 1) / (self.sizes + 1).sum()
        self.is_manual = bool(beliefs.manual @ weights > _MANUAL)
        self.thread, self.article = beliefs.thread @ weights, beliefs.article @ weights
        """How likely it is that the page is one."""
        self.posts: list[Post] = []
        self.box_sizes = self.sums(self.sizes)

    @lazy
    def neighbours(self) -> tuple[Integers, Integers]:
        """The nearest run with text on either side; past the page's ends, the outermost one."""
        index = np.arange(len(self.sizes))
        texts = indices(self.sizes) if self.box_sizes[0] else index
        return (
            texts.take(texts.searchsorted(index) - 1, mode="clip"),
            texts.take(texts.searchsorted(index, "right"), mode="clip"),
        )

    @lazy
    def markups(self) -> Integers:
        """For each run. Equal for like parts of posts, however deep they nest."""
        kinds, boxes = self.groups.box_kinds, self.page.boxes
        markups: Integers = kinds[boxes] * 31 + kinds[self.page.parents[boxes]]
        return markups

    def span(self, box: int) -> slice:
        """The box's runs."""
        return slice(self.layout.box_starts[box], self.layout.box_ends[box])

    def sums(self, per_run: np.ndarray) -> np.ndarray:
        """For each box."""
        return range_sums(per_run, self.starts, self.ends)

    def covered(self, boxes: Integers | list[int]) -> Flags:
        """Which runs are in any of the boxes."""
        size = len(self.runs) + 1
        opened = np.bincount(self.starts[boxes], minlength=size)
        depth: Integers = (opened - np.bincount(self.ends[boxes], minlength=size)).cumsum()
        return depth[:-1] > 0

    def widest_box(self, run: int, first: int, end: int) -> slice:
        """The runs of the largest box around `run` that stays within `first` to `end`."""
        found = slice(run, run + 1)
        for span in map(self.span, self.layout.boxes_around(self.runs[run])):
            if span.start < first or span.stop > end:
                break
            found = span
        return found

    def box_around(self, run: int, tags: Container[str]) -> int:
        """The nearest with one of the tags, or else the page."""
        around = self.layout.boxes_around(self.runs[run])
        return next((box for box in around if self.layout.box_tags[box] in tags), 0)

    def tagged(self, tags: Container[str]) -> Integers:
        names, places = self.page.names, self.page.box_tags
        return indices(np.array([name in tags for name in names[: places.max() + 1]])[places])
