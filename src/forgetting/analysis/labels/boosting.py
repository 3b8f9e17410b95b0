"""Held-out logits for narrow tables from gradient boosting, which ignores useless columns."""

import numpy as np

from forgetting.analysis.labels.folds import FOLDS
from forgetting.analysis.scaling import Scaled

MAX_COLUMNS = 300  # wider vectors are mostly an encoder's, where trees are slow and add nothing
MAX_WORK = 1000  # columns times classes, as each class has trees of its own
SMALL_WORK = 2_000_000  # that times the rows, up to which more classes cost only seconds
MAX_FITTED = 100_000
LEAST_PROBABILITY = 1e-7
STOPPING_SHARE = 0.1


def suits_boosting(num_rows: int, num_columns: int, num_classes: int) -> bool:
    work = num_columns * num_classes
    return num_columns <= MAX_COLUMNS and (work <= MAX_WORK or work * num_rows <= SMALL_WORK)


def folds_needed(num_rows: int) -> int:
    """More of them would give no model more rows than it is fitted on anyway."""
    return next((n for n in range(2, FOLDS) if num_rows - num_rows / n >= MAX_FITTED), FOLDS)


def boosted_logits(
    vectors: Scaled, labels: np.ndarray, folds: np.ndarray, num_classes: int
) -> np.ndarray:
    """Logits per row of `vectors`, each from trees that never saw that row.

    `labels` and `folds` are of the training split, which comes first. Other rows may follow, and
    get the mean over the folds.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier  # slow, and texts do without

    logits = np.zeros((len(vectors), num_classes), np.float32)
    others, each_fold = np.arange(len(labels), len(vectors)), np.unique(folds)
    for fold in each_fold:
        rows = np.random.default_rng(0).permutation(np.flatnonzero(folds != fold))[:MAX_FITTED]
        sizes = np.bincount(labels[rows], minlength=num_classes)
        rows = rows[sizes[labels[rows]] > 1]  # stopping early needs two of a class
        present = np.sum(sizes > 1)
        if present < 2 or STOPPING_SHARE * len(rows) < present:
            return np.zeros_like(logits)  # too few examples for trees to have a say
        model = HistGradientBoostingClassifier(
            early_stopping=True, validation_fraction=STOPPING_SHARE, random_state=0
        ).fit(vectors[rows], labels[rows])
        held = np.flatnonzero(folds == fold)
        for part, weight in [(held, 1.0), (others, 1 / len(each_fold))]:
            if len(part):
                probabilities = np.zeros((len(part), num_classes))
                probabilities[:, model.classes_] = model.predict_proba(vectors[part])
                logits[part] += weight * np.log(probabilities + LEAST_PROBABILITY)
    return logits
