"""For the pruning advice: select subsets of one fold, retrain on each, and test."""

import time
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from forgetting.analysis import estimators
from forgetting.analysis.scaling import Scaled, fit_scaling
from forgetting.config import paths, recipes
from forgetting.config.catalog import SELECTORS
from forgetting.config.specs import Retraining
from forgetting.core import store
from forgetting.core.progress import Progress
from forgetting.core.threads import single_threaded_products
from forgetting.data.dataset import load_examples, load_inputs
from forgetting.data.examples import Examples
from forgetting.steps import select
from forgetting.steps.call import Call
from forgetting.steps.trials import load_trials

Outcome = dict[str, Any]  # of one model: `correct` by tested example, `seconds`, classes' `shares`


def _wanted(call: Call[Retraining], examples: Examples) -> list[float]:
    """The first seed tries every percentage, and the others those near its answer."""
    spec = call.spec
    if not len(examples.split(spec.subset.holdout)[1]):
        return []
    if not call.inputs.runs:
        return list(spec.percentages)
    near = load_trials(call.inputs.runs, examples).near_the_answer(spec.tolerance)
    return [p for p in spec.percentages if p in near or (near and not p)]


def _subsets(call: Call[Retraining], examples: Examples) -> dict[float, np.ndarray]:
    spec, wanted = call.spec.subset, _wanted(call, examples)
    assert spec.strategy
    subsets = {0.0: examples.split(spec.holdout)[0]} if 0 in wanted else {}
    if any(wanted):
        with single_threaded_products():
            found = select.candidates(spec, call.inputs, SELECTORS[spec.strategy.selector])
            subsets |= {p: found.draw(select.prune, percent=p) for p in wanted if p}
    return subsets


def _save(
    call: Call[Retraining],
    examples: Examples,
    subsets: dict[float, np.ndarray],
    results: Iterable[Outcome],
) -> None:
    outcomes = dict(zip(subsets, results, strict=True))
    for percent, ids in subsets.items():
        sizes = np.bincount(examples.labels[ids], minlength=len(examples.classes))
        outcomes[percent]["shares"] = 100 * sizes / len(ids)
    holdout = call.spec.subset.holdout
    about = {"seed": call.spec.seed, "fold": holdout.fold if holdout else 0}
    store.save(call.output, about | {"tested": examples.split(holdout)[1], "outcomes": outcomes})


def _trained(
    call: Call[Retraining], examples: Examples, subsets: dict[float, np.ndarray]
) -> Iterator[Outcome]:
    from forgetting.training import checkpoint, devices, loop, run, setup  # these import torch

    spec, machine = call.spec.run, call.machine
    assert spec
    inputs, model = load_inputs(call.inputs.vectors or call.data), recipes.model(spec.recipe.model)
    needs = recipes.activation_bytes(spec.recipe, inputs.shape[1:]) + 4 * inputs.nbytes
    with devices.claim(machine, needs if model.is_small else None) as device:
        for percent, ids in subsets.items():
            trainer, epochs, _ = setup.set_up(
                spec, examples, inputs, ids, model, loop.Trainer, device
            )
            tested, trainer.test_ids = trainer.test_ids, ids[:0]  # only the last epoch counts
            saved = paths.checkpoint(call.output).with_suffix(f".{percent:g}.pt")
            identity, started = f"{call.output} {select.ids_digest(ids)}", time.monotonic()
            steps = checkpoint.resumable_steps(trainer, saved, identity, machine.checkpoint_seconds)
            run.finish(trainer, steps, epochs)
            seconds = time.monotonic() - started
            yield {"correct": trainer.measure("test_accuracy", tested), "seconds": seconds}


def retrain_network(call: Call[Retraining]) -> None:
    """A finished file is left alone, whatever made Snakemake ask for it again."""
    if call.output.exists():
        return
    examples = load_examples(call.data)
    subsets = _subsets(call, examples)
    outcomes = _trained(call, examples, subsets) if subsets else ()  # torch is slow to import
    _save(call, examples, subsets, outcomes)
    for path in paths.checkpoints(call.output):
        path.unlink()


def fit_estimator(call: Call[Retraining]) -> None:
    """In processes, as growing small trees is mostly Python's work, which threads cannot share."""
    from sklearn.utils.parallel import Parallel, delayed  # slow to import

    spec, examples = call.spec, load_examples(call.data)
    inputs, labels = load_inputs(call.inputs.vectors or call.data), examples.labels
    train, tested = examples.split(spec.subset.holdout)
    vectors = Scaled(inputs, np.arange(len(inputs)), fit_scaling(inputs, train))
    subsets, new = _subsets(call, examples), partial(estimators.seeded, spec.estimator, spec.seed)
    fit = delayed(estimators.fit_and_predict)
    fits = (
        fit(new(), spec.estimator, vectors[ids], labels[ids], vectors[tested])
        for ids in map(np.sort, subsets.values())
    )
    workers = min(call.machine.threads, len(spec.percentages))
    progress, outcomes = Progress("fitted", len(subsets)), []
    for predicted, seconds in Parallel(workers, return_as="generator", max_nbytes=None)(fits):
        outcomes.append({"correct": predicted == labels[tested], "seconds": seconds})
        progress.advance(1)
    _save(call, examples, subsets, outcomes)
