"""The scores and strategies, by name."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from forgetting.errors import UserError, unknown

_STATISTICS, _SCORES = "forgetting.analysis.statistics", "forgetting.analysis.scores"
_SELECTION, _AUDIT = "forgetting.analysis.selection", "forgetting.analysis.audit"

# Per-example statistics of one run. Each function's parameters name the recorded arrays that it
# needs, or `run` for the whole file.
COLUMNS = {
    "forgetting_count": f"{_STATISTICS}:forgetting_count",
    "never_learned": f"{_STATISTICS}:never_learned",
    "first_learned": f"{_STATISTICS}:first_learned",
    "presentations_to_learn": f"{_STATISTICS}:presentations_to_learn",
    "misclassification_margin": f"{_STATISTICS}:misclassification_margin",
    "confidence": f"{_SCORES}:confidence",
    "variability": f"{_SCORES}:variability",
    "correctness": f"{_SCORES}:correctness",
    "aum": f"{_SCORES}:aum",
    "el2n": f"{_SCORES}:el2n",
    "dyn_unc": f"{_SCORES}:dyn_unc",
    "dual": f"{_SCORES}:dual",
}
AUDIT_COLUMNS = {
    "focused_margin": f"{_AUDIT}:focused_margin",
    "usual_rival": f"{_AUDIT}:usual_rival",
}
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
}


@dataclass(frozen=True)
class Selector:
    function: str
    needs: tuple[str, ...] = ()  # further columns, or "labels", passed by name


SELECTORS = {
    "easiest": Selector(f"{_SELECTION}:drop_easiest"),
    "hardest": Selector(f"{_SELECTION}:drop_hardest"),
    "band": Selector(f"{_SELECTION}:band"),
    "ccs": Selector(f"{_SELECTION}:ccs"),
    "sampling": Selector(f"{_SELECTION}:beta_sampling", ("confidence",)),
}
NAMED = {
    "random": (None, SELECTORS["easiest"]),  # with no score, every example ties
    "least_forgotten": ("forgetting_count", SELECTORS["easiest"]),
    "most_forgotten": ("forgetting_count", SELECTORS["hardest"]),
    "ccs": ("aum", SELECTORS["ccs"]),
    "dual": ("dual", SELECTORS["sampling"]),
    "auto": ("aum", Selector(f"{_SELECTION}:auto", ("correctness", "focused_margin", "labels"))),
}


@dataclass(frozen=True)
class Strategy:
    score: str | None
    sign: int
    selector: Selector
    balanced: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        names = dict.fromkeys((self.score, *self.selector.needs))
        return tuple(name for name in names if name and name != "labels")


def strategies(own_scores: Iterable[str] = ()) -> dict[str, Strategy]:
    """The named strategies, each SCORE, and each SCORE_SELECTOR."""
    signs = HARDNESS | dict.fromkeys(own_scores, 1)
    choices = {f"{score}_{how}": (score, SELECTORS[how]) for score in signs for how in SELECTORS}
    plain = {score: (score, SELECTORS["easiest"]) for score in signs}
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
