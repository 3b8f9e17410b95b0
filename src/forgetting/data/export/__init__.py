"""The user's data, written again in the form that it came in, but for what a review changed."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

Key = int | str  # of a cell in its row: a position, or a name


@dataclass
class Changes:
    """By the examples' positions in the prepared data."""

    dropped: np.ndarray
    # A relabelled example takes its label from one that has it, and so as the source spells it.
    donors: dict[int, int]


@dataclass
class Edits:
    """Of one table, by the numbers of its rows."""

    dropped: set[int] = field(default_factory=set)
    cells: dict[int, dict[Key, Any]] = field(default_factory=dict)
