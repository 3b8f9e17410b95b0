"""Held-out logits for narrow tables from gradient boosting, which ignores useless columns."""

import warnings

import numpy as np

from forgetting.analysis.labels.folds import FOLDS
from forgetting.analysis.scaling import Scaled
from forgetting.core.threads import blocks, each

MAX_COLUMNS = 300  # wider vectors are mostly an encoder's, where trees are slow and add nothing
MAX_WORK = 1000  # columns times classes, as each class has trees of its own
SMALL_WORK = 2_000_000  # that times the rows, up to which more classes cost only seconds
MAX_FITTED = 100_000
ROWS_AT_ONCE = 20_000
LEAST_PROBABILITY = 1e-7
STOPPING_SHARE = 0.1
# Half as many trees as by default, in steps twice as large, find wrong labels about as well.
BOOSTING = {
    "learning_rate": 0.2,
    "max_iter": 50,
    "max_bins": 127,
    "l2_regularization": 1.0,  # without it, a wrong label among many classes can derail a step
    "early_stopping": True,
    "validation_fraction": STOPPING_SHARE,
    "n_iter_no_change": 4,
    "random_state": 0,
}


def suits_boosting(num_rows: int, num_columns: int, num_classes: int) -> bool:
    work = num_columns * num_classes
    return num_columns <= MAX_COLUMNS and (work <= MAX_WORK or work * num_rows <= SMALL_WORK)


def folds_needed(num_rows: int) -> int:
    """More of them would give no model more rows than it is fitted on anyway."""
    return next((n for n in range(2, FOLDS) if num_rows - num_rows / n >= MAX_FITTED), FOLDS)


def _fitted_rows(labels: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    rows = np.random.default_rng(0).permutation(np.flatnonzero(allowed))[:MAX_FITTED]
    return rows[np.bincount(labels[rows])[labels[rows]] > 1]  # stopping early needs two of a class


def boosted_logits(
    vectors: Scaled, labels: np.ndarray, folds: np.ndarray, num_classes: int, threads: int = 1
) -> np.ndarray:
    """Logits per row of `vectors`, each from trees that never saw that row.

    `labels` and `folds` are of the training split, which comes first. Other rows may follow, and
    get the mean over the folds.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier  # slow, and texts do without

    logits = np.zeros((len(vectors), num_classes), np.float32)
    others = np.arange(len(labels), len(vectors))
    fitted = {fold: _fitted_rows(labels, folds != fold) for fold in np.unique(folds)}
    for rows in fitted.values():
        if not 2 <= len(np.unique(labels[rows])) <= STOPPING_SHARE * len(rows):
            return logits  # too few examples for trees to have a say

    def of_others(fold: int) -> np.ndarray:
        """It fills in the fold's own rows too."""
        rows, held = fitted[fold], np.flatnonzero(folds == fold)
        model = HistGradientBoostingClassifier(**BOOSTING).fit(vectors[rows], labels[rows])
        found = np.zeros((len(held) + len(others), num_classes), np.float32)
        parts = blocks(np.concatenate([held, others]), ROWS_AT_ONCE)
        found[:, model.classes_] = np.vstack([model.predict_proba(vectors[p]) for p in parts])
        found = np.log(found + LEAST_PROBABILITY)
        logits[held] = found[: len(held)]
        return found[len(held) :]

    # scikit-learn resets the process's warning filters as it fits, which threads then get wrong.
    with warnings.catch_warnings(record=True):
        logits[others] = np.mean(each(of_others, fitted, threads), axis=0)
    return logits
