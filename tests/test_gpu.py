"""What only a GPU can show: `pytest tests/test_gpu.py`. None of it needs Snakemake."""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import TINY, finish, read, study_of
from conftest import trainer_for as set_up

from forgetting import Recorder
from forgetting.config.presets import merge
from forgetting.training import batches, checkpoint, setup
from forgetting.training.devices import Hardware
from forgetting.training.graphs import GraphTrainer
from forgetting.training.pace import choose_pace
from forgetting.workflow import commands
from forgetting.workflow.here import make_here

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
EAGER, GRAPH, COMPILED = {"graph": False}, {}, {"compiles": True}


@pytest.fixture(autouse=True)
def repeatable_and_apart(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # the slots are locks in it
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)


def trainer_for(pace, examples=300, **training):
    training = {"model": "convnet", "cutout": 6, **training}
    study = study_of(**merge(TINY, {"max_train": examples, "training": training}))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(setup, "choose_pace", lambda *given: replace(choose_pace(*given), **pace))
        return set_up(study, study.plan.scoring[0], "cuda:0")


@pytest.mark.parametrize(
    ("pace", "training"),
    [
        (GRAPH, {"precision": "float32"}),
        (GRAPH, {"precision": "bfloat16"}),
        (GRAPH, {"model": "cnn", "optimizer": "adam"}),
        (GRAPH, {"model": "mlp"}),
        (COMPILED, {"model": "resnet9", "precision": "float32", "lr": 0.001}),
    ],
)
def test_eager_and_graph_agree(pace, training):
    eager = finish(trainer_for(EAGER, **training))
    graph = finish(trainer := trainer_for(pace, **training))
    assert isinstance(trainer, GraphTrainer) and trainer.pace.compiles == (pace is COMPILED)
    assert trainer.graph is not None
    assert graph["loss"].dtype == np.float32 and (graph["presentations"] == 3).all()
    assert np.abs(graph["loss"] - eager["loss"]).mean() < 0.02


@pytest.mark.parametrize(("examples", "batch_size"), [(50, 32), (110, 32), (200, 64), (200, 128)])
def test_a_capture_may_follow_an_odd_last_batch(examples, batch_size):
    """As it does with one or three full batches an epoch."""
    training = {"batch_size": batch_size, "epochs": 5, "model": "mlp"}
    eager = finish(trainer_for(EAGER, examples, **training))
    graph = finish(trainer := trainer_for(GRAPH, examples, **training))
    assert trainer.graph is not None
    assert np.abs(graph["loss"] - eager["loss"]).mean() < 0.02


def test_streamed_data_gives_the_same_run(monkeypatch):
    resident = finish(trainer_for(EAGER))
    monkeypatch.setattr(batches, "hardware", lambda device: Hardware("cuda", True, free_bytes=0))
    streamed = finish(trainer := trainer_for(GRAPH))
    assert trainer.source.is_streamed and not trainer.pace.graph
    assert np.abs(streamed["loss"] - resident["loss"]).mean() < 0.02


@pytest.mark.parametrize("fault", [lambda: torch.ones((), device="cuda").item(), lambda: 1 / 0])
def test_a_failed_capture_ends_in_an_eager_run(monkeypatch, caplog, fault):
    """Reading a value invalidates the capture. An error in Python leaves it valid."""
    eager, trainer = finish(trainer_for(EAGER, dropout=0.2)), trainer_for(GRAPH, dropout=0.2)
    step = trainer.optimizer.step
    monkeypatch.setattr(
        trainer.optimizer,
        "step",
        lambda lr: fault() if torch.cuda.is_current_stream_capturing() else step(lr),
    )
    assert np.abs(finish(trainer)["loss"] - eager["loss"]).mean() < 0.02
    assert not trainer.pace.graph and "without a CUDA graph" in caplog.text
    assert torch.cuda.current_stream() == torch.cuda.default_stream()


# From step 6, the three steps of warming up are followed by the odd batch, and then the capture.
@pytest.mark.parametrize(("pace", "step"), [(EAGER, 14), (GRAPH, 14), (GRAPH, 6)])
def test_resume(pace, step):
    expected, stopped = finish(trainer_for(pace, dropout=0.2)), trainer_for(pace, dropout=0.2)
    for _ in zip(range(step), stopped.steps(), strict=False):
        pass
    checkpoint.save(Path("checkpoint.pt"), "run", stopped)
    resumed = trainer_for(pace, dropout=0.2)
    checkpoint.restore(Path("checkpoint.pt"), "run", resumed)
    assert resumed.position.step == step
    assert np.abs(finish(resumed)["loss"] - expected["loss"]).mean() < 0.02
    assert resumed.pace.graph == (pace is GRAPH)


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


def test_the_recorder_refuses_probabilities():
    recorder = Recorder(2)
    recorder.record([0, 1], torch.randn(2, 3, device="cuda").softmax(1), [0, 1])
    with pytest.raises(ValueError, match="before the softmax"):
        recorder.save("run.pkl")


def test_two_jobs_share_a_card():
    study = study_of(**TINY | {"device": "cuda", "seeds": [1, 2]})
    make_here(study, [study.plan.data])
    launcher = [sys.executable, "-P", Path(commands.__file__).with_name("launch.py")]
    jobs = [
        subprocess.Popen([*launcher, *commands.arguments(study, run)], stderr=subprocess.PIPE)
        for run in study.plan.scoring
    ]
    assert not any(b"Waiting for a GPU" in job.communicate()[1] for job in jobs)
    assert [read(run)["hardware"]["device"] for run in study.plan.scoring] == ["cuda"] * 2
    assert all(read(run)["graph"] for run in study.plan.scoring)
