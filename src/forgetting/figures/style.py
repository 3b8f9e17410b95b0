"""The look that all figures share."""

import io
import itertools
import warnings
from collections.abc import Iterable
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from forgetting.plan import Plan
from forgetting.recipes import Recipe

# Okabe and Ito's colour-blind-safe palette.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PINK, SKY, GREY, BLACK = "#CC79A7", "#56B4E9", "#777777", "#222222"
PALETTE = (BLUE, ORANGE, GREEN, RED, PINK, SKY, GREY, BLACK)
_STRATEGY_COLOURS = {
    "none": BLACK,
    "least_forgotten": BLUE,
    "random": ORANGE,
    "auto": GREEN,
    "most_forgotten": RED,
    "ccs": PINK,
    "dual": SKY,
}
_FURTHER_COLOURS = ("#332288", "#882255", "#999933", "#44AA99", "#AA4499")  # Tol's

matplotlib.rcParams.update(
    {
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": cycler(color=PALETTE),
        "axes.titlesize": 10,
        "legend.frameon": False,
        "legend.fontsize": 9,
        "text.parse_math": False,  # users' class names may hold $
    }
)


def strategy_colours(names: Iterable[str]) -> dict[str, str]:
    further = sorted(set(names) - set(_STRATEGY_COLOURS))
    return _STRATEGY_COLOURS | dict(zip(further, itertools.cycle(_FURTHER_COLOURS)))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe(plan: Plan, recipe: Recipe | None = None, seeds: int = 0) -> str:
    if plan.settings.runs:
        return f"recorded runs, from {plural(len(plan.observed[0].outputs), 'file')}"
    recipe = recipe or plan.recipe
    model = (
        f"{recipe.model} on {plan.vectors.weights.encoder.rpartition('/')[2]}"
        if plan.vectors
        else recipe.model
    )
    name = "permuted_mnist" if plan.settings.dataset == "permuted_mnist" else plan.data.name
    return (
        f"{name} · {model} · {plural(recipe.epochs, 'epoch')} · "
        f"{plural(seeds or len(plan.seeds), 'seed')}"
    )


def describe_retraining(plan: Plan, recipe: Recipe | None = None) -> str:
    removal = plan.settings.removal
    return (
        f"{describe(plan, recipe or plan.retraining_recipe)} · equal {removal.budget} · "
        f"{removal.metric} epoch"
    )


def panels(
    title: str, subtitle: str, columns: int = 1, rows: int = 1, **options: Any
) -> tuple[Figure, Any]:
    size = options.pop("size", (7.2 if columns == 1 else 4.8 * columns, 0.8 + 3.8 * rows))
    figure = Figure(figsize=size, layout="constrained")
    line = 0.25 / size[1]
    figure.get_layout_engine().set(rect=(0, 0, 1, 1 - 2.4 * line))  # type: ignore[union-attr, call-arg]
    figure.text(0.012, 1 - 1.1 * line, title, fontsize=13, fontweight="bold")
    figure.text(0.012, 1 - 2.0 * line, subtitle, fontsize=9, color=GREY)
    return figure, figure.subplots(rows, columns, **options)


def band(
    axes: Axes, x: Any, rows: pd.DataFrame, colour: str, label: str, marker: str = "o"
) -> None:
    """The mean over seeds, and their range."""
    axes.plot(x, rows["accuracy"], color=colour, label=label, marker=marker, markersize=4)
    axes.fill_between(x, rows["low"], rows["high"], color=colour, alpha=0.18, linewidth=0)


def level(axes: Axes, row: pd.Series, colour: str, label: str) -> None:
    axes.axhline(row["accuracy"], color=colour, linestyle="--", linewidth=1, label=label)
    axes.axhspan(row["low"], row["high"], color=colour, alpha=0.1, linewidth=0)


def distributions(
    axes: Axes,
    groups: dict[str, pd.DataFrame],
    column: str = "events",
    colours: Iterable[str] = PALETTE,
) -> None:
    """Bars on a log scale, which keeps the tail readable, with the never learned set apart."""
    # Each group's last row is the never learned.
    values = [rows[column].iloc[:-1].astype(float).astype(int) for rows in groups.values()]
    first, last = min(v.min() for v in values), max(v.max() for v in values)
    span = last - first + 1
    unit = max(1, span / 14)  # the width of the never learned's slot
    never = last + 0.5 + 1.6 * unit
    for index, (name, rows, x, colour) in enumerate(
        zip(groups, groups.values(), values, colours, strict=False)
    ):
        width, percent = 0.85 / len(groups), rows["percent"].to_numpy()
        offset = (index - (len(groups) - 1) / 2) * width
        if span * len(groups) <= 90 or len(groups) == 1:
            axes.bar(x + offset, percent[:-1], width, color=colour, label=name)
        else:
            axes.plot(
                x, np.where(percent[:-1], percent[:-1], np.nan), ".-", color=colour, label=name
            )
        axes.bar(never + offset * unit, percent[-1], width * unit, color=colour)
    ticks = matplotlib.ticker.MaxNLocator(8, integer=True).tick_values(first, max(last, first + 1))
    shown = [int(tick) for tick in ticks if first <= tick <= last and tick % 1 == 0]
    axes.set_xticks([*shown, never], [*map(str, shown), "never\nlearned"])
    axes.axvline(never - unit, color=GREY, linewidth=0.6, linestyle=":")
    smallest = min(
        rows["percent"][rows["percent"] > 0].min()
        for rows in groups.values()
        if rows["percent"].any()
    )
    axes.set(
        yscale="log",
        ylim=(min(smallest / 2, 5), 130),
        ylabel="Examples (%, log scale)",
        xlabel="Forgetting events per run",
    )
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")
    if len(groups) > 1:
        axes.legend(
            loc="lower left", bbox_to_anchor=(0, 1), ncols=5, borderaxespad=0, columnspacing=1.2
        )


def groups_of(table: pd.DataFrame, column: str = "group") -> dict[Any, pd.DataFrame]:
    return {name: rows for name, rows in table.groupby(column, sort=False)}  # noqa: C416 (dict() takes it for a mapping)


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(buffer, format="png", dpi=130, metadata={"Software": None})
    return buffer.getvalue()
