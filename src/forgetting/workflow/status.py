"""What is done and what is to do, with estimates of time and disk."""

import shutil
from datetime import timedelta

from forgetting.config import paths
from forgetting.config.jobs import Job, in_order
from forgetting.core import store
from forgetting.experiments.parts.subtitles import describe
from forgetting.workflow import housekeeping, relatives, resources, stamp
from forgetting.workflow.housekeeping import size
from forgetting.workflow.study import Study


def _seconds_left(done: list[Job], pending: list[Job]) -> tuple[float, str]:
    """Estimates, scaled by how long this config's latest runs really took."""
    estimate = sum(map(resources.core_seconds, pending))
    if not done:
        return estimate, "of one CPU core, roughly"
    latest = sorted(done, key=lambda run: run.path.stat().st_mtime)[-3:]
    took = sum(store.read_pickle(run.path)["seconds"] for run in latest)
    took += len(latest) * resources.START_UP_SECONDS
    pace = took / sum(map(resources.core_seconds, latest))
    return estimate * pace, "of job time, going by the latest runs"


def status(study: Study, names: list[str]) -> str:
    wanted = study.wanted(names)
    runs = [job for job in in_order(wanted) if job.step == "train"]
    pending = [job for job in in_order(wanted, pending_only=True) if job.files]
    done = [run for run in runs if run.finished]
    lines = [f"Runs: {len(done)} done, {len(runs) - len(done)} to do"]
    if resumable := sum(bool(paths.checkpoints(run.path)) for run in runs if not run.finished):
        lines[0] += f" ({resumable} with a checkpoint)"
    if pending:
        seconds, basis = _seconds_left(done, pending)
        left = timedelta(seconds=round(seconds))
        lines.append(f"Time left: {left} {basis}; divide by the jobs that run at once")
    used = sum(run.path.stat().st_size for run in done)
    needed, free = sum(map(resources.disk_bytes, pending)), shutil.disk_usage(".").free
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
