"""Prepared data: the training examples in the order of their ids, then the test examples."""

import io
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from forgetting.config.specs import Holdout
from forgetting.core import store
from forgetting.core.errors import UserError
from forgetting.core.randomness import stream

File = Path | io.BytesIO
BETWEEN_TEXTS = "\x1f"  # of one example
EMBEDDING = 32  # the width from which an array with no named columns is taken for an embedding


class Prepared(NamedTuple):
    """The two files of prepared data, or of its vectors."""

    about: Path
    inputs: Path


@dataclass
class Examples:
    """All that is known of the examples, but for their inputs."""

    labels: np.ndarray  # indices into `classes`; −1 for an example that is left out
    classes: list[str]
    names: list[str]
    num_train: int
    groups: np.ndarray | None = None  # equal for exact duplicates
    items: list[str] = field(default_factory=list)  # texts, or paths from the source's folder
    notes: list[str] = field(default_factory=list)  # what was left out, and why
    label_column: str = ""
    features: list[tuple[str, str]] = field(default_factory=list)  # each one's column and name
    places: list[str] = field(default_factory=list)  # in a table: "FILE, row NUMBER"
    # By file, the places in a row of the label and of its copies: positions, or names.
    label_cells: dict[str, list[int | str]] = field(default_factory=dict)
    has_texts: bool = False
    given: np.ndarray | None = None  # the labels before any corrections
    reviewed: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # ids
    # Of each image's or clip's file, and of what it decodes to. Unchanged ones are decoded once.
    fingerprints: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    contents: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))

    @property
    def given_labels(self) -> np.ndarray:
        return self.labels if self.given is None else self.given

    def split(
        self, holdout: Holdout | None, or_none: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ids to train on and the ids to test on. `or_none` allows an empty holdout."""
        ids = np.flatnonzero(self.labels >= 0)
        if holdout is None or self.groups is None:
            return ids[ids < self.num_train], ids[ids >= self.num_train]
        # By the given labels, so that corrections leave the same examples held out.
        labels = self.given_labels
        usable = np.flatnonzero(labels >= 0)
        is_held = stratified_holdout(labels[usable], self.groups[usable], holdout)
        is_test = is_held[np.searchsorted(usable, ids)]
        if not is_test.any() and not or_none:
            raise UserError("There are too few distinct examples per class to hold any out.")
        return ids[~is_test], ids[is_test]

    def label_name(self, position: int) -> str:
        """Empty for an example that is left out."""
        return self.classes[self.labels[position]] if self.labels[position] >= 0 else ""

    def place(self, position: int) -> tuple[str, int]:
        """The table that an example is from, and the number of its row."""
        table, _, row = self.places[position].rpartition(", row ")
        return table, int(row)

    def emptied_classes(self, dropped: np.ndarray) -> list[str]:
        """Those with no training example, once some more are dropped."""
        left = np.delete(self.labels[: self.num_train], dropped[dropped < self.num_train])
        return [
            self.classes[label]
            for label in np.setdiff1d(self.given_labels[: self.num_train], [-1, *np.unique(left)])
        ]

    def groups_of(self, ids: np.ndarray) -> np.ndarray:
        return ids if self.groups is None else self.groups[ids]


def held_out_of(class_size: int, holdout: Holdout) -> int:
    return math.floor(class_size * holdout.percent / 100 + 0.5 - 1e-9)


def stratified_holdout(labels: np.ndarray, groups: np.ndarray, holdout: Holdout) -> np.ndarray:
    """Whether each example is held out. A group stays together, and each class keeps examples."""
    _, first, group, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    mixed = np.bincount(group, labels != labels[first][group]) > 0
    room = [held_out_of(size, holdout) for size in np.bincount(labels).tolist()]
    order = stream(holdout.seed, "holdout").permutation(np.flatnonzero(~mixed))
    held = np.zeros(len(first), bool)
    columns = order.tolist(), labels[first[order]].tolist(), sizes[order].tolist()
    for index, label, size in zip(*columns, strict=True):
        if size <= room[label]:
            held[index] = True
            room[label] -= size
    return held[group]


def chunks(count: int, row_size: int, values: int = 1 << 20) -> Iterator[slice]:
    """Slices that cover `count` rows, each of about `values` numbers."""
    step = max(1, values // max(1, row_size))
    return (slice(start, start + step) for start in range(0, count, step))


def write_inputs(files: Prepared, count: int, blocks: Iterable[np.ndarray]) -> None:
    """A block at a time, so that the whole never has to fit in memory."""
    with store.atomic(files.inputs) as file:
        for block in blocks:
            if not file.tell():
                shape = (count, *block.shape[1:])
                header = {"descr": block.dtype.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(block.tobytes())


def load_inputs(files: Prepared) -> np.ndarray:
    """Images as (count, height, width, channels), or vectors as (count, features)."""
    try:
        return np.load(files.inputs, mmap_mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise UserError(f"Cannot read {files.inputs}: {error}. {store.REMAKE}") from error


def save_examples(files: Prepared, examples: Examples) -> None:
    store.save(files.about, vars(examples))


def load_examples(files: Prepared) -> Examples:
    content = store.read_pickle(files.about)
    return Examples(**{key: value for key, value in content.items() if key != "format"})
