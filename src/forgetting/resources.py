"""What a job asks of a scheduler. Each retry asks for more."""

import math

from forgetting import recipes
from forgetting.specs import Data, Recordings, Run, Scores, Spec, Vectors

BYTES_PER_PRESENTATION = 15
START_UP_SECONDS = 2
GPU_SPEED_UP = 30  # over one core, for heavy work; a cautious guess that only sizes time limits
ENCODING_SECONDS = {"text": 0.01, "image": 0.1, "audio": 1.0}  # per example on one core


def _positions(run: Run) -> int:
    shape = run.data.survey.shape
    return 512 if run.vectors else math.prod(shape[:2])


def core_seconds(spec: Spec) -> float:
    """A rough figure for one CPU core."""
    if isinstance(spec, Vectors):
        survey = spec.data.survey
        return (survey.num_train + survey.num_test) * ENCODING_SECONDS[survey.kind]
    if not isinstance(spec, Run):
        return 0.3
    survey, share = spec.data.survey, 1.0
    if spec.subset:
        percent = spec.subset.arguments["percent"] / 100
        share = percent if spec.phases else 1 - percent
    epochs = spec.recipe.epochs / (share if spec.full_steps else 1)
    # Classifying an example costs about a third of training on it.
    examples = epochs * (survey.num_train * share + (survey.num_test or survey.num_train / 5) / 3)
    return START_UP_SECONDS + examples * _positions(spec) / 1e6 * recipes.cost(spec.recipe.model)


def disk_bytes(spec: Spec) -> int:
    if isinstance(spec, Data | Vectors):
        survey = (spec if isinstance(spec, Data) else spec.data).survey
        row = math.prod(survey.shape) * (1 if survey.kind == "image" else 4)
        return (survey.num_train + survey.num_test) * (row if isinstance(spec, Data) else 4096)
    if isinstance(spec, Run) and spec.record:
        return spec.data.survey.num_train * spec.recipe.epochs * BYTES_PER_PRESENTATION
    if isinstance(spec, Recordings):
        return max(path.stat().st_size for path in spec.outputs)
    return 50_000


def _is_heavy(spec: Spec) -> bool:
    """Small networks are bound by overhead, and gain little from a GPU or from more threads."""
    return not isinstance(spec, Run) or recipes.cost(spec.recipe.model) >= 1


def threads(spec: Spec, on_gpu: bool) -> int:
    """One for a run that may get a GPU, so that --cores does not keep cards idle."""
    return 4 if _is_heavy(spec) and not (on_gpu and isinstance(spec, Run)) else 1


def mem_mb(spec: Spec, attempt: int) -> int:
    if isinstance(spec, Scores):
        return attempt * (500 + 2 * disk_bytes(spec.runs[0]) // 10**6)
    if not isinstance(spec, Run):
        return attempt * 4000
    activations = spec.recipe.batch_size * _positions(spec) * (40_000 if _is_heavy(spec) else 1000)
    # Data is mapped, and pages beyond this much can be read again.
    data = min(disk_bytes(spec.vectors or spec.data), 8 * 10**9)
    return attempt * (2500 + (activations + data + 5 * disk_bytes(spec)) // 10**6)


def minutes(spec: Spec, on_gpu: bool, attempt: int) -> int:
    seconds = core_seconds(spec)
    if _is_heavy(spec):
        seconds /= GPU_SPEED_UP if on_gpu else threads(spec, on_gpu) / 2
    return attempt * math.ceil(10 + 3 * seconds / 60)
