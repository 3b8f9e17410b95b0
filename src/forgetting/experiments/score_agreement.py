"""The rank correlation of each pair of scores, all taken from the same runs."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.analysis.correlation import spearman
from forgetting.config import catalog
from forgetting.core.style import (
    Figure,
    panels,
)
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.aggregate import load_scores


def needs(plan: Plan) -> Needs:
    signs = catalog.HARDNESS | dict.fromkeys(plan.settings.scores, 1)
    return {"scores": plan.all_scores, "signs": signs}


def table(scores: Path, signs: dict[str, int]) -> pd.DataFrame:
    """Each score is signed so that high is hard."""
    found = load_scores(scores)
    hardness = {name: sign * found[name] for name, sign in signs.items()}
    known = [name for name in hardness if np.isfinite(hardness[name]).any()]
    rows = [(a, b, spearman(hardness[a], hardness[b])) for a, b in itertools.combinations(known, 2)]
    return pd.DataFrame(rows, columns=["score_a", "score_b", "spearman"])


def figure(table: pd.DataFrame, subtitle: str) -> Figure:
    subtitle += " · each signed so that high is hard"
    figure, axes = panels("How well the scores agree", subtitle, size=(7.2, 6))
    names = list(dict.fromkeys([*table["score_a"], *table["score_b"]]))
    matrix = np.full((len(names) - 1,) * 2, np.nan)
    for a, b, value in table.itertuples(index=False):
        x, y = names.index(a), names.index(b) - 1
        matrix[y, x] = value
        axes.text(
            x,
            y,
            f"{value:.2f}",
            ha="center",
            va="center",
            color="white" if abs(value) > 0.6 else "black",
        )
    figure.colorbar(axes.imshow(matrix, "PuOr", vmin=-1, vmax=1), label="Spearman correlation")
    axes.set_xticks(range(len(matrix)), names[:-1], rotation=35, ha="right")
    axes.set_yticks(range(len(matrix)), names[1:])
    return figure
