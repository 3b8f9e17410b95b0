"""What a recorded run says of each label."""

import itertools
from typing import Any

import numpy as np

from forgetting.analysis.history import blocks

POINTS_IN_TIME = 200


def _resampled(values: np.ndarray, length: int) -> np.ndarray:
    return np.interp(np.linspace(0, 1, length), np.linspace(0, 1, len(values)), values)


def focused_margin(run: dict[str, Any]) -> np.ndarray:
    """The mean margin, weighted towards when it tells most. Low is suspect.

    That is when the network is sure of the good labels and still rejects the bad ones. Earlier it
    knows too little; later it has memorised them.
    """
    sure, rejected = np.zeros((2, POINTS_IN_TIME))
    for _, block in blocks(run, ["margin"]):
        margin = np.nan_to_num(block["margin"], posinf=0, neginf=0)
        sure += _resampled(margin.clip(min=0).sum(axis=1), POINTS_IN_TIME)
        rejected -= _resampled(margin.clip(max=0).sum(axis=1), POINTS_IN_TIME)
    weight = rejected * sure**2 + 1e-30
    result = np.full(len(run["ids"]), np.nan)
    for positions, block in blocks(run, ["margin"]):
        margin = np.nan_to_num(block["margin"], posinf=0, neginf=0)
        result[positions] = np.average(margin, axis=0, weights=_resampled(weight, len(margin)))
    return result


def most_common(rows: np.ndarray) -> np.ndarray:
    """The most frequent value of each column; in a tie, the lowest."""
    rows = np.sort(rows, axis=0)
    best, streak = rows[0], np.ones(rows.shape[1], int)
    longest = streak
    for previous, row in itertools.pairwise(rows):
        streak = np.where(row == previous, streak + 1, 1)
        best, longest = np.where(streak > longest, row, best), np.maximum(streak, longest)
    return best


def usual_rival(rival: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """The most frequent rival over the worse half of the presentations."""
    later = slice(len(rival) // 10, None)  # the first guesses are mostly chance
    worst = np.argsort(margin[later], axis=0)[: max(1, len(rival) // 2)]
    return most_common(np.take_along_axis(rival[later], worst, axis=0))
