"""A layout's boxes as arrays, for the rules that weigh them."""

import numpy as np

from plainpage.extract.choose.arrays import integers, range_sums
from plainpage.extract.layout import Layout


class Boxes:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.starts = integers(layout.box_starts)
        self.ends = integers(layout.box_ends)
        self.run_sizes = integers([len(run.text) for run in layout.runs]).astype(np.float32)
        self.sizes = self.sums(self.run_sizes)
        self._hints = "\n" + "\n".join(layout.box_hints)
        self._hint_ends = (integers(map(len, layout.box_hints)) + 1).cumsum()

    def span(self, box: int) -> slice:
        """The box's runs."""
        return slice(self.layout.box_starts[box], self.layout.box_ends[box])

    def sums(self, per_run: np.ndarray) -> np.ndarray:
        return range_sums(per_run, self.starts, self.ends)

    def named(self, parts: tuple[str, ...]) -> list[int]:
        """The boxes with one of the parts in their hints. A newline stands before each box's."""
        found = []
        for part in parts:
            at = self._hints.find(part)
            while at >= 0:
                found.append(at)
                at = self._hints.find(part, at + 1)
        return sorted(set(self._hint_ends.searchsorted(found, "right").tolist())) if found else []
