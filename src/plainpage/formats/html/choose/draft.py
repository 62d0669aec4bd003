"""A choice in the making, and its first cut: from the network's beliefs to the runs that stay."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from plainpage.formats.html.choose.arrays import Columns, Flags, Integers, indices, range_sums
from plainpage.formats.html.choose.features import describe
from plainpage.formats.html.choose.network import Network
from plainpage.formats.html.roles import Role
from plainpage.formats.html.scan import Scan
from plainpage.formats.html.tree import EMBED

LINE_CHARS, PARAGRAPH_CHARS = 100, 200
_FEW_RUNS, _MANUAL = 40, 0.2
_MIN_SITE_MAP_RUNS, _TITLE_REACH = 8, 3
# The mean length of a run, past which a box is no row of labels, and no menu at all.
_LABEL, _ENTRY = 25, 60
# These were all chosen by cross-validation.
_ARTICLE, _ARTICLE_LINE, _THREAD, _OTHER = 0.5, 0.8, 0.45, 0.1
_OTHER_LINK, _ANY_LINK, _LINK_CHARS = 0.4, 0.1, 40
_CAUTION = 3
_MANUAL_BIAS = 3.0
_DOUBTED_LINKS, _LIKELY_LINKS, _SURE = 0.2, 0.5, 0.97
_MENU_GAIN = -3.0
_IN_STRETCH, _IN_BOX, _TEXT_ELSEWHERE, _LINK_ELSEWHERE = 0.005, 0.05, 0.1, 0.7


class Post(NamedTuple):
    """One message of a thread, as indices of runs."""

    span: range
    author: int
    date: int | None


class Draft:
    """Rules change `kept` in place. Other arrays have an entry for each run, or for each box."""

    def __init__(self, scan: Scan, network: Network) -> None:
        self.scan, self.layout, self.runs = scan, scan.layout, scan.layout.runs
        self.page = page = Columns(scan.layout)
        self.starts, self.ends, self.headline = page.starts, page.ends, scan.headline_indices
        features, self.groups = describe(scan, page)
        beliefs = network.beliefs(features)
        self.scores, self.inside = beliefs.content, beliefs.inside
        self.is_small = len(self.runs) <= _FEW_RUNS
        """The network has seen few such pages, so there the names of boxes count for more."""
        # An embed's label is our word, not the page's: like an image, it follows its neighbours.
        is_text = np.array([EMBED not in name for name in page.names])
        self.sizes = page.lengths * is_text[page.run_hints]
        self.body_sizes = self.sizes.copy()
        self.body_sizes[self.headline] = 0
        self.linked = np.minimum(page.linked, self.sizes)
        self.is_link = 2 * self.linked > self.sizes
        self.kept: Flags = np.zeros(len(self.runs), np.bool_)
        weights = (self.sizes + 1) / (self.sizes + 1).sum()
        self.manual = float(beliefs.manual @ weights)
        self.thread, self.article = beliefs.thread @ weights, beliefs.article @ weights
        """How likely it is that the page is one."""
        self.is_manual = self.manual > _MANUAL
        self.posts: list[Post] = []
        self.box_sizes = self.sums(self.sizes)
        # The nearest run with text on either side; past the page's ends, the outermost one.
        index = np.arange(len(self.runs))
        texts = indices(self.sizes) if self.box_sizes[0] else index
        self.previous = texts.take(texts.searchsorted(index) - 1, mode="clip")
        self.following = texts.take(texts.searchsorted(index, "right"), mode="clip")
        kinds = self.groups.box_kinds
        self.markups: Integers = kinds[page.boxes] * 31 + kinds[page.parents[page.boxes]]
        """Equal for like parts of posts, however deep they nest."""

    def span(self, box: int) -> slice:
        """The box's runs."""
        return slice(self.layout.box_starts[box], self.layout.box_ends[box])

    def sums(self, per_run: np.ndarray) -> np.ndarray:
        """For each box."""
        return range_sums(per_run, self.starts, self.ends)

    def covered(self, boxes: Integers | list[int]) -> Flags:
        """Which runs are in any of the boxes."""
        size = len(self.runs) + 1
        opened = np.bincount(self.starts[boxes], minlength=size)
        depth: Integers = (opened - np.bincount(self.ends[boxes], minlength=size)).cumsum()
        return depth[:-1] > 0

    def within(self, *roles: Role, tag: str = "") -> Flags:
        """Which runs are in a box that has one of the roles, or the tag."""
        return self.covered([*self.scan.roles.boxes(*roles), *(self.tagged({tag}) if tag else ())])

    def widest_box(self, run: int, first: int, end: float = np.inf) -> slice:
        """The runs of the largest box around `run` that stays within `first` to `end`."""
        found = slice(run, run + 1)
        for span in map(self.span, self.layout.boxes_around(self.runs[run])):
            if span.start < first or span.stop > end:
                break
            found = span
        return found

    def box_around(self, run: int, *tags: str) -> int:
        """The nearest with one of the tags, or else the page."""
        around = self.layout.boxes_around(self.runs[run])
        return next((box for box in around if self.layout.box_tags[box] in tags), 0)

    def tagged(self, tags: Container[str]) -> Integers:
        names, places = self.page.names, self.page.box_tags
        return indices(np.array([name in tags for name in names[: places.max() + 1]])[places])


def keep_likely(draft: Draft) -> None:
    draft.kept[:] = (_in_manual(draft) if draft.is_manual else _likely(draft)) & (draft.sizes > 0)
    if not draft.headline:
        # A plain line right above the text may show the title, with the link that a thread is about.
        above = range(draft.kept.argmax())[-_TITLE_REACH:]
        draft.kept[[at for at in above if draft.runs[at].text == draft.scan.title]] = True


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
    is_menu_link = (is_menu & draft.is_link)[start:end]
    thresholds[start:end] = np.where(is_menu_link, _LINK_ELSEWHERE, _IN_STRETCH)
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
    is_menu &= may_be_menu
    if not draft.headline:
        return draft.covered(indices(is_menu))
    top = draft.headline[0]
    # A list of this page's children does not name the page itself.
    title = draft.runs[top].text
    names_page = np.array([run.linked > 0 and run.text.endswith(title) for run in draft.runs])
    is_map = (draft.sums(names_page) > 0) & (ends - starts >= _MIN_SITE_MAP_RUNS)
    is_map &= is_links & (starts > top)
    # Nor does it stand outside the box that has the headline and much of the text below it.
    text = draft.scores * draft.sizes * ~draft.covered(indices(is_map))
    has_text = (2 * draft.sums(text) > text[top:].sum()) & (draft.box_sizes > len(title) + _LABEL)
    around = (box for box in draft.layout.boxes_around(draft.runs[top]) if has_text[box])
    is_below = starts >= ends[next(around, 0)]
    is_contents = draft.sums(_contents(draft, belief)) == ends - starts
    is_menu &= ~(is_contents & (starts > top) & ~is_below)
    is_menu |= is_links & may_be_menu & ((ends <= top) | (is_below & (belief < _DOUBTED_LINKS)))
    # The network may be sure of a map that is many times as long as the text.
    is_menu |= is_below & is_map
    menus = draft.covered(indices(is_menu & ((starts > top) | (ends <= top))))
    menus[:top] |= draft.is_link[:top]
    return menus


def _contents(draft: Draft, belief: np.ndarray) -> Flags:
    """The runs of each likely table of contents that leads to other pages, if no text follows."""
    named = draft.scan.roles.boxes(Role.CONTENTS)
    prose = (draft.scores * draft.sizes * ~(draft.is_link | draft.covered(named))).cumsum()
    is_last = prose[-1] - prose[draft.ends - 1] < PARAGRAPH_CHARS
    is_inward = np.array([run.target.startswith("#") for run in draft.runs])
    is_onward = 2 * draft.sums(is_inward * draft.sizes) < draft.box_sizes
    is_wanted = is_last & is_onward & (belief > _LIKELY_LINKS)
    return draft.covered([box for box in named if is_wanted[box]])
