"""Every example, the one that is least like the rest first."""

import pandas as pd

from forgetting.auditing.evidence import Evidence
from forgetting.auditing.findings import BY_A_FITTED_BAR, Cards, Check, Findings, Sentence

FEWEST_CARDS, MOST_OFFLINE = 24, 500
ADVICE = (
    "These are least like the rest, and may not belong in the data. Where few are flagged, the "
    "next strangest follow them."
)


def table(evidence: Evidence) -> pd.DataFrame:
    rows = evidence.near.rename(columns={"is_outlier": "flagged"})
    rows = rows.sort_values("outlier_score", ascending=False, kind="stable")
    return rows[["split", "id", "name", "label", "outlier_score", "flagged"]]


def find(evidence: Evidence) -> Findings:
    rows = evidence.table(table)
    count = int(rows["flagged"].sum())
    shown = rows[~evidence.reviewed[rows.index]].head(max(count, FEWEST_CARDS))
    reasons = shown["outlier_score"].map("{:.1f} deviations stranger than usual".format)
    listed = pd.DataFrame({"reason": reasons, "is_extra": ~shown["flagged"]})
    cards = Cards("outliers", "Outliers", ADVICE, listed, ("keep", "remove"), slice(MOST_OFFLINE))
    headline = f"Outliers: {count:,}"
    detail = "See whether they belong. Clean data gets up to a few flags in a hundred." * bool(
        count
    )
    sentence = Sentence("finding", headline, detail, {headline: "list=outliers"} if count else {})
    return Findings({"outliers": count}, [sentence], [cards])


CHECK = Check(
    "outliers",
    ("neighbours",),
    find,
    table,
    ("outliers",),
    {"outliers": "outliers"},
    BY_A_FITTED_BAR,
)
