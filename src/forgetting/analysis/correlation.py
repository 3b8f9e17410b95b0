"""Correlations over the examples that have both values; NaN where one side is constant."""

import numpy as np


def ranks(values: np.ndarray) -> np.ndarray:
    """Ties share their mean rank. SciPy has this, but importing it takes longer than the table."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[inverse]


def pearson(a: np.ndarray, b: np.ndarray) -> float:
    both = np.isfinite(a) & np.isfinite(b)
    if both.sum() < 2 or not np.ptp(a[both]) or not np.ptp(b[both]):
        return np.nan
    return float(np.corrcoef(a[both], b[both])[0, 1])


def spearman(a: np.ndarray, b: np.ndarray) -> float:
    both = np.isfinite(a) & np.isfinite(b)
    return pearson(ranks(a[both]), ranks(b[both]))
