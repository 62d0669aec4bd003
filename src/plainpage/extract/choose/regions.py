"""Rules about whole regions of a page. Each changes `kept` or `scores` in place."""

from collections import defaultdict

import numpy as np

from plainpage.extract.choose.arrays import Flags, Floats, Integers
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
    core = np.flatnonzero((scores > 0.85) & (sizes > _LINE_CHARS))
    if len(core) and is_prose(sizes, kept):
        runs = boxes.layout.runs
        stray = [
            index
            for index in np.flatnonzero(kept & (scores < CERTAIN)).tolist()
            if not core[0] < index < core[-1]
            and runs[index].kind is Kind.TEXT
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
    for index, (run, is_kept, score) in enumerate(
        zip(runs, kept.tolist(), scores.tolist(), strict=True)
    ):
        if run.text in said and run.kind is Kind.TEXT:
            is_long_quote = (
                len(run.text) > _LINE_CHARS and run.frame and run.frame.tag == "blockquote"
            )
            echoes[index] = score < CERTAIN or bool(is_long_quote)
        elif is_kept:
            said.add(run.text)
    kept &= ~echoes
    return echoes


def drop_copies(boxes: Boxes, kept: Flags) -> None:
    """Responsive pages hold a section once for each screen width, and show one."""
    runs, kept_sizes = boxes.layout.runs, boxes.sums(boxes.run_sizes * kept)
    first_of_size: dict[float, list[int]] = defaultdict(list)
    for box in np.flatnonzero(kept_sizes > _MIN_COPY_CHARS).tolist():
        earlier, span = first_of_size[boxes.sizes[box]], boxes.span(box)
        is_large = kept_sizes[box] > max(_MIN_DISTANT_COPY_CHARS, 0.1 * kept_sizes[0])
        opener = runs[span.start]
        is_prose = opener.kind is Kind.TEXT and (not opener.frame or opener.frame.tag in HEADINGS)
        for twin in earlier[-3:] if is_prose else ():
            gap = span.start - boxes.ends[twin]
            if (gap == 0 or (gap > 0 and is_large)) and _same_text(boxes, box, twin):
                kept[span] = False
        earlier.append(box)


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
