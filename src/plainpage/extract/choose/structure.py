"""From scores to a decision that respects how the page is built."""

import numpy as np

from plainpage.extract.choose.arrays import Flags, Floats, Integers
from plainpage.extract.layout import Frame, Kind, Run
from plainpage.extract.source import Source
from plainpage.extract.tree import HEADINGS, NOTE

THRESHOLD = 0.4


def decide(source: Source, scores: Floats, paths: Integers) -> Flags:
    return scores > THRESHOLD
