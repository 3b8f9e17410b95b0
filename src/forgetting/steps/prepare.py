"""A source of examples → arrays that every job memory-maps."""

from pathlib import Path

from forgetting.config.specs import Data, Machine
from forgetting.data.dataset import Prepared
from forgetting.data.sources import builtin, own


def prepare(spec: Data, output: Prepared, machine: Machine) -> None:
    if spec.source in builtin.BUILTIN:
        root = Path(machine.data_root).expanduser()
        builtin.prepare(builtin.BUILTIN[spec.source], spec, output, root)
    else:
        own.prepare(spec, output, machine.threads)
