"""The most that is confirmed to stay within the tolerance, and the best estimate of it."""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.analysis.accuracy import least_examples
from forgetting.analysis.recommendation import SAFE, SEQUENCE_RISK
from forgetting.auditing.checks import duplicates
from forgetting.auditing.evidence import Evidence
from forgetting.config import paths
from forgetting.data.dataset import Prepared, load_examples
from forgetting.experiments import removal_loss
from forgetting.experiments.plan import Needs, Plan
from forgetting.experiments.search import Search
from forgetting.steps.trials import load_trials
from forgetting.steps.verdicts import load_verdicts

COPIED, UNLEARNED, TOO_WIDE = "copied test split", "nothing learned", "tolerance too wide"
OF_THE_LEAD = 0.2  # of a model over guessing, which a tolerance may give up at most
MORE_SEEDS = 3  # times as many, which are suggested where they may confirm more


def needs(plan: Plan) -> Needs:
    about = {"audit": plan.audit, "neighbours": plan.neighbours if plan.survey.num_test else None}
    return removal_loss.needs(plan) | about | {"strategy": Search(plan).strategy}


def table(
    runs: list[Path],
    data: Prepared,
    tolerance: float,
    audit: Path,
    neighbours: Path | None,
    strategy: str,
) -> pd.DataFrame:
    """One row."""
    examples = load_examples(data)
    trials = load_trials(runs, examples)
    percent, estimated = trials.confirmed(tolerance), trials.estimated(tolerance)
    possible, assessed = trials.possible(tolerance), percent or trials.percentages[0]
    verdict = SAFE if percent else trials.verdicts(tolerance)[assessed]
    widest = max(0.1, math.floor(10 * OF_THE_LEAD * trials.lead) / 10)
    if tolerance > widest:
        verdict = TOO_WIDE
    if neighbours and "test" in duplicates.largely_copied(Evidence(data, neighbours=neighbours)):
        verdict = COPIED
    # Removing examples costs nothing where there is nothing to lose.
    if not load_verdicts(audit).learned or (
        verdict in (SAFE, TOO_WIDE) and not trials.beats_guessing
    ):
        verdict = UNLEARNED
    if verdict in (COPIED, UNLEARNED, TOO_WIDE):
        percent = estimated = possible = 0.0
    following = min((p for p in trials.percentages if p > percent), default=0)
    seeds = MORE_SEEDS * len(trials.right[0])
    seeds_help = 0 < following <= estimated and trials.bound_with(following, seeds) <= tolerance
    (plain, balanced), changes = trials.losses[assessed], trials.class_changes(assessed)
    row = {
        "strategy": strategy,
        "recommended": True,
        "tolerance": tolerance,
        "widest_tolerance": widest,
        "percent": percent,
        "verdict": verdict,
        "subset": str(paths.subset(strategy, percent)) if percent else "",
        "estimated_percent": estimated,
        "possible_percent": possible,
        "assessed_percent": assessed,
        "loss": plain.mean,
        "loss_bound": plain.bound,
        "balanced_loss": balanced.mean,
        "balanced_loss_bound": balanced.bound,
        "worst_class": examples.classes[np.nanargmin(changes)],
        "worst_class_change": np.nanmin(changes),
        "confirming_examples": len(trials.labels),
        "smallest_class": examples.classes[trials.classes[trials.class_sizes.argmin()]],
        "smallest_class_examples": trials.class_sizes.min(),
        "needed_per_class": least_examples(len(trials.classes), tolerance, SEQUENCE_RISK),
        "suggested_seeds": seeds if seeds_help else 0,
    }
    return pd.DataFrame([row])
