"""Each point's nearest neighbours.

This is plain NumPy, because Faiss's OpenMP runtime crashes beside torch's on macOS.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from forgetting.core.randomness import stream
from forgetting.core.threads import blocks, each

NEIGHBOURS = 10
MAX_EXACT = 40_000  # examples; more are searched in the nearest cells of a clustering
CELLS_SEARCHED = 8
SAMPLE_PER_CELL, ROUNDS = 50, 5  # of the clustering
DISTANCES_AT_ONCE = 1 << 20
FAST_ROWS = 256  # a matrix product of wide points is slow with fewer
POINTS_PER_TASK = 2048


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


def search(points: np.ndarray, others: np.ndarray, wanted: int) -> tuple[np.ndarray, np.ndarray]:
    """The squared distances and positions of the nearest `others`, nearest first."""
    shape = len(points), wanted
    squares, positions = np.empty(shape, np.float32), np.empty(shape, int)
    for rows, block in _squares(points, others):
        columns = _smallest(block, wanted)
        order = np.argsort(np.take_along_axis(block, columns, 1))
        positions[rows] = np.take_along_axis(columns, order, 1)
        squares[rows] = np.take_along_axis(block, positions[rows], 1)
    return squares.clip(min=0), positions


def _shared_search(
    points: np.ndarray, others: np.ndarray, wanted: int, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    parts = each(
        lambda part: search(part, others, wanted), blocks(points, POINTS_PER_TASK), threads
    )
    squares, positions = map(np.concatenate, zip(*parts, strict=True))
    return squares, positions


def _centres(points: np.ndarray, count: int) -> np.ndarray:
    """A few rounds of Lloyd's k-means, on a sample."""
    sample = points[stream(0, "cells").permutation(len(points))[: SAMPLE_PER_CELL * count]]
    centres = sample[:count].copy()
    for _ in range(ROUNDS):
        cells = search(sample, centres, 1)[1].ravel()
        centres[np.unique(cells)] = means(sample, cells)
    return centres


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)


def means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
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


def _search_cells(points: np.ndarray, wanted: int, threads: int) -> tuple[np.ndarray, np.ndarray]:
    """An inverted file. Each point's own cell comes first, as that rules out most other points."""
    count = int(2 * np.sqrt(len(points)))
    cells = _shared_search(points, _centres(points, count), CELLS_SEARCHED, threads)[1]
    shape = len(points), wanted
    squares, positions = np.full(shape, np.inf, np.float32), np.full(shape, -1)
    members, askers = _by_cell(cells[:, :1], count), _by_cell(cells[:, 1:], count)
    # Distances are taken from a cell's centre, or a product would round small ones away.
    centres = {cell: points[own].mean(axis=0) for cell, own in enumerate(members) if len(own)}
    for cell, centre in centres.items():
        own = members[cell]
        near, found = points[own] - centre, min(wanted, len(own))
        squares[own, :found], places = search(near, near, found)
        positions[own, :found] = own[places]
    for cell, centre in centres.items():
        own, others = members[cell], askers[cell]
        for rows, block in _squares(points[others] - centre, points[own] - centre):
            _keep_nearer(squares, positions, others[rows], block, own)
    return squares, positions


def nearest(points: np.ndarray, threads: int = 1) -> Neighbours:
    count, wanted = len(points), min(NEIGHBOURS + 1, len(points))
    squares, positions = (
        _shared_search(points, points, wanted, threads)
        if count <= MAX_EXACT
        else _search_cells(points, wanted, threads)
    )
    own = np.arange(count)[:, None]
    # Among equal points the example itself need not come first, and small cells may run out.
    order = np.argsort(positions == own, axis=1, kind="stable")[:, :-1]
    squares, positions = (np.take_along_axis(a, order, axis=1) for a in (squares, positions))
    is_found = positions >= 0
    farthest = np.max(squares, where=is_found, initial=0)
    distances = np.sqrt(np.where(is_found, squares, farthest).clip(min=0))
    return Neighbours(distances, np.where(is_found, positions, own))
