import contextlib
import subprocess
import sys

import pytest
import torch

from forgetting.core.errors import UserError
from forgetting.training.devices import claim, gpu_slot

HOLDER = """
import pathlib, sys, time
from filelock import FileLock
with FileLock(sys.argv[1]):
    print("held", flush=True)
    time.sleep(60)
"""


def test_jobs_spread_over_the_gpus_before_they_share_one(tmp_path):
    def slot():
        return gpu_slot(["a", "b"], 2, tmp_path)

    with slot() as first, slot() as second, slot() as third, slot() as fourth:
        assert [first, second, third, fourth] == [0, 1, 0, 1]


def test_a_killed_job_frees_its_slot(tmp_path):
    with gpu_slot(["a"], 1, tmp_path):
        (lock,) = tmp_path.glob("*.lock")
    with subprocess.Popen([sys.executable, "-c", HOLDER, lock], stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        with gpu_slot(["a", "b"], 1, tmp_path) as index:
            assert index == 1
        job.kill()
    with gpu_slot(["a", "b"], 1, tmp_path) as index:
        assert index == 0


def test_a_job_keeps_to_its_threads_and_never_falls_back_from_a_named_device(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with claim("cpu", 1, threads=1):
        assert torch.get_num_threads() == 1
    with pytest.raises(UserError, match="was to run on cuda"), claim("cuda", 1, 1):
        pass


@pytest.mark.parametrize(("cards", "is_refused"), [("0", True), ("", False), ("NoDevFiles", False)])
def test_a_job_that_a_scheduler_gave_a_gpu_never_falls_back(monkeypatch, cards, is_refused):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.mps, "is_available", lambda: False)
    monkeypatch.setenv("PBS_JOBID", "7.server")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", cards)
    outcome = pytest.raises(UserError) if is_refused else contextlib.nullcontext()
    with outcome, claim("auto", 1, 1) as device:
        assert device.type == "cpu"
