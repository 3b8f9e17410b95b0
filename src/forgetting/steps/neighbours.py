"""Prepared examples → groups of duplicates, and how strange each example is."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from forgetting.analysis import neighbours
from forgetting.config.specs import Machine
from forgetting.core import store
from forgetting.data.dataset import EMBEDDING, Examples, Prepared, load_examples, load_inputs
from forgetting.data.points import as_points, unit
from forgetting.data.sources.labels import folded

MAX_VALUES = 400_000_000
TEXTS_COMPARED = 2  # of each text's neighbours
SHARED_LETTERS = 0.88


def _plain_text(text: str) -> str:
    return " ".join(re.findall(r"\w+", folded(text))) or text


def _shared_letters(first: str, second: str) -> float:
    """The share of their runs of three letters that both have."""
    a, b = ({text[i : i + 3] for i in range(max(1, len(text) - 2))} for text in (first, second))
    return len(a & b) / len(a | b)


@dataclass
class _Search:
    """One example of each set of exact copies, and what lies near it."""

    points: np.ndarray
    found: neighbours.Neighbours

    @classmethod
    def of(cls, inputs: np.ndarray, ids: np.ndarray, is_embedding: bool) -> "_Search":
        points = as_points(inputs, ids, is_embedding, MAX_VALUES)
        return cls(points, neighbours.nearest(points))

    def cosines(self, pairs: np.ndarray) -> np.ndarray:
        return (unit(self.points[pairs[0]]) * unit(self.points[pairs[1]])).sum(axis=1)


def search(examples: Examples, inputs: np.ndarray, vectors: np.ndarray | None, kind: str) -> dict:
    usable = np.flatnonzero(examples.labels >= 0)
    exact = examples.groups_of(usable)
    if kind == "text":
        texts = [_plain_text(examples.items[index]) for index in usable]
        numbers: dict[str, int] = {}
        exact = np.array([numbers.setdefault(text, len(numbers)) for text in texts])
    _, first, member_of, sizes = np.unique(
        exact, return_index=True, return_inverse=True, return_counts=True
    )
    ids = usable[first]
    is_table = kind == "vector" and (bool(examples.features) or inputs.shape[1] < EMBEDDING)
    if vectors is not None:
        main = _Search.of(vectors[:, len(examples.features) :], ids, is_embedding=True)
    else:
        main = _Search.of(inputs, ids, is_embedding=kind == "vector" and not is_table)

    is_copied = sizes > 1
    if is_table:
        is_copied = neighbours.beyond_chance(inputs[ids], sizes, main.found)
        pairs, alike = np.zeros((2, 0), int), np.zeros(0)
    elif kind == "text":
        nearest = main.found.positions[:, :TEXTS_COMPARED]
        pairs = np.stack([np.arange(len(ids)).repeat(nearest.shape[1]), nearest.ravel()])
        alike = np.array([_shared_letters(texts[a], texts[b]) for a, b in first[pairs].T])
        pairs, alike = pairs[:, alike >= SHARED_LETTERS], alike[alike >= SHARED_LETTERS]
    else:  # an encoder sees a photo's subject, so its pixels tell a copy better
        by_pixels = kind == "image" and vectors is not None
        near = _Search.of(inputs, ids, is_embedding=False) if by_pixels else main
        alike = near.cosines(pairs := neighbours.close_pairs(near.found))
    similarity = np.where(is_copied, 1.0, np.nan)
    for side in pairs[:, pairs[0] != pairs[1]]:
        np.fmax.at(similarity, side, alike[pairs[0] != pairs[1]])
    scores, flagged = neighbours.strangeness(main.points, examples.labels[ids], main.found)
    return {
        "ids": usable,
        "group": neighbours.join(len(ids), pairs)[member_of],
        "similarity": similarity[member_of],  # NaN where an example has no duplicate
        "outlier_score": scores[member_of],
        "is_outlier": flagged[member_of] & ~np.isin(usable, examples.reviewed),
    }


def find(
    spec: dict[str, str], data: Prepared, vectors: Prepared | None, output: Path, machine: Machine
) -> None:
    encoded = load_inputs(vectors) if vectors else None
    with threadpool_limits(machine.threads):
        store.save(output, search(load_examples(data), load_inputs(data), encoded, spec["kind"]))
