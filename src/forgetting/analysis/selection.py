"""Ways of choosing which examples to keep, whatever the score.

Each takes `hardness` (high is hard) and returns the positions of `keep` examples. Examples arrive
shuffled and sorts are stable, so ties fall at random.
"""

import numpy as np
from numpy.random import Generator

from forgetting.analysis.coverage import cover

CLASS_FLOOR = 0.5  # of its proportional share, which `auto` leaves even the easiest class


def _easy_to_hard(hardness: np.ndarray) -> np.ndarray:
    return np.argsort(hardness, kind="stable")


def drop_easiest(hardness: np.ndarray, keep: int, rng: Generator) -> np.ndarray:
    return _easy_to_hard(hardness)[len(hardness) - keep :]


def drop_hardest(hardness: np.ndarray, keep: int, rng: Generator) -> np.ndarray:
    return _easy_to_hard(hardness)[:keep]


def band(hardness: np.ndarray, keep: int, rng: Generator) -> np.ndarray:
    """A random draw from between the hardest 10% and the easiest 40%, widened if it must be."""
    count = len(hardness)
    outside = min(count // 2, count - keep)
    hardest = outside // 5
    return rng.choice(
        _easy_to_hard(hardness)[outside - hardest : count - hardest], keep, replace=False
    )


def ccs(hardness: np.ndarray, keep: int, rng: Generator) -> np.ndarray:
    """Coverage-centric selection (Zheng et al. 2023): an even spread over 50 bins of the score."""
    count = len(hardness)
    # The paper tunes this share: 0.3 at 90% removed. It falls to nothing at 30% removed.
    hardest = round(count * max(0, (1 - keep / count - 0.3) / 2))
    pool = _easy_to_hard(hardness)[: count - hardest]
    edges = np.linspace(hardness[pool[0]], hardness[pool[-1]], 51)[1:-1]
    bins = sorted(np.split(pool, np.searchsorted(hardness[pool], edges)), key=len)
    kept = []
    for index, members in enumerate(bins):
        share = min(len(members), keep // (len(bins) - index))
        kept.append(rng.choice(members, share, replace=False))
        keep -= share
    return np.concatenate(kept)


def _weighted_draw(log_weight: np.ndarray, keep: int, rng: Generator) -> np.ndarray:
    """Without replacement: the largest weights after Gumbel noise."""
    return drop_easiest(log_weight + rng.gumbel(size=len(log_weight)), keep, rng)


def beta_sampling(
    hardness: np.ndarray, keep: int, rng: Generator, confidence: np.ndarray
) -> np.ndarray:
    """DUAL's sampling (Cho et al. 2025): the more is removed, the easier the examples drawn."""
    removed = 1 - keep / len(hardness)
    top = confidence[_easy_to_hard(hardness)[-10:]].mean()
    b = 15 * (1 - top) * (1 - removed**4)
    p = confidence.clip(1e-7, 1 - 1e-7)
    weight = hardness - min(0, hardness.min()) + 1e-30  # a score may be negative
    return _weighted_draw(np.log(weight) + (15 - b) * np.log(p) + (b - 1) * np.log1p(-p), keep, rng)


def auto(
    hardness: np.ndarray,
    keep: int,
    rng: Generator,
    early_confidence: np.ndarray,
    suspicion: np.ndarray,
    flagged: np.ndarray,
    labels: np.ndarray,
    points: np.ndarray,
) -> np.ndarray:
    """Shed likely wrong labels, then cover the rest, more densely where the network is unsure.

    `hardness` is the confidence, negated.
    """
    trusted = np.sort(np.lexsort((suspicion, flagged))[: max(keep, int(np.sum(~flagged)))])
    classes = np.unique(labels[trusted], return_inverse=True)[1]
    share = keep / len(hardness)
    # A network that gets few examples is more like the scoring one was early on.
    p = (share * -hardness + (1 - share) * early_confidence)[trusted].clip(1e-4, 1 - 1e-4)
    # p(1 − p) is the same on both sides of a boundary, so shares by it do not move the boundary.
    doubt = p * (1 - p)
    due = np.maximum(np.bincount(classes, doubt), CLASS_FLOOR * doubt.mean() * np.bincount(classes))
    # Within a class, the fewer are kept, the less they can make up for hard ones.
    weights = p ** (1 / np.sqrt(share)) * (1 - p) + 1e-100
    weights *= (due / np.bincount(classes, weights))[classes]
    return trusted[cover(points[trusted], classes, weights, keep)]
