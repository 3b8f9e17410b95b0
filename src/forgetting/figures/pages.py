"""The label audit and the pruning advice, each as one offline page."""

from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from forgetting import experiments, store, targets
from forgetting.data.dataset import load_examples
from forgetting.figures import previews
from forgetting.figures.style import describe, describe_retraining
from forgetting.plan import Plan
from forgetting.tables import csv

MAX_SUSPECTS = 500
MAX_CLIPS = 150
PER_CLASS = 3  # so that filtering by a class shows something
MAX_CLASSES = 200
WEAK_FIT = 0.5  # below this share of correct presentations, the network says little about labels


def _render(template: str, figures: list[str], **values: Any) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["grouped"] = "{:,.0f}".format
    pictures = {name: previews.figure(targets.figure(name)) for name in figures}
    page = environment.get_template(template).render(figures=pictures, **values)
    return page.encode(errors="backslashreplace").decode()  # a file name need not be valid Unicode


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


def report(plan: Plan) -> str:
    issues, examples = (csv.read(targets.table(name)) for name in ("label_issues", "examples"))
    examples = examples.merge(issues[["id", "flagged", "suggested_label"]], on="id")
    seen = examples[examples["presentations"] > 0]
    seen = seen.assign(unforgettable=seen["forgetting_count"] == 0, never=seen["correctness"] == 0)
    data = experiments.examples(plan)["data"]

    suspects = _suspects(
        issues, MAX_CLIPS if data and data.survey.kind == "audio" else MAX_SUSPECTS
    )
    suspects = suspects.merge(examples[["id", "forgetting_count"]], on="id")
    cards = suspects.assign(name_cell=csv.as_text(suspects["name"])).to_dict("records")
    notes = []
    if data:
        known = load_examples(data)
        shown = previews.previews(data, known, suspects["id"].tolist())
        cards, notes = (
            [card | preview for card, preview in zip(cards, shown, strict=True)],
            known.notes,
        )
    if (
        not plan.settings.runs
        and plan.vectors
        and (cut := store.read_pickle(plan.vectors.path)["too_long"])
    ):
        notes.append(f"Inputs too long for {plan.vectors.weights.encoder}, and cut short: {cut:,}.")
    if unseen := len(examples) - len(seen):
        notes.append(
            f"Examples never seen in training, which are not judged and never removed: {unseen:,}."
        )

    labels = (
        pd.concat([examples["label"], suspects["suggested_label"]]).drop_duplicates().sort_values()
    )
    classes = _classes(seen)
    return _render(
        "report.html",
        ["forgetting_histogram", "data_map"],
        subtitle=describe(plan),
        total=len(seen),
        flagged=int(seen["flagged"].sum()),
        unforgettable=int(seen["unforgettable"].sum()),
        never_learned=int(seen["never"].sum()),
        weak_fit=seen["correctness"].mean() < WEAK_FIT,
        can_retrain=not plan.settings.runs,
        classes=classes.head(MAX_CLASSES).to_dict("records"),
        num_classes=len(classes),
        notes=notes,
        payload={"cards": cards, "labels": list(zip(labels, csv.as_text(labels), strict=True))},
    )


def pruning(plan: Plan) -> str:
    advice, curve = (csv.read(targets.table(name)) for name in ("recommendation", "removal_curve"))
    return _render(
        "pruning.html",
        ["removal_curve"],
        subtitle=describe_retraining(plan),
        advice=advice.to_dict("records"),
        curve=curve.to_dict("records"),
        metric=plan.settings.removal.metric,
    )
