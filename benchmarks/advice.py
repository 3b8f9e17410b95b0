"""What `forgetting prune` advises, against what removal truly loses on untouched examples.

Each set is a folder with train.csv and test.csv, whose label is `label`, or an .npz file with both
splits. The command gets only the training split. The truth is the loss on the test split of models
that learn from all of the training split, and from a subset of it, with other seeds.
"""

import argparse
import contextlib
import logging
import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from common import FORGETTING

from forgetting.core import csv
from forgetting.workflow.here import make_here
from forgetting.workflow.study import Study

TARGET = 30  # the percentage that should be advised wherever it can truly go


def training_split(source):
    if source.is_dir():
        return source / "train.csv"
    if not (given := Path("given.npz")).exists():
        with np.load(source) as arrays:
            np.savez(given, x=arrays["x_train"], y=arrays["y_train"])
    return given


def advice(source):
    """Its row, and the processor's seconds, which are kept from the first time."""
    started = sum(os.times()[2:4])
    command = [*FORGETTING, "prune", str(training_split(source)), "--cores", "1"]
    subprocess.run(command, check=True, capture_output=True)
    if not (seconds := Path("seconds")).exists():
        seconds.write_text(str(sum(os.times()[2:4]) - started))
    return csv.read(Path("results/tables/recommendation.csv")).iloc[0], float(seconds.read_text())


def truth(source, percentages, seeds):
    """By percentage. So wide a tolerance has every seed try every percentage."""
    removal = {"percentages": sorted(percentages), "folds": 1, "tolerance": 99}
    study = Study({"dataset": str(source), "seeds": seeds, "removal": removal})
    make_here(study, study.wanted(["results/tables/removal_loss.csv"]))
    table = csv.read(Path("results/tables/removal_loss.csv")).set_index("percent")
    return table.assign(
        worst=table[["loss", "balanced_loss"]].max(axis=1),
        at_least=table[["loss_low", "balanced_loss_low"]].max(axis=1),
    )


def measure(source, seeds):
    found, seconds = advice(source)
    advised = found["percent"]
    Path("truth").mkdir(exist_ok=True)
    with contextlib.chdir("truth"):
        true = truth(source, {TARGET, float(advised)} - {0}, seeds)
    return {
        "set": source.stem,
        "examples": true["kept"][0],
        "accuracy": true["accuracy"][0],
        "advised": advised,
        "estimated": found["estimated_percent"],
        "loss at 30": true["worst"][TARGET],
        "loss as advised": true["worst"][advised],
        "at least": true["at_least"][advised],
        "seconds": seconds,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--seeds", nargs="+", type=int, default=[11, 12, 13, 14, 15])
    parser.add_argument("--keep", type=Path, default="advice", help="a folder for the runs")
    arguments, rows = parser.parse_args(), []
    logging.disable(logging.WARNING)
    for source in [path.resolve() for path in arguments.sets]:
        (folder := arguments.keep / source.stem).mkdir(parents=True, exist_ok=True)
        with contextlib.chdir(folder):
            rows.append(measure(source, arguments.seeds))
    table = pd.DataFrame(rows).set_index("set")
    can_go, lost = table[table["loss at 30"] <= 1], table["loss as advised"].dropna()
    print(table.round(2).to_string())
    print(f"{TARGET}% can go on {len(can_go)} sets; advised on {sum(can_go['advised'] >= TARGET)}")
    print(f"Advice on {len(lost)} sets; it lost over a point on {sum(lost > 1)}")
