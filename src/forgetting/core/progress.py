"""How far a job has come. The log gets every line, and a terminal few or none."""

import logging
import time
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

PREFIX = "progress: "
# Set where a progress bar reads the logs, so that jobs leave the terminal to it.
QUIET = "FORGETTING_QUIET"
ANSWERS = "FORGETTING_ANSWERS"  # set by a command that prints findings in place of a list of files
log = logging.getLogger("forgetting.progress")


class Work(NamedTuple):
    seconds: float  # an estimate, of which only the ratios between runs matter
    networks: int  # trained one after the other


# By its file, each run that the workflow has yet to make. The progress bar is in the same process.
planned: dict[Path, Work] = {}


def title(output: Path) -> str:
    """A job's file, without the digests in its name."""
    if len(output.parts) < 4:
        return output.name
    kind, name = output.parents[1].name, output.parent.name.rsplit("-", 3)[0]
    return " ".join([kind, name, *([output.stem] if output.stem.startswith("seed") else [])])


def report(text: str) -> None:
    log.info("%s%s", PREFIX, text)


class Progress:
    """Reports at most once a second, with the time left at the pace so far."""

    def __init__(self, verb: str, total: int, done: int = 0) -> None:
        self.verb, self.total = verb, total
        self.done = self.done_before = done
        self.started = self.reported = time.monotonic()

    def advance(self, count: int) -> None:
        self.done += count
        if time.monotonic() - self.reported >= 1:
            self.report(f"{self.verb} {self.done:,} of {self.total:,}")

    def report(self, text: str) -> None:
        self.reported = time.monotonic()
        pace = (self.reported - self.started) / max(1, self.done - self.done_before)
        report(f"{text}, {timedelta(seconds=round(pace * (self.total - self.done)))} left")
