"""Epoch, accuracy and time left: every epoch in the log, and now and then on the terminal."""

import logging
import time
from collections.abc import Iterator
from datetime import timedelta

from forgetting.training.loop import Trainer

log = logging.getLogger(__name__)
SECONDS_BETWEEN_LINES = 15


def measured(trainer: Trainer) -> str:
    latest = trainer.position.accuracies.items()
    return "".join(f", {name.replace('_', ' ')} {values[-1]:.2f}%" for name, values in latest)


def follow(trainer: Trainer, steps: Iterator[None], epochs: int) -> None:
    """Run through `steps`, reporting on them."""
    next(steps, None)  # restoring and compiling say nothing about the time left
    started = shown = time.monotonic()
    epoch = trainer.position.epoch
    for done, _ in enumerate(steps, start=1):
        now, position = time.monotonic(), trainer.position
        show = now - shown >= SECONDS_BETWEEN_LINES
        if show or position.epoch != epoch:
            epoch, shown = position.epoch, now if show else shown
            left = round((now - started) / done * (trainer.total_steps - position.step))
            line = f"epoch {epoch + 1}/{epochs}{measured(trainer)}, {timedelta(seconds=left)} left"
            log.log(logging.INFO if show else logging.DEBUG, line)
