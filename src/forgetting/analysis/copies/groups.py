"""Pairs of copies → groups without chains: each member is a copy of its group's original."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np


class Match(NamedTuple):
    original: int  # the one that is better kept, where that can be told
    copy: int
    similarity: float
    is_marked: bool = False  # something was written on the copy


Compare = Callable[[int, int], Match | None]


def around_originals(
    count: int, matches: Iterable[Match], compare: Compare
) -> tuple[np.ndarray, np.ndarray]:
    """Each example's original, and its similarity to that. One with no copy has itself, and NaN.

    The example with the most copies comes first. A copy of a copy joins it only if `compare`
    agrees. Only one marked copy joins, as several are more likely a form that was filled in.
    """
    links: dict[int, dict[int, Match]] = defaultdict(dict)
    for found in matches:
        links[found.original][found.copy] = links[found.copy][found.original] = found

    def precedence(index: int) -> tuple[int, int, int]:
        as_copy = sum(found.copy == index for found in links[index].values())
        return -len(links[index]), as_copy, index

    originals, similarity = np.arange(count), np.full(count, np.nan)
    for original in sorted(links, key=precedence):
        if not np.isnan(similarity[original]):
            continue
        members, tried, has_marked = [original], {original}, False
        for member in members:  # which grows
            for other in sorted(links[member].keys() - tried):
                tried.add(other)
                if not np.isnan(similarity[other]):
                    continue
                match = links[original].get(other) or compare(original, other)
                if match and not (match.is_marked and has_marked):
                    members.append(other)
                    has_marked |= match.is_marked
                    originals[other], similarity[other] = original, match.similarity
                    similarity[original] = 1
    return originals, similarity


def distinct_pairs(pairs: np.ndarray) -> list[list[int]]:
    """From (2, count), each once and with the earlier example first."""
    return np.unique(np.sort(pairs[:, pairs[0] != pairs[1]], axis=0), axis=1).T.tolist()
