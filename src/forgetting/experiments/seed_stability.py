"""The correlation of forgetting counts between single seeds, and between separate groups."""

from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.analysis.correlation import pearson
from forgetting.core.errors import NotApplicable
from forgetting.core.randomness import stream
from forgetting.core.style import BLUE, GREY, Figure, panels
from forgetting.experiments.parts.subtitles import describe
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.aggregate import load_scores

MAX_PAIRS = 45  # per size of group: all pairs of the paper's ten seeds


def _seeds(plan: Plan) -> list[int]:
    wanted = plan.settings.study.stability_runs or 2 * len(plan.seeds)
    further = range(max(plan.seeds) + 1, max(plan.seeds) + wanted)
    return [*plan.seeds, *further][:wanted]


def needs(plan: Plan) -> Needs:
    if not plan.settings.runs:
        runs = plan.runs("scoring", seeds=_seeds(plan), record=True)
        return {"scores": plan.scores(runs), "seeds": _seeds(plan)}
    if len(plan.observed) < 2:
        raise NotApplicable("it needs at least two `runs`")
    return {"scores": plan.counts, "seeds": []}


def _pairs_of_groups(runs: int, size: int) -> list[tuple[tuple[int, ...], ...]]:
    rng = stream(0, "groups", size)
    draws = (rng.permutation(runs)[: 2 * size].reshape(2, size) for _ in range(20 * MAX_PAIRS))
    distinct = dict.fromkeys(tuple(sorted(map(tuple, np.sort(draw).tolist()))) for draw in draws)
    return sorted(list(distinct)[:MAX_PAIRS])


def table(scores: Path, seeds: list[int]) -> pd.DataFrame:
    counts = load_scores(scores).per_run["forgetting_count"]
    names, rows = seeds or range(1, len(counts) + 1), []
    for size in range(1, len(counts) // 2 + 1):
        for groups in _pairs_of_groups(len(counts), size):
            members = [" ".join(str(names[run]) for run in group) for group in groups]
            sums = [counts[list(group)].sum(axis=0) for group in groups]
            rows.append((size, *members, pearson(*sums)))
    return pd.DataFrame(rows, columns=["group_size", "seeds_a", "seeds_b", "pearson"])


def figure_needs(plan: Plan) -> Needs:
    return {"subtitle": describe(plan, seeds=len(_seeds(plan)))}


def figure(table: pd.DataFrame, subtitle: str) -> Figure:
    figure, axes = panels("How well the counts of different seeds agree", subtitle)
    means = table.groupby("group_size")["pearson"].mean()
    axes.plot(
        table["group_size"],
        table["pearson"],
        "_",
        color=GREY,
        markersize=14,
        label="a pair of groups",
    )
    axes.plot(means, "o-", color=BLUE, label="mean")
    for size, mean in means.dropna().items():
        axes.annotate(
            f"{mean:.3f}", (size, mean), (10, -10), textcoords="offset points", color=BLUE
        )
    axes.set(
        xlabel="Seeds in each of two separate groups",
        ylabel="Pearson correlation of summed counts",
        xticks=means.index,
        xlim=(0.6, len(means) + 0.5),
    )
    axes.legend(loc="lower right")
    return figure
