"""How far values are from what is usual among them. A score above 1 is too far."""

import numpy as np

DEVIATIONS = 3.5  # Iglewicz and Hoaglin's limit for robust z-scores
FEWEST = 20  # values that can say what is usual
RANGES = 2  # beyond the middle nine tenths of a column, which is 8 deviations of a normal one
CROWDED = 0.25  # a value in more of a column's cells, such as zero, says nothing of its range
CODES = (-1, -9, -99, -999, -9999)  # for "unknown", where no other value is negative
SAMPLE = 50_000


def too_low(values: np.ndarray, labels: np.ndarray, factor: float) -> np.ndarray:
    """For positive values: under the median by both `factor` and DEVIATIONS, on a log scale.

    What is usual in an example's own class is no fault either.
    """
    logs = np.log(values)
    gaps = np.median(logs) - logs
    scores = gaps / max(np.log(factor), DEVIATIONS * 1.4826 * np.median(np.abs(gaps)))
    order = np.argsort(labels, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
        if len(members) >= FEWEST:
            in_class = (np.median(logs[members]) - logs[members]) / np.log(factor)
            scores[members] = np.minimum(scores[members], in_class)
    return scores


def out_of_range(column: np.ndarray) -> np.ndarray:
    """On either side. A long tail, as of incomes, is allowed for by the scale of logs."""
    sample = column[:: 1 + len(column) // SAMPLE].astype(float)
    values, counts = np.unique(sample, return_counts=True)
    crowded = values[counts > CROWDED * len(sample)]
    # A code such as -999 may fill many cells, and must not pass for a part of the range.
    extremes = values[[0, -1]] if len(values) > FEWEST else values[:0]
    sample = sample[~np.isin(sample, [*crowded, *extremes])]
    if len(sample) < FEWEST:
        return np.zeros(len(column))
    low, middle, high = np.quantile(sample, [0.05, 0.5, 0.95])
    first, last = min([low, *crowded]), max([high, *crowded])
    below = above = RANGES * (last - first)
    if low >= 0 and middle > 0:
        above = max(above, high * (high / middle) ** RANGES - high)
    if high <= 0 and middle < 0:
        below = max(below, low - low * (low / middle) ** RANGES)
    scores = np.maximum((first - column) / below, (column - last) / above)
    if len(extremes) and values[0] in CODES and values[1] >= 0 and values[0] not in crowded:
        scores[column == values[0]] = scores[column == values[0]].clip(min=RANGES)
    return scores
