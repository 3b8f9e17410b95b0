"""Which tables a path stands for, and which split each belongs to."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from forgetting.core.errors import UserError
from forgetting.data.sources import folders
from forgetting.data.sources.listing import TEST_NAMES, TRAIN_NAMES

COLUMNAR = (".parquet", ".arrow", ".feather")
TABLES = (".csv", ".tsv", ".xlsx", ".jsonl", *COLUMNAR)
MAYBE_TABLES = (".txt", ".data", ".json")  # in a folder, these are as often something else
DESCRIPTIONS = ("dataset_dict.json", "dataset_info.json", "state.json", "README.md")
MAX_BYTES = 10**9


def _member(path: Path) -> zipfile.Path:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__)", name)]
    if len(names) != 1:
        raise UserError(f"{path} holds {len(names)} files. Unpack it first.")
    return zipfile.Path(path, names[0])


_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": lambda path, mode: _member(path).open(mode),
}


def open_bytes(path: Path, mode: str = "rb") -> IO[bytes]:
    return _OPENERS.get(path.suffix.lower(), open)(path, mode)


def open_text(path: Path, encoding: str, mode: str = "rb") -> IO[str]:
    return io.TextIOWrapper(open_bytes(path, mode), encoding, newline="")


def writable_name(base: Path, name: str) -> str:
    """The same, but that what was in a zip file is written without one."""
    return Path(_member(base / name).name).name if name.lower().endswith(".zip") else name


def suffix(path: Path) -> str:
    """Of the table inside, if the file is compressed."""
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        return Path(_member(path).name).suffix.lower()
    return Path(path.stem if path.suffix.lower() in _OPENERS else path).suffix.lower()


def _is_table(path: Path, suffixes: tuple[str, ...]) -> bool:
    return path.is_file() and path.suffix.lower() != ".zip" and suffix(path) in suffixes


def _shards(folder: Path) -> dict[str, list[Path]]:
    """Of a Hugging Face dataset: train/data-0.arrow, data/train-0.parquet or train/0.parquet."""
    found: dict[str, list[Path]] = {}
    for name in folders.walk(folder):
        if name.lower().endswith(COLUMNAR) and not Path(name).name.startswith("cache-"):
            words = re.split(r"[/_.-]", name.lower())
            split = next((word for word in words if word in TRAIN_NAMES + TEST_NAMES), "")
            found.setdefault(split, []).append(folder / name)
    if len(found) > 1:
        found.pop("", None)  # such as an unlabelled extra split
    for shards in found.values():
        if len({re.sub(r"-[0-9a-f]{16,}|\d+", "", str(path)) for path in shards}) > 1:
            first, last = shards[0].relative_to(folder), shards[-1].relative_to(folder)
            raise UserError(
                f"{folder} holds several datasets, such as {first} and {last}. Give the file or "
                "folder of one."
            )
    if len(found) > 1 and not found.keys() & TRAIN_NAMES:
        raise UserError(f"{folder} has no training split, only {' and '.join(found)}. Give one.")
    return found if len(found) != 1 else {"train": next(iter(found.values()))}


def find(path: Path) -> dict[str, list[Path]]:
    """The files of each split, by its name in lower case. There are none for class folders."""
    if path.is_file():
        return {"train": [path]}
    entries = folders.entries(path)
    splits: dict[str, list[Path]] = {}
    for suffixes in (TABLES, MAYBE_TABLES):
        for table in (entry for entry in entries if _is_table(entry, suffixes)):
            name = table.name.lower().partition(".")[0]
            if name in splits and suffixes is TABLES:
                raise UserError(
                    f"{path} has both {splits[name][0].name} and {table.name}. Keep one."
                )
            if name in TRAIN_NAMES + TEST_NAMES:
                splits.setdefault(name, [table])
        has_folders = any(entry.is_dir() and entry.name.lower() != "images" for entry in entries)
        # Beside class folders, a train.txt only lists their files.
        if splits.keys() & TRAIN_NAMES and (suffixes is TABLES or not has_folders):
            return splits
    tables = [entry for entry in entries if _is_table(entry, TABLES)]
    if len(tables) == 1 and not has_folders:
        return {"train": tables}
    is_columnar = any(file.suffix.lower() in COLUMNAR for file in _first_files(path))
    return _shards(path) if is_columnar else {}


def _first_files(folder: Path, depth: int = 3) -> list[Path]:
    """A file from each of the first few folders, and none from the top if there are folders."""
    entries = folders.entries(folder)
    inner = [entry for entry in entries if entry.is_dir()][:5] if depth else []
    if not inner:
        return entries[:5]
    return [file for entry in inner for file in _first_files(entry, depth - 1)]
