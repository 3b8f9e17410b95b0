"""Examples with flipped labels against the untouched ones, and against themselves before."""

from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.config import paths
from forgetting.core import store
from forgetting.core.style import BLUE, RED, SKY, Figure, groups_of, panels
from forgetting.experiments import flipped_labels
from forgetting.experiments.parts.histograms import draw_bars, histogram, stack
from forgetting.experiments.parts.subtitles import describe
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.aggregate import load_scores


def also() -> list[Path]:
    return [paths.table("flipped_labels")]


def needs(plan: Plan) -> Needs:
    runs = flipped_labels.runs(plan)
    return {"clean": plan.counts, "noisy": plan.scores(runs), "run": runs[0]}


def table(clean: Path, noisy: Path, run: Path) -> pd.DataFrame:
    before, after = load_scores(clean), load_scores(noisy)
    flipped = store.read_pickle(run)["flipped"]["ids"]
    groups = {
        "untouched": histogram(after, np.setdiff1d(after.ids, flipped)),
        "flipped": histogram(after, flipped),
        "before flipping": histogram(before, flipped),
    }
    return stack(groups)


def figure_needs(plan: Plan) -> Needs:
    return {"subtitle": describe(plan), "percent": plan.settings.noise.label_percent}


def figure(table: pd.DataFrame, subtitle: str, percent: float) -> Figure:
    title = f"Forgetting with {percent:g}% of labels flipped"
    figure, (left, right) = panels(title, subtitle, columns=2, sharey=True)
    groups = groups_of(table)
    draw_bars(
        left,
        {"untouched examples": groups["untouched"], "flipped examples": groups["flipped"]},
        colours=(BLUE, RED),
    )
    draw_bars(
        right,
        {"before flipping": groups["before flipping"], "the same, after": groups["flipped"]},
        colours=(SKY, RED),
    )
    right.set_ylim(min(table["percent"][table["percent"] > 0].min() / 2, 5))
    return figure
