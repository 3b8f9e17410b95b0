"""Figures that show single examples."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from forgetting.data.dataset import load_inputs
from forgetting.data.images import viewable
from forgetting.figures.style import describe, groups_of, panels
from forgetting.plan import Plan

MAX_CLASSES = 20
MAX_POINTS = 30_000


def example_gallery(table: pd.DataFrame, plan: Plan) -> Figure:
    classes, size = table["label"].unique(), plan.settings.study.gallery_size
    shown, inputs = classes[:MAX_CLASSES], load_inputs(plan.data)
    subtitle = describe(plan) + (
        f" · the first {len(shown)} classes" if len(shown) < len(classes) else ""
    )
    figure, both = panels(
        "Unforgettable and most forgotten examples",
        f"{subtitle} · numbers are forgetting counts",
        columns=2,
        size=(max(7.2, 1.3 + 1.3 * size), 1.1 + 0.65 * len(shown)),
        sharey=True,
    )
    for axes, (group, rows) in zip(both, groups_of(table).items(), strict=True):
        for y, label in enumerate(shown):
            examples = rows[rows["label"] == label]
            for x, (index, count) in enumerate(
                zip(examples["id"], examples["forgetting_count"], strict=True)
            ):
                axes.imshow(viewable(inputs[index]), extent=(x, x + 0.95, y + 0.95, y))
                box = {"facecolor": "white", "linewidth": 0, "pad": 1}
                axes.text(x + 0.04, y + 0.04, str(count), fontsize=7, va="top", bbox=box)
        axes.set(
            title=group.capitalize(),
            xlim=(0, size),
            ylim=(len(shown), 0),
            xticks=[],
            frame_on=False,
        )
        axes.set_yticks(np.arange(len(shown)) + 0.5, [label[:20] for label in shown])
        axes.tick_params(length=0)
    return figure


def data_map(table: pd.DataFrame, plan: Plan) -> Figure:
    sampled = f" · {MAX_POINTS:,} examples at random" if len(table) > MAX_POINTS else ""
    figure, axes = panels(
        "Data map: easy at the top, ambiguous at the right, hard below", describe(plan) + sampled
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
