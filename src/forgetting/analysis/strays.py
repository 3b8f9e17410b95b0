"""How unlike the rest of its dataset each example is, in robust deviations above the usual."""

import numpy as np

from forgetting.analysis.nearest import Neighbours, means, search
from forgetting.core.threads import blocks

STRANGE, STRANGE_VECTOR = 2.5, 2.25
CORE = 0.8  # of each class: the examples nearest to the middle of the data
FOLDS, FEWEST = 5, 20
SAMPLE, WIDEST = 20_000, 1024  # examples and dimensions


def _deviations(distances: np.ndarray) -> np.ndarray:
    middle, high = np.quantile(distances, [0.5, 0.84])
    return (distances - middle) / ((high - middle) or 1)


def _is_in_core(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    order = np.lexsort([np.einsum("ij,ij->i", points, points), labels])
    sizes = np.bincount(labels)
    ranks = np.argsort(order) - (np.cumsum(sizes) - sizes)[labels]
    return ranks < CORE * sizes[labels]


def _mahalanobis(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From a Gaussian that is fitted to the core of the other folds, so that strays do not hide.

    Its covariance is shrunk halfway to a sphere, as there are often fewer examples than dimensions.
    """
    is_in_core, distances = _is_in_core(points, labels), np.empty(len(points))
    folds = np.arange(len(points)) % FOLDS
    for fold in range(FOLDS):
        fitted = np.flatnonzero(is_in_core & (folds != fold))
        sample = points[fitted[:: 1 + len(fitted) // SAMPLE]]
        mean = sample.mean(axis=0)
        covariance = (sample - mean).T @ (sample - mean) / len(sample)
        covariance += np.diag(np.full_like(mean, covariance.diagonal().mean() + 1e-12))
        precision = np.linalg.inv(covariance)
        for rows in blocks(np.flatnonzero(folds == fold), SAMPLE):
            offsets = points[rows] - mean
            distances[rows] = np.sqrt(np.einsum("ij,ij->i", offsets @ precision, offsets))
    return distances


def strangeness(
    points: np.ndarray, labels: np.ndarray, found: Neighbours, is_embedding: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Of centred points, with flags.

    The distance to the nearest class's centre counts too, since strays of one kind are each other's
    neighbours. Pixels and a table's cells are too far from Gaussian for more than neighbours.
    """
    to_centre = np.sqrt(search(points, means(points, labels), 1)[0].ravel())
    if is_embedding and len(points) >= FEWEST:
        to_core = _mahalanobis(points[:, :WIDEST], labels)
        scores = _deviations(_deviations(to_centre) + _deviations(to_core))
        return scores, scores > STRANGE_VECTOR
    to_neighbours = found.distances.sum(axis=1) / max(1, found.distances.shape[1])
    scores = _deviations(to_centre + to_neighbours)
    return scores, scores > STRANGE
