"""What `forgetting run` prints."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import yaml
from conftest import FIGURE, TINY, build, run

from forgetting import cli
from forgetting.config.presets import merge

RUN = [sys.executable, "-m", "forgetting", "run"]


def on_a_terminal(command):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    with subprocess.Popen(command, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(ours, 4096):
                shown += chunk
    assert process.returncode == 0, shown
    return shown.decode()


def test_one_bar_and_then_what_was_made():
    Path("tiny.yaml").write_text(yaml.safe_dump(TINY))
    command = [*RUN, FIGURE, "--cores", "1", "--configfile", "tiny.yaml"]
    shown = on_a_terminal(command)
    assert re.search(r"[12]/3 training jobs, \d\d:\d\d left", shown)
    lines = [line.rpartition("\r")[2] for line in shown.split("\r\n")]
    assert len(lines) <= 8 and re.fullmatch(r"Made in \S+, with 3 runs:", lines[1])
    assert lines[2] == f"  {FIGURE}"
    assert run(command).splitlines()[-1].startswith("Nothing to be done")
    assert "rule plot:" in run([*command, "--dry-run", "--force"])


def test_notices_and_errors_stay_visible():
    Path("t.csv").write_text(
        "id,a,b,label\n" + "".join(f"{i},{i % 7},{i % 5},{i % 2}\n" for i in range(30))
    )
    settings = ["--config", "dataset=t.csv", "seeds=[1]", "training={lr: 1e30}"]
    output = run([*RUN, "results/tables/examples.csv", "-c1", *settings], succeeds=False)
    lines = [line for line in output.splitlines()[1:] if not re.match(r"\d/\d training", line)]
    assert len(lines) == 4 and "the column 'label'" in lines[0] and "trained on: 'id'" in lines[1]
    assert lines[2].startswith("ERROR: Training diverged")
    assert Path(lines[3].partition("its log is ")[2]).exists()


def test_the_help_is_short():
    lines = run([*RUN, "--help"]).splitlines()
    assert lines[0].startswith("usage: forgetting run") and len(lines) < 24


def test_ctrl_c_waits_for_the_workflow_to_save_and_unlock():
    Path("slow.yaml").write_text(yaml.safe_dump(merge(TINY, {"training": {"epochs": 10**5}})))
    command = [*RUN[:-1], "audit", "fashion_sample", "--configfile", "slow.yaml", "--cores", "1"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # as at a terminal
    ) as process:
        logs = Path("results/logs")
        while not any("epoch" in log.read_text() for log in logs.glob("train*/**/*.log")):
            assert process.poll() is None
            time.sleep(0.1)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait() == 130 and not list(Path(".snakemake").glob("locks/*"))
        assert "The same command continues" in process.stderr.read()
    assert list(Path("results/checkpoints").rglob("*.pt"))


def test_status_takes_the_label_as_an_audit_does(monkeypatch, capsys):
    Path("t.csv").write_text("a,b,x\n" + "".join(f"{i % 2},{i % 3},{i / 7}\n" for i in range(60)))
    config = {"dataset": "t.csv", "columns": {"label": "a"}}
    build(config, "tables/examples.csv")
    words = ["status", "results/tables/examples.csv", "--config", "dataset=t.csv", "--label", "a"]
    monkeypatch.setattr(sys, "argv", ["forgetting", *words])
    cli.main()
    assert "Runs: 3 done, 0 to do" in capsys.readouterr().out
