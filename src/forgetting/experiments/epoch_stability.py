"""The ranking from the first epochs alone against the ranking from all of them."""

from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.analysis.correlation import spearman
from forgetting.analysis.history import blocks
from forgetting.analysis.statistics import forgetting_count
from forgetting.core.style import Figure, panels
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.aggregate import histories

MAX_POINTS = 40


def needs(plan: Plan) -> Needs:
    return {"runs": plan.observed, "are_ours": not plan.settings.runs}


def table(runs: list[Path], are_ours: bool) -> pd.DataFrame:
    totals, epochs = None, np.zeros(0, int)
    for run in histories(runs, are_ours):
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


def figure(table: pd.DataFrame, subtitle: str) -> Figure:
    figure, axes = panels("How soon the ranking settles", subtitle)
    axes.plot(table["epochs"], table["spearman"], "o-", markersize=4)
    axes.set(xlabel="Epochs counted", ylabel="Spearman correlation with the final counts")
    axes.locator_params(axis="x", integer=True)
    axes.grid(axis="y", alpha=0.3)
    return figure
