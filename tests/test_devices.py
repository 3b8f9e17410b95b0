import contextlib
import os
import subprocess
import sys

import pytest
import torch

from forgetting.config.specs import Machine
from forgetting.core.errors import UserError
from forgetting.training import cards
from forgetting.training.devices import claim, cpu_has_bfloat16, gpu_slot, suitable_jobs_per_gpu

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
    with claim(Machine(device="cpu", threads=1)):
        assert torch.get_num_threads() == 1
    with pytest.raises(UserError, match="was to run on cuda"), claim(Machine(device="cuda")):
        pass


@pytest.mark.parametrize(("cards", "is_refused"), [("0", True), ("", False), ("NoDevFiles", False)])
def test_a_job_that_a_scheduler_gave_a_gpu_never_falls_back(monkeypatch, cards, is_refused):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.mps, "is_available", lambda: False)
    monkeypatch.setenv("PBS_JOBID", "7.server")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", cards)
    outcome = pytest.raises(UserError) if is_refused else contextlib.nullcontext()
    with outcome, claim(Machine()) as device:
        assert device.type == "cpu"


def test_small_jobs_share_a_card_and_leave_a_large_one_its_slot(tmp_path):
    sizes = [(None, 80), (10**8, 80), (10**8, 4), (5 * 10**9, 4)]
    assert [suitable_jobs_per_gpu(needs, gb * 10**9) for needs, gb in sizes] == [1, 8, 2, 1]
    with contextlib.ExitStack() as held:
        for _ in range(7):
            held.enter_context(gpu_slot(["a"], 8, tmp_path))
        assert held.enter_context(gpu_slot(["a", "b"], 1, tmp_path)) == 0


@pytest.fixture
def workstation(monkeypatch, tmp_path):
    """Gives it cards of some capabilities, and the default build of torch."""

    def with_cards(*capabilities, driver_starts=True, cuda="13.0"):
        tool = tmp_path / "nvidia-smi"
        tool.write_text("#!/bin/sh\n" + ("echo GeForce, 535.1" if capabilities else "exit 6"))
        tool.chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.mps, "is_available", lambda: False)
        answers = {
            "is_available": lambda: bool(capabilities and driver_starts and cuda),
            "device_count": lambda: len(capabilities),
            "get_device_capability": capabilities.__getitem__,
            "get_device_name": lambda card: "GeForce",
            "get_arch_list": lambda: ["sm_75", "sm_80", "sm_86", "sm_90a", "compute_120"],
        }
        for name, answer in answers.items():
            monkeypatch.setattr(torch.cuda, name, answer)

    return with_cards


def test_only_cards_that_the_build_has_code_for_are_used(workstation):
    workstation((6, 1), (7, 0), (7, 5), (8, 9), (9, 0), (11, 0), (13, 0))
    assert cards.usable() == [2, 3, 4, 6]


@pytest.mark.parametrize(
    ("card", "options", "advice"),
    [
        ((6, 1), {}, "GeForce (sm_61). Install the CUDA 12.6 build of torch 2.14"),
        ((11, 0), {}, "Install torch's build for the newest CUDA"),
        ((8, 6), {"driver_starts": False}, "GeForce, with driver 535.1. Update the driver"),
        ((8, 6), {"driver_starts": False}, "or install the CUDA 12.6 build of torch 2.14"),
        ((8, 6), {"cuda": None}, "Install a CUDA build"),
    ],
)
def test_a_card_that_torch_cannot_use_is_never_passed_over_in_silence(
    workstation, caplog, card, options, advice
):
    workstation(card, **options)
    with claim(Machine()) as device:
        assert device.type == "cpu" and advice in caplog.text
    with pytest.raises(UserError) as error, claim(Machine(device="cuda")):
        pass
    assert advice in str(error.value)


def test_nothing_is_said_of_a_card_that_is_absent_or_unwanted(workstation, caplog, monkeypatch):
    workstation()
    with claim(Machine()):
        workstation((8, 6), driver_starts=False)
    with claim(Machine(device="cpu")):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with claim(Machine()):
        assert not caplog.text


@pytest.mark.parametrize(
    ("api", "has_it"),
    [
        ({"get_capabilities": lambda: {"avx512_bf16": True}}, True),
        ({"get_capabilities": lambda: {"bf16": True}}, False),  # ARM's, which is unmeasured
        ({"_is_avx512_bf16_supported": lambda: True}, True),
        ({}, False),
    ],
)
def test_bfloat16_is_looked_for_with_whatever_torch_offers(monkeypatch, api, has_it):
    for name in ("get_capabilities", "_is_avx512_bf16_supported"):
        monkeypatch.delattr(torch.cpu, name, raising=False)
    for name, answer in api.items():
        monkeypatch.setattr(torch.cpu, name, answer, raising=False)
    assert cpu_has_bfloat16() is has_it
