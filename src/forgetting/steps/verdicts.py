"""The file that `judge_labels` writes, which every table, page and subset takes its flags from."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from forgetting.core import store


@dataclass
class Judged:
    """Of one split, by id. An example that was never seen is not judged."""

    suspicion: np.ndarray
    wrong_probability: np.ndarray
    flagged: np.ndarray
    rival: np.ndarray
    wrong_low: int
    wrong_high: int

    @classmethod
    def of_none(cls, count: int) -> "Judged":
        unknown = np.full(count, np.nan)
        return cls(unknown, unknown, np.zeros(count, bool), np.full(count, -1), 0, 0)

    def clear(self, reviewed: np.ndarray) -> None:
        """A person has settled these."""
        settled = int(self.flagged[reviewed].sum())
        self.wrong_low, self.wrong_high = (
            max(0, self.wrong_low - settled),
            self.wrong_high - settled,
        )
        self.flagged[reviewed], self.wrong_probability[reviewed] = False, 0


@dataclass
class Verdicts:
    train: Judged
    test: Judged | None
    learned: bool
    accuracies: dict[str, float] | None  # on examples never seen, which recorded runs do not have
    may_be_outcomes: bool = False

    def save(self, path: Path) -> None:
        store.save(path, asdict(self))


def load_verdicts(path: Path) -> Verdicts:
    content = store.read_pickle(path)
    test = Judged(**content["test"]) if content["test"] else None
    about = content["learned"], content["accuracies"], content["may_be_outcomes"]
    return Verdicts(Judged(**content["train"]), test, *about)
