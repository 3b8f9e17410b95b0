"""How far a job has come. The log gets every line, and a terminal few or none."""

import contextlib
import logging
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

PREFIX = "progress: "
# Set where a progress bar reads the logs, so that jobs leave the terminal to it.
QUIET = "FORGETTING_QUIET"
ANSWERS = "FORGETTING_ANSWERS"  # set by a command that prints findings in place of a list of files
SECONDS_BETWEEN_LINES = 15  # where the output is no terminal
_SHOW: ContextVar[Callable[[str], None] | None] = ContextVar("show", default=None)
log = logging.getLogger("forgetting.progress")


class Work(NamedTuple):
    seconds: float  # an estimate, of which only the ratios between runs matter
    networks: int  # trained one after the other


# By its file, each run that the workflow has yet to make. The progress bar is in the same process.
planned: dict[Path, Work] = {}


def title(output: Path) -> str:
    """A job's file, without the digests in its name."""
    if not (keyed := re.fullmatch(r"(.*)(-[0-9a-f]{8}){3}", output.parent.name)):
        return output.name
    seed = [output.stem] if output.stem.startswith("seed") else []
    return " ".join([output.parents[1].name, keyed[1], *seed])


def is_answering() -> bool:
    return bool(os.environ.get(ANSWERS) or _SHOW.get())


def report(text: str) -> None:
    if show := _SHOW.get():
        show(text)
    else:
        log.info("%s%s", PREFIX, text)


@contextlib.contextmanager
def shown(name: str) -> Iterator[None]:
    """For a job in the calling process. One that ends soon says nothing."""
    on_terminal = sys.stderr.isatty()
    pause = 1 if on_terminal else SECONDS_BETWEEN_LINES
    due, width = time.monotonic() + pause, 0

    def show(text: str) -> None:
        nonlocal due, width
        if time.monotonic() >= due:
            line, due = f"{name}: {text}".ljust(width), time.monotonic() + pause
            width = len(line) * on_terminal
            print(line, end="\r" if on_terminal else "\n", file=sys.stderr, flush=True)

    token = _SHOW.set(show)
    try:
        yield
    finally:
        _SHOW.reset(token)
        if width:
            print(" " * width, end="\r", file=sys.stderr)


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
