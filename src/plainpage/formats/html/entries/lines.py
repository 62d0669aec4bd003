"""A page as lines, of which those with like markup set its entries apart."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from plainpage.formats.html.choose import Choice
from plainpage.formats.html.layout import Run
from plainpage.formats.html.scan import Scan
from plainpage.formats.html.spans import SpanMaker
from plainpage.model.options import Options
from plainpage.model.tree import Span

_MAX_FIELDS = 30
# Choosing treats a page as a manual on a slight belief. Denying it entries takes a firm one.
_SURELY_MANUAL = 0.75


class Lines:
    """A page's runs, by their indices."""

    def __init__(self, scan: Scan, choice: Choice, options: Options) -> None:
        self.scan, self.choice, self.layout, self.runs = scan, choice, scan.layout, scan.layout.runs
        kept = [True] * len(self.runs) if options.select else choice.kept.tolist()
        for at in scan.headline_indices:
            kept[at] &= bool(options.select)
        self.keep(kept)
        self.is_manual = choice.manual > _SURELY_MANUAL
        # An entry has its link and its picture, whatever the Markdown is to show.
        self.maker = SpanMaker(scan.layout, scan.head.base, Options())

    def keep(self, kept: list[bool]) -> None:
        self.kept = kept
        self.sizes = [len(run.text) * is_kept for run, is_kept in zip(self.runs, kept, strict=True)]

    def spans(self, indices: Iterable[int]) -> list[Span]:
        return [span for at in indices for span in self.maker.spans(self.runs[at])]

    def names(self, at: int) -> str:
        return self.layout.names(self.runs[at])

    def fields(self, indices: Iterable[int]) -> list[list[int]]:
        """These lines by their markup, the commonest first."""
        fields, layout = defaultdict(list), self.layout
        for at in indices:
            run = self.runs[at]
            box = layout.box_tags[run.box], layout.box_hints[run.box].partition(" ")[0]
            inline = [name for name in run.hints.split() if name != "tbody"]
            fields[run.tag, re.sub(r"\d", "", " ".join([*box, *inline[:2]]))].append(at)
        return sorted(fields.values(), key=len, reverse=True)[:_MAX_FIELDS]

    def extents(self, field: Sequence[int]) -> Iterator[tuple[range, range]]:
        """For each line, the widest box that has no other, and that box with all up to the next."""
        layout, bounds, boxes, limits = self.layout, [-1, *field, len(self.runs)], [], []
        for before, at, after in zip(bounds, bounds[1:], bounds[2:], strict=False):
            box = span = range(at, at + 1)
            for span in map(layout.span, layout.boxes_around(self.runs[at])):
                if span.start <= before or span.stop > after:
                    break
                box = span
            boxes.append(box)
            limits.append(span.stop)
        starts = [*(box.start for box in boxes[1:]), len(self.runs)]
        for box, limit, following in zip(boxes, limits, starts, strict=True):
            yield box, range(box.start, max(box.stop, min(limit, following)))


def leads_away(run: Run) -> bool:
    is_away = run.target.strip()[:1] not in "#" and not run.target.startswith("javascript")
    return is_away and 3 * run.linked >= len(run.text)
