"""Pairs of neighbours that are unusually close."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from forgetting.analysis.nearest import Neighbours

CLOSE = 0.25  # of the distance to the last neighbour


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
