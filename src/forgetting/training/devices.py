"""Choosing a device, and sharing a workstation's GPUs between jobs."""

import contextlib
import ctypes
import itertools
import logging
import os
import platform
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from forgetting.core.errors import UserError

log = logging.getLogger(__name__)


@contextlib.contextmanager
def gpu_slot(gpus: Sequence[str], jobs_per_gpu: int, folder: Path) -> Iterator[int]:
    """Wait for a free slot, and yield its GPU's index. The system frees a killed job's slot."""
    for attempt in itertools.count():
        # Slot 0 of every GPU comes before any slot 1, which spreads the jobs.
        for slot, (index, gpu) in itertools.product(range(jobs_per_gpu), enumerate(gpus)):
            lock = FileLock(folder / f"forgetting-{os.getuid()}-gpu-{gpu}-{slot}.lock")
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            try:
                yield index
            finally:
                lock.release()
            return
        if not attempt:
            log.info("Waiting for a GPU; jobs_per_gpu is %d.", jobs_per_gpu)
        time.sleep(0.2)


def reuse_freed_memory() -> None:
    """glibc hands each large tensor back to the system, which must clear it again every step."""
    if platform.libc_ver()[0] == "glibc":
        mmap_max, trim_threshold = -4, -1  # from malloc.h
        ctypes.CDLL(None).mallopt(mmap_max, 0)
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)


def _was_given_a_gpu() -> bool:
    """By a scheduler. Such a job must not fall back to the CPU, and hold the card for days."""
    scheduled = any(map(os.environ.get, ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "SGE_TASK_ID")))
    cards = os.environ.get("CUDA_VISIBLE_DEVICES") or os.environ.get("SGE_HGR_gpu", "")  # noqa: SIM112
    return scheduled and cards not in ("", "-1", "NoDevFiles")


@contextlib.contextmanager
def claim(wanted: str, jobs_per_gpu: int, threads: int) -> Iterator[torch.device]:
    """The device for this job. One that is asked for by name and cannot be used is an error."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    torch.set_num_threads(min(threads, cores or 1))
    available = {
        "cuda": torch.cuda.is_available,
        "mps": torch.mps.is_available,
        "cpu": lambda: True,
    }
    if wanted == "auto" and _was_given_a_gpu():
        wanted = "cuda"
    if wanted == "auto":
        wanted = next(name for name, is_available in available.items() if is_available())
    elif not available[wanted]():
        raise UserError(
            f"This job was to run on {wanted}, which torch {torch.__version__} cannot use on "
            f"{platform.node()}. Check the driver and the build of torch, or set device: cpu."
        )
    if wanted == "cpu":
        reuse_freed_memory()
    if wanted != "cuda":
        yield torch.device(wanted)
        return
    # Each job may see its own numbering of the cards, but their UUIDs are the same for all.
    gpus = [str(torch.cuda.get_device_properties(i).uuid) for i in range(torch.cuda.device_count())]
    with gpu_slot(gpus, jobs_per_gpu, Path(tempfile.gettempdir())) as index:
        torch.cuda.set_device(index)
        torch.backends.cudnn.benchmark = True
        yield torch.device("cuda", index)


def describe(device: torch.device) -> dict[str, str | int]:
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else platform.machine()
    return {"device": device.type, "name": name, "threads": torch.get_num_threads()}
