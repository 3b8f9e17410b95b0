"""Vectors → what the models that need no network say of examples that they never saw."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from forgetting.analysis.labels import discriminant
from forgetting.analysis.labels.boosting import (
    MAX_FITTED,
    boosted_logits,
    folds_needed,
    suits_boosting,
)
from forgetting.analysis.labels.folds import first_copies
from forgetting.analysis.labels.kernel import kernel_scores
from forgetting.analysis.labels.ngrams import ngram_scores
from forgetting.analysis.scaling import Scaled, fit_scaling
from forgetting.config.specs import Judging
from forgetting.core import store
from forgetting.core.randomness import stream
from forgetting.core.threads import single_threaded_products
from forgetting.data.dataset import load_examples, load_inputs
from forgetting.data.examples import Examples
from forgetting.steps.call import Call

Models = list[np.ndarray]  # each one's scores


def _scores(
    examples: Examples, inputs: np.ndarray, ids: np.ndarray, count: int, seed: int, threads: int
) -> Models:
    """A row for each of the `ids`. The models learn from the first `count` of them."""
    known, classes = ids[:count], len(examples.classes)
    labels, copies = examples.labels[known], first_copies(examples.copies_of(known))
    vectors = Scaled(inputs, ids, fit_scaling(inputs, known))
    folds = examples.folds(known, seed, folds_needed(count))
    together, rng = folds if examples.grouping else None, stream(seed, "kernel")
    with single_threaded_products(), ThreadPoolExecutor(1) as beside:
        given = vectors, labels, copies, classes, rng, threads, together
        kernel, others = beside.submit(kernel_scores, *given), []
        if count > MAX_FITTED:
            kernel.result()  # side by side, they would take too much memory
        if examples.kind == "text":
            others.append(ngram_scores([examples.items[i] for i in ids], labels, folds, classes))
        if examples.kind != "text" and suits_boosting(count, inputs.shape[1], classes):
            others.append(boosted_logits(vectors, labels, folds, classes, threads))
        elif inputs.shape[1] <= discriminant.MAX_COLUMNS:
            others.append(discriminant.discriminant_logits(vectors, labels, folds, classes))
        return [kernel.result(), *others]


def shallow_scores(
    spec: Judging, examples: Examples, inputs: np.ndarray, threads: int = 1
) -> dict[str, Models]:
    """Of the examples that the audit learns from, and then of the others.

    Where examples go together, a label is best judged by the rest of its group or period. So there
    are also models on random folds, and further ones that learn from the held-out part too.
    """
    known, others = examples.audited(spec.holdout)
    ids, seed = np.concatenate([known, others]), spec.data_seed
    found = {"models": _scores(examples, inputs, ids, len(known), seed, threads)}
    if examples.grouping:
        apart = replace(examples, grouping=None)
        found["on_random_folds"] = _scores(apart, inputs, ids, len(known), seed, threads)
        if (count := int(np.sum(ids < examples.splits["train"]))) > len(known):
            found["with_held_out"] = _scores(apart, inputs, ids, count, seed, threads)
    return found


def fit_shallow(call: Call[Judging]) -> None:
    examples, inputs = load_examples(call.data), load_inputs(call.inputs.vectors or call.data)
    store.save(call.output, shallow_scores(call.spec, examples, inputs, call.machine.threads))
