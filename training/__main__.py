"""Retrain the shipped model and the title's weights: python -m training CORPORA MANUALS

MANUALS is the folder that `python -m benchmarks.manuals` fills.
"""

import argparse
import multiprocessing
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.corpora import FOLDS
from plainpage.formats.html.choose.network import SHIPPED
from training.examples import Example, examples_of
from training.fit import Recipe, fit
from training.lessons import CorpusPage, lesson_of, load_pages
from training.titles import train_titles

# Each page's fold, site and examples. Filled before the workers fork, which spares copying it.
_pages: list[tuple[int, str, list[Example]]] = []


def _prepare(number: int, page: CorpusPage, seed: int) -> tuple[int, str, list[Example]] | None:
    lesson = lesson_of(page)
    examples = examples_of(lesson, [seed, number]) if lesson else []
    return (lesson.fold, lesson.site, examples) if examples else None


def _train(path: Path, held_out: int | None, seed: int) -> None:
    pages = [(site, examples) for fold, site, examples in _pages if fold != held_out]
    np.savez_compressed(path, **fit(pages, Recipe(), seed))
    print(f"Wrote {path} ({path.stat().st_size:,} bytes).", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("manuals", type=Path)
    parser.add_argument("--folds", type=Path, help="also write cross-validation models here")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    # The title is one of the network's inputs, so it goes first.
    train_titles(arguments.corpora)
    pages = load_pages(arguments.corpora, arguments.manuals)
    forking = multiprocessing.get_context("fork")
    with forking.Pool() as pool:
        prepared = pool.starmap(partial(_prepare, seed=arguments.seed), enumerate(pages), 20)
    _pages.extend(filter(None, prepared))
    jobs: list[tuple[Path, int | None]] = [(SHIPPED, None)]
    if arguments.folds:
        arguments.folds.mkdir(parents=True, exist_ok=True)
        jobs += [(arguments.folds / f"fold{fold}.npz", fold) for fold in range(FOLDS)]
    with forking.Pool() as pool:
        pool.starmap(partial(_train, seed=arguments.seed), jobs, chunksize=1)


if __name__ == "__main__":
    main()
