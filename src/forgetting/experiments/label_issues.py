"""Every example, the most suspect first."""

from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.analysis import audit
from forgetting.config import catalog
from forgetting.data.dataset import Prepared
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.aggregate import load_scores
from forgetting.steps.list_subset import identities


def needs(plan: Plan) -> Needs:
    return {"scores": plan.scores(plan.observed, catalog.AUDIT_COLUMNS), "data": plan.data_if_any}


def table(scores: Path, data: Prepared | None) -> pd.DataFrame:
    found = load_scores(scores)
    issues = identities(data, found)
    rivals = audit.most_common(np.nan_to_num(found.per_run["usual_rival"], nan=-1).astype(int))
    class_names = dict(zip(found.labels.tolist(), issues["label"], strict=True)) | {-1: ""}
    issues["suggested_label"] = [class_names.get(rival, str(rival)) for rival in rivals.tolist()]
    issues["suspicion"], issues["flagged"] = audit.judge(found["focused_margin"], found.labels)
    return issues.sort_values("suspicion", ascending=False, kind="stable")
