"""A model of label noise, which turns logits into the probability that each label is wrong.

The true class follows the softmax of the logits. Labels depart from it in two ways. A slip is a
class drawn at random. A confusion of look-alikes makes the labels follow the logits more loosely
than the truth does, that is, at a higher temperature.

The labels give the slip rate and their own temperature. They cannot give the true one, as a loose
annotator and a weak model leave the same labels. That comes from the logits alone.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, softmax

from forgetting.analysis.labels.held_out import label_losses, top_gaps
from forgetting.analysis.nearest import means
from forgetting.core.randomness import stream

# These two were fitted on the development sets; benchmarks/label_audit.py has their ablations.
SPREAD_PER_TEMPERATURE = 2.0
ASSUMED_LOOSENING = 0.3  # at most, where the logits cannot show how loose the labels are

MAX_FITTED = 2_000_000  # logits
COLDEST, HOTTEST = 0.04, 20.0  # the range of the search, in median gaps
ANCHORS = 0.25  # the share of examples that count as the surest
CLOUD_ROWS = 5000


class Noise(NamedTuple):
    slip_rate: float
    temperature: float  # of the labels that are no slips
    looseness: float = 1.0  # that over the true class's temperature; at 1, nothing is confused
    mistaken: float = 1.0  # the share of this noise that is wrong labels, and not chance


def _most_slips(logits: np.ndarray, labels: np.ndarray) -> float:
    """Slips strike the surest examples too, so those bound the rate however badly the rest fit."""
    gaps = top_gaps(logits)
    surest = gaps >= np.quantile(gaps, 1 - ANCHORS)
    differing = np.sum(logits[surest].argmax(axis=1) != labels[surest]) + 1
    share = (differing + 2 * np.sqrt(differing)) / surest.sum()
    return float(min(share / (1 - 1 / logits.shape[1]), 0.95))


def fit_labels(logits: np.ndarray, labels: np.ndarray) -> Noise:
    """The likeliest slip rate and temperature. The logits' median gap should be 1."""
    losses, num_classes = label_losses(logits.astype(float), labels), logits.shape[1]

    def loss(point: np.ndarray) -> float:
        rate, chances = expit(point[0]), np.exp(-losses(np.exp(-point[1])))
        # One slip is assumed beforehand, so that no label counts as certainly right.
        return -np.log((1 - rate) * chances + rate / num_classes).sum() - np.log(rate)

    bounds = [(-15, logit(_most_slips(logits, labels))), np.log([COLDEST, HOTTEST])]
    best = minimize(loss, [-3, -1], method="L-BFGS-B", bounds=bounds).x
    return Noise(float(expit(best[0])), float(np.exp(best[1])))


def temperature_from_gaps(gaps: np.ndarray, labels: np.ndarray, num_classes: int) -> float:
    """A model errs little if its first choice is about equally far ahead on every example.

    The largest of K normal errors grows as the root of log K, so that is allowed for. Each class
    counts the same, or a large and easy one would hide how poorly a rare one is known.
    """
    variance = np.cov(gaps, aweights=1 / np.bincount(labels)[labels], bias=True)
    spread = float(np.sqrt(variance / np.log(num_classes)))
    return max(COLDEST, spread / SPREAD_PER_TEMPERATURE)


def _separation(logits: np.ndarray) -> float:
    """How far the first choice stands out, in deviations among examples with the same choice."""
    centred = logits - logits.mean(axis=1, keepdims=True)
    chosen = np.unique(logits.argmax(axis=1), return_inverse=True)[1]
    residuals = centred - means(centred, chosen)[chosen]
    return float(centred.max(axis=1).mean() / (residuals.std() + 1e-9))


def _clustering(logits: np.ndarray) -> float:
    """From 0, where the logits are one normal cloud cut into classes, to 1, where they cluster."""
    centred, num_classes = logits - logits.mean(axis=1, keepdims=True), logits.shape[1]
    deviations = centred.std(axis=0) * np.sqrt(num_classes / (num_classes - 1))
    shape = min(CLOUD_ROWS, MAX_FITTED // num_classes), num_classes
    cloud = stream(0, "cloud").normal(centred.mean(axis=0), deviations, shape)
    return float(np.sqrt(max(0, 1 - (_separation(cloud) / (_separation(logits) + 1e-9)) ** 2)))


def fit(logits: np.ndarray, labels: np.ndarray, is_outcome: bool) -> Noise:
    """The gaps tell the true temperature only as far as the logits form clusters."""
    rows = stream(0, "noise").permutation(len(labels))[: MAX_FITTED // logits.shape[1]]
    logits, labels = logits[rows], labels[rows]
    noise, clustering = fit_labels(logits, labels), _clustering(logits)
    if is_outcome:  # chance makes such labels loose, and in one cloud it looks like slips too
        return noise._replace(mistaken=clustering)
    if noise.temperature > HOTTEST / 2:  # the logits say next to nothing, so neither do their gaps
        return noise
    ratio = noise.temperature / temperature_from_gaps(top_gaps(logits), labels, logits.shape[1])
    in_one_cloud = 1 + ASSUMED_LOOSENING * (1 - 1 / ratio)
    return noise._replace(looseness=max(1, ratio * clustering, in_one_cloud))


def wrong_probability(logits: np.ndarray, labels: np.ndarray, noise: Noise) -> np.ndarray:
    calibrated = logits / noise.temperature
    # Only the evidence is sharpened. Sharpening the priors too would condemn every rare class.
    priors = np.log(softmax(calibrated, axis=1).mean(axis=0) + 1e-9)
    sharpened = noise.looseness * (calibrated - priors) + priors
    given, true = (
        np.exp(-label_losses(z, labels)(1).astype(float)) for z in (calibrated, sharpened)
    )
    # The closer the two temperatures, the more often the label and the truth are the same draw.
    together = 1 / noise.looseness**2
    both = together * np.minimum(given, true) + (1 - together) * given * true
    kept, slipped = 1 - noise.slip_rate, noise.slip_rate / logits.shape[1]
    right = (kept * both + slipped * true) / (kept * given + slipped)
    return noise.mistaken * (1 - right).clip(0, 1)
