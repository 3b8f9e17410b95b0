"""Forgetting counts → the ranking, in the form that the authors' code and its forks read."""

import pickle
from pathlib import Path

import numpy as np

from forgetting.config.specs import Scores
from forgetting.core import store
from forgetting.core.randomness import stream
from forgetting.steps.aggregate import load_scores


def sort(spec: Scores, scores: Path) -> bytes:
    """Ties fall at random. An example that was never seen is left out, and so never removed."""
    table = load_scores(scores)
    counts = table["forgetting_count"]
    order = stream(min(spec.seeds, default=0), "subset").permutation(np.flatnonzero(counts >= 0))
    order = order[np.argsort(counts[order], kind="stable")]
    ranking = {"indices": table.ids[order], "forgetting counts": counts[order].astype(np.int64)}
    return pickle.dumps(ranking | {"format": store.FORMAT}, protocol=4)
