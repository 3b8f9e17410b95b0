"""What an audit says of each label, and of how many are wrong."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

FLAG_ODDS = -0.5  # the log odds at the bar: F1 is best where a flag is right two times in five
CLOSE_CALL = 0.25  # of the typical margin
ERRORS_PER_CLOSE_CALL = 2  # at most; a model that often barely agrees also often errs


class Verdict(NamedTuple):
    suspicion: np.ndarray  # high is suspect; for ranking
    wrong_probability: np.ndarray
    flagged: np.ndarray
    wrong_low: int
    wrong_high: int


def overlap(leads: np.ndarray) -> float:
    """From 0, where every example is as clear as the typical one, to about 1/3, where classes blur.

    `leads` are in units of their median.
    """
    return float(np.mean((1 - leads[leads <= np.median(leads)]) ** 2))


def beyond_errors(flagged: np.ndarray, margins: np.ndarray) -> int:
    """How many flags the model's own errors cannot explain. The typical margin is 1."""
    close_calls = np.sum((margins >= 0) & (margins < CLOSE_CALL))
    return int(max(0, flagged.sum() - ERRORS_PER_CLOSE_CALL * close_calls))


def verdict(margins: np.ndarray, beyond_bar: np.ndarray, least: float, most: float) -> Verdict:
    """`beyond_bar` is in log odds. The bounds on the count are widened for chance."""
    low = max(0, np.floor(least - 2 * np.sqrt(least)))
    high = min(len(margins), np.ceil(most + np.sqrt(most + 1)))
    return Verdict(-margins, expit(beyond_bar + FLAG_ODDS), beyond_bar > 0, int(low), int(high))


def no_verdict(margins: np.ndarray) -> Verdict:
    """Where nothing was learned, any number of labels may be wrong."""
    count = len(margins)
    return Verdict(-margins, np.full(count, np.nan), np.zeros(count, bool), 0, count)
