"""Copies among embeddings, or sounds' vectors: far closer to each other than to anything else."""

import numpy as np

from forgetting.analysis.copies.groups import Match, distinct_pairs
from forgetting.analysis.nearest import Neighbours, unit
from forgetting.analysis.neighbours import CLOSE, close_pairs


class Vectors:
    def __init__(self, points: np.ndarray, found: Neighbours) -> None:
        self.points, self.found = points, found

    def _match(self, first: int, second: int) -> Match:
        a, b = unit(self.points[[first, second]])
        return Match(first, second, min(1, float(a @ b)))

    def compare(self, first: int, second: int) -> Match | None:
        distance = np.linalg.norm(self.points[first] - self.points[second])
        is_close = distance <= CLOSE * self.found.distances[[first, second], -1].min()
        return self._match(first, second) if is_close else None

    def matches(self) -> list[Match]:
        return [self._match(*pair) for pair in distinct_pairs(close_pairs(self.found))]
