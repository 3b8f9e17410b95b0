"""Whether one column gives the label away."""

import numpy as np

LEAST_EXPLAINED = 0.99  # of the errors that guessing the commonest class makes
LEAST_PER_VALUE = 10  # an id predicts every label, and none of a new example
LEAST_EXPLAINED_EXAMPLES = 20


def _errors(values: np.ndarray, labels: np.ndarray) -> int:
    """Of answering each value's commonest label. Values are codes from zero."""
    pairs, counts = np.unique(values * (labels.max() + 1) + labels, return_counts=True)
    commonest = np.zeros(values.max() + 1, int)
    np.maximum.at(commonest, pairs // (labels.max() + 1), counts)
    return int(len(labels) - commonest.sum())


def explained_by(values: np.ndarray, labels: np.ndarray) -> float:
    """The share of guessing's errors that answering by these codes avoids."""
    return 1 - _errors(values, labels) / max(1, len(labels) - int(np.bincount(labels).max()))


def gives_label_away(column: np.ndarray, labels: np.ndarray) -> bool:
    """Whether a column of few values is a code for the label. Pass categories as one column.

    A measurement with many values is not, however well it separates the classes.
    """
    distinct, values = np.unique(column, return_inverse=True)
    guessing = len(labels) - np.bincount(labels).max()
    few = len(distinct) * LEAST_PER_VALUE <= len(labels) or len(distinct) == len(np.unique(labels))
    if not few or guessing < LEAST_EXPLAINED_EXAMPLES:
        return False
    return bool(explained_by(values, labels) >= LEAST_EXPLAINED)


def separates_alone(column: np.ndarray, labels: np.ndarray) -> bool:
    """Whether a number splits the classes into stretches.

    It may be a fine feature, an amount derived from the label, or the row number of a sorted file.
    """
    sizes = np.bincount(labels)
    guessing = len(labels) - sizes.max()
    # Ties are shuffled, or a file sorted by label would make any constant column separate it.
    order = np.lexsort((np.random.default_rng(0).random(len(labels)), column))
    changes = np.count_nonzero(np.diff(labels[order])) - (np.count_nonzero(sizes) - 1)
    allowed = 2 * (1 - LEAST_EXPLAINED) * guessing  # a stray example makes two changes
    return bool(guessing >= LEAST_EXPLAINED_EXAMPLES and changes <= allowed)
