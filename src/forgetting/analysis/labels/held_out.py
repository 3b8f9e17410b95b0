"""From what models say of examples that they never saw, to one set of logits and its merit."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy.optimize import minimize_scalar

MAX_SHARPENING = 100  # where no held-out label disagrees, the best fit is infinitely sure
LEARNED = 4.0  # standard errors above chance


def label_losses(scores: np.ndarray, labels: np.ndarray) -> Callable[[float], np.ndarray]:
    """Each label's cross-entropy, as a function of a positive factor on the scores."""
    below_best = np.ascontiguousarray(scores.T)  # a sum along a row of a few classes is slow
    below_best = below_best - below_best.max(axis=0)
    own = below_best[labels, np.arange(len(labels))]
    return lambda factor: np.log(np.exp(factor * below_best).sum(axis=0)) - factor * own


def sharpening(scores: np.ndarray, labels: np.ndarray) -> float:
    """The factor that makes the best logits of these scores. A useless model gets about zero."""
    losses = label_losses(scores, labels)
    return minimize_scalar(
        lambda factor: float(losses(float(factor)).mean()),
        bounds=(0, MAX_SHARPENING),
        options={"xatol": 1e-3},
    ).x.item()


def blend(models: Iterable[np.ndarray], labels: np.ndarray) -> np.ndarray:
    """The mean of the models' scores, each as loud as its fit to the held-out labels warrants.

    `labels` are of the training split, which comes first. Other rows may follow.
    """
    return np.mean(
        [sharpening(scores[: len(labels)], labels) * scores for scores in models], axis=0
    )


def label_margins(logits: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The label's logit less the strongest other's, and that other class."""
    rows, others = np.arange(len(labels)), logits.copy()
    others[rows, labels] = -np.inf
    rival = others.argmax(axis=1)
    return logits[rows, labels] - logits[rows, rival], rival


def with_dynamics(logits: np.ndarray, labels: np.ndarray, focused: np.ndarray) -> np.ndarray:
    """Move each label's margin halfway to its focused margin in the ordinary runs, for images.

    A network learns a hard example's label sooner than a wrong one. Take the skill before this.
    """
    logits = logits.copy()
    logits[np.arange(len(labels)), labels] += (focused - label_margins(logits, labels)[0]) / 2
    return logits


def top_gaps(logits: np.ndarray) -> np.ndarray:
    """How far the first choice is ahead of the second, whatever the label."""
    second, first = np.partition(logits, -2, axis=1)[:, -2:].T
    return first - second


def in_median_gaps(logits: np.ndarray) -> np.ndarray:
    return logits / max(float(np.median(top_gaps(logits))), 1e-6)


def evidence(logits: np.ndarray, labels: np.ndarray, clusters: np.ndarray | None = None) -> float:
    """By how many standard errors examples score their own class above what shuffled ones would.

    Unlike accuracy, this sees a rare class that is told apart but never the first choice.
    Examples of one cluster may succeed or fail together, which widens the standard error.
    """
    centred = logits - logits.mean(axis=1, keepdims=True)
    centred -= centred.mean(axis=0)
    # Bounded, because a few extreme scores in a small class would pass for many.
    centred = np.tanh(centred / (centred.std(axis=0) + 1e-9))
    centred -= centred.mean(axis=0)
    shares = np.bincount(labels, minlength=logits.shape[1]) / len(labels)
    centred -= (centred @ shares.astype(centred.dtype))[:, None]
    variance = (centred**2).sum(axis=0) @ shares
    own = centred[np.arange(len(labels)), labels]
    if clusters is not None:
        variance = max(variance, np.sum(np.bincount(clusters, own - own.mean()) ** 2))
    return float(own.sum() / np.sqrt(variance + 1e-9))


def is_learned(logits: np.ndarray, labels: np.ndarray, clusters: np.ndarray | None = None) -> bool:
    return evidence(logits, labels, clusters) > LEARNED


def accuracies(predicted: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """In percent of the given labels. Guessing always answers the largest class."""
    right, sizes = predicted == labels, np.bincount(labels)
    recalls = np.bincount(labels, right)[sizes > 0] / sizes[sizes > 0]
    return {
        "accuracy": 100 * float(right.mean()),
        "balanced_accuracy": 100 * float(recalls.mean()),
        "guessing_accuracy": 100 * float(sizes.max() / len(labels)),
    }
