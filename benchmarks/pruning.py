"""Points of accuracy that each strategy gains over random removal.

Each set is anything that `dataset` takes. Sets are reported apart by the folder that they are in.
"""

import argparse
import contextlib
import json
import logging
from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.analysis.accuracy import accuracy_loss, class_accuracies
from forgetting.core import store
from forgetting.data.dataset import Prepared, load_examples
from forgetting.workflow.here import make_here
from forgetting.workflow.study import Study

PERCENTAGES = [30, 60, 75, 90]
STRATEGIES = ["auto", "ccs", "dual", "least_forgotten", "el2n"]


def measure(source, strategies, settings):
    """A row per strategy and percentage."""
    removal = {"percentages": PERCENTAGES, "strategies": ["random", *strategies]}
    study = Study({"dataset": str(source), "seeds": [11, 12, 13], "removal": removal} | settings)
    make_here(study, [run for runs in study.plan.removal.values() for run in runs])
    examples = load_examples(Prepared(*study.plan.data.offered))
    labels = examples.labels[examples.split(study.plan.holdout)[1]]
    correct = {
        cell: np.stack([store.read_pickle(run.path)["test_correct"] for run in runs])
        for cell, runs in study.plan.removal.items()
    }
    about = {"full": 100 * correct["none", 0].mean()}
    for (strategy, percent), right in correct.items():
        if strategy in strategies:
            random = correct["random", percent]
            loss = accuracy_loss(random, right)
            by_class = class_accuracies(right.mean(axis=0) - random.mean(axis=0), labels)
            figures = {"gain": -loss.mean, "at most": -loss.least, "balanced": np.nanmean(by_class)}
            yield {"strategy": strategy, "percent": percent} | figures | about


def tabulate(rows):
    by_strategy = rows.groupby("strategy", sort=False).agg(
        mean=("gain", "mean"),
        median=("gain", "median"),
        worst=("gain", "min"),
        half_behind=("gain", lambda gains: (gains < -0.5).sum()),
        one_behind_beyond_noise=("at most", lambda bounds: (bounds < -1).sum()),
        balanced=("balanced", "mean"),
        cells=("gain", "size"),
    )
    auto = rows.query("strategy == 'auto'")
    cells = auto.pivot_table("gain", ["set", "full"], "percent")
    cells = cells.join(rows.pivot_table("gain", "set", "strategy"))
    print(by_strategy.round(2).to_string(), cells.round(2).to_string(), sep="\n\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--strategies", nargs="+", default=STRATEGIES)
    parser.add_argument("--config", type=json.loads, default={}, help="settings, as JSON")
    parser.add_argument("--keep", type=Path, default="pruning", help="a folder for the runs")
    arguments, rows = parser.parse_args(), []
    logging.disable(logging.WARNING)
    for source in map(Path.resolve, arguments.sets):
        (folder := arguments.keep / source.stem).mkdir(parents=True, exist_ok=True)
        with contextlib.chdir(folder):
            names = {"group": source.parent.name, "set": source.stem}
            rows += [names | row for row in measure(source, arguments.strategies, arguments.config)]
    for group, of_group in pd.DataFrame(rows).groupby("group"):
        print(f"\n{group}")
        tabulate(of_group)
