"""What is done and to do for a config; deleting and adopting runs."""

import math
import shutil
import time
from datetime import timedelta
from pathlib import Path

from forgetting import earlier, resources, store, targets
from forgetting.specs import RESULTS, Run, Spec, Subset
from forgetting.wiring import Wiring

FOLDERS = ("runs", "scores", "selections", "data", "encoders", "vectors", "checkpoints")
ABANDONED_SECONDS = 3600  # a partial file that is younger may belong to a running job


def _size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{math.ceil(count / 1e6)} MB"


def _seconds_left(done: list[Run], pending: list[Spec]) -> tuple[float, str]:
    """Estimates, scaled by how long this config's latest runs really took."""
    estimate = sum(map(resources.core_seconds, pending))
    if not done:
        return estimate, "of one CPU core, roughly"
    latest = sorted(done, key=lambda run: run.path.stat().st_mtime)[-3:]
    took = sum(
        store.read_pickle(run.path)["seconds"] + resources.START_UP_SECONDS for run in latest
    )
    pace = took / sum(map(resources.core_seconds, latest))
    return estimate * pace, "of job time, going by the latest runs"


def status(wiring: Wiring) -> str:
    runs = [spec for spec in targets.specs(wiring.plan, wiring.requested) if isinstance(spec, Run)]
    pending = list(targets.specs(wiring.plan, wiring.requested, pending_only=True))
    done = [run for run in runs if run.finished]
    resumable = sum(run.checkpoint.exists() for run in runs if not run.finished)
    lines = [
        f"Runs: {len(done)} done, {len(runs) - len(done)} to do"
        + f" ({resumable} with a checkpoint)" * bool(resumable)
    ]
    if pending:
        seconds, basis = _seconds_left(done, pending)
        lines.append(
            f"Time left: {timedelta(seconds=round(seconds))} {basis}; divide by the jobs that run "
            "at once"
        )
    used, needed = (
        sum(run.path.stat().st_size for run in done),
        sum(map(resources.disk_bytes, pending)),
    )
    lines.append(
        f"Disk: {_size(used)} in finished runs, about {_size(needed)} more needed, "
        f"{_size(shutil.disk_usage('.').free)} free"
    )
    if files := unused(wiring):
        lines.append(f"Not used by this config: {describe(files)}; see `forgetting clean`")
    return "\n".join([*lines, *sorted(set(earlier.explain(pending, wiring.specs)))])


def unused(wiring: Wiring) -> list[Path]:
    """Files of the workflow's own making that no experiment of this config needs."""
    kept = {path for spec in wiring.specs.values() for path in spec.outputs}
    kept |= {
        spec.checkpoint
        for spec in wiring.specs.values()
        if hasattr(spec, "checkpoint") and not spec.finished
    }
    found = []
    for folder in FOLDERS:
        for path in (RESULTS / folder).rglob("*"):
            if path.suffix == store.PARTIAL:
                is_unused = time.time() - path.stat().st_mtime > ABANDONED_SECONDS
            else:
                is_unused = earlier.is_ours(path) and not {path, path.parent} & kept
            if is_unused:
                found.append(path)
    return found


def describe(files: list[Path]) -> str:
    runs = sum(path.is_relative_to(RESULTS / "runs") and path.suffix == ".pkl" for path in files)
    return (
        f"{runs} run(s) and {len(files) - runs} other file(s), "
        f"{_size(sum(p.stat().st_size for p in files))}"
    )


def delete(files: list[Path]) -> None:
    for path in files:
        path.unlink()
        if not any(path.parent.iterdir()):
            path.parent.rmdir()


def adopt(wiring: Wiring) -> int:
    """Give runs that differ only in their code the names that this code looks for."""
    adopted = 0
    for spec in wiring.specs.values():
        if isinstance(spec, Run | Subset) and not spec.finished:
            found = [path for changed, path in earlier.relatives(spec) if changed == ["code"]]
            if found:
                latest = max(found, key=lambda path: path.stat().st_mtime)
                with latest.open("rb") as source, store.atomic(spec.path) as copy:
                    shutil.copyfileobj(source, copy)
                adopted += isinstance(spec, Run)
    return adopted
