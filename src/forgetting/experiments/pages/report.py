"""The label audit."""

from pathlib import Path

import pandas as pd

from forgetting.config import paths
from forgetting.config.specs import Data
from forgetting.core import csv, store
from forgetting.data.dataset import Prepared, load_examples
from forgetting.experiments.pages import previews
from forgetting.experiments.pages.render import render
from forgetting.experiments.parts.subtitles import describe
from forgetting.experiments.plan import Needs, Plan

MAX_SUSPECTS = 500
MAX_CLIPS = 150
PER_CLASS = 3  # so that filtering by a class shows something
MAX_CLASSES = 200
WEAK_FIT = 0.5  # below this share of correct presentations, the network says little about labels


def needs(plan: Plan) -> Needs:
    data = plan.data_if_any
    return {
        "tables": [paths.table("label_issues"), paths.table("examples")],
        "figures": [paths.figure("forgetting_histogram"), paths.figure("data_map")],
        "data": data,
        "source": data.spec if data else None,
        "vectors": None if plan.settings.runs else plan.vectors,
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
    tables: list[Path],
    figures: list[Path],
    data: Prepared | None,
    source: Data | None,
    vectors: Prepared | None,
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
    cards = suspects.assign(name_cell=csv.as_text(suspects["name"])).to_dict("records")
    notes = []
    if data and source:
        known = load_examples(data)
        shown = previews.previews(source, data, known, suspects["id"].tolist())
        cards, notes = (
            [card | preview for card, preview in zip(cards, shown, strict=True)],
            known.notes,
        )
    if vectors and (encoding := store.read_pickle(vectors.about))["too_long"]:
        notes.append(
            "Inputs too long for {encoder}, and cut short: {too_long:,}.".format(**encoding)
        )
    if unseen := len(examples) - len(seen):
        notes.append(
            f"Examples never seen in training, which are not judged and never removed: {unseen:,}."
        )

    labels = (
        pd.concat([examples["label"], suspects["suggested_label"]]).drop_duplicates().sort_values()
    )
    classes = _classes(seen)
    return render(
        "report.html",
        figures,
        subtitle=subtitle,
        total=len(seen),
        flagged=int(seen["flagged"].sum()),
        unforgettable=int(seen["unforgettable"].sum()),
        never_learned=int(seen["never"].sum()),
        weak_fit=seen["correctness"].mean() < WEAK_FIT,
        can_retrain=can_retrain,
        classes=classes.head(MAX_CLASSES).to_dict("records"),
        num_classes=len(classes),
        notes=notes,
        payload={"cards": cards, "labels": list(zip(labels, csv.as_text(labels), strict=True))},
    )
