"""Figures of how far rankings agree."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from forgetting.figures.style import BLUE, GREY, describe, panels
from forgetting.plan import Plan


def seed_stability(table: pd.DataFrame, plan: Plan) -> Figure:
    seeds = plan.settings.study.stability_runs or 2 * len(plan.seeds)
    figure, axes = panels(
        "How well the counts of different seeds agree", describe(plan, seeds=seeds)
    )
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


def epoch_stability(table: pd.DataFrame, plan: Plan) -> Figure:
    figure, axes = panels("How soon the ranking settles", describe(plan))
    axes.plot(table["epochs"], table["spearman"], "o-", markersize=4)
    axes.set(xlabel="Epochs counted", ylabel="Spearman correlation with the final counts")
    axes.locator_params(axis="x", integer=True)
    axes.grid(axis="y", alpha=0.3)
    return figure


def score_agreement(table: pd.DataFrame, plan: Plan) -> Figure:
    subtitle = f"{describe(plan)} · each signed so that high is hard"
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
