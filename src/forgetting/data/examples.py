"""All that is known of the examples, but for their inputs.

An example's position counts through the splits in turn. Its id counts within its own split.
"""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from forgetting.analysis.grouping import Grouping
from forgetting.analysis.labels.folds import FOLDS, assign_folds
from forgetting.config.specs import Holdout
from forgetting.core.errors import UserError
from forgetting.core.names import printable
from forgetting.core.randomness import stream

Kind = Literal["image", "audio", "text", "table", "embedding"]
NO_LABEL = -1  # of an example that is left out, or that a review removed
BETWEEN_TEXTS = "\x1f"  # of one example
EMBEDDING = 32  # the width from which an array with no named columns is taken for an embedding


def kind_of_vectors(width: int, has_names: bool) -> Kind:
    return "table" if has_names or width < EMBEDDING else "embedding"


def span(splits: dict[str, int], split: str) -> slice:
    """The positions of a split's examples."""
    names = list(splits)
    start = sum(splits[name] for name in names[: names.index(split)])
    return slice(start, start + splits[split])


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
    in_bulk: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # those of them unseen


@dataclass
class Examples:
    kind: Kind
    splits: dict[str, int]  # their sizes; `train`, then any `test`, then those only audited
    labels: np.ndarray  # indices into `classes`
    classes: list[str]
    names: list[str]
    copies: np.ndarray | None = None  # equal for exact copies, which stay on one side of a split
    items: list[str] = field(default_factory=list)  # texts, or paths from the source's folder
    notes: list[str] = field(default_factory=list)  # what was left out, and why
    table: Table | None = None
    review: Review | None = None
    grouping: Grouping | None = None  # if examples go together by group or in time
    cautions: list[str] = field(default_factory=list)  # about those groups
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
    def trusted(self) -> np.ndarray:
        """Which labels a person has looked at, and kept or corrected."""
        in_bulk = np.isin(np.arange(len(self.labels)), self.review.in_bulk if self.review else [])
        return self.reviewed & self.usable & ~in_bulk

    @property
    def features(self) -> list[tuple[str, str]]:
        return self.table.features if self.table else []

    def span(self, split: str) -> slice:
        return span(self.splits, split)

    def label_names(self, labels: np.ndarray) -> np.ndarray:
        """Empty for NO_LABEL."""
        return np.array([*map(printable, self.classes), ""], object)[labels]

    def split(
        self, holdout: Holdout | None, or_none: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The positions to train on and to test on. `or_none` allows an empty holdout."""
        train = np.flatnonzero(self.usable[self.span("train")])
        tested = self.span("test") if "test" in self.splits else slice(0, 0)
        test = tested.start + np.flatnonzero(self.usable[tested])
        if holdout and holdout.folds:
            train, held = self._fold(train, holdout)
            return train, np.concatenate([held, test])
        if holdout is None or self.copies is None:
            return train, test
        # By the given labels, so that corrections leave the same examples held out.
        given = np.flatnonzero(self.given_labels[self.span("train")] != NO_LABEL)
        labels = self.given_labels[given]
        if self.grouping:
            is_held = self.grouping[given].held_out(labels, holdout.percent, holdout.seed)
        else:
            is_held = stratified_holdout(labels, self.copies[given], holdout)
        is_test = is_held[np.searchsorted(given, train)]
        if not is_test.any() and not or_none:
            what = "groups or periods" if self.grouping else "distinct examples"
            raise UserError(f"There are too few {what} per class to hold any out.")
        return train[~is_test], train[is_test]

    def _fold(self, train: np.ndarray, holdout: Holdout) -> tuple[np.ndarray, np.ndarray]:
        """In time, the folds are the periods of the later half, and each learns from its past."""
        if self.grouping and self.grouping.is_time:
            periods = self.folds(train, holdout.seed, 2 * holdout.folds) - holdout.folds
            return train[periods < holdout.fold], train[periods == holdout.fold]
        is_held = self.folds(train, holdout.seed, holdout.folds) == holdout.fold
        return (train, train[:0]) if is_held.all() else (train[~is_held], train[is_held])

    def audited(self, holdout: Holdout | None) -> tuple[np.ndarray, np.ndarray]:
        """The positions that an audit's models learn from, and all the other usable ones."""
        known, is_other = self.split(holdout, or_none=True)[0], self.usable
        is_other[known] = False
        return known, np.flatnonzero(is_other)

    def copies_of(self, positions: np.ndarray) -> np.ndarray:
        return positions if self.copies is None else self.copies[positions]

    def grouping_of(self, positions: np.ndarray) -> Grouping | None:
        return self.grouping[positions] if self.grouping else None

    def folds(self, positions: np.ndarray, seed: int, count: int = FOLDS) -> np.ndarray:
        if self.grouping:
            return self.grouping[positions].folds(self.labels[positions], seed, count)
        return assign_folds(self.labels[positions], self.copies_of(positions), seed, count)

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
