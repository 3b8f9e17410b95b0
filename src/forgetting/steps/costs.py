"""Roughly what a job of each step takes."""

import math
from dataclasses import dataclass, replace

from forgetting.analysis.labels.folds import FOLDS
from forgetting.config import recipes
from forgetting.config.jobs import Job, in_order
from forgetting.config.specs import Survey

BYTES_PER_PRESENTATION = 15
START_UP_SECONDS = 2
GPU_START_UP_SECONDS = 6
EAGER_SLOWDOWN = 5  # against a graph, on an H200: from 3.4 for resnet18 to 6.2 for cnn
ENCODING_SPEED_UP = 100  # of an H200 over one core; unmeasured
JUDGING_SECONDS = 0.0002  # per example, for each step of an audit; on the high side
ENCODING_SECONDS = {"text": 0.001, "image": 0.1, "audio": 1.0}  # per example on one core
ALIGNING_SECONDS, MEASURING_SECONDS = 0.008, 0.003  # per photo
TEXT_SECONDS = 5e-5  # per byte, for the multilingual encoder; the English one takes half
TREE_SECONDS = 1e-5  # per row, for one set of boosted trees
NGRAM_SECONDS = 1.5e-6  # per byte


@dataclass(frozen=True)
class Cost:
    seconds: float = 0.3  # of one core
    gpu_seconds: float | None = None  # with an H200, for a job that can use one
    threads: int = 1
    disk_bytes: int = 50_000
    mem_mb: int = 4000


def _survey(job: Job) -> Survey:
    return (job if job.step in ("prepare", "correct") else job.inputs["data"][0]).spec.survey


def _count(job: Job) -> int:
    return _survey(job).count


def _run_bytes(job: Job) -> list[int]:
    """Of each run that it reads. Those that the user recorded exist already."""
    runs = job.inputs["runs"]
    return [train(run).disk_bytes if run.step else run.path.stat().st_size for run in runs]


def brief(job: Job) -> Cost:
    return Cost()


def prepare(job: Job) -> Cost:
    survey = _survey(job)
    row = math.prod(survey.shape) * (1 if survey.kind == "image" else 4)
    return Cost(threads=4, disk_bytes=_count(job) * row)


def encode(job: Job) -> Cost:
    survey = _survey(job)
    seconds = _count(job) * ENCODING_SECONDS[survey.kind] + survey.text_bytes * TEXT_SECONDS
    on_gpu = GPU_START_UP_SECONDS + seconds / ENCODING_SPEED_UP
    return Cost(seconds, on_gpu, threads=8, disk_bytes=_count(job) * 4096)  # all else waits for it


def _work(run: Job, shape: tuple[int, ...]) -> float:
    """In millions of input positions trained on."""
    spec, survey, share = run.spec, _survey(run), 1.0
    for subset in run.inputs["subset"]:
        percent = subset.spec.arguments["percent"] / 100
        share = percent if spec.driver == "continual" else 1 - percent
    epochs = spec.recipe.epochs / (share if spec.full_steps else 1)
    # Classifying an example costs about a third of training on it.
    examples = epochs * (survey.num_train * share + (survey.num_test or survey.num_train / 5) / 3)
    networks = 2 if spec.driver == "chance" else 0.8 * len(spec.folds) or 1
    return networks * examples * math.prod(shape[:2]) / 1e6


def train(job: Job) -> Cost:
    spec, survey, model = job.spec, _survey(job), recipes.model(job.spec.recipe.model)
    shape = recipes.TYPICAL_VECTOR if job.inputs["vectors"] else survey.shape
    work = _work(job, shape)
    slowdown = 1 if spec.driver == "plain" and model.is_built_in else EAGER_SLOWDOWN
    disk = Cost.disk_bytes
    if spec.folds:
        rows = (survey.num_train // FOLDS + survey.count - survey.num_train) * len(spec.folds)
        disk = rows * 4 * survey.num_classes
    elif spec.record:
        disk = survey.num_train * spec.recipe.epochs * BYTES_PER_PRESENTATION
    given = next(in_order(job.inputs["data"]))
    inputs = _count(job) * 4096 if job.inputs["vectors"] else prepare(given).disk_bytes
    # Data is mapped, and pages beyond 8 GB can be read again.
    memory = recipes.activation_bytes(spec.recipe, shape) + min(inputs, 8 * 10**9) + 5 * disk
    return Cost(
        START_UP_SECONDS + work * model.cost,
        GPU_START_UP_SECONDS + work * model.gpu_cost * slowdown,
        threads=1 if model.is_small else 4,
        disk_bytes=disk,
        mem_mb=2500 + memory // 10**6,
    )


def _times_the_data(job: Job) -> float:
    """What it trains on. A later seed is taken to need half of its percentages."""
    spec, holdout = job.spec, job.spec.subset.holdout
    is_whole = spec.run and spec.run.full_steps
    kept = sum(1 if is_whole else 1 - percent / 100 for percent in spec.percentages)
    return kept * (1 - holdout.percent / 100 if holdout else 1) / (2 if job.inputs["runs"] else 1)


def retrain_network(job: Job) -> Cost:
    one = train(replace(job, spec=job.spec.run, inputs=job.inputs | {"subset": ()}))
    assert one.gpu_seconds
    times = _times_the_data(job)
    return replace(
        one,
        seconds=START_UP_SECONDS + times * (one.seconds - START_UP_SECONDS),
        gpu_seconds=GPU_START_UP_SECONDS + times * (one.gpu_seconds - GPU_START_UP_SECONDS),
    )


def fit_estimator(job: Job) -> Cost:
    """As for the trees, which grow one set for two classes, and otherwise one for each."""
    survey = _survey(job)
    sets = 1 if survey.num_classes == 2 else survey.num_classes
    seconds = _times_the_data(job) * sets * (0.1 + survey.num_train * TREE_SECONDS)
    return Cost(START_UP_SECONDS + seconds, threads=4)


def aggregate(job: Job) -> Cost:
    return Cost(mem_mb=500 + 2 * max(_run_bytes(job)) // 10**6)


def _judging_seconds(job: Job) -> float:
    return START_UP_SECONDS + (_count(job) * JUDGING_SECONDS if job.inputs["data"] else 0)


def shallow(job: Job) -> Cost:
    disk = _count(job) * 8 * _survey(job).num_classes
    seconds = _judging_seconds(job) + _survey(job).text_bytes * NGRAM_SECONDS
    return Cost(seconds, threads=2, disk_bytes=disk, mem_mb=4000 + 2 * disk // 10**6)


def judge(job: Job) -> Cost:
    return Cost(_judging_seconds(job), mem_mb=4000 + 10 * sum(_run_bytes(job)) // 10**6)


def neighbours(job: Job) -> Cost:
    return Cost(_judging_seconds(job), mem_mb=2000 + _count(job) // 200)


def measure(job: Job) -> Cost:
    is_decoded = _survey(job).kind == "audio" or _survey(job).side > max(_survey(job).shape)
    each = MEASURING_SECONDS if is_decoded else JUDGING_SECONDS
    return Cost(START_UP_SECONDS + _count(job) * each, threads=4, disk_bytes=_count(job) * 40)


def copies(job: Job) -> Cost:
    """Images are aligned with their neighbours, unless they are small and have no vectors."""
    cost, survey = neighbours(job), _survey(job)
    if survey.kind != "image" or not (job.inputs["vectors"] or survey.side > max(survey.shape)):
        return cost
    return replace(cost, seconds=cost.seconds + _count(job) * ALIGNING_SECONDS, threads=4)
