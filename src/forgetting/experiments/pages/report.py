"""The label audit."""

import json
from pathlib import Path

import pandas as pd

from forgetting.config import paths
from forgetting.config.specs import Data
from forgetting.core import csv
from forgetting.data.dataset import Prepared, load_examples
from forgetting.experiments.pages import previews
from forgetting.experiments.pages.render import render
from forgetting.experiments.parts.subtitles import describe
from forgetting.experiments.plan import Needs, Plan

MAX_SUSPECTS = 500
MAX_CLIPS = 150
PER_CLASS = 3  # so that filtering by a class shows something
MAX_CLASSES = 200


def needs(plan: Plan) -> Needs:
    data = plan.data_if_any
    has_test = plan.has_held_out_runs and plan.survey.num_test
    return {
        "summary": paths.page("summary"),
        "test_issues": paths.table("test_label_issues") if has_test else None,
        "tables": [paths.table("label_issues"), paths.table("examples")],
        "figures": [paths.figure("forgetting_histogram"), paths.figure("data_map")],
        "data": data,
        "source": data.spec if data else None,
        "subtitle": describe(plan),
        "can_retrain": not plan.settings.runs,
    }


def _suspects(issues: pd.DataFrame, limit: int) -> pd.DataFrame:
    ranked = issues.dropna(subset="suspicion")
    shown = min(limit, max(50, 2 * ranked["flagged"].sum()))
    of_each_class = ranked.groupby("label").head(PER_CLASS).head(limit)
    return ranked.loc[ranked.index[:shown].union(of_each_class.index)]


def _classes(examples: pd.DataFrame) -> pd.DataFrame:
    classes = examples.groupby("label").agg(
        size=("id", "size"),
        unforgettable=("unforgettable", "mean"),
        never_learned=("never", "sum"),
        flagged=("flagged", "sum"),
        flagged_share=("flagged", "mean"),
    )
    confusions = examples[examples["flagged"]].value_counts(["label", "suggested_label"])
    usual = confusions.reset_index().drop_duplicates("label").set_index("label")["suggested_label"]
    classes["suggested"] = usual.reindex(classes.index, fill_value="")
    return classes.sort_values("flagged_share", ascending=False, kind="stable").reset_index()


def page(
    summary: Path,
    test_issues: Path | None,
    tables: list[Path],
    figures: list[Path],
    data: Prepared | None,
    source: Data | None,
    subtitle: str,
    can_retrain: bool,
) -> bytes:
    issues, examples = map(csv.read, tables)
    examples = examples.merge(issues[["id", "flagged", "suggested_label"]], on="id")
    seen = examples[examples["presentations"] > 0]
    seen = seen.assign(unforgettable=seen["forgetting_count"] == 0, never=seen["correctness"] == 0)

    suspects = _suspects(
        issues, MAX_CLIPS if source and source.survey.kind == "audio" else MAX_SUSPECTS
    )
    suspects = suspects.merge(examples[["id", "forgetting_count"]], on="id")
    suspects = suspects.fillna({"wrong_probability": -1})  # JSON has no NaN
    cards = suspects.assign(name_cell=csv.as_text(suspects["name"])).to_dict("records")
    if data and source:
        shown = previews.previews(source, data, load_examples(data), suspects["id"].tolist())
        cards = [card | preview for card, preview in zip(cards, shown, strict=True)]

    labels = (
        pd.concat([examples["label"], suspects["suggested_label"]]).drop_duplicates().sort_values()
    )
    classes = _classes(seen)
    return render(
        "report.html",
        figures,
        subtitle=subtitle,
        total=len(seen),
        summary=json.loads(summary.read_bytes()),
        has_test=bool(test_issues),
        unforgettable=int(seen["unforgettable"].sum()),
        never_learned=int(seen["never"].sum()),
        can_retrain=can_retrain,
        classes=classes.head(MAX_CLASSES).to_dict("records"),
        num_classes=len(classes),
        payload={"cards": cards, "labels": list(zip(labels, csv.as_text(labels), strict=True))},
    )
