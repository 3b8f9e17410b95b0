"""What is done and what is to do, with estimates of time and disk."""

import shutil
from datetime import timedelta

from forgetting.config import paths
from forgetting.config.jobs import Job, in_order
from forgetting.core import store
from forgetting.experiments.parts.subtitles import describe
from forgetting.steps import STEPS, cost, costs
from forgetting.workflow import housekeeping, relatives, resources, stamp
from forgetting.workflow.housekeeping import size
from forgetting.workflow.study import Study


def _duration(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))


def _seconds(jobs: list[Job], on_gpu: bool) -> float:
    return sum(resources.seconds(job, on_gpu) for job in jobs)


def _time_left(done: list[Job], pending: list[Job], may_use_gpu: bool) -> str:
    """Estimates, scaled by how long this config's latest runs really took."""
    if not done:
        on_core = f"{_duration(_seconds(pending, False))} of one CPU core"
        on_gpu = f" (with an H200 GPU: {_duration(_seconds(pending, True))})"
        return f"roughly {on_core}{on_gpu if may_use_gpu else ''}"
    latest, took = sorted(done, key=lambda run: run.path.stat().st_mtime)[-3:], 0.0
    for run in latest:
        content = store.read_pickle(run.path)
        is_gpu = content["hardware"]["device"] == "cuda"
        took += content["seconds"]
        took += costs.GPU_START_UP_SECONDS if is_gpu else costs.START_UP_SECONDS
    left = _seconds(pending, is_gpu) * took / _seconds(latest, is_gpu)
    return f"{_duration(left)} of job time, going by the latest runs"


def status(study: Study, names: list[str]) -> str:
    wanted = study.wanted(names)
    runs = [job for job in in_order(wanted) if job.step and STEPS[job.step].folder == "runs"]
    pending = [job for job in in_order(wanted, pending_only=True) if job.files]
    done = [run for run in runs if run.finished]
    lines = [f"Runs: {len(done)} done, {len(runs) - len(done)} to do"]
    if resumable := sum(bool(paths.checkpoints(run.path)) for run in runs if not run.finished):
        lines[0] += f" ({resumable} with a checkpoint)"
    if pending:
        left = _time_left([run for run in done if run.step == "train"], pending, study.wants_gpu)
        lines.append(f"Time left: {left}; divide by the jobs that run at once")
    used = sum(run.path.stat().st_size for run in done)
    needed, free = sum(cost(job).disk_bytes for job in pending), shutil.disk_usage(".").free
    lines.append(
        f"Disk: {size(used)} in finished runs, about {size(needed)} more needed, {size(free)} free"
    )
    if files := housekeeping.unused(study):
        summary = housekeeping.describe(files)
        lines.append(f"Not used by this config: {summary}; see `forgetting clean`")
    notices = {relatives.why_not_reused(job, study.files) for job in pending}
    config = f"Config: {describe(study.plan)}"
    if stamp.shown_name() not in (study.name, "unknown"):
        config += f" (results/ shows another: {stamp.shown_name()})"
    return "\n".join([config, *lines, *sorted(filter(None, notices))])
