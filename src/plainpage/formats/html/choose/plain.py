"""Rules for what the network has seen too seldom: small pages, long dialogs, rare notices."""

import numpy as np

from plainpage.formats.html.choose.arrays import indices
from plainpage.formats.html.choose.draft import FEW_RUNS, PARAGRAPH_CHARS, Draft
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.roles import CHROME, EXTRAS, Role

_SURE, _DOUBTED, _HOPELESS = 0.9, 0.25, 0.1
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
    named = draft.scan.roles.boxes(Role.FOOTER, Role.SIDEBAR, *EXTRAS)
    is_chrome = draft.covered([*named, *draft.tagged(("nav",))])
    # The smallest box that holds the introduction, and is more than the headline's own.
    ends = (draft.ends[box] for box in draft.layout.boxes_around(draft.runs[top]))
    limit = next(
        (end for end in ends if end > max(draft.neighbours[0][first], top + 1)), len(sizes)
    )
    entries = draft.groups.run_paths == draft.groups.run_paths[first_link]
    span = draft.widest_box(first_link, top + 1, len(sizes))
    if span.stop - span.start == 1:
        span = slice(first_link, indices(entries)[-1] + 1)
    is_list = 2 * draft.linked[span].sum() > sizes[span].sum()
    is_long = (draft.linked[span] > 0).sum() >= _MIN_CONTENTS_LINKS
    if is_list and is_long and span.stop <= limit and not is_chrome[span].any():
        kept[first : span.stop] |= sizes[first : span.stop] > 0


def keep_page_without_chrome(draft: Draft) -> None:
    """With no menu above the content, and nothing named as chrome, there is nothing to remove."""
    first = draft.headline[0] if draft.headline else int(draft.kept.argmax())
    is_dropped = ~draft.kept & (draft.sizes > 0)
    if draft.layout.menus or draft.linked[:first].any() or not is_dropped.any():
        return
    is_chrome = draft.covered([*draft.tagged(("form",)), *draft.scan.roles.boxes(*CHROME, *EXTRAS)])
    dropped = indices(is_dropped).tolist()
    if not any(is_chrome[index] or "©" in draft.runs[index].text for index in dropped):
        draft.kept[:] = True


def drop_named_chrome(draft: Draft) -> None:
    """What is named as a menu, footer or dialog goes if it is doubted: on a small page, at all.

    A box's names can mislead, as "with-sidebar" does, so on others the rest must score much better.
    """
    is_small, roles = len(draft.runs) <= FEW_RUNS and not draft.is_manual, draft.scan.roles
    sizes = draft.body_sizes * draft.kept
    per_run = np.array([sizes, sizes * draft.scores, draft.sizes * draft.scores])
    kept, kept_score, score = draft.sums(per_run)
    rest = (kept_score[0] - kept_score) / (kept[0] - kept + 1)
    limits = _SURE if is_small else np.minimum(_DOUBTED, rest / 2)
    is_doubted = score < limits * draft.box_sizes
    for box in indices((kept > 0) & (is_doubted | is_small)).tolist():
        is_dialog = 2 * kept[box] < kept[0] and roles.has(box, Role.DIALOG, Role.CONSENT)
        if is_dialog or (is_doubted[box] and roles.has(box, *CHROME, Role.RELATED)):
            draft.kept[draft.span(box)] = False


def keep_own_text(draft: Draft) -> None:
    """On a small page, the text below the headline in its `main` or `article` needs little score."""
    if len(draft.runs) <= FEW_RUNS and draft.headline:
        box = draft.box_around(draft.headline[0], ("main", "article"))
        is_own = draft.covered([box]) & (draft.sizes > 0) & (box > 0)
        is_own &= ~(draft.covered(draft.scan.roles.boxes(*_NOT_OWN)) | draft.is_link)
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
