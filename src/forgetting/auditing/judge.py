"""Held-out predictions, or else recorded dynamics → a verdict on every label."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from forgetting.analysis.labels import held_out, recorded
from forgetting.analysis.labels.dynamics import most_common
from forgetting.analysis.labels.leak import explained_by
from forgetting.analysis.labels.spelling import misspellings
from forgetting.analysis.labels.verdict import Verdict, no_verdict
from forgetting.analysis.labels.verdict import judge as judge_logits
from forgetting.auditing import outcomes
from forgetting.config.specs import Judging
from forgetting.core import store
from forgetting.core.randomness import stream
from forgetting.core.threads import single_threaded_products
from forgetting.data.dataset import load_examples
from forgetting.data.examples import Examples
from forgetting.steps.aggregate import ScoreTable, load_scores
from forgetting.steps.call import Call
from forgetting.steps.verdicts import Judged, Verdicts

ENOUGH = 1000  # examples to fit a noise model to
ONE_LABEL = 0.8  # of the errors of guessing, that knowing the group avoids
GOOD_ON_NEW_GROUPS = 85  # balanced accuracy


def network_logits(runs: list[Path], examples: Examples) -> np.ndarray:
    """By id. An example that no fold trained on gets the mean of them all."""
    total = np.zeros((len(examples.labels), len(examples.classes)), np.float32)
    counts = np.zeros((len(total), 1), np.float32)
    for path in runs:
        for fold in store.read_pickle(path)["folds"]:
            total[fold["ids"]] += fold["logits"]
            counts[fold["ids"]] += 1
    return total / counts.clip(min=1)


def _by_id(count: int, ids: np.ndarray, verdict: Verdict, rivals: np.ndarray) -> Judged:
    def by_id(values: np.ndarray, empty: Any) -> np.ndarray:
        result = np.full(count, empty, values.dtype)
        result[ids] = values
        return result

    return Judged(
        by_id(verdict.suspicion, np.nan),
        by_id(verdict.wrong_probability, np.nan),
        by_id(verdict.flagged, False),
        by_id(rivals, -1),
        0,  # only a spot check shows that any label is wrong
        verdict.wrong_high,
    )


def _padded(rows: np.ndarray, num_known: int) -> np.ndarray:
    """A small split says too little of its noise, so training examples make up the number."""
    some = stream(0, "padding").permutation(num_known)[:ENOUGH]
    return np.concatenate([rows, some[~np.isin(some, rows)][: max(0, ENOUGH - len(rows))]])


def _judges_whole_groups(examples: Examples, known: np.ndarray, balanced_accuracy: float) -> bool:
    """A group with one label can only be judged by other groups, which takes a good model."""
    if not (grouping := examples.grouping_of(known)) or grouping.is_time:
        return False
    has_one_label = explained_by(grouping.units, examples.labels[known]) >= ONE_LABEL
    return has_one_label and balanced_accuracy >= GOOD_ON_NEW_GROUPS


def _flag_misspelt(
    audit: Verdicts, examples: Examples, labels: np.ndarray, predicted: np.ndarray
) -> None:
    for tiny, meant, probability in misspellings(examples.classes, labels, predicted):
        audit.misspelt[examples.classes[tiny]] = examples.classes[meant]
        for name, judged in audit.splits.items():
            rows = examples.labels[examples.span(name)] == tiny
            judged.flagged[rows], judged.rival[rows] = True, meant
            judged.wrong_probability[rows] = np.fmax(judged.wrong_probability[rows], probability)
            judged.wrong_high = max(judged.wrong_high, int(judged.flagged.sum()))


def from_held_out(
    spec: Judging,
    runs: list[Path],
    shallow: dict[str, list[np.ndarray]],
    scores: ScoreTable | None,
    examples: Examples,
) -> Verdicts:
    """Vectors have `shallow` models' scores, and images that are learned from scratch `scores`."""
    known, others = examples.audited(spec.holdout)
    models = shallow.get("models", [])
    if models and len(models[0]) == len(known):  # the user's own may cover only those
        others = others[:0]
    ids, first = np.concatenate([known, others]), slice(len(known))
    labels, is_train = examples.labels[ids], ids < examples.splits["train"]
    networks = [network_logits(runs, examples)[ids]] if runs else []
    logits = held_out.blend([*networks, *models], labels[first])
    clusters = examples.grouping[known].clusters() if examples.grouping else None
    learned = held_out.is_learned(logits[first], labels[first], clusters)
    predicted = logits.argmax(axis=1)
    accuracies = held_out.accuracies(predicted[is_train], labels[is_train])

    # On a new group or period a model errs with confidence, and would flag right labels.
    of_all = logits
    if not _judges_whole_groups(examples, known, accuracies["balanced_accuracy"]):
        if "on_random_folds" in shallow:
            of_all = logits = held_out.blend(shallow["on_random_folds"], labels[first])
        if "with_held_out" in shallow:
            of_all = held_out.blend(shallow["with_held_out"], labels[is_train])
    rivals = held_out.label_margins(of_all, labels)[1]
    of_train = of_all
    if scores:
        focused = scores["focused_margin"][np.searchsorted(scores.ids, known)]
        of_train = logits = logits.copy()
        logits[first] = held_out.with_dynamics(logits[first], labels[first], focused)

    def verdict(logits: np.ndarray, rows: np.ndarray) -> Verdict:
        both = _padded(rows, len(known))
        found = judge_logits(logits[both], labels[both], learned, bool(spec.outcome))
        return found.of_first(len(rows))

    judged = {}
    for name, size in examples.splits.items():
        in_split = ids - examples.span(name).start
        if len(rows := np.flatnonzero((in_split >= 0) & (in_split < size))):
            found = verdict(of_train if name == "train" else of_all, rows)
            judged[name] = _by_id(size, in_split[rows], found, rivals[rows])
            judged[name].accuracy = 100 * float(np.mean(predicted[rows] == labels[rows]))
    train = judged["train"]
    if is_train.sum() > len(known):  # `auto`'s flags must owe nothing to held-out labels
        alone = verdict(logits, np.arange(len(known)))
        train.suspicion[known], train.flagged[known] = alone.suspicion, alone.flagged
        train.wrong_probability[known] = alone.wrong_probability
    audit = Verdicts(judged, learned, accuracies, is_outcome=bool(spec.outcome))
    if learned:
        _flag_misspelt(audit, examples, labels[is_train], predicted[is_train])
    return audit


def from_dynamics(scores: ScoreTable) -> Verdicts:
    by_run = scores.per_run["usual_rival"]
    by_run = np.where(np.isnan(by_run), np.fmax.reduce(by_run), by_run)  # a sampler may skip some
    rivals = most_common(np.nan_to_num(by_run, nan=-1).astype(int))
    seen = np.flatnonzero(scores["presentations"] > 0)
    margins = scores["focused_margin"][seen]
    if scores.labels[seen].min() >= 0:  # the authors' files have neither labels nor rivals
        shown = scores["presentations"][seen]
        margins = recorded.fair_margins(margins, scores.labels[seen], rivals[seen], shown)
    learned, num_classes = bool(np.median(margins) > 0), max(2, scores.labels.max() + 1)
    verdict = recorded.judge_recorded(margins, num_classes) if learned else no_verdict(margins)
    judged = _by_id(scores.ids[-1] + 1, scores.ids[seen], verdict, rivals[seen])
    return Verdicts({"train": judged}, learned, None)


def judge(call: Call[Judging]) -> None:
    spec, inputs = call.spec, call.inputs
    dynamics = load_scores(inputs.scores) if inputs.scores else None
    examples = load_examples(inputs.data) if inputs.data else None
    may_be_outcomes = bool(spec.outcome)
    if spec.outcome is None and examples and inputs.data:
        spec = replace(spec, outcome=outcomes.is_named_as_one(examples))
        may_be_outcomes = spec.outcome or outcomes.may_be_one(examples, inputs.data)
    if inputs.runs or inputs.shallow:
        assert examples
        shallow = store.read_pickle(inputs.shallow) if inputs.shallow else {}
        with single_threaded_products():
            verdicts = from_held_out(spec, inputs.runs, shallow, dynamics, examples)
    else:
        assert dynamics
        verdicts = from_dynamics(dynamics)
    verdicts.may_be_outcomes = may_be_outcomes
    for split, judged in verdicts.splits.items():
        if examples:
            span = examples.span(split)
            judged.clear(examples.reviewed[span], removed=~examples.usable[span])
    verdicts.save(call.output)
