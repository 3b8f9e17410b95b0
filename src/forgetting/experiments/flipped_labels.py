"""The labels that the noisy-label runs were given in place of the right ones."""

from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.core import store
from forgetting.data.dataset import Prepared, load_examples
from forgetting.experiments.plan import Jobs, Needs, Plan
from forgetting.steps.identities import identities


def runs(plan: Plan) -> Jobs:
    percent = plan.settings.noise.label_percent
    return plan.runs("noisy", f"labels{percent:g}", record=True, noise={"label_percent": percent})


def needs(plan: Plan) -> Needs:
    return {"run": runs(plan)[0], "data": plan.data}


def table(run: Path, data: Prepared) -> pd.DataFrame:
    flipped = store.read_pickle(run)["flipped"]
    classes = np.array(load_examples(data).classes, object)
    rows = identities(data).iloc[flipped["ids"]][["id", "name"]]
    return rows.assign(old_label=classes[flipped["old"]], new_label=classes[flipped["new"]])
