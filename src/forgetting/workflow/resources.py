"""What a job asks of a scheduler."""

import math
import shutil

from forgetting import steps
from forgetting.config.jobs import Job
from forgetting.core import progress

SLOWER_CARD = 4  # than an H200, which time limits allow for


def seconds(job: Job, on_gpu: bool) -> float:
    """On one core, or else on an H200 if the job can use one."""
    cost = steps.cost(job)
    return (on_gpu and cost.gpu_seconds) or cost.seconds


def threads(job: Job, on_gpu: bool) -> int:
    """One for a run that may get a GPU, so that --cores does not keep cards idle."""
    return 1 if on_gpu and steps.trains(job) else steps.cost(job).threads


def minutes(jobs: list[Job], on_gpu: bool) -> int:
    """For jobs of one kind, one after the other."""
    total = sum(seconds(job, on_gpu) for job in jobs)
    if on_gpu and steps.runs_network(jobs[0]):
        total *= SLOWER_CARD
    else:
        total /= max(1, threads(jobs[0], on_gpu) / 2)
    return math.ceil(10 + 3 * total / 60)


def announce(jobs: list[Job], device: str) -> None:
    """Tell the progress bar what those of the jobs that are unfinished runs will take."""
    for job in jobs:
        if steps.trains(job) and job.path not in progress.planned and not job.finished:
            on_gpu = device == "cuda" or (device == "auto" and bool(shutil.which("nvidia-smi")))
            networks = job.spec.folds if job.step == "train" else job.spec.percentages
            progress.planned[job.path] = progress.Work(seconds(job, on_gpu), len(networks) or 1)
