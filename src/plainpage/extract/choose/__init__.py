"""Which runs are the main content: a network scores them, and structure has the last word."""

from typing import NamedTuple

import numpy as np

from plainpage.extract.choose import regions
from plainpage.extract.choose.arrays import Flags, Floats, Integers
from plainpage.extract.choose.boxes import Boxes
from plainpage.extract.choose.features import describe
from plainpage.extract.choose.network import Network, shipped
from plainpage.extract.choose.structures import Structures
from plainpage.extract.source import Source

# A longer page is scored on a sample: both its ends, and evenly in between.
_MAX_SCORED_RUNS = 12_000
# Chosen by cross-validation.
_HIGHEST_THRESHOLD = 0.6
_CAUTION = 2.5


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
    nearest = sample.searchsorted(everything)
    scores = (network or shipped()).probabilities(features)[nearest]
    if source.embedded_from is not None:
        return Choice(scores, everything >= source.embedded_from)
    return Choice(scores, _decide(source, scores, features.run_paths[nearest]))


def _decide(source: Source, scores: Floats, paths: Integers) -> Flags:
    boxes = Boxes(source.layout)
    headline = [source.layout.runs.index(run) for run in source.headline]
    regions.doubt_dialogs(boxes, scores, headline)
    sizes = boxes.run_sizes.copy()
    sizes[headline] = 0
    kept: Flags = (scores >= _threshold(scores, sizes)) & (sizes > 0)
    regions.trim_edges(boxes, scores, kept)
    kept[headline] = True
    regions.drop_copies(boxes, kept)
    echoes = regions.drop_echoes(boxes, scores, kept)
    regions.keep_every_post(boxes, kept, paths)
    structures = Structures(boxes, scores, kept)
    structures.keep_whole(echoes)
    structures.keep_headings_with_sections()
    regions.keep_documents(boxes, kept)
    structures.keep_images_and_rules()
    structures.keep_cited_notes()
    if sizes.any() and not sizes[kept].any():
        kept[np.argmax((scores + 1) * (sizes > 0))] = True
    return kept


def _threshold(scores: Floats, sizes: Floats) -> float:
    """The less sure the model is of a page, the more is kept.

    For true probabilities, the cut with the best expected F1 is half that F1 (Lipton et al.,
    2014). Ours are too low on pages with no clear body, so the cut falls faster than that.
    """
    order = np.argsort(-scores)
    hits = (scores * sizes)[order].cumsum()
    expected = 2 * hits / (sizes[order].cumsum() + hits[-1] + 1e-9)
    return float(_HIGHEST_THRESHOLD * expected.max() ** _CAUTION)
