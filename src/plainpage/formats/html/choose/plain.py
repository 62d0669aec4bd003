"""Rules for pages that the network misjudges because there is so little on them."""

import numpy as np

from plainpage.formats.html.choose.arrays import indices
from plainpage.formats.html.choose.draft import FEW_RUNS, PARAGRAPH_CHARS, Draft
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.roles import CHROME, EXTRAS, Role

_SURE, _HOPELESS = 0.9, 0.1
_NOT_OWN = (*CHROME, Role.RELATED, Role.ADVERT, Role.SHARING, Role.AUTHOR, Role.MEDIA)
_SENTENCE_ENDS = (".", "!", "。", "！")
_BELOW_HEADLINE, _MIN_WARNING_CHARS = 3, 20
_OUT_OF_DATE = pattern(
    r"\A(?!.*(?:browser|javascript))"
    r".*(?:versi[oó]|versão|wersj|верси|版本|バージョン|버전|deprecat|no longer|out.?dated|obsolet|archiv)"
)
_MIN_CONTENTS_LINKS = 2
_INTRODUCTION_CHARS = 3 * PARAGRAPH_CHARS


def keep_contents(draft: Draft) -> None:
    """A list of links right below a headline or a short introduction is what the page is for."""
    sizes, kept = draft.sizes, draft.kept
    if not draft.headline:
        return
    if not draft.is_manual and sizes[kept].sum() > _INTRODUCTION_CHARS:
        return
    top = draft.headline[-1]
    is_dropped = ~kept & (sizes > 0)
    is_dropped[:top] = False
    if not is_dropped.any():
        return
    first = int(is_dropped.argmax())
    # The list may have a label of its own: "In this chapter".
    first_link = first if draft.linked[first] else int(draft.neighbours[1][first])
    if not draft.linked[first_link] or sizes[kept][first:].sum() > _INTRODUCTION_CHARS:
        return
    is_chrome = draft.covered(
        draft.scan.roles.boxes(Role.FOOTER, Role.SIDEBAR, *EXTRAS) + draft.tagged(("nav",))
    )
    home = _box_around(draft, top, int(draft.neighbours[0][first]))
    entries = draft.groups.run_paths == draft.groups.run_paths[first_link]
    span = draft.widest_box(first_link, top + 1, len(sizes))
    if span.stop - span.start == 1:
        span = slice(first_link, indices(entries)[-1] + 1)
    is_list = 2 * draft.linked[span].sum() > sizes[span].sum()
    is_long = (draft.linked[span] > 0).sum() >= _MIN_CONTENTS_LINKS
    if is_list and is_long and span.stop <= home.stop and not is_chrome[span].any():
        kept[first : span.stop] |= sizes[first : span.stop] > 0


def _box_around(draft: Draft, first: int, last: int) -> slice:
    """The smallest box that holds both runs, and is more than the headline's own."""
    boxes = (draft.span(box) for box in draft.layout.boxes_around(draft.runs[first]))
    return next((span for span in boxes if span.stop > max(last, first + 1)), draft.span(0))


def keep_page_without_chrome(draft: Draft) -> None:
    """With no menu above the content, and nothing named as chrome, there is nothing to remove."""
    first = draft.headline[0] if draft.headline else int(draft.kept.argmax())
    is_dropped = ~draft.kept & (draft.sizes > 0)
    if draft.layout.menus or draft.linked[:first].any() or not is_dropped.any():
        return
    is_chrome = draft.covered(draft.tagged(("form",)) + draft.scan.roles.boxes(*CHROME, *EXTRAS))
    dropped = indices(is_dropped).tolist()
    if not any(is_chrome[index] or "©" in draft.runs[index].text for index in dropped):
        draft.kept[:] = True


def drop_named_chrome(draft: Draft) -> None:
    """On a small page, a menu, footer, sidebar or dialog needs a sure score, or to be all there is."""
    if len(draft.runs) <= FEW_RUNS and not draft.is_manual:
        for box in draft.scan.roles.boxes(*CHROME):
            span = draft.span(box)
            is_dialog = draft.scan.roles.has(box, Role.DIALOG, Role.CONSENT)
            is_minor = 2 * draft.box_sizes[box] < draft.sizes @ draft.kept
            if (is_dialog and is_minor) or draft.scores[span].max() < _SURE:
                draft.kept[span] = False


def keep_own_text(draft: Draft) -> None:
    """On a small page, the text below the headline in its `main` or `article` needs little score."""
    if len(draft.runs) <= FEW_RUNS and draft.headline:
        box = draft.box_around(draft.headline[0], ("main", "article"))
        is_own = draft.covered([box]) & (box > 0)
        is_own &= ~draft.covered(draft.scan.roles.boxes(*_NOT_OWN)) & (
            2 * draft.linked < draft.sizes
        )
        is_own[: draft.headline[0]] = False
        is_sentence = np.array([run.text.endswith(_SENTENCE_ENDS) for run in draft.runs])
        draft.kept |= is_own & (is_sentence | (draft.scores > _HOPELESS))


def keep_version_warning(draft: Draft) -> None:
    """A notice that the page is out of date changes what all the rest of it means."""
    if not draft.headline:
        return
    top = slice(draft.headline[0] + _BELOW_HEADLINE)
    for index in indices((draft.sizes - draft.linked)[top] > _MIN_WARNING_CHARS).tolist():
        run = draft.runs[index]
        if not draft.kept[index] and _OUT_OF_DATE.search(run.text[:PARAGRAPH_CHARS].lower()):
            for box in draft.layout.boxes_around(run):
                is_short = draft.box_sizes[box] < _INTRODUCTION_CHARS
                if is_short and draft.scan.roles.has(box, Role.WARNING):
                    draft.kept[draft.span(box)] = True
