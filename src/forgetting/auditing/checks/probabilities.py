"""Whether the user's probabilities come from a model that had seen the labels."""

from forgetting.auditing.evidence import Evidence
from forgetting.auditing.findings import Check, Findings, Sentence

ISOLATED = 0.2  # of an example's neighbours have its label, at most
FEWEST = 20
SUSPECT = 0.95  # of those, with which the model agrees; a good one reaches 0.8 out of fold


def _isolated(evidence: Evidence) -> tuple[int, int]:
    """How many labels the neighbours contradict, and with how many of them the model agrees."""
    near = evidence.near.query("split == 'train'")
    positions = near.index[near["agreement"] <= ISOLATED]
    return len(positions), int((evidence.verdicts.train.suspicion[positions] < 0).sum())


def seem_trained_on(evidence: Evidence) -> bool:
    if not CHECK.applies(vars(evidence)):
        return False
    isolated, agreed = _isolated(evidence)
    return isolated >= FEWEST and agreed > SUSPECT * isolated


def find(evidence: Evidence) -> Findings:
    if not seem_trained_on(evidence):
        return Findings()
    isolated, agreed = _isolated(evidence)
    headline = (
        f"pred_probs may not be out of fold: it agrees with {agreed:,} of the {isolated:,} labels "
        "that their neighbours contradict. A model hides the wrong labels that it was trained on, "
        "so use cross_val_predict."
    )
    return Findings(sentences=[Sentence("warning", headline)])


CHECK = Check("probabilities", ("has_pred_probs", "neighbours"), find)
