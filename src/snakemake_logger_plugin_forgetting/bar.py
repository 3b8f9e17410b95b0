"""The progress bar. It learns what jobs have to say from their logs, so it works on a cluster."""

import collections
import os
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from forgetting.core import progress
from snakemake_logger_plugin_forgetting.estimate import Estimate

LISTED = ("", ".html", ".png", ".csv", ".json", ".pkl")  # the order of the files at the end
MAX_LISTED = 4  # files of one folder
SECONDS_BETWEEN_LINES = 30  # where the output is no terminal


class Running(NamedTuple):
    rule: str
    output: Path
    log: Path
    files: int

    @property
    def has_fixed_name(self) -> bool:
        return progress.title(self.output) == self.output.name and self.rule != "stamp"

    @property
    def rank(self) -> int:
        return LISTED.index(self.output.suffix) if self.output.suffix in LISTED else 0

    def lines(self) -> list[str]:
        try:
            return self.log.read_text(encoding="utf-8").splitlines()
        except OSError:
            return []

    def notices(self) -> str:
        return "\n".join(line for line in self.lines() if not line.startswith(progress.PREFIX))

    def state(self) -> str:
        reports = [line for line in self.lines() if line.startswith(progress.PREFIX)]
        latest = f": {reports[-1].removeprefix(progress.PREFIX)}" if reports else ""
        return progress.title(self.output) + latest


def _trains(rule: str) -> bool:
    return "train" in rule


class Bar:
    def __init__(self, jobs_by_rule: dict[str, int]) -> None:
        self.trainings = sum(count for rule, count in jobs_by_rule.items() if _trains(rule))
        self.running: dict[int, Running] = {}
        self.made: list[Running] = []
        self.said: set[str] = set()
        self.started, self.estimate = time.monotonic(), Estimate(self.trainings)
        self.closed, self.on_terminal = threading.Event(), sys.stderr.isatty()
        self.unit = "training jobs" if self.trainings else "steps"
        self.meter = tqdm(
            total=self.trainings or jobs_by_rule["total"],
            unit=self.unit,
            bar_format="{bar:20} {n}/{total} {unit}{desc}",
            leave=False,
            dynamic_ncols=True,
            disable=not self.on_terminal,
        )
        self.done = self.runs = 0
        threading.Thread(target=self._keep_drawing, daemon=True).start()

    def _details(self) -> str:
        details = ""
        if (left := self.estimate.seconds_left()) is not None:
            details += f", {tqdm.format_interval(left)} left"
        for job in list(self.running.values())[:1]:
            details += f" · {job.state()}"
        return details

    def _pause(self) -> float:
        """Drawing reads the log of every running job, and a cluster may run hundreds."""
        return max(0.5, len(self.running) / 10) if self.on_terminal else SECONDS_BETWEEN_LINES

    def _keep_drawing(self) -> None:
        while not self.closed.wait(self._pause()):
            if self.on_terminal:
                self.meter.n = self.done
                self.meter.set_description_str(self._details())
            else:
                print(
                    f"{self.done}/{self.meter.total} {self.unit}{self._details()}", file=sys.stderr
                )

    def say(self, text: str) -> None:
        if text and text not in self.said:
            self.said.add(text)
            tqdm.write(text, file=sys.stderr)

    def start(self, number: int, rule: str, outputs: list[str], logs: list[str]) -> None:
        if outputs and logs:
            files = [Path(output.removesuffix(" (update)")) for output in outputs]
            job = self.running[number] = Running(rule, files[0], Path(logs[0]), len(files))
            if _trains(rule):
                self.estimate.start(number, files, job.lines)

    def finish(self, number: int) -> None:
        self.estimate.finish(number)
        job = self.running.pop(number, None)
        self.done += not self.trainings or bool(job and _trains(job.rule))
        if job:
            self.say(job.notices())
            self.runs += job.files * _trains(job.rule)
            if job.has_fixed_name:
                self.made.append(job)

    def fail(self, number: int, why: str | None) -> None:
        self.estimate.fail(number)
        if job := self.running.pop(number, None):
            self.say(job.notices() or why or "A job was stopped, as by Ctrl-C or a lack of memory.")
            self.say(f"Could not make {progress.title(job.output)}; its log is {job.log}")

    def close(self) -> None:
        self.closed.set()
        self.meter.close()
        for job in self.running.values():  # as after Ctrl-C
            self.say(job.notices())
        if not os.environ.get(progress.ANSWERS):
            self._list_what_was_made()

    def _list_what_was_made(self) -> None:
        folders = collections.defaultdict(list)
        for job in sorted(self.made, key=lambda job: (job.rank, job.output)):
            folders[job.output.parent].append(job.output)
        if folders:
            took = tqdm.format_interval(time.monotonic() - self.started)
            runs = f", with {self.runs} run{'s' * (self.runs != 1)}" if self.trainings else ""
            print(f"Made in {took}{runs}:", file=sys.stderr)
        for folder, files in folders.items():
            listed = files if len(files) <= MAX_LISTED else [f"{folder}/ ({len(files)} files)"]
            print(*(f"  {name}" for name in listed), sep="\n", file=sys.stderr)
