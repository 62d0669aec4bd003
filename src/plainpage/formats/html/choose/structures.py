"""Rules that keep together what belongs together."""

import re
from collections import defaultdict

import numpy as np

from plainpage.formats.html.choose.arrays import indices, range_sums
from plainpage.formats.html.choose.draft import CERTAIN, PARAGRAPH_CHARS, Draft, is_prose
from plainpage.formats.html.layout import Frame, Kind
from plainpage.formats.html.tree import EMBED, NOTE
from plainpage.model import tree

_WHOLE_FRAMES = frozenset(("table", "figure", "ul", "ol", "dl", "blockquote"))
_ALWAYS_WHOLE = frozenset(("table", "figure", "blockquote"))
_PLAIN_BOXES = frozenset(("li", "p", "pre", "dt", "dd"))
_DECORATION = re.compile(r"avatar|icon|logo|badge|sprite|rating|share|social")
_HOPELESS = 0.05
_PLAUSIBLE = 0.25
_MIN_LARGE_TABLE = 40
_NEAR = 5


def keep_whole(draft: Draft) -> None:
    """A table, figure, quotation, plain list or code block is kept or dropped as one."""
    kept, found = draft.kept, [] if draft.is_manual else _outermost(draft)
    if not found:
        return
    starts, ends, is_native = np.array(found).T
    per_run = draft.sizes * np.array([np.ones_like(kept), kept, draft.scores])
    size, kept_size, score = range_sums(per_run.T, starts, ends).T
    previous, following = draft.neighbours
    is_surrounded = kept[previous[starts]] & kept[following[ends - 1]]
    is_wanted = (is_native > 0) | (score > _PLAUSIBLE * size)
    keep = (kept_size >= 0.4 * size) | (is_surrounded & is_wanted)
    is_split = (kept_size < size) & (keep | (kept_size > 0))
    for at in indices(is_split).tolist():
        kept[starts[at] : ends[at]] = keep[at]
    kept[draft.headline] = True


def keep_large_tables(draft: Draft) -> None:
    """A long table with a header is data, even if each of its cells is a link."""
    kept, tags = indices(draft.kept), draft.layout.box_tags
    if "th" not in tags or not len(kept):
        return
    for box in draft.tagged(("table",)):
        span = draft.span(box)
        if span.stop - span.start >= _MIN_LARGE_TABLE and kept[0] < span.start <= kept[-1] + _NEAR:
            frames = [run.frame for run in draft.runs[span.start : span.start + _NEAR]]
            has_header = sum(frame is not None and frame.tag == "th" for frame in frames) > 1
            if has_header and draft.scores[span].mean() > _HOPELESS:
                draft.kept[span] = True


def _outermost(draft: Draft) -> list[tuple[int, int, bool]]:
    """Each structure's runs, and whether it is content wherever content surrounds it."""
    extents: dict[Frame, list[int]] = {}  # first run, end, linked less unlinked characters
    is_layout: set[Frame] = set()
    found = []
    tags = draft.layout.box_tags
    for index, run in enumerate(draft.runs):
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
                is_plain = is_plain or frame.tag in _ALWAYS_WHOLE
                if not is_plain:
                    is_layout.add(frame)
            frame = frame.parent
    found += [(s, e, links < 0) for f, (s, e, links) in extents.items() if f not in is_layout]
    outermost: list[tuple[int, int, bool]] = []
    for structure in sorted(found, key=lambda entry: (entry[0], -entry[1])):
        if not outermost or structure[0] >= outermost[-1][1]:
            outermost.append(structure)
    return outermost


def keep_headings_with_sections(draft: Draft) -> None:
    kept, headings = draft.kept, draft.headings[::-1]
    # In a listing, headings with no text below them are the content.
    is_article = not draft.is_manual and is_prose(draft.sizes[kept])
    for index, following in zip(headings, draft.neighbours[1][headings].tolist(), strict=True):
        if following > index and kept[following]:
            # A heading that is all a link to elsewhere is a teaser as often as not.
            is_link = is_article and draft.linked[index] and draft.target(index)[:1] != "#"
            kept[index] |= draft.scores[index] > (_PLAUSIBLE if is_link else _HOPELESS)
        elif is_article and draft.scores[index] < CERTAIN and draft.sizes[index] < PARAGRAPH_CHARS:
            kept[index] &= kept[index + 1 : index + 6].any()
    kept[draft.headline] = True


def keep_images_and_rules(draft: Draft) -> None:
    """These, and embeds, have no words to score, so they go with the text around them."""
    kept, layout, box_sizes = draft.kept, draft.layout, draft.box_sizes
    kept_sizes = draft.sums(draft.sizes * kept)
    before, after = (kept[side] for side in draft.neighbours)
    is_near = before | after | (box_sizes[0] == 0)
    for index in indices((draft.sizes == 0) & is_near & ~kept).tolist():
        box, hints = draft.runs[index].box, draft.runs[index].hints
        while box and not box_sizes[box]:
            hints, box = f"{hints} {layout.box_hints[box]}", layout.box_parents[box]
        is_between = before[index] and after[index]
        # A frame that stands loose in the page's body is a widget more often than not.
        is_loose = EMBED in hints and layout.box_tags[box] == "body" and not before[index]
        is_inside = is_between or (kept_sizes[box] >= 0.7 * box_sizes[box] and not is_loose)
        kept[index] = is_inside and not _DECORATION.search(hints.lower())


def keep_cited_notes(draft: Draft) -> None:
    layout = draft.layout
    if NOTE not in layout.box_tags:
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
