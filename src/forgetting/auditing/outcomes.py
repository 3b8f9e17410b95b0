"""Whether a label is an outcome, which is partly chance. Its values cannot tell."""

import re

from forgetting.analysis.labels.boosting import MAX_COLUMNS
from forgetting.core.names import in_words
from forgetting.data.dataset import Prepared, load_inputs
from forgetting.data.examples import Examples

_NAMES = (
    r"\b(outcome|churn|attrit|exited|default|surviv|death|died|mortality|readmi|conver(sion|ted)|"
    r"purchased|clicked|cancel+ed)"
)


def is_named_as_one(examples: Examples) -> bool:
    return bool(examples.table and re.search(_NAMES, in_words(examples.table.label_column)))


def may_be_one(examples: Examples, data: Prepared) -> bool:
    """In any table. An array is one too, unless it is as wide as an encoder's vectors."""
    if examples.kind == "embedding":
        return bool(load_inputs(data).shape[1] <= MAX_COLUMNS)
    return examples.kind == "table"
