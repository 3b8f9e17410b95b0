"""Whether the user's probabilities come from a model that had seen the labels."""

import numpy as np

from forgetting.auditing.evidence import Evidence
from forgetting.auditing.findings import Check, Findings, Sentence

ISOLATED = 0.2  # of an example's neighbours have its label, at most
FEWEST = 20
SUSPECT = 0.95  # of those, with which the model agrees; a good one reaches 0.8 out of fold
# Less will do against a model that agrees with every label.
OUTVOTED, FEWEST_IF_PERFECT = 0.45, 5


def _contradicted(evidence: Evidence, bar: float) -> tuple[int, int]:
    """How many labels the neighbours contradict, and with how many of them the model agrees."""
    near = evidence.near.query("split == 'train'")
    positions = near.index[near["agreement"] <= bar]
    return len(positions), int((evidence.verdicts.train.suspicion[positions] < 0).sum())


def _suspect_agreement(evidence: Evidence) -> tuple[int, int] | None:
    is_perfect = np.nanmax(evidence.verdicts.train.suspicion) < 0
    bar, fewest = (OUTVOTED, FEWEST_IF_PERFECT) if is_perfect else (ISOLATED, FEWEST)
    contradicted, agreed = _contradicted(evidence, bar)
    is_suspect = contradicted >= fewest and agreed > SUSPECT * contradicted
    return (contradicted, agreed) if is_suspect else None


def seem_trained_on(evidence: Evidence) -> bool:
    return CHECK.applies(vars(evidence)) and bool(_suspect_agreement(evidence))


def find(evidence: Evidence) -> Findings:
    if not (counts := _suspect_agreement(evidence)):
        return Findings()
    headline = (
        "pred_probs may not be out of fold: it agrees with {1:,} of the {0:,} labels that their "
        "neighbours contradict. A model hides the wrong labels that it was trained on, so use "
        "cross_val_predict."
    )
    return Findings(sentences=[Sentence("warning", headline.format(*counts))])


CHECK = Check("probabilities", ("has_pred_probs", "neighbours"), find)
