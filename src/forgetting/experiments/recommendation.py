"""How much each strategy can remove within the tolerance."""

from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.analysis import recommendation as advice
from forgetting.config import paths
from forgetting.core.errors import NotApplicable
from forgetting.data.dataset import load_examples
from forgetting.experiments.parts.curves import Curve, curve
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.audits import load_audit


def needs(plan: Plan) -> Needs:
    runs, settings = curve(plan, plan.removal), plan.settings
    if len(plan.seeds) < 2:
        raise NotApplicable("a bound over seeds needs at least two `seeds`")
    tolerance, seed = settings.removal.tolerance, settings.data_seed
    return {"runs": runs, "audit": plan.audit, "tolerance": tolerance, "seed": seed}


def table(runs: Curve, audit: Path, tolerance: float, seed: int) -> pd.DataFrame:
    """A row per strategy. It rests on last-epoch accuracy, whatever the curve shows."""
    correct: dict[str, dict[float, list[np.ndarray]]] = {}
    for trial in runs.trials:
        seeds = correct.setdefault(trial.strategy, {}).setdefault(trial.percent, [])
        seeds.append(trial.read()["test_correct"])
    full = np.stack(correct.pop("none")[0.0])
    labels, classes = runs.test_labels(), load_examples(runs.data).classes
    choosing = advice.choosing_half(labels, seed)
    # One strategy is picked beforehand. Picking the best-looking one would break the bound.
    preferred = "auto" if "auto" in correct else next(iter(correct))
    learned, rows = load_audit(audit).learned, []
    for strategy, by_percent in correct.items():
        pruned = {percent: np.stack(seeds) for percent, seeds in by_percent.items()}
        found = advice.recommend(full, pruned, labels, choosing, tolerance)
        if not learned:  # removing examples then costs nothing, as there is nothing to lose
            found.percent, found.verdict = 0.0, "nothing learned"
        row = {"strategy": strategy, "recommended": strategy == preferred, "tolerance": tolerance}
        row |= vars(found) | {"worst_class": classes[found.worst_class]}
        row["subset"] = str(paths.subset(strategy, found.percent)) if found.percent else ""
        rows.append(row)
    return pd.DataFrame(rows).sort_values("recommended", ascending=False, kind="stable")
