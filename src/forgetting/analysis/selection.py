"""Ways of choosing which examples to keep, whatever the score.

Each takes `hardness` (high is hard) and returns the positions of `keep` examples. Examples arrive
shuffled and sorts are stable, so ties fall at random.
"""

import numpy as np
from numpy.random import Generator

# The constants of `auto`, chosen on 10,000 images each of Fashion-MNIST and MNIST.
BEARABLE_ERROR, BEARABLE_ERROR_PER_SHARE = 0.03, 0.7
EASY_SLACK = 0.3
WIDENING = 4
MAX_START = 0.3
CLASS_FLOOR = 20  # examples, or the class's proportional share if that is less; from Banking77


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
    correctness: np.ndarray,
    suspicion: np.ndarray,
    flagged: np.ndarray,
    labels: np.ndarray,
) -> np.ndarray:
    """Shed likely wrong labels, then draw from the hardest band that so few examples can bear.

    The fewer are kept, the lower the training error that they may have on average. The band slides
    from the hard end towards the middle, widening as it goes, until it meets that limit.
    """
    trusted = np.lexsort((suspicion, flagged))[: max(keep, int(np.sum(~flagged)))]
    hard_to_easy = trusted[_easy_to_hard(-hardness[trusted])]
    spare = len(trusted) - keep
    starts = np.arange(spare + 1)
    widths = keep + EASY_SLACK * min(keep, spare) + WIDENING * starts
    ends = np.minimum(len(trusted), starts + widths.astype(int))
    errors = np.concatenate([[0], np.cumsum(1 - correctness[hard_to_easy])])
    limit = BEARABLE_ERROR + BEARABLE_ERROR_PER_SHARE * keep / len(hardness)
    mean_error = (errors[ends] - errors[starts]) / (ends - starts)
    # On data that is hard throughout, no band meets the limit; stop before only the easiest remain.
    start = np.argmax((mean_error <= limit) | (starts >= MAX_START * spare))
    drawn = rng.choice(hard_to_easy[start : ends[start]], keep, replace=False)
    return _top_up_classes(drawn, hard_to_easy[start:], labels, rng)


def _top_up_classes(
    drawn: np.ndarray, eligible: np.ndarray, labels: np.ndarray, rng: Generator
) -> np.ndarray:
    """A class of easy examples still needs some. They replace those of classes with more."""
    classes = np.unique(labels, return_inverse=True)[1]
    sizes = np.bincount(classes)
    floors = np.minimum(CLASS_FLOOR, sizes * len(drawn) // len(labels))
    if (np.bincount(classes[drawn], minlength=len(sizes)) >= floors).all():
        return drawn
    # In order of preference: the drawn, the others of the band or easier, and last the hardest.
    others = rng.permutation(np.setdiff1d(eligible, drawn))
    order = np.concatenate([drawn, others, np.setdiff1d(np.arange(len(labels)), eligible)])
    place_in_class = (
        np.argsort(np.argsort(classes[order], kind="stable"))
        - (np.cumsum(sizes) - sizes)[classes[order]]
    )
    is_spare = place_in_class >= floors[classes[order]]
    return order[np.argsort(is_spare, kind="stable")[: len(drawn)]]
