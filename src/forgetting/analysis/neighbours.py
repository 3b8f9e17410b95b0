"""Copies and strays, from each example's nearest neighbours."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from forgetting.analysis.nearest import Neighbours, means, search

CLOSE = 0.25  # of the distance to the last neighbour
STRANGE = 2.5  # robust deviations


def close_pairs(found: Neighbours, close: float = CLOSE) -> np.ndarray:
    """Pairs, as (2, count), that are far closer to each other than to their other neighbours."""
    usual = found.distances.max(axis=1, initial=0)
    limit = close * np.minimum(usual[:, None], usual[found.positions])
    first, place = np.nonzero(found.distances <= limit)
    return np.stack([first, found.positions[first, place]])


def join(count: int, pairs: np.ndarray) -> np.ndarray:
    """A number per example, shared by those that pairs connect."""
    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def strangeness(
    points: np.ndarray, labels: np.ndarray, found: Neighbours
) -> tuple[np.ndarray, np.ndarray]:
    """In robust deviations above the usual, and as flags.

    To the mean distance to the neighbours it adds that to the nearest class's centre, since strays
    of one kind are each other's neighbours.
    """
    distances = np.sqrt(search(points, means(points, labels), 1)[0].ravel())
    distances += found.distances.sum(axis=1) / max(1, found.distances.shape[1])
    middle, high = np.quantile(distances, [0.5, 0.84])
    scores = (distances - middle) / ((high - middle) or 1)
    return scores, scores > STRANGE
