"""The folder that results go to. Each thread has its own, so that none has to change directory."""

import contextlib
import os
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

DEFAULT = Path("results")
_RESULTS = ContextVar("results", default=DEFAULT)


def results() -> Path:
    return _RESULTS.get()


def cache() -> Path:
    """Of what is quick to work out again. Another folder of results leaves this one untouched."""
    return Path(".snakemake/forgetting") if results() == DEFAULT else results() / ".cache"


def shortest(path: str | os.PathLike[str]) -> Path:
    """The one spelling of a path: from the working folder, if it lies inside."""
    absolute = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 (a link stays one)
    return absolute.relative_to(Path.cwd()) if Path.cwd() in absolute.parents else absolute


@contextlib.contextmanager
def using(folder: str | os.PathLike[str]) -> Iterator[None]:
    token = _RESULTS.set(shortest(folder))
    try:
        yield
    finally:
        _RESULTS.reset(token)
