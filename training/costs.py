"""What each mistake costs in training. The figures were chosen by cross-validation."""

import numpy as np

from training.examples import Example

# Losing content costs this many times what leaking as much clutter does. An article's edges are
# clear, and there a higher cost only lets teasers in.
_LOSS_COSTS = {"article": 1.2, "news": 1.2, "manual": 2.0}
_LOSS_COST = 2.5
PARTLY_LABELLED = ("shop", "recipe", "list")
_PAGE_WEIGHTS = {"news": 1.5, "manual": 0.8, "shop": 0.1, "recipe": 0.4, "list": 0.4}
# In the order of `Beliefs`.
_QUESTION_WEIGHTS = np.array([1, 0.3, 0.6, 0.5, 0.2], np.float32)
# A long run counts for more than a short one, but less than in proportion.
_SIZE_POWER = 0.65


def weights_of(example: Example) -> np.ndarray:
    """One for each of the example's targets."""
    sizes = example.words**_SIZE_POWER
    shares = _PAGE_WEIGHTS.get(example.kind, 1) * sizes / sizes.sum()
    weights = shares[:, None] * _QUESTION_WEIGHTS
    weights[:, 0] *= 1 + (_LOSS_COSTS.get(example.kind, _LOSS_COST) - 1) * example.targets[:, 0]
    if example.kind == "list":
        weights[:, 3] = 0  # some are threads, and nothing says which
    return weights
