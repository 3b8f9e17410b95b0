"""Test accuracy after retraining from scratch with a share of the examples removed.

Bands span the seeds; the dotted line is the share that was never forgotten.
"""

from pathlib import Path

import pandas as pd

from forgetting.config import paths
from forgetting.core.style import (
    Figure,
    panels,
)
from forgetting.experiments.parts.curves import (
    Curve,
    curve,
    draw_curves,
)
from forgetting.experiments.parts.histograms import unforgettable_percent
from forgetting.experiments.parts.subtitles import describe_retraining
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.aggregate import load_scores

CLIFF = 10  # points below full data, past which a second panel shows the top of the curve


def also() -> list[Path]:
    return [paths.table("removal_runs"), paths.ranking()]


def needs(plan: Plan) -> Needs:
    return {"runs": curve(plan, plan.removal), "scores": plan.scores(plan.scoring)}


def table(runs: Curve, scores: Path) -> pd.DataFrame:
    return runs.summary().assign(unforgettable_percent=unforgettable_percent(load_scores(scores)))


def figure_needs(plan: Plan) -> Needs:
    return {"subtitle": describe_retraining(plan)}


def figure(table: pd.DataFrame, subtitle: str) -> Figure:
    full = table["accuracy"].iloc[0]
    has_cliff = table["accuracy"].min() < full - CLIFF
    title = "Accuracy after removing examples, by what goes first"
    figure, grid = panels(title, subtitle, columns=1 + has_cliff, squeeze=False)
    for axes in grid[0]:
        draw_curves(axes, table)
    grid[0, 0].legend()
    if has_cliff:
        top = table[table["accuracy"] >= full - CLIFF]
        margin = 0.08 * (top["high"].max() - top["low"].min()) + 0.05
        grid[0, 1].set(
            title="The same, near full accuracy",
            ylabel="",
            ylim=(top["low"].min() - margin, top["high"].max() + margin),
        )
    return figure
