"""A source of examples → arrays that every job memory-maps."""

from pathlib import Path

from forgetting.config.specs import Data
from forgetting.data.dataset import Prepared
from forgetting.data.sources import builtin, own
from forgetting.steps.call import Call


def prepare(call: Call[Data]) -> None:
    spec, output = call.spec, Prepared(*call.outputs)
    if spec.source in builtin.BUILTIN:
        root = Path(call.machine.data_root).expanduser()
        builtin.prepare(builtin.BUILTIN[spec.source], spec, output, root)
    else:
        own.prepare(spec, output, call.machine.threads)
