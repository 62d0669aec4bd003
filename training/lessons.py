"""Each corpus's pages, with a target for every run."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
from selectolax.lexbor import LexborHTMLParser

from benchmarks.corpora import LabelledPage, fold_of, load_wcxb, words
from benchmarks.manuals import ManualPage, letters, load_manuals, text_nodes
from benchmarks.news import NewsPage, load_news
from benchmarks.products import ProductPage, load_products, states_price
from plainpage.formats.html.source import Source, read_source
from plainpage.model.options import Options
from training.labels import label_runs

CorpusPage = LabelledPage | ManualPage | NewsPage | ProductPage

_MIN_REACHABLE = 0.5
# Rare kinds of white space, which normalising passes over like any other.
_OUTSIDE, _FREE = "\u2008", "\u205f"
_CONTENTS = ".toc, .toctree-wrapper, .section-toc"
_PRICE_REACH = 25


@dataclass(frozen=True)
class Lesson:
    kind: str
    """"manual", "news", "shop", or one of WCXB's kinds of page."""
    site: str
    fold: int
    source: Source
    targets: np.ndarray
    words: np.ndarray
    """Of each run; zero where its target should not be learnt."""


def load_pages(corpora: Path, manuals: Path) -> list[CorpusPage]:
    return [
        *load_wcxb(corpora / "wcxb"),
        *load_manuals(corpora, manuals),
        *load_news(corpora / "news"),
        *load_products(corpora / "products"),
    ]


def lesson_of(page: CorpusPage) -> Lesson | None:
    """Nothing for a page whose label is empty, or mostly not on the page."""
    url = None if isinstance(page, ManualPage) else page.url or None
    source = read_source(page.html, url, Options())
    if not source.layout.runs:
        return None
    match page:
        case LabelledPage():
            return _from_text(page.kind, page.host, source, page.content)
        case NewsPage():
            return _from_text("news", page.publisher, source, "\n".join(page.body + page.free))
        case ManualPage():
            return _from_selectors(page, source)
        case ProductPage():
            return _from_price(page, source)


def _from_text(kind: str, site: str, source: Source, content: str) -> Lesson | None:
    targets, counts = label_runs(source, content)
    if (targets * counts).sum() <= _MIN_REACHABLE * len(words(content)):
        return None
    return Lesson(kind, site, fold_of(site), source, targets, counts)


def _from_selectors(page: ManualPage, source: Source) -> Lesson:
    """Runs do not know their elements, so a second copy of the page carries marks in its text."""
    marked = read_source(_marked(page), None, Options()).layout
    runs = source.layout.runs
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
            counts[index] = 0 if _FREE in text else len(words(run.text))
    return Lesson("manual", page.package, page.fold, source, targets, counts)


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


def _from_price(page: ProductPage, source: Source) -> Lesson | None:
    """Only the price is labelled: the first line below the headline that states it."""
    runs = source.layout.runs
    first = runs.index(source.headline[0]) + 1 if source.headline else len(runs)
    for index in range(first, min(first + _PRICE_REACH, len(runs))):
        if states_price(page, runs[index].text):
            known = (np.arange(len(runs)) == index).astype(np.float32)
            return Lesson("shop", page.host, fold_of(page.host), source, known, known)
    return None
