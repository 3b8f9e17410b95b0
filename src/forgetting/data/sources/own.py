"""The user's own data: surveyed for planning, then checked and decoded once."""

import hashlib
import logging
import math
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from forgetting.config.paths import RESULTS
from forgetting.config.specs import Data, Survey
from forgetting.core.digests import digest, file_digests, read_cache, write_cache
from forgetting.core.errors import UserError
from forgetting.core.progress import Progress
from forgetting.core.references import code_digest
from forgetting.data.dataset import Examples, Prepared, chunks, save_examples, write_inputs
from forgetting.data.sources import audio, folders
from forgetting.data.sources.arrays import list_arrays
from forgetting.data.sources.listing import (
    TEST_NAMES,
    TRAIN_NAMES,
    Listing,
    choose_splits,
    encode_labels,
)

log = logging.getLogger(__name__)
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")
PROBLEMS_SHOWN = 200


def _tables(path: Path, notes: list[str]) -> list[Path]:
    """The table or tables that `path` stands for; none for class folders."""
    if path.is_file():
        return [path]
    found = [entry for entry in folders.entries(path) if entry.suffix.lower() in TABLE_SUFFIXES]
    by_name = {
        table.stem.lower(): table
        for table in found
        if table.stem.lower() in TRAIN_NAMES + TEST_NAMES
    }
    if set(by_name) & set(TRAIN_NAMES):
        if twins := [table for table in found if by_name.get(table.stem.lower(), table) != table]:
            other = by_name[twins[0].stem.lower()]
            raise UserError(f"{path} has both {twins[0].name} and {other.name}. Keep one.")
        return choose_splits(by_name, notes)
    has_classes = any(
        entry.is_dir() and entry.name.lower() != "images" for entry in folders.entries(path)
    )
    return found if len(found) == 1 and not has_classes else []


def list_source(path: Path, options: dict[str, Any]) -> Listing:
    notes: list[str] = []
    if path.suffix.lower() == ".npz" and path.is_file():
        return list_arrays(path)
    if tables := _tables(path, notes):
        from forgetting.data.sources.tables import list_tables  # pandas is slow to import

        return list_tables(tables, options.get("columns", {}), notes)
    return folders.list_folders(path)


def base_folder(source: str) -> Path:
    """Where the paths of a source's files start."""
    path = Path(source).expanduser()
    return path if path.is_dir() else path.parent


def _describe(path: Path, options: dict[str, Any]) -> tuple[Survey, list[str]]:
    from forgetting.data.sources import images

    listing = list_source(path, options)
    encode_labels(listing)  # for the problems that it finds
    sizes = [len(part.names) for part in listing.parts]
    files = listing.items if listing.has_files else []
    looks: dict[str, Any] = {"shape": getattr(listing.parts[0].items, "shape", (0, 0))[1:]}
    if files and listing.kind == "image":
        looks = images.describe([listing.base / file for file in files], options.get("image_size"))
    elif "image_size" in options:
        raise UserError("Bad config: image_size applies only to image files.")
    if not files or not sizes[0]:  # else decoding may find more, and all go into one error
        _refuse(listing.problems)
    return Survey(listing.kind, num_train=sizes[0], num_test=sum(sizes[1:]), **looks), files


def survey(source: str, options: dict[str, Any]) -> Survey:
    """Cached, so that planning only looks at the sizes and times of files that it has seen."""
    path, base = Path(source).expanduser(), base_folder(source)
    if path.is_file() and path.suffix.lower() not in (*TABLE_SUFFIXES, ".txt", ".npz"):
        raise UserError(f"{path} must be a folder, or end in {', '.join(TABLE_SUFFIXES)} or .npz.")
    tables = [table.name for table in _tables(path, [])]
    if not tables and RESULTS.resolve().is_relative_to(path.resolve()):
        raise UserError(
            f"{RESULTS}/ would lie among the classes in {path}. Run from another folder."
        )
    names = tables or folders.walk(path)
    # Tables are hashed after the limit on their size has been checked, so their times stand in.
    times = [((base / name).stat().st_size, (base / name).stat().st_ctime_ns) for name in tables]
    state = digest([names, times, code_digest(f"{__name__}:prepare")])
    cache = f"survey-{digest([str(path.resolve()), options])}"
    known = read_cache(cache)
    is_known = known.get("state") == state
    digests = file_digests(base, [*tables, *known["files"]]) if is_known else {}
    if not is_known or known["digest"] != digest(digests):
        found, files = _describe(path, options)
        digests = file_digests(base, [*tables, *files])
        known = {"state": state, "files": files, "digest": digest(digests), "survey": asdict(found)}
        write_cache(cache, known)
    if path.is_file():  # of its name, only the suffix says how it is read
        digests[path.suffix.lower()] = digests.pop(path.name)
    found = Survey(**known["survey"])
    return replace(found, shape=tuple(found.shape), content=digest(digests), files=known["digest"])


def _refuse(problems: list[str]) -> None:
    if not problems:
        return
    lines = [
        f"The data has {len(problems):,} problem{'s' * (len(problems) > 1)}; nothing was trained:",
        *problems[:PROBLEMS_SHOWN],
    ]
    if len(problems) > PROBLEMS_SHOWN:
        path = RESULTS / "logs" / "data_problems.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(problems), errors="backslashreplace")
        lines.append(f"... all are listed in {path}")
    raise UserError("\n  ".join(lines))


def _decoded(
    listing: Listing, found: Survey, threads: int
) -> Iterator[tuple[np.ndarray, list[bytes]]]:
    """Blocks of inputs, with each example's content for finding duplicates."""
    from forgetting.data.sources import images

    def decode(name: str) -> np.ndarray | str:
        try:
            if found.kind == "audio":
                return audio.decode(listing.base / name)[0]
            return images.decode(listing.base / name, found.shape, found.white)
        except Exception as error:  # each decoder fails in its own way
            why = getattr(error, "strerror", None) or getattr(error, "error_string", error)
            return f"{name}: cannot be read as {found.kind} ({why})"

    progress = Progress("read", found.num_train + found.num_test)
    with ThreadPoolExecutor(threads) as pool:
        for part in listing.parts:
            for rows in chunks(len(part.items), max(math.prod(found.shape), 4096)):
                items = part.items[rows]
                if listing.has_files:
                    items = list(pool.map(decode, items))
                    listing.problems += [item for item in items if isinstance(item, str)]
                if not listing.problems:
                    inputs = np.stack(items) if found.shape != (0,) else np.zeros((len(items), 0))
                    contents = [i.encode() if isinstance(i, str) else i.tobytes() for i in items]
                    yield inputs, contents
                progress.advance(len(items))
    _refuse(listing.problems)


def prepare(spec: Data, output: Prepared, threads: int) -> None:
    found = spec.survey
    if survey(spec.source, spec.options).content != found.content:
        raise UserError(
            f"{spec.source} changed while the workflow ran. Run the same command again."
        )
    count = found.num_train + found.num_test
    needed, free = count * math.prod(found.shape), shutil.disk_usage(Path.cwd()).free
    if needed > free:
        raise UserError(
            f"{output.inputs} needs {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free. "
            "Make room, or lower image_size."
        )
    listing = list_source(Path(spec.source).expanduser(), spec.options)
    labels, classes = encode_labels(listing)
    hashes = bytearray()

    def blocks() -> Iterator[np.ndarray]:
        for inputs, contents in _decoded(listing, found, threads):
            hashes.extend(b"".join(hashlib.sha256(content).digest()[:8] for content in contents))
            yield inputs

    write_inputs(output, count, blocks())
    names = [name for part in listing.parts for name in part.names]
    items = listing.items if isinstance(listing.parts[0].items, list) else []
    # Numbered by first occurrence, so that the split does not hinge on the last bit of a value.
    _, first, inverse = np.unique(
        np.frombuffer(hashes, np.int64), return_index=True, return_inverse=True
    )
    groups, notes = first[inverse], listing.notes
    if leaked := int((groups[found.num_train :] < found.num_train).sum()):
        notes.append(
            f"{leaked:,} test examples are exact copies of training examples, which flatters the "
            "accuracy."
        )
    for note in notes:
        log.warning(note)
    save_examples(output, Examples(labels, classes, names, found.num_train, groups, items, notes))
