"""Which runs are the main content: a network scores them, and structure has the last word."""

from typing import NamedTuple

import numpy as np

from plainpage.extract.choose.arrays import Flags, Floats
from plainpage.extract.choose.features import describe
from plainpage.extract.choose.network import Network, shipped
from plainpage.extract.choose.structure import decide
from plainpage.extract.source import Source

# A longer page is scored on a sample: both its ends, and evenly in between.
_MAX_SCORED_RUNS = 12_000


class Choice(NamedTuple):
    """One entry for each of the layout's runs."""

    scores: Floats
    kept: Flags


def choose(source: Source, network: Network | None = None) -> Choice:
    count = len(source.layout.runs)
    if not count:
        return Choice(np.zeros(0, np.float32), np.zeros(0, np.bool_))
    everything = sample = np.arange(count)
    if count > _MAX_SCORED_RUNS:
        third = _MAX_SCORED_RUNS // 3
        middle = np.linspace(third, count - third - 1, third).astype(np.intp)
        sample = np.concatenate([everything[:third], middle, everything[-third:]])
    features = describe(source, sample)
    nearest = np.searchsorted(sample, everything)
    scores = (network or shipped()).probabilities(features)[nearest]
    return Choice(scores, decide(source, scores, features.run_paths[nearest]))
