"""What a job takes, and so what it asks of a scheduler."""

import math
import shutil

from forgetting.analysis.labels.folds import FOLDS
from forgetting.config import recipes
from forgetting.config.jobs import Job, in_order
from forgetting.config.specs import Survey
from forgetting.core import progress

BYTES_PER_PRESENTATION = 15
START_UP_SECONDS = 2
GPU_START_UP_SECONDS = 6
EAGER_SLOWDOWN = 5  # against a graph, on an H200: from 3.4 for resnet18 to 6.2 for cnn
SLOWER_CARD = 4  # than an H200, which time limits allow for
ENCODING_SPEED_UP = 100  # of an H200 over one core; unmeasured
JUDGING_SECONDS = 0.001  # per example, for each step of an audit; on the high side
ENCODING_SECONDS = {"text": 0.01, "image": 0.1, "audio": 1.0}  # per example on one core


def _survey(job: Job) -> Survey:
    return (job if job.step in ("prepare", "correct") else job.inputs["data"][0]).spec.survey


def _shape(run: Job) -> tuple[int, ...]:
    return (512,) if run.inputs["vectors"] else _survey(run).shape


def _work(run: Job) -> float:
    """In millions of input positions trained on."""
    spec, survey, share = run.spec, _survey(run), 1.0
    for subset in run.inputs["subset"]:
        percent = subset.spec.arguments["percent"] / 100
        share = percent if spec.driver == "continual" else 1 - percent
    epochs = spec.recipe.epochs / (share if spec.full_steps else 1)
    # Classifying an example costs about a third of training on it.
    examples = epochs * (survey.num_train * share + (survey.num_test or survey.num_train / 5) / 3)
    networks = 2 if spec.driver == "chance" else 0.8 * len(spec.folds) or 1
    return networks * examples * math.prod(_shape(run)[:2]) / 1e6


def core_seconds(job: Job) -> float:
    """A rough figure for one CPU core."""
    if job.step in ("fit_shallow", "judge", "neighbours") and job.inputs["data"]:
        return START_UP_SECONDS + _survey(job).num_train * JUDGING_SECONDS
    if job.step == "encode":
        survey = _survey(job)
        return (survey.num_train + survey.num_test) * ENCODING_SECONDS[survey.kind]
    if job.step == "train":
        return START_UP_SECONDS + _work(job) * recipes.model(job.spec.recipe.model).cost
    return 0.3


def gpu_seconds(job: Job) -> float:
    """The same with an H200, for the jobs that use one."""
    if job.step == "encode":
        return GPU_START_UP_SECONDS + core_seconds(job) / ENCODING_SPEED_UP
    if job.step != "train":
        return core_seconds(job)
    model = recipes.model(job.spec.recipe.model)
    slowdown = 1 if job.spec.driver == "plain" and model.is_built_in else EAGER_SLOWDOWN
    return GPU_START_UP_SECONDS + _work(job) * model.gpu_cost * slowdown


def announce(jobs: list[Job], device: str) -> None:
    """Tell the progress bar what those of the jobs that are unfinished runs will take."""
    for job in jobs:
        if job.step == "train" and job.path not in progress.planned and not job.finished:
            on_gpu = device == "cuda" or (device == "auto" and shutil.which("nvidia-smi"))
            seconds = gpu_seconds(job) if on_gpu else core_seconds(job)
            progress.planned[job.path] = progress.Work(seconds, len(job.spec.folds) or 1)


def disk_bytes(job: Job) -> int:
    if job.step in ("prepare", "encode"):
        survey = _survey(job)
        row = math.prod(survey.shape) * (1 if survey.kind == "image" else 4)
        return (survey.num_train + survey.num_test) * (
            row if job.step in ("prepare", "correct") else 4096
        )
    if job.step == "fit_shallow":
        survey = _survey(job)
        return (survey.num_train + survey.num_test) * 8 * survey.num_classes
    if job.step == "train" and job.spec.folds:
        survey = _survey(job)
        rows = (survey.num_train // FOLDS + survey.num_test) * len(job.spec.folds)
        return rows * 4 * survey.num_classes
    if job.step == "train" and job.spec.record:
        return _survey(job).num_train * job.spec.recipe.epochs * BYTES_PER_PRESENTATION
    return 50_000 if job.step else job.path.stat().st_size


def _is_heavy(job: Job) -> bool:
    return job.step in ("prepare", "encode") or (
        job.step == "train" and not recipes.model(job.spec.recipe.model).is_small
    )


def threads(job: Job, on_gpu: bool) -> int:
    """One for a run that may get a GPU, so that --cores does not keep cards idle."""
    if job.step == "encode":  # all else waits for it
        return 8
    return 4 if _is_heavy(job) and not (on_gpu and job.step == "train") else 1


def mem_mb(job: Job) -> int:
    if job.step == "aggregate":
        return 500 + 2 * max(map(disk_bytes, job.inputs["runs"])) // 10**6
    if job.step == "neighbours":
        return 2000 + _survey(job).num_train // 200
    if job.step == "fit_shallow":
        return 4000 + 2 * disk_bytes(job) // 10**6
    if job.step != "train":
        return 4000 + 10 * sum(map(disk_bytes, job.inputs.get("runs", ()))) // 10**6
    activations = recipes.activation_bytes(job.spec.recipe, _shape(job))
    # Data is mapped, and pages beyond this much can be read again.
    inputs = (
        next(in_order(job.inputs["data"]))
        if not job.inputs["vectors"]
        else job.inputs["vectors"][0]
    )
    return 2500 + (activations + min(disk_bytes(inputs), 8 * 10**9) + 5 * disk_bytes(job)) // 10**6


def minutes(jobs: list[Job], on_gpu: bool) -> int:
    """For jobs of one kind, one after the other."""
    seconds = sum(map(core_seconds, jobs))
    if on_gpu and jobs[0].step in ("train", "encode"):
        seconds = SLOWER_CARD * sum(map(gpu_seconds, jobs))
    elif _is_heavy(jobs[0]):
        seconds /= threads(jobs[0], on_gpu) / 2
    return math.ceil(10 + 3 * seconds / 60)
