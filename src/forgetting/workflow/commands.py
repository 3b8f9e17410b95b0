"""Jobs as command lines: for the rules, for a shell script, or for this process."""

import json
import shlex
import sys
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from forgetting.config.jobs import Job, in_order
from forgetting.config.settings import RUNTIME_KEYS
from forgetting.workflow import job as entry
from forgetting.workflow import ownership, resources, stamp
from forgetting.workflow.study import Study

_PYTHON = shlex.quote(sys.executable)
_SCRIPT = shlex.quote(str(Path(__file__).with_name("launch.py")))
LAUNCHER = f"${{FORGETTING_PYTHON:-{_PYTHON}}} -P {_SCRIPT}"  # the conda environment sets that


def instructions(study: Study, job: Job, *seeds: int) -> str:
    """All that a job is told, but for its paths."""
    told = {"spec": job.spec, "methods": job.methods, "own_code": job.own_code}
    if seeds:  # to do it for, one after the other
        told["seeds"] = seeds
    if job.files:
        told["machine"] = study.settings.model_dump(include=RUNTIME_KEYS)
    else:
        told["shown"] = study.name
    return json.dumps(told, default=asdict, separators=(",", ":"))


def arguments(study: Study, job: Job) -> list[str]:
    words = [job.step, instructions(study, job)]
    for name, sources in job.inputs.items():
        if name in entry.FILES:  # the others only have to exist
            words += [f"--{name}", *(str(path) for source in sources for path in source.offered)]
    threads = resources.threads(job, study.wants_gpu)
    return [*words, "--output", *map(str, job.outputs), "--threads", str(threads)]


def _to_do(study: Study, wanted: Iterable[Job]) -> list[Job]:
    jobs = list(in_order(wanted, pending_only=True))
    for job in jobs:
        if not job.files:
            ownership.require_ours(job.path)
    if stamp.shown_name() == study.name:  # or they are all moved aside
        ownership.copy_edited_files()
    return [study.stamp, *jobs]


def script(study: Study, wanted: Iterable[Job]) -> str:
    lines = (f"{LAUNCHER} {shlex.join(arguments(study, job))}" for job in _to_do(study, wanted))
    return "\n".join(["set -e", *lines])


def make_here(study: Study, wanted: Iterable[Job]) -> None:
    """One job after another, which saves tests and benchmarks the start of a process each."""
    for job in _to_do(study, wanted):
        entry.run(entry.parse(arguments(study, job)))
