"""The progress bar's estimate, on a simulated clock."""

import json
import logging
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import TINY, study_of

from forgetting.core import progress
from forgetting.training import run
from forgetting.workflow import commands, resources
from forgetting.workflow.here import make_here
from forgetting.workflow.job import run as run_job
from snakemake_logger_plugin_forgetting import estimate
from snakemake_logger_plugin_forgetting.bar import Bar


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(estimate, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(progress, "planned", {})
    return clock


def seconds_shown(bar):
    match = re.match(r", ([\d:]+) left", bar._details())
    return match and np.polyval([int(part) for part in match[1].split(":")], 60)


def write_log(path, networks_done):
    finished, share = divmod(networks_done, 1)
    lines = ["finished, 0:00:00 left"] * int(finished) + [f"epoch 1/2 ({share:.1%}), 0:00:09 left"]
    Path(path).write_text("".join(f"{progress.PREFIX}{line}\n" for line in lines))


@pytest.mark.parametrize("cores", [1, 2])
def test_long_jobs_that_come_first_do_not_mislead_it(clock, cores):
    """The machine is three times as slow as the estimates say, and each is off by up to 15%."""
    works = [progress.Work(240, 5)] * 2 + [progress.Work(100, 1)] * 3 + [progress.Work(20, 1)] * 30
    progress.planned |= {Path(f"{number}.pkl"): work for number, work in enumerate(works)}
    takes = 3 * np.random.default_rng(0).uniform(0.85, 1.15, len(works)) * [w[0] for w in works]
    bar, waiting, started, shown = Bar({"retrain": len(works)}), list(range(len(works))), {}, {}
    while waiting or started:
        while waiting and len(started) < cores:
            started[number := waiting.pop(0)] = clock.now
            bar.start(number, "retrain", [f"{number}.pkl (update)"], [f"{number}.log"])
        clock.now += 5
        for number, since in list(started.items()):
            share = (clock.now - since) / takes[number]
            write_log(f"{number}.log", min(1, share) * works[number].networks)
            if share >= 1:
                bar.finish(number)
                del started[number]
        shown[clock.now] = seconds_shown(bar)
    bar.close()
    times, left = np.array([pair for pair in shown.items() if pair[1] is not None]).T
    assert times[0] <= 30 and shown[clock.now] is None
    assert (np.abs(left - (clock.now - times)) < 0.15 * (clock.now - times) + 30).all()
    assert (left - np.minimum.accumulate(left)).max() < 0.02 * clock.now


def test_work_from_before_a_checkpoint_is_not_taken_for_speed(clock):
    progress.planned[Path("run.pkl")] = progress.Work(1000, 1)
    bar = Bar({"retrain": 1})
    bar.start(0, "retrain", ["run.pkl"], ["run.log"])
    Path("run.log").write_text("Resuming at step 50 of 100.\nprogress: epoch 2/2 (60.0%)\n")
    clock.now = 100
    assert seconds_shown(bar) == pytest.approx(400, abs=1)
    bar.fail(0, "")
    bar.start(0, "retrain", ["run.pkl"], ["run.log"])
    Path("run.log").write_text("Resuming at step 60 of 100.\nprogress: epoch 2/2 (70.0%)\n")
    clock.now = 200
    assert seconds_shown(bar) == pytest.approx(300, abs=1)
    bar.close()


def test_it_follows_the_log_of_a_real_run(clock, monkeypatch, caplog):
    study = study_of(**TINY)
    resources.announce(study.jobs, "cpu")
    scoring, retrained = study.plan.scoring[0], study.plan.removal["random", 50][0]
    assert progress.planned[scoring.path].seconds > progress.planned[retrained.path].seconds
    make_here(study, scoring.sources)
    monkeypatch.setattr(run, "SECONDS_BETWEEN_LINES", 0)
    caplog.clear()
    with caplog.at_level(logging.INFO, "forgetting"):
        run_job(
            scoring.step,
            json.loads(commands.instructions(study, scoring)),
            commands.files(scoring),
            1,
        )
    for lines, share in [(caplog.messages[:14], 0.5), (caplog.messages, 1)]:  # of 30 steps
        job = estimate.Training({scoring.path: progress.Work(1, 1)}, lines.copy)
        assert job.seconds() == (0, share)
    progress.planned.clear()
    resources.announce(study.jobs, "cpu")
    assert scoring.path not in progress.planned and retrained.path in progress.planned
