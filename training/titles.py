"""Fit the weights that elect a page's title.

The fit starts from zero and draws nothing at random, so the same pages give the same weights.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np

from benchmarks.corpora import FOLDS, fold_of, load_wcxb, words
from benchmarks.news import load_news
from plainpage.formats.html.scan import scan_page
from plainpage.formats.html.titles import (
    WEIGHTS,
    Features,
    ballot,
    shipped_weights,
    winner,
)
from plainpage.model.options import Options

# The labels disagree among themselves, so the weights are held close to zero.
_PENALTY = 8.0
_NEWTON_STEPS = 8


class Election(NamedTuple):
    corpus: str
    host: str
    candidates: dict[str, Features]
    label: str

    def is_right(self, title: str | None) -> bool:
        return words(title or "") == words(self.label)


def election_of(corpus: str, host: str, html: str, url: str | None, label: str) -> Election:
    scan = scan_page(html, url, Options())
    return Election(corpus, host, ballot(scan.titles, scan.headline, scan.layout), label)


def load_elections(corpora: Path) -> Iterator[Election]:
    for page in load_wcxb(corpora / "wcxb"):
        if page.title:
            yield election_of("wcxb", page.site, page.html, page.url or None, page.title)
    for story in load_news(corpora / "news"):
        if story.title:
            yield election_of("news", story.site, story.html, story.url, story.title)


def fit(elections: list[Election]) -> Features:
    """A softmax over each page's candidates, by Newton's method."""
    names = sorted({name for e in elections for own in e.candidates.values() for name in own})
    contests = [
        (
            np.array([[own.get(n, 0) for n in names] for own in e.candidates.values()], float),
            right.index(True),
        )
        for e in elections
        if len(right := list(map(e.is_right, e.candidates))) > 1 and any(right)
    ]
    weights = np.zeros(len(names))
    for _ in range(_NEWTON_STEPS):
        slope, curvature = _PENALTY * weights, _PENALTY * np.eye(len(names))
        for rows, right_row in contests:
            chances = np.exp(rows @ weights)
            chances /= chances.sum()
            centred = rows - chances @ rows
            slope -= centred[right_row]
            curvature += centred.T * chances @ centred
        weights -= np.linalg.solve(curvature, slope)
    return dict(zip(names, weights.round(3).tolist(), strict=True))


def cross_validate(elections: list[Election]) -> dict[str, float]:
    """For each corpus, the share of titles that are right by weights that never saw their host."""
    right = defaultdict(list)
    for fold in range(FOLDS):
        weights = fit([e for e in elections if fold_of(e.host) != fold])
        for e in elections:
            if fold_of(e.host) == fold:
                right[e.corpus].append(e.is_right(winner(e.candidates, weights)))
    return {corpus: mean(values) for corpus, values in right.items()}


def title_scores(corpora: Path) -> dict[str, float]:
    return cross_validate(list(load_elections(corpora)))


def train_titles(corpora: Path) -> None:
    WEIGHTS.write_text(json.dumps(fit(list(load_elections(corpora))), indent=2) + "\n")
    shipped_weights.cache_clear()
