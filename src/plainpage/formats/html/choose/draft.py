"""A choice in the making: the page as arrays, the network's beliefs, and what is kept so far."""

from collections.abc import Iterator

import numpy as np

from plainpage.formats.html.choose.arrays import Flags, Integers, indices, integers, range_sums
from plainpage.formats.html.choose.network import Beliefs
from plainpage.formats.html.metadata.jsonld import types_of
from plainpage.formats.html.source import Source
from plainpage.formats.html.tree import EMBED, HEADINGS
from plainpage.model.lazy import lazy

CERTAIN = 0.7
"""From this score, no rule about stray lines overrules the network."""
LINE_CHARS = 100
PARAGRAPH_CHARS = 200
_MANUAL = 0.5
_HEADINGS = frozenset(HEADINGS)
_MAX_DEPTH = 64


def is_prose(sizes: Integers) -> bool:
    """Whether runs of these sizes are mostly paragraphs, as an article's are and a listing's not."""
    return bool(sizes[sizes > PARAGRAPH_CHARS].sum() > 0.5 * sizes.sum())


class Draft:
    """Rules change `kept` in place. Other arrays have an entry for each run, or for each box."""

    def __init__(self, source: Source, beliefs: Beliefs, paths: Integers) -> None:
        self.source, self.layout, self.runs = source, source.layout, source.layout.runs
        self.scores, self.inside, self.paths = beliefs.content, beliefs.inside, paths
        self.headline = [self.runs.index(run) for run in source.headline]
        # An embed's label is our word, not the page's: like an image, it follows its neighbours.
        self.sizes = integers([0 if EMBED in run.hints else len(run.text) for run in self.runs])
        self.linked = np.minimum(integers([run.linked for run in self.runs]), self.sizes)
        self.kept: Flags = np.zeros(len(self.runs), np.bool_)
        self.is_manual = bool(beliefs.manual @ (self.sizes + 1) > _MANUAL * (self.sizes + 1).sum())
        self.starts, self.ends = integers(self.layout.box_starts), integers(self.layout.box_ends)
        self.box_sizes = self.sums(self.sizes)
        self._hints = "\n" + "\n".join(self.layout.box_hints)
        self._hint_ends = (integers(map(len, self.layout.box_hints)) + 1).cumsum()

    @lazy
    def headings(self) -> list[int]:
        return [at for at, run in enumerate(self.runs) if run.frame and run.frame.tag in _HEADINGS]

    @lazy
    def neighbours(self) -> tuple[Integers, Integers]:
        """The nearest run with text on either side; past the page's ends, the outermost one."""
        index = np.arange(len(self.sizes))
        texts = indices(self.sizes) if self.sizes.any() else index
        return (
            texts[np.maximum(texts.searchsorted(index) - 1, 0)],
            texts[np.minimum(texts.searchsorted(index, "right"), len(texts) - 1)],
        )

    def states(self, kind: str) -> bool:
        """Whether the page's JSON-LD has a thing of this type, in lower case."""
        return any(kind in types_of(thing) for thing in self.source.graph.things)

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

    def holds_headline(self, box: int) -> bool:
        return any(self.starts[box] <= at < self.ends[box] for at in self.headline)

    def boxes_around(self, run: int) -> Iterator[int]:
        """From the innermost outwards, without the page itself."""
        box, parents = self.runs[run].box, self.layout.box_parents
        for _ in range(_MAX_DEPTH):
            if not box:
                return
            yield box
            box = parents[box]

    def widest_box(self, run: int, first: int, end: int) -> slice:
        """The runs of the largest box around `run` that stays within `first` to `end`."""
        found = slice(run, run + 1)
        for span in map(self.span, self.boxes_around(run)):
            if span.start < first or span.stop > end:
                break
            found = span
        return found

    def markup(self, run: int) -> tuple[str, ...]:
        """Equal for like parts of posts or sections, however deep they nest."""
        layout, box = self.layout, self.runs[run].box
        names = (layout.box_hints[b].partition(" ")[0] for b in (box, layout.box_parents[box]))
        return layout.box_tags[box], *names

    def target(self, run: int) -> str:
        """Where the run's first link leads."""
        styles = self.layout.styles[self.runs[run].start : self.runs[run].end]
        return next((link.attr("href") or "" for _, link, _ in styles if link is not None), "")

    def tagged(self, tags: tuple[str, ...]) -> list[int]:
        return [box for box, tag in enumerate(self.layout.box_tags) if tag in tags]

    def named(self, parts: tuple[str, ...]) -> list[int]:
        """The boxes with one of the parts in their hints. A newline stands before each box's."""
        found = []
        for part in parts:
            at = self._hints.find(part)
            while at >= 0:
                found.append(at)
                at = self._hints.find(part, at + 1)
        return sorted(set(self._hint_ends.searchsorted(found, "right").tolist())) if found else []
