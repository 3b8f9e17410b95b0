"""The time left: the work that remains, at the pace of the work that is done."""

import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from forgetting.core import progress

SETTLING_SECONDS = 20  # until then, starting up would count for too much


class Training(NamedTuple):
    runs: dict[Path, progress.Work]
    log: Callable[[], list[str]]

    def seconds(self) -> tuple[float, float]:
        """Of its estimated seconds, those that earlier attempts did, and those done by now."""
        finished = resumed = current = 0.0  # in networks
        for line in self.log():
            if line.startswith(f"{progress.PREFIX}finished"):
                finished, current = finished + 1, 0
            elif match := re.match(rf"{progress.PREFIX}epoch \S+ \(([\d.]+)%\)", line):
                current = float(match[1]) / 100
            elif match := re.match(r"Resuming at step (\d+) of (\d+)", line):
                current = int(match[1]) / int(match[2])
                resumed += current
        each = self.total / (sum(work.networks for work in self.runs.values()) or 1)
        return each * resumed, each * (finished + current)

    @property
    def total(self) -> float:
        return sum(work.seconds for work in self.runs.values())


class Estimate:
    """Of the training jobs. Work is counted in their estimated seconds."""

    def __init__(self, jobs: int) -> None:
        self.jobs_waiting, self.waiting = jobs, dict(progress.planned)
        self.running: dict[int, Training] = {}
        self.done = 0.0
        self.since: float | None = None

    def start(self, number: int, outputs: list[Path], log: Callable[[], list[str]]) -> None:
        runs = {path: self.waiting.pop(path) for path in outputs if path in self.waiting}
        self.running[number] = Training(runs, log)
        self.jobs_waiting -= 1
        if self.since is None:
            self.since = time.monotonic()

    def finish(self, number: int) -> None:
        if job := self.running.pop(number, None):
            self.done += job.total - job.seconds()[0]

    def fail(self, number: int) -> None:
        """It may be tried again, from its checkpoint."""
        if job := self.running.pop(number, None):
            resumed, reached = job.seconds()
            self.done += reached - resumed
            self.waiting |= job.runs
            self.jobs_waiting += 1

    def seconds_left(self) -> float | None:
        if self.since is None or not (self.running or self.jobs_waiting):
            return None
        elapsed, done = time.monotonic() - self.since, self.done
        left = sum(work.seconds for work in list(self.waiting.values()))
        for job in list(self.running.values()):
            resumed, reached = job.seconds()
            done, left = done + reached - resumed, left + job.total - reached
        if done <= 0 or (not self.done and elapsed < SETTLING_SECONDS):
            return None
        return max(0, left) * elapsed / done
