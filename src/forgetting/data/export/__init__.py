"""The user's data, written again in the form that it came in, with changes."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Changes:
    """By the examples' positions in the prepared data."""

    dropped: np.ndarray
    # A relabelled example takes its label from one that has it, and so as the source spells it.
    donors: dict[int, int]
