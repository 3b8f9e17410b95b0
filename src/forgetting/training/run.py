"""See a run through to its end, across interruptions, and say how it went."""

import platform
import time
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from forgetting.core.progress import Progress
from forgetting.training import devices
from forgetting.training.loop import Trainer

SECONDS_BETWEEN_LINES = 5  # within an epoch


def _measured(trainer: Trainer) -> str:
    latest = trainer.position.accuracies.items()
    return "".join(f", {name.replace('_', ' ')} {values[-1]:.2f}%" for name, values in latest)


def finish(trainer: Trainer, steps: Iterator[None], epochs: int) -> dict[str, Any]:
    """Run through `steps`, reporting on them."""
    next(steps, None)  # restoring and compiling say nothing about the time left
    position = trainer.position
    progress, epoch = Progress("", trainer.total_steps, position.step), position.epoch
    for _ in steps:
        progress.done = position.step
        is_due = time.monotonic() - progress.reported >= SECONDS_BETWEEN_LINES
        if is_due or position.epoch != epoch:
            epoch = position.epoch
            share = position.step / trainer.total_steps  # the progress bar reads it
            progress.report(f"epoch {epoch + 1}/{epochs} ({share:.1%}){_measured(trainer)}")
    progress.report(f"finished{_measured(trainer)}")
    return trainer.results()


def environment(trainer: Trainer) -> dict[str, Any]:
    versions = {
        "python": platform.python_version(),
        "torch": str(torch.__version__),
        "numpy": np.__version__,
    }
    hardware = devices.describe(trainer.source.device)
    return {"versions": versions, "hardware": hardware, **asdict(trainer.pace)}
