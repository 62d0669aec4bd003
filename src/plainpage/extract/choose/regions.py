"""Rules about whole regions of a page. Each changes `kept` or `scores` in place."""

from collections import defaultdict

import numpy as np

from plainpage.extract.choose.arrays import Flags, Floats, Integers, indices
from plainpage.extract.choose.boxes import Boxes
from plainpage.extract.layout import Kind
from plainpage.extract.tree import HEADINGS

_DIALOGS = (" dialog ", " alertdialog ", "cookie-banner", "cookie-notice", "cookie-consent")
_POSTS = ("post", "message", "answer", "comment", "reply", "cooked")
# Documentation generators put the author's text, and nothing else, in one box.
_DOCUMENTS = (
    "\nbody  main ",  # Sphinx
    "markdown-body",  # GitHub
    "theme-doc-markdown",  # Docusaurus
    "vp-doc",  # VitePress
    "sl-markdown-content",  # Starlight
    "md-content__inner",  # MkDocs Material
)
CERTAIN = 0.7
PARAGRAPH_CHARS = 200
_LINE_CHARS = 100
_MAX_STRAY_LINES = 12
_MIN_COPY_CHARS = 80
_MIN_DISTANT_COPY_CHARS = 500


def doubt_dialogs(boxes: Boxes, scores: Floats, headline: list[int]) -> None:
    """However much prose a dialog has, it is the content only if nothing else is."""
    for box in boxes.named(_DIALOGS):
        if not any(boxes.starts[box] <= at < boxes.ends[box] for at in headline):
            scores[boxes.span(box)] *= 1e-3


def is_prose(sizes: Floats, kept: Flags) -> bool:
    """Whether the content is mostly paragraphs, as an article's is and a listing's is not."""
    return bool(sizes[kept & (sizes > PARAGRAPH_CHARS)].sum() > 0.5 * sizes[kept].sum())


def trim_edges(boxes: Boxes, scores: Floats, kept: Flags) -> None:
    """Bylines, tags and "read more" gather at an article's ends, so there a line must convince."""
    sizes = boxes.run_sizes
    core = indices((scores > 0.85) & (sizes > _LINE_CHARS))
    if len(core) and is_prose(sizes, kept):
        runs = boxes.layout.runs
        stray = [
            index
            for index in indices(kept & (scores < CERTAIN)).tolist()
            if not core[0] < index < core[-1]
            and runs[index].kind == Kind.TEXT
            and (sizes[index] < _LINE_CHARS or 2 * runs[index].linked > sizes[index])
        ]
        # Many such lines are no strays, but a part of the page that is written in short lines.
        if len(stray) <= _MAX_STRAY_LINES:
            kept[stray] = False


def drop_echoes(boxes: Boxes, scores: Floats, kept: Flags) -> Flags:
    """Doubtful text that was already said: signatures, quoted posts, each card's button.

    Returns which runs those were.
    """
    runs, echoes = boxes.layout.runs, np.zeros_like(kept)
    said: set[str] = set()
    for index in indices(kept).tolist():
        run = runs[index]
        if run.text not in said:
            said.add(run.text)
        elif run.kind == Kind.TEXT and (tag := run.frame.tag if run.frame else "") not in (
            "td",
            "th",
        ):
            is_long_quote = tag == "blockquote" and len(run.text) > _LINE_CHARS
            echoes[index] = is_long_quote or scores[index] < CERTAIN
    kept &= ~echoes
    return echoes


def drop_copies(boxes: Boxes, kept: Flags) -> None:
    """Responsive pages hold a section once for each screen width, and show one."""
    runs, kept_sizes = boxes.layout.runs, boxes.sums(boxes.run_sizes * kept)
    by_size: dict[float, list[int]] = defaultdict(list)
    is_candidate = kept_sizes > _MIN_COPY_CHARS
    # Of boxes that only wrap each other, the outermost stands for all.
    is_candidate[1:] &= (boxes.starts[1:] != boxes.starts[:-1]) | (
        boxes.ends[1:] != boxes.ends[:-1]
    )
    candidates = indices(is_candidate)
    for box, size in zip(candidates.tolist(), boxes.sizes[candidates].tolist(), strict=True):
        by_size[size].append(box)
    starts, ends = boxes.layout.box_starts, boxes.layout.box_ends
    for alike in by_size.values():
        for at in range(1, len(alike)):
            box, opener = alike[at], runs[starts[alike[at]]]
            for twin in alike[max(at - 3, 0) : at]:
                gap = starts[box] - ends[twin]
                if (
                    gap < 0
                    or opener.kind != Kind.TEXT
                    or (opener.frame and opener.frame.tag not in HEADINGS)
                ):
                    continue
                is_large = kept_sizes[box] > max(_MIN_DISTANT_COPY_CHARS, 0.1 * kept_sizes[0])
                if (gap == 0 or is_large) and _same_text(boxes, box, twin):
                    kept[boxes.span(box)] = False


def _same_text(boxes: Boxes, one: int, other: int) -> bool:
    pairs = zip(*(boxes.layout.runs[boxes.span(box)] for box in (one, other)), strict=False)
    return all(this.text == that.text for this, that in pairs)


def keep_documents(boxes: Boxes, kept: Flags) -> None:
    if found := boxes.named(_DOCUMENTS):
        kept_sizes = boxes.sums(boxes.run_sizes * kept)
        for box in found:
            if kept_sizes[box] >= 0.5 * kept_sizes[0]:
                kept[boxes.span(box)] = True


def keep_every_post(boxes: Boxes, kept: Flags, paths: Integers) -> None:
    """If the content is a row of like-named posts, what is kept of some is kept of all."""
    families: dict[str, list[int]] = defaultdict(list)
    for box in boxes.named(_POSTS):
        families[boxes.layout.box_hints[box].split()[0]].append(box)
    rows = [posts for posts in families.values() if len(posts) > 2]
    if not rows:
        return
    kept_sizes = boxes.sums(boxes.run_sizes * kept)
    for posts in rows:
        full = kept_sizes[[box for box in posts if kept_sizes[box] > 0.8 * boxes.sizes[box]]]
        # Nested boxes of one name would add up to more than the page.
        is_thread = 0.6 * kept_sizes[0] < full.sum() <= kept_sizes[0]
        if is_thread and full.max() < 0.9 * full.sum():
            totals = np.bincount(paths, boxes.run_sizes) + 1
            is_body = (np.bincount(paths, boxes.run_sizes * kept) > 0.3 * totals)[paths]
            for span in map(boxes.span, posts):
                kept[span] |= is_body[span]
