"""Ctrl-C and SIGTERM, put off until the work so far can be saved."""

import contextlib
import signal
from collections.abc import Iterator

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


@contextlib.contextmanager
def put_off() -> Iterator[list[int]]:
    """The list gets an exit status for each signal, and it is for the caller to stop."""
    statuses: list[int] = []
    handlers = {
        s: signal.signal(s, lambda number, _: statuses.append(128 + number)) for s in STOP_SIGNALS
    }
    try:
        yield statuses
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
