"""The ranking, in the form that the authors' code and its forks read."""

import pickle

import numpy as np

from forgetting import store
from forgetting.randomness import stream
from forgetting.scoring import load_scores
from forgetting.specs import Scores


def sorted_pickle(scores: Scores) -> bytes:
    """Ties fall at random. An example that was never seen is left out, and so never removed."""
    table = load_scores(scores)
    counts = table["forgetting_count"]
    order = stream(getattr(scores.runs[0], "seed", 0), "subset").permutation(
        np.flatnonzero(counts >= 0)
    )
    order = order[np.argsort(counts[order], kind="stable")]
    ranking = {"indices": table.ids[order], "forgetting counts": counts[order].astype(np.int64)}
    return pickle.dumps(ranking | {"format": store.FORMAT}, protocol=4)
