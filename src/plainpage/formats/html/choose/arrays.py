"""The array types of this package."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.intp]
Flags = NDArray[np.bool_]


def integers(values: Iterable[int]) -> Integers:
    """Twice as quick as `np.array`, which first goes through the values to find their type."""
    return np.fromiter(values, np.intp)


def indices(flags: np.ndarray) -> Integers:
    """As `np.flatnonzero`, whose wrappers cost more than the work on arrays as small as ours."""
    return flags.nonzero()[0]


def ranks(values: np.ndarray) -> Integers:
    """Each value's place among the distinct values."""
    ordered = np.sort(values)
    later: np.ndarray = ordered[1:][ordered[1:] != ordered[:-1]]
    return later.searchsorted(values, "right")


def range_sums(
    values: NDArray[np.generic], starts: Integers, ends: Integers
) -> NDArray[np.float64]:
    """The sum of `values[start:end]` for each pair."""
    totals = np.zeros((len(values) + 1, *values.shape[1:]))
    values.cumsum(axis=0, out=totals[1:])
    return totals.take(ends, axis=0) - totals.take(starts, axis=0)
