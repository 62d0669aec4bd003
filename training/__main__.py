"""Retrain the shipped model and the title's weights: python -m training CORPORA MANUALS

MANUALS is the folder that `python -m benchmarks.manuals` fills.
"""

import argparse
import multiprocessing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from benchmarks.corpora import FOLDS, CorpusPage
from plainpage.formats.html.choose.network import SHIPPED
from training.examples import Example, examples_of
from training.fit import Recipe, fit
from training.lessons import CORPORA, lesson_of, load_pages
from training.titles import train_titles


class _Prepared(NamedTuple):
    corpus: str
    fold: int
    site: str
    examples: list[Example]


# Filled before the workers fork, which spares copying it.
_pages: list[_Prepared] = []


def _prepare(numbered: tuple[int, tuple[str, CorpusPage]], seed: int) -> _Prepared:
    number, (corpus, page) = numbered
    lesson = lesson_of(page)
    examples = examples_of(lesson, [seed, number]) if lesson else []
    return _Prepared(corpus, page.fold, page.site, examples)


def _train(path: Path, held_out: int | str | None, seed: int) -> None:
    """Without the pages of one fold, or of one corpus."""
    torch.set_flush_denormal(True)  # they are slow, and this process does nothing else
    pages = [(p.site, p.examples) for p in _pages if held_out not in (p.fold, p.corpus)]
    np.savez_compressed(path, **fit(pages, Recipe(), seed))
    print(f"Wrote {path} ({path.stat().st_size:,} bytes).", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("manuals", type=Path)
    parser.add_argument("--folds", type=Path, help="also write cross-validation models here")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, help="processes; one for each core by default")
    arguments = parser.parse_args()
    # The title is one of the network's inputs, so it goes first.
    train_titles(arguments.corpora)
    pages = enumerate(load_pages(arguments.corpora, arguments.manuals))
    forking = multiprocessing.get_context("fork")
    with forking.Pool(arguments.workers) as pool:
        prepared = pool.imap(partial(_prepare, seed=arguments.seed), pages, 20)
        _pages.extend(page for page in prepared if page.examples)
    jobs: list[tuple[Path, int | str | None]] = [(SHIPPED, None)]
    if arguments.folds:
        arguments.folds.mkdir(parents=True, exist_ok=True)
        # The listings have no labels by which to score a model that never saw them.
        parts = [*range(FOLDS), *(corpus for corpus in CORPORA if corpus != "listings")]
        jobs += [(arguments.folds / f"without-{part}.npz", part) for part in parts]
    with forking.Pool(arguments.workers) as pool:
        pool.starmap(partial(_train, seed=arguments.seed), jobs, chunksize=1)


if __name__ == "__main__":
    main()
