"""The label audit, and the review of what it found."""

import json
from pathlib import Path

import pandas as pd

from forgetting.config import paths
from forgetting.config.specs import Data
from forgetting.core import csv
from forgetting.core.digests import digest
from forgetting.data.dataset import Prepared, load_examples
from forgetting.experiments.pages import cards
from forgetting.experiments.pages.previews import Previews
from forgetting.experiments.pages.render import render
from forgetting.experiments.parts.subtitles import describe
from forgetting.experiments.plan import Needs, Plan
from forgetting.steps.correct import mark_of

MAX_CLASSES = 200
MAX_PAIRS = 12
COLUMNS = {"examples": ["id", "label", "forgetting_count", "correctness", "presentations"]}


def needs(plan: Plan) -> Needs:
    data = plan.data_if_any
    has_test = plan.has_held_out_runs and plan.survey.num_test
    tables = ["examples", "label_issues"]
    tables += ["test_label_issues"] if has_test else []
    tables += ["duplicates", "outliers"] if plan.neighbours else []
    return {
        "summary": paths.page("summary"),
        "tables": {name: paths.table(name) for name in tables},
        "figures": [paths.figure("forgetting_histogram"), paths.figure("data_map")],
        "data": data,
        "source": data.spec if data else None,
        # What a browser keeps the review under. Seeds, recipes and corrections leave it alone.
        "dataset": digest((plan.given if data else plan.observed[0]).key[:2]),
        "subtitle": describe(plan),
        "can_retrain": not plan.settings.runs,
    }


def _classes(examples: pd.DataFrame) -> pd.DataFrame:
    classes = examples.groupby("label").agg(
        size=("id", "size"),
        unforgettable=("unforgettable", "mean"),
        never_learned=("never", "sum"),
        flagged=("flagged", "sum"),
        flagged_share=("flagged", "mean"),
    )
    return classes.sort_values("flagged_share", ascending=False, kind="stable").reset_index()


def _confused_pairs(issues: pd.DataFrame) -> list[tuple[str, str, int]]:
    """One example makes no pattern."""
    counts = issues[issues["flagged"]].groupby(["label", "suggested_label"]).size()
    counts = counts[counts > 1].sort_values(ascending=False, kind="stable").head(MAX_PAIRS)
    return [(label, rival, count) for (label, rival), count in counts.items() if rival]


def page(
    summary: Path,
    tables: dict[str, Path],
    figures: list[Path],
    data: Prepared | None,
    source: Data | None,
    dataset: str,
    subtitle: str,
    can_retrain: bool,
) -> bytes:
    found = {name: csv.read(path, COLUMNS.get(name)) for name, path in tables.items()}
    seen = found["examples"].merge(found["label_issues"][["id", "flagged"]], on="id")
    seen = seen[seen["presentations"] > 0]
    seen = seen.assign(unforgettable=seen["forgetting_count"] == 0, never=seen["correctness"] == 0)
    splits = {"train": found["label_issues"], "test": found.get("test_label_issues")}
    issues = pd.concat(splits, names=["split"]).reset_index(level=0).reset_index(drop=True)

    rows, lists = cards.choose(issues, found.get("duplicates"), found.get("outliers"))
    records, applied = cards.as_records(rows), []
    labels = pd.concat([issues["label"], rows["suggested_label"].dropna()])
    if data and source:
        examples = load_examples(data)
        previews, applied = Previews(source, data, examples, len(records)), cards.applied(examples)
        for card in records.values():
            card |= previews.of(card["id"] + examples.num_train * (card["split"] == "test"))
    labels = labels[labels != ""].drop_duplicates().sort_values()
    classes, findings = _classes(seen), json.loads(summary.read_bytes())
    payload = {
        "cards": records,
        "lists": lists,
        "labels": list(zip(labels, csv.as_text(labels), strict=True)),
        "pairs": _confused_pairs(issues),
        "applied": applied,
        "dataset": dataset,
        "dataMark": mark_of(source) if source else "",
        "mayBeOutcomes": findings["may_be_outcomes"],
    }
    return render(
        "report.html",
        figures,
        subtitle=subtitle,
        total=len(seen),
        summary=findings,
        unforgettable=int(seen["unforgettable"].sum()),
        never_learned=int(seen["never"].sum()),
        can_retrain=can_retrain,
        classes=classes.head(MAX_CLASSES).to_dict("records"),
        num_classes=len(classes),
        payload=payload,
    )
