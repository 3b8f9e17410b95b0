"""The histogram and the removal curve of each dataset, under its own preset."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from forgetting.config.presets import read_preset
from forgetting.config.settings import validate
from forgetting.core.style import Figure, groups_of, panels
from forgetting.experiments import removal_curve
from forgetting.experiments.parts.curves import (
    Curve,
    draw_curves,
)
from forgetting.experiments.parts.histograms import draw_bars, histogram, stack
from forgetting.experiments.parts.subtitles import describe, describe_retraining
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.aggregate import load_scores


@dataclass
class Dataset:
    runs: Curve
    scores: Path


def _plans(plan: Plan) -> dict[str, Plan]:
    root = {"data_root": plan.settings.data_root}
    presets = plan.settings.study.datasets
    return {name: Plan(validate(read_preset(name) | root)) for name in presets} or {plan.name: plan}


def needs(plan: Plan) -> Needs:
    return {"datasets": {name: removal_curve.needs(own) for name, own in _plans(plan).items()}}


def table(datasets: dict[str, Dataset]) -> pd.DataFrame:
    """Two parts for each dataset: its histogram, and its removal curve."""
    tables = {}
    for name, dataset in datasets.items():
        parts = {
            "histogram": histogram(load_scores(dataset.scores)),
            "removal": removal_curve.table(dataset.runs, dataset.scores),
        }
        tables[name] = stack(parts, "part")
    return stack(tables, "dataset")


def figure_needs(plan: Plan) -> Needs:
    titles = [(describe(own), describe_retraining(own)) for own in _plans(plan).values()]
    return {"subtitle": "each with its own recipe", "titles": titles}


def figure(table: pd.DataFrame, subtitle: str, titles: list[tuple[str, str]]) -> Figure:
    datasets = groups_of(table, "dataset")
    title = "Forgetting and removal, by dataset"
    figure, grid = panels(title, subtitle, len(datasets), 2, squeeze=False)
    for (top, bottom), name, (scoring, retraining) in zip(grid.T, datasets, titles, strict=True):
        parts = groups_of(datasets[name], "part")
        draw_bars(top, {name: parts["histogram"]})
        draw_curves(bottom, parts["removal"])
        top.set_title(scoring, fontsize=9)
        bottom.set_title(retraining.partition(" · ")[2], fontsize=9)
        bottom.legend(loc="lower left")
    return figure
