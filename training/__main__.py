"""Retrain the shipped model: python -m training WCXB_FOLDER [--folds DIR]"""

import argparse
import multiprocessing
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.corpora import FOLDS, fold_of, load_wcxb
from plainpage.extract.choose.network import SHIPPED
from training.examples import Example, examples_of
from training.fit import Recipe, fit

# Filled before the workers fork, which spares copying it to each.
_pages: list[tuple[str, list[Example]]] = []


def _train(path: Path, held_out: int | None, seed: int) -> None:
    arrays = fit([page for page in _pages if fold_of(page[0]) != held_out], Recipe(), seed)
    np.savez_compressed(path, **arrays)
    print(f"Wrote {path} ({path.stat().st_size:,} bytes).", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wcxb", type=Path)
    parser.add_argument("--folds", type=Path, help="also write cross-validation models here")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    pages = load_wcxb(arguments.wcxb)
    forking = multiprocessing.get_context("fork")
    with forking.Pool() as pool:
        examples = pool.map(partial(examples_of, seed=arguments.seed), pages, chunksize=20)
    _pages.extend((page.host, own) for page, own in zip(pages, examples, strict=True) if own)
    jobs: list[tuple[Path, int | None]] = [(SHIPPED, None)]
    if arguments.folds:
        arguments.folds.mkdir(parents=True, exist_ok=True)
        jobs += [(arguments.folds / f"fold{fold}.npz", fold) for fold in range(FOLDS)]
    with forking.Pool() as pool:
        pool.starmap(partial(_train, seed=arguments.seed), jobs, chunksize=1)


if __name__ == "__main__":
    main()
