"""How well labels follow a model, if some share of them was changed at random."""

import functools
from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from forgetting.analysis.labels.held_out import label_losses

MAX_SHARPNESS = 25


def _fit(chance: Callable[[float], np.ndarray], num_classes: int) -> tuple[float, float]:
    """The likeliest sharpness and flip rate. `chance` is each label's, were none flipped."""
    most = 1 - 1 / num_classes  # at this rate, labels say nothing

    chance = functools.lru_cache(2)(chance)  # a step in the rate alone needs the same chances

    def loss(point: np.ndarray) -> float:
        p, rate = chance(np.exp(point[0])), most * expit(point[1])
        return -np.log(p * (1 - rate) + (1 - p) * rate / (num_classes - 1)).sum()

    bounds = [(-2, np.log(MAX_SHARPNESS)), (-12, 3)]
    best = minimize(loss, [1.3, -3], method="L-BFGS-B", bounds=bounds).x
    return float(np.exp(best[0])), float(most * expit(best[1]))


def label_sharpness(margins: np.ndarray) -> float:
    """How fast the log odds that a label agrees with the model grow with the margin's size.

    Flips at random leave it alone. Mistakes between look-alikes flatten it.
    """
    return _fit(lambda sharpness: expit(sharpness * margins.astype(float)), 2)[0]


def random_flip_rate(logits: np.ndarray, labels: np.ndarray) -> float:
    """The share of labels that ignore the example. It misses look-alikes, so it is a least rate."""
    losses = label_losses(logits.astype(float), labels)
    return _fit(lambda sharpness: np.exp(-losses(sharpness)), logits.shape[1])[1]
