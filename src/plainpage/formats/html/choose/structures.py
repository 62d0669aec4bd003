"""Rules that keep together what belongs together."""

from collections import defaultdict

import numpy as np

from plainpage.formats.html.choose.arrays import indices, range_sums, ranks
from plainpage.formats.html.choose.draft import PARAGRAPH_CHARS, Draft
from plainpage.formats.html.roles import Role, says
from plainpage.formats.html.tree import EMBED, NOTE
from plainpage.model import tree

_LISTS = ("ul", "ol", "dl")
_WHOLE_TAGS = frozenset((*_LISTS, "table", "figure", "blockquote", "pre"))
_CELLS = ("td", "th", "table")
_PLAIN_BOXES = frozenset(("li", "p", "pre", "dt", "dd"))
_HOPELESS, _PLAUSIBLE, _CERTAIN = 0.05, 0.25, 0.7
_MIN_LONG_TABLE, _MIN_TEXT_CHARS, _NEAR = 40, 40, 5


def keep_like_text(draft: Draft) -> None:
    """Where most text of one markup is kept, the rest needs little score, as a last paragraph has."""
    kinds, sizes = ranks(draft.markups), draft.sizes
    is_wanted = np.bincount(kinds, sizes * draft.kept) > 0.6 * np.bincount(kinds, sizes)
    is_text = (sizes > _MIN_TEXT_CHARS) & ~draft.is_link
    draft.kept |= is_wanted[kinds] & is_text & (draft.scores > _HOPELESS)


def keep_whole(draft: Draft) -> None:
    """A table, figure, quotation, plain list or code block is kept or dropped as one."""
    kept, sizes = draft.kept, draft.sizes
    boxes = draft.tagged(_WHOLE_TAGS)
    if draft.is_manual or not len(boxes):
        return
    starts, ends = draft.starts[boxes], draft.ends[boxes]
    per_run = np.array([sizes, sizes * kept, sizes * draft.scores, draft.linked])
    size, kept_size, score, linked = range_sums(per_run, starts, ends)
    previous, following = draft.neighbours
    is_surrounded = kept[previous[starts]] & kept[following[ends - 1]]
    is_wanted = (2 * linked < size) | (score > _PLAUSIBLE * size)
    keep = (kept_size >= 0.4 * size) | (is_surrounded & is_wanted)
    is_long = (ends - starts >= _MIN_LONG_TABLE) & (score > _HOPELESS * size)
    settled = 0
    for at in indices((kept_size < size) & (keep | is_long | (kept_size > 0))).tolist():
        span = draft.span(boxes[at])
        if span.start >= settled and _is_one_thing(draft, boxes[at]):
            kept[span] = keep[at] or (is_long[at] and _is_headed_table(draft, span))
            settled = span.stop
    kept[draft.headline] = True


def _is_one_thing(draft: Draft, box: int) -> bool:
    """A table that only lays a page out is not, nor is a list of cards or posts."""
    tags, runs = draft.layout.box_tags, draft.runs[draft.span(box)]
    if tags[box] == "table":
        return runs[0].tag in _CELLS and runs[-1].tag in _CELLS
    if tags[box] in _LISTS:
        return all(tags[run.box] in _PLAIN_BOXES or not run.text for run in runs)
    return True


def _is_headed_table(draft: Draft, span: slice) -> bool:
    """In or right after the content, that is data, even if each of its cells is a link."""
    has_header = sum(run.tag == "th" for run in draft.runs[span][:_NEAR]) > 1
    kept = indices(draft.kept)
    return has_header and len(kept) > 0 and bool(kept[0] < span.start <= kept[-1] + _NEAR)


def keep_headings_with_sections(draft: Draft) -> None:
    kept, sizes, scores = draft.kept, draft.sizes, draft.scores
    after = draft.neighbours[1]
    headings = indices(draft.page.is_heading & ~(kept & (kept[after] | (scores > _CERTAIN))))
    # In a listing, headings with no text below them are the content.
    is_article = (
        not draft.is_manual and 2 * sizes @ (kept & (sizes > PARAGRAPH_CHARS)) > sizes @ kept
    )
    for index in headings[::-1].tolist():
        if after[index] > index and kept[after[index]]:
            # A heading that is all a link to elsewhere is a teaser as often as not.
            is_link = is_article and draft.linked[index] and draft.runs[index].target[:1] != "#"
            kept[index] |= scores[index] > (_PLAUSIBLE if is_link else _HOPELESS)
        elif is_article and sizes[index] < PARAGRAPH_CHARS:
            kept[index] = kept[index] and kept[index + 1 : index + 6].any()
    kept[draft.headline] = True


def keep_images_and_rules(draft: Draft) -> None:
    """These, and embeds, have no words to score, so they go with the text around them."""
    kept, layout, box_sizes = draft.kept, draft.layout, draft.box_sizes
    before, after = (kept[side] for side in draft.neighbours)
    near = indices((draft.sizes == 0) & (before | after | (box_sizes[0] == 0)) & ~kept).tolist()
    kept_sizes = draft.sums(draft.sizes * kept) if near else box_sizes
    for index in near:
        box, hints = draft.runs[index].box, draft.runs[index].hints
        while box and not box_sizes[box]:
            hints, box = f"{hints} {layout.box_hints[box]}", layout.box_parents[box]
        is_between = before[index] and after[index]
        # A frame that stands loose in the page's body is a widget more often than not.
        is_loose = EMBED in hints and layout.box_tags[box] == "body" and not before[index]
        is_inside = is_between or (kept_sizes[box] >= 0.7 * box_sizes[box] and not is_loose)
        kept[index] = is_inside and not says(hints, Role.DECORATION, Role.REVIEWS, Role.SHARING)


def keep_cited_notes(draft: Draft) -> None:
    layout = draft.layout
    if NOTE not in draft.page.names:
        return
    notes: dict[str | None, list[int]] = defaultdict(list)
    for index, run in enumerate(draft.runs):
        frame = run.frame
        while frame is not None and frame.tag != NOTE:
            frame = frame.parent
        if frame is not None:
            notes[frame.element.attr("data-label")].append(index)
    for index in indices(draft.kept).tolist():
        for piece in range(draft.runs[index].start, draft.runs[index].end):
            if layout.styles[piece][0] & tree.NOTE:
                draft.kept[notes.pop(layout.texts[piece], [])] = True
