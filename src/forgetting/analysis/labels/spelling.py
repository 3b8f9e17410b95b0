"""Tiny classes that are probably another class, misspelt."""

import difflib
import re
from collections.abc import Iterator

import numpy as np

TINY = 0.05  # of the other class
ALIKE = 0.75  # the share of their letters that match


def _looks_like(name: str, other: str) -> bool:
    """Names that differ in their digits, as levels and codes do, are meant to."""
    name, other = name.casefold(), other.casefold()
    if re.findall(r"\d+", name) != re.findall(r"\d+", other) or len(other) < 3:
        return False
    has_it = set(re.findall(r"[^\W_]+", other)) <= set(re.findall(r"[^\W_]+", name))
    is_transposed = sorted(name) == sorted(other)
    return has_it or is_transposed or difflib.SequenceMatcher(None, name, other).ratio() >= ALIKE


def misspellings(
    classes: list[str], labels: np.ndarray, predicted: np.ndarray
) -> Iterator[tuple[int, int, float]]:
    """Each such class, the one that is meant, and how likely an example of it is to be of that.

    Most of its examples must be taken for the other class, as a rare class may have a like name.
    """
    sizes = np.bincount(labels, minlength=len(classes))
    is_tiny = (sizes > 0) & (sizes <= TINY * sizes.max())
    rows = np.flatnonzero(is_tiny[labels])
    pairs, counts = np.unique([labels[rows], predicted[rows]], axis=1, return_counts=True)
    for (tiny, meant), count in zip(pairs.T.tolist(), counts.tolist(), strict=True):
        is_taken_for_it = 2 * count > sizes[tiny] and sizes[tiny] <= TINY * sizes[meant]
        if is_taken_for_it and _looks_like(classes[tiny], classes[meant]):
            yield tiny, meant, (count + 1) / (sizes[tiny] + 2)  # the rule of succession
