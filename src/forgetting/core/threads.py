"""Sharing a step's work among threads, with results that do not depend on how many there are."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

_lock, _limits, _holders = threading.Lock(), contextlib.ExitStack(), 0


@contextlib.contextmanager
def single_threaded_products() -> Iterator[None]:
    """A matrix product rounds by its number of threads.

    The limit is the whole process's, so it is lifted only when the last caller is done.
    """
    global _holders
    with _lock:
        _limits.enter_context(threadpool_limits(1, "blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limits.close()


def blocks(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return np.split(rows, range(size, len(rows), size))


def each[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> list[Result]:
    """No item gets further threads from OpenMP, whose limit is each thread's own."""
    pool = ThreadPoolExecutor(threads, initializer=threadpool_limits, initargs=(1, "openmp"))
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C need not wait for the rest
