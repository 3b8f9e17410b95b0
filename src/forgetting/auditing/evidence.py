"""What the checks go by. Each file is read when a check first asks for it."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.config.specs import Folding, Holdout
from forgetting.core import store
from forgetting.data.dataset import Prepared, load_examples, load_inputs
from forgetting.data.examples import Examples
from forgetting.steps.aggregate import ScoreTable, load_scores
from forgetting.steps.identities import identities, of_every_split
from forgetting.steps.verdicts import Verdicts, load_verdicts

Table = Callable[["Evidence"], pd.DataFrame]


@dataclass
class Evidence:
    data: Prepared | None = None  # recorded runs may come without
    vectors: Prepared | None = None
    audit: Path | None = None
    neighbours: Path | None = None
    measures: Prepared | None = None  # of images, sound and texts
    recorded: Path | None = None  # the scores of recorded runs
    gain: Path | None = None  # the table correction_gain
    holdout: Holdout | None = None
    folding: Folding | None = None
    why_encoder: str | None = None  # for texts
    has_test_verdicts: bool = False
    has_further_verdicts: bool = False
    can_be_corrected: bool = False
    has_pred_probs: bool = False

    def __post_init__(self) -> None:
        self._tables: dict[Table, pd.DataFrame] = {}

    def table(self, make: Table) -> pd.DataFrame:
        """A check's table, which is made once."""
        if make not in self._tables:
            self._tables[make] = make(self)
        return self._tables[make]

    def with_verdicts(self, verdicts: Verdicts) -> "Evidence":
        """The files that were read are shared."""
        other = copy.copy(self)
        other.verdicts, other._tables = verdicts, {}
        return other

    @cached_property
    def examples(self) -> Examples:
        assert self.data
        return load_examples(self.data)

    @cached_property
    def verdicts(self) -> Verdicts:
        assert self.audit
        return load_verdicts(self.audit)

    @cached_property
    def scores(self) -> ScoreTable | None:
        return load_scores(self.recorded) if self.recorded else None

    @cached_property
    def rows(self) -> pd.DataFrame:
        """`split`, `id`, `name` and `label` of every example, by position."""
        if self.data:
            return of_every_split(self.examples, self.scores)
        return identities(None, self.scores).assign(split="train")

    @cached_property
    def reviewed(self) -> np.ndarray:
        return self.examples.reviewed if self.data else np.zeros(len(self.rows), bool)

    @cached_property
    def _searched(self) -> dict[str, np.ndarray]:
        assert self.neighbours
        return store.read_pickle(self.neighbours)

    @cached_property
    def near(self) -> pd.DataFrame:
        """The usable examples' rows, with what `find_neighbours` found."""
        found = {k: v for k, v in self._searched.items() if k not in ("ids", "nearest")}
        return self.rows.iloc[self._searched["ids"]].assign(**found)

    def nearest(self, position: int) -> list[int]:
        """To a usable example, the nearest first."""
        if not self.neighbours:
            return []
        found = self._searched["nearest"][np.searchsorted(self._searched["ids"], position)]
        return [other for other in found.tolist() if other != position]

    @cached_property
    def properties(self) -> dict[str, np.ndarray]:
        """What `measure` found, by position."""
        assert self.measures
        names = store.read_pickle(self.measures.about)["properties"]
        return dict(zip(names, np.array(load_inputs(self.measures), float).T, strict=True))
