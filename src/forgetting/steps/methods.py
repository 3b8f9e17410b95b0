"""The methods that results depend on, and the digest of each one's code."""

import functools

from forgetting.config import catalog, recipes
from forgetting.core.digests import digest
from forgetting.core.references import our_digest, reference_to
from forgetting.data.sources.builtin import BUILTIN
from forgetting.steps import aggregate, select

# Named by strings, so that planning can digest them without importing torch.
CODE = {
    "read.builtin": "forgetting.data.sources.builtin:prepare",
    "read.own": "forgetting.data.sources.own:prepare",
    # These are part of read.own. They have versions of their own, as only some sources need them.
    "read.table": "forgetting.data.sources.table.listing:list_tables",
    "read.embedded": "forgetting.data.sources.own:files_of",
    "read.nested": "forgetting.data.sources.folders:list_folders",
    "read.deep": "forgetting.data.sources.images:open_image",
    "read.splits": "forgetting.data.sources.splits:choose",
    "read.groups": "forgetting.data.sources.groups:apply",
    "read.embedding": "forgetting.data.sources.table.features:is_embedding",
    "read.serial_dates": "forgetting.data.sources.table.values:serial_dates",
    "encode": "forgetting.steps.encode:encode",
    # These are part of encode, and only some data and models need them.
    "encode.dense": "forgetting.data.encoders.head:load_head",
    "encode.passages": "forgetting.data.encoders.text:TextEncoder",
    "encode.thumbnails": "forgetting.data.encoders.image:ImageEncoder",
    "train": "forgetting.training.setup:set_up",
    "driver.plain": "forgetting.training.loop:Trainer",
    "driver.chance": "forgetting.training.drivers:ChanceTrainer",
    "driver.continual": "forgetting.training.drivers:ContinualTrainer",
    "driver.held_out": "forgetting.training.drivers:HeldOutTrainer",
    "scaling": "forgetting.analysis.scaling:fit_scaling",  # the part of `train` that vectors need
    "retrain_network": "forgetting.steps.retrain:retrain_network",
    "fit_estimator": "forgetting.steps.retrain:fit_estimator",
    "estimator.trees": "forgetting.analysis.estimators:boosted_trees",
    "correct": "forgetting.steps.correct:correct",
    "neighbours": "forgetting.auditing.neighbours:search",
    "measure": "forgetting.auditing.measure:measure",
    "fit_shallow": "forgetting.auditing.fit_shallow:shallow_scores",
    "fit_shallow.ngrams": "forgetting.analysis.labels.ngrams:ngram_scores",  # only for texts
    "take_probabilities": "forgetting.auditing.supplied:logits_of",
    "take_vectors": "forgetting.auditing.supplied:take_vectors",
    "judge.held_out": "forgetting.auditing.judge:from_held_out",
    "learn": "forgetting.auditing.learn:learn",
    "judge.dynamics": "forgetting.auditing.judge:from_dynamics",
    **{f"model.{name}": model.builder for name, model in recipes.MODELS.items()},
}
_FUNCTIONS = {
    "read.recorded": aggregate.histories,
    "aggregate": aggregate.score_runs,
    "select": select.choose,
    **{f"score.{name}": score for name, score in (catalog.COLUMNS | catalog.AUDIT_COLUMNS).items()},
    **{f"draw.{name}": draw for name, draw in select.DRAWS.items()},
    **{f"selector.{name}": selector.function for name, selector in catalog.SELECTORS.items()},
}
METHODS = [*CODE, *_FUNCTIONS, *(f"dataset.{name}" for name in BUILTIN)]


@functools.cache
def _digest(method: str) -> str:
    if method in CODE:
        return our_digest(CODE[method])
    if method in _FUNCTIONS:
        return our_digest(reference_to(_FUNCTIONS[method]))  # type: ignore[arg-type]
    return digest(repr(BUILTIN[method.removeprefix("dataset.")]))


def digests(*methods: str) -> dict[str, str]:
    return {method: _digest(method) for method in methods}
