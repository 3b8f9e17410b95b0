"""What only a GPU can show: `pytest tests/test_gpu.py`. None of it needs Snakemake."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import TINY, finish, read, study_of
from conftest import trainer_for as set_up

from forgetting import Recorder
from forgetting.config.presets import merge
from forgetting.training import checkpoint
from forgetting.training.graphs import GraphTrainer
from forgetting.training.loop import Trainer
from forgetting.workflow import commands

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
DRIVERS = [Trainer, GraphTrainer]


@pytest.fixture(autouse=True)
def repeatable(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)


def trainer_for(driver, **training):
    study = study_of(**merge(TINY, {"training": {"model": "convnet", "cutout": 6, **training}}))
    return set_up(study, study.plan.scoring[0], "cuda:0", driver)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_eager_and_graph_agree(precision):
    eager, graph = (finish(trainer_for(driver, precision=precision)) for driver in DRIVERS)
    assert graph["loss"].dtype == np.float32 and (graph["presentations"] == 3).all()
    assert np.abs(graph["loss"] - eager["loss"]).mean() < 0.02


@pytest.mark.parametrize("driver", DRIVERS)
def test_resume(driver):
    expected, stopped = finish(trainer_for(driver, dropout=0.2)), trainer_for(driver, dropout=0.2)
    for _ in zip(range(14), stopped.steps(), strict=False):
        pass
    checkpoint.save(Path("checkpoint.pt"), "run", stopped)
    resumed = trainer_for(driver, dropout=0.2)
    checkpoint.restore(Path("checkpoint.pt"), "run", resumed)
    assert resumed.position.step == 14
    assert np.abs(finish(resumed)["loss"] - expected["loss"]).mean() < 0.02


@pytest.mark.parametrize("ids_device", ["cpu", "cuda"])
def test_the_recorder_forces_no_sync(ids_device):
    recorder, ids = Recorder(128), torch.arange(128, device=ids_device)
    logits = torch.randn(128, 1000, device="cuda", dtype=torch.float16)
    labels = logits.argmax(1)
    torch.cuda.set_sync_debug_mode("error")
    try:
        for _ in range(5):
            recorder.record(ids, logits, labels)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert recorder.history()["correct"].sum() == 5 * 128


def test_two_jobs_share_a_card():
    study = study_of(**TINY | {"device": "cuda", "jobs_per_gpu": 2, "seeds": [1, 2]})
    commands.make_here(study, [study.plan.data])
    launcher = [sys.executable, "-P", Path(commands.__file__).with_name("launch.py")]
    jobs = [
        subprocess.Popen([*launcher, *commands.arguments(study, run)], stderr=subprocess.PIPE)
        for run in study.plan.scoring
    ]
    assert not any(b"Waiting for a GPU" in job.communicate()[1] for job in jobs)
    assert [read(run)["hardware"]["device"] for run in study.plan.scoring] == ["cuda"] * 2
