"""Distributions of forgetting events."""

import pandas as pd
from matplotlib.figure import Figure

from forgetting.figures.style import (
    BLACK,
    BLUE,
    GREEN,
    ORANGE,
    RED,
    SKY,
    describe,
    distributions,
    groups_of,
    panels,
)
from forgetting.plan import Plan


def forgetting_histogram(table: pd.DataFrame, plan: Plan) -> Figure:
    share = table["unforgettable_percent"].iloc[0]
    figure, axes = panels(
        f"{share:.1f}% of examples are unforgettable in every run", describe(plan)
    )
    distributions(axes, {"all": table})
    return figure


def first_learning(table: pd.DataFrame, plan: Plan) -> Figure:
    figure, axes = panels("When examples are first learned", describe(plan))
    distributions(axes, groups_of(table), "first_learned")
    row = table.iloc[0]
    axes.set_xlabel(
        "Epoch of the first correct presentation\n"
        f"Spearman correlation of the count with this: {row['spearman_first_learned']:.2f}; "
        f"with the misclassification margin: {row['spearman_margin']:.2f}",
        fontsize=9,
    )
    return figure


def chance_forgetting(table: pd.DataFrame, plan: Plan) -> Figure:
    figure, axes = panels(
        "Real forgetting, and forgetting under shuffled gradients", describe(plan)
    )
    distributions(axes, groups_of(table))
    return figure


def noisy_labels(table: pd.DataFrame, plan: Plan) -> Figure:
    title = f"Forgetting with {plan.settings.noise.label_percent:g}% of labels flipped"
    figure, (left, right) = panels(title, describe(plan), columns=2, sharey=True)
    groups = groups_of(table)
    distributions(
        left,
        {"untouched examples": groups["untouched"], "flipped examples": groups["flipped"]},
        colours=(BLUE, RED),
    )
    distributions(
        right,
        {"before flipping": groups["before flipping"], "the same, after": groups["flipped"]},
        colours=(SKY, RED),
    )
    right.set_ylim(min(table["percent"][table["percent"] > 0].min() / 2, 5))
    return figure


def noisy_pixels(table: pd.DataFrame, plan: Plan) -> Figure:
    title = f"Forgetting with Gaussian noise on {plan.settings.noise.pixel_percent:g}% of examples"
    figure, axes = panels(title, f"{describe(plan)} · σ in standard deviations of the data")
    groups = {f"σ = {sigma:g}": rows for sigma, rows in groups_of(table, "sigma").items()}
    distributions(axes, groups, colours=(BLACK, BLUE, GREEN, ORANGE, RED, SKY) * len(groups))
    return figure
