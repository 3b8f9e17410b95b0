"""Which equal rows of a table are copies, and which just agree in a few common values."""

import numpy as np

BY_CHANCE = 0.05  # the share of a table's groups that may be coincidences
SAMPLE, MAX_COMPARED = 2000, 300  # rows and columns, in the search for columns that repeat others
ROWS_PER_VALUE = 5  # a column with more values than that allows would determine any other
FAR = 3  # cells


def codes_of(rows: np.ndarray, features: list[int]) -> np.ndarray:
    """A number from zero for each value of a column, which several features may stand for."""
    codes = np.unique(rows[:, features[0]], return_inverse=True)[1]
    for feature in features[1:]:
        values, more = np.unique(rows[:, feature], return_inverse=True)
        codes = codes * len(values) + more
        if codes.max() >= len(codes):
            codes = np.unique(codes, return_inverse=True)[1]
    return codes.astype(np.int32)


def independent(columns: list[np.ndarray], rows: np.ndarray) -> list[np.ndarray]:
    """Without those that another determines in these rows, as a plan does its price."""
    if len(columns) > MAX_COMPARED:
        return columns
    rows = rows[:: 1 + len(rows) // SAMPLE]
    sample, is_kept = np.column_stack([codes[rows] for codes in columns]), [True] * len(columns)
    for index, codes in enumerate(sample.T):
        _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
        if is_kept[index] and len(first) * ROWS_PER_VALUE <= len(rows):
            is_kept &= (sample[first[inverse]] != sample).any(axis=0)
            is_kept[index] = True
    return [codes for codes, kept in zip(columns, is_kept, strict=True) if kept]


def beyond_chance(columns: list[np.ndarray], sizes: np.ndarray, near: np.ndarray) -> np.ndarray:
    """Which of a table's distinct rows, each there `sizes` times, do not just recur by chance.

    A neighbour would have been a copy, had its other cells come out as this row's did. So a row's
    chance of a copy is the sum, over its neighbours, of how common those cells' values are.
    """
    log_chances = np.zeros(near.shape, np.float32)
    for codes in columns:
        shares = np.bincount(codes, sizes)[codes] / sizes.sum()
        log_chances += (codes[near] != codes[:, None]) * np.log(shares)[:, None]
    chances = (np.exp(log_chances) * sizes[near]).sum(axis=1)
    order = np.argsort(chances, kind="stable")
    is_credible = np.cumsum(chances[order]) <= BY_CHANCE * np.cumsum(sizes[order] > 1)
    limit = chances[order][is_credible].max(initial=-1)
    return (sizes > 1) & (chances <= limit)


def has_no_near_miss(columns: list[np.ndarray], near: np.ndarray) -> np.ndarray:
    """Where rows recur by chance, others differ from them in only a cell or two."""
    cells = np.zeros(near.shape, np.int32)
    for codes in columns:
        cells += codes[near] != codes[:, None]
    return cells.min(axis=1, initial=len(columns)) >= FAR
