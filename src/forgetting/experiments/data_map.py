"""Each example's mean probability for its label against how much that varies over training."""

from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.core.style import Figure, panels
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.aggregate import load_scores

MAX_POINTS = 30_000


def needs(plan: Plan) -> Needs:
    return {"scores": plan.all_scores}


def table(scores: Path) -> pd.DataFrame:
    found = load_scores(scores)
    columns = {name: found[name] for name in ("confidence", "variability", "correctness")}
    return pd.DataFrame({"id": found.ids, **columns}).dropna()


def figure(table: pd.DataFrame, subtitle: str) -> Figure:
    sampled = f" · {MAX_POINTS:,} examples at random" if len(table) > MAX_POINTS else ""
    figure, axes = panels(
        "Data map: easy at the top, ambiguous at the right, hard below", subtitle + sampled
    )
    rows = table.sample(min(len(table), MAX_POINTS), random_state=0)
    size = float(np.clip(20_000 / len(rows), 2, 25))
    points = axes.scatter(
        rows["variability"],
        rows["confidence"],
        size,
        rows["correctness"],
        vmin=0,
        vmax=1,
        linewidths=0,
    )
    axes.set(
        xlabel="Variability (standard deviation of the label's probability)",
        ylabel="Confidence (mean probability of the label)",
    )
    figure.colorbar(points, label="Share of correct presentations")
    return figure
