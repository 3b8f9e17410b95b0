"""Held-out logits for wide vectors from linear discriminant analysis.

It knows a class only by its mean, so it cannot learn the annotators' habits as other models do.
"""

import numpy as np

from forgetting.analysis.labels.kernel import MAX_FITTED
from forgetting.analysis.nearest import unit
from forgetting.analysis.scaling import Scaled
from forgetting.core.randomness import stream
from forgetting.core.threads import blocks

SHRINKAGE = 0.7  # of the covariance towards the identity; fitted on the development sets
MAX_COLUMNS = 4096
ROWS_AT_ONCE = 4096
NO_EXAMPLES = 1e-3  # the size of a class that has none


def _fit(
    products: np.ndarray, sums: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weights and offsets, from the vectors' outer products and each class's sum and size."""
    sizes = sizes.clip(min=NO_EXAMPLES)
    means = sums / sizes
    within = (products - sums @ means.T) / sizes.sum()
    ridge = SHRINKAGE * np.trace(within) / len(within) + 1e-9
    weights = np.linalg.solve((1 - SHRINKAGE) * within + ridge * np.eye(len(within)), means)
    return weights, np.log(sizes) - (means * weights).sum(axis=0) / 2


def discriminant_logits(
    vectors: Scaled, labels: np.ndarray, folds: np.ndarray, num_classes: int
) -> np.ndarray:
    """Logits per row of `vectors`, each from a fit that never saw that row's fold.

    `labels` and `folds` are of the training split, which comes first. Other rows may follow, and
    get the mean over the folds.
    """
    fitted = np.sort(stream(0, "discriminant").permutation(len(labels))[:MAX_FITTED])

    def totals(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        x = unit(vectors[rows])
        members = (labels[rows, None] == np.arange(num_classes)).astype(np.float32)
        return x.T @ x, x.T @ members, members.sum(axis=0)

    by_fold = {fold: totals(fitted[folds[fitted] == fold]) for fold in np.unique(folds)}
    whole = [sum(parts) for parts in zip(*by_fold.values(), strict=True)]
    logits = np.zeros((len(vectors), num_classes), np.float32)
    others = np.arange(len(labels), len(vectors))
    for fold, own in by_fold.items():
        weights, offsets = _fit(*(total - part for total, part in zip(whole, own, strict=True)))
        for rows in blocks(np.concatenate([np.flatnonzero(folds == fold), others]), ROWS_AT_ONCE):
            logits[rows] += unit(vectors[rows]) @ weights + offsets
    logits[others] /= len(by_fold)
    return logits
