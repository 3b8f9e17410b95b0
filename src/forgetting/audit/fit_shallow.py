"""Vectors → what kernel ridge regression and gradient boosting say of examples they never saw."""

import numpy as np
from threadpoolctl import threadpool_limits

from forgetting.analysis.labels.boosting import boosted_logits, folds_needed, suits_boosting
from forgetting.analysis.labels.folds import assign_folds, first_copies
from forgetting.analysis.labels.kernel import kernel_scores
from forgetting.analysis.scaling import Scaled, fit_scaling
from forgetting.config.specs import Judging
from forgetting.core import store
from forgetting.core.randomness import stream
from forgetting.data.dataset import load_examples, load_inputs
from forgetting.data.examples import Examples
from forgetting.steps.call import Call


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


def fit_shallow(call: Call[Judging]) -> None:
    inputs = load_inputs(call.inputs.vectors or call.data)
    with threadpool_limits(1):
        models = shallow_scores(call.spec, load_examples(call.data), inputs)
    store.save(call.output, {"models": models})
