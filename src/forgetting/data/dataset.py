"""Prepared data: the training examples in the order of their ids, then the test examples."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from forgetting import store
from forgetting.errors import UserError
from forgetting.randomness import stream
from forgetting.specs import Data, Holdout, Vectors


@dataclass
class Examples:
    """All that is known of the examples, but for their inputs."""

    labels: np.ndarray  # indices into `classes`
    classes: list[str]
    names: list[str]
    num_train: int
    groups: np.ndarray | None = None  # equal for exact duplicates
    items: list[str] = field(default_factory=list)  # texts, or paths from the source's folder
    notes: list[str] = field(default_factory=list)  # what was left out, and why

    def split(self, holdout: Holdout | None) -> tuple[np.ndarray, np.ndarray]:
        """The ids to train on and the ids to test on."""
        ids = np.arange(len(self.labels))
        if holdout is None or self.groups is None:
            return ids[: self.num_train], ids[self.num_train :]
        is_test = stratified_holdout(self.labels, self.groups, holdout)
        if not is_test.any():
            raise UserError("There are too few distinct examples per class to hold any out.")
        return ids[~is_test], ids[is_test]


def stratified_holdout(labels: np.ndarray, groups: np.ndarray, holdout: Holdout) -> np.ndarray:
    """Whether each example is held out. A group stays together, and each class keeps examples."""
    _, first, group, sizes = np.unique(groups, True, True, True)
    mixed = np.bincount(group, labels != labels[first][group]) > 0
    room = np.floor(np.bincount(labels) * holdout.percent / 100 + 0.5 - 1e-9)
    held = np.zeros(len(first), bool)
    for index in stream(holdout.seed, "holdout").permutation(np.flatnonzero(~mixed)):
        label = labels[first[index]]
        if sizes[index] <= room[label]:
            held[index] = True
            room[label] -= sizes[index]
    return held[group]


def chunks(count: int, row_size: int, values: int = 1 << 20) -> Iterator[slice]:
    """Slices that cover `count` rows, each of about `values` numbers."""
    step = max(1, values // max(1, row_size))
    return (slice(start, start + step) for start in range(0, count, step))


def write_inputs(spec: Data | Vectors, count: int, blocks: Iterable[np.ndarray]) -> None:
    """A block at a time, so that the whole never has to fit in memory."""
    with store.atomic(spec.outputs[1]) as file:
        for block in blocks:
            if not file.tell():
                shape = (count, *block.shape[1:])
                header = {"descr": block.dtype.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(block.tobytes())


def load_inputs(spec: Data | Vectors) -> np.ndarray:
    """Images as (count, height, width, channels), or vectors as (count, features)."""
    path: Path = spec.outputs[1]
    try:
        return np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise UserError(f"Cannot read {path}: {error}. {store.REMAKE}") from error


def save_examples(spec: Data, examples: Examples) -> None:
    store.save(spec.path, vars(examples))


def load_examples(spec: Data) -> Examples:
    content = store.read_pickle(spec.path)
    return Examples(**{key: value for key, value in content.items() if key != "format"})
