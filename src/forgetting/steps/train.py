"""Prepared examples, and perhaps a subset of them → a run."""

import logging
import time
from dataclasses import asdict
from pathlib import Path

from forgetting.config import paths, recipes
from forgetting.config.specs import Machine, Run
from forgetting.core import store
from forgetting.core.errors import UserError
from forgetting.core.references import resolve
from forgetting.data.dataset import Prepared, load_examples, load_inputs
from forgetting.steps.methods import CODE
from forgetting.steps.select import load_subset, subset_digest, was_trained_on

log = logging.getLogger(__name__)


def train(
    spec: Run,
    data: Prepared | None,
    vectors: Prepared | None,
    subset: Path | None,
    output: Path,
    machine: Machine,
) -> None:
    """A finished run is left alone, whatever made Snakemake ask for it again."""
    if output.exists():
        if not subset or was_trained_on(store.read_pickle(output), subset):
            return
        log.warning("Runs whose subset has changed are trained again.")
    from forgetting.training import checkpoint, devices, run, setup  # these import torch

    if not data:  # the workflow expected to leave this run alone
        raise UserError(f"{output} was trained on a subset that has changed. {store.REMAKE}")
    about = {"spec": asdict(spec), "subset_digest": subset_digest(subset) if subset else None}
    saved, identity = paths.checkpoint(output), f"{output} {about['subset_digest']}"
    with devices.claim(machine.device, machine.jobs_per_gpu, machine.threads) as device:
        started = time.monotonic()
        trainer, epochs, notes = setup.set_up(
            spec,
            load_examples(data),
            load_inputs(vectors or data),
            load_subset(subset) if subset else None,
            recipes.builder(spec.recipe.model),
            resolve(CODE[f"driver.{spec.driver}"]),
            device,
        )
        steps = checkpoint.resumable_steps(trainer, saved, identity, machine.checkpoint_seconds)
        results = run.finish(trainer, steps, epochs)
    store.save(output, about | results | notes | {"seconds": time.monotonic() - started})
    saved.unlink(missing_ok=True)
