"""In which columns a row is more like another class than like its own."""

import functools
from typing import NamedTuple

import numpy as np

from forgetting.analysis.scaling import Scaled, fit_scaling
from forgetting.core.randomness import stream

ROWS_FOR_SCALING, ROWS_PER_CLASS = 2000, 300
LEAST_VARIANCE = 0.05  # of a scaled feature, or one that is constant in a sample would decide all


class Profile(NamedTuple):
    """Of a class."""

    means: np.ndarray
    variances: np.ndarray
    usual: np.ndarray  # for each column, the position of a row with the median or commonest value


class Deciding:
    def __init__(self, inputs: np.ndarray, labels: np.ndarray, column_of_feature: np.ndarray):
        self.shuffled = stream(0, "profiles").permutation(np.flatnonzero(labels >= 0))
        self.labels, self.column_of_feature = labels[self.shuffled], column_of_feature
        scaling = fit_scaling(inputs, self.shuffled[:ROWS_FOR_SCALING])
        self.scaled = Scaled(inputs, np.arange(len(inputs)), scaling)
        self.profile = functools.cache(self._profile)

    def _by_column(self, by_feature: np.ndarray) -> np.ndarray:
        return np.bincount(self.column_of_feature, by_feature)

    def _profile(self, label: int) -> Profile:
        sample = self.shuffled[self.labels == label][:ROWS_PER_CLASS]
        rows = self.scaled[sample]
        # A category has a feature for each value, and its commonest is nearest to their mean.
        is_alone = np.bincount(self.column_of_feature)[self.column_of_feature] == 1
        centre = np.where(is_alone, np.median(rows, axis=0), rows.mean(axis=0))
        distances = [self._by_column(squares) for squares in (rows - centre) ** 2]
        return Profile(rows.mean(axis=0), rows.var(axis=0), sample[np.argmin(distances, axis=0)])

    def weights(self, position: int, label: int, rival: int) -> np.ndarray:
        """Each column's log odds for the rival, by diagonal linear discriminant analysis."""
        row, own, other = self.scaled[np.array(position)], self.profile(label), self.profile(rival)
        variances = (own.variances + other.variances) / 2 + LEAST_VARIANCE
        return self._by_column(((row - own.means) ** 2 - (row - other.means) ** 2) / variances / 2)
