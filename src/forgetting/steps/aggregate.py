"""Recorded runs → statistics per example, one run in memory at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from forgetting.analysis.history import ARRAYS, blocks
from forgetting.config import catalog
from forgetting.config.specs import Scores
from forgetting.core import store
from forgetting.core.errors import UserError
from forgetting.core.references import parameters, resolve
from forgetting.data import recordings
from forgetting.steps.call import Call

SUMMED = ("forgetting_count", "never_learned", "presentations")  # over runs; the rest are averaged


@dataclass
class ScoreTable:
    """Each column is (runs, examples), and NaN where a run cannot say."""

    ids: np.ndarray
    labels: np.ndarray  # as trained on; −1 where unknown
    per_run: dict[str, np.ndarray]

    def __getitem__(self, name: str) -> np.ndarray:
        values = self.per_run[name]
        known = (~np.isnan(values)).sum(axis=0)
        total = np.where(known, np.nansum(values, axis=0, dtype=float), np.nan)
        return total if name in SUMMED else total / np.maximum(known, 1)


def histories(runs: list[Path], are_ours: bool) -> Iterator[dict[str, Any]]:
    return map(store.read_pickle, runs) if are_ours else recordings.histories(runs)


def score_run(
    run: dict[str, Any], functions: dict[str, Callable[..., Any]]
) -> dict[str, np.ndarray]:
    needs = {name: parameters(function) for name, function in functions.items()}
    whole = {
        name: functions[name](run).astype(np.float32)
        for name in functions
        if needs[name] == ["run"]
    }
    needs = {name: arrays for name, arrays in needs.items() if name not in whole}
    for name, arrays in needs.items():
        if not arrays or not set(arrays) <= set(ARRAYS[:-1]):
            raise UserError(
                f"The parameters of the score {name} must be among {', '.join(ARRAYS[:-1])}."
            )
    possible = [name for name in needs if all(array in run for array in needs[name])]
    columns = {name: np.full(len(run["ids"]), np.nan, np.float32) for name in needs}
    for positions, block in blocks(run, {array for name in possible for array in needs[name]}):
        for name in possible:
            values = np.asarray(functions[name](*(block[array] for array in needs[name])))
            if values.shape != positions.shape:
                raise UserError(
                    f"The score {name} must give one value per example, shape {positions.shape}, "
                    f"not {values.shape}. Its arrays are (presentations, examples)."
                )
            columns[name][positions] = values
    return columns | whole | {"presentations": run["presentations"].astype(np.float32)}


def aggregate(call: Call[Scores]) -> None:
    spec = call.spec
    own = {name: resolve(reference) for name, reference in (spec.own or {}).items()}
    known = catalog.COLUMNS | catalog.AUDIT_COLUMNS | own
    functions = {name: known[name] for name in spec.columns}
    table = score_runs(histories(call.inputs.runs, are_ours=bool(spec.seeds)), functions)
    store.save(call.output, vars(table))


def score_runs(
    runs: Iterator[dict[str, Any]], functions: dict[str, Callable[..., Any]]
) -> ScoreTable:
    per_run: list[dict[str, np.ndarray]] = []
    ids = labels = np.zeros(0)
    for run in runs:
        if not per_run:
            ids, labels = run["ids"], run["labels"]
        known = (labels >= 0) & (run["labels"] >= 0) if len(ids) == len(run["ids"]) else None
        if known is None or (labels != run["labels"])[known].any():
            raise UserError(
                f"{run.get('file')} has other examples or labels than the runs before it. "
                "Runs that are scored together must be of one dataset, in one order."
            )
        labels = np.maximum(labels, run["labels"])
        per_run.append(score_run(run, functions))
        del run  # before the next one is read
    columns = {name: np.stack([columns[name] for columns in per_run]) for name in per_run[0]}
    return ScoreTable(ids, labels, columns)


def load_scores(path: Path) -> ScoreTable:
    content = store.read_pickle(path)
    return ScoreTable(content["ids"], content["labels"], content["per_run"])
