"""The rule about text that a page repeats."""

import numpy as np

from plainpage.formats.html.choose.arrays import Flags, Integers, indices, range_sums
from plainpage.formats.html.choose.draft import LIKELY_THREAD, LINE_CHARS, PARAGRAPH_CHARS, Draft
from plainpage.formats.html.layout import Kind, Run
from plainpage.formats.html.tree import HEADINGS

_SURE = 0.85
_MIN_COPY_CHARS, _MIN_DISTANT_COPY_CHARS = 80, 500
_PARTS_OF_A_WHOLE = frozenset(("li", "dt", "dd", *HEADINGS))
_MAY_REPEAT = frozenset(("td", "th", "blockquote"))


def drop_repeats(draft: Draft) -> None:
    """A copy for another screen or a carousel goes, and so does each card's button.

    A manual repeats itself on purpose, and so do a table, a quotation, and a fact or a figure.
    """
    if draft.is_manual:
        return
    firsts, shown = draft.page.firsts, indices(draft.kept & (draft.sizes > 0))
    shown = shown[firsts[shown].argsort(kind="stable")]
    again = indices(firsts[shown[1:]] == firsts[shown[:-1]])
    if not len(again):
        return
    earlier = np.full(len(firsts), -1)
    earlier[shown[again + 1]] = shown[again]
    earlier[[at for at in shown[again + 1].tolist() if draft.runs[at].kind != Kind.TEXT]] = -1
    earlier[draft.headline] = -1
    repeats = indices(earlier >= 0)
    is_copy, records, runs = _copies(draft, earlier), draft.groups.run_records, draft.runs
    for index, before in zip(repeats.tolist(), earlier[repeats].tolist(), strict=True):
        run = runs[index]
        if run.tag in _MAY_REPEAT:
            continue
        if records[index] == records[before] > 0 and _is_said_twice(draft, runs[before], run):
            is_copy[
                before if run.tag in HEADINGS and runs[before].tag not in HEADINGS else index
            ] = True
        elif not _is_fact(run):
            is_paragraph = len(run.text) > PARAGRAPH_CHARS and draft.thread < LIKELY_THREAD
            is_copy[index] |= is_paragraph or draft.scores[index] < _SURE
    draft.kept &= ~is_copy
    draft.kept[draft.headline] = True


def _is_said_twice(draft: Draft, first: Run, second: Run) -> bool:
    """An item's name or price in two boxes. Equal values side by side may be a row of a table."""
    tags, hints = draft.layout.box_tags, draft.layout.box_hints
    if (tags[first.box], hints[first.box]) == (tags[second.box], hints[second.box]):
        return False
    is_name = any(run.linked or run.tag in HEADINGS for run in (first, second))
    return is_name or all("price" in hints[run.box].lower() for run in (first, second))


def _copies(draft: Draft, earlier: Integers) -> Flags:
    """The runs of the groups that say nothing new: beside their twins, large, or linked items."""
    groups, sizes = draft.groups, draft.sizes * draft.kept
    per_run = np.array([sizes, sizes * (earlier < 0), draft.linked * draft.kept])
    size, new, linked = range_sums(per_run, groups.starts, groups.ends)
    is_copy = np.zeros_like(draft.kept)
    for group in indices((size > 0) & (new == 0)).tolist():
        start, end = int(groups.starts[group]), int(groups.ends[group])
        first = start + int(sizes[start:end].nonzero()[0][0])
        is_beside = first - earlier[first] == end - start and size[group] > _MIN_COPY_CHARS
        is_large = size[group] > max(_MIN_DISTANT_COPY_CHARS, 0.1 * size[0])
        is_item = groups.is_record[group] and linked[group] > 0
        if (is_beside or is_large or is_item) and draft.runs[first].tag not in _MAY_REPEAT:
            is_copy[start:end] = True
    return is_copy


def _is_fact(run: Run) -> bool:
    is_entry = not run.linked and (run.tag in _PARTS_OF_A_WHOLE or ": " in run.text)
    return len(run.text) <= LINE_CHARS and (is_entry or any(map(str.isdigit, run.text)))
