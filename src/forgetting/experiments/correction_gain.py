"""Test accuracy before and after the corrections."""

from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.analysis.accuracy import accuracy_loss
from forgetting.config.specs import Holdout
from forgetting.core import store
from forgetting.core.errors import NotApplicable
from forgetting.data.dataset import Prepared, load_examples
from forgetting.experiments.plan import Needs, Plan


def applies(plan: Plan) -> bool:
    return bool(plan.settings.corrections) and len(plan.seeds) > 1


def needs(plan: Plan) -> Needs:
    if not applies(plan):
        raise NotApplicable("it needs `corrections`, and at least two `seeds`")
    before = Plan(plan.settings.model_copy(update={"corrections": None}))
    runs, data = [before.scoring, plan.scoring], [before.data, plan.data]
    return {"runs": runs, "data": data, "holdout": plan.holdout}


def table(runs: list[list[Path]], data: list[Prepared], holdout: Holdout | None) -> pd.DataFrame:
    """On the test examples that the review left as they were. The others would favour one side."""
    given, corrected = map(load_examples, data)
    arms = []
    for examples, seeds in zip((given, corrected), runs, strict=True):
        ids = examples.split(holdout)[1]
        is_same = given.labels[ids] == corrected.labels[ids]
        arms.append(np.stack([store.read_pickle(run)["test_correct"][is_same] for run in seeds]))
    loss = accuracy_loss(arms[0], arms[1])
    row = {
        "test_examples": arms[0].shape[1],
        "before": 100 * arms[0].mean(),
        "after": 100 * arms[1].mean(),
        "gain": -loss.mean,
        "gain_low": -loss.bound,
        "gain_high": -loss.least,
    }
    return pd.DataFrame([row])
