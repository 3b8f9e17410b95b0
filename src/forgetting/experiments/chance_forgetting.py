"""Real forgetting, beside that of a clone with the same gradients shuffled within each tensor."""

from pathlib import Path

import pandas as pd

from forgetting.core.style import Figure, groups_of, panels
from forgetting.experiments.parts.histograms import draw_bars, histogram, stack
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.aggregate import load_scores


def needs(plan: Plan) -> Needs:
    clones = plan.runs("chance", record=True, driver="chance")
    return {"real": plan.counts, "chance": plan.scores(clones)}


def table(real: Path, chance: Path) -> pd.DataFrame:
    return stack(
        {"real": histogram(load_scores(real)), "by chance": histogram(load_scores(chance))}
    )


def figure(table: pd.DataFrame, subtitle: str) -> Figure:
    figure, axes = panels("Real forgetting, and forgetting under shuffled gradients", subtitle)
    draw_bars(axes, groups_of(table))
    return figure
