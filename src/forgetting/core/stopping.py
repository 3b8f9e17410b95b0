"""Ctrl-C and SIGTERM, put off until the work so far can be saved."""

import contextlib
import signal
import threading
from collections.abc import Iterator

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


@contextlib.contextmanager
def put_off() -> Iterator[list[int]]:
    """The list gets an exit status for each signal, and it is for the caller to stop."""
    statuses: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()  # which alone gets signals
    handlers = {
        number: signal.signal(number, lambda received, _: statuses.append(128 + received))
        for number in STOP_SIGNALS
        if is_main and signal.getsignal(number) is not None  # or it could not be put back
    }
    try:
        yield statuses
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
