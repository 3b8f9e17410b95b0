"""The `train` step: set up a run, see it through interruptions, and store it."""

import logging
import platform
import time
from dataclasses import asdict

import numpy as np
import torch

from forgetting import recipes, store
from forgetting.specs import Run
from forgetting.training import checkpoint, devices, progress
from forgetting.training.job import set_up

log = logging.getLogger(__name__)


def train(run: Run, device: torch.device, checkpoint_seconds: float) -> None:
    started = time.monotonic()
    trainer, epochs, notes = set_up(run, recipes.builder(run.recipe.model), device)
    steps = checkpoint.resumable_steps(trainer, run.checkpoint, str(run.path), checkpoint_seconds)
    progress.follow(trainer, steps, epochs)
    results = trainer.results()
    versions = {
        "python": platform.python_version(),
        "torch": torch.__version__,
        "numpy": np.__version__,
    }
    about = {
        "spec": asdict(run),
        "versions": {name: str(version) for name, version in versions.items()},
        "hardware": devices.describe(device),
        "seconds": time.monotonic() - started,
    }
    store.save(run.path, about | results | notes)
    run.checkpoint.unlink(missing_ok=True)
    log.debug("Finished in %.1f s%s", about["seconds"], progress.measured(trainer))
