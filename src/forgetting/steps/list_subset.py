"""A subset's ids → the examples to keep, with their names and labels."""

from forgetting.config.specs import Subset
from forgetting.core import csv
from forgetting.data.dataset import load_examples
from forgetting.steps.aggregate import load_scores
from forgetting.steps.call import Call
from forgetting.steps.identities import identities
from forgetting.steps.select import load_subset


def list_subset(call: Call[Subset]) -> bytes:
    """Examples that the workflow held out are all kept, and marked."""
    spec, data, scores, subset = call.spec, call.inputs.data, call.inputs.scores, call.inputs.subset
    assert subset
    table = identities(data, load_scores(scores) if scores and not spec.holdout else None)
    table["held_out"] = False
    if data and spec.holdout:
        table.loc[load_examples(data).split(spec.holdout)[1], "held_out"] = True
    return csv.encode(table[table["id"].isin(load_subset(subset)) | table["held_out"]])
