"""The page as a tree of groups over a sequence of runs, and the records that repeat in it.

A chain is a box with those inside it that hold the same runs, so that the number of wrappers makes
no difference. A group is a chain of several runs. Three or more sibling groups of one kind are a
series, and each of them is a record: a post, a card, a teaser, a row.
"""

import numpy as np

from plainpage.formats.html.choose.arrays import Columns, Integers, indices, ranks

_MIN_RECORDS = 3
_DOUBLINGS = 4


class Groups:
    """In page order. Group 0 is the page, and stands for "none" where a record is asked for."""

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
