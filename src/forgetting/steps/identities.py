"""Which example each id stands for."""

import numpy as np
import pandas as pd

from forgetting.core.errors import UserError
from forgetting.data.dataset import Prepared, load_examples
from forgetting.steps.aggregate import ScoreTable


def identities(data: Prepared | None, scores: ScoreTable | None = None) -> pd.DataFrame:
    """`id`, `name` and `label` of every training example, from the data or else from the runs."""
    if data is None:
        assert scores
        labels = np.where(scores.labels < 0, "", scores.labels.astype(str))
        return pd.DataFrame({"id": scores.ids, "name": "", "label": labels})
    examples = load_examples(data)
    count = examples.num_train
    labels = np.array([*examples.classes, ""], object)[examples.labels[:count]]
    if scores:
        _require_same_examples(scores, labels)
    return pd.DataFrame({"id": np.arange(count), "name": examples.names[:count], "label": labels})


def _require_same_examples(scores: ScoreTable, labels: np.ndarray) -> None:
    if len(scores.ids) != len(labels):
        raise UserError(
            f"The runs have {len(scores.ids)} examples, but the dataset has {len(labels)}. They "
            "must be the same examples in the same order; or leave `dataset` unset."
        )
    # The user's loop may number the classes in another way, but must group examples alike.
    pairs = pd.DataFrame({"theirs": scores.labels, "ours": labels})
    pairs = pairs[(pairs["theirs"] >= 0) & (pairs["ours"] != "")].drop_duplicates()
    if pairs["theirs"].duplicated().any() or pairs["ours"].duplicated().any():
        raise UserError(
            "The runs' labels are not those of the dataset; is the order of examples the same?"
        )
