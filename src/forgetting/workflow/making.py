"""Making a command's or a caller's targets: here if the work is small, and else by Snakemake."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from forgetting.config import BUNDLE
from forgetting.config.jobs import Job
from forgetting.config.presets import read_preset
from forgetting.core import home, process, progress, store
from forgetting.core.digests import digest
from forgetting.core.errors import Shown, UserError
from forgetting.workflow import arguments, here, locks, upgrade
from forgetting.workflow.study import Study, output_of

MAX_LINES = 20


@contextlib.contextmanager
def turn(config: dict[str, Any]) -> Iterator[None]:
    """Until the end of the block, this config's folder of results is ours alone."""
    with home.using(output_of(config)):
        upgrade.require_ours()
        with locks.turn():
            yield


def _shown_until_done(workflow: subprocess.Popen[str]) -> list[str]:
    said = [line for line in workflow.stderr or () if sys.stderr.write(line)]
    workflow.wait()
    return said


def _by_snakemake(study: Study, wanted: list[Job], cores: int) -> None:
    text = study.settings.model_dump_json(exclude_unset=True)
    store.write_text(file := home.cache() / f"config-{digest(text)}.json", text)
    # As options, since Snakemake announces a profile before any logger can stop it.
    profile = read_preset(str(BUNDLE / "profiles" / "default" / "config.yaml"))
    options = [
        f"--{key}" if value is True else f"--{key}={value}" for key, value in profile.items()
    ]
    words = [*(str(job.path) for job in wanted), *options, "--workflow-profile=none"]
    words += [f"--cores={cores}", "--configfile", str(file)]
    command = [*arguments.SNAKEMAKE, *arguments.for_snakemake(words)]
    environment = os.environ | {progress.ANSWERS: "1"}
    # A notebook shows only what Python itself writes.
    stderr = None if sys.stderr.isatty() else subprocess.PIPE
    with subprocess.Popen(command, env=environment, stderr=stderr, text=True) as workflow:
        try:
            said = _shown_until_done(workflow)
        except KeyboardInterrupt:  # Snakemake got it too, and has runs to save and a lock to free
            _shown_until_done(workflow)
            raise
    if workflow.returncode:
        raise Shown("".join(said[-MAX_LINES:]).strip() or "The workflow failed; see above.")


def _cores(wanted: int | str | None) -> int:
    if wanted in (None, "all"):
        return process.cores()
    if not str(wanted).isdecimal() or int(str(wanted)) < 1:
        raise UserError(f"cores must be all or a whole number from 1, not {wanted}.")
    return int(str(wanted))


def make(study: Study, wanted: list[Job], cores: int | str | None) -> None:
    jobs = here.to_do(study, wanted)
    study.protect_users_files(jobs)
    try:
        if here.is_small(jobs):
            here.make(study, jobs, _cores(cores))
        else:
            _by_snakemake(study, wanted, _cores(cores))
    except SystemExit as stop:  # a step has saved its work, after a signal
        print("Stopped. The same command continues.", file=sys.stderr)
        raise (KeyboardInterrupt if stop.code == 130 else stop) from None
    except KeyboardInterrupt:
        print("Stopped. The same command continues.", file=sys.stderr)
        raise
