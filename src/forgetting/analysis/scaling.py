"""A scaling of vectors that a few wild cells cannot spoil. It never sees the labels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from forgetting.core.randomness import stream

USUAL_SHARE = 0.9
REACH = 3  # times the usual distance from the middle: about five deviations of a normal column
MAX_ROWS = 20_000  # that it is fitted on
WIDEST = 10  # no scaled column spans more than this, or than it has distinct values


class Scaling(NamedTuple):
    """One entry per column."""

    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    scale: np.ndarray


def _fit_column(column: np.ndarray) -> tuple[float, float, float, float]:
    # Among distinct values, a code for "unknown" or a sparse column's zero counts only once.
    values = np.unique(column)
    middle = values[(len(values) - 1) // 2]
    if len(values) == 1:
        return middle, middle, middle, 1.0
    distances = np.abs(values[values != middle] - middle)
    usual = int(USUAL_SHARE * (len(distances) - 1))  # np.quantile would take most of the time
    reach = REACH * np.partition(distances, usual)[usual]
    low, high = max(values[0], middle - reach), min(values[-1], middle + reach)
    clipped = column.clip(low, high)
    # By its deviation alone, a rare category would outweigh every other column.
    return low, high, clipped.mean(), max(clipped.std(), (high - low) / min(len(values), WIDEST))


def fit_scaling(vectors: np.ndarray, ids: np.ndarray) -> Scaling:
    rows = vectors[np.sort(stream(0, "scaling").permutation(ids)[:MAX_ROWS])]
    columns = [_fit_column(column.astype(np.float64)) for column in rows.T]
    return Scaling(*np.array(columns, np.float32).T.copy())


@dataclass
class Scaled:
    """Some of the vectors, scaled as their rows are asked for, since all may not fit in memory."""

    vectors: np.ndarray
    ids: np.ndarray
    scaling: Scaling

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        low, high, centre, scale = self.scaling
        return (self.vectors[self.ids[rows]].clip(low, high) - centre) / scale
