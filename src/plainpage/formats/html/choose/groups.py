"""The page as a tree of groups over a sequence of runs.

A group is a box of several runs, or a chain of boxes that hold the same ones, so that the number
of wrappers makes no difference. The boxes around a single run only lend it their names.
"""

from typing import NamedTuple

import numpy as np

from plainpage.formats.html.choose.arrays import Integers, indices, integers, ranks
from plainpage.formats.html.choose.characters import Texts
from plainpage.formats.html.layout import Layout, Run

_HINT_SAMPLE = 100


class Bag(NamedTuple):
    """Hashed words, and the index of the run or group that each belongs to, ascending."""

    hashes: Integers
    owners: Integers


class Groups:
    """In page order. Group 0 is the page."""

    def __init__(self, layout: Layout, chosen: Integers, runs: list[Run]) -> None:
        starts = chosen.searchsorted(integers(layout.box_starts))
        ends = chosen.searchsorted(integers(layout.box_ends))
        parents = integers(layout.box_parents)
        is_shared = ends - starts > 1
        opens = (starts != starts[parents]) | (ends != ends[parents])
        is_shared[0] = opens[0] = True
        shared, single = indices(is_shared), indices(~is_shared & (starts < ends))
        outermost_single = single[is_shared[parents[single]]]
        heads = indices(opens & is_shared)
        group_of = heads.searchsorted(np.arange(len(starts)), "right") - 1
        self.starts, self.ends, self.parents = starts[heads], ends[heads], group_of[parents[heads]]
        holders = integers([run.box for run in runs])
        holders[starts[outermost_single]] = parents[outermost_single]
        self.run_groups = group_of[holders]

        # A body's classes describe the template, and name every feature that it has.
        names = _Names(
            [
                "body" if tag == "body" else f"{tag} {hints}"
                for tag, hints in zip(layout.box_tags, layout.box_hints, strict=True)
            ]
            + [run.hints for run in runs]
        )
        self.names = names.bag(shared, group_of[shared])
        self.box_names = names.bag(single, starts[single])
        self.inline_names = names.bag(len(starts) + np.arange(len(runs)), np.arange(len(runs)))
        # The kind of a group or a run is its outer box's tag and first name.
        self.kinds = names.first_two_words(heads)
        self.run_kinds = np.zeros(len(runs), np.intp)
        self.run_kinds[starts[outermost_single]] = names.first_two_words(outermost_single)
        self.depths = self.down(np.ones(len(heads)))
        self.run_paths = ranks(self.down(_scramble(self.kinds)) + _scramble(self.run_kinds))

    def down(self, values: np.ndarray) -> np.ndarray:
        """For each run, the sum of `values` over the groups around it."""
        size = self.ends[0] + 1
        steps = np.bincount(self.starts, values, size) - np.bincount(self.ends, values, size)
        return steps[:-1].cumsum()


def _scramble(kinds: Integers) -> Integers:
    return (kinds * 2654435761 >> 8) % 1000003


class _Names:
    """The words of tags and classes. Most names recur, so each is hashed once."""

    def __init__(self, names: list[str]) -> None:
        places = {name: place for place, name in enumerate(dict.fromkeys(names))}
        self._which = integers(map(places.__getitem__, names))
        self._texts = Texts([name[:_HINT_SAMPLE] for name in places])
        self._hashes, sources = self._texts.with_stems()
        bounds = sources.searchsorted(np.arange(len(places) + 1))
        self._firsts, self._counts = bounds[:-1], bounds[1:] - bounds[:-1]

    def bag(self, names: Integers, owners: Integers) -> Bag:
        which = self._which[names]
        counts = self._counts[which]
        shifts = (self._firsts[which] - counts.cumsum() + counts).repeat(counts)
        return Bag(self._hashes[np.arange(len(shifts)) + shifts], owners.repeat(counts))

    def first_two_words(self, names: Integers) -> Integers:
        texts, which = self._texts, self._which[names]
        first = texts.first_words[which]
        return texts.words[first] * 31 + texts.words[first + (texts.word_counts[which] > 1)]
