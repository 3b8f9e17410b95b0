"""Every test example, the most suspect first."""

from pathlib import Path

import numpy as np
import pandas as pd

from forgetting.core.errors import NotApplicable
from forgetting.data.dataset import Prepared, load_examples
from forgetting.experiments.label_issues import ranked
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.audits import Findings, load_audit


def needs(plan: Plan) -> Needs:
    if not plan.has_held_out_runs or not plan.survey.num_test:
        raise NotApplicable("it needs a test split, and held-out runs")
    return {"audit": plan.audit, "data": plan.data}


def table(audit: Path, data: Prepared) -> pd.DataFrame:
    examples, findings = load_examples(data), load_audit(audit).test
    if not findings:  # every test example is left out, or was removed in a review
        findings = Findings.of_none(len(examples.labels) - examples.num_train)
    names, labels = examples.names[examples.num_train :], examples.labels[examples.num_train :]
    classes = np.array([*examples.classes, ""], object)
    rows = pd.DataFrame({"id": range(len(names)), "name": names, "label": classes[labels]})
    return ranked(rows, findings, dict(enumerate(examples.classes)), examples, examples.num_train)
