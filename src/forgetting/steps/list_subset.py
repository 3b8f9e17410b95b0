"""A subset's ids → the examples to keep, with their names and labels."""

from forgetting.config.specs import Subset
from forgetting.core import csv
from forgetting.steps.aggregate import load_scores
from forgetting.steps.call import Call
from forgetting.steps.identities import identities
from forgetting.steps.select import load_subset


def list_subset(call: Call[Subset]) -> bytes:
    """`held_out` is there for programs that read it. No example is held out of this subset."""
    data, scores, subset = call.inputs.data, call.inputs.scores, call.inputs.subset
    assert subset
    table = identities(data, load_scores(scores) if scores else None)
    table["held_out"] = False
    return csv.encode(table[table["id"].isin(load_subset(subset))])
