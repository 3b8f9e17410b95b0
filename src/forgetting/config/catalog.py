"""The scores and strategies, by name."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from forgetting.analysis import scores, selection, statistics
from forgetting.analysis.labels import dynamics
from forgetting.core.errors import UserError, unknown

# Per-example statistics of one run. Each function's parameters name the recorded arrays that it
# needs, or `run` for the whole file.
COLUMNS: dict[str, Callable[..., np.ndarray]] = {
    "forgetting_count": statistics.forgetting_count,
    "never_learned": statistics.never_learned,
    "first_learned": statistics.first_learned,
    "presentations_to_learn": statistics.presentations_to_learn,
    "misclassification_margin": statistics.misclassification_margin,
    "confidence": scores.confidence,
    "variability": scores.variability,
    "correctness": scores.correctness,
    "aum": scores.aum,
    "el2n": scores.el2n,
    "dyn_unc": scores.dyn_unc,
    "dual": scores.dual,
    "probability_margin": scores.probability_margin,
    "early_confidence": scores.early_confidence,
}
AUDIT_COLUMNS: dict[str, Callable[..., np.ndarray]] = {
    "focused_margin": dynamics.focused_margin,
    "usual_rival": dynamics.usual_rival,
}
VERDICTS = ("suspicion", "flagged")  # of the label audit
COUNTS = ("forgetting_count", "never_learned")
# The columns that can rank examples: 1 where high is hard, −1 where high is easy.
HARDNESS = {
    "forgetting_count": 1,
    "confidence": -1,
    "variability": 1,
    "correctness": -1,
    "aum": -1,
    "el2n": 1,
    "dyn_unc": 1,
    "dual": 1,
    "probability_margin": -1,
    "early_confidence": -1,
}


@dataclass(frozen=True)
class Selector:
    function: Callable[..., np.ndarray]
    needs: tuple[str, ...] = ()  # further columns, VERDICTS, "labels" or "points", passed by name


SELECTORS = {
    "easiest": Selector(selection.drop_easiest),
    "hardest": Selector(selection.drop_hardest),
    "band": Selector(selection.band),
    "ccs": Selector(selection.ccs),
    "sampling": Selector(selection.beta_sampling, ("confidence",)),
    "auto": Selector(selection.auto, ("early_confidence", *VERDICTS, "labels", "points")),
}
NAMED = {
    "random": (None, "easiest"),  # with no score, every example ties
    "least_forgotten": ("forgetting_count", "easiest"),
    "most_forgotten": ("forgetting_count", "hardest"),
    "ccs": ("probability_margin", "ccs"),
    "dual": ("dual", "sampling"),
    "auto": ("confidence", "auto"),
}


@dataclass(frozen=True)
class Strategy:
    score: str | None
    sign: int
    selector: str
    balanced: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        names = dict.fromkeys((self.score, *SELECTORS[self.selector].needs))
        return tuple(name for name in names if name and name not in (*VERDICTS, "labels", "points"))

    @property
    def needs_points(self) -> bool:
        return "points" in SELECTORS[self.selector].needs

    @property
    def needs_audit(self) -> bool:
        return bool(set(VERDICTS) & set(SELECTORS[self.selector].needs))


def strategies(own_scores: Iterable[str] = ()) -> dict[str, Strategy]:
    """The named strategies, each SCORE, and each SCORE_SELECTOR."""
    signs = HARDNESS | dict.fromkeys(own_scores, 1)
    for_any_score = [how for how in SELECTORS if how != "auto"]
    choices = {f"{score}_{how}": (score, how) for score in signs for how in for_any_score}
    plain = {score: (score, "easiest") for score in signs}
    return {
        name: Strategy(score, signs.get(score or "", 1), selector)
        for name, (score, selector) in (choices | plain | NAMED).items()
    }


def strategy(name: str, own_scores: Iterable[str] = ()) -> Strategy:
    """Any strategy's name may end in _balanced."""
    known, plain = strategies(own_scores), name.removesuffix("_balanced")
    if plain not in known:
        raise UserError(unknown("strategy", name, known, listed=[*NAMED, "SCORE_SELECTOR"]))
    return replace(known[plain], balanced=plain != name)
