"""Test accuracy after removing a block of neighbours in the ranking, against its mean count."""

from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.core.style import BLUE, ORANGE, Figure, band, level, panels
from forgetting.experiments.parts.curves import (
    ACCURACY,
    Curve,
    curve,
    over_seeds,
)
from forgetting.experiments.parts.subtitles import describe_retraining
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.aggregate import load_scores
from forgetting.steps.select import load_subset


def needs(plan: Plan) -> Needs:
    study, scores = plan.settings.study, plan.scores(plan.scoring)
    percent, runs = study.window_percent, {}
    for index in range(study.windows):
        position = index / (study.windows - 1)
        kept = plan.subsets("window", "without_window", scores, percent=percent, position=position)
        runs[str(index + 1), percent] = plan.retrained(kept)
    runs["random", percent] = plan.retrained(plan.pruned("random", percent))
    return {"runs": curve(plan, runs), "scores": scores}


def table(runs: Curve, scores: Path) -> pd.DataFrame:
    found = load_scores(scores)
    per_run = found["forgetting_count"] / len(found.per_run["forgetting_count"])
    kept = [np.isin(found.ids, load_subset(trial.subset)) for trial in runs.trials if trial.subset]
    rows = runs.per_run().rename(columns={"strategy": "window"})
    rows["mean_count"] = [per_run[~is_kept].mean() for is_kept in kept]
    rows["mean_count"] = rows.groupby("window", sort=False)["mean_count"].transform("mean")
    return over_seeds(rows, ["window", "mean_count"], runs.column)


def figure_needs(plan: Plan) -> Needs:
    return {"subtitle": describe_retraining(plan), "percent": plan.settings.study.window_percent}


def figure(table: pd.DataFrame, subtitle: str, percent: float) -> Figure:
    title = f"Removing {percent:g}% of examples that are neighbours in the ranking"
    figure, axes = panels(title, subtitle)
    windows = table[table["window"] != "random"]
    level(axes, table.iloc[-1], ORANGE, "as many at random")
    band(axes, windows["mean_count"], windows, BLUE, "a block of the ranking")
    axes.set(xlabel="Mean forgetting count per run of the removed examples", ylabel=ACCURACY)
    axes.legend()
    return figure
