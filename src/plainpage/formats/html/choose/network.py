"""A small network that passes messages up, down and along the page, and scores each run.

`forward` is written once against `Operations`: numpy serves it here, and training supplies the
same operations with gradients.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plainpage.formats.html.choose.arrays import Floats, Integers, range_sums
from plainpage.formats.html.choose.features import HASH_BITS, Bag, Features

Array = Any
"""A numpy array, or the training library's tensor."""

SHIPPED = Path(__file__).with_name("model.npz")
ROUNDS = 2
TABLES = ("words", "names")
"""The bags of a page's features that hold hashes. Each has a table of weights."""
# OpenBLAS starts its threads for larger products, and they then spin on every core.
_MAX_PRODUCTS = 1 << 18


class Beliefs(NamedTuple):
    """The network's probabilities, for each run."""

    content: Floats
    inside: Floats
    """That it stands between the content's first and last run."""
    manual: Floats
    """That it is on a page of a manual."""
    thread: Floats
    article: Floats


class Operations:
    def constant(self, values: np.ndarray) -> Array:
        return values.astype(np.float32, copy=False)

    def take(self, rows: Array, index: Integers) -> Array:
        return rows.take(index, axis=0)

    def join(self, parts: list[Array]) -> Array:
        """Side by side, each flattened to one row for each of its first dimension."""
        return np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1)

    def multiply(self, rows: Array, matrix: Array) -> Array:
        step = _MAX_PRODUCTS // matrix.size
        if len(rows) <= step:
            return rows.dot(matrix)
        product = np.empty((len(rows), matrix.shape[1]), np.float32)
        for at in range(0, len(rows), step):
            rows[at : at + step].dot(matrix, out=product[at : at + step])
        return product

    def activate(self, rows: Array) -> Array:
        return np.maximum(rows, 0, out=rows)

    def log1p(self, rows: Array) -> Array:
        return np.log1p(np.maximum(rows, 0))

    def running_sums(self, rows: Array) -> Array:
        """Row i is the sum of the rows before i; there is one more than came in."""
        sums = np.zeros((len(rows) + 1, rows.shape[1]), np.float32)
        # As complex numbers, two columns are summed in the time of one.
        rows.view(np.complex64).cumsum(axis=0, out=sums[1:].view(np.complex64))
        return sums

    def embed(self, table: Array, bag: Bag) -> Array:
        bounds = bag.owners.searchsorted(np.arange(bag.size + 1))
        sums = self.running_sums(table.take(bag.rows, axis=0)).take(bounds, axis=0)
        scale = np.sqrt(bounds[1:] - bounds[:-1] + 1, dtype=np.float32)
        return (sums[1:] - sums[:-1]) / scale[:, None]


def forward(page: Features, weights: Mapping[str, Array], ops: Operations) -> Array:
    """Each run's logits, in the order of `Beliefs`. The bags hold rows of the tables."""
    take = ops.take

    def layer(name: str, *inputs: Array) -> Array:
        rows = ops.multiply(ops.join(list(inputs)) if len(inputs) > 1 else inputs[0], weights[name])
        rows += weights[f"{name}_bias"]
        return ops.activate(rows)

    ordered = page.weights[page.order, 0]
    run_totals = ops.constant(range_sums(ordered, page.run_starts, page.run_ends)[..., None])
    group_totals = ops.constant(range_sums(ordered, page.group_starts, page.group_ends)[..., None])
    run_weights, signs = ops.constant(page.weights), ops.constant(page.tour_signs)
    words, names = (ops.embed(weights[table], getattr(page, table)) for table in TABLES)
    chains = ops.embed(names, page.chains)
    markup = take(names, page.run_names), take(chains, page.run_chains)
    runs = layer("run", ops.constant(page.runs), words, *markup)
    groups = layer("group", ops.constant(page.groups), take(chains, page.group_chains))
    for step in range(ROUNDS):
        shared = layer(f"share{step}", runs)
        sums = ops.running_sums(take(shared * run_weights, page.order))
        group_means = (take(sums, page.group_ends) - take(sums, page.group_starts)) / group_totals
        groups = groups + layer(f"up{step}", groups, group_means, take(shared, page.group_openers))
        sent = layer(f"down{step}", groups)
        # What all the groups around a run say: those that have opened, less those that closed.
        around = take(ops.running_sums(take(sent, page.tour) * signs), page.run_stops)
        run_means = (take(sums, page.run_ends) - take(sums, page.run_starts)) / run_totals
        above, beside = take(sent, page.run_senders), take(shared, page.run_neighbours)
        runs = runs + layer(f"mix{step}", runs, above, ops.log1p(around), beside, run_means)
    return ops.multiply(layer("last", runs), weights["out"]) + weights["out_bias"]


class Vocabulary:
    """Turns hashes into rows of the tables, and drops those that training never saw."""

    def __init__(self, known: Mapping[str, Integers]) -> None:
        self._rows = {table: np.full(1 << HASH_BITS, -1, np.int16) for table in TABLES}
        for table, rows in self._rows.items():
            rows[known[f"{table}_hashes"]] = np.arange(len(known[f"{table}_hashes"]))

    def look_up(self, page: Features) -> Features:
        bags: dict[str, Any] = {}
        for table in TABLES:
            hashes, owners, size = getattr(page, table)
            rows = self._rows[table].take(hashes)
            known = rows >= 0
            bags[table] = Bag(rows[known].astype(np.intp), owners[known], size)
        return page._replace(**bags)


class Network:
    def __init__(self, path: Path) -> None:
        with np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
        self._vocabulary = Vocabulary(arrays)
        self._weights = {name: array.astype(np.float32) for name, array in arrays.items()}

    def beliefs(self, page: Features) -> Beliefs:
        logits = forward(self._vocabulary.look_up(page), self._weights, Operations())
        return Beliefs(*1 / (1 + np.exp(-np.maximum(logits.T, -30))))


@cache
def shipped() -> Network:
    return Network(SHIPPED)
