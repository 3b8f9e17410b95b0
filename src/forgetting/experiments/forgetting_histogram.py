"""Forgetting events per example and run, on a log scale.

Examples that a run never learned stand apart.
"""

from pathlib import Path

import pandas as pd

from forgetting.core.style import Figure, panels
from forgetting.experiments.parts.histograms import draw_bars, histogram, unforgettable_percent
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.aggregate import load_scores


def needs(plan: Plan) -> Needs:
    return {"scores": plan.counts}


def table(scores: Path) -> pd.DataFrame:
    found = load_scores(scores)
    return histogram(found).assign(unforgettable_percent=unforgettable_percent(found))


def figure(table: pd.DataFrame, subtitle: str) -> Figure:
    share = table["unforgettable_percent"].iloc[0]
    figure, axes = panels(f"{share:.1f}% of examples are unforgettable in every run", subtitle)
    draw_bars(axes, {"all": table})
    return figure
