"""Reading and atomic writing of artifacts."""

import contextlib
import itertools
import os
import pickle
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from forgetting.core.errors import UserError

FORMAT = 1
PARTIAL = ".partial"
REMAKE = "Delete it and run the same command to make it again."

_ADMITTED = {("numpy", "ndarray"), ("numpy", "dtype"), ("_codecs", "encode")} | {
    (f"numpy.{core}.{module}", name)
    for core in ("core", "_core")
    for module, name in [
        ("multiarray", "_reconstruct"),
        ("multiarray", "scalar"),
        ("numeric", "_frombuffer"),
    ]
}


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ADMITTED:
            raise pickle.UnpicklingError(f"it holds {module}.{name}, which is not plain data")
        return super().find_class(module.replace("numpy.core", "numpy._core"), name)


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[IO[bytes]]:
    """A file that appears whole or not at all, even when two processes write it at once."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}{PARTIAL}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Free some space or fix the folder's permissions, then run the same command."
        ) from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def unused_path(path: Path) -> Path:
    """That one, or else the first of NAME-2, NAME-3, … which does not exist."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(found for found in itertools.chain([path], numbered) if not os.path.lexists(found))


def write_text(path: Path, text: str) -> None:
    with atomic(path) as file:
        file.write(text.encode())


def write_pickle(path: Path, content: dict[str, Any]) -> None:
    with atomic(path) as file:
        pickle.dump(content, file, protocol=5)


def read_pickle(path: Path, remedy: str = REMAKE, newest: int = FORMAT) -> dict[Any, Any]:
    """A dict of built-in types and NumPy values. Nothing in the file can run code."""
    try:
        with path.open("rb") as file:
            content = _PlainUnpickler(file, encoding="latin1").load()
    except FileNotFoundError as error:
        raise UserError(f"{path} does not exist.") from error
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise UserError(f"Cannot read {path}: {error!r}. {remedy}") from error
    if not isinstance(content, dict):
        raise UserError(f"Cannot read {path}: it holds no dict. {remedy}")
    if content.get("format", FORMAT) > newest:
        raise UserError(f"{path} was written by a newer release of forgetting. Upgrade to read it.")
    return content


def save(path: Path, content: dict[str, Any]) -> None:
    write_pickle(path, {"format": FORMAT, **content})
