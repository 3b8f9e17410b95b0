"""The files of the pruning advice's runs → what each model got right."""

from pathlib import Path

import numpy as np

from forgetting.analysis.recommendation import Trials
from forgetting.core import store
from forgetting.core.errors import UserError
from forgetting.data.examples import Examples


def load_trials(files: list[Path], examples: Examples) -> Trials:
    """The first seed's files come first."""
    parts = [part for part in map(store.read_pickle, files) if len(part["tested"])]
    if not parts:
        raise UserError(
            "No example is left to measure on. If the test split has none that can be used, take "
            "it out of the data; otherwise there are too few examples, groups or periods."
        )
    tested = np.unique(np.concatenate([part["tested"] for part in parts]))
    folds = sorted({part["fold"] for part in parts})
    runs: dict[float, dict[int, np.ndarray]] = {}
    for part in parts:
        row, columns = folds.index(part["fold"]), np.searchsorted(tested, part["tested"])
        for percent, outcome in part["outcomes"].items():
            untested = np.full((len(folds), len(tested)), np.nan, np.float32)
            of_seed = runs.setdefault(percent, {}).setdefault(part["seed"], untested)
            of_seed[row, columns] = outcome["correct"]
    right = {percent: np.stack(list(by_seed.values())) for percent, by_seed in runs.items()}
    classes = np.unique(examples.labels[examples.usable])
    return Trials(right, examples.labels[tested], classes, examples.grouping_of(tested))
