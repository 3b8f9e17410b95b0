"""Test accuracy after training on subsets, as tables and as curves."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forgetting.analysis.accuracy import class_accuracies
from forgetting.config.specs import Holdout
from forgetting.core import store, style
from forgetting.core.errors import UserError
from forgetting.core.style import Axes
from forgetting.data.dataset import Prepared, load_examples
from forgetting.experiments.plan import Jobs, Needs, Plan
from forgetting.steps.select import was_trained_on

ACCURACY = "Test accuracy (%); bands span the seeds"
REMOVED = "Training examples removed (%)"


@dataclass
class Trial:
    """A run, and what it was trained on."""

    strategy: str
    percent: float
    seed: int
    run: Path
    subset: Path | None = None

    def read(self) -> dict[str, Any]:
        content = store.read_pickle(self.run)
        # When retraining fails, Snakemake puts the earlier run back with a new time.
        if self.subset and not was_trained_on(content, self.subset):
            raise UserError(f"{self.run} was trained on a subset that has changed. {store.REMAKE}")
        return content


def trials(runs: dict[tuple[str, float], Jobs]) -> list[Needs]:
    """What becomes a list of Trial, from runs by strategy and percentage."""
    return [
        {
            "strategy": strategy,
            "percent": percent,
            "seed": run.spec.seed,
            "run": run,
            "subset": next(iter(run.inputs["subset"]), None),
        }
        for (strategy, percent), seeds in runs.items()
        for run in seeds
    ]


def over_seeds(table: pd.DataFrame, by: list[str], column: str) -> pd.DataFrame:
    groups = table.groupby(by, sort=False)[column]
    return groups.agg(accuracy="mean", std="std", low="min", high="max", seeds="size").reset_index()


@dataclass
class Curve:
    trials: list[Trial]
    data: Prepared
    holdout: Holdout | None
    column: str  # the accuracy that is shown

    def test_labels(self) -> np.ndarray:
        examples = load_examples(self.data)
        if not len(ids := examples.split(self.holdout)[1]):
            raise UserError(
                "No example of the test split is left to measure on. Take that split out of the "
                "data, and a part of the training examples is held out instead."
            )
        return examples.labels[ids]

    def per_run(self) -> pd.DataFrame:
        labels, rows = self.test_labels(), []
        for trial in self.trials:
            run = trial.read()
            rows.append(
                {
                    "strategy": trial.strategy,
                    "percent": trial.percent,
                    "seed": trial.seed,
                    "accuracy": run["test_accuracy"][-1],
                    "best_accuracy": run["test_accuracy"].max(),
                    "worst_class_accuracy": np.nanmin(
                        class_accuracies(run["test_correct"], labels)
                    ),
                    "device": run["hardware"]["device"],
                }
            )
            del run  # it may hold large dynamics
        return pd.DataFrame(rows)

    def summary(self) -> pd.DataFrame:
        return over_seeds(self.per_run(), ["strategy", "percent"], self.column)


def curve(plan: Plan, runs: dict[tuple[str, float], Jobs]) -> Needs:
    """What becomes a Curve."""
    column = "accuracy" if plan.settings.removal.metric == "last" else "best_accuracy"
    return {"trials": trials(runs), "data": plan.data, "holdout": plan.holdout, "column": column}


def draw_curves(
    axes: Axes, table: pd.DataFrame, looks: dict[str, tuple[str, str]] | None = None
) -> None:
    """`looks` gives a strategy another colour and label."""
    strategies = style.groups_of(table, "strategy")
    full, colours = strategies.pop("none"), style.strategy_colours(strategies)
    style.level(axes, full.iloc[0], style.BLACK, "none removed")
    for name, rows in strategies.items():
        rows = pd.concat([full, rows])
        style.band(axes, rows["percent"], rows, *(looks or {}).get(name, (colours[name], name)))
    if "unforgettable_percent" in table:
        share = table["unforgettable_percent"].iloc[0]
        axes.axvline(share, color=style.GREY, linestyle=":", label=f"unforgettable ({share:.1f}%)")
    axes.set(xlabel=REMOVED, ylabel=ACCURACY)
    axes.grid(axis="y", alpha=0.25)
