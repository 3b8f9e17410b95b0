"""Prepared examples, and perhaps a subset of them → a run."""

import logging
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from forgetting.config import paths, recipes
from forgetting.config.specs import Run
from forgetting.core import store
from forgetting.core.errors import UserError
from forgetting.core.references import resolve
from forgetting.data.dataset import load_examples, load_inputs
from forgetting.steps.call import Call
from forgetting.steps.methods import CODE
from forgetting.steps.select import load_subset, subset_digest, was_trained_on

log = logging.getLogger(__name__)


def train(call: Call[Run]) -> None:
    """A finished run is left alone, whatever made Snakemake ask for it again."""
    spec, output, machine = call.spec, call.output, call.machine
    data, subset = call.inputs.data, call.inputs.subset
    if output.exists():
        if not subset or was_trained_on(store.read_pickle(output), subset):
            return
        log.warning("Runs whose subset has changed are trained again.")
    from forgetting.training import checkpoint, devices, run, setup  # these import torch

    if not data:  # the workflow expected to leave this run alone
        raise UserError(f"{output} was trained on a subset that has changed. {store.REMAKE}")
    about: dict[str, Any] = {"spec": asdict(spec)}
    about["subset_digest"] = subset_digest(subset) if subset else None
    examples, inputs = load_examples(data), load_inputs(call.inputs.vectors or data)
    ids = load_subset(subset) if subset else None
    model = recipes.model(spec.recipe.model)
    code = model, resolve(CODE[f"driver.{spec.driver}"])
    saved, parts = paths.checkpoint(output), []
    by_fold = {fold: saved.with_suffix(f".{fold}.pt") for fold in spec.folds}
    checkpoints: dict[Any, Path] = by_fold or {None: saved}
    # Data stays on a GPU only if it takes under a quarter of the free memory.
    needs = recipes.activation_bytes(spec.recipe, inputs.shape[1:]) + 4 * inputs.nbytes
    with devices.claim(machine, needs if model.is_small else None) as device:
        started = time.monotonic()
        for fold, path in checkpoints.items():
            trainer, epochs, notes = setup.set_up(spec, examples, inputs, ids, *code, device, fold)
            identity = f"{output} {about['subset_digest']} {fold}"
            steps = checkpoint.resumable_steps(trainer, path, identity, machine.checkpoint_seconds)
            parts.append(run.finish(trainer, steps, epochs) | notes)
        about |= run.environment(trainer) | {"seconds": time.monotonic() - started}
    store.save(output, about | ({"folds": parts} if spec.folds else parts[0]))
    for path in checkpoints.values():
        path.unlink(missing_ok=True)
