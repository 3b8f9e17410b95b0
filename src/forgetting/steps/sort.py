"""Forgetting counts → the ranking, in the form that the authors' code and its forks read."""

import pickle

import numpy as np

from forgetting.config.specs import Scores
from forgetting.core import store
from forgetting.core.randomness import stream
from forgetting.steps.aggregate import load_scores
from forgetting.steps.call import Call


def sort(call: Call[Scores]) -> bytes:
    """Ties fall at random. An example that was never seen is left out, and so never removed."""
    assert call.inputs.scores
    table = load_scores(call.inputs.scores)
    counts = table["forgetting_count"]
    order = stream(min(call.spec.seeds, default=0), "subset").permutation(
        np.flatnonzero(counts >= 0)
    )
    order = order[np.argsort(counts[order], kind="stable")]
    ranking = {"indices": table.ids[order], "forgetting counts": counts[order].astype(np.int64)}
    return pickle.dumps(ranking | {"format": store.FORMAT}, protocol=4)
