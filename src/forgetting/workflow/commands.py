"""Jobs as command lines, for the rules or for a shell script."""

import json
import shlex
import sys
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from forgetting.config.jobs import Job, in_order
from forgetting.config.settings import MACHINE_KEYS
from forgetting.steps.call import INPUTS
from forgetting.workflow import resources
from forgetting.workflow.study import Study

_PYTHON = shlex.quote(sys.executable)
_SCRIPT = shlex.quote(str(Path(__file__).with_name("launch.py")))
LAUNCHER = f"${{FORGETTING_PYTHON:-{_PYTHON}}} -P {_SCRIPT}"  # the conda environment sets that


def instructions(study: Study, job: Job, *seeds: int) -> str:
    """All that a job is told, but for its paths."""
    told = {"spec": job.spec, "methods": job.methods, "own_code": job.own_code}
    told["output"] = study.settings.output
    if seeds:  # to do it for, one after the other
        told["seeds"] = seeds
    if job.files:
        told["machine"] = study.settings.model_dump(include=MACHINE_KEYS)
    else:
        told["shown"] = study.name
    return json.dumps(told, default=asdict, separators=(",", ":"))


def files(job: Job) -> dict[str, list[Path]]:
    """Its other inputs only have to exist."""
    inputs = {name: sources for name, sources in job.inputs.items() if name in INPUTS}
    offered = {
        name: [path for s in sources for path in s.offered] for name, sources in inputs.items()
    }
    return offered | {"output": job.outputs}


def arguments(study: Study, job: Job) -> list[str]:
    words = [job.step, instructions(study, job)]
    for name, paths in files(job).items():
        words += [f"--{name}", *map(str, paths)]
    return [*words, "--threads", str(resources.threads(job, study.wants_gpu))]


def script(study: Study, wanted: Iterable[Job]) -> str:
    jobs = list(in_order(wanted, pending_only=True))
    study.protect_users_files(jobs)
    lines = (f"{LAUNCHER} {shlex.join(arguments(study, job))}" for job in [study.stamp, *jobs])
    return "\n".join(["set -e", *lines])
