"""What an audit says of each label, and of how many are wrong."""

from typing import NamedTuple

import numpy as np

from forgetting.analysis.labels import noise
from forgetting.analysis.labels.held_out import in_median_gaps, label_margins

LEAST_FLAGGED = 0.2  # a probability; without it, clean data would always have some flags
HARDLY_EVER = 0.1  # of the class's size


class Verdict(NamedTuple):
    suspicion: np.ndarray  # high is suspect; for ranking
    wrong_probability: np.ndarray
    flagged: np.ndarray
    wrong_high: int  # of those that the model can see; clean labels may look like any fewer

    def of_first(self, count: int) -> "Verdict":
        by_row = self.suspicion[:count], self.wrong_probability[:count], self.flagged[:count]
        return Verdict(*by_row, min(self.wrong_high, count))


def flags(probabilities: np.ndarray) -> np.ndarray:
    """Those with the best expected F1, whose threshold is half of it."""
    ranked = np.sort(np.nan_to_num(probabilities))[::-1]
    half_f1 = np.cumsum(ranked) / (ranked.sum() + np.arange(1, len(ranked) + 1))
    return probabilities > half_f1.max(initial=LEAST_FLAGGED)


def verdict(margins: np.ndarray, probabilities: np.ndarray) -> Verdict:
    flagged = flags(probabilities)
    most = np.sum(flagged | (margins < 0))
    high = min(len(margins), np.ceil(most + np.sqrt(most + 1)))
    return Verdict(-margins, probabilities, flagged, int(high))


def no_verdict(margins: np.ndarray) -> Verdict:
    """Where nothing was learned, any number of labels may be wrong."""
    count = len(margins)
    return Verdict(-margins, np.full(count, np.nan), np.zeros(count, bool), count)


def judge(logits: np.ndarray, labels: np.ndarray, learned: bool, is_outcome: bool) -> Verdict:
    """Judge one split by held-out logits. `learned` is the training split's, for every split."""
    logits = in_median_gaps(logits)
    margins, _ = label_margins(logits, labels)
    if not learned:
        return no_verdict(margins)
    fitted = noise.fit(logits, labels, is_outcome)
    probabilities = noise.wrong_probability(logits, labels, fitted)
    # A model that hardly ever chooses a class cannot say which of its examples are confusions.
    chosen = np.bincount(logits.argmax(axis=1), minlength=logits.shape[1])
    if (is_unknown := chosen[labels] <= HARDLY_EVER * np.bincount(labels)[labels]).any():
        of_slips = noise.wrong_probability(logits, labels, fitted._replace(looseness=1))
        probabilities[is_unknown] = of_slips[is_unknown]
    return verdict(margins, probabilities)
