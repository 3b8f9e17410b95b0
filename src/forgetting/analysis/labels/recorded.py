"""Which labels are wrong, from recorded runs alone, which have no held-out predictions."""

import numpy as np

from forgetting.analysis.labels import noise
from forgetting.analysis.labels.verdict import Verdict, no_verdict, verdict

RARITY = 0.12  # median margins per log ratio of class sizes; fitted on the development sets


def fair_margins(
    margins: np.ndarray, labels: np.ndarray, rivals: np.ndarray, presentations: np.ndarray
) -> np.ndarray:
    """Focused margins, without what the sampler and the classes' sizes put into them."""
    num_classes = max(labels.max(), rivals.max()) + 1
    sizes = np.bincount(labels, minlength=num_classes).clip(min=1)
    shown = np.bincount(labels, presentations, minlength=num_classes)
    # A network favours a class by the log of how much more often its examples are shown.
    favour = np.log(np.where(shown > 0, shown / sizes, presentations.mean()))
    # A rare class is learned late, however often it is shown.
    rarity = np.log(sizes[rivals] / sizes[labels]).clip(min=0)
    return margins - favour[labels] + favour[rivals] + RARITY * np.median(np.abs(margins)) * rarity


def judge_recorded(margins: np.ndarray, num_classes: int) -> Verdict:
    """A margin sets the label against one rival, so the noise model sees two classes."""
    if not (typical := float(np.median(np.abs(margins)))) > 0:
        return no_verdict(margins)
    # The label is in each column in turn, so that neither column is the likelier.
    sides = np.arange(len(margins)) % 2
    logits = np.eye(2)[sides] * margins[:, None] / typical
    fitted = noise.fit_labels(logits, sides)
    gaps = np.abs(margins) / typical
    ratio = fitted.temperature / noise.temperature_from_gaps(gaps, sides, num_classes)
    # A network memorises most of its own errors, so a label that it still rejects is suspect.
    fitted = fitted._replace(looseness=max(ratio, 1 + noise.ASSUMED_LOOSENING / 2))
    return verdict(margins, noise.wrong_probability(logits, sides, fitted))
