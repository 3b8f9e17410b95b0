"""Kill the workflow at seeded random moments, and compare its tables with an undisturbed run's.

usage: python tests/kill_workflow.py [KILLS]
"""

import contextlib
import itertools
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from conftest import Checkout

TARGETS = ["results/tables/removal_runs.csv", "results/tables/examples.csv"]
CONFIG = {
    "training": {"epochs": 300},
    "removal": {"strategies": ["least_forgotten"]},
    "checkpoint_seconds": 0.2,
}
SIGNALS = (signal.SIGKILL, signal.SIGINT, signal.SIGTERM)
VICTIMS = ("group", "job", "snakemake")  # killing Snakemake alone leaves its job an orphan


def tables(project):
    return [(project.folder / target).read_bytes() for target in TARGETS]


def kill(workflow, victim, number):
    if victim != "job":
        return (os.killpg if victim == "group" else os.kill)(workflow.pid, number)
    while workflow.poll() is None:
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(workflow.pid).children(recursive=True):
                if any(word.endswith("launch.py") for word in child.cmdline()):
                    return child.send_signal(number)
        time.sleep(0.02)


def trials(folder, kills):
    """For each kill: what was done, and whether the tables came out the same."""
    undisturbed, started = Checkout(folder / "undisturbed"), time.monotonic()
    undisturbed.run(*TARGETS, **CONFIG)
    duration, rng = time.monotonic() - started, random.Random(0)
    ways = itertools.cycle(itertools.product(VICTIMS, SIGNALS))
    for index, (victim, number) in enumerate(itertools.islice(ways, kills)):
        share = rng.uniform(0.05, 0.95)
        for attempt in itertools.count():  # again, if the workflow ended before its moment
            project, moment = (
                Checkout(folder / f"{index}-{attempt}"),
                share * duration,
            )
            workflow = subprocess.Popen(
                project.command(*TARGETS, **CONFIG),
                cwd=project.folder,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # as at a terminal
            )
            try:
                started = time.monotonic()
                workflow.wait(moment)
                duration = time.monotonic() - started
            except subprocess.TimeoutExpired:
                break
        kill(workflow, victim, number)
        workflow.wait(300)
        project.run(*TARGETS, **CONFIG)
        yield (
            f"{number.name} to the {victim} at {moment:.1f} s",
            tables(project) == tables(undisturbed),
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for what, same in trials(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 20):
            print(f"{what}: {'same tables' if same else 'DIFFERENT TABLES'}", flush=True)
            if not same:
                sys.exit(1)
