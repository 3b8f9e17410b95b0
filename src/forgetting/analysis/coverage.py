"""A subset that stands for weighted examples, in every class and every region of their vectors."""

import numpy as np

BLOCK = 2000  # examples that are compared with one another, so that time grows with their number


def chances(weights: np.ndarray, keep: int) -> np.ndarray:
    """In proportion to the positive weights, but none above 1, and `keep` in all."""
    falling = np.sort(weights)[::-1]
    # The factor for the rest, if the first so many were at 1.
    factors = (keep - np.arange(keep)) / np.cumsum(falling[::-1])[::-1][:keep]
    return np.minimum(1, weights * factors[np.argmax(factors * falling[:keep] <= 1 + 1e-9)])


def herd(points: np.ndarray, weights: np.ndarray, keep: int) -> np.ndarray:
    """Kernel herding (Chen et al. 2010): take the point where those so far fall most short."""
    squares = (points**2).sum(axis=1)
    distances = np.sqrt((squares[:, None] + squares - 2 * points @ points.T).clip(min=0))
    likeness = np.exp(distances / -(distances.mean() or 1))
    wanted = likeness @ (weights / weights.sum()).astype(likeness.dtype)
    shortfall, kept = np.zeros_like(wanted), np.empty(keep, int)
    for step in range(keep):
        shortfall += wanted
        kept[step] = best = shortfall.argmax()
        shortfall -= likeness[best]
        shortfall[best] = -np.inf
    return kept


def cover(points: np.ndarray, classes: np.ndarray, weights: np.ndarray, keep: int) -> np.ndarray:
    """The positions of `keep` of the examples, which arrive shuffled."""
    by_class = np.split(np.argsort(classes, kind="stable"), np.cumsum(np.bincount(classes))[:-1])
    blocks = [b for c in by_class if len(c) for b in np.array_split(c, -(-len(c) // BLOCK))]
    weights = chances(weights, keep)
    due = np.array([weights[block].sum() for block in blocks])
    quotas = due.astype(int)
    quotas[np.argsort(quotas - due, kind="stable")[: keep - quotas.sum()]] += 1
    pairs = zip(blocks, quotas, strict=True)
    return np.concatenate([b[herd(points[b], weights[b], quota)] for b, quota in pairs if quota])
