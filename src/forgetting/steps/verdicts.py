"""The file that `judge_labels` writes, which every table, page and subset takes its flags from."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from forgetting.analysis.labels import spot_check
from forgetting.core import store

FORMAT = 2


@dataclass
class Judged:
    """Of one split, by id. An example that was never seen is not judged."""

    suspicion: np.ndarray
    wrong_probability: np.ndarray
    flagged: np.ndarray
    rival: np.ndarray
    wrong_low: int
    wrong_high: int
    accuracy: float | None = None  # in percent, of models that never saw these examples

    @classmethod
    def of_none(cls, count: int) -> "Judged":
        unknown = np.full(count, np.nan)
        return cls(unknown, unknown, np.zeros(count, bool), np.full(count, -1), 0, 0)

    def clear(self, reviewed: np.ndarray, removed: np.ndarray) -> None:
        """A person has settled these."""
        self.flagged[reviewed], self.wrong_probability[reviewed] = False, 0
        self.suspicion[removed], self.wrong_probability[removed] = np.nan, np.nan
        self.rival[removed] = -1


@dataclass
class Verdicts:
    splits: dict[str, Judged]  # those with an example to judge
    learned: bool
    accuracies: dict[str, float] | None  # on examples never seen, which recorded runs do not have
    may_be_outcomes: bool = False
    is_outcome: bool = False  # by the settings or its name, so it was judged as one
    misspelt: dict[str, str] = field(default_factory=dict)  # classes, and which each may mean
    # The rest is known after a review.
    sample: tuple[np.ndarray, np.ndarray, float] | None = None  # as it was first drawn
    checked: int = 0  # how long a start of that is decided
    unseen: int = 0  # how many in that start were neither kept nor corrected one by one
    corrected: int = 0  # training labels, one by one

    @property
    def spot_check(self) -> spot_check.Sample:
        if self.sample:
            return spot_check.Sample(*self.sample)
        return spot_check.draw(self.train.wrong_probability, np.isfinite(self.train.suspicion))

    @property
    def train(self) -> Judged:
        return self.splits["train"]

    def save(self, path: Path) -> None:
        store.write_pickle(path, asdict(self) | {"format": FORMAT})


def load_verdicts(path: Path) -> Verdicts:
    content = store.read_pickle(path, newest=FORMAT)
    if content.pop("format") == 1:
        content["splits"] = {name: content.pop(name) for name in ("train", "test")}
    splits = {name: Judged(**judged) for name, judged in content.pop("splits").items() if judged}
    return Verdicts(splits, **content)
