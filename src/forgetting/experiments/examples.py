"""Every statistic and score of every example."""

from pathlib import Path

import pandas as pd

from forgetting.data.dataset import Prepared
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.aggregate import SUMMED, load_scores
from forgetting.steps.identities import identities


def needs(plan: Plan) -> Needs:
    return {"scores": plan.all_scores, "data": plan.data_if_any}


def table(scores: Path, data: Prepared | None) -> pd.DataFrame:
    found = load_scores(scores)
    columns = {name: found[name] for name in found.per_run}
    return identities(data, found).assign(**columns).astype(dict.fromkeys(SUMMED, "Int64"))
