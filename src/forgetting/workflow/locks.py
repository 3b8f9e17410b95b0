"""Who is working in this folder. Snakemake's own locks do not say, and outlive a killed process."""

import platform
import random
import secrets
import shutil
import sys
import time
from pathlib import Path

from filelock import FileLock, Timeout

from forgetting.config.paths import STAMP
from forgetting.core.digests import CACHE

SNAKEMAKE = Path(".snakemake")
WORKERS = CACHE / "workers"  # a file for each, named by its host, and locked while it lives


def _is_alive(worker: Path) -> bool:
    try:
        with FileLock(worker, timeout=0.05):  # another that only looks holds it for less
            return False
    except Timeout:
        return True


def _workers() -> list[Path]:
    return [note.with_suffix(".lock") for note in WORKERS.glob("*.worker")]


def _snakemakes_locks() -> list[Path]:
    return list(SNAKEMAKE.glob("locks/*"))


def _take_over(dead: list[Path]) -> None:
    """A lock on another host cannot always be seen from here, so that worker may be alive."""
    if dead and all(worker.stem.rpartition("@")[2] == platform.node() for worker in dead):
        ours = [lock for lock in _snakemakes_locks() if str(STAMP) in lock.read_text().split("\n")]
        for lock in ours:
            number = lock.name.partition(".")[0]
            for pair in lock.parent.glob(f"{number}.*"):
                pair.unlink()
        if ours:  # of exports; a job cannot start while an earlier one is in its way
            for backup in SNAKEMAKE.glob(f"backups/{STAMP.parent}/datasets"):
                shutil.rmtree(backup)
    if not _snakemakes_locks():
        for worker in dead:
            worker.with_suffix(".worker").unlink(missing_ok=True)
            worker.unlink(missing_ok=True)


def is_free(own: Path | None = None) -> bool:
    """Whether no other process works here. What the dead ones of this host left is cleared."""
    others = [worker for worker in _workers() if worker != own]
    if any(map(_is_alive, others)):
        return False
    _take_over(others)
    return True


def is_locked() -> bool:
    return not is_free() or bool(_snakemakes_locks())


def announce() -> FileLock:
    """That this process works here, until the lock is released or the process ends."""
    WORKERS.mkdir(parents=True, exist_ok=True)
    lock = FileLock(WORKERS / f"{secrets.token_hex(4)}@{platform.node()}.lock", thread_local=False)
    lock.acquire()
    Path(lock.lock_file).with_suffix(".worker").touch()
    return lock


def wait() -> None:
    """As for a workflow that lives on after the command that started it was killed."""
    if not is_free():
        print("Waiting for another command that is working in this folder.", file=sys.stderr)
    while not is_free():
        time.sleep(0.1 + random.SystemRandom().random())
