"""The workflow on a real SLURM."""

import os
import re
import shlex
import shutil

import pytest
from conftest import ROOT, TINY, Checkout, build, require, run

from forgetting.config.presets import merge

pytestmark = pytest.mark.xdist_group("cluster")
TABLE, SORTED = "results/tables/removal_runs.csv", "results/forgetting/sorted.pkl"
# This cluster has no accounting, and nobody else to wait for.
QUICK = shlex.split(
    "--profile profiles/slurm --slurm-status-command squeue "
    "--slurm-init-seconds-before-status-checks 1 --seconds-between-status-checks 1"
)
CANCEL_MID_RUN = """
until [[ $(find results/checkpoints -path '*scoring*.pt' 2>&-) ]] || ! kill -0 $workflow
do sleep 0.05; done
scancel $(squeue --noheader --format='%i %k' | awk '/train_with_stats/ { print $1 }')
"""


@pytest.fixture
def project(tmp_path):
    tools = all(map(shutil.which, ("slurmctld", "munged", "ip", "unshare")))
    require(tools and os.geteuid() == 0, "root, and Debian's slurm-wlm, munge and iproute2")
    return Checkout(tmp_path / "project")


def on_slurm(project, command, meanwhile=""):
    """The workflow's output, and what each of its jobs requested."""
    script = (
        f"{shlex.join(command)} & workflow=$!\n{meanwhile}\nwait $workflow; scontrol --oneliner "
        "show jobs"
    )
    output = run([ROOT / "tests/with-slurm", "bash", "-c", script], project.folder)
    return output, [
        dict(re.findall(r"(\S+?)=(\S*)", line))
        for line in output.splitlines()
        if line.startswith("JobId=")
    ]


def test_a_cancelled_job_resumes_and_the_table_equals_a_local_one(project, tmp_path):
    changes = {"training": {"epochs": 1000}, "checkpoint_seconds": 0.05}
    changes["removal"] = {"training": {"epochs": 2}}
    command = project.command("results/figures/removal_curve.png", *QUICK, **changes)
    output, jobs = on_slurm(project, command, CANCEL_MID_RUN)
    build(merge(TINY, changes), "tables/removal_runs.csv", "forgetting/sorted.pkl")
    for name in (TABLE, SORTED):
        assert (project.folder / name).read_bytes() == (tmp_path / name).read_bytes(), output

    assert len(jobs) == 5 and all("train" in job["Comment"] for job in jobs)
    assert not any("gpu" in job.get("TresPerJob", "") for job in jobs)
    first, retry = [job for job in jobs if "train_with_stats" in job["Comment"]]
    assert (first["JobState"], retry["JobState"]) == ("CANCELLED", "COMPLETED")
    assert retry["TimeLimit"] > first["TimeLimit"]
    assert int(retry["MinMemoryNode"][:-1]) == 2 * int(first["MinMemoryNode"][:-1])
    assert (
        "Resuming at step"
        in next(project.results.glob("logs/train_with_stats/**/*.log")).read_text()
    )


def test_training_asks_for_a_gpu_and_fails_at_once_if_it_is_of_no_use(project):
    _, (job,) = on_slurm(project, project.command(SORTED, *QUICK, "--retries", "0", device="auto"))
    assert re.search(r"gpu.1", job["TresPerJob"]) and job["JobState"] == "FAILED"
    assert (
        "was to run on cuda"
        in next(project.results.glob("logs/train_with_stats/**/*.log")).read_text()
    )
