"""Each corpus's pages, with a target for every run."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
from selectolax.lexbor import LexborHTMLParser

from benchmarks.corpora import (
    CorpusPage,
    LabelledPage,
    load_listings,
    load_mixed,
    load_wcxb,
    tokens,
)
from benchmarks.manuals import ManualPage, letters, load_manuals, text_nodes
from benchmarks.news import NewsPage, load_news
from benchmarks.products import ProductPage, load_products, states_price
from benchmarks.recipes import RecipePage, load_recipes
from benchmarks.threads import ThreadPage, load_threads
from plainpage.formats.html.choose.arrays import Columns, range_sums
from plainpage.formats.html.choose.features import describe
from plainpage.formats.html.roles import CHROME, EXTRAS, Role
from plainpage.formats.html.scan import Scan, scan_page
from plainpage.model.options import Options
from training.labels import label_runs

CORPORA = ("wcxb", "manuals", "news", "products", "mixed", "threads", "recipes", "listings")

_MIN_REACHABLE = 0.5
# Rare kinds of white space, which normalising passes over like any other.
_OUTSIDE, _FREE = "\u2008", "\u205f"
_CONTENTS = ".toc, .toctree-wrapper, .section-toc"
_PRICE_REACH = 25
_MIN_SERIES_SHARE = 0.6
# Shorter lines of a post or a card are as often counters and buttons.
_MIN_WANTED_WORDS = 5


@dataclass(frozen=True)
class SitePage(CorpusPage):
    """It has no label, but other pages of its site show what is the same on all."""

    others: list[str]


@dataclass(frozen=True)
class Lesson:
    kind: str
    """"manual", "news", "shop", "recipe", "list", or one of WCXB's kinds of page."""
    scan: Scan
    targets: np.ndarray
    words: np.ndarray
    """Of each run; zero where its target should not be learnt."""


def load_pages(corpora: Path, manuals: Path) -> Iterator[tuple[str, CorpusPage]]:
    """Each page, after the name of its corpus."""
    loaders = {
        "wcxb": load_wcxb,
        "manuals": lambda _: load_manuals(corpora, manuals),
        "news": load_news,
        "products": load_products,
        "mixed": load_mixed,
        "threads": load_threads,
        "recipes": load_recipes,
        "listings": lambda folder: _with_their_sites(load_listings(folder)),
    }
    return ((name, page) for name in CORPORA for page in loaders[name](corpora / name))


def _with_their_sites(pages: list[CorpusPage]) -> list[SitePage]:
    sites = defaultdict(list)
    for page in pages:
        sites[page.site].append(page)
    return [
        SitePage(page.name, page.url, page.html, [o.html for o in own if o is not page][:2])
        for own in sites.values()
        for page in own[:2]
        if len(own) > 1
    ]


def lesson_of(page: CorpusPage) -> Lesson | None:
    """Nothing for a page whose label is empty, or mostly not on the page."""
    scan = scan_page(page.html, page.url or None, Options())
    if not scan.layout.runs:
        return None
    match page:
        case LabelledPage():
            return _from_text(page.kind, scan, page.content)
        case NewsPage():
            return _from_text("news", scan, "\n".join(page.body + page.free))
        case ThreadPage():
            return _from_text("forum", scan, page.content)
        case RecipePage():
            return _from_recipe(page, scan)
        case ManualPage():
            return _from_selectors(page, scan)
        case ProductPage():
            return _from_price(page, scan)
        case SitePage():
            return _from_site(page, scan)


def _from_text(kind: str, scan: Scan, content: str) -> Lesson | None:
    targets, counts = label_runs(scan, content)
    if (targets * counts).sum() <= _MIN_REACHABLE * len(tokens(content)):
        return None
    if kind == "forum":
        # Some labels leave out what a reply quotes. Readers want it.
        targets[_within(scan, _boxes_amid(scan, targets, Role.QUOTATION))] = 1
    return Lesson(kind, scan, targets, counts)


def _boxes_amid(scan: Scan, targets: np.ndarray, role: Role) -> list[int]:
    """Those with the role that stand right before a wanted run."""
    ends = scan.layout.box_ends
    return [box for box in scan.roles.boxes(role) if targets[ends[box] :][:1].sum() > 0.5]


def _within(scan: Scan, boxes: list[int]) -> np.ndarray:
    flags = np.zeros(len(scan.layout.runs), bool)
    for box in boxes:
        flags[scan.layout.span(box)] = True
    return flags


def _from_recipe(page: RecipePage, scan: Scan) -> Lesson | None:
    """The label says what must stay, and the names of boxes what may go. The rest is unknown."""
    lesson = _from_text("recipe", scan, page.content)
    if lesson:
        is_wanted = lesson.targets > 0.5
        first, last = np.flatnonzero(is_wanted)[[0, -1]]
        first = min([first, *scan.headline_indices])
        is_clutter = _within(
            scan,
            [
                box
                for box in scan.roles.boxes(*CHROME, *EXTRAS)
                if (span := scan.layout.span(box)).stop <= first or span.start > last
            ],
        )
        lesson.words[~(is_wanted | is_clutter)] = 0
        lesson.targets[:] = is_wanted
    return lesson


def _from_site(page: SitePage, scan: Scan) -> Lesson | None:
    """What every page of a site says is chrome, and the series with most of the rest is content."""
    runs = scan.layout.runs
    others = [scan_page(html, None, Options()).layout.runs for html in page.others]
    common = set.intersection(*({run.text for run in own} for own in others))
    counts = np.array([len(tokens(run.text)) for run in runs], np.float32)
    is_own = np.array([run.text not in common for run in runs])
    _, groups = describe(scan, Columns(scan.layout))
    own = range_sums(counts * is_own, groups.starts, groups.ends) * groups.is_record
    shares = np.bincount(groups.series, own)[groups.series] / (counts @ is_own + 1)
    if shares.max() < _MIN_SERIES_SHARE:
        return None
    # Of a page's columns and the list in one of them, the list has more records.
    best = np.argmax((shares > 0.8 * shares.max()) * groups.series_sizes)
    is_listed = np.zeros_like(is_own)
    is_listed[groups.series_starts[best] : groups.series_ends[best]] = True
    is_wanted = is_listed & is_own & (counts >= _MIN_WANTED_WORDS)
    is_known = is_wanted | ~(is_listed | is_own)
    return Lesson("list", scan, is_wanted.astype(np.float32), counts * is_known)


def _from_selectors(page: ManualPage, scan: Scan) -> Lesson:
    """Runs do not know their elements, so a second copy of the page carries marks in its text."""
    marked = scan_page(_marked(page), None, Options()).layout
    runs = scan.layout.runs
    targets, counts = np.zeros((2, len(runs)), np.float32)
    # A mark can keep an element from being dropped as empty, so the runs are paired by their text.
    texts = ([letters(run.text) for run in own] for own in (runs, marked.runs))
    pairs = [(0, 0, len(runs))]
    if len(marked.runs) != len(runs):
        pairs = SequenceMatcher(None, *texts, autojunk=False).get_matching_blocks()
    for first, twin, size in pairs:
        for index, run in enumerate(marked.runs[twin : twin + size], first):
            text = "".join(marked.texts[run.start : run.end])
            targets[index] = _OUTSIDE not in text
            counts[index] = 0 if _FREE in text else len(tokens(run.text))
    return Lesson("manual", scan, targets, counts)


def _marked(page: ManualPage) -> str:
    tree = LexborHTMLParser(page.html)
    inside, free = page.content(tree), text_nodes(tree, page.free)
    # A list of the pages below this one may be dropped without blame, but readers want it.
    contents = text_nodes(tree, f":is({_CONTENTS}) a:not([href^='#'])")
    for key, node in text_nodes(tree, "body").items():
        mark = _FREE if key in free and key not in contents else "" if key in inside else _OUTSIDE
        if mark and node.parent.tag not in ("script", "style") and node.text_content.strip():
            node.insert_after(mark)
    return tree.html


def _from_price(page: ProductPage, scan: Scan) -> Lesson | None:
    """Only the price is labelled: the first line below the headline that states it."""
    runs = scan.layout.runs
    first = runs.index(scan.headline[0]) + 1 if scan.headline else len(runs)
    for index in range(first, min(first + _PRICE_REACH, len(runs))):
        if states_price(page, runs[index].text):
            known = (np.arange(len(runs)) == index).astype(np.float32)
            return Lesson("shop", scan, known, known)
    return None
