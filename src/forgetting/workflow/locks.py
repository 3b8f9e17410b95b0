"""Who is working on the results. Snakemake's own locks do not say, and outlive a killed process."""

import contextlib
import platform
import random
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from forgetting.config import paths
from forgetting.core import home
from forgetting.core.errors import UserError

SNAKEMAKE = Path(".snakemake")


def _workers() -> list[Path]:
    """A file for each, named after its host. The lock beside it is held while that worker lives."""
    return list(home.cache().glob("workers/*.worker"))


def _is_alive(worker: Path) -> bool:
    try:
        with FileLock(worker.with_suffix(".lock"), timeout=0.05):  # one that only looks is quicker
            return False
    except Timeout:
        return True


def of_snakemake() -> list[Path]:
    return list(SNAKEMAKE.glob("locks/*"))


def _on_our_results() -> list[Path]:
    """Another workflow may run in the same folder."""
    return [lock for lock in of_snakemake() if str(paths.stamp()) in lock.read_text().split("\n")]


def _take_over(dead: list[Path]) -> None:
    """A lock on another host cannot always be seen from here, so that worker may be alive."""
    if dead and all(worker.stem.rpartition("@")[2] == platform.node() for worker in dead):
        for number in {lock.name.partition(".")[0] for lock in _on_our_results()}:
            for lock in SNAKEMAKE.glob(f"locks/{number}.*"):
                lock.unlink()
            # An export cannot start while Snakemake's backup of an earlier one is in its way.
            exports = str(paths.dataset("")).lstrip("/")
            shutil.rmtree(SNAKEMAKE / "backups" / exports, ignore_errors=True)
    if not _on_our_results():
        for worker in dead:
            worker.unlink(missing_ok=True)
            worker.with_suffix(".lock").unlink(missing_ok=True)


def is_free(own: FileLock | None = None) -> bool:
    """Whether no other process works here. What the dead ones of this host left is cleared."""
    mine = Path(own.lock_file).stem if own else ""
    others = [worker for worker in _workers() if worker.stem != mine]
    if any(map(_is_alive, others)):
        return False
    _take_over(others)
    return True


def announce() -> FileLock:
    """That this process works here, until the lock is released or the process ends."""
    worker = home.cache() / "workers" / f"{secrets.token_hex(4)}@{platform.node()}.worker"
    worker.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(worker.with_suffix(".lock"), thread_local=False)
    lock.acquire()
    worker.touch()
    return lock


@contextlib.contextmanager
def turn() -> Iterator[None]:
    """Wait for other commands and threads, and for a workflow whose command was killed."""
    has_waited = False
    while not is_free(lock := announce()):
        lock.release()
        if not has_waited:
            print(f"Waiting for another command that works on {home.results()}/.", file=sys.stderr)
        has_waited = True
        time.sleep(0.1 + random.SystemRandom().random())
    try:
        if _on_our_results():
            raise UserError(
                "A workflow that was not started on this host has locked this folder. If it no "
                "longer runs, unlock the folder with `forgetting run --unlock`."
            )
        yield
    finally:
        lock.release()
