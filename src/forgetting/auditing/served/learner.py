"""The labels' lists in the order that the decisions so far have taught."""

import copy
import threading
from functools import cached_property

import numpy as np
import pandas as pd

from forgetting.auditing.checks import labels
from forgetting.auditing.evidence import Evidence
from forgetting.auditing.learn import after_review, points_of
from forgetting.core.threads import single_threaded_products
from forgetting.data.dataset import load_inputs
from forgetting.data.examples import Examples
from forgetting.steps.correct import Decision, with_decisions
from forgetting.steps.verdicts import Verdicts


class Learner:
    def __init__(self, evidence: Evidence) -> None:
        assert evidence.data
        self.evidence, self.inputs = evidence, load_inputs(evidence.vectors or evidence.data)
        self.verdicts = evidence.verdicts
        self.lists = {cards.name: cards.rows for cards in labels.cards(evidence)}
        self._first_flags = self.lists["flagged"].index
        self._decided: dict[int, Decision] = {}
        self._lock = threading.Lock()

    @cached_property
    def _points(self) -> np.ndarray:
        return points_of(self.evidence.verdicts, self.evidence.examples, self.inputs)

    def _learned(self, examples: Examples) -> Verdicts:
        with single_threaded_products():
            after = after_review(copy.deepcopy(self.evidence.verdicts), examples, self._points)
        # An example that is decided stays in its list, as it was when the reviewer saw it.
        for name, before in self.verdicts.splits.items():
            judged = after.splits.setdefault(name, before)
            is_decided = examples.reviewed[examples.span(name)]
            for field in ("suspicion", "wrong_probability", "flagged", "rival"):
                getattr(judged, field)[is_decided] = getattr(before, field)[is_decided]
        return after

    def learn(self, decided: dict[int, Decision]) -> None:
        """Recorded runs number the classes in their own way, so nothing is learned for them."""
        with self._lock:
            if decided == self._decided or not self.evidence.can_be_corrected:
                return
            examples = with_decisions(self.evidence.examples, decided)
            if examples.usable[examples.span("train")].any():
                self.verdicts, self._decided = self._learned(examples), decided
                flagged, others = labels.cards(self.evidence.with_verdicts(self.verdicts))
                # A new flag does not leave the list in which its look-alikes were found.
                new = flagged.rows[~flagged.rows.index.isin(self._first_flags)]
                self.lists = {"flagged": flagged.rows, "doubtful": pd.concat([new, others.rows])}

    def suggestions(self, positions: list[int]) -> pd.Series:
        lists = [rows["suggested_label"] for rows in self.lists.values()]
        found = pd.concat(part.loc[part.index.intersection(positions)] for part in lists)
        return found[~found.index.duplicated()]

    def still_wrong(self) -> dict[str, int] | None:
        """Of the training labels, once the spot check has measured that."""
        train, checked = self.verdicts.train, self.verdicts.checked
        return {"low": train.wrong_low, "high": train.wrong_high} if checked else None
