"""What a reviewer's decisions say of the labels that nobody has looked at.

Both steps are logistic regressions with normal priors, which start from the audit's log odds.
People may record only the errors that they came across, so only a random sample moves all examples.
"""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize
from scipy.special import expit

from forgetting.analysis.nearest import search
from forgetting.core.randomness import stream
from forgetting.core.threads import blocks

LANDMARKS = 600
MAX_REVIEWED = 5000
ROWS_AT_ONCE = 4096
JITTER = 1e-3
# The prior's deviation of a look-alike effect, in log odds, and how far it reaches, as a share of
# the usual distance between examples.
EFFECT, REACH = 3.0, 0.7
OFFSET, SLOPE = 2.0, 0.5  # the prior's deviations of a recalibration


def _squares(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return ((points**2).sum(1)[:, None] + (others**2).sum(1) - 2 * points @ others.T).clip(min=0)


def _weights(features: np.ndarray, odds: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """The likeliest, if each is standard normal beforehand."""
    features = features.astype(np.float32)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        new = odds + features @ weights.astype(np.float32)
        gradient = (expit(new) - wrong).astype(np.float32) @ features + weights
        return np.sum(np.logaddexp(0, new) - wrong * new) + weights @ weights / 2, gradient

    return minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B", tol=1e-6).x


def recalibrated(odds: np.ndarray, sample: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """Platt scaling, by whether the examples at the positions of a random `sample` are `wrong`."""
    features = np.column_stack([np.full(len(odds), OFFSET), SLOPE * odds])
    return odds + features @ _weights(features[sample], odds[sample], wrong)


def by_look_alikes(
    odds: np.ndarray,
    points: np.ndarray,
    labels: np.ndarray,
    reviewed: np.ndarray,
    wrong: np.ndarray,
) -> np.ndarray:
    """A Gaussian-process classifier, in which near examples with the same label go together."""
    rng = stream(0, "lessons")
    chosen = rng.permutation(len(reviewed))[:MAX_REVIEWED]
    reviewed, wrong = reviewed[chosen], wrong[chosen]
    landmarks = reviewed[:LANDMARKS]
    width = REACH**2 * 2 * points.var(axis=0).sum() + 1e-12

    def likeness(rows: np.ndarray) -> np.ndarray:
        near = np.exp(-_squares(points[rows], points[landmarks]) / width)
        return near * (labels[rows, None] == labels[landmarks])

    root = np.linalg.cholesky(likeness(landmarks) + JITTER * np.eye(len(landmarks)))
    local = EFFECT * solve_triangular(root, likeness(reviewed).T, lower=True).T
    by_landmark = EFFECT * solve_triangular(root.T, _weights(local, odds[reviewed], wrong))
    parts = blocks(np.arange(len(odds)), ROWS_AT_ONCE)
    return odds + np.concatenate(
        [likeness(part) @ by_landmark.astype(np.float32) for part in parts]
    )


def nearest_corrections(
    points: np.ndarray, given: np.ndarray, corrected: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """For each of the `rows`, what the nearest corrected example of its label became, or -1."""
    found = np.full(len(rows), -1)
    for label in np.unique(given[corrected != given]):
        asking, changed = (
            given[rows] == label,
            np.flatnonzero((given == label) & (corrected != label)),
        )
        found[asking] = corrected[
            changed[search(points[rows[asking]], points[changed], 1)[1][:, 0]]
        ]
    return found
