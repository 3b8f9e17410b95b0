"""The user's data, its corrections and perhaps a subset → the better dataset."""

import contextlib
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from forgetting.config.specs import Data
from forgetting.core import store
from forgetting.core.errors import UserError
from forgetting.data.dataset import Prepared, load_examples, load_inputs
from forgetting.data.examples import NO_LABEL, Examples
from forgetting.data.export import (
    Changes,
    arrays,
    class_folders,
    given,
    hugging_face,
    tables,
)
from forgetting.data.sources import folders, sidecars, survey
from forgetting.data.sources.builtin import BUILTIN
from forgetting.steps.aggregate import load_scores
from forgetting.steps.call import Call
from forgetting.steps.identities import identities
from forgetting.steps.select import load_subset

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Export:
    data: Data
    given: str  # a digest of all that is copied


def _donors(examples: Examples, relabelled: list[int]) -> dict[int, int]:
    """Tables may differ in how they store a label, so one from the same table is preferred."""
    before = examples.given_labels.tolist()
    homes = [examples.table.place(i)[0] if examples.table else "" for i in range(len(before))]
    anywhere = {label: index for index, label in enumerate(before)}
    at_home = {pair: index for index, pair in enumerate(zip(homes, before, strict=True))}
    labels = {index: int(examples.labels[index]) for index in relabelled}
    return {i: at_home.get((homes[i], label), anywhere[label]) for i, label in labels.items()}


def changes_of(examples: Examples, pruned: np.ndarray) -> Changes:
    labels, before = examples.labels, examples.given_labels
    dropped = np.union1d(np.flatnonzero(~examples.usable & (before != NO_LABEL)), pruned)
    if emptied := examples.emptied_classes(dropped):
        log.warning("The exported training data has no example left of: %s.", ", ".join(emptied))
    relabelled = np.setdiff1d(np.flatnonzero(labels != before), dropped).tolist()
    return Changes(dropped, _donors(examples, relabelled))


def _builtin(name: str, data: Prepared, examples: Examples, changes: Changes, output: Path) -> None:
    x, y = (
        np.split(a, [examples.splits["train"]]) for a in (load_inputs(data), examples.given_labels)
    )
    with tempfile.TemporaryDirectory(dir=output) as scratch:
        np.savez(
            whole := Path(scratch, "whole.npz"),
            x_train=x[0],
            y_train=y[0],
            x_test=x[1],
            y_test=y[1],
        )
        arrays.write(whole, examples.splits, changes, output / f"{name}.npz")


def _unneeded(by_rows: dict[tuple[str, int], list[str]], dropped: set[tuple[str, int]]) -> set[str]:
    """The files that only rows which are dropped name."""
    needed = {name for row, names in by_rows.items() if row not in dropped for name in names}
    return {name for row in dropped for name in by_rows.get(row, ())} - needed


def _copy(source: Path, target: Path) -> None:
    """A link is followed, or an edit of the copy would reach the original."""
    if source.is_dir():
        target.mkdir(exist_ok=True)
    else:
        shutil.copy2(source, target, follow_symlinks=source.exists())


def _files(spec: Data, examples: Examples, changes: Changes, output: Path) -> None:
    source, base = Path(spec.source).expanduser(), survey.base_folder(spec.source)
    encoding, by_rows = spec.options.get("encoding", "utf-8"), given.named_by_rows(spec)
    names = given.names(spec, by_rows)
    if table := examples.table:
        edits = tables.edits_of(base, encoding, table, changes)
        moves = dict.fromkeys(_unneeded(by_rows, set(map(table.place, changes.dropped))))
        targets = sidecars.targets(names, moves) | {name: [name] for name in table.label_cells}
    else:
        moves = class_folders.moves(base, names, examples, changes)
        targets = sidecars.targets(names, moves)
        owned = {file for files in sidecars.sidecars(names).values() for file in files}
        documents = [name for name in names if folders.is_document(name) and name not in owned]
        edits = class_folders.edits_of_listings(base, documents, spec.options, moves)
    # Where rows name files in ../images, the copy starts a folder higher, so that they still do.
    above = max(Path(name).parts.count("..") for name in names)
    start = output.joinpath(*base.resolve().parts[-above:]) if above else output
    for name, copies in targets.items():
        for target in (Path(os.path.normpath(start / copy)) for copy in set(copies)):
            target.parent.mkdir(parents=True, exist_ok=True)
            if name in edits:
                tables.format_of(base / name).write(base / name, encoding, edits[name], target)
            else:
                _copy(base / name, target)
    if source.is_dir():
        hugging_face.update(source, edits, start)


def write(spec: Data, data: Prepared, examples: Examples, changes: Changes, output: Path) -> None:
    """Into an empty folder."""
    source = Path(spec.source).expanduser()
    if spec.source in BUILTIN:
        _builtin(spec.source, data, examples, changes, output)
    elif survey.survey(spec.source, spec.options).files != spec.survey.files:
        raise UserError(f"{source} changed while the workflow ran. Run the same command again.")
    elif source.is_file() and not examples.table:
        arrays.write(source, examples.splits, changes, output / source.name)
    else:
        _files(spec, examples, changes, output)


def require_free(folder: Path, source: str) -> None:
    folder, data = folder.expanduser(), Path(source).expanduser()
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists, and an export never overwrites. Choose a new folder.")
    if data.is_dir() and folder.resolve().is_relative_to(data.resolve()):
        raise UserError(
            f"{folder} would lie inside the data, and change it. Choose another folder."
        )


@contextlib.contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """An empty folder that then gets this name, whole or not at all."""
    folder = folder.expanduser().resolve()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(store.PARTIAL, ".", folder.parent) as scratch:
            (made := Path(scratch, folder.name)).mkdir()
            yield made
            made.rename(folder)  # which fails if that holds anything
    except OSError as error:
        raise UserError(f"Cannot write {folder}: {error.strerror or error}.") from error


def export(call: Call[Export]) -> None:
    spec, data, scores, subset = call.spec, call.data, call.inputs.scores, call.inputs.subset
    examples, pruned = load_examples(data), np.zeros(0, int)
    if scores:  # of recorded runs, which must be of this very data
        identities(data, load_scores(scores))
    if subset:
        pruned = np.setdiff1d(examples.split(None)[0], load_subset(subset))
    try:
        write(spec.data, data, examples, changes_of(examples, pruned), call.output)
    except OSError as error:
        raise UserError(f"Cannot export {spec.data.source}: {error}") from error
