"""Copies of a table's rows: equal in every feature, and not by chance."""

import numpy as np
import pandas as pd

from forgetting.analysis.copies import rows
from forgetting.data.examples import Examples

MOSTLY_DISTINCT = 0.5  # of the ids. Fewer name a patient or the like, whose visits may be equal.


def _ids(examples: Examples, is_from_memory: bool) -> np.ndarray | None:
    """Of the usable rows, as numbers, if the table has any."""
    names = examples.names
    if not examples.table or names == examples.table.places:
        return None
    if is_from_memory and set(names) == set(map(str, range(len(names)))):  # a default index
        return None
    return pd.factorize(np.array(names, object)[examples.usable])[0]


def originals(
    examples: Examples,
    distinct: np.ndarray,
    member_of: np.ndarray,
    near: np.ndarray,
    is_from_memory: bool,
) -> np.ndarray:
    """A number for each usable row, which only its copies share.

    Each is one of the `distinct` rows, and `near` are the neighbours among those.
    """
    sizes = np.bincount(member_of)
    features: dict[str | int, list[int]] = {}
    for index in range(distinct.shape[1]):
        features.setdefault(examples.features[index][0] if examples.features else index, []).append(
            index
        )
    columns = [rows.codes_of(distinct, of_column) for of_column in features.values()]
    columns = rows.independent(columns, member_of)
    is_copied = rows.beyond_chance(columns, sizes, near)
    apart = np.arange(len(member_of))
    if (ids := _ids(examples, is_from_memory)) is not None:
        is_copied &= rows.has_no_near_miss(columns, near)
        apart = ids if ids.max() >= MOSTLY_DISTINCT * len(ids) else apart
    keys = member_of * (len(member_of) + 1) + np.where(is_copied[member_of], 0, 1 + apart)
    return np.unique(keys, return_inverse=True)[1]
