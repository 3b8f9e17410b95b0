"""Exact and near copies, in groups. Those with conflicting labels come first, then leaks."""

import numpy as np
import pandas as pd

from forgetting.auditing.evidence import Evidence
from forgetting.auditing.findings import Cards, Check, Findings, Sentence

MOST_OFFLINE = 1000
LARGELY = 0.2  # of a split
ADVICE = (
    "Keep one of each group. Where the labels conflict, look closely: a detail may tell the "
    "examples apart."
)
COUNTS = {
    "duplicate_groups": "groups of duplicates",
    "conflicting_groups": "duplicates with conflicting labels",
    "leaked": "test examples with a copy in training",
}


def table(evidence: Evidence) -> pd.DataFrame:
    """Each group starts with its original, of which every other member is a copy."""
    copies = evidence.near.dropna(subset="similarity")
    groups, known = copies["group"], evidence.examples.audited(evidence.holdout)[0]
    is_known = pd.Series(copies.index.isin(known), copies.index)
    copies = copies.assign(
        leak=~is_known & is_known.groupby(groups).transform("any"),
        conflict=copies["label"].groupby(groups).transform("nunique") > 1,
    )
    has_leak = copies["leak"].groupby(groups).transform("any")
    order = np.lexsort([~copies["is_original"], groups, ~has_leak, ~copies["conflict"]])
    copies = copies.iloc[order].assign(group=pd.factorize(groups.iloc[order])[0] + 1)
    return copies[["group", "split", "id", "name", "label", "similarity", "leak", "conflict"]]


def _can_spare_training_copies(evidence: Evidence, copies: pd.DataFrame) -> bool:
    """What is tested on is better left whole, unless that would cost much of the training data."""
    has_leak = copies["leak"].groupby(copies["group"]).transform("any")
    is_costly = (has_leak & ~copies["leak"]).sum() >= LARGELY * evidence.examples.splits["train"]
    return not (is_costly or largely_copied(evidence))


def _cards(evidence: Evidence, copies: pd.DataFrame) -> Cards:
    """A member `can_stay` in place of all the others if each is known to be a copy of it."""
    near = evidence.near.loc[copies.index]
    is_pair = near["variant"].groupby(copies["group"]).transform("nunique") <= 2
    rows = copies[["group", "similarity", "leak", "conflict"]].assign(
        can_stay=near["is_original"] | is_pair,
        must_stay=copies["leak"] & _can_spare_training_copies(evidence, copies),
    )
    rows = rows[rows["group"].isin(copies["group"][~evidence.reviewed[copies.index]])]
    return Cards("duplicates", "Duplicates", ADVICE, rows, ("remove",), slice(MOST_OFFLINE))


def leaks(evidence: Evidence) -> dict[str, int]:
    """By split, how many examples that are not trained on have a copy that is."""
    copies = evidence.table(table)
    return copies["split"][copies["leak"]].value_counts(sort=False).to_dict()


def largely_copied(evidence: Evidence) -> dict[str, tuple[int, int]]:
    """Of the user's splits that are: how many examples have a copy in training, and of how many."""
    examples, counts = evidence.examples, leaks(evidence)
    totals = {split: int(examples.usable[examples.span(split)].sum()) for split in counts}
    is_large = {split: counts[split] >= LARGELY * totals[split] for split in counts}
    return {s: (counts[s], totals[s]) for s in counts if s != "train" and is_large[s]}


def find(evidence: Evidence) -> Findings:
    copies, by_split = evidence.table(table), leaks(evidence)
    groups = copies["group"].nunique()
    conflicts = copies["group"][copies["conflict"]].nunique()
    leaked = sum(by_split.values())
    counted = f"Groups of duplicates: {groups:,}", f"with conflicting labels: {conflicts:,}"
    links = {counted[0]: "list=duplicates"} if groups else {}
    links |= {counted[1]: "list=duplicates&only=conflict"} if conflicts else {}
    detail = "Choose which of each group stays." if groups else ""
    if evidence.examples.kind == "table":
        detail = f"{detail} Rows that may be equal by chance are not counted.".strip()
    sentences = [Sentence("finding", "; ".join(counted), detail, links)]
    if leaked:
        headline = f"Test or held-out examples with a copy in training: {leaked:,}"
        links = {headline: "list=duplicates&only=leak"}
        if by_split.keys() - {"train", "test"}:
            headline += f" ({', '.join(f'{n:,} in {split}' for split, n in by_split.items())})"
        detail = "They flatter the accuracy."
        if not evidence.examples.splits.keys() - {"train"}:
            detail += " Your data has no test split, so this is the part that the audit held out."
        sentences.append(Sentence("evidence", headline, detail, links))
    counts = dict(zip(COUNTS, (groups, conflicts, leaked), strict=True))
    return Findings(counts, sentences, [_cards(evidence, copies)])


CHECK = Check("duplicates", ("neighbours",), find, table, tuple(COUNTS), COUNTS, uses=("holdout",))
