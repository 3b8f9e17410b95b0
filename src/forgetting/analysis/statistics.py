"""Forgetting statistics (Toneva et al. 2019).

`correct` is (presentations, examples), in the order of time. Each result has a value per example.
"""

import numpy as np
from numpy.typing import ArrayLike


def forgetting_events(correct: ArrayLike) -> np.ndarray:
    """How often an example was right at one presentation and wrong at the next."""
    right = np.asarray(correct, bool)
    return (right[:-1] > right[1:]).sum(axis=0, dtype=np.int32)


def never_learned(correct: ArrayLike) -> np.ndarray:
    return np.logical_not(np.asarray(correct, bool).any(axis=0))


def forgetting_count(correct: ArrayLike) -> np.ndarray:
    """Forgetting events, where an example never learned counts one per presentation.

    High is hard. Without that rule, mislabelled examples would look unforgettable.
    """
    right = np.asarray(correct, bool)
    return np.where(never_learned(right), len(right), forgetting_events(right))


def first_learned(correct: ArrayLike) -> np.ndarray:
    """The first correct presentation, counted from 1; NaN if there is none."""
    right = np.asarray(correct, bool)
    return np.where(never_learned(right), np.nan, right.argmax(axis=0) + 1)


def presentations_to_learn(correct: ArrayLike) -> np.ndarray:
    """Presentations up to and including the last wrong one."""
    right = np.asarray(correct, bool)
    return np.where(right.all(axis=0), 0, len(right) - right[::-1].argmin(axis=0))


def misclassification_margin(correct: ArrayLike, margin: np.ndarray) -> np.ndarray:
    """The mean margin over the wrong presentations; 0 if there are none."""
    wrong = ~np.asarray(correct, bool)
    return (margin * wrong).sum(axis=0) / np.maximum(wrong.sum(axis=0), 1)
