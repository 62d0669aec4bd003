"""From scores to a decision that respects how the page is built."""

import re
import zlib
from collections import defaultdict

import numpy as np

from plainpage.document import model
from plainpage.extract.choose.arrays import Flags, Floats, Integers, range_sums
from plainpage.extract.layout import Frame, Kind
from plainpage.extract.metadata.jsonld import types_of
from plainpage.extract.source import Source
from plainpage.extract.tree import HEADINGS, NOTE

K = dict(th=0.95, cap=0.5, unit=0.1, head=0.05, dangle=0.7, com=0.7, prose=0.5, copy=0.12)
_WHOLE_FRAMES = ("table", "figure", "ul", "ol", "dl", "blockquote")
_PLAIN_BOXES = frozenset(("li", "p", "pre", "dt", "dd", "blockquote"))
_DIALOGS = (
    " dialog ",
    " alertdialog ",
    "cookie-banner",
    "cookie-notice",
    "cookie-consent",
    "cookie-bar",
)
_THREAD = re.compile("forum|qapage")
_COMMENTS = ("comment", "Comment")
_POSTS = ("post", "message", "answer", "comment", "reply", "cooked")
# Documentation generators put the author's text, and nothing else, in one box.
# fmt: off
_DOCUMENTS = (
    "\nbody  main ", "markdown-body", "theme-doc-markdown", "vp-doc", "sl-markdown-content",
    "md-content__inner", "theme-default-content",
)
# fmt: on
_DECORATION = re.compile(r"avatar|icon|logo|badge|sprite|rating|share|social", re.I)


def decide(source: Source, scores: Floats, paths: Integers) -> Flags:
    decision = _Decision(source, scores)
    if source.embedded_from is not None:
        return np.arange(len(scores)) >= source.embedded_from
    decision.drop_comments()
    decision.drop_copies()
    decision.keep_documents()
    decision.keep_every_post(paths)
    decision.keep_structures_whole()
    decision.keep_headings_with_sections()
    decision.keep_images_and_rules()
    decision.keep_cited_notes()
    return decision.kept


def _threshold(scores: Floats, sizes: Floats) -> float:
    """The cut that maximises expected F1 is half that F1 (Lipton et al., 2014).

    So the less sure the model is of a page, the more is kept, and the best run always is.
    """
    order = np.argsort(-scores)
    hits = np.cumsum((scores * sizes)[order])
    expected = 2 * hits / (np.cumsum(sizes[order]) + hits[-1] + 1e-9)
    return min(K["cap"], K["th"] * float(expected.max()) / 2)


class _Decision:
    def __init__(self, source: Source, scores: Floats) -> None:
        self._layout = layout = source.layout
        self._runs = runs = layout.runs
        self._sizes = sizes = np.array([len(run.text) for run in runs], np.float32)
        self._starts, self._ends = np.array(layout.box_starts), np.array(layout.box_ends)
        self._box_sizes = range_sums(sizes, self._starts, self._ends)
        self._hints = "\n" + "\n".join(layout.box_hints)
        self._hint_ends = (np.fromiter(map(len, layout.box_hints), np.intp) + 1).cumsum()
        self._is_thread = any(_THREAD.search(types_of(thing)) for thing in source.graph.things)
        self._headline = [runs.index(run) for run in source.headline]
        self._scores = scores = scores.copy()
        for box in self._boxes_named(_DIALOGS):
            if not any(self._starts[box] <= at < self._ends[box] for at in self._headline):
                scores[self._span(box)] *= 1e-3
        has_text = sizes > 0
        has_text[self._headline] = False
        self._threshold = _threshold(scores, sizes * has_text)
        self.kept: Flags = (scores >= self._threshold) & has_text
        self.kept[self._headline] = True
        # The nearest run with text on either side; past the page's ends, the run itself.
        index = np.arange(len(runs))
        texts = np.flatnonzero(sizes) if sizes.any() else index
        self._previous = texts[np.maximum(np.searchsorted(texts, index) - 1, 0)]
        self._next = texts[np.minimum(np.searchsorted(texts, index, "right"), len(texts) - 1)]

    def _span(self, box: int) -> slice:
        return slice(self._layout.box_starts[box], self._layout.box_ends[box])

    def _boxes_named(self, parts: tuple[str, ...]) -> list[int]:
        """The boxes with one of the parts in their hints. A "\\n" stands before each box's."""
        found = []
        for part in parts:
            at = self._hints.find(part)
            while at >= 0:
                found.append(at)
                at = self._hints.find(part, at + 1)
        return sorted(set(self._hint_ends.searchsorted(found, "right").tolist())) if found else []

    def _kept_sizes(self) -> np.ndarray:
        return range_sums(self._sizes * self.kept, self._starts, self._ends)

    def drop_comments(self) -> None:
        """Below a text that the model is sure of, doubtful comments are not the content."""
        if self._is_thread:
            return
        sure = (self._sizes * (self._scores > 0.85)).cumsum()
        weighted = range_sums(self._sizes * self._scores, self._starts, self._ends)
        end = 0
        for box in self._boxes_named(_COMMENTS):
            start = self._starts[box]
            if start >= max(end, 1) and sure[start - 1] > 1000 and sure[start - 1] > 0.5 * sure[-1]:
                end = self._ends[box]
                self.kept[self._span(box)] &= weighted[box] > K["com"] * self._box_sizes[box]

    def drop_copies(self) -> None:
        """Responsive pages hold a section once for each screen width, and show one."""
        checksums = [zlib.crc32(run.text[:200].encode(errors="replace")) for run in self._runs]
        sums = range_sums(np.array(checksums), self._starts, self._ends)
        kept = self._kept_sizes()
        first: dict[tuple[float, float], int] = {}
        for box in np.flatnonzero(kept > 80).tolist():
            twin = first.setdefault((sums[box], self._box_sizes[box]), box)
            gap = self._starts[box] - self._ends[twin]
            run = self._runs[self._starts[box]]
            is_prose = run.kind is Kind.TEXT and (run.frame is None or run.frame.tag in HEADINGS)
            if is_prose and gap >= 0 and (gap == 0 or kept[box] > max(500, K["copy"] * kept[0])):
                self.kept[self._span(box)] = False

    def keep_documents(self) -> None:
        if boxes := self._boxes_named(_DOCUMENTS):
            kept = self._kept_sizes()
            for box in boxes:
                if kept[box] >= 0.5 * kept[0]:
                    self.kept[self._span(box)] = True

    def keep_every_post(self, paths: Integers) -> None:
        """If the content is a row of like-named posts, what is kept of some is kept of all."""
        families: dict[str, list[int]] = defaultdict(list)
        for box in self._boxes_named(_POSTS):
            families[self._layout.box_hints[box].split()[0]].append(box)
        kept = self._kept_sizes()
        for boxes in (boxes for boxes in families.values() if len(boxes) > 2):
            full = [box for box in boxes if kept[box] > 0.8 * self._box_sizes[box]]
            if len(full) < 2 or not 0.6 * kept[0] < kept[full].sum() <= kept[0]:
                continue
            if kept[full].max() > 0.9 * kept[full].sum():
                continue
            size = int(paths.max()) + 1
            shares = np.bincount(paths, self._sizes * self.kept, size) / (
                np.bincount(paths, self._sizes, size) + 1
            )
            is_body = (shares > 0.3)[paths]
            for box in boxes:
                self.kept[self._span(box)] |= is_body[self._span(box)]

    def keep_structures_whole(self) -> None:
        """A table, figure, quotation, plain list or code block is kept or dropped as one."""
        for span, is_prose in self._structures():
            sizes = self._sizes[span]
            if not (total := sizes.sum()):
                continue
            is_surrounded = (
                self.kept[self._previous[span.start]] and self.kept[self._next[span.stop - 1]]
            )
            score = float(self._scores[span] @ sizes) / total
            keep = self.kept[span] @ sizes >= 0.4 * total
            self.kept[span] = keep or (is_surrounded and (is_prose or score > K["unit"]))
        self.kept[self._headline] = True

    def _structures(self) -> list[tuple[slice, bool]]:
        """Each outermost structure, and whether it is content wherever content surrounds it."""
        members: dict[Frame, list[int]] = defaultdict(list)
        is_mixed: set[Frame] = set()
        found = []
        tags = self._layout.box_tags
        for index, run in enumerate(self._runs):
            if run.kind in (Kind.CODE, Kind.FORMULA):
                found.append((slice(index, index + 1), True))
            frame = run.frame
            # A list of cards or posts is layout, and its parts are judged one by one.
            is_plain = tags[run.box] in _PLAIN_BOXES or not run.text
            while frame is not None:
                if frame.tag in _WHOLE_FRAMES:
                    members[frame].append(index)
                    is_plain = is_plain or frame.tag in ("table", "figure")
                    if not is_plain:
                        is_mixed.add(frame)
                frame = frame.parent
        end = 0
        for frame, indices in sorted(members.items(), key=lambda pair: (pair[1][0], pair[0].depth)):
            if frame not in is_mixed and indices[0] >= end:
                end = indices[-1] + 1
                linked = sum([self._runs[index].linked for index in indices])
                is_prose = linked < 0.5 * self._sizes[indices[0] : end].sum()
                found.append((slice(indices[0], end), is_prose))
        return found

    def keep_headings_with_sections(self) -> None:
        # In a listing, headings without text below them are the content.
        kept_sizes = self._sizes[self.kept]
        is_prose = kept_sizes[kept_sizes > 200].sum() > K["prose"] * kept_sizes.sum()
        for index in reversed(range(len(self._runs))):
            frame = self._runs[index].frame
            if frame is None or frame.tag not in HEADINGS or index in self._headline:
                continue
            following = self._next[index]
            if self.kept[following] and following != index:
                self.kept[index] |= self._scores[index] > K["head"]
            elif is_prose and self._scores[index] < K["dangle"]:
                self.kept[index] &= self.kept[index + 1 : index + 6].any()

    def keep_images_and_rules(self) -> None:
        """These have no words to score, so they go with the text around them."""
        layout, kept = self._layout, self._kept_sizes()
        before, after = self.kept[self._previous], self.kept[self._next]
        for index in np.flatnonzero(
            (self._sizes == 0) & (before | after | (kept[0] == 0))
        ).tolist():
            box = self._runs[index].box
            hints = self._runs[index].hints
            while box and not self._box_sizes[box]:
                hints, box = f"{hints} {layout.box_hints[box]}", layout.box_parents[box]
            is_inside = kept[box] >= 0.7 * self._box_sizes[box] or (before[index] and after[index])
            self.kept[index] |= is_inside and not _DECORATION.search(hints)

    def keep_cited_notes(self) -> None:
        notes: dict[str | None, list[int]] = defaultdict(list)
        for index, run in enumerate(self._runs):
            frame = run.frame
            while frame is not None and frame.tag != NOTE:
                frame = frame.parent
            if frame is not None:
                notes[frame.element.attr("data-label")].append(index)
        texts, styles = self._layout.texts, self._layout.styles
        for index in np.flatnonzero(self.kept).tolist() if notes else ():
            for piece in range(self._runs[index].start, self._runs[index].end):
                if styles[piece][0] & model.NOTE:
                    self.kept[notes.pop(texts[piece], [])] = True
