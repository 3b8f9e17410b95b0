"""Choosing a device, and sharing a workstation's GPUs between jobs."""

import contextlib
import itertools
import logging
import os
import platform
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from forgetting.config.specs import Machine
from forgetting.core.errors import UserError
from forgetting.training import cards

log = logging.getLogger(__name__)
SMALL_JOBS_PER_GPU = 8
_ONE_AT_A_TIME = threading.RLock()
CONTEXT_BYTES = 1_500_000_000  # of a card's memory, for each process that uses it


@dataclass(frozen=True)
class Hardware:
    kind: str  # cpu, cuda or mps
    bfloat16: bool  # natively; emulating it is slower than float32
    free_bytes: int = 0  # of a GPU


def cpu_has_bfloat16() -> bool:
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    # Older versions of torch have only a private way to ask.
    return getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()


def hardware(device: torch.device) -> Hardware:
    if device.type == "cuda":
        bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return Hardware("cuda", bfloat16, torch.cuda.mem_get_info(device)[0])
    if device.type == "mps":
        free = torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory()
        return Hardware("mps", False, free)
    return Hardware("cpu", cpu_has_bfloat16())


def memory_format(device: torch.device) -> torch.memory_format:
    """On Apple's GPUs, channels-last batch norm gets wrong gradients (pytorch issue 175189)."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def suitable_jobs_per_gpu(small_bytes: int | None, card_bytes: int) -> int:
    """A small network leaves a card mostly idle. `small_bytes` is None for any other job."""
    if small_bytes is None:
        return 1
    return max(1, min(SMALL_JOBS_PER_GPU, card_bytes // (CONTEXT_BYTES + small_bytes)))


@contextlib.contextmanager
def gpu_slot(gpus: Sequence[str], jobs_per_gpu: int, folder: Path) -> Iterator[int]:
    """Wait for a free slot, and yield its GPU's index. The system frees a killed job's slot."""
    for attempt in itertools.count():
        # A slot of every GPU comes before any next slot, which spreads the jobs. Slot 0 comes
        # last, as it is the only one that a large job takes.
        for slot, (index, gpu) in itertools.product(range(jobs_per_gpu)[::-1], enumerate(gpus)):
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


def _was_given_a_gpu() -> bool:
    """By a scheduler. Such a job must not fall back to the CPU, and hold the card for days."""
    scheduled = any(map(os.environ.get, ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "SGE_TASK_ID")))
    given = os.environ.get("CUDA_VISIBLE_DEVICES") or os.environ.get("SGE_HGR_gpu", "")  # noqa: SIM112
    return scheduled and given not in ("", "-1", "NoDevFiles")


def _kind(wanted: str) -> str:
    """A device that is asked for, by name or by a scheduler, and cannot be used is an error."""
    if wanted == "auto" and _was_given_a_gpu():
        wanted = "cuda"
    if wanted in ("auto", "cuda") and cards.usable():
        return "cuda"
    if wanted in ("auto", "mps") and torch.mps.is_available():
        return "mps"
    why = cards.why_unusable() if wanted in ("auto", "cuda") else ""
    if wanted in ("cuda", "mps"):
        why = why or f"torch {torch.__version__} finds no such device."
        raise UserError(
            f"This job was to run on {wanted}, on {platform.node()}, but {why} "
            "To do without, set device: cpu."
        )
    if why:
        log.warning("Running on the CPU, because %s Or set device: cpu.", why)
    return "cpu"


@contextlib.contextmanager
def claim(machine: Machine, small_bytes: int | None = None) -> Iterator[torch.device]:
    """The device for this job. One with a small network says how much memory it takes."""
    kind = _kind(machine.device)
    with _borrowed(machine.threads):
        if kind == "cuda":
            with _card(machine, small_bytes) as device:
                yield device
        else:
            yield torch.device(kind)


@contextlib.contextmanager
def _borrowed(threads: int) -> Iterator[None]:
    """Torch's settings and random state are the whole process's, which may be a caller's."""
    with _ONE_AT_A_TIME, torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        cudnn = torch.backends.cudnn
        before = torch.get_num_threads(), torch.get_default_dtype(), cudnn.benchmark
        torch.set_num_threads(threads)
        torch.set_default_dtype(torch.float32)
        try:
            with torch.enable_grad():
                yield
        finally:
            torch.set_num_threads(before[0])
            torch.set_default_dtype(before[1])
            cudnn.benchmark = before[2]


@contextlib.contextmanager
def _card(machine: Machine, small_bytes: int | None) -> Iterator[torch.device]:
    usable = cards.usable()
    properties = [torch.cuda.get_device_properties(card) for card in usable]
    jobs = machine.jobs_per_gpu
    if jobs == "auto":
        jobs = suitable_jobs_per_gpu(small_bytes, min(card.total_memory for card in properties))
    # Each job may see its own numbering of the cards, but their UUIDs are the same for all.
    gpus = [str(card.uuid) for card in properties]
    with gpu_slot(gpus, jobs, Path(tempfile.gettempdir())) as index:
        with torch.cuda.device(card := usable[index]), torch.random.fork_rng(devices=[card]):
            yield torch.device("cuda", card)
        torch.cuda.empty_cache()


def seed(device: torch.device, number: int) -> None:
    """torch.manual_seed would also seed the cards that a job does not use, and does not restore."""
    torch.default_generator.manual_seed(number)
    if device.type != "cpu":
        torch.get_device_module(device).manual_seed(number)


def describe(device: torch.device) -> dict[str, str | int]:
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else platform.machine()
    return {"device": device.type, "name": name, "threads": torch.get_num_threads()}
