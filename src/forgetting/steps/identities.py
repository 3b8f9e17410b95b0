"""Which example each id stands for."""

import numpy as np
import pandas as pd

from forgetting.core.errors import UserError
from forgetting.core.names import printable
from forgetting.data.dataset import Prepared, load_examples
from forgetting.data.examples import Examples
from forgetting.steps.aggregate import ScoreTable


def of_every_split(examples: Examples, scores: ScoreTable | None = None) -> pd.DataFrame:
    """`split`, `id`, `name` and `label`, by position. Any `scores` must be of these examples."""
    labels, sizes = examples.label_names(examples.labels), list(examples.splits.values())
    if scores:
        _require_same_examples(scores, labels[examples.span("train")])
    columns = {
        "split": np.array(list(examples.splits), object).repeat(sizes),
        "id": np.concatenate([np.arange(size) for size in sizes]),
        "name": [*map(printable, examples.names)],
        "label": labels,
    }
    return pd.DataFrame(columns)


def identities(data: Prepared | None, scores: ScoreTable | None = None) -> pd.DataFrame:
    """`id`, `name` and `label` of every training example, from the data or else from the runs."""
    if data is None:
        assert scores
        labels = np.where(scores.labels < 0, "", scores.labels.astype(str))
        return pd.DataFrame({"id": scores.ids, "name": "", "label": labels})
    examples = load_examples(data)
    return of_every_split(examples, scores).iloc[examples.span("train")].drop(columns="split")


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
