"""A subset's ids → the examples to keep, with their names and labels."""

from pathlib import Path

from forgetting.config.specs import Subset
from forgetting.core import csv
from forgetting.data.dataset import Prepared, load_examples
from forgetting.steps.aggregate import load_scores
from forgetting.steps.identities import identities
from forgetting.steps.select import load_subset


def list_subset(spec: Subset, subset: Path, scores: Path | None, data: Prepared | None) -> bytes:
    """Examples that the workflow held out are all kept, and marked."""
    table = identities(data, load_scores(scores) if scores and not spec.holdout else None)
    table["held_out"] = False
    if data and spec.holdout:
        table.loc[load_examples(data).split(spec.holdout)[1], "held_out"] = True
    return csv.encode(table[table["id"].isin(load_subset(subset)) | table["held_out"]])
