"""Copies and strays, from each example's nearest neighbours.

The search is plain NumPy, because Faiss's OpenMP runtime crashes beside torch's on macOS.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from forgetting.core.randomness import stream

NEIGHBOURS = 10
MAX_EXACT = 40_000  # examples; more are searched in the nearest cells of a clustering
CELLS_SEARCHED = 8
SAMPLE_PER_CELL, ROUNDS = 50, 5  # of the clustering
DISTANCES_AT_ONCE = 1 << 20
FAST_ROWS = 256  # a matrix product of wide points is slow with fewer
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


def _squares(points: np.ndarray, others: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Squared distances, as one matrix product for each block of points."""

    def lengths(rows: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", rows, rows)

    right = np.column_stack([-2 * others, lengths(others), np.ones_like(others[:, 0])])
    step = max(min(FAST_ROWS, points.shape[1]), DISTANCES_AT_ONCE // max(right.shape))
    for start in range(0, len(points), step):
        block = points[rows := slice(start, start + step)]
        yield rows, np.column_stack([block, np.ones_like(block[:, 0]), lengths(block)]) @ right.T


def _smallest(values: np.ndarray, wanted: int) -> np.ndarray:
    """The columns of each row's smallest values, in no order."""
    if wanted == 1:
        return values.argmin(axis=1, keepdims=True)
    count, width = values.shape
    size = int(np.sqrt(width / wanted) / 2)
    if size < 3:
        return np.argpartition(values, wanted - 1)[:, :wanted]
    # Minima cost far less than partitioning, and only the groups with the least can hold any.
    groups = width // size
    minima = values[:, : groups * size].reshape(count, size, groups).min(axis=1)
    best = np.argpartition(minima, wanted - 1)[:, :wanted, None] + groups * np.arange(size)
    left_over = np.tile(np.arange(groups * size, width), (count, 1))
    columns = np.hstack([best.reshape(count, -1), left_over])
    chosen = np.argpartition(np.take_along_axis(values, columns, 1), wanted - 1)[:, :wanted]
    return np.take_along_axis(columns, chosen, 1)


def _search(points: np.ndarray, others: np.ndarray, wanted: int) -> tuple[np.ndarray, np.ndarray]:
    """The squared distances and positions of the nearest `others`, nearest first."""
    shape = len(points), wanted
    squares, positions = np.empty(shape, np.float32), np.empty(shape, int)
    for rows, block in _squares(points, others):
        columns = _smallest(block, wanted)
        order = np.argsort(np.take_along_axis(block, columns, 1))
        positions[rows] = np.take_along_axis(columns, order, 1)
        squares[rows] = np.take_along_axis(block, positions[rows], 1)
    return squares.clip(min=0), positions


def _centres(points: np.ndarray, count: int) -> np.ndarray:
    """A few rounds of Lloyd's k-means, on a sample."""
    sample = points[stream(0, "cells").permutation(len(points))[: SAMPLE_PER_CELL * count]]
    centres = sample[:count].copy()
    for _ in range(ROUNDS):
        cells = _search(sample, centres, 1)[1].ravel()
        centres[np.unique(cells)] = _means(sample, cells)
    return centres


def _means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Of each label that occurs, in ascending order."""
    _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return coo_array((np.float32(1 / sizes[classes]), (classes, np.arange(len(labels))))) @ points


def _keep_nearer(
    squares: np.ndarray,
    positions: np.ndarray,
    askers: np.ndarray,
    block: np.ndarray,
    of: np.ndarray,
) -> None:
    """Merge into the askers' rows their `block` of squared distances to the points `of` a cell."""
    hits = np.flatnonzero(block < squares[askers, -1:])
    rows, columns = np.divmod(hits, len(of))
    counts, wanted = np.bincount(rows), squares.shape[1]
    changed = np.flatnonzero(counts)
    ids, sizes = askers[changed], counts[changed] + wanted
    values = np.concatenate([squares[ids].ravel(), block.ravel()[hits].clip(min=0)])
    places = np.concatenate([positions[ids].ravel(), of[columns]])
    # By row and then by distance, whose bits sort as it does. np.lexsort is far slower.
    order = np.argsort(np.concatenate([changed.repeat(wanted), rows]) << 32 | values.view(np.int32))
    best = order[(np.cumsum(sizes) - sizes)[:, None] + np.arange(wanted)]
    squares[ids], positions[ids] = values[best], places[best]


def _search_cells(points: np.ndarray, wanted: int) -> tuple[np.ndarray, np.ndarray]:
    """An inverted file. Each point's own cell comes first, as that rules out most other points."""
    count = int(2 * np.sqrt(len(points)))
    cells = _search(points, _centres(points, count), CELLS_SEARCHED)[1]
    shape = len(points), wanted
    squares, positions = np.full(shape, np.inf, np.float32), np.full(shape, -1)
    members, askers = _by_cell(cells[:, :1], count), _by_cell(cells[:, 1:], count)
    # Distances are taken from a cell's centre, or a product would round small ones away.
    centres = {cell: points[own].mean(axis=0) for cell, own in enumerate(members) if len(own)}
    for cell, centre in centres.items():
        own = members[cell]
        near, found = points[own] - centre, min(wanted, len(own))
        squares[own, :found], places = _search(near, near, found)
        positions[own, :found] = own[places]
    for cell, centre in centres.items():
        own, others = members[cell], askers[cell]
        for rows, block in _squares(points[others] - centre, points[own] - centre):
            _keep_nearer(squares, positions, others[rows], block, own)
    return squares, positions


def nearest(points: np.ndarray) -> Neighbours:
    count, wanted = len(points), min(NEIGHBOURS + 1, len(points))
    squares, positions = (
        _search(points, points, wanted) if count <= MAX_EXACT else _search_cells(points, wanted)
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
    distances = np.sqrt(_search(points, _means(points, labels), 1)[0].ravel())
    distances += found.distances.sum(axis=1) / max(1, found.distances.shape[1])
    middle, high = np.quantile(distances, [0.5, 0.84])
    scores = (distances - middle) / ((high - middle) or 1)
    return scores, scores > STRANGE
