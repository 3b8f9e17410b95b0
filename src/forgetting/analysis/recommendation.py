"""How much can be removed, by a one-sided bound over seeds and test examples.

`full` and each array of `pruned` say, as (seeds, test examples), which were classified right.
Losses are in points of accuracy.
"""

from dataclasses import dataclass

import numpy as np

from forgetting.core.randomness import stream

CONFIDENCE = 0.95


@dataclass
class Recommendation:
    percent: float  # the most that can be removed; 0 if nothing is shown to be safe
    verdict: str
    assessed_percent: float  # what the rest describes: `percent`, or else the least that was tried
    choosing_bound: float  # on the half that chose
    loss: float  # this and the rest are from the other half
    loss_bound: float
    worst_class: int
    worst_class_change: float


def class_accuracies(correct: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """In percent; NaN for a class with no examples."""
    sizes = np.bincount(labels)
    return 100 * np.bincount(labels, correct) / np.where(sizes, sizes, np.nan)


def choosing_half(labels: np.ndarray, seed: int) -> np.ndarray:
    """Half of each class."""
    order = np.lexsort((stream(seed, "halves").random(len(labels)), labels))
    return np.argsort(order) % 2 == 0


def loss_bound(full: np.ndarray, pruned: np.ndarray) -> tuple[float, float]:
    """The mean loss and its upper bound, with seeds and examples as crossed random effects."""
    from scipy.special import stdtrit  # slow to import, and only this table needs it

    arms = 100.0 * np.stack([full, pruned])
    _, seeds, examples = arms.shape
    by_seed, by_example = arms.mean(axis=2, keepdims=True), arms.mean(axis=1, keepdims=True)
    losses = (by_example[0] - by_example[1]).ravel()
    if examples < 2:
        return float(losses.mean()), 100.0
    # What single predictions vary by, whatever the seed and the example. Both margins hold it.
    residual = arms - by_seed - by_example + by_seed.mean(axis=1, keepdims=True)
    noise = (residual**2).sum() / ((seeds - 1) * (examples - 1) * seeds * examples)
    t_examples = stdtrit(examples - 1, CONFIDENCE)

    # Welch's t over seeds. A few seeds can agree by luck, but the noise is there all the same.
    spreads = by_seed.var(axis=1, ddof=1) / seeds + 1e-12
    t_seeds = stdtrit((seeds - 1) * spreads.sum() ** 2 / (spreads**2).sum(), CONFIDENCE)
    of_seeds = max(spreads.sum() * t_seeds**2, noise * t_examples**2)
    of_examples = max(0, losses.var(ddof=1) / examples - noise) * t_examples**2
    unseen = (300 / examples) ** 2  # n examples that all agree still leave room for a share of 3/n
    return float(losses.mean()), float(losses.mean() + np.sqrt(of_seeds + of_examples + unseen))


def recommend(
    full: np.ndarray,
    pruned: dict[float, np.ndarray],
    labels: np.ndarray,
    choosing: np.ndarray,
    tolerance: float,
) -> Recommendation:
    """Go up through the percentages and stop at the first that fails.

    Testing in a fixed order keeps the chance of passing an unsafe one at that of a single test.
    """
    bounds = {p: loss_bound(full[:, choosing], pruned[p][:, choosing]) for p in sorted(pruned)}
    safe = 0.0
    for percent, (_, bound) in bounds.items():
        if bound > tolerance:
            break
        safe = percent
    assessed, other = safe or min(pruned), ~choosing if (~choosing).any() else choosing
    before, after = full[:, other], pruned[assessed][:, other]
    changes = class_accuracies(after.mean(axis=0) - before.mean(axis=0), labels[other])
    loss, bound = bounds[assessed]
    verdict = (
        "safe"
        if safe
        else "loses too much"
        if loss - (bound - loss) > tolerance
        else "too little evidence"
    )
    worst = int(np.nanargmin(changes))
    return Recommendation(
        safe, verdict, assessed, bound, *loss_bound(before, after), worst, changes[worst]
    )
