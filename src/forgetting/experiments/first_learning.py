"""The epoch at which unforgettable and forgettable examples are first classified right."""

from pathlib import Path

import pandas as pd

from forgetting.analysis.correlation import spearman
from forgetting.core.style import Figure, groups_of, panels
from forgetting.experiments.parts.histograms import distribution, draw_bars, stack
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.aggregate import load_scores


def needs(plan: Plan) -> Needs:
    return {"scores": plan.all_scores}


def table(scores: Path) -> pd.DataFrame:
    found = load_scores(scores)
    counts = found["forgetting_count"]
    first, never = found.per_run["first_learned"], found.per_run["never_learned"] == 1
    groups = {
        name: distribution(first[:, chosen], never[:, chosen], "first_learned", start=1)
        for name, chosen in [("unforgettable", counts == 0), ("forgettable", counts > 0)]
    }
    return stack(groups).assign(
        spearman_first_learned=spearman(counts, found["first_learned"]),
        spearman_margin=spearman(counts, found["misclassification_margin"]),
    )


def figure(table: pd.DataFrame, subtitle: str) -> Figure:
    figure, axes = panels("When examples are first learned", subtitle)
    draw_bars(axes, groups_of(table), "first_learned")
    row = table.iloc[0]
    axes.set_xlabel(
        "Epoch of the first correct presentation\n"
        f"Spearman correlation of the count with this: {row['spearman_first_learned']:.2f}; "
        f"with the misclassification margin: {row['spearman_margin']:.2f}",
        fontsize=9,
    )
    return figure
