"""The fastest way to carry out a run on the hardware at hand. It changes only the rounding."""

import math
from dataclasses import dataclass

from forgetting.config.recipes import Model
from forgetting.config.specs import Run
from forgetting.training.devices import Hardware

COMPILING_SECONDS = 15  # from torch's cache, which all runs but the first find filled
EVALUATION_BATCH, GPU_EVALUATION_BATCH = 128, 1000
EVALUATION_BYTES = 4000  # per pixel or feature: a few of the widest network's layers at once


@dataclass(frozen=True)
class Pace:
    precision: str = "float32"
    evaluation_batch: int = EVALUATION_BATCH
    graph: bool = False
    compiles: bool = False


def choose_pace(
    run: Run, model: Model, hardware: Hardware, shape: tuple[int, ...], steps: int, streamed: bool
) -> Pace:
    """`shape` is an example's. What a user's model needs, and does in a graph, is not known."""
    recipe, precision = run.recipe, run.recipe.precision
    if precision == "auto":
        precision = "bfloat16" if model.batch_norm and hardware.bfloat16 else "float32"
    if hardware.kind != "cuda" or not model.is_built_in:
        return Pace(precision, max(EVALUATION_BATCH, recipe.batch_size))
    positions = math.prod(shape[:2])
    room = hardware.free_bytes // 4 // (positions * EVALUATION_BYTES)
    graph = run.driver == "plain" and not streamed
    saving = model.compiling_saves * steps * recipe.batch_size * positions / 1e6
    return Pace(
        precision,
        max(recipe.batch_size, min(GPU_EVALUATION_BATCH, room)),
        graph,
        compiles=graph and saving > COMPILING_SECONDS,
    )
