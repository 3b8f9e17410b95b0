"""Vectors → what kernel ridge regression and gradient boosting say of examples they never saw."""

from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from forgetting.analysis.labels.boosting import boosted_logits, folds_needed, suits_boosting
from forgetting.analysis.labels.folds import assign_folds, first_copies
from forgetting.analysis.labels.kernel import kernel_scores
from forgetting.analysis.scaling import Scaled, fit_scaling
from forgetting.config.specs import Judging, Machine
from forgetting.core import store
from forgetting.core.randomness import stream
from forgetting.data.dataset import Examples, Prepared, load_examples, load_inputs


def shallow_scores(spec: Judging, examples: Examples, inputs: np.ndarray) -> list[np.ndarray]:
    """Per model: of the examples that it learns from, and then of the others."""
    known, others = examples.split(spec.holdout, or_none=True)
    labels, groups, seed = examples.labels[known], examples.groups_of(known), spec.data_seed
    vectors = Scaled(inputs, np.concatenate([known, others]), fit_scaling(inputs, known))
    classes = len(examples.classes)
    models = [kernel_scores(vectors, labels, first_copies(groups), classes, stream(seed, "kernel"))]
    if suits_boosting(len(known), inputs.shape[1], classes):
        folds = assign_folds(labels, groups, seed, folds_needed(len(known)))
        models.append(boosted_logits(vectors, labels, folds, classes))
    return models


def fit_shallow(
    spec: Judging, data: Prepared, vectors: Prepared | None, output: Path, machine: Machine
) -> None:
    with threadpool_limits(machine.threads):
        models = shallow_scores(spec, load_examples(data), load_inputs(vectors or data))
    store.save(output, {"models": models})
