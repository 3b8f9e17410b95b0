"""What one set of runs loses against another, with a bound over runs and test examples.

Runs are arrays of (runs, examples) that say which were classified right, with NaN for an example
that a run did not test. Losses are in points.
"""

import math
from typing import NamedTuple

import numpy as np

from forgetting.analysis.grouping import Grouping

RISK = 0.05


class Loss(NamedTuple):
    mean: float
    bound: float  # one-sided; 100 where nothing can be said

    @property
    def least(self) -> float:
        return 2 * self.mean - self.bound if self.bound < 100 else -100


def class_accuracies(correct: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """In percent; NaN for a class with no examples."""
    sizes = np.bincount(labels)
    return 100 * np.bincount(labels, correct) / np.where(sizes, sizes, np.nan)


def _hidden(risk: float) -> float:
    """How many losses a sample may hide by chance: the rule of three, at a risk of 5%."""
    return round(-math.log(risk), 1)


def _unseen(count: float, risk: float) -> float:
    """So many examples that all agree leave room for a loss of these points."""
    return 100 * min(1, _hidden(risk) / count)


def least_examples(classes: int, tolerance: float, risk: float = RISK) -> int:
    """Of each class. With fewer, even no loss has a balanced bound above the tolerance."""
    allowed = classes * tolerance
    return math.ceil(100 * _hidden(risk) / allowed) if allowed < 100 else 1


def independent(labels: np.ndarray, grouping: Grouping | None) -> np.ndarray:
    """By class, how many examples could have shown a loss of their own. A group counts once."""
    if grouping and not grouping.is_time:
        labels = np.unique([labels, grouping.units], axis=1)[0]
    return np.bincount(labels)


def balanced_weights(labels: np.ndarray) -> np.ndarray:
    sizes = np.bincount(labels)
    return 1 / (sizes[labels] * np.count_nonzero(sizes))


def _variance(totals: np.ndarray) -> float:
    """Of the sum of independent, centred totals."""
    return float(totals @ totals) * len(totals) / (len(totals) - 1)


def _loss(
    lost: np.ndarray, weights: np.ndarray, unseen: float, grouping: Grouping | None, risk: float
) -> Loss:
    """The variance is clustered in two ways (Cameron et al. 2011): by example and by run."""
    from scipy.special import stdtrit  # slow to import, and few tables need it

    tests = np.sum(~np.isnan(lost), axis=0)
    by_example = np.nansum(lost, axis=0) / tests
    mean = float(by_example @ weights)
    clusters = grouping.clusters() if grouping else np.arange(len(weights))
    shares = np.bincount(clusters, weights)
    if min(len(shares), len(lost)) < 2:
        return Loss(mean, 100.0)
    of_examples = _variance(np.bincount(clusters, weights * (by_example - mean)))
    of_runs = _variance(np.nan_to_num(lost - mean) @ (weights / tests))

    # Both hold what single predictions vary by, so that is counted once.
    centre = np.where(tests > 1, by_example, mean)
    residuals = np.nan_to_num(lost - centre) * weights / np.sqrt(tests * np.maximum(1, tests - 1))
    of_both = sum(np.sum(np.bincount(clusters, row) ** 2) for row in residuals)

    # A few runs can agree by luck, so their part gets its own, larger t.
    t_examples, t_runs = stdtrit([1 / (shares @ shares) - 1, len(lost) - 1], 1 - risk)
    squared = max(t_runs**2 * of_runs, t_examples**2 * of_both)
    squared += t_examples**2 * max(0, of_examples - of_both)
    return Loss(mean, min(100.0, mean + math.sqrt(squared + unseen**2)))


def accuracy_loss(
    full: np.ndarray, other: np.ndarray, grouping: Grouping | None = None, risk: float = RISK
) -> Loss:
    count = full.shape[1]
    unseen = _unseen(independent(np.zeros(count, int), grouping).sum(), risk)
    return _loss(100.0 * full - 100.0 * other, np.full(count, 1 / count), unseen, grouping, risk)


def balanced_loss(
    full: np.ndarray,
    other: np.ndarray,
    labels: np.ndarray,
    classes: np.ndarray,
    grouping: Grouping | None = None,
    risk: float = RISK,
) -> Loss:
    """In the mean accuracy of the `classes`. One with no example here may have lost everything."""
    present = independent(labels, grouping)[np.unique(labels)]
    unseen = _unseen(present.min(), risk) / len(classes)
    lost = 100.0 * full - 100.0 * other
    mean, bound = _loss(lost, balanced_weights(labels), unseen, grouping, risk)
    known = len(present) / len(classes)
    return Loss(mean, known * bound + 100 * (1 - known) if bound < 100 else bound)
