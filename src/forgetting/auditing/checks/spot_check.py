"""A random sample to review, which measures how many labels are wrong."""

import pandas as pd

from forgetting.analysis.labels.spot_check import FEWEST
from forgetting.auditing.evidence import Evidence
from forgetting.auditing.findings import Cards, Check, Findings, Sentence

LINK = {"spot check": "list=spot_check"}
INVITATION = Sentence(
    "finding",
    "To measure how many labels are wrong, review the spot check (20 examples or more)",
    "It is a random sample, so it also finds the errors that the model has learned.",
    LINK,
)
HAS_GAPS = Sentence(
    "finding",
    "The spot check does not count yet: keep or relabel its first 20 examples or more, skipping at "
    "most one in ten",
    links=LINK,
)
ADVICE = (
    "Keep or relabel these in order. You may stop after 20, and each further one narrows the "
    "range. The model's view is hidden, as it would sway you."
)


def table(evidence: Evidence) -> pd.DataFrame:
    sample = evidence.verdicts.spot_check
    rows = evidence.rows.iloc[sample.ids].assign(chance=sample.chances)
    if evidence.examples.review:  # the label that was drawn
        rows["label"] = evidence.examples.label_names(evidence.examples.given_labels[sample.ids])
    return rows


def find(evidence: Evidence) -> Findings:
    rows, is_measured = evidence.table(table), bool(evidence.verdicts.checked)
    has_begun = evidence.reviewed[rows.index[:FEWEST]].sum() >= FEWEST / 2
    rows = rows[~evidence.reviewed[rows.index]]
    cards = Cards("spot_check", "Spot check", ADVICE, rows[[]])
    sentences = [] if is_measured else [HAS_GAPS if has_begun else INVITATION]
    return Findings({"measured": is_measured}, sentences, [cards])


CHECK = Check("spot_check", ("audit", "can_be_corrected"), find, table, ("measured",))
