"""The layout of recorded dynamics.

Each array is (presentations, examples), padded below an example's own number of presentations.
Where padding would dwarf the data, each is instead flat: example 0's history, then example 1's.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

ARRAYS = ("correct", "loss", "margin", "rival", "error_norm", "step")
BLOCK = 1 << 18  # values analysed at a time, which then stay in cache
MAX_PADDING = 10_000_000  # cells, beyond three times the data


def _stable_order(values: np.ndarray) -> np.ndarray:
    """Of non-negative 32-bit values. Sorting them with their places is far faster than argsort."""
    keys = values.astype(np.int64) << 32
    keys |= np.arange(len(values))
    keys.sort()
    keys &= 2**32 - 1
    return keys


def assemble(ids: np.ndarray, log: dict[str, np.ndarray]) -> dict[str, Any]:
    """A run's arrays, for ascending `ids`, from a log of presentations in the order of time."""
    order = _stable_order(log["ids"])
    counts = np.bincount(log["ids"], minlength=ids[-1] + 1)[ids]
    ends = np.cumsum(counts)
    labels = np.where(counts > 0, log["labels"][order[ends - 1]], -1).astype(np.int64)
    by_id = np.zeros(ids[-1] + 1, log["labels"].dtype)
    by_id[ids] = labels
    relabelled = len(np.unique(log["ids"][log["labels"] != by_id[log["ids"]]]))
    padding = None
    if counts.max() * len(ids) <= 4 * len(order) + MAX_PADDING:
        slots = np.arange(counts.max())[:, None]
        order, padding = order.take(ends - counts + slots, mode="clip"), slots >= counts
    arrays = {name: log[name][order] for name in ARRAYS if name in log}
    if padding is not None:
        for array in arrays.values():
            array[padding] = {"b": False, "f": np.nan, "i": -1}[array.dtype.kind]
    about = {"labels": labels, "presentations": counts, "relabelled": relabelled}
    return {"ids": ids.astype(np.int64), **about, **arrays}


def merge(shards: list[dict[str, Any]]) -> dict[str, Any]:
    """One run from the files of its ranks, interleaved by step."""
    parts: dict[str, list[np.ndarray]] = {}
    for shard in shards:
        counts = shard["presentations"]
        for name in ("ids", "labels"):
            parts.setdefault(name, []).append(shard[name].astype(np.int32).repeat(counts))
        for name in ARRAYS:
            array = shard[name]
            flat = array if array.ndim == 1 else array.T[np.arange(len(array)) < counts[:, None]]
            parts.setdefault(name, []).append(flat)
    order = np.argsort(np.concatenate(parts.pop("step")), kind="stable")
    return assemble(shards[0]["ids"], {name: np.concatenate(parts[name])[order] for name in parts})


def blocks(
    run: dict[str, Any], names: Iterable[str]
) -> Iterator[tuple[np.ndarray, dict[str, np.ndarray]]]:
    """Positions of examples with equally long histories, and their arrays with no padding."""
    counts, names = run["presentations"], list(names)
    starts = np.cumsum(counts) - counts
    for length in np.unique(counts[counts > 0]):
        alike, width = np.flatnonzero(counts == length), max(1, BLOCK // length)
        for first in range(0, len(alike), width):
            positions = alike[first : first + width]
            index: Any
            if run["correct"].ndim == 1:
                index = starts[positions] + np.arange(length)[:, None]
            elif len(alike) == len(counts):
                index = slice(length), slice(first, first + width)  # a view, not a copy
            else:
                index = slice(length), positions
            yield positions, {name: run[name][index] for name in names}
