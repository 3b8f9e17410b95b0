"""Whether one property tells a class from the others."""

from typing import NamedTuple

import numpy as np

LEAST_GAP = 0.75  # between the two shares, which is a balanced accuracy of 87.5%
BY_CHANCE = 0.001  # for each property, over all the classes


class Stretch(NamedTuple):
    """Of a property's values, with the shares of a class and of all the others that lie in it."""

    label: int
    low: float  # or −inf
    high: float  # or inf
    own: float
    others: float

    @property
    def gap(self) -> float:
        return self.own - self.others


def _best_stretch(label: int, own: np.ndarray, everyone: np.ndarray) -> Stretch:
    """Both are sorted. The gap is Kuiper's statistic, for a stretch that holds the class."""
    values, counts = np.unique(own, return_counts=True)
    up_to, rest = np.cumsum(counts), len(everyone) - len(own)
    own_below, own_up_to = (up_to - counts) / len(own), up_to / len(own)
    others_below = (np.searchsorted(everyone, values) - up_to + counts) / rest
    others_up_to = (np.searchsorted(everyone, values, "right") - up_to) / rest
    starts = own_below - others_below
    last = np.argmax(own_up_to - others_up_to - np.minimum.accumulate(starts))
    first = np.argmin(starts[: last + 1])
    low = values[first] if others_below[first] else -np.inf
    high = values[last] if others_up_to[last] < 1 else np.inf
    shares = own_up_to[last] - own_below[first], others_up_to[last] - others_below[first]
    return Stretch(label, float(low), float(high), *map(float, shares))


def telling_stretches(values: np.ndarray, labels: np.ndarray) -> list[Stretch]:
    """For each class that has one, by more than chance would give so few examples."""
    order = np.lexsort([values, labels])
    classes, everyone = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1), np.sort(values)
    found = []
    for members in classes if len(classes) > 1 else []:
        stretch = _best_stretch(int(labels[members[0]]), values[members], everyone)
        size = len(members) * (1 - len(members) / len(labels))
        # The first term of the tail of Kuiper's distribution.
        exponent = 2 * size * stretch.gap**2
        chance = len(classes) * 4 * exponent * np.exp(-exponent)
        if stretch.gap >= LEAST_GAP and exponent > 1 and chance < BY_CHANCE:
            found.append(stretch)
    return found
