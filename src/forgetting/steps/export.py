"""The user's data, its corrections and perhaps a subset → the better dataset."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from forgetting.config.specs import Data, Holdout
from forgetting.core.errors import UserError
from forgetting.data.dataset import Examples, Prepared, load_examples, load_inputs
from forgetting.data.export import Changes, files
from forgetting.data.export.tables import write_tables
from forgetting.data.sources import folders, survey
from forgetting.data.sources.builtin import BUILTIN
from forgetting.data.sources.table import files as tables
from forgetting.steps.aggregate import load_scores
from forgetting.steps.identities import identities
from forgetting.steps.select import load_subset


@dataclass
class Export:
    data: Data
    holdout: Holdout | None


def _changes(examples: Examples, subset: Path | None, holdout: Holdout | None) -> Changes:
    labels, given = examples.labels, examples.given_labels
    dropped = np.flatnonzero((labels < 0) & (given >= 0))
    if subset:
        dropped = np.union1d(dropped, np.setdiff1d(examples.split(holdout)[0], load_subset(subset)))
    classes, first = np.unique(given, return_index=True)
    donor_of = dict(zip(classes.tolist(), first.tolist(), strict=True))
    relabelled = np.setdiff1d(np.flatnonzero(labels != given), dropped).tolist()
    return Changes(dropped, {index: donor_of[labels[index]] for index in relabelled})


def _tables(spec: Data, examples: Examples, changes: Changes, output: Path) -> None:
    source, base = Path(spec.source).expanduser(), survey.base_folder(spec.source)
    written = write_tables(base, spec.options.get("encoding", "utf-8"), examples, changes, output)
    others = {
        os.path.relpath(file, base) for split in tables.find(source).values() for file in split
    }
    if source.is_dir():  # a Hugging Face dataset does not load without these
        others |= {name for name in folders.walk(source) if Path(name).name in tables.DESCRIPTIONS}
    if spec.survey.kind in ("image", "audio"):  # so that the table's paths still lead somewhere
        kept = np.setdiff1d(np.flatnonzero(examples.labels >= 0), changes.dropped)
        paths = (examples.items[index] for index in kept)
        others |= {path for path in paths if not os.path.isabs(path) and not path.startswith("..")}  # noqa: PTH117
    for name in others - set(written):
        if (base / name).is_file():
            files.copy(base / name, output / name)


def _write(spec: Data, data: Prepared, examples: Examples, changes: Changes, output: Path) -> None:
    source = Path(spec.source).expanduser()
    if spec.source in BUILTIN:
        labels = examples.given_labels
        x, y = (np.split(array, [examples.num_train]) for array in (load_inputs(data), labels))
        content = {"x_train": x[0], "y_train": y[0], "x_test": x[1], "y_test": y[1]}
        return files.arrays(content, changes, output / f"{spec.source}.npz")
    if survey.survey(spec.source, spec.options).content != spec.survey.content:
        raise UserError(f"{source} changed while the workflow ran. Run the same command again.")
    if examples.places:
        return _tables(spec, examples, changes, output)
    if source.is_dir():
        return files.class_folders(source, examples, changes, output)
    with np.load(source) as arrays:
        return files.arrays(dict(arrays), changes, output / source.name)


def export(
    spec: Export, data: Prepared, subset: Path | None, scores: Path | None, output: Path
) -> None:
    """The folder appears whole or not at all."""
    examples = load_examples(data)
    if scores:  # of recorded runs, which must be of this very data
        identities(data, load_scores(scores))
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", ".", output.parent) as partial:
        (folder := Path(partial, output.name)).mkdir()
        try:
            _write(spec.data, data, examples, _changes(examples, subset, spec.holdout), folder)
        except OSError as error:
            raise UserError(f"Cannot write {output}: {error}") from error
        shutil.rmtree(output, ignore_errors=True)
        folder.rename(output)
