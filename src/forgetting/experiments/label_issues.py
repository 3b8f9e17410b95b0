"""Every training example, the most suspect first."""

from pathlib import Path

import pandas as pd

from forgetting.data.dataset import Prepared, load_examples
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.aggregate import load_scores
from forgetting.steps.audits import Findings, load_audit
from forgetting.steps.list_subset import identities


def needs(plan: Plan) -> Needs:
    recorded = plan.audit.inputs["scores"][0] if plan.settings.runs else None
    return {"audit": plan.audit, "data": plan.data_if_any, "recorded": recorded}


def ranked(examples: pd.DataFrame, findings: Findings, classes: dict[int, str]) -> pd.DataFrame:
    names = classes | {-1: ""}
    issues = examples.assign(
        suggested_label=[names.get(rival, str(rival)) for rival in findings.rival.tolist()],
        suspicion=findings.suspicion,
        flagged=findings.flagged,
        wrong_probability=findings.wrong_probability,
    )
    return issues.sort_values("suspicion", ascending=False, kind="stable")


def table(audit: Path, data: Prepared | None, recorded: Path | None) -> pd.DataFrame:
    findings = load_audit(audit).train
    if not recorded:
        assert data
        return ranked(identities(data), findings, dict(enumerate(load_examples(data).classes)))
    scores = load_scores(recorded)  # the user's loop numbers the classes in its own way
    examples = identities(data, scores)
    return ranked(
        examples, findings, dict(zip(scores.labels.tolist(), examples["label"], strict=True))
    )
