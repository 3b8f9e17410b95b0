"""Saving a run's whole state, by elapsed time and when it is told to stop."""

import io
import logging
import time
import zipfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from types import ModuleType

import torch

from forgetting.core import stopping, store
from forgetting.training.loop import Position, Trainer

log = logging.getLogger(__name__)
FORMAT = 2
MAX_OVERHEAD = 0.05  # slow saves are spaced out to take at most this share of the time


def _generator(device: torch.device) -> ModuleType:
    return torch if device.type == "cpu" else torch.get_device_module(device)


def save(path: Path, identity: str, trainer: Trainer) -> None:
    device = trainer.source.device
    state = {
        "format": FORMAT,
        "identity": identity,
        "position": asdict(trainer.position),
        "tensors": [tensor.detach() for tensor in trainer.tensors()],
        "recorder": trainer.recorder.state_dict() if trainer.recorder else None,
        "rng": _generator(device).get_rng_state(),
        "device": device.type,
    }
    buffer = io.BytesIO()  # torch would hide a full disk behind an error of its own
    torch.save(state, buffer)
    with store.atomic(path) as file:
        file.write(buffer.getbuffer())


def restore(path: Path, identity: str, trainer: Trainer) -> None:
    """Continue from the checkpoint, if there is a sound one of this very run."""
    if not path.exists():
        return
    device = trainer.source.device
    try:
        with zipfile.ZipFile(path) as archive:  # torch.load does not check the sums that it wrote
            if archive.testzip():
                raise ValueError("a checksum does not match")
        state = torch.load(path, map_location="cpu", weights_only=True)
        # Format 1 has no such key, and its identity is the name that the run had then.
        if "format" in state and state["identity"] != identity:
            raise ValueError("it belongs to another run")
    except Exception as error:
        log.warning("Ignoring the checkpoint %s (%s); this run starts again.", path, error)
        return
    with torch.no_grad():
        for tensor, saved in zip(trainer.tensors(), state["tensors"], strict=True):
            tensor.copy_(saved)
    trainer.position = Position(**state["position"])
    if trainer.recorder:
        trainer.recorder.load_state_dict(state["recorder"])
    if state["device"] == device.type:
        _generator(device).set_rng_state(state["rng"])
    log.warning("Resuming at step %d of %d.", trainer.position.step, trainer.total_steps)


def resumable_steps(trainer: Trainer, path: Path, identity: str, seconds: float) -> Iterator[None]:
    """The trainer's steps, from wherever an earlier attempt stopped."""
    restore(path, identity, trainer)
    due = time.monotonic() + seconds
    with stopping.put_off() as stops:
        for _ in trainer.steps():
            if stops or (now := time.monotonic()) >= due:
                save(path, identity, trainer)
                if stops:
                    log.warning(
                        "Stopped at step %d; the same command continues.", trainer.position.step
                    )
                    raise SystemExit(stops[0])
                due = time.monotonic() + max(seconds, (time.monotonic() - now) / MAX_OVERHEAD)
            yield
