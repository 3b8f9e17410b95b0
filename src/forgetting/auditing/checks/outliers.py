"""Every example, the one that is least like the rest first."""

import pandas as pd

from forgetting.auditing.evidence import Evidence
from forgetting.auditing.findings import BY_A_FITTED_BAR, Cards, Check, Findings, Sentence

FEWEST_CARDS, MOST_CARDS = 24, 500


def table(evidence: Evidence) -> pd.DataFrame:
    rows = evidence.near.rename(columns={"is_outlier": "flagged"})
    rows = rows.sort_values("outlier_score", ascending=False, kind="stable")
    return rows[["split", "id", "name", "label", "outlier_score", "flagged"]]


def find(evidence: Evidence) -> Findings:
    rows = evidence.table(table)
    count = int(rows["flagged"].sum())
    shown = rows[~evidence.reviewed[rows.index]].head(min(max(count, FEWEST_CARDS), MOST_CARDS))
    reason = "{:.1f} deviations stranger than usual".format
    detail = (
        "The strangest examples are listed below, flagged or not. Clean data gets up to a few "
        "flags in a hundred."
    )
    cards = pd.DataFrame(
        {"is_outlier": shown["flagged"], "reason": shown["outlier_score"].map(reason)}
    )
    sentence = Sentence("finding", f"Outliers: {count:,}", detail)
    return Findings({"outliers": count}, [sentence], [Cards("outliers", "Outliers", cards)])


CHECK = Check(
    "outliers",
    ("neighbours",),
    find,
    table,
    ("outliers",),
    {"outliers": "outliers"},
    BY_A_FITTED_BAR,
)
