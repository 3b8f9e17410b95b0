"""The points of accuracy that each removal loses against all the data, with 92% intervals."""

from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.core import store, style
from forgetting.core.style import Figure
from forgetting.data.dataset import Prepared, load_examples
from forgetting.experiments.parts.curves import REMOVED
from forgetting.experiments.parts.subtitles import describe_search
from forgetting.experiments.plan import Needs, Plan
from forgetting.experiments.search import Search
from forgetting.steps.trials import load_trials

MEASURES = {"loss": "accuracy", "balanced_loss": "balanced accuracy"}  # by their columns
ALIKE = 0.1  # of the tolerance; bounds that are nearer than this need no curve each


def needs(plan: Plan) -> Needs:
    tolerance = plan.settings.removal.tolerance
    return {"runs": Search(plan).jobs, "data": plan.data, "tolerance": tolerance}


def table(runs: list[Path], data: Prepared, tolerance: float) -> pd.DataFrame:
    """A row per percentage, after one for all the data."""
    examples = load_examples(data)
    trials, count = load_trials(runs, examples), len(examples.split(None)[0])
    files = [store.read_pickle(run)["outcomes"] for run in runs]
    verdicts, rows = trials.verdicts(tolerance), []

    def typical(name: str, percent: float) -> np.ndarray:
        return np.median([file[percent][name] for file in files if percent in file], axis=0)

    for percent, right in sorted(trials.right.items()):
        row = {
            "percent": percent,
            "removed": round(count * percent / 100),
            "kept": count - round(count * percent / 100),
            "verdict": verdicts.get(percent, ""),
            "accuracy": 100 * np.nanmean(right, axis=(0, 1)).mean(),
            "balanced_accuracy": np.nanmean(trials.by_class(percent)),
            "seeds": len(right),
            "seconds": float(typical("seconds", percent)),
        }
        changes = trials.class_changes(percent)
        row["worst_class"] = examples.classes[np.nanargmin(changes)]
        row["worst_class_change"] = np.nanmin(changes)
        before, after = typical("shares", 0), typical("shares", percent)
        grown = np.argmax(after - before)
        row["grown_class"] = examples.classes[grown]
        row |= {"share_before": before[grown], "share": after[grown]}
        for name, loss in zip(MEASURES, trials.losses.get(percent, ()), strict=False):
            row |= {name: loss.mean, f"{name}_low": loss.least, f"{name}_bound": loss.bound}
        rows.append(row)
    return pd.DataFrame(rows)


def figure_needs(plan: Plan) -> Needs:
    return {"subtitle": describe_search(Search(plan)), "tolerance": plan.settings.removal.tolerance}


def figure(table: pd.DataFrame, subtitle: str, tolerance: float) -> Figure:
    figure, axes = style.panels("Points lost against all the data", subtitle, size=(5.4, 4.2))
    table = table.fillna({name: 0 for name in table if "loss" in name})
    differs = (table["balanced_loss_bound"] - table["loss_bound"]).abs().max() > ALIKE * tolerance
    drawn = list(MEASURES)[: 1 + differs]
    for name, colour, marker in zip(drawn, (style.BLUE, style.RED), "os", strict=False):
        axes.plot(table["percent"], table[name], marker=marker, color=colour, label=MEASURES[name])
        known = table[table[f"{name}_bound"] < 100]
        ends = known[f"{name}_low"], known[f"{name}_bound"]
        axes.fill_between(known["percent"], *ends, color=colour, alpha=0.18, linewidth=0)
    axes.axhline(tolerance, color=style.BLACK, linestyle="--", linewidth=1, label="tolerance")
    if len(safe := table.query("verdict == 'safe'")):
        axes.axvline(safe["percent"].max(), color=style.GREEN, label="most that is confirmed")
    # Large losses would flatten the part near the tolerance, which decides.
    bottom, top = axes.get_ylim()
    near = max(5 * tolerance, 1.5 * table[drawn].iloc[1].max())
    axes.set(ylim=(max(bottom, table[drawn].min(axis=None) - near), min(top, near)))
    axes.set(xlabel=REMOVED, ylabel="Points lost; bands are 92% intervals")
    axes.grid(axis="y", alpha=0.25)
    axes.legend()
    return figure
