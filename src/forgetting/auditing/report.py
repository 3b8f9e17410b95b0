"""The audit's page, and the review of what it found."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forgetting.auditing.checks import labels
from forgetting.auditing.evidence import Evidence
from forgetting.auditing.findings import Cards
from forgetting.auditing.previews import Previews
from forgetting.auditing.render import render
from forgetting.auditing.summary import run_checks
from forgetting.config.specs import Data
from forgetting.core import csv
from forgetting.steps.aggregate import load_scores
from forgetting.steps.correct import mark_of

MAX_CLASSES = 200
MAX_PAIRS = 12


def _typical(evidence: Evidence) -> Cards:
    """The surest examples are often extremes, so these are the most central of the surer half."""
    issues = evidence.table(labels.open_to_review)
    rows = issues[~issues["flagged"]][["label", "suspicion"]][::-1]
    if evidence.neighbours:
        rows = rows[rows["suspicion"] <= rows.groupby("label")["suspicion"].transform("median")]
        rows = rows.iloc[np.argsort(evidence.near["outlier_score"][rows.index].to_numpy())]
    return Cards("typical", "", labels.first_of_each_class(rows)[[]].assign(reason=""))


def _cards(
    evidence: Evidence, lists: list[Cards], source: Data | None
) -> dict[int, dict[str, Any]]:
    """By position. `name_cell` is the name as it is safe in a spreadsheet."""
    positions = pd.unique(np.concatenate([cards.rows.index for cards in lists]))
    issues = evidence.table(labels.of_every_split)[["suggested_label", "flagged"]]
    rows = evidence.rows.loc[positions].join(issues.reindex(positions))
    rows = rows.fillna({"suggested_label": "", "flagged": False})
    records = rows.assign(name_cell=csv.as_text(rows["name"])).to_dict("index")
    for cards in lists:
        for position, row in cards.rows.to_dict("index").items():
            records[position].setdefault("reasons", {})[cards.name] = row.pop("reason")
            records[position] |= row
    if source and evidence.data:
        previews = Previews(source, evidence.data, evidence.examples, len(records))
        for position, record in records.items():
            record |= previews.of(position)
    return records


def _applied(evidence: Evidence) -> list[list[str]]:
    """The decisions of `corrections`, as rows that an export starts with."""
    if not evidence.data or not (review := evidence.examples.review):
        return []
    rows = evidence.rows.loc[review.positions].rename(columns={"label": "corrected_label"})
    rows["label"] = evidence.examples.label_names(review.given[review.positions])
    new = rows["corrected_label"]
    rows["decision"] = np.select([new == "", new == rows["label"]], ["remove", "keep"], "relabel")
    texts = {name: csv.as_text(rows[name]) for name in ("name", "label", "corrected_label")}
    rows["bulk"] = np.where(np.isin(review.positions, review.in_bulk), "yes", "")
    columns = ["id", *texts, "split", "decision", "bulk"]
    return rows.assign(**texts)[columns].astype(str).to_numpy().tolist()


def _confused_pairs(issues: pd.DataFrame) -> list[tuple[str, str, int]]:
    """One example makes no pattern."""
    counts = issues[issues["flagged"]].groupby(["label", "suggested_label"]).size()
    counts = counts[counts > 1].sort_values(ascending=False, kind="stable").head(MAX_PAIRS)
    return [(label, rival, count) for (label, rival), count in counts.items() if rival]


def _classes(evidence: Evidence, dynamics: Path | None) -> pd.DataFrame:
    """The counts of each class, with its forgetting if runs were recorded."""
    issues = evidence.table(labels.of_training_split).dropna(subset="suspicion")
    counts = issues[["label", "flagged"]].assign(size=1)
    if dynamics:
        scores = load_scores(dynamics)
        forgetting = {
            "seen": scores["presentations"] > 0,
            "unforgettable": scores["forgetting_count"] == 0,
            "never_learned": scores["correctness"] == 0,
        }
        counts = counts.join(pd.DataFrame(forgetting, scores.ids).astype(int))
    classes = counts.groupby("label").sum()
    order = np.argsort(-(classes["flagged"] / classes["size"]).to_numpy(), kind="stable")
    return classes.iloc[order].reset_index()


def page(
    evidence: Evidence,
    summary: Path,
    tables: list[Path],
    figures: list[Path],
    dynamics: Path | None,
    source: Data | None,
    dataset: str,
    subtitle: str,
) -> bytes:
    lists = [cards for findings in run_checks(evidence) for cards in findings.cards]
    lists.append(_typical(evidence))
    cards = _cards(evidence, lists, source)
    keys = {position: f"{card['split']}:{card['id']}" for position, card in cards.items()}
    names = {*evidence.rows["label"].unique(), *(c["suggested_label"] for c in cards.values())}
    names = pd.Series(sorted(names - {""}))
    payload = {
        "cards": {keys[position]: card for position, card in cards.items()},
        "lists": {found.name: [keys[position] for position in found.rows.index] for found in lists},
        "labels": list(zip(names, csv.as_text(names), strict=True)),
        "pairs": _confused_pairs(evidence.table(labels.of_every_split)),
        "applied": _applied(evidence),
        "dataset": dataset,
        "mayBeOutcomes": evidence.verdicts.may_be_outcomes,
        "dataMark": mark_of(source) if source else "",
    }
    classes = _classes(evidence, dynamics)
    return render(
        "report.html",
        figures,
        subtitle=subtitle,
        summary=json.loads(summary.read_bytes()),
        titles={found.name: found.title for found in lists if found.title},
        tables=[path.name for path in tables],
        totals=classes.drop(columns="label").sum().to_dict(),
        classes=classes.head(MAX_CLASSES).to_dict("records"),
        num_classes=len(classes),
        can_retrain=not evidence.recorded,
        payload=payload,
    )
