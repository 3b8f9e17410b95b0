"""The cluster-generic profile, against stand-ins for the commands of PBS, Grid Engine and LSF."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROFILE = Path(__file__).parents[1] / "profiles" / "cluster-generic"
PATIENCE = 18  # the poll at which missing-job gives up
TOOLS = ["awk", "bash", "cat", "dirname", "grep", "id", "mkdir", "sed", "sh", "wc", "which"]


def reply(out="", err="", code=0):
    """Shell code that answers as a scheduler's command would."""
    return f"printf %s {shlex.quote(out)}; printf %s {shlex.quote(err)} >&2; exit {code}"


class Cluster:
    """A working folder, and a PATH on which no real scheduler can be found."""

    def __init__(self, folder):
        self.folder = folder
        self.bin = folder / "bin"
        self.bin.mkdir()
        for tool in TOOLS:
            (self.bin / tool).symlink_to(shutil.which(tool))
        self.install(qdel=reply("someone has deleted job 42\n"))

    def install(self, **commands):
        for name, code in commands.items():
            (self.bin / name).write_text(f'#!/bin/sh\necho "$*" >> {name}.calls\n{code}\n')
            (self.bin / name).chmod(0o755)

    def calls(self, name):
        log = self.folder / f"{name}.calls"
        return log.read_text().splitlines() if log.exists() else []

    def run(self, *command):
        env = {k: v for k, v in os.environ.items() if not k.startswith("SNAKEMAKE_")}
        env |= {"PATH": str(self.bin), "XDG_CACHE_HOME": str(self.folder / "cache")}
        return subprocess.run(
            command, cwd=self.folder, env=env, capture_output=True, text=True, timeout=120
        )

    def poll(self, scheduler, job="42"):
        """Snakemake stops at a non-zero exit, and at anything but one line of output."""
        result = self.run(PROFILE / f"{scheduler}-status", job)
        assert result.returncode == 0, result.stderr
        return result.stdout.removesuffix("\n")

    def verdicts(self, scheduler):
        """The answers to enough polls that a job without a record would be given up."""
        return [self.poll(scheduler) for _ in range(PATIENCE)]

    def snakemake(self, scheduler):
        """Run a job, with the scheduler's lines uncommented in a copy of the profile."""
        config = shutil.copytree(PROFILE, self.folder / "my-profile") / "config.yaml"
        common, *blocks = config.read_text().split("\n\n")
        (block,) = (block for block in blocks if block.startswith(f"# {scheduler}"))
        block = re.sub(r"^# (?=cluster-generic-|  )", "", block, flags=re.MULTILINE)
        config.write_text(f"{common}\n{block}\n")
        (self.folder / "Snakefile").write_text('rule a:\n    output: "out"\n    shell: "true"\n')
        return self.run(
            *(sys.executable, "-m", "snakemake", "--profile", "my-profile"),
            *("--default-resources", "mem_mb=100", "runtime=5", "gpu=1"),
            *("--seconds-between-status-checks", "0", "--scheduler", "greedy"),
            *("--latency-wait", "0"),
        )


@pytest.fixture
def cluster(tmp_path):
    return Cluster(tmp_path)


def pbs(state, **fields):
    fields = {"Job_Name": "snakejob.a.0.sh", "job_state": state, **fields}
    lines = "".join(f"    {name} = {value}\n" for name, value in fields.items())
    return reply(f"Job Id: 42.server\n{lines}\n")


PBS_GAVE_UP = pbs("H", Hold_Types="s", comment="job held, too many failed attempts to run")
PBS_DOWN = reply(
    err="Connection refused\nqstat: cannot connect to server server (errno=15010)\n", code=255
)
PBS = {
    **{state: (pbs(state), "running") for state in "EHQRSTUW"},
    "finished": (pbs("F", Exit_status=0), "success"),
    "error": (pbs("F", Exit_status=1), "failed"),
    "killed": (pbs("F", Exit_status=271), "failed"),
    "could not start": (pbs("F", Exit_status=-1), "failed"),
    "requeued": (pbs("Q", Exit_status=-3), "running"),
    "deleted in the queue": (pbs("F", substate=91), "failed"),
    "moved": (pbs("M", substate=94), "running"),
    "moved and ended": (pbs("M", substate=92), "failed"),
    "forgotten": (reply(err="qstat: Unknown Job Id 42.server\n", code=153), "failed"),
    "misleading variable": (pbs("R", Variable_List="LAST=Unknown Job Id"), "running"),
    "server down": (PBS_DOWN, "running"),
    "no answer": (reply(), "running"),
}


@pytest.mark.parametrize(("qstat", "verdict"), PBS.values(), ids=PBS)
def test_pbs(cluster, qstat, verdict):
    cluster.install(qstat=qstat)
    assert cluster.poll("pbs", "42.server") == verdict
    assert cluster.calls("qstat") == ["-xf 42.server"]
    assert not cluster.calls("qdel")


def test_pbs_without_job_history_stops_the_workflow_and_says_why(cluster):
    cluster.install(qstat=reply(err="qstat: PBS is not configured to maintain job history 42\n"))
    result = cluster.run(PROFILE / "pbs-status", "42")
    assert result.returncode == 1
    assert "job history" in result.stderr


def sge(state=None, details=""):
    """A qstat that lists job 42 in this state, if any, beside another job that is in error."""
    listing = (
        f"job-ID  prior   name       user  state submit/start at     queue slots\n{'-' * 72}\n"
    )
    listing += "    421 0.55500 other.sh   me    Eqw   01/02/2025 10:00:00           1\n"
    job = reply(err="Following jobs do not exist: \n42\n", code=1)
    if state:
        listing += f"     42 0.55500 snakejob.a me    {state:5} 01/02/2025 10:00:00           1\n"
        job = reply(f"{'=' * 62}\njob_number:                 42\n{details}")
    return f'if [ "$1" = -j ]; then {job}; else {reply(listing)}; fi'


def accounting(*starts):
    record = "=" * 62 + "\njobnumber    42\nfailed       {:<5}\nexit_status  {:<20}\n"
    return reply("".join(record.format(*start) for start in starts))


SGE_REASON = "error reason    1:          can't chdir to /gone: No such file or directory\n"
SGE_DOWN = reply(
    err='error: unable to send message to qmaster using port 6444 on host "head": got send error\n',
    code=1,
)
NO_RECORD = reply(err="error: job id 42 not found\n", code=1)
RESCHEDULED = ("25  : rescheduling", 99)
SGE = {
    **{s: (sge(s), NO_RECORD, "running") for s in ["qw", "hqw", "t", "r", "Rq", "s", "S", "T"]},
    "rescheduled from a faulty host": (sge("r", SGE_REASON), NO_RECORD, "running"),
    "deleted on a dead host": (sge("dr"), NO_RECORD, "failed"),
    "finished": (sge(), accounting((0, 0)), "success"),
    "error": (sge(), accounting((0, 1)), "failed"),
    "killed": (sge(), accounting(("100 : assumedly after job", 137)), "failed"),
    "could not start": (sge(), accounting(("26  : opening input/output file", 0)), "failed"),
    "second start finished": (sge(), accounting(RESCHEDULED, (0, 0)), "success"),
    "second record is late": (sge(), accounting(RESCHEDULED), "running"),
}


@pytest.mark.parametrize(("qstat", "qacct", "verdict"), SGE.values(), ids=SGE)
def test_sge(cluster, qstat, qacct, verdict):
    cluster.install(qstat=qstat, qacct=qacct)
    assert cluster.poll("sge") == verdict
    assert not cluster.calls("qdel")


def test_sge_waits_for_late_accounting(cluster):
    cluster.install(qstat=sge(), qacct=NO_RECORD)
    assert cluster.poll("sge") == "running"
    cluster.install(qacct=accounting((0, 0)))
    assert cluster.poll("sge") == "success"


@pytest.mark.parametrize(
    ("scheduler", "qstat"),
    [("pbs", PBS_GAVE_UP), ("sge", sge("Eqw", SGE_REASON)), ("sge", sge("EhRqw", SGE_REASON))],
    ids=["held by PBS", "Eqw", "EhRqw"],
)
def test_a_stuck_job_fails_once_it_is_deleted(cluster, scheduler, qstat):
    cluster.install(qstat=qstat, qdel=reply(code=1))
    assert cluster.poll(scheduler) == "running"
    cluster.install(qdel=reply("someone has deleted job 42\n"))
    result = cluster.run(PROFILE / f"{scheduler}-status", "42")
    assert (result.returncode, result.stdout) == (0, "failed\n")
    assert re.search("can't chdir|too many failed attempts", result.stderr)
    assert cluster.calls("qdel") == ["42", "42"]


LSF_WAITING = "batch system daemon not responding ... still trying\n"
LSF_DOWN = reply(err="LSF is down. Please wait ...\n", code=255)
NOT_FOUND = "Job <42> is not found\n"
LSF = {
    **{
        state: (reply(f"{state}\n"), "running")
        for state in ["PEND", "PROV", "WAIT", "RUN", "PSUSP", "USUSP", "SSUSP", "UNKWN"]
    },
    "DONE": (reply("DONE\n"), "success"),
    "DONE, with a non-zero exit": (reply("DONE\n", code=255), "success"),
    "DONE, after a wait": (f"({reply(err=LSF_WAITING)}); echo DONE", "success"),
    "EXIT": (reply("EXIT\n"), "failed"),
    "ZOMBI": (reply("ZOMBI\n"), "failed"),
    "no job ID": (reply(err="None: Illegal job ID.\n", code=255), "failed"),
    "no answer": (reply(), "running"),
}


@pytest.mark.parametrize(("bjobs", "verdict"), LSF.values(), ids=LSF)
def test_lsf(cluster, bjobs, verdict):
    cluster.install(bjobs=bjobs)
    assert cluster.poll("lsf") == verdict


@pytest.mark.parametrize(
    ("scheduler", "commands"),
    [
        ("sge", {"qstat": sge(), "qacct": NO_RECORD}),
        ("sge", {"qstat": sge(), "qacct": reply("no jobs running since startup\n", code=1)}),
        ("lsf", {"bjobs": reply(err=NOT_FOUND)}),
        ("lsf", {"bjobs": reply(err=NOT_FOUND, code=255)}),
    ],
    ids=["deleted in SGE's queue", "no accounting", "forgotten by LSF", "the same, exit 255"],
)
def test_a_job_without_a_record_fails_in_the_end(cluster, scheduler, commands):
    cluster.install(**commands)
    assert cluster.verdicts(scheduler) == ["running"] * (PATIENCE - 1) + ["failed"]
    assert cluster.poll(scheduler, "43") == "running"


@pytest.mark.parametrize("scheduler", ["pbs", "sge", "lsf"])
def test_a_long_outage_fails_no_job(cluster, scheduler):
    qstat = PBS_DOWN if scheduler == "pbs" else SGE_DOWN
    cluster.install(qstat=qstat, qacct=NO_RECORD, bjobs=LSF_DOWN)
    assert set(cluster.verdicts(scheduler)) == {"running"}


@pytest.mark.parametrize("scheduler", ["pbs", "sge", "lsf"])
def test_a_missing_command_stops_the_workflow_and_says_why(cluster, scheduler):
    result = cluster.run(PROFILE / f"{scheduler}-status", "42")
    assert result.returncode == 1
    assert "on the PATH" in result.stderr


def test_a_rejected_lsf_submission_ends_the_workflow(cluster):
    rejection = "Request aborted by esub. Job not submitted.\n"
    cluster.install(
        bsub=reply("The limit is 64 cores\n", rejection, code=255), bjobs=reply("EXIT\n")
    )
    result = cluster.snakemake("LSF")
    assert result.returncode == 1
    assert rejection in result.stderr
    assert "Error submitting jobscript" in result.stderr
    assert len(cluster.calls("bsub")) == 3
    assert not cluster.calls("bjobs")


def test_an_accepted_lsf_job_outlasts_an_outage(cluster):
    accepted = reply("Memory is 100 MB\nJob <42> is submitted to default queue <gpu2>.\n")
    cluster.install(
        bsub=f"cat > jobscript; {accepted}",
        bjobs=f"if [ -e down ]; then : > out; echo DONE; else : > down; {LSF_DOWN}; fi",
    )
    result = cluster.snakemake("LSF")
    assert result.returncode == 0, result.stderr
    assert cluster.calls("bsub") == ["-n 1 -R span[hosts=1] rusage[mem=100MB] -W 5 -gpu num=1"]
    assert cluster.calls("bjobs") == ["-noheader -o stat 42"] * 2
    assert "snakemake" in (cluster.folder / "jobscript").read_text()


def test_an_sge_job_in_eqw_is_deleted_and_submitted_again(cluster):
    cluster.install(
        qsub="if [ -e qdel.calls ]; then : > out; fi; echo 42",
        qstat=f"if [ -e qdel.calls ]; then {sge()}; else {sge('Eqw', SGE_REASON)}; fi",
        qacct=accounting((0, 0)),
    )
    result = cluster.snakemake("SGE")
    assert result.returncode == 0, result.stderr
    assert len(cluster.calls("qsub")) == 2
    assert cluster.calls("qdel") == ["42"]
