"""Fit the network's weights with PyTorch."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from plainpage.formats.html.choose.features import Features
from plainpage.formats.html.choose.fingerprint import fingerprint
from plainpage.formats.html.choose.groups import Bag
from plainpage.formats.html.choose.network import (
    BAGS,
    ROUNDS,
    Beliefs,
    Operations,
    Vocabulary,
    forward,
)
from training.costs import weights_of
from training.examples import Example


@dataclass(frozen=True)
class Recipe:
    epochs: int = 20
    batch_pages: int = 8
    learning_rate: float = 6e-3
    weight_decay: float = 0.4
    averaging: float = 0.998
    width: int = 48
    message_width: int = 16
    word_width: int = 8
    name_width: int = 16
    min_hosts_for_word: int = 60
    min_hosts_for_target: int = 25
    min_hosts_for_name: int = 20
    dropout: float = 0.15
    token_dropout: float = 0.3
    pages_without_words: float = 0.5
    """So that the network works in languages that it has not seen."""
    pages_without_names: float = 0.2
    share_of_manuals: float = 0.33
    """A manual's pages are much alike, so each epoch takes only some of them."""


class TorchOperations(Operations):
    def __init__(self, dropout: float) -> None:
        self._dropout = dropout

    def constant(self, values):
        return torch.from_numpy(np.ascontiguousarray(values, np.float32))

    def take(self, rows, index):
        return rows.index_select(0, torch.from_numpy(index))

    def join(self, parts):
        return torch.cat(parts, dim=1)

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

    def embed(self, table, rows, owners, count):
        bounds = np.searchsorted(owners, np.arange(count + 1))
        offsets = torch.from_numpy(bounds[:-1])
        sums = functional.embedding_bag(torch.from_numpy(rows), table, offsets, mode="sum")
        return sums / self.constant(np.sqrt(np.diff(bounds) + 1)[:, None])


def fit(pages: list[tuple[str, list[Example]]], recipe: Recipe, seed: int) -> dict[str, np.ndarray]:
    """The arrays of a model file, from each page's host and examples."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    random = np.random.default_rng(seed)
    known = _known_hashes(pages, recipe)
    vocabulary = Vocabulary(known)
    variants = [
        [example._replace(features=vocabulary.look_up(example.features)) for example in examples]
        for _, examples in pages
    ]
    weights = _initial_weights(variants[0][0].features, known, recipe)
    average = {name: weight.detach().clone() for name, weight in weights.items()}
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=recipe.weight_decay, fused=True)
    is_manual = np.array([own[0].kind == "manual" for own in variants])
    manuals, others = np.flatnonzero(is_manual), np.flatnonzero(~is_manual)
    drawn = int(len(manuals) * recipe.share_of_manuals)
    batches = (drawn + len(others)) // recipe.batch_pages
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, recipe.learning_rate, total_steps=recipe.epochs * batches, pct_start=0.1,
        final_div_factor=0.4, anneal_strategy="linear", cycle_momentum=False,
    )  # fmt: skip
    ops = TorchOperations(recipe.dropout)
    for _ in range(recipe.epochs):
        epoch = np.concatenate([others, random.permutation(manuals)[:drawn]])
        for indices in np.array_split(random.permutation(epoch), batches):
            batch = [variants[i][random.integers(len(variants[i]))] for i in indices]
            features, roots = _concatenate([_blur(e.features, recipe, random) for e in batch])
            optimiser.zero_grad()
            _loss(forward(features, weights, ops, roots), batch).backward()
            torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
            optimiser.step()
            schedule.step()
            for name, weight in weights.items():
                average[name].lerp_(weight.detach(), 1 - recipe.averaging)
    stored = {name: weight.numpy().astype(np.float16) for name, weight in average.items()}
    return known | stored | {"fingerprint": fingerprint()}


def _known_hashes(pages: list[tuple[str, list[Example]]], recipe: Recipe) -> dict[str, np.ndarray]:
    """Only what many hosts use, so that the network cannot learn a site by heart."""
    known = {}
    for table, least in (
        ("word", recipe.min_hosts_for_word),
        ("target", recipe.min_hosts_for_target),
        ("name", recipe.min_hosts_for_name),
    ):
        by_host: dict[str, set[int]] = {}
        for host, examples in pages:
            for bag in (name for name in BAGS if BAGS[name] == table):
                hashes = getattr(examples[0].features, bag).hashes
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
            sample.runs.shape[1] + 2 * recipe.word_width + 2 * recipe.name_width,
            width,
        ),
        "group": (sample.groups.shape[1] + recipe.name_width, width),
        "last": (width, message),
        "out": (message, len(Beliefs._fields)),
    }
    for step in range(ROUNDS):
        shapes[f"share{step}"] = shapes[f"down{step}"] = (width, message)
        shapes[f"up{step}"] = (width + 2 * message, width)
        shapes[f"mix{step}"] = (2 * width + 9 * message, width)
    weights = {name: torch.randn(shape) / shape[0] ** 0.5 for name, shape in shapes.items()}
    weights |= {f"{name}_bias": torch.zeros(shape[1]) for name, shape in shapes.items()}
    for table, columns in (
        ("word", recipe.word_width),
        ("target", recipe.word_width),
        ("name", recipe.name_width),
    ):
        weights[table] = torch.randn(len(known[f"{table}_hashes"]), columns) * 0.02
    return {name: weight.requires_grad_() for name, weight in weights.items()}


def _blur(page: Features, recipe: Recipe, random: np.random.Generator) -> Features:
    """Hide some words and names throughout the page, or all of them."""
    hides = {
        "word": 1 if random.random() < recipe.pages_without_words else recipe.token_dropout,
        "target": recipe.token_dropout,
        "name": 0.7 if random.random() < recipe.pages_without_names else recipe.token_dropout,
    }
    lots = random.random(1009)
    bags = {}
    for name, table in BAGS.items():
        rows, owners = getattr(page, name)
        shown = lots[rows % len(lots)] >= hides[table]
        bags[name] = Bag(rows[shown], owners[shown])
    return page._replace(**bags)


def _concatenate(pages: list[Features]) -> tuple[Features, np.ndarray]:
    """Several pages as one forest, and each run's root."""
    run_counts = [len(page.runs) for page in pages]
    runs = np.cumsum([0, *run_counts])
    groups = np.cumsum([0, *(len(page.groups) for page in pages)])
    paths = np.cumsum([0, *(page.run_paths.max() + 1 for page in pages)])
    offsets = {
        "words": runs, "inline_names": runs, "group_starts": runs, "group_ends": runs,
        "run_headings": runs, "targets": runs, "box_names": runs,
        "group_names": groups, "run_groups": groups, "group_parents": groups, "run_paths": paths,
    }  # fmt: skip
    joined = {}
    for name, values in zip(Features._fields, zip(*pages, strict=True), strict=True):
        if name in BAGS:
            owners = [bag.owners + at for bag, at in zip(values, offsets[name], strict=False)]
            joined[name] = Bag(np.concatenate([b.hashes for b in values]), np.concatenate(owners))
        elif name in offsets:
            shifted = [value + at for value, at in zip(values, offsets[name], strict=False)]
            joined[name] = np.concatenate(shifted)
        else:
            joined[name] = np.concatenate(values)
    return Features(**joined), np.repeat(groups[:-1], run_counts)


def _loss(logits: torch.Tensor, batch: list[Example]) -> torch.Tensor:
    targets = np.concatenate([example.targets for example in batch])
    weights = np.concatenate([weights_of(example) for example in batch]) / len(batch)
    return functional.binary_cross_entropy_with_logits(
        logits, torch.from_numpy(targets), torch.from_numpy(weights), reduction="sum"
    )
