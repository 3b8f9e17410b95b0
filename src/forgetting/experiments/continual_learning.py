"""Accuracy on each of two partitions while the network trains on them in turn."""

from dataclasses import replace

import pandas as pd

from forgetting.config.recipes import Recipe
from forgetting.core.style import BLUE, GREEN, PINK, RED, Figure, band, groups_of, panels
from forgetting.experiments.parts.curves import (
    Trial,
    over_seeds,
    trials,
)
from forgetting.experiments.parts.subtitles import describe
from forgetting.experiments.plan import Needs, Plan

PARTITIONS = {  # by what comes first
    "random": ("random A", "random B"),
    "never": ("never forgotten", "ever forgotten"),
    "ever": ("ever forgotten", "never forgotten"),
}
COLOURS = {"random A": PINK, "random B": GREEN, "never forgotten": BLUE, "ever forgotten": RED}


def _recipe(plan: Plan) -> Recipe:
    study, recipe = plan.settings.study, plan.recipe
    # A constant rate, so that phases are alike. A cycle's peak is too high to stay at.
    lr = recipe.lr / 4 if recipe.schedule == "one_cycle" else recipe.lr
    epochs = study.phases * (study.phase_epochs or min(20, recipe.epochs))
    return replace(recipe, epochs=epochs, schedule="constant", lr=lr)


def needs(plan: Plan) -> Needs:
    study, scores = plan.settings.study, plan.scores(plan.scoring)
    percent, runs = study.partition_percent, {}
    for first in PARTITIONS:
        title = f"{first}_first"
        runs[first, percent] = plan.runs(
            "continual",
            title,
            _recipe(plan),
            subsets=plan.subsets(title, "partitions", scores, percent=percent, first=first),
            holdout=plan.holdout,
            driver="continual",
            phases=study.phases,
        )
    return {"runs": trials(runs), "phases": study.phases}


def table(runs: list[Trial], phases: int) -> pd.DataFrame:
    rows = []
    for trial in runs:
        run, names = trial.read(), PARTITIONS[trial.strategy]
        for partition, key in zip(names, ("first_accuracy", "second_accuracy"), strict=True):
            for epoch, accuracy in enumerate(run[key]):
                trained_on = names[epoch * phases // len(run[key]) % 2]
                rows.append((names[0], epoch + 1, trained_on, partition, accuracy))
    keys = ["first", "epoch", "trained_on", "partition"]
    return over_seeds(pd.DataFrame(rows, columns=[*keys, "value"]), keys, "value")


def figure_needs(plan: Plan) -> Needs:
    return {"subtitle": describe(plan, _recipe(plan))}


def figure(table: pd.DataFrame, subtitle: str) -> Figure:
    subtitle += " · the strip shows the partition being trained on"
    title = "Two partitions trained in turn"
    figure, grid = panels(title, subtitle, columns=3, sharey=True, size=(12, 4.6))
    for axes, (first, rows) in zip(grid, groups_of(table, "first").items(), strict=True):
        for partition, line in groups_of(rows, "partition").items():
            band(axes, line["epoch"], line, COLOURS[partition], partition, marker="")
        axes.bar(line["epoch"] - 0.5, 3, 1, 103, color=line["trained_on"].map(COLOURS))
        axes.set(title=f"{first[0].upper() + first[1:]} first", xlabel="Epoch", ylim=(0, 106))
        axes.legend(loc="lower right")
    grid[0].set_ylabel("Accuracy on the partition (%)")
    return figure
