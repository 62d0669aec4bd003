"""Fit the network's weights with PyTorch."""

from collections import Counter
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import torch
from torch.nn import functional

from plainpage.formats.html.choose.features import Bag, Features
from plainpage.formats.html.choose.network import (
    ROUNDS,
    Beliefs,
    Operations,
    Vocabulary,
    forward,
)
from training.costs import PARTLY_LABELLED, weights_of
from training.examples import Example
from training.fingerprint import fingerprint

# For each array of indices, the part of the features whose rows it counts.
# fmt: off
_INDEXED = {
    "run_names": "names", "run_chains": "chains", "group_chains": "chains",
    "run_senders": "groups", "tour": "groups", "run_stops": "tour",
    "run_neighbours": "runs", "group_openers": "runs", "order": "runs",
    "run_starts": "order", "run_ends": "order", "group_starts": "order", "group_ends": "order",
}
# fmt: on
# A feature that is nearly always zero would otherwise be enormous where it is not.
_MIN_DEVIATION = 0.3


@dataclass(frozen=True)
class Recipe:
    epochs: int = 28
    batch_pages: int = 24
    learning_rate: float = 0.015
    weight_decay: float = 0.35
    averaged_share: float = 0.12
    """The result is a moving average of the weights, over about this share of the steps."""
    width: int = 32
    message_width: int = 16
    last_width: int = 24
    word_width: int = 8
    name_width: int = 16
    min_hosts_for_word: int = 50
    min_hosts_for_name: int = 20
    f1_weight: float = 3.0
    recall_weight: float = 0.6
    dropout: float = 0.2
    token_dropout: float = 0.4
    pages_without_words: float = 0.5
    """So that the network works in languages that it has not seen."""
    pages_without_names: float = 0.2
    share_of_manuals: float = 0.45
    """A manual's pages are much alike, so each epoch takes only some of them."""


class TorchOperations(Operations):
    def __init__(self, dropout: float) -> None:
        self._dropout = dropout

    def constant(self, values):
        return torch.from_numpy(np.ascontiguousarray(values, np.float32))

    def take(self, rows, index):
        taken = rows.index_select(0, torch.from_numpy(index.ravel()))
        return taken.view(*index.shape, -1)

    def join(self, parts):
        return torch.cat([part.flatten(1) for part in parts], dim=1)

    def multiply(self, rows, matrix):
        return rows @ matrix

    def activate(self, rows):
        # One mask for many rows: drawing one for each would take a third of the time.
        masks = (torch.rand(64, rows.shape[1]) >= self._dropout) / (1 - self._dropout)
        return torch.relu(rows) * masks.repeat(len(rows) // 64 + 1, 1)[: len(rows)]

    def log1p(self, rows):
        return torch.log1p(torch.relu(rows))

    def running_sums(self, rows):
        return functional.pad(rows.cumsum(0), (0, 0, 1, 0))

    def embed(self, table, bag):
        bounds = np.searchsorted(bag.owners, np.arange(bag.size + 1))
        offsets = torch.from_numpy(bounds[:-1])
        sums = functional.embedding_bag(torch.from_numpy(bag.rows), table, offsets, mode="sum")
        return sums / self.constant(np.sqrt(np.diff(bounds) + 1)[:, None])


class _Scale:
    """Standardises the numbers of runs and groups. In the end the first layers take that over."""

    def __init__(self, pages: list[Features]) -> None:
        self._moments = {}
        for layer, name in (("run", "runs"), ("group", "groups")):
            rows = np.concatenate([getattr(page, name)[::5] for page in pages]).astype(float)
            moments = rows.mean(0), np.maximum(rows.std(0), _MIN_DEVIATION) * 2
            self._moments[layer, name] = np.array(moments, np.float32)

    def apply(self, page: Features) -> Features:
        items = self._moments.items()
        return page._replace(**{n: (getattr(page, n) - m) / d for (_, n), (m, d) in items})

    def fold_into(self, weights: dict[str, np.ndarray]) -> None:
        for (layer, _), (mean, deviation) in self._moments.items():
            weights[layer][: len(mean)] /= deviation[:, None]
            weights[f"{layer}_bias"] -= mean @ weights[layer][: len(mean)]


def fit(pages: list[tuple[str, list[Example]]], recipe: Recipe, seed: int) -> dict[str, np.ndarray]:
    """The arrays of a model file, from each page's host and examples."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    random = np.random.default_rng(seed)
    known = _known_hashes(pages, recipe)
    vocabulary = Vocabulary(known)
    variants = [
        [example._replace(features=vocabulary.look_up(example.features)) for example in examples]
        for _, examples in pages
    ]
    weights = _initial_weights(variants[0][0].features, known, recipe)
    scale = _Scale([own[0].features for own in variants])
    average = {name: weight.detach().clone() for name, weight in weights.items()}
    is_manual = np.array([own[0].kind == "manual" for own in variants])
    manuals, others = np.flatnonzero(is_manual), np.flatnonzero(~is_manual)
    drawn = int(len(manuals) * recipe.share_of_manuals)
    batches = (drawn + len(others)) // recipe.batch_pages
    schedules = [
        torch.optim.lr_scheduler.OneCycleLR(
            optimiser, recipe.learning_rate, total_steps=recipe.epochs * batches, pct_start=0.1,
            final_div_factor=0.4, anneal_strategy="linear", cycle_momentum=False,
        )
        for optimiser in _optimisers(weights, recipe)
    ]  # fmt: skip
    ops = TorchOperations(recipe.dropout)
    pull = 1 / (recipe.averaged_share * recipe.epochs * batches)
    for _ in range(recipe.epochs):
        epoch = np.concatenate([others, random.permutation(manuals)[:drawn]])
        for indices in np.array_split(random.permutation(epoch), batches):
            batch = [variants[i][random.integers(len(variants[i]))] for i in indices]
            features = _concatenate([_blur(e.features, recipe, random) for e in batch])
            _loss(forward(scale.apply(features), weights, ops), batch, recipe).backward()
            torch.nn.utils.clip_grad_norm_(weights.values(), 1.0, foreach=True)
            for schedule in schedules:
                schedule.optimizer.step()
                schedule.optimizer.zero_grad()
                schedule.step()
            with torch.no_grad():
                torch._foreach_lerp_([*average.values()], [*weights.values()], pull)
    arrays = {name: weight.numpy() for name, weight in average.items()}
    scale.fold_into(arrays)
    stored = {name: array.astype(np.float16) for name, array in arrays.items()}
    return known | stored | {"fingerprint": fingerprint()}


def _optimisers(weights: dict[str, torch.Tensor], recipe: Recipe) -> list[torch.optim.Optimizer]:
    """Muon, which takes only the hidden layers' matrices, needs far fewer steps than Adam."""
    hidden = [name for name in weights if f"{name}_bias" in weights and name != "out"]
    decay = recipe.weight_decay
    return [
        torch.optim.Muon(
            [weights[name] for name in hidden], weight_decay=decay, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.AdamW(
            [weights[name] for name in weights if name not in hidden],
            weight_decay=decay,
            fused=True,
        ),
    ]


def _known_hashes(pages: list[tuple[str, list[Example]]], recipe: Recipe) -> dict[str, np.ndarray]:
    """Only what many hosts use, so that the network cannot learn a site by heart."""
    known = {}
    for table, least in (
        ("words", recipe.min_hosts_for_word),
        ("names", recipe.min_hosts_for_name),
    ):
        by_host: dict[str, set[int]] = {}
        for host, examples in pages:
            hashes = getattr(examples[0].features, table).rows
            by_host.setdefault(host, set()).update(hashes.tolist())
        hosts = Counter(value for values in by_host.values() for value in values)
        known[f"{table}_hashes"] = np.array(sorted(v for v in hosts if hosts[v] >= least), np.int32)
    return known


def _initial_weights(
    sample: Features, known: dict[str, np.ndarray], recipe: Recipe
) -> dict[str, torch.Tensor]:
    width, message = recipe.width, recipe.message_width
    shapes = {
        "run": (
            sample.runs.shape[1] + recipe.word_width + 2 * recipe.name_width,
            width,
        ),
        "group": (sample.groups.shape[1] + recipe.name_width, width),
        "last": (width, recipe.last_width),
        "out": (recipe.last_width, len(Beliefs._fields)),
    }
    for step in range(ROUNDS):
        shapes[f"share{step}"] = shapes[f"down{step}"] = (width, message)
        shapes[f"up{step}"] = (width + 3 * message, width)
        shapes[f"mix{step}"] = (width + 11 * message, width)
    weights = {name: torch.randn(shape) / shape[0] ** 0.5 for name, shape in shapes.items()}
    weights |= {f"{name}_bias": torch.zeros(shape[1]) for name, shape in shapes.items()}
    for table, columns in (("words", recipe.word_width), ("names", recipe.name_width)):
        weights[table] = torch.randn(len(known[f"{table}_hashes"]), columns) * 0.02
    return {name: weight.requires_grad_() for name, weight in weights.items()}


def _blur(page: Features, recipe: Recipe, random: np.random.Generator) -> Features:
    """Hide some words and names throughout the page, or all of them."""
    lots, words, names = random.random(1009), page.words, page.names
    is_wordless = random.random() < recipe.pages_without_words
    shown = lots[words.rows % len(lots)] >= (1 if is_wordless else recipe.token_dropout)
    hidden = 0.7 if random.random() < recipe.pages_without_names else recipe.token_dropout
    named = lots[names.rows % len(lots)] >= hidden
    return page._replace(
        words=Bag(words.rows[shown], words.owners[shown], words.size),
        names=Bag(names.rows[named], names.owners[named], names.size),
    )


def _concatenate(pages: list[Features]) -> Features:
    """Several pages as one forest."""
    parts = dict(zip(Features._fields, zip(*pages, strict=True), strict=True))

    def joined(arrays, counted: str | None) -> np.ndarray:
        if counted is None:
            return np.concatenate(arrays)
        sizes = [part.size if isinstance(part, Bag) else len(part) for part in parts[counted]]
        offsets = accumulate(sizes, initial=0)
        return np.concatenate([array + at for array, at in zip(arrays, offsets, strict=False)])

    whole = {}
    for name, values in parts.items():
        if isinstance(values[0], Bag):
            rows, owners, sizes = zip(*values, strict=True)
            rows = joined(rows, "names" if name == "chains" else None)
            whole[name] = Bag(rows, joined(owners, name), sum(sizes))
        else:
            whole[name] = joined(values, _INDEXED.get(name))
    return Features(**whole)


def _loss(logits: torch.Tensor, batch: list[Example], recipe: Recipe) -> torch.Tensor:
    """Each run's cross-entropy, and what each wholly labelled page lacks of a perfect F1."""
    targets = torch.from_numpy(np.concatenate([example.targets for example in batch]))
    weights = torch.from_numpy(np.concatenate([weights_of(example) for example in batch]))
    loss = functional.binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")
    # A row for each page, with the words of its own runs.
    words = torch.block_diag(*(torch.from_numpy(example.words) for example in batch))
    kept, wanted = logits[:, 0].sigmoid(), targets[:, 0]
    recall = recipe.recall_weight
    f1 = words @ (kept * wanted) / (words @ ((1 - recall) * kept + recall * wanted) + 1)
    is_whole = torch.tensor([example.kind not in PARTLY_LABELLED for example in batch])
    return (loss + recipe.f1_weight * ((1 - f1) * is_whole).sum()) / len(batch)
