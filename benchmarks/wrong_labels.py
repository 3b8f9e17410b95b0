"""Labels made wrong on purpose."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.neighbors import NearestNeighbors

RATES = (0.03, 0.10, 0.20)
RARE_RATES = (0.002, 0.004, 0.008)  # at 99:1, so that most of the rare labels stay right
NEIGHBOURS = 3


class Case(NamedTuple):
    kind: str
    rate: float
    labels: np.ndarray


def standardised(inputs: np.ndarray) -> np.ndarray:
    deviation = inputs.std(axis=0)
    return (inputs - inputs.mean(axis=0)) / np.where(deviation > 0, deviation, 1)


def resemblance(inputs: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The other class that each example lies nearest to, and how near, against its own class."""
    points = inputs.reshape(len(inputs), -1).astype(np.float32)
    points = standardised(points) if inputs.ndim == 2 else points
    distance = np.empty((len(labels), labels.max() + 1))
    for label in range(distance.shape[1]):
        members = labels == label
        index = NearestNeighbors(n_neighbors=min(NEIGHBOURS + 1, members.sum()), algorithm="brute")
        nearest = index.fit(points[members]).kneighbors(points)[0] + 1e-6
        # A member's nearest neighbour is itself.
        distance[:, label] = np.where(members, nearest[:, 1:].mean(1), nearest[:, :-1].mean(1))
    rows = np.arange(len(labels))
    own = distance[rows, labels]
    distance[rows, labels] = np.inf
    return distance.argmin(axis=1), own / distance.min(axis=1)


def cases(inputs: np.ndarray, labels: np.ndarray) -> Iterator[Case]:
    """The labels untouched, then three draws each of uniform and of look-alike flips.

    A look-alike flip goes to the nearest other class. An example's chance of one grows as the
    square of its rank in nearness, so that doubtful examples suffer most, as with people.
    """
    count, sizes = len(labels), np.bincount(labels)
    rival, nearness = resemblance(inputs, labels)
    chance = (1.0 + nearness.argsort(kind="stable").argsort()) ** 2
    yield Case("untouched", 0.0, labels)
    for draw, rate in enumerate(RARE_RATES if sizes.max() > 0.98 * count else RATES):
        rng = np.random.default_rng(draw)
        other = (labels + rng.integers(1, len(sizes), count)) % len(sizes)
        for kind, new, p in [
            ("uniform", other, None),
            ("look-alike", rival, chance / chance.sum()),
        ]:
            chosen = rng.choice(count, round(rate * count), replace=False, p=p)
            flipped = labels.copy()
            flipped[chosen] = new[chosen]
            yield Case(kind, rate, flipped)
