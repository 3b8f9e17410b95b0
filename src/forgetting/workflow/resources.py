"""What a job takes, and so what it asks of a scheduler."""

import math

from forgetting.analysis.labels.folds import FOLDS
from forgetting.config import recipes
from forgetting.config.jobs import Job, in_order
from forgetting.config.specs import Survey

BYTES_PER_PRESENTATION = 15
START_UP_SECONDS = 2
GPU_SPEED_UP = 30  # over one core, for heavy work; a cautious guess that only sizes time limits
JUDGING_SECONDS = 0.001  # per example, and as much to find its neighbours
ENCODING_SECONDS = {"text": 0.01, "image": 0.1, "audio": 1.0}  # per example on one core


def _survey(job: Job) -> Survey:
    return (job if job.step in ("prepare", "correct") else job.inputs["data"][0]).spec.survey


def _positions(run: Job) -> int:
    return 512 if run.inputs["vectors"] else math.prod(_survey(run).shape[:2])


def _training_seconds(run: Job) -> float:
    spec, survey, share = run.spec, _survey(run), 1.0
    for subset in run.inputs["subset"]:
        percent = subset.spec.arguments["percent"] / 100
        share = percent if spec.driver == "continual" else 1 - percent
    epochs = spec.recipe.epochs / (share if spec.full_steps else 1)
    # Classifying an example costs about a third of training on it.
    examples = epochs * (survey.num_train * share + (survey.num_test or survey.num_train / 5) / 3)
    networks = 2 if spec.driver == "chance" else 0.8 * len(spec.folds) or 1
    return networks * examples * _positions(run) / 1e6 * recipes.cost(spec.recipe.model)


def core_seconds(job: Job) -> float:
    """A rough figure for one CPU core."""
    if job.step in ("judge", "neighbours") and job.inputs["data"]:
        return START_UP_SECONDS + _survey(job).num_train * JUDGING_SECONDS
    if job.step == "encode":
        survey = _survey(job)
        return (survey.num_train + survey.num_test) * ENCODING_SECONDS[survey.kind]
    return START_UP_SECONDS + _training_seconds(job) if job.step == "train" else 0.3


def disk_bytes(job: Job) -> int:
    if job.step in ("prepare", "encode"):
        survey = _survey(job)
        row = math.prod(survey.shape) * (1 if survey.kind == "image" else 4)
        return (survey.num_train + survey.num_test) * (
            row if job.step in ("prepare", "correct") else 4096
        )
    if job.step == "train" and job.spec.folds:
        survey = _survey(job)
        rows = (survey.num_train // FOLDS + survey.num_test) * len(job.spec.folds)
        return rows * 4 * survey.num_classes
    if job.step == "train" and job.spec.record:
        return _survey(job).num_train * job.spec.recipe.epochs * BYTES_PER_PRESENTATION
    return 50_000 if job.step else job.path.stat().st_size


def _is_heavy(job: Job) -> bool:
    """Small networks are bound by overhead, and gain little from a GPU or from more threads."""
    return job.step in ("prepare", "encode") or (
        job.step == "train" and recipes.cost(job.spec.recipe.model) >= 1
    )


def threads(job: Job, on_gpu: bool) -> int:
    """One for a run that may get a GPU, so that --cores does not keep cards idle."""
    return 4 if _is_heavy(job) and not (on_gpu and job.step == "train") else 1


def mem_mb(job: Job) -> int:
    if job.step == "aggregate":
        return 500 + 2 * max(map(disk_bytes, job.inputs["runs"])) // 10**6
    if job.step == "neighbours":
        return 2000 + _survey(job).num_train // 200
    if job.step != "train":
        return 4000 + 10 * sum(map(disk_bytes, job.inputs.get("runs", ()))) // 10**6
    per_position = 40_000 if _is_heavy(job) else 1000
    activations = job.spec.recipe.batch_size * _positions(job) * per_position
    # Data is mapped, and pages beyond this much can be read again.
    inputs = (
        next(in_order(job.inputs["data"]))
        if not job.inputs["vectors"]
        else job.inputs["vectors"][0]
    )
    return 2500 + (activations + min(disk_bytes(inputs), 8 * 10**9) + 5 * disk_bytes(job)) // 10**6


def minutes(job: Job, on_gpu: bool) -> int:
    seconds = core_seconds(job)
    if _is_heavy(job):
        seconds /= GPU_SPEED_UP if on_gpu else threads(job, on_gpu) / 2
    return math.ceil(10 + 3 * seconds / 60)
