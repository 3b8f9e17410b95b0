"""Copies and strays, from each example's nearest neighbours."""

from typing import NamedTuple

import faiss
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

NEIGHBOURS = 10
MAX_EXACT = 40_000  # examples; more are searched in the nearest cells of a clustering
CELLS_SEARCHED = 8
DISTANCES_AT_ONCE = 1 << 20
CLOSE = 0.25  # of the distance to the last of them
BY_CHANCE = 0.05  # the share of a table's groups that may be coincidences
STRANGE = 2.5  # robust deviations


class Neighbours(NamedTuple):
    """Each is (examples, neighbours), nearest first and without the example itself."""

    distances: np.ndarray
    positions: np.ndarray


def _by_cell(cells: np.ndarray, count: int) -> list[np.ndarray]:
    """For each cell, the rows that name it."""
    ends = np.cumsum(np.bincount(cells.ravel(), minlength=count))
    return np.split(np.argsort(cells, axis=None, kind="stable") // cells.shape[1], ends[:-1])


def _search_cells(points: np.ndarray, wanted: int) -> tuple[np.ndarray, np.ndarray]:
    """As faiss's IVF index does. That takes a point at a time; this, a matrix product per cell."""
    count = int(2 * np.sqrt(len(points)))
    clustering = faiss.Kmeans(points.shape[1], count, niter=5, max_points_per_centroid=50)
    clustering.train(points)
    cells = clustering.index.search(points, CELLS_SEARCHED)[1]
    best = faiss.ResultHeap(len(points), wanted)
    for members, askers in zip(_by_cell(cells[:, :1], count), _by_cell(cells, count), strict=True):
        if len(members):
            centre = points[members].mean(axis=0)  # or a product would round small distances away
            near, step = points[members] - centre, max(1, DISTANCES_AT_ONCE // len(members))
            for part in np.split(askers, range(step, len(askers), step)):
                squares = faiss.pairwise_distances(points[part] - centre, near)
                best.add_result_subset(part, squares, members)
    best.finalize()
    return best.D, best.I


def nearest(points: np.ndarray) -> Neighbours:
    count, wanted = len(points), min(NEIGHBOURS + 1, len(points))
    squares, positions = (
        faiss.knn(points, points, wanted) if count <= MAX_EXACT else _search_cells(points, wanted)
    )
    own = np.arange(count)[:, None]
    # Among equal points the example itself need not come first, and small cells may run out.
    order = np.argsort(positions == own, axis=1, kind="stable")[:, :-1]
    squares, positions = (np.take_along_axis(a, order, axis=1) for a in (squares, positions))
    is_found = positions >= 0
    farthest = np.max(squares, where=is_found, initial=0)
    distances = np.sqrt(np.where(is_found, squares, farthest).clip(min=0))
    return Neighbours(distances, np.where(is_found, positions, own))


def close_pairs(found: Neighbours) -> np.ndarray:
    """Pairs, as (2, count), that are far closer to each other than to their other neighbours."""
    usual = found.distances.max(axis=1, initial=0)
    limit = CLOSE * np.minimum(usual[:, None], usual[found.positions])
    first, place = np.nonzero(found.distances <= limit)
    return np.stack([first, found.positions[first, place]])


def join(count: int, pairs: np.ndarray) -> np.ndarray:
    """A number per example, shared by those that pairs connect."""
    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def beyond_chance(rows: np.ndarray, sizes: np.ndarray, found: Neighbours) -> np.ndarray:
    """Which of a table's distinct rows, each there `sizes` times, do not just recur by chance.

    A neighbour would have been a copy, had its other cells come out as this row's did. So a row's
    chance of a copy is the sum, over its neighbours, of how common those cells' values are.
    """
    log_chances = np.zeros(found.positions.shape, np.float32)
    for column in rows.T:
        codes = np.unique(column, return_inverse=True)[1]
        shares = np.bincount(codes, sizes)[codes] / sizes.sum()
        log_chances += (codes[found.positions] != codes[:, None]) * np.log(shares)[:, None]
    chances = (np.exp(log_chances) * sizes[found.positions]).sum(axis=1)
    order = np.argsort(chances, kind="stable")
    is_credible = np.cumsum(chances[order]) <= BY_CHANCE * np.cumsum(sizes[order] > 1)
    limit = chances[order][is_credible].max(initial=-1)
    return (sizes > 1) & (chances <= limit)


def strangeness(
    points: np.ndarray, labels: np.ndarray, found: Neighbours
) -> tuple[np.ndarray, np.ndarray]:
    """In robust deviations above the usual, and as flags.

    To the mean distance to the neighbours it adds that to the nearest class's centre, since strays
    of one kind are each other's neighbours.
    """
    _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    weights = coo_array((np.float32(1 / sizes[classes]), (classes, np.arange(len(labels)))))
    distances = np.sqrt(faiss.knn(points, weights @ points, 1)[0].ravel().clip(min=0))
    distances += found.distances.sum(axis=1) / max(1, found.distances.shape[1])
    middle, high = np.quantile(distances, [0.5, 0.84])
    scores = (distances - middle) / ((high - middle) or 1)
    return scores, scores > STRANGE
