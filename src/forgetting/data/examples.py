"""All that is known of the examples, but for their inputs.

An example's position counts through the splits in turn. Its id counts within its own split.
"""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from forgetting.config.specs import Holdout
from forgetting.core.errors import UserError
from forgetting.core.randomness import stream

Kind = Literal["image", "audio", "text", "table", "embedding"]
NO_LABEL = -1  # of an example that is left out, or that a review removed
BETWEEN_TEXTS = "\x1f"  # of one example
EMBEDDING = 32  # the width from which an array with no named columns is taken for an embedding


def kind_of_vectors(width: int, has_names: bool) -> Kind:
    return "table" if has_names or width < EMBEDDING else "embedding"


@dataclass
class Table:
    """Where examples that are rows came from."""

    label_column: str
    features: list[tuple[str, str]]  # each one's column and name
    places: list[str]  # "FILE, row NUMBER"
    # By file, the cells in a row that hold the label and its copies: positions, or names.
    label_cells: dict[str, list[int | str]]

    def place(self, position: int) -> tuple[str, int]:
        file, _, row = self.places[position].rpartition(", row ")
        return file, int(row)


@dataclass
class Review:
    given: np.ndarray  # the labels before it
    positions: np.ndarray  # of the examples that it decided on


@dataclass
class Examples:
    kind: Kind
    splits: dict[str, int]  # their sizes; `train` comes first
    labels: np.ndarray  # indices into `classes`
    classes: list[str]
    names: list[str]
    groups: np.ndarray | None = None  # equal for examples that must stay on one side of a split
    items: list[str] = field(default_factory=list)  # texts, or paths from the source's folder
    notes: list[str] = field(default_factory=list)  # what was left out, and why
    table: Table | None = None
    review: Review | None = None
    # Of each image's or clip's file, and of what it decodes to. Unchanged ones are decoded once.
    fingerprints: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    contents: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))

    @property
    def usable(self) -> np.ndarray:
        return self.labels != NO_LABEL

    @property
    def given_labels(self) -> np.ndarray:
        return self.review.given if self.review else self.labels

    @property
    def reviewed(self) -> np.ndarray:
        return np.isin(np.arange(len(self.labels)), self.review.positions if self.review else [])

    @property
    def features(self) -> list[tuple[str, str]]:
        return self.table.features if self.table else []

    def span(self, split: str) -> slice:
        """The positions of a split's examples."""
        names = list(self.splits)
        start = sum(self.splits[name] for name in names[: names.index(split)])
        return slice(start, start + self.splits[split])

    def label_names(self, labels: np.ndarray) -> np.ndarray:
        """Empty for NO_LABEL."""
        return np.array([*self.classes, ""], object)[labels]

    def split(
        self, holdout: Holdout | None, or_none: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The positions to train on and to test on. `or_none` allows an empty holdout."""
        usable = np.flatnonzero(self.usable)
        if holdout is None or self.groups is None:
            is_test = usable >= self.splits["train"]
            return usable[~is_test], usable[is_test]
        # By the given labels, so that corrections leave the same examples held out.
        given = np.flatnonzero(self.given_labels != NO_LABEL)
        is_held = stratified_holdout(self.given_labels[given], self.groups[given], holdout)
        is_test = is_held[np.searchsorted(given, usable)]
        if not is_test.any() and not or_none:
            raise UserError("There are too few distinct examples per class to hold any out.")
        return usable[~is_test], usable[is_test]

    def groups_of(self, positions: np.ndarray) -> np.ndarray:
        return positions if self.groups is None else self.groups[positions]

    def emptied_classes(self, dropped: np.ndarray) -> list[str]:
        """Those with no training example, once some more are dropped."""
        left = self.labels.copy()
        left[dropped] = NO_LABEL
        train = self.span("train")
        emptied = np.setdiff1d(self.given_labels[train], np.append(left[train], NO_LABEL))
        return self.label_names(emptied).tolist()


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
