"""What the report's first screen says, for programs."""

import json
import logging
import os
from pathlib import Path

import numpy as np

from forgetting.analysis.labels.leak import gives_label_away, separates_alone
from forgetting.config import paths
from forgetting.config.specs import Holdout
from forgetting.core import csv, progress, store
from forgetting.core.randomness import stream
from forgetting.data.dataset import Examples, Prepared, load_examples, load_inputs
from forgetting.experiments import correction_gain
from forgetting.experiments.parts.neighbours import rows
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.audits import Audit, load_audit

log = logging.getLogger(__name__)
MAX_ROWS = 20_000  # in which to look for a column that gives the label away
MAX_NAMED = 5
ADVICE = "If it was made from the label, it hides wrong labels: put it in columns.ignore."
COPIES = ("duplicate_groups", "conflicting_groups", "leaked", "outliers")
ACCURACIES = ("accuracy", "balanced_accuracy", "guessing_accuracy")


def needs(plan: Plan) -> Needs:
    vectors = None if plan.settings.runs else plan.vectors
    return {
        "audit": plan.audit,
        "data": plan.data_if_any,
        "vectors": vectors,
        "neighbours": plan.neighbours,
        "holdout": plan.holdout if plan.data_if_any and not plan.settings.runs else None,
        "gain": paths.table("correction_gain") if correction_gain.applies(plan) else None,
    }


def _leaks(examples: Examples, inputs: np.ndarray) -> tuple[list[str], list[str]]:
    """The columns that are a code for the label, and those that alone separate the classes."""
    ids = np.sort(stream(0, "leaks").permutation(examples.split(None)[0])[:MAX_ROWS])
    sample, labels = inputs[ids], examples.labels[ids]
    columns: dict[str, list[int]] = {}
    for index in range(sample.shape[1]):
        name = f"'{examples.features[index][0]}'" if examples.features else str(index + 1)
        columns.setdefault(name, []).append(index)
    codes, measures = [], []
    for name, indices in columns.items():
        values = sample[:, indices[0]]
        if len(indices) > 1:  # a category, or a number with blanks
            values = np.unique(sample[:, indices], axis=0, return_inverse=True)[1]
        if gives_label_away(values, labels):
            codes.append(name)
        elif separates_alone(values, labels):
            measures.append(name)
    return codes[:MAX_NAMED], measures[:MAX_NAMED]


def _copies(neighbours: Path, data: Prepared, holdout: Holdout | None) -> dict[str, int]:
    found = rows(neighbours, data)
    found["is_tested"] = found.index.isin(load_examples(data).split(holdout, or_none=True)[1])
    copies = found.dropna(subset="similarity")
    groups = copies.groupby("group")
    counts = (
        groups.ngroups,
        (groups["label"].nunique() > 1).sum(),
        (copies["is_tested"] & ~groups["is_tested"].transform("all")).sum(),
        found["is_outlier"].sum(),
    )
    return dict(zip(COPIES, map(int, counts), strict=True))


def _about_evidence(audit: Audit) -> list[str]:
    notes = []
    if not audit.learned:
        notes.append(
            "Nothing was learned from this data, so no label can be judged and no example can be "
            "called safe to drop."
        )
    elif audit.may_be_outcomes:
        notes.append(
            "These columns predict the label only in part. If it is an outcome, such as a default "
            "on a loan, the flagged rows may be surprises and not mistakes."
        )
    if not audit.accuracies:
        notes.append(
            "Labels are judged from runs that trained on them, with no accuracy on unseen examples "
            "to go by. Wrong labels that the network memorised early are missed."
        )
    return notes


def page(
    audit: Path,
    data: Prepared | None,
    vectors: Prepared | None,
    neighbours: Path | None,
    holdout: Holdout | None,
    gain: Path | None,
) -> bytes:
    found = load_audit(audit)
    examples, notes = load_examples(data) if data else None, _about_evidence(found)
    is_judged = np.isfinite(found.train.suspicion)
    leaks: list[str] = []
    if data and examples:
        inputs = load_inputs(data)
        codes, measures = _leaks(examples, inputs) if inputs.ndim == 2 else ([], [])
        leaks = [f"The column {name} gives the label away. {ADVICE}" for name in codes]
        notes += leaks + [
            f"The column {name} alone separates the classes. {ADVICE}" for name in measures
        ]
        notes += examples.notes
    encoding = store.read_pickle(vectors.about) if vectors else {"too_long": 0}
    if encoding["too_long"]:
        notes.append(
            "Inputs too long for {encoder}, and cut short: {too_long:,}.".format(**encoding)
        )
    if not found.accuracies and (unseen := (~is_judged).sum()):
        notes.append(f"Examples never seen in training, which are not judged: {unseen:,}.")
    summary = {
        "format": 1,
        "examples": int(is_judged.sum()),
        "label_column": examples.label_column or None if examples else None,
        **(found.accuracies or dict.fromkeys(ACCURACIES)),
        "learned": found.learned,
        "flagged": int(found.train.flagged.sum()),
        "wrong_low": found.train.wrong_low,
        "wrong_high": int(is_judged.sum()) if leaks else found.train.wrong_high,
        "test_flagged": int(found.test.flagged.sum()) if found.test else None,
        **(_copies(neighbours, data, holdout) if neighbours and data else dict.fromkeys(COPIES)),
        "correction_gain": next(iter(csv.read(gain).to_dict("records")), None) if gain else None,
        "may_be_outcomes": found.may_be_outcomes,
        "cut_short": encoding["too_long"],
        "leaks": leaks,
        "notes": notes,
    }
    if not os.environ.get(progress.ANSWERS):  # or the command prints them with its findings
        for warning in _about_evidence(found) + leaks:
            log.warning(warning)
    return json.dumps(summary, indent=2).encode()
