"""What the corrections did to the test accuracy."""

from forgetting.auditing.evidence import Evidence
from forgetting.auditing.findings import Check, Findings, Sentence
from forgetting.core import csv

HEADLINE = (
    "On the {test_examples:,} test examples that the review left alone, your corrections took a "
    "network's accuracy from {before:.1f}% to {after:.1f}%; the gain is between "
    "{gain_low:+z.1f} and {gain_high:+z.1f}"
)
ON_ALL = ". On all {all_test_examples:,}, it was {before_on_all:.1f}% before"
DETAIL = (
    "The interval holds with 90% confidence. If your data has no test split, the test examples are "
    "those that were held out from training."
)


def find(evidence: Evidence) -> Findings:
    assert evidence.gain
    rows = csv.read(evidence.gain).to_dict("records")  # none, if no test example was left alone
    sentences = []
    for row in rows:
        ending = ON_ALL if row["test_examples"] < row["all_test_examples"] else ""
        sentences.append(Sentence("finding", (HEADLINE + ending).format(**row), DETAIL))
    return Findings({"correction_gain": rows[0] if rows else None}, sentences)


CHECK = Check("gain", ("gain",), find, counts=("correction_gain",))
