"""Figures of accuracy after training on subsets."""

from dataclasses import replace

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from forgetting.experiments import transfer_recipes
from forgetting.figures import style
from forgetting.figures.style import (
    BLACK,
    BLUE,
    GREY,
    ORANGE,
    band,
    describe,
    describe_retraining,
    groups_of,
    level,
    panels,
)
from forgetting.plan import Plan

ACCURACY = "Test accuracy (%); bands span the seeds"
REMOVED = "Training examples removed (%)"
CLIFF = 10  # points below full data, past which a second panel shows the top of the curve


def _curves(
    axes: Axes, table: pd.DataFrame, looks: dict[str, tuple[str, str]] | None = None
) -> None:
    strategies = groups_of(table, "strategy")
    full, colours = strategies.pop("none"), style.strategy_colours(strategies)
    level(axes, full.iloc[0], BLACK, "none removed")
    for name, rows in strategies.items():
        rows = pd.concat([full, rows])
        band(axes, rows["percent"], rows, *(looks or {}).get(name, (colours[name], name)))
    if "unforgettable_percent" in table:
        share = table["unforgettable_percent"].iloc[0]
        axes.axvline(share, color=GREY, linestyle=":", label=f"unforgettable ({share:.1f}%)")
    axes.set(xlabel=REMOVED, ylabel=ACCURACY)
    axes.grid(axis="y", alpha=0.25)


def removal_curve(table: pd.DataFrame, plan: Plan) -> Figure:
    full = table["accuracy"].iloc[0]
    has_cliff = table["accuracy"].min() < full - CLIFF
    title = "Accuracy after removing examples, by what goes first"
    figure, grid = panels(title, describe_retraining(plan), columns=1 + has_cliff, squeeze=False)
    for axes in grid[0]:
        _curves(axes, table)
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


def removal_window(table: pd.DataFrame, plan: Plan) -> Figure:
    title = (
        f"Removing {plan.settings.study.window_percent:g}% of examples that are neighbours in the "
        "ranking"
    )
    figure, axes = panels(title, describe_retraining(plan))
    windows = table[table["window"] != "random"]
    level(axes, table.iloc[-1], ORANGE, "as many at random")
    band(axes, windows["mean_count"], windows, BLUE, "a block of the ranking")
    axes.set(xlabel="Mean forgetting count per run of the removed examples", ylabel=ACCURACY)
    axes.legend()
    return figure


def continual_learning(table: pd.DataFrame, plan: Plan) -> Figure:
    recipe = replace(plan.recipe, epochs=int(table["epoch"].max()))
    subtitle = f"{describe(plan, recipe)} · the strip shows the partition being trained on"
    figure, grid = panels(
        "Two partitions trained in turn", subtitle, columns=3, sharey=True, size=(12, 4.6)
    )
    colours = {
        "random A": style.PINK,
        "random B": style.GREEN,
        "never forgotten": BLUE,
        "ever forgotten": style.RED,
    }
    for axes, (first, rows) in zip(grid, groups_of(table, "first").items(), strict=True):
        for partition, line in groups_of(rows, "partition").items():
            band(axes, line["epoch"], line, colours[partition], partition, marker="")
        axes.bar(line["epoch"] - 0.5, 3, 1, 103, color=line["trained_on"].map(colours))
        axes.set(title=f"{first[0].upper() + first[1:]} first", xlabel="Epoch", ylim=(0, 106))
        axes.legend(loc="lower right")
    grid[0].set_ylabel("Accuracy on the partition (%)")
    return figure


def architecture_transfer(table: pd.DataFrame, plan: Plan) -> Figure:
    small, large, retraining = transfer_recipes(plan)
    title = f"Pruning for {large.model} with the ranking of {small.model}"
    figure, (left, right) = panels(title, describe_retraining(plan, retraining), columns=2)
    parts = groups_of(table, "part")
    overlap = parts["overlap"]
    left.plot(
        overlap["percent"],
        overlap["shared_percent"],
        "o-",
        markersize=4,
        color=BLACK,
        label="the two rankings",
    )
    left.plot([0, 100], [0, 100], "--", color=ORANGE, label="by chance")
    left.set(
        title=f"Spearman correlation of the counts: {table['spearman'].iloc[0]:.2f}",
        xlabel=REMOVED,
        ylabel="Removed by both rankings (% of removed)",
    )
    looks = {
        "small": (style.SKY, f"least forgotten by {small.model}"),
        "large": (BLUE, f"least forgotten by {large.model}"),
    }
    _curves(right, parts["pruning"], looks | {"random": (ORANGE, "random")})
    left.legend()
    right.legend()
    return figure


def dataset_comparison(table: pd.DataFrame, plan: Plan) -> Figure:
    datasets = groups_of(table, "dataset")
    figure, grid = panels(
        "Forgetting and removal, by dataset",
        "each with its own recipe",
        len(datasets),
        2,
        squeeze=False,
    )
    for (top, bottom), (name, rows) in zip(grid.T, datasets.items(), strict=True):
        own, parts = (
            plan.other(name) if plan.settings.study.datasets else plan,
            groups_of(rows, "part"),
        )
        style.distributions(top, {name: parts["histogram"]})
        _curves(bottom, parts["removal"])
        top.set_title(describe(own), fontsize=9)
        bottom.set_title(describe_retraining(own).partition(" · ")[2], fontsize=9)
        bottom.legend(loc="lower left")
    return figure
