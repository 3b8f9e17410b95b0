"""Prepared examples → groups of duplicates, and how strange each example is."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from PIL import Image

from forgetting.analysis.copies.groups import around_originals
from forgetting.analysis.nearest import nearest
from forgetting.analysis.strays import WIDEST, strangeness
from forgetting.auditing.copies import tables, texts
from forgetting.auditing.copies.vectors import Vectors
from forgetting.auditing.measure import size_of
from forgetting.config.specs import Data
from forgetting.core import store
from forgetting.core.threads import single_threaded_products
from forgetting.data.dataset import load_examples, load_inputs
from forgetting.data.examples import Examples
from forgetting.data.points import as_points, whitened
from forgetting.data.sources import copies, images
from forgetting.data.sources.own import files_of
from forgetting.steps.call import Call

MAX_VALUES = 400_000_000
SHOWN = 4  # neighbours, as the reason for a flag


def _exact_copies(examples: Examples, inputs: np.ndarray, usable: np.ndarray) -> np.ndarray:
    if examples.kind != "text":
        return examples.copies_of(usable)
    keys = [(texts.plain(examples.items[index]), inputs[index].tobytes()) for index in usable]
    return pd.factorize(pd.Series(keys))[0]


def _opener(
    source: Data, examples: Examples, side: int
) -> Callable[[int], tuple[Image.Image, int]] | None:
    """For images whose files hold more than was prepared."""
    if not examples.items or images.is_small(source.survey):
        return None
    file = files_of(source, examples)

    def opened(index: int) -> tuple[Image.Image, int]:
        image = images.open_image(file(index), source.survey.levels, side).convert("RGB")
        return image, math.prod(size_of(file(index)))

    return opened


def _near_copies(
    source: Data,
    examples: Examples,
    inputs: np.ndarray,
    ids: np.ndarray,
    near: Vectors,
    is_encoded: bool,
    threads: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The original of each of the distinct examples `ids`, and how alike the two are."""
    if examples.kind == "image":
        from forgetting.auditing.copies.pictures import FINEST, Pictures  # slow to import

        pictures = Pictures(inputs, ids, _opener(source, examples, FINEST), threads)
        is_thorough = is_encoded or not images.is_small(source.survey)
        found = nearest(whitened(near.points[:, :WIDEST]), threads) if is_encoded else near.found
        matches = pictures.matches(found, is_thorough)
        return around_originals(len(ids), matches, pictures.compare)
    if examples.kind == "text":
        plain = texts.Texts([texts.plain(examples.items[index]) for index in ids], inputs[ids])
        return around_originals(len(ids), plain.matches(near.found), plain.compare)
    return around_originals(len(ids), near.matches(), near.compare)


def _nearest(usable: np.ndarray, member_of: np.ndarray, others: np.ndarray) -> np.ndarray:
    """An exact copy, or the example itself if it has none, and then the `others`."""
    members = pd.Series(usable).groupby(member_of)
    first, last = members.transform("first"), members.transform("last")
    return np.column_stack([np.where(usable == first, last, first), others]).astype(np.int32)


def search(
    source: Data,
    examples: Examples,
    inputs: np.ndarray,
    vectors: np.ndarray | None,
    threads: int = 1,
) -> dict:
    usable, is_encoded = np.flatnonzero(examples.usable), vectors is not None
    exact = _exact_copies(examples, inputs, usable)
    _, first, member_of = np.unique(exact, return_index=True, return_inverse=True)
    ids = usable[first]  # one of each set of exact copies
    is_embedding = is_encoded or examples.kind == "embedding"
    points = as_points(inputs if vectors is None else vectors, ids, is_embedding, MAX_VALUES)
    found = nearest(points, threads)

    group, similarity = member_of, np.ones(len(usable))
    is_original = np.ones(len(usable), bool)
    if examples.kind != "table" or is_encoded:
        near = Vectors(points, found)
        originals, alike = _near_copies(source, examples, inputs, ids, near, is_encoded, threads)
        group, similarity = originals[member_of], alike[member_of]
        is_original = group == member_of
    elif len(ids) < len(usable):
        is_from_memory = copies.is_copy(source.source)
        group = tables.originals(examples, inputs[ids], member_of, found.positions, is_from_memory)
    has_copy = np.bincount(group)[group] > 1

    labels = examples.labels[ids]
    scores, flagged = strangeness(points, labels, found, is_embedding)
    agreement = (labels[found.positions] == labels[:, None]).mean(axis=1, dtype=np.float32)
    return {
        "ids": usable,
        "nearest": _nearest(usable, member_of, ids[found.positions[member_of, :SHOWN]]),
        "group": group,
        "is_original": is_original,  # or an exact copy of it
        "variant": member_of,  # shared by exact copies
        "similarity": np.where(has_copy, np.nan_to_num(similarity, nan=1), np.nan),
        "agreement": agreement[member_of],  # the share of its neighbours that have its label
        "outlier_score": scores[member_of],
        "is_outlier": flagged[member_of] & ~examples.reviewed[usable],
    }


def find(call: Call[Data]) -> None:
    vectors = None
    if files := call.inputs.vectors:  # a table's other features come before them
        vectors = load_inputs(files)[:, -store.read_pickle(files.about)["width"] :]
    examples, inputs = load_examples(call.data), load_inputs(call.data)
    with single_threaded_products():
        found = search(call.spec, examples, inputs, vectors, call.machine.threads)
    store.save(call.output, found)
