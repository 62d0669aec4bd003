"""From the network's beliefs to a first choice."""

import numpy as np

from plainpage.formats.html.choose.arrays import Flags, indices, integers
from plainpage.formats.html.choose.draft import LINE_CHARS, Draft
from plainpage.formats.html.roles import Role

_MIN_SITE_MAP_RUNS, _TITLE_REACH = 8, 3
# The mean length of a run, past which a box is no row of labels, and no menu at all.
_LABEL, _ENTRY = 25, 60
# These were all chosen by cross-validation.
_ARTICLE, _ARTICLE_LINE, _THREAD, _OTHER = 0.5, 0.8, 0.45, 0.1
_OTHER_LINK, _ANY_LINK, _LINK_CHARS = 0.4, 0.1, 40
_CAUTION = 3
_MANUAL_BIAS = 3.0
_DOUBTED_LINKS, _SURE = 0.2, 0.97
_MENU_GAIN = -3.0
_IN_STRETCH, _IN_BOX, _TEXT_ELSEWHERE, _LINK_ELSEWHERE = 0.005, 0.05, 0.1, 0.7


def keep_likely(draft: Draft) -> None:
    draft.kept[:] = (_in_manual(draft) if draft.is_manual else _likely(draft)) & (draft.sizes > 0)
    draft.kept[draft.headline] = True
    if not draft.headline:
        # A plain line right above the text may show the title, with the link that a thread is about.
        above = range(draft.kept.argmax())[-_TITLE_REACH:]
        draft.kept[[at for at in above if draft.runs[at].text == draft.scan.title]] = True


def keep_something(draft: Draft) -> None:
    """A page that has text never comes back as a headline alone."""
    sizes = draft.body_sizes
    if sizes.any() and not sizes[draft.kept].any():
        draft.kept[np.argmax((draft.scores + 1) * (sizes > 0))] = True


def _likely(draft: Draft) -> Flags:
    """The less sure the model is of a page, the more is kept.

    For true probabilities, the cut with the best expected F1 is half that F1 (Lipton et al.,
    2014). A loss costs more than a leak, so ours falls faster.
    """
    scores, sizes = draft.scores, draft.body_sizes
    order = np.argsort(-scores)
    hits = (scores * sizes)[order].cumsum()
    expected = 2 * hits / (sizes[order].cumsum() + hits[-1] + 1e-9)
    # Around an article's paragraphs, what is doubtful is seldom content, least of all one line.
    highest = draft.article * np.where(sizes > LINE_CHARS, _ARTICLE, _ARTICLE_LINE)
    is_link = draft.is_link & (sizes < _LINK_CHARS)
    other = max(1 - draft.article - draft.thread, 0)
    highest += draft.thread * _THREAD + other * np.where(is_link, _OTHER_LINK, _OTHER)
    # However unsure the model is, that is no reason to keep all of a page's menus.
    likely: Flags = scores >= np.maximum(highest * expected.max() ** _CAUTION, is_link * _ANY_LINK)
    return likely


def _in_manual(draft: Draft) -> Flags:
    """A manual's page is one stretch of the author's text, with no clutter between its parts.

    So the question is where it begins and ends: at the stretch with the most evidence for it.
    """
    belief = ((draft.scores + draft.inside) / 2).clip(1e-3, 1 - 1e-3)
    is_menu = _menus(draft)
    odds = np.where(is_menu, _MENU_GAIN, np.log(belief / (1 - belief)) + _MANUAL_BIAS)
    totals = np.concatenate([[0], (odds * np.sqrt(draft.sizes)).cumsum()])
    end = int((totals - np.minimum.accumulate(totals)).argmax())
    if not end:
        return _likely(draft)
    start = end - 1 - int(totals[end - 1 :: -1].argmin())
    box = indices((draft.starts <= start) & (draft.ends >= end))[-1]
    thresholds = np.where(draft.is_link, _LINK_ELSEWHERE, _TEXT_ELSEWHERE)
    thresholds[draft.span(box)] = _IN_BOX
    if draft.headline:
        thresholds[draft.headline[0] : start] = _IN_BOX
    thresholds[is_menu] = 1
    thresholds[start:end] = np.where(
        (is_menu & draft.is_link)[start:end], _LINK_ELSEWHERE, _IN_STRETCH
    )
    likely: Flags = np.maximum(belief, draft.scores) > thresholds
    return likely


def _menus(draft: Draft) -> Flags:
    """Links above the headline, boxes that are named as menus or footers, and maps of the manual."""
    starts, ends, linked = draft.starts, draft.ends, draft.sums(draft.linked)
    is_links = (linked > 0.5 * draft.box_sizes) & (draft.box_sizes < _ENTRY * (ends - starts))
    is_labels = (linked > 0.15 * draft.box_sizes) & (draft.box_sizes < _LABEL * (ends - starts))
    is_menu = np.zeros_like(is_links)
    is_menu[draft.scan.roles.boxes(Role.MENU, Role.SIDEBAR)] = True
    is_menu &= is_links | is_labels
    is_menu[draft.scan.roles.boxes(Role.FOOTER)] = True
    belief = draft.sums(draft.scores * draft.sizes) / np.maximum(draft.box_sizes, 1)
    may_be_menu = (draft.box_sizes < 0.95 * draft.box_sizes[0]) & (belief < _SURE)
    is_menu, is_links = is_menu & may_be_menu, is_links & may_be_menu
    if not draft.headline:
        return draft.covered(indices(is_menu))
    top = draft.headline[0]
    # A list of this page's children does not name the page itself.
    title = draft.runs[top].text
    names_page = integers([run.linked > 0 and run.text.endswith(title) for run in draft.runs])
    is_map = (draft.sums(names_page) > 0) & (ends - starts >= _MIN_SITE_MAP_RUNS)
    # Nor does it stand outside the box in which the text starts.
    boxes = draft.layout.boxes_around(draft.runs[top])
    around = (box for box in boxes if draft.box_sizes[box] > len(title) + _LABEL)
    is_doubted = belief < _DOUBTED_LINKS
    is_below = starts >= ends[next(around, 0)]
    is_menu |= is_links & ((ends <= top) | (is_below & (is_map | is_doubted)))
    menus = draft.covered(indices(is_menu & ((starts > top) | (ends <= top))))
    menus[:top] |= draft.is_link[:top]
    return menus
