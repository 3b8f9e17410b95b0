"""The logic around a CUDA graph, on the CPU. test_gpu.py has the real thing."""

import contextlib
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from conftest import TINY, finish, read, study_of, trainer_for

from forgetting.config.presets import merge
from forgetting.training import setup
from forgetting.training.drivers import ChanceTrainer
from forgetting.training.graphs import CompilingTrainer, GraphTrainer
from forgetting.training.loop import Trainer
from forgetting.training.optimizer import Optimizer
from forgetting.training.pace import choose_pace
from forgetting.workflow.here import make_here


class Cuda:
    """Stands in for torch.cuda. Its captures fail, and leave behind what torch's can."""

    def __init__(self, fails_at):
        self.fails_at, self.current, self.captures = fails_at, "default", 0
        self.is_capturing, self.generator_state = False, "usable"

    def install(self, monkeypatch):
        generator = SimpleNamespace(
            clone_state=lambda: self.generator_state,
            graphsafe_set_state=lambda state: setattr(self, "generator_state", state),
        )
        for name, value in {
            "Stream": lambda: SimpleNamespace(wait_stream=lambda other: None),
            "CUDAGraph": lambda: SimpleNamespace(capture_end=self.capture_end),
            "stream": self.stream,
            "graph": self.graph,
            "current_stream": lambda: self.current,
            "current_device": lambda: 0,
            "synchronize": lambda: None,
            "is_current_stream_capturing": lambda: self.is_capturing,
            "default_generators": [generator],
        }.items():
            monkeypatch.setattr(torch.cuda, name, value)
        step = Optimizer.step

        def step_unless_capturing(optimizer, lr):
            if not self.is_capturing:
                return step(optimizer, float(lr))
            if self.fails_at == "step":  # which leaves the gradients
                raise RuntimeError("out of memory\nand a long story")
            for parameter in optimizer.parameters:
                parameter.grad = None

        monkeypatch.setattr(Optimizer, "step", step_unless_capturing)

    @contextlib.contextmanager
    def stream(self, stream):
        before, self.current = self.current, stream
        try:
            yield
        finally:
            self.current = before

    @contextlib.contextmanager
    def graph(self, graph, stream):
        self.captures += 1
        self.current, self.is_capturing, self.generator_state = stream, True, "capturing"
        if self.fails_at == "begin":
            raise RuntimeError("no capture id")
        try:
            yield
        finally:
            self.capture_end()

    def capture_end(self):
        self.is_capturing = False
        raise RuntimeError("capture invalidated")


def study():
    return study_of(**merge(TINY, {"max_train": 110}))  # three full batches, and an odd one


@pytest.mark.parametrize("driver", [Trainer, ChanceTrainer, CompilingTrainer, GraphTrainer])
def test_no_trainer_hands_out_logits_that_keep_a_graph_alive(monkeypatch, driver):
    Cuda("end").install(monkeypatch)
    trainer, attached = trainer_for(tiny := study(), tiny.plan.scoring[0], driver=driver), []
    trainer.pace = replace(trainer.pace, graph=driver is GraphTrainer)
    trainer.recorder.record = lambda ids, logits, labels: attached.append(logits.requires_grad)
    for _ in trainer.steps():
        pass
    assert attached == [False] * 12


@pytest.mark.parametrize(
    ("fails_at", "why"),
    [("begin", "no capture id"), ("step", "out of memory"), ("end", "capture invalidated")],
)
def test_a_failed_capture_ends_in_the_eager_run(monkeypatch, caplog, fails_at, why):
    job = (tiny := study()).plan.scoring[0]
    expected = finish(trainer_for(tiny, job))
    (cuda := Cuda(fails_at)).install(monkeypatch)
    monkeypatch.setattr(setup, "choose_pace", lambda *a: replace(choose_pace(*a), graph=True))
    make_here(tiny, [job])
    np.testing.assert_allclose(read(job)["loss"], expected["loss"], atol=1e-4)
    assert read(job)["graph"] is False and cuda.captures == 1
    assert (cuda.current, cuda.is_capturing, cuda.generator_state) == ("default", False, "usable")
    assert f"Going on without a CUDA graph: {why}" in caplog.messages
