"""How much can be removed, with a risk of 5% that the answer loses more than the tolerance.

Every percentage gets a strict test, with a Bonferroni share of STRICT_RISK. From the largest that
passes, a fixed sequence of ordinary tests goes up until one fails. That has the risk of a single
test, given that a removal which loses too much is followed by none that does not.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from forgetting.analysis import accuracy
from forgetting.analysis.accuracy import Loss
from forgetting.analysis.grouping import Grouping

STRICT_RISK = 0.01
SEQUENCE_RISK = accuracy.RISK - STRICT_RISK
SAFE, TOO_MUCH, UNSURE = "safe", "loses too much", "too little evidence"


class Losses(NamedTuple):
    plain: Loss
    balanced: Loss

    @property
    def mean(self) -> float:
        return max(self.plain.mean, self.balanced.mean)

    @property
    def bound(self) -> float:
        return max(self.plain.bound, self.balanced.bound)

    @property
    def far_bound(self) -> float:
        """With twice the margin. If one seed keeps within it, all will likely pass strictly."""
        return max(2 * loss.bound - loss.mean for loss in (self.plain, self.balanced))

    @property
    def least(self) -> float:
        return max(self.plain.least, self.balanced.least)


@dataclass
class Trials:
    """`right` is by percentage, with 0 for all the data, and is shaped (seeds, folds, examples).

    It is NaN where a fold did not test an example. A percentage has the first seed, or all.
    """

    right: dict[float, np.ndarray]
    labels: np.ndarray
    classes: np.ndarray  # all that there are, in training too
    grouping: Grouping | None = None

    @property
    def percentages(self) -> list[float]:
        return sorted(filter(None, self.right))

    def _losses(self, percent: float, seeds: int, risk: float) -> Losses:
        full, pruned = (np.concatenate(self.right[p][:seeds]) for p in (0, percent))
        return Losses(
            accuracy.accuracy_loss(full, pruned, self.grouping, risk),
            accuracy.balanced_loss(full, pruned, self.labels, self.classes, self.grouping, risk),
        )

    @cached_property
    def losses(self) -> dict[float, Losses]:
        """From all the seeds that each percentage has."""
        return {p: self._losses(p, len(self.right[p]), SEQUENCE_RISK) for p in self.percentages}

    def strict_bound(self, percent: float) -> float:
        risk = STRICT_RISK / len(self.percentages)
        return self._losses(percent, len(self.right[percent]), risk).bound

    def by_class(self, percent: float, seeds: int | None = None) -> np.ndarray:
        """The accuracies, with NaN for a class that was not tested."""
        right = np.nanmean(self.right[percent][:seeds], axis=(0, 1))
        return accuracy.class_accuracies(right, self.labels)

    def class_changes(self, percent: float) -> np.ndarray:
        return self.by_class(percent) - self.by_class(0, len(self.right[percent]))

    @property
    def class_sizes(self) -> np.ndarray:
        """Of each of the `classes`, the independent examples that were tested."""
        sizes = accuracy.independent(self.labels, self.grouping)
        return np.pad(sizes, (0, self.classes.max() + 1))[self.classes]

    @property
    def beats_guessing(self) -> bool:
        """By two standard errors of balanced accuracy, in which every blind guess gets alike."""
        sizes = np.unique(self.labels, return_counts=True)[1]
        chance = 1 / len(sizes)
        error = chance * np.sqrt(chance * (1 - chance) * (1 / sizes).sum())
        return bool(np.nanmean(self.by_class(0)) / 100 > chance + 2 * error)

    @property
    def lead(self) -> float:
        """Over always naming the largest class: in points, by the measure that shows more."""
        sizes, by_class = np.bincount(self.labels), self.by_class(0)
        plain = (np.nansum(by_class * sizes) - 100 * sizes.max()) / sizes.sum()
        return float(max(plain, np.nanmean(by_class) - 100 / np.count_nonzero(sizes)))

    def _climb(self, start: float, holds: Callable[[float], bool]) -> float:
        above = (percent for percent in self.percentages if percent > start)
        return max(itertools.takewhile(holds, above), default=start)

    def possible(self, tolerance: float) -> float:
        """The most before a loss above the tolerance is shown."""
        return self._climb(0.0, lambda percent: self.losses[percent].least <= tolerance)

    def confirmed(self, tolerance: float) -> float:
        """Only a percentage with all the seeds is tested, so each has one chance."""
        possible = self.possible(tolerance)
        tested = [p for p in self.percentages if len(self.right[p]) > 1 and p <= possible]
        start = next((p for p in reversed(tested) if self.strict_bound(p) <= tolerance), 0.0)
        return self._climb(start, lambda p: p in tested and self.losses[p].bound <= tolerance)

    def near_the_answer(self, tolerance: float) -> list[float]:
        """By the first seed: from below the largest clear pass, to just past its estimate."""
        losses = {p: self.losses[p] for p in self.percentages if p <= self.possible(tolerance)}
        clear = max((p for p in losses if losses[p].far_bound <= tolerance), default=0)
        within = max((p for p in losses if losses[p].mean <= tolerance), default=0)
        first = max((p for p in losses if p < clear), default=0)
        last = min((p for p in losses if p > within), default=within)
        return [p for p in losses if first <= p <= last]

    def estimated(self, tolerance: float) -> float:
        """Where the nearest rising curve crosses the tolerance."""
        from scipy.optimize import isotonic_regression  # slow to import

        rising = isotonic_regression([found.mean for found in self.losses.values()]).x
        smooth = dict(zip(self.percentages, rising, strict=True))
        crossing = self._climb(0.0, lambda percent: smooth[percent] <= tolerance)
        return max(self.confirmed(tolerance), min(crossing, self.possible(tolerance)))

    def verdicts(self, tolerance: float) -> dict[float, str]:
        confirmed = self.confirmed(tolerance)
        return {
            percent: SAFE
            if percent <= confirmed
            else TOO_MUCH
            if lost.least > tolerance
            else UNSURE
            for percent, lost in self.losses.items()
        }

    def bound_with(self, percent: float, seeds: int) -> float:
        """Roughly the bound that so many seeds would give, if the loss stayed as it is."""
        from scipy.special import ndtri

        done = len(self.right[percent])
        if done == 1:
            return self.losses[percent].bound
        lost = 100 * np.nanmean(self.right[0][:done] - self.right[percent], axis=1)
        spared = lost.var(axis=0, ddof=1) * (1 / done - 1 / seeds) * ndtri(SEQUENCE_RISK) ** 2
        weights = np.full(len(spared), 1 / len(spared)), accuracy.balanced_weights(self.labels)
        return max(
            loss.mean + np.sqrt(max(0, (loss.bound - loss.mean) ** 2 - spared @ weight**2))
            for loss, weight in zip(self.losses[percent], weights, strict=True)
        )
