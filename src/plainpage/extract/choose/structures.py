"""Rules that keep together what belongs together. Each changes `kept` in place."""

import re
from collections import defaultdict

import numpy as np

from plainpage.document import model
from plainpage.extract.choose.arrays import Flags, Floats, indices, range_sums
from plainpage.extract.choose.boxes import Boxes
from plainpage.extract.choose.regions import CERTAIN, PARAGRAPH_CHARS, is_prose
from plainpage.extract.layout import Frame, Kind
from plainpage.extract.tree import HEADINGS, NOTE

_WHOLE_FRAMES = frozenset(("table", "figure", "ul", "ol", "dl", "blockquote"))
_PLAIN_BOXES = frozenset(("li", "p", "pre", "dt", "dd", "blockquote"))
_DECORATION = re.compile(r"avatar|icon|logo|badge|sprite|rating|share|social")
_HOPELESS = 0.05


class Structures:
    def __init__(self, boxes: Boxes, scores: Floats, kept: Flags) -> None:
        self._boxes = boxes
        self._runs = boxes.layout.runs
        self._sizes = sizes = boxes.run_sizes
        self._scores = scores
        self._kept = kept
        # The nearest run with text on either side; past the page's ends, the outermost one.
        index = np.arange(len(sizes))
        texts = indices(sizes) if sizes.any() else index
        self._previous = texts[np.maximum(texts.searchsorted(index) - 1, 0)]
        self._next = texts[np.minimum(texts.searchsorted(index, "right"), len(texts) - 1)]

    def keep_whole(self, echoes: Flags) -> None:
        """A table, figure, quotation, plain list or code block is kept or dropped as one."""
        kept, found = self._kept, self._outermost()
        if not found:
            return
        starts, ends, is_native = np.array(found).T
        per_run = self._sizes * np.array([np.ones_like(kept), kept, self._scores, echoes])
        size, kept_size, score, echoed = range_sums(per_run.T, starts, ends).T
        is_surrounded = kept[self._previous[starts]] & kept[self._next[ends - 1]]
        is_wanted = ((is_native > 0) | (score > 2 * _HOPELESS * size)) & (echoed < 0.7 * size)
        keep = (kept_size >= 0.4 * size) | (is_surrounded & is_wanted)
        for at in indices((size > 0) & (keep | (kept_size > 0))).tolist():
            kept[starts[at] : ends[at]] = keep[at]

    def _outermost(self) -> list[tuple[int, int, bool]]:
        """Each structure's runs, and whether it is content wherever content surrounds it."""
        extents: dict[Frame, list[int]] = {}  # first run, end, linked less unlinked characters
        is_layout: set[Frame] = set()
        found = []
        tags = self._boxes.layout.box_tags
        for index, run in enumerate(self._runs):
            if run.frame is None and run.kind == Kind.TEXT:
                continue
            if run.kind == Kind.CODE or run.kind == Kind.FORMULA:
                found.append((index, index + 1, True))
            # A list of cards or posts is layout, and its parts are judged one by one.
            frame, is_plain = run.frame, tags[run.box] in _PLAIN_BOXES or not run.text
            while frame is not None:
                if frame.tag in _WHOLE_FRAMES:
                    extent = extents.setdefault(frame, [index, 0, 0])
                    extent[1] = index + 1
                    extent[2] += 2 * run.linked - len(run.text)
                    is_plain = is_plain or frame.tag in ("table", "figure")
                    if not is_plain:
                        is_layout.add(frame)
                frame = frame.parent
        found += [(s, e, links < 0) for f, (s, e, links) in extents.items() if f not in is_layout]
        outermost: list[tuple[int, int, bool]] = []
        for structure in sorted(found, key=lambda entry: (entry[0], -entry[1])):
            if not outermost or structure[0] >= outermost[-1][1]:
                outermost.append(structure)
        return outermost

    def keep_headings_with_sections(self) -> None:
        kept = self._kept
        # In a listing, headings with no text below them are the content.
        is_article = is_prose(self._sizes, kept)
        headings = [
            i for i, run in enumerate(self._runs) if run.frame and run.frame.tag in HEADINGS
        ]
        for index, following in zip(
            headings[::-1], self._next[headings].tolist()[::-1], strict=True
        ):
            if following > index and kept[following]:
                kept[index] |= self._scores[index] > _HOPELESS
            elif (
                is_article
                and self._scores[index] < CERTAIN
                and self._sizes[index] < PARAGRAPH_CHARS
            ):
                kept[index] &= kept[index + 1 : index + 6].any()

    def keep_images_and_rules(self) -> None:
        """These have no words to score, so they go with the text around them."""
        boxes, kept = self._boxes, self._kept
        layout, kept_sizes = boxes.layout, boxes.sums(self._sizes * kept)
        before, after = kept[self._previous], kept[self._next]
        is_near = before | after | (boxes.sizes[0] == 0)
        for index in indices((self._sizes == 0) & is_near & ~kept).tolist():
            box, hints = self._runs[index].box, self._runs[index].hints
            while box and not boxes.sizes[box]:
                hints, box = f"{hints} {layout.box_hints[box]}", layout.box_parents[box]
            is_inside = kept_sizes[box] >= 0.7 * boxes.sizes[box] or (
                before[index] and after[index]
            )
            kept[index] = is_inside and not _DECORATION.search(hints.lower())

    def keep_cited_notes(self) -> None:
        layout = self._boxes.layout
        if NOTE not in layout.box_tags:
            return
        notes: dict[str | None, list[int]] = defaultdict(list)
        for index, run in enumerate(self._runs):
            frame = run.frame
            while frame is not None and frame.tag != NOTE:
                frame = frame.parent
            if frame is not None:
                notes[frame.element.attr("data-label")].append(index)
        for index in indices(self._kept).tolist():
            for piece in range(self._runs[index].start, self._runs[index].end):
                if layout.styles[piece][0] & model.NOTE:
                    self._kept[notes.pop(layout.texts[piece], [])] = True
