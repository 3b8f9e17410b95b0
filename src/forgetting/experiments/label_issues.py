"""Every training example, the most suspect first."""

from pathlib import Path

import pandas as pd

from forgetting.data.dataset import BETWEEN_TEXTS, Examples, Prepared, load_examples
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.aggregate import load_scores
from forgetting.steps.audits import Findings, load_audit
from forgetting.steps.identities import identities


def needs(plan: Plan) -> Needs:
    recorded = plan.audit.inputs["scores"][0] if plan.settings.runs else None
    return {"audit": plan.audit, "data": plan.data_if_any, "recorded": recorded}


def ranked(
    rows: pd.DataFrame,
    findings: Findings,
    classes: dict[int, str],
    examples: Examples | None,
    first: int = 0,
) -> pd.DataFrame:
    """`first` is the position of the split's first example."""
    names = classes | {-1: ""}
    issues = rows.assign(
        suggested_label=[names.get(rival, str(rival)) for rival in findings.rival.tolist()],
        suspicion=findings.suspicion,
        flagged=findings.flagged,
        wrong_probability=findings.wrong_probability,
    )
    if examples and examples.has_texts:
        texts = examples.items[first : first + len(rows)]
        issues["text"] = [text.replace(BETWEEN_TEXTS, "\n\n") for text in texts]
    issues = issues.sort_values("suspicion", ascending=False, kind="stable")
    if examples and examples.given is not None:
        issues["reviewed"] = (issues["id"] + first).isin(examples.reviewed)
        issues = issues.sort_values("reviewed", kind="stable")
    return issues


def table(audit: Path, data: Prepared | None, recorded: Path | None) -> pd.DataFrame:
    examples = load_examples(data) if data else None
    scores = load_scores(recorded) if recorded else None
    rows = identities(data, scores)
    if scores:  # the user's loop numbers the classes in its own way
        classes = dict(zip(scores.labels.tolist(), rows["label"], strict=True))
    else:
        classes = dict(enumerate(examples.classes if examples else []))
    return ranked(rows, load_audit(audit).train, classes, examples)
