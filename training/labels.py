"""Turn a page's labelled text into a target for each run."""

from collections import Counter

import numpy as np

from benchmarks.corpora import tokens as split
from plainpage.formats.html.scan import Scan

_SHINGLE = 4


def _shingles(tokens: list[str], size: int = _SHINGLE) -> list[tuple[str, ...]]:
    return list(zip(*(tokens[offset:] for offset in range(size)), strict=False))


def label_runs(scan: Scan, content: str) -> tuple[np.ndarray, np.ndarray]:
    """For each run, the share of its words that the labelled text has, and how many it has."""
    wanted = split(content)
    runs = [split(run.text) for run in scan.layout.runs]
    counts = np.array([len(tokens) for tokens in runs])
    supply = {size: Counter(_shingles(wanted, size)) for size in range(1, _SHINGLE + 1)}
    lines = {tuple(split(line)) for line in content.splitlines()}

    # Shingles cross the runs' borders, so that table cells and short items match in context.
    page = [token for tokens in runs for token in tokens]
    covered = np.zeros(len(page))
    for start, shingle in enumerate(_shingles(page)):
        if shingle in supply[_SHINGLE]:
            covered[start : start + _SHINGLE] = 1
    totals = np.concatenate([[0], np.cumsum(covered)])
    ends = np.cumsum(counts)
    shares = (totals[ends] - totals[ends - counts]) / np.maximum(counts, 1)
    for index, tokens in enumerate(runs):
        if tokens and tuple(tokens) in lines:
            shares[index] = 1
        elif 1 < len(tokens) < _SHINGLE and tuple(tokens) in supply[len(tokens)]:
            shares[index] = max(shares[index], 0.4)

    # Where the page repeats a text more often than the label, the copies amid content win.
    mass = np.convolve(shares * np.minimum(counts, 30), np.ones(9))[4:-4]
    density = mass / (np.convolve(np.minimum(counts, 30), np.ones(9))[4:-4] + 1)
    for index in np.argsort(-(density + shares), kind="stable"):
        size = min(len(runs[index]), _SHINGLE)
        own = [s for s in _shingles(runs[index], size) if s in supply[size]] if size else []
        if own and shares[index] > 0:
            shares[index] *= np.mean([supply[size][shingle] > 0 for shingle in own])
            if shares[index] >= 0.5:
                supply[size].subtract(own)
    isolated = (counts < _SHINGLE) & (mass - shares * counts < 1)
    shares[isolated] = 0
    targets = np.clip((shares - 0.2) / 0.6, 0, 1).astype(np.float32)
    _claim_leftovers(targets, runs, Counter(wanted))
    return targets, counts.astype(np.float32)


def _claim_leftovers(targets: np.ndarray, runs: list[list[str]], left: Counter[str]) -> None:
    """Labels of listings reorder a card's parts. Runs near content may claim the words left over."""
    for index in np.flatnonzero(targets > 0.5):
        left.subtract(runs[index])
    for _ in range(3):
        is_near = np.convolve(targets > 0.5, np.ones(9))[4:-4] > 0
        for index in np.flatnonzero(is_near & (targets <= 0.5)):
            own = Counter(runs[index])
            found = sum(min(count, max(left[word], 0)) for word, count in own.items())
            if own and found >= 0.65 * own.total():
                targets[index] = found / own.total()
                left.subtract(own)
