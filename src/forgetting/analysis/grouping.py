"""Folds and held-out parts for examples that are not independent."""

import warnings
from dataclasses import dataclass

import numpy as np

from forgetting.core.randomness import stream

BUNDLES = 200  # scikit-learn places one group at a time, so more groups are placed in bundles
PERIODS = 20  # that count as independent of each other, for a standard error


@dataclass
class Grouping:
    """Examples of one unit stay together. A unit is a group, or else a moment in time."""

    units: np.ndarray  # by example; moments count up
    is_time: bool = False

    def __getitem__(self, rows: np.ndarray | slice) -> "Grouping":
        return Grouping(self.units[rows], self.is_time)

    def _elapsed(self) -> np.ndarray:
        """The share of the examples that come before the middle of each one's moment."""
        _, moment, sizes = np.unique(self.units, return_inverse=True, return_counts=True)
        return ((np.cumsum(sizes) - sizes / 2) / len(self.units))[moment]

    def folds(self, labels: np.ndarray, seed: int, count: int) -> np.ndarray:
        """Consecutive periods, or sets of groups with about the same share of each class."""
        if self.is_time:
            return (count * self._elapsed()).astype(int)
        from sklearn.model_selection import StratifiedGroupKFold  # slow, and most data does without

        distinct, group = np.unique(self.units, return_inverse=True)
        bundles = stream(seed, "groups").permutation(len(distinct))[group] % BUNDLES
        count = min(count, len(distinct), int(np.bincount(labels).max()))
        if count < 2:
            return bundles % 2
        folds = np.zeros(len(labels), int)
        with warnings.catch_warnings(action="ignore"):  # of classes with fewer examples than folds
            splitter = StratifiedGroupKFold(count)
            for fold, (_, held) in enumerate(splitter.split(folds, labels, bundles)):
                folds[held] = fold
        return folds

    def held_out(self, labels: np.ndarray, percent: float, seed: int) -> np.ndarray:
        """The latest examples, or some whole groups. Each class keeps examples to train on."""
        if self.is_time:
            is_held = self._elapsed() > min(1 - percent / 100, self._elapsed().max() - 1e-12)
        else:
            is_held = self.folds(labels, seed, round(100 / percent)) == 0
        is_needed = ~np.isin(labels, labels[~is_held])
        return is_held & ~np.isin(self.units, self.units[is_needed])

    def clusters(self) -> np.ndarray:
        """Numbers from 0 for the sets of examples that are independent of each other."""
        coarse = (PERIODS * self._elapsed()).astype(int) if self.is_time else self.units
        return np.unique(coarse, return_inverse=True)[1]
