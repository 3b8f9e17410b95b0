"""Which fold holds each example out."""

import numpy as np

from forgetting.core.randomness import stream

FOLDS = 5
MOST_COPIES = 0.02  # of the data; more equal rows are a common case, which every fold must learn


def first_copies(groups: np.ndarray) -> np.ndarray:
    """For each example, the position of the first of its exact copies, if there are few."""
    _, first, group, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    is_common = sizes > max(2, MOST_COPIES * len(groups))
    return np.where(is_common[group], np.arange(len(groups)), first[group])


def assign_folds(
    labels: np.ndarray, groups: np.ndarray, seed: int, count: int = FOLDS
) -> np.ndarray:
    """Deal each class's examples out in turn. Copies go together, or they would leak labels."""
    firsts, group, sizes = np.unique(first_copies(groups), return_inverse=True, return_counts=True)
    order = np.lexsort((stream(seed, "folds").random(len(firsts)), -sizes, labels[firsts]))
    folds = np.empty(len(firsts), np.int8)
    folds[order] = np.arange(len(firsts)) % count
    return folds[group]
