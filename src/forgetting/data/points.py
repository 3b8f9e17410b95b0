"""Inputs or vectors as points, between which distance means difference."""

import numpy as np

from forgetting.analysis.nearest import unit
from forgetting.analysis.scaling import Scaled, fit_scaling
from forgetting.core.randomness import stream
from forgetting.data.dataset import chunks

THUMBNAIL = 16


def thumbnails(images: np.ndarray) -> np.ndarray:
    """Resizing and compression change these little."""
    for axis in (1, 2):
        side = images.shape[axis]
        edges = np.unique(np.arange(THUMBNAIL) * side // THUMBNAIL)
        images = np.add.reduceat(images, edges, axis, np.float32)
        images /= np.diff(edges, append=side).reshape(-1, *[1] * (3 - axis))
    return images.reshape(len(images), -1)


def principal_components(points: np.ndarray, count: int) -> np.ndarray:
    """Of centred points. The directions come from a sample."""
    if points.shape[1] <= count:
        return points
    sample = points[:: 1 + len(points) // 5000]
    return points @ np.linalg.eigh(sample.T @ sample)[1][:, -count:]


def whitened(points: np.ndarray) -> np.ndarray:
    """Of centred points. What many examples share then counts for less than what is one's own."""
    sample = points[:: 1 + len(points) // 5000]
    variances, directions = np.linalg.eigh(sample.T @ sample)
    return unit(points @ (directions / np.sqrt(variances.clip(min=0) + variances.mean() + 1e-12)))


def as_points(
    inputs: np.ndarray, ids: np.ndarray, is_embedding: bool, max_values: int
) -> np.ndarray:
    """A row per id. Beyond `max_values` numbers in all, they are projected to fewer dimensions."""
    scaled = (
        None if is_embedding or inputs.ndim > 2 else Scaled(inputs, ids, fit_scaling(inputs, ids))
    )

    def block(rows: np.ndarray) -> np.ndarray:
        if scaled:
            return scaled[rows]
        return unit(inputs[ids[rows]]) if is_embedding else thumbnails(inputs[ids[rows]])

    full = block(np.arange(1)).shape[1]
    width = min(full, max_values // len(ids))
    projection = (
        stream(0, "projection").standard_normal((full, width), np.float32) if width < full else None
    )
    points = np.empty((len(ids), width), np.float32)
    for rows in chunks(len(ids), inputs[0].size):
        values = block(np.arange(*rows.indices(len(ids))))
        points[rows] = values if projection is None else values @ projection
    points -= points.mean(axis=0)  # which keeps the rounding of small distances small
    return points
