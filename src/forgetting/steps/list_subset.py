"""A subset's ids → the examples to keep, with their names and labels."""

from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.config.specs import Subset
from forgetting.core import csv
from forgetting.core.errors import UserError
from forgetting.data.dataset import Prepared, load_examples
from forgetting.steps.aggregate import ScoreTable, load_scores
from forgetting.steps.select import load_subset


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


def list_subset(spec: Subset, subset: Path, scores: Path | None, data: Prepared | None) -> bytes:
    """Examples that the workflow held out are all kept, and marked."""
    table = identities(data, load_scores(scores) if scores and not spec.holdout else None)
    table["held_out"] = False
    if data and spec.holdout:
        table.loc[load_examples(data).split(spec.holdout)[1], "held_out"] = True
    return csv.encode(table[table["id"].isin(load_subset(subset)) | table["held_out"]])
