"""Prepared examples → their vectors."""

from forgetting.config.specs import Machine, Vectors
from forgetting.data.dataset import Prepared


def encode(spec: Vectors, data: Prepared | None, output: Prepared, machine: Machine) -> None:
    if all(path.exists() for path in output):
        return
    from forgetting.data.encoders import encode as encoding  # these import torch
    from forgetting.training import devices

    assert data
    with devices.claim(machine) as device:
        encoding.encode(spec, data, output, device, machine.checkpoint_seconds)
