"""Held-out predictions, or else recorded dynamics → a verdict on every label."""

from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from forgetting.analysis.labels import held_out, recorded
from forgetting.analysis.labels.dynamics import most_common
from forgetting.analysis.labels.judge import judge as judge_logits
from forgetting.analysis.labels.verdict import Verdict, no_verdict
from forgetting.config.specs import Judging, Machine
from forgetting.core import store
from forgetting.data.dataset import Examples, Prepared, load_examples
from forgetting.steps.aggregate import ScoreTable, load_scores
from forgetting.steps.audits import Audit, Findings

# A table's label is often an outcome, such as a default on a loan, that its columns only predict.
# Its surprises look just like flipped labels. Below this accuracy, none is called surely wrong.
DETERMINED = 90


def network_logits(runs: list[Path], examples: Examples) -> np.ndarray:
    """By id. An example that no fold trained on gets the mean of them all."""
    total = np.zeros((len(examples.labels), len(examples.classes)), np.float32)
    counts = np.zeros((len(total), 1), np.float32)
    for path in runs:
        for fold in store.read_pickle(path)["folds"]:
            total[fold["ids"]] += fold["logits"]
            counts[fold["ids"]] += 1
    return total / counts.clip(min=1)


def _findings(count: int, ids: np.ndarray, verdict: Verdict, rivals: np.ndarray) -> Findings:
    def by_id(values: np.ndarray, empty: Any) -> np.ndarray:
        result = np.full(count, empty, values.dtype)
        result[ids] = values
        return result

    return Findings(
        by_id(verdict.suspicion, np.nan),
        by_id(verdict.wrong_probability, np.nan),
        by_id(verdict.flagged, False),
        by_id(rivals, -1),
        verdict.wrong_low,
        verdict.wrong_high,
    )


def from_held_out(
    spec: Judging,
    runs: list[Path],
    shallow: list[np.ndarray],
    scores: ScoreTable | None,
    examples: Examples,
) -> Audit:
    """Vectors have `shallow` models' scores, and images that are learned from scratch `scores`."""
    known, others = examples.split(spec.holdout, or_none=True)
    ids, first = np.concatenate([known, others]), slice(len(known))
    labels, is_train = examples.labels[ids], ids < examples.num_train
    logits = held_out.blend([network_logits(runs, examples)[ids], *shallow], labels[first])
    learned = held_out.is_learned(logits[first], labels[first])
    accuracies = held_out.accuracies(logits[is_train], labels[is_train])
    rivals = held_out.label_margins(logits, labels)[1]
    if scores:
        focused = scores["focused_margin"][np.searchsorted(scores.ids, known)]
        logits[first] = held_out.with_dynamics(logits[first], labels[first], focused)

    def verdict(rows: np.ndarray | slice) -> Verdict:
        return judge_logits(logits[rows], labels[rows], learned, from_pixels=not shallow)

    train = _findings(examples.num_train, ids[is_train], verdict(is_train), rivals[is_train])
    test, num_test = None, len(examples.labels) - examples.num_train
    if not is_train.all():
        test_ids = ids[~is_train] - examples.num_train
        test = _findings(num_test, test_ids, verdict(~is_train), rivals[~is_train])
    elif len(others):  # the flags that `auto` prunes by must owe nothing to held-out labels
        alone = verdict(first)
        train.suspicion[known], train.flagged[known] = alone.suspicion, alone.flagged
        train.wrong_probability[known] = alone.wrong_probability
    audit = Audit(train, test, learned, accuracies)
    if examples.features and not examples.has_texts and accuracies["accuracy"] < DETERMINED:
        audit.may_be_outcomes, train.wrong_low = True, 0
    return audit


def from_dynamics(scores: ScoreTable) -> Audit:
    by_run = scores.per_run["usual_rival"]
    by_run = np.where(np.isnan(by_run), np.fmax.reduce(by_run), by_run)  # a sampler may skip some
    rivals = most_common(np.nan_to_num(by_run, nan=-1).astype(int))
    seen = np.flatnonzero(scores["presentations"] > 0)
    margins = scores["focused_margin"][seen]
    if scores.labels[seen].min() >= 0:  # the authors' files have neither labels nor rivals
        shown = scores["presentations"][seen]
        margins = recorded.fair_margins(margins, scores.labels[seen], rivals[seen], shown)
    learned = bool(np.median(margins) > 0)
    verdict = recorded.judge_recorded(margins) if learned else no_verdict(margins)
    findings = _findings(scores.ids[-1] + 1, scores.ids[seen], verdict, rivals[seen])
    return Audit(findings, None, learned, None)


def judge(
    spec: Judging,
    runs: list[Path],
    shallow: Path | None,
    scores: Path | None,
    data: Prepared | None,
    output: Path,
    machine: Machine,
) -> None:
    dynamics = load_scores(scores) if scores else None
    examples = load_examples(data) if data else None
    if runs:
        assert examples
        models = store.read_pickle(shallow)["models"] if shallow else []
        with threadpool_limits(machine.threads):
            audit = from_held_out(spec, runs, models, dynamics, examples)
    else:
        assert dynamics
        audit = from_dynamics(dynamics)
    if examples:
        is_test = examples.reviewed >= examples.num_train
        audit.train.clear(examples.reviewed[~is_test])
        if audit.test:
            audit.test.clear(examples.reviewed[is_test] - examples.num_train)
    audit.save(output)
