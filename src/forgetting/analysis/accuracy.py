"""What one set of runs loses against another, with a bound over seeds and test examples.

Runs are arrays of (seeds, test examples) that say which were classified right. Losses are in
points.
"""

import math
from typing import NamedTuple

import numpy as np

RISK = 0.05
UNSEEN = 3  # n examples that all agree still leave room for a share of 3/n that would not


class Loss(NamedTuple):
    mean: float
    bound: float  # one-sided

    @property
    def least(self) -> float:
        return 2 * self.mean - self.bound


def class_accuracies(correct: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """In percent; NaN for a class with no examples."""
    sizes = np.bincount(labels)
    return 100 * np.bincount(labels, correct) / np.where(sizes, sizes, np.nan)


def least_examples(classes: int, tolerance: float) -> int:
    """Of each class. With fewer, even no loss has a balanced bound above the tolerance."""
    return math.ceil(100 * UNSEEN / classes / tolerance) if classes * tolerance < 100 else 1


def _loss(
    full: np.ndarray, other: np.ndarray, weights: np.ndarray, unseen: float, rivals: int
) -> Loss:
    """Seeds and examples are crossed random effects. `unseen` is what no example may have shown."""
    from scipy.special import stdtrit  # slow to import, and few tables need it

    arms = 100.0 * np.stack([full, other])
    _, seeds, examples = arms.shape
    by_seed, by_example = (arms @ weights)[..., None], arms.mean(axis=1, keepdims=True)
    losses = (by_example[0] - by_example[1]).ravel()
    mean = float(losses @ weights)
    if examples < 2:
        return Loss(mean, 100.0)
    squares = weights**2 * examples / (examples - 1)
    # What single predictions vary by, whatever the seed and the example. Both margins hold it.
    residual = arms - by_seed - by_example + by_seed.mean(axis=1, keepdims=True)
    noise = (residual**2 @ squares).sum() / ((seeds - 1) * seeds)
    t_examples = stdtrit(1 / (weights @ weights) - 1, 1 - RISK)

    # Welch's t over seeds. A few seeds can agree by luck, but the noise is there all the same.
    spreads = by_seed.var(axis=1, ddof=1) / seeds + 1e-12
    t_seeds = stdtrit((seeds - 1) * spreads.sum() ** 2 / (spreads**2).sum(), 1 - RISK / rivals)
    of_seeds = max(spreads.sum() * t_seeds**2, noise * t_examples**2)
    of_examples = max(0, (losses - mean) ** 2 @ squares - noise) * t_examples**2
    return Loss(mean, min(100.0, mean + float(np.sqrt(of_seeds + of_examples + unseen**2))))


def accuracy_loss(full: np.ndarray, other: np.ndarray, rivals: int = 1) -> Loss:
    """`other` may be the best of several `rivals` on other examples; its seeds' luck stays."""
    examples = max(1, full.shape[1])
    weights = np.full(full.shape[1], 1 / examples)
    return _loss(full, other, weights, 100 * UNSEEN / examples, rivals)


def balanced_loss(
    full: np.ndarray, other: np.ndarray, labels: np.ndarray, classes: np.ndarray, rivals: int = 1
) -> Loss:
    """In the mean accuracy of the `classes`. One with no example here may have lost everything."""
    sizes = np.bincount(labels, minlength=classes.max() + 1)
    present = sizes[classes][sizes[classes] > 0]
    unseen = 100 * min(1, UNSEEN / present.min(initial=len(labels) + 1)) / len(classes)
    mean, bound = _loss(full, other, 1 / (sizes[labels] * len(present)), unseen, rivals)
    known = len(present) / len(classes)
    return Loss(mean, known * bound + 100 * (1 - known))
