"""Small work, in the calling process: the same plan, steps and files as under Snakemake."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

from forgetting import steps
from forgetting.config.jobs import Job, in_order
from forgetting.core import progress
from forgetting.workflow import commands, ownership, resources, stamp
from forgetting.workflow import job as entry
from forgetting.workflow.study import Study

# Of one core. Runs gain from a process each, where other steps share their work among threads.
MAX_TRAINING_SECONDS = 20
MAX_SECONDS = 600
NAMED_BY_CONTENT = ("data", "vectors", "weights")  # so a newer file is no other; `ancient` in rules


def to_do(study: Study, wanted: list[Job]) -> list[Job]:
    """What is missing, and what is older than its inputs or will be."""
    is_stamped = stamp.is_current(study.stamp.spec)

    def exists(job: Job) -> bool:
        if job.files or not job.step:
            return job.finished
        return is_stamped and job.path.exists() and ownership.is_current(job)

    def is_stale(job: Job, made: set[Path]) -> bool:
        sources = [
            s for name, jobs in job.inputs.items() if name not in NAMED_BY_CONTENT for s in jobs
        ]
        older = min(path.stat().st_mtime_ns for path in job.outputs)
        return any(
            source.path in made or (exists(source) and source.path.stat().st_mtime_ns > older)
            for source in sources + ([] if job.files else [study.stamp])
        )

    made: set[Path] = set()

    def add(job: Job) -> None:
        made.add(job.path)
        for source in job.sources:
            if source.path not in made and not exists(source):
                add(source)

    for job in wanted:
        if not exists(job):
            add(job)
    everything, before = list(in_order(wanted)), -1
    while len(made) > before:  # a job that needs its inputs again makes their other readers stale
        before = len(made)
        for job in everything:
            if job.step and job.path not in made and exists(job) and is_stale(job, made):
                add(job)
    jobs = [job for job in everything if job.path in made]
    needs_stamp = not is_stamped and any(not job.files for job in jobs)
    return [study.stamp] * needs_stamp + jobs


def is_small(jobs: list[Job]) -> bool:
    """A user's own code gets a new process, as this one may have imported an older version."""
    seconds = {job: steps.cost(job).seconds - steps.costs.START_UP_SECONDS for job in jobs}
    training = sum(seconds[job] for job in jobs if steps.trains(job))
    is_brief = training <= MAX_TRAINING_SECONDS and sum(seconds.values()) <= MAX_SECONDS
    return is_brief and not any(job.own_code for job in jobs) and not _mixes_openmp(jobs)


def _mixes_openmp(jobs: list[Job]) -> bool:
    """On macOS, the trees and torch each bring a runtime, and the two crash (pytorch 121101)."""
    has_torch = "torch" in sys.modules or any(map(steps.runs_network, jobs))
    has_trees = any(job.step in ("fit_shallow", "fit_estimator") for job in jobs)
    return sys.platform == "darwin" and has_torch and has_trees


def make(study: Study, jobs: Iterable[Job], cores: int = 1) -> None:
    for job in jobs:
        # A run's rounding depends on its threads, so it gets as many as its rule would give it.
        threads = (
            min(cores, resources.threads(job, study.wants_gpu)) if steps.trains(job) else cores
        )
        with progress.shown(progress.title(job.path)):
            entry.run(
                job.step,
                json.loads(commands.instructions(study, job)),
                commands.files(job),
                threads,
            )


def make_here(study: Study, wanted: Iterable[Job]) -> None:
    """Whatever its size, for tests and benchmarks."""
    jobs = to_do(study, list(wanted))
    study.protect_users_files(jobs)
    make(study, jobs)
