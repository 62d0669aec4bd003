"""Rules about text that a page has more than once."""

from collections import defaultdict

import numpy as np

from plainpage.formats.html.choose.arrays import indices
from plainpage.formats.html.choose.draft import CERTAIN, LINE_CHARS, Draft
from plainpage.formats.html.layout import Kind, Run
from plainpage.formats.html.offer.money import mentions_money
from plainpage.formats.html.tree import HEADINGS

_MOST, _HOPELESS = 0.6, 0.02
_MIN_COPY_CHARS = 80
_MIN_DISTANT_COPY_CHARS = 500
_PARTS_OF_A_WHOLE = frozenset(("li", "dt", "dd", *HEADINGS))


def keep_like_records(draft: Draft) -> None:
    """What is kept of most records is kept of all."""
    paths, is_listed = draft.groups.run_paths, draft.groups.run_records > 0
    sizes = np.sqrt(draft.sizes)
    is_wanted = np.bincount(paths, sizes * draft.kept) > _MOST * np.bincount(paths, sizes)
    draft.kept |= is_wanted[paths] & is_listed & (draft.sizes > 0) & (draft.scores > _HOPELESS)


def drop_echoes(draft: Draft) -> None:
    """Doubtful text that was already said: signatures, quoted posts, each card's button.

    A manual repeats itself on purpose, and so does a fact: a price, or "Default: false".
    """
    if draft.is_manual:
        return
    said: set[str] = set()
    for index in indices(draft.kept).tolist():
        run = draft.runs[index]
        if run.text in said and _is_echo(run, draft.scores[index] < CERTAIN):
            draft.kept[index] = index in draft.headline
        said.add(run.text)


def _is_echo(run: Run, is_doubtful: bool) -> bool:
    tag = run.frame.tag if run.frame else ""
    if run.kind != Kind.TEXT or tag in ("td", "th", "blockquote"):
        return False
    if len(run.text) > LINE_CHARS:
        return is_doubtful
    is_fact = not run.linked and (tag in _PARTS_OF_A_WHOLE or ": " in run.text)
    return is_doubtful and not is_fact and not mentions_money(run.text)


def drop_copies(draft: Draft) -> None:
    """Responsive pages hold a section once for each screen width, and show one."""
    if draft.is_manual:
        return
    kept_sizes = draft.sums(draft.sizes * draft.kept)
    is_candidate = kept_sizes > _MIN_COPY_CHARS
    # Of boxes that only wrap each other, the outermost stands for all.
    is_candidate[1:] &= (np.diff(draft.starts) != 0) | (np.diff(draft.ends) != 0)
    candidates = indices(is_candidate)
    by_size: dict[float, list[int]] = defaultdict(list)
    for box, size in zip(candidates.tolist(), draft.box_sizes[candidates].tolist(), strict=True):
        by_size[size].append(box)
    starts, ends = draft.layout.box_starts, draft.layout.box_ends
    for alike in by_size.values():
        for at in range(1, len(alike)):
            box, opener = alike[at], draft.runs[starts[alike[at]]]
            if opener.kind != Kind.TEXT or (opener.frame and opener.frame.tag not in HEADINGS):
                continue
            is_large = kept_sizes[box] > max(_MIN_DISTANT_COPY_CHARS, 0.1 * kept_sizes[0])
            for twin in alike[max(at - 3, 0) : at]:
                gap = starts[box] - ends[twin]
                if (gap == 0 or (gap > 0 and is_large)) and _is_kept_copy(draft, twin, box):
                    draft.kept[draft.span(box)] = False


def _is_kept_copy(draft: Draft, twin: int, box: int) -> bool:
    pairs = zip(draft.runs[draft.span(twin)], draft.runs[draft.span(box)], strict=False)
    if not all(this.text == that.text for this, that in pairs):
        return False
    # Whatever was wanted of the later copy must survive in the earlier one.
    wanted = draft.kept[draft.span(box)]
    first = draft.kept[draft.span(twin)][: len(wanted)]
    first |= wanted[: len(first)]
    return True
