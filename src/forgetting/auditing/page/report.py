"""The audit's page, and the review of what it found."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forgetting.auditing.checks import duplicates, labels
from forgetting.auditing.evidence import Evidence
from forgetting.auditing.findings import Cards, Findings, Sentence
from forgetting.auditing.page.deck import MAX_CELLS, Card, Deck, as_cells
from forgetting.auditing.render import render
from forgetting.auditing.summary import in_order, run_checks
from forgetting.config.specs import Data
from forgetting.steps.aggregate import load_scores
from forgetting.steps.correct import Decision, mark_of

MAX_CLASSES = 200
MAX_EXPLAINED = 1000  # suggestions whose reasons the offline page holds
FIRST = "spot_check"  # before the model's view can sway it


@dataclass
class Report:
    evidence: Evidence
    summary: Path
    tables: list[Path]
    figures: list[Path]
    dynamics: Path | None
    source: Data | None
    key: str  # under which a browser keeps the review
    title: str
    subtitle: str
    commands: dict[str, str]

    @cached_property
    def deck(self) -> Deck:
        return Deck(self.evidence, self.source)

    @cached_property
    def findings(self) -> list[Findings]:
        return run_checks(self.evidence)

    @cached_property
    def lists(self) -> list[Cards]:
        lists = [cards for findings in self.findings for cards in findings.cards]
        return sorted(lists, key=lambda cards: cards.name != FIRST)

    @cached_property
    def typical(self) -> pd.DataFrame:
        """The surest are often extremes, so these are the most central of the surer half."""
        issues = self.evidence.table(labels.open_to_review)
        rows = issues[~issues["flagged"]][["label", "suspicion"]][::-1]
        if self.evidence.neighbours:
            middle = rows.groupby("label")["suspicion"].transform("median")
            rows = rows[rows["suspicion"] <= middle]
            rows = rows.iloc[np.argsort(self.evidence.near["outlier_score"][rows.index].to_numpy())]
        return labels.first_of_each_class(rows)[[]]


def _classes(report: Report) -> pd.DataFrame:
    """The counts of each class, with its forgetting if runs were recorded."""
    issues = report.evidence.table(labels.of_training_split).dropna(subset="suspicion")
    counts = issues[["label", "flagged"]].assign(size=1)
    if report.dynamics:
        scores = load_scores(report.dynamics)
        forgetting = {
            "seen": scores["presentations"] > 0,
            "unforgettable": scores["forgetting_count"] == 0,
            "never_learned": (scores.per_run["never_learned"] == 1).mean(axis=0),  # as it is drawn
        }
        counts = counts.join(pd.DataFrame(forgetting, scores.ids).astype(float))
    classes = counts.groupby("label").sum()
    order = np.argsort(-(classes["flagged"] / classes["size"]).to_numpy(), kind="stable")
    return classes.iloc[order].reset_index()


def _groups(report: Report, positions: Any) -> list[list[str]]:
    """The groups of duplicates that have one of the examples, so that none is emptied unasked."""
    if not report.evidence.neighbours:
        return []
    groups = report.evidence.table(duplicates.table)["group"]
    groups = groups[groups.isin(groups[groups.index.isin(positions)])]
    keys, starts = report.deck.keys(groups.index), np.flatnonzero(groups.diff() != 0).tolist()
    return [keys[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False)]


def _list(deck: Deck, whole: Cards, held: Cards) -> dict[str, Any]:
    about = {name: getattr(whole, name) for name in ("name", "title", "advice", "bulk", "count")}
    return about | {"size": len(whole.rows), "entries": deck.entries(held.rows)}


def _is_step(sentence: Sentence) -> bool:
    return sentence.kind == "finding" and bool(sentence.links)


def markup(report: Report, lists: list[Cards], examples: Any, **of_mode: Any) -> bytes:
    """Of the offline page or the served one, which holds the `examples` at those positions."""
    evidence, deck = report.evidence, report.deck
    suggested = evidence.table(labels.of_every_split)["suggested_label"].unique()
    known = deck.classes if deck.kind else [*deck.rows["label"].unique(), *suggested]
    payload = {
        "kind": deck.kind,
        "columns": deck.cells.columns[:MAX_CELLS].tolist() if deck.cells else [],
        "splits": (deck.rows.groupby("split", sort=False)["id"].max() + 1).to_dict(),
        "classes": as_cells(sorted(set(known) - {""})),
        "lists": [_list(deck, *both) for both in zip(report.lists, lists, strict=True)],
        "typical": deck.entries(report.typical),
        "groups": _groups(report, examples),
        "dataset": report.key,
        "mayBeOutcomes": evidence.verdicts.may_be_outcomes,
        "isLearned": evidence.verdicts.learned,
        "dataMark": mark_of(report.source) if report.source else "",
    }
    classes, sentences = _classes(report), in_order(report.findings)
    steps = sorted(filter(_is_step, sentences), key=lambda s: FIRST not in str(s.links))
    return render(
        "report.html",
        report.figures,
        report=report,
        subtitle=report.subtitle,
        summary=json.loads(report.summary.read_bytes()),
        steps=steps,
        sentences=[sentence for sentence in sentences if not _is_step(sentence)],
        totals=classes.drop(columns="label").sum().to_dict(),
        classes=classes.head(MAX_CLASSES).to_dict("records"),
        num_classes=len(classes),
        payload=payload | of_mode,
    )


def _applied(evidence: Evidence) -> dict[int, Decision]:
    """The decisions of `corrections`."""
    if not evidence.data or not (review := evidence.examples.review):
        return {}
    now, is_bulk = evidence.examples.labels, np.isin(review.positions, review.in_bulk).tolist()
    pairs = zip(review.positions.tolist(), is_bulk, strict=True)
    return {position: Decision(int(now[position]), bulk) for position, bulk in pairs}


def _embedded(deck: Deck, lists: list[Cards], positions: list[int]) -> dict[str, Card]:
    suggesting = [
        cards.rows["suggested_label"] for cards in lists if "suggested_label" in cards.rows
    ]
    cards = deck.cards(positions, pd.concat(suggesting).head(MAX_EXPLAINED))
    if deck.media:
        for position, shown in deck.media.embedded(positions, [*cards][len(positions) :]).items():
            cards[position] |= shown
    return deck.by_key(cards)


def page(report: Report) -> bytes:
    """The offline page."""
    lists = [replace(cards, rows=cards.rows.iloc[cards.offline]) for cards in report.lists]
    applied, deck = _applied(report.evidence), report.deck
    # A page has room for only so many clips, so the long list of unflagged labels comes late.
    first = sorted(lists, key=lambda cards: cards.name == "doubtful")
    listed = [*(cards.rows.index for cards in first), report.typical.index, list(applied)]
    positions = list(dict.fromkeys(int(position) for part in listed for position in part))
    cards = _embedded(deck, lists, positions)
    rows = deck.review_rows(applied) if applied else []
    return markup(report, lists, positions, served=False, cards=cards, applied=rows)
