"""The user's own probabilities or vectors: checked, and put in the order of the examples."""

from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from forgetting.analysis.labels import held_out
from forgetting.config.specs import Data, Supplied
from forgetting.core import store
from forgetting.core.errors import UserError
from forgetting.data.dataset import Prepared, chunks, load_examples, write_inputs
from forgetting.data.examples import Examples
from forgetting.data.sources.survey import base_folder
from forgetting.steps.call import Call
from forgetting.steps.correct import classes_meant

LEAST_PROBABILITY = 1e-4  # a forest's zeros would otherwise outweigh all else


def _read(setting: str, file: str) -> tuple[np.ndarray, list[str] | None]:
    """The numbers, and the names of their columns if the file is a table."""
    if (path := Path(file).expanduser()).suffix != ".npy":
        from forgetting.data.sources.table.sheets import read_sheet  # slow to import

        columns = [
            column for column in read_sheet(path, {"header": True}, []).columns if column.name
        ]
        return np.column_stack([c.numbers()[0] for c in columns]), [c.name for c in columns]
    try:
        values = np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise UserError(f"Cannot read {setting} from {file}: {error}") from error
    if values.ndim != 2 or values.dtype.kind not in "buif" or not values.size:
        advice = " For two classes, give np.column_stack([1 - p, p])." * (setting == "pred_probs")
        raise UserError(
            f"{setting} needs a row of numbers per example, not {values.dtype} of shape "
            f"{values.shape}.{advice if values.ndim == 1 else ''}"
        )
    return values, None


def _rows(
    setting: str, count: int, examples: Examples, data: Data, train_will_do: bool
) -> np.ndarray:
    """For each example, or else for each training example, its row among the `count` given."""
    total, table = len(examples.labels), examples.table
    expected = f"{total:,} examples"
    if table and len(table.label_cells) == 1 and (count != total or len(examples.splits) > 1):
        from forgetting.data.sources.table.sheets import read_sheet

        # A column `split` takes the rows out of their order, and may leave some unused.
        file = base_folder(data.source) / table.place(0)[0]
        numbers = read_sheet(file, data.options, []).rows
        if count == len(numbers):
            return np.searchsorted(numbers, [table.place(i)[1] for i in range(total)])
        total, expected = -1, f"{len(numbers):,} rows"
    if count == total or (train_will_do and count == examples.splits["train"]):
        return np.arange(count)
    if len(examples.splits) == 1 and count == examples.usable.sum():  # as a model needs a label
        return np.cumsum(examples.usable) - 1
    if train_will_do and len(examples.splits) > 1:
        expected += f", of which {examples.splits['train']:,} are for training"
    raise UserError(f"{setting} has {count:,} rows, but the data has {expected}.")


def _require_finite(
    setting: str, values: np.ndarray, positions: np.ndarray, names: list[str]
) -> None:
    if len(bad := positions[~np.isfinite(values).all(axis=1)]):
        raise UserError(f"{setting} has blank or infinite numbers, as for '{names[bad[0]]}'.")


def _sortings(classes: list[str]) -> list[np.ndarray]:
    """scikit-learn sorts 2 before 10 if they are numbers, and after it if they are text."""
    try:
        return [np.argsort([float(name) for name in classes]), np.argsort(classes)]
    except ValueError:
        return [np.argsort(classes)]


def _columns(width: int, names: list[str] | None, classes: list[str]) -> list[list[int]]:
    """The column of each class, in each order that may be meant."""
    if names is None:
        if width != len(classes):
            raise UserError(
                f"pred_probs has {width} columns, but the data has {len(classes)} classes. To say "
                "which is which, give a DataFrame with a column named after each class."
            )
        return [np.argsort(order).tolist() for order in _sortings(classes)]
    numbers = {name: number for number, name in enumerate(names)}
    found = [classes_meant(name, numbers) for name in classes]
    if lacking := [name for name, fits in zip(classes, found, strict=True) if len(fits) != 1]:
        raise UserError(
            f"pred_probs has no column for the class '{lacking[0]}'. Its columns are "
            f"{', '.join(names[:20])}."
        )
    return [[fits[0] for fits in found]]


def _require_probabilities(values: np.ndarray) -> None:
    if values.min() < 0 or np.abs(values.sum(axis=1) - 1).max() > 0.02:
        raise UserError(
            "Each row of pred_probs must be probabilities that sum to 1. If these are logits or "
            "scores, apply a softmax first."
        )
    if np.isin(values, (0, 1)).all():
        raise UserError(
            "pred_probs holds only 0 and 1, as predicted classes do, or a tree's probabilities for "
            "its own training data. Give a model's out-of-fold probabilities."
        )


def _require_in_order(logits: np.ndarray, labels: np.ndarray, classes: list[str]) -> None:
    # Of each class's examples, the share that each column ranks highest against its usual value.
    chosen = (logits - np.log(np.exp(logits).mean(axis=0))).argmax(axis=1)
    counts = np.zeros((len(classes), len(classes)))
    np.add.at(counts, (labels, chosen), 1)
    best = linear_sum_assignment(counts, maximize=True)[1]
    moved = np.flatnonzero(best != np.arange(len(classes)))
    gain, kept = counts[moved, best[moved]].sum(), counts[moved, moved].sum()
    # Look-alike classes may trade a few examples, but a column in the wrong place trades most.
    if gain > 3 * kept + 10 and held_out.is_learned(logits[:, best], labels):
        first = moved[counts[moved, best[moved]].argmax()]
        raise UserError(
            f"The columns of pred_probs seem to be out of order: examples of '{classes[first]}' "
            f"mostly get the column that was taken for '{classes[best[first]]}'. Give them in "
            "sorted order, or in that of a Hugging Face dataset's ClassLabel, or as a DataFrame "
            "with a column named after each class."
        )
    if not held_out.is_learned(logits, labels):
        raise UserError(
            "pred_probs fits the labels no better than guessing. Are its columns in sorted order, "
            "and its rows in that of the data? Folds that are joined one after the other are not."
        )


def logits_of(spec: Supplied, examples: Examples) -> np.ndarray:
    """Of the usable examples in the order of their positions, or of those for training alone."""
    values, names = _read("pred_probs", spec.file)
    rows = _rows("pred_probs", len(values), examples, spec.data, train_will_do=True)
    orders = _columns(values.shape[1], names, examples.classes)
    usable = np.flatnonzero(examples.usable[: len(rows)])
    values = values[rows[usable]].astype(np.float32)
    _require_finite("pred_probs", values, usable, examples.names)
    _require_probabilities(values)
    logits, is_train = np.log(values + LEAST_PROBABILITY), usable < examples.splits["train"]
    labels = examples.labels[usable[is_train]]
    columns = max(orders, key=lambda order: logits[is_train, np.take(order, labels)].sum())
    logits = logits[:, columns]
    _require_in_order(logits[is_train], labels, examples.classes)
    return logits


def take_probabilities(call: Call[Supplied]) -> None:
    store.save(call.output, {"models": [logits_of(call.spec, load_examples(call.data))]})


def take_vectors(call: Call[Supplied]) -> None:
    examples, values = load_examples(call.data), _read("embeddings", call.spec.file)[0]
    rows = _rows("embeddings", len(values), examples, call.spec.data, train_will_do=False)
    usable, positions = examples.usable, np.arange(len(rows))

    def block(part: slice) -> np.ndarray:
        vectors = np.where(usable[part, None], values[rows[part]], 0).astype(np.float32)
        _require_finite("embeddings", vectors, positions[part], examples.names)
        return vectors

    output = Prepared(*call.outputs)
    write_inputs(output, len(rows), map(block, chunks(len(rows), values.shape[1])))
    store.save(output.about, {"width": values.shape[1]})
