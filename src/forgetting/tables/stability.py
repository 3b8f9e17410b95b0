"""How far rankings agree: between seeds, over epochs, and between scores."""

import itertools

import numpy as np
import pandas as pd

from forgetting import catalog
from forgetting.analysis.correlation import pearson, spearman
from forgetting.analysis.history import blocks
from forgetting.analysis.statistics import forgetting_count
from forgetting.plan import Plan
from forgetting.randomness import stream
from forgetting.scoring import histories, load_scores
from forgetting.specs import Recordings, Run, Scores

MAX_PAIRS = 45  # per size of group: all pairs of the paper's ten seeds
MAX_POINTS = 40


def _pairs_of_groups(runs: int, size: int) -> list[tuple[tuple[int, ...], ...]]:
    rng = stream(0, "groups", size)
    draws = (rng.permutation(runs)[: 2 * size].reshape(2, size) for _ in range(20 * MAX_PAIRS))
    distinct = dict.fromkeys(tuple(sorted(map(tuple, np.sort(draw).tolist()))) for draw in draws)
    return sorted(list(distinct)[:MAX_PAIRS])


def seed_stability(plan: Plan, scores: Scores) -> pd.DataFrame:
    counts = load_scores(scores).per_run["forgetting_count"]
    names = [run.seed for run in scores.runs if isinstance(run, Run)] or range(1, len(counts) + 1)
    rows = []
    for size in range(1, len(counts) // 2 + 1):
        for groups in _pairs_of_groups(len(counts), size):
            seeds = [" ".join(str(names[run]) for run in group) for group in groups]
            rows.append(
                (size, *seeds, pearson(*(counts[list(group)].sum(axis=0) for group in groups)))
            )
    return pd.DataFrame(rows, columns=["group_size", "seeds_a", "seeds_b", "pearson"])


def epoch_stability(plan: Plan, runs: tuple[Run, ...] | tuple[Recordings]) -> pd.DataFrame:
    totals, epochs = None, np.zeros(0, int)
    for run in histories(runs):
        if totals is None:
            longest = int(np.median(run["presentations"][run["presentations"] > 0]))
            epochs = np.unique(np.linspace(1, longest, MAX_POINTS).round().astype(int))
            totals = np.zeros((len(epochs) + 1, len(run["ids"])), np.int32)
        for positions, block in blocks(run, ["correct"]):
            totals[:, positions] += [
                forgetting_count(block["correct"][:k]) for k in [*epochs, None]
            ]
        seen = run["presentations"] > 0
        del run
    assert totals is not None
    *early, final = totals[:, seen]
    return pd.DataFrame(
        {"epochs": epochs, "spearman": [spearman(counts, final) for counts in early]}
    )


def score_agreement(plan: Plan, scores: Scores) -> pd.DataFrame:
    """Each score is signed so that high is hard."""
    table, signs = load_scores(scores), catalog.HARDNESS | dict.fromkeys(plan.settings.scores, 1)
    hardness = {name: sign * table[name] for name, sign in signs.items()}
    known = [name for name in hardness if np.isfinite(hardness[name]).any()]
    rows = [(a, b, spearman(hardness[a], hardness[b])) for a, b in itertools.combinations(known, 2)]
    return pd.DataFrame(rows, columns=["score_a", "score_b", "spearman"])
