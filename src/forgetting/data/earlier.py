"""What was decoded or encoded for an earlier state of the data, to spare unchanged examples."""

import contextlib
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from forgetting.core import store
from forgetting.core.errors import UserError
from forgetting.data.dataset import FORMAT, Prepared, load_inputs

LATEST = 3  # states that are looked at
UNKNOWN = 0  # the fingerprint of an example that nothing can be taken from


def fingerprints(contents: Iterable[bytes], how: Any = "") -> np.ndarray:
    """A number for each content. `how` is all else that the result for it depends on."""
    salt = repr(how).encode() if how else b""
    digests = b"".join(hashlib.sha256(salt + content).digest()[:8] for content in contents)
    return np.frombuffer(digests, np.int64)


@dataclass
class Stock:
    """Finished work, and where in it each example is: `rows` has −1 for one that is not."""

    about: dict[str, Any]
    inputs: np.ndarray
    rows: np.ndarray


def rows_of(wanted: np.ndarray, held: np.ndarray) -> np.ndarray:
    known, first = np.unique(held, return_index=True)
    rows, is_held = np.full(len(wanted), -1), np.isin(wanted, known) & (wanted != UNKNOWN)
    rows[is_held] = first[np.searchsorted(known, wanted[is_held])]
    return rows


def _states(output: Prepared) -> list[Prepared]:
    """Those that the same settings and code made, the latest first."""
    _, settings, _, code = output.about.parent.name.rsplit("-", 3)
    found = output.about.parents[1].glob(f"*-{settings}-*-{code}/{output.about.name}")
    latest = sorted(found, key=lambda path: -path.stat().st_mtime)[:LATEST]
    return [Prepared(path, path.with_name(output.inputs.name)) for path in latest]


def find(output: Prepared, wanted: np.ndarray) -> Stock | None:
    """The state that has most of the `wanted` fingerprints, if any has one."""
    found = []
    for files in _states(output):
        with contextlib.suppress(UserError):  # a damaged state only saves no time
            about = store.read_pickle(files.about, newest=FORMAT)
            rows = rows_of(wanted, about.get("fingerprints", wanted[:0]))
            if (rows >= 0).any():
                found.append(Stock(about, load_inputs(files), rows))
    return max(found, key=lambda state: np.sum(state.rows >= 0), default=None)
