"""Training examples: each labelled page as it is, and cut down in several ways."""

from typing import NamedTuple

import numpy as np

from benchmarks.corpora import KINDS
from plainpage.formats.html.choose.arrays import Columns, Groups, reduced
from plainpage.formats.html.choose.features import Features, describe
from plainpage.formats.html.choose.network import Beliefs
from training.lessons import Lesson

VARIANTS = 6
_MAX_RUNS = 400
# In the order of `Beliefs`.
_PAGE_KINDS = (("manual", "documentation"), ("forum",), ("article", "news"))


class Example(NamedTuple):
    kind: str
    features: Features
    targets: np.ndarray
    """For each run, what the network should believe."""
    words: np.ndarray
    """Of each run; zero where its target should not be learnt."""


def examples_of(lesson: Lesson, seed: list[int] | int) -> list[Example]:
    scan, targets, counts = lesson.scan, lesson.targets, lesson.words.copy()
    runs = scan.layout.runs
    whole, groups = describe(scan, Columns(scan.layout))
    headline = scan.headline_indices
    counts[headline] = 0
    if lesson.kind in KINDS:
        counts[_cut_off(groups, targets, counts, lesson.kind)] = 0
    random = np.random.default_rng(seed)
    examples = []
    for variant in range(VARIANTS):
        kept = np.ones(len(runs), bool)
        if variant >= VARIANTS // 2:
            kept = _thin_out(groups, targets, counts, random, severely=variant == VARIANTS - 1)
        if kept.sum() > _MAX_RUNS:
            kept &= _shorten(kept, random)
        kept[headline] = True
        if (targets * counts)[kept].sum() > 0:
            part = scan if kept.all() else reduced(scan, np.flatnonzero(kept))
            features = whole if kept.all() else describe(part, Columns(part.layout))[0]
            examples.append(Example(lesson.kind, features, _answers(lesson, kept), counts[kept]))
    return examples


def _answers(lesson: Lesson, kept: np.ndarray) -> np.ndarray:
    content = lesson.targets[kept]
    is_content = (content > 0.5) & (lesson.words[kept] > 0)
    inside = is_content.cumsum() * is_content[::-1].cumsum()[::-1] > 0
    kinds = (np.full(len(content), lesson.kind in names) for names in _PAGE_KINDS)
    return np.array(Beliefs(content, inside, *kinds), np.float32).T


def _cut_off(page: Groups, targets: np.ndarray, counts: np.ndarray, kind: str) -> np.ndarray:
    """Runs that carry on where the label stops. Many labels end early; readers want the rest."""
    content = np.flatnonzero((targets > 0.5) & (counts > 0))
    later = np.arange(len(targets)) > (content[-1] if len(content) else len(targets))
    earlier_paths = page.run_paths[~later]
    size = page.run_paths.max() + 1
    wanted = np.bincount(earlier_paths, (targets * counts)[~later], size)
    offered = np.bincount(earlier_paths, counts[~later], size)
    continues = later & (wanted > 0.7 * offered)[page.run_paths]
    is_cut = kind == "forum" or counts[continues].sum() > 300
    return continues & is_cut


def _thin_out(
    page: Groups,
    targets: np.ndarray,
    counts: np.ndarray,
    random: np.random.Generator,
    severely: bool,
) -> np.ndarray:
    """Drop whole groups, which makes other plausible pages; `severely`, a short and bare one."""
    kept = np.ones(len(targets), bool)
    content = np.concatenate([[0], np.cumsum(targets * counts)])
    inside = content[page.ends] - content[page.starts]
    rate = random.uniform(0.1, 0.5) if severely else random.uniform(0, 0.15)
    for group in np.flatnonzero((inside < 1) & (random.random(len(inside)) < rate)):
        kept[page.starts[group] : page.ends[group]] = False
    wanted = np.flatnonzero((targets > 0.5) & (counts > 0))
    if len(wanted) > 4 and (severely or random.random() < 0.5):
        stay = random.integers(2, min(len(wanted), 12) if severely else len(wanted))
        tail = random.integers(0, 2)
        kept[wanted[stay] : wanted[-1] + 1 - tail] = False
    return kept


def _shorten(kept: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Cut stretches out of a very long page: it would cost much and teach no more."""
    stretches = np.arange(len(kept)) // 40
    stays = random.random(stretches[-1] + 1) < _MAX_RUNS / kept.sum()
    stays[[0, -1]] = True
    return stays[stretches]
