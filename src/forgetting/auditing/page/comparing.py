"""A row beside what is usual for its two classes, and beside its nearest rows."""

import functools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from forgetting.analysis.scaling import Scaled, fit_scaling
from forgetting.auditing.page.cells import Cells
from forgetting.core import csv
from forgetting.core.randomness import stream

MAX_COLUMNS, MAX_DECIDING = 30, 3
LEAST_WEIGHT = 0.5  # of a deciding column
ROWS_FOR_SCALING, ROWS_PER_CLASS = 2000, 300
LEAST_VARIANCE = 0.05  # of a scaled feature, or one that is constant in a sample would decide all


class Profile(NamedTuple):
    """Of a class."""

    means: np.ndarray
    variances: np.ndarray
    usual: np.ndarray  # for each column, the position of a row with the median or commonest value


class Comparer:
    def __init__(self, cells: Cells, labels: np.ndarray, classes: list[str]) -> None:
        self.cells, self.labels, self.classes, inputs = cells, labels, classes, cells.inputs
        self.shuffled = stream(0, "profiles").permutation(np.flatnonzero(labels >= 0))
        self.shuffled_labels, self.column_of_feature = (
            labels[self.shuffled],
            cells.column_of_feature,
        )
        scaling = fit_scaling(inputs, self.shuffled[:ROWS_FOR_SCALING])
        self.scaled = Scaled(inputs, np.arange(len(inputs)), scaling)
        self.profile = functools.cache(self._profile)

    def _by_column(self, by_feature: np.ndarray) -> np.ndarray:
        return np.bincount(self.column_of_feature, by_feature)

    def _profile(self, label: int) -> Profile:
        sample = self.shuffled[self.shuffled_labels == label][:ROWS_PER_CLASS]
        rows = self.scaled[sample]
        # A category has a feature for each value, and its commonest is nearest to their mean.
        is_alone = np.bincount(self.column_of_feature)[self.column_of_feature] == 1
        centre = np.where(is_alone, np.median(rows, axis=0), rows.mean(axis=0))
        distances = [self._by_column(squares) for squares in (rows - centre) ** 2]
        return Profile(rows.mean(axis=0), rows.var(axis=0), sample[np.argmin(distances, axis=0)])

    def _weights(self, position: int, label: int, rival: int) -> np.ndarray:
        """Each column's log odds for the rival, by diagonal linear discriminant analysis."""
        row, own, other = self.scaled[np.array(position)], self.profile(label), self.profile(rival)
        variances = (own.variances + other.variances) / 2 + LEAST_VARIANCE
        return self._by_column(((row - own.means) ** 2 - (row - other.means) ** 2) / variances / 2)

    def compare(self, suggestions: pd.Series, nearest: dict[int, list[int]]) -> dict[int, Any]:
        """By position. The columns that most favour the suggestion come first."""
        numbers = {self.classes[label]: label for label in np.unique(self.shuffled_labels)}
        width = max(map(len, nearest.values()), default=0)
        found, orders, shown = {}, [], []
        for position, suggested in suggestions[suggestions.isin(numbers)].items():
            label, rival = self.labels[position], numbers[suggested]
            weights = self._weights(position, label, rival)
            best = np.argsort(-weights, kind="stable")[:MAX_DECIDING]
            is_deciding = np.isin(np.arange(len(weights)), best) & (weights >= LEAST_WEIGHT)
            # What speaks for the label matters to a reviewer too, so it is not left for last.
            orders.append(order := np.lexsort((-np.abs(weights), ~is_deciding))[:MAX_COLUMNS])
            usual = self.profile(rival).usual[order], self.profile(label).usual[order]
            padding = [position] * (width - len(nearest[position]))
            beside = np.broadcast_arrays(position, *usual, *nearest[position], *padding)
            shown.append(np.column_stack(beside))
            found[position] = {
                "classes": [csv.safe(suggested), csv.safe(self.classes[label])],
                "columns": self.cells.columns[order].tolist(),
                "deciding": int(is_deciding.sum()),
            }
        if found:  # all at once, as each call reads a part of every column
            tables = self.cells.at(np.array(orders)[..., None], np.array(shown))
            for comparison, rows in zip(found.values(), tables.tolist(), strict=True):
                comparison["rows"] = rows
        return found
