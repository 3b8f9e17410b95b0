"""Which of the files with fixed names we made, so that no other is replaced, moved or deleted.

Each has a record in .made/, under its own name, with a digest of its content or of its files'.
"""

import contextlib
import json
import logging
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from forgetting.config import paths
from forgetting.config.jobs import Job
from forgetting.core import store
from forgetting.core.digests import content_digest, file_digests
from forgetting.core.errors import UserError
from forgetting.core.home import results

log = logging.getLogger(__name__)
RECORDS = ".made"
SNAKEMAKES_OWN = ".snakemake_timestamp"  # which it puts in a folder that a job made


def foreign(path: Path) -> UserError:
    return UserError(
        f"{path} was not made by forgetting, which would have to replace it. Nothing was changed. "
        f"Choose another folder for the results with --output, or move {path} away."
    )


def _place(root: Path, path: Path) -> Path:
    return root / RECORDS / path.relative_to(root)


def record_of(root: Path, path: Path) -> dict[str, Any] | None:
    try:
        return json.loads(_place(root, path).read_bytes())
    except FileNotFoundError:
        return None


def record(root: Path, path: Path, **about: Any) -> None:
    store.write_text(_place(root, path), json.dumps(about))


def recorded(root: Path) -> list[Path]:
    """What we made under results/, or under a folder of results/previous/, and is still there."""
    records = (path for path in (root / RECORDS).rglob("[!.]*") if path.is_file())
    return sorted(
        filter(Path.exists, (root / path.relative_to(root / RECORDS) for path in records))
    )


def is_unchanged(root: Path, path: Path) -> bool:
    """Of a file."""
    about = record_of(root, path) or {}
    return file_digests(root, [name := path.relative_to(root).as_posix()])[name] == about.get(
        "digest"
    )


def is_current(job: Job) -> bool:
    """An export is stale once a file that it copied has changed."""
    return (
        job.step != "export"
        or (record_of(results(), job.path) or {}).get("given") == job.spec.given
    )


def require_ours(path: Path) -> None:
    """Before a job is started to make it."""
    if path.exists() and record_of(results(), path) is None:
        raise foreign(path)


def new_folder(name: str) -> Path:
    """Under results/previous/."""
    folder = store.unused_path(paths.previous() / name)
    folder.mkdir(parents=True)
    return folder


def _tidy(path: Path, root: Path) -> None:
    """Delete the folders between the two that hold nothing."""
    with contextlib.suppress(OSError):
        for folder in path.relative_to(root).parents[:-1]:
            (root / folder).rmdir()


def move(path: Path, folder: Path) -> None:
    """From results/ to the same place in another folder, with its record."""
    target = folder / path.relative_to(results())
    for old, new in [(path, target), (_place(results(), path), _place(folder, target))]:
        new.parent.mkdir(parents=True, exist_ok=True)
        old.rename(new)
        _tidy(old, results())


def copy(files: list[Path], folder: Path) -> Path:
    """From results/ to the same places in another folder. It returns the first copy."""
    copies = [folder / path.relative_to(results()) for path in files]
    for path, target in zip(files, copies, strict=True):
        if not target.exists() or is_unchanged(folder, target):
            write(target, path.read_bytes(), folder)
    return copies[0]


def delete(root: Path, path: Path) -> None:
    for file in (path, _place(root, path)):
        file.unlink()
        _tidy(file, root.parent)


def copy_edited_files() -> None:
    """Snakemake deletes a stale file before its job starts, whatever a user wrote into it."""
    files = (path for path in recorded(results()) if path.is_file())
    if edited := [path for path in files if not is_unchanged(results(), path)]:
        folder = new_folder("edited")
        for path in edited:
            with store.atomic(kept := folder / path.relative_to(results())) as file:
                file.write(content := path.read_bytes())
            record(results(), path, digest=content_digest(content))
            log.warning("%s was edited, and may be made again. Your version is now %s.", path, kept)


def write(path: Path, content: bytes, root: Path | None = None) -> None:
    """The record comes first, or a kill between the two would leave a file that looks foreign."""
    record(root or results(), path, digest=content_digest(content))
    with store.atomic(path) as file:
        file.write(content)


def _digests(folder: Path) -> dict[str, str]:
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != SNAKEMAKES_OWN)
    return {path.relative_to(folder).as_posix(): content_digest(path) for path in files}


@contextlib.contextmanager
def writing_folder(path: Path, **about: Any) -> Iterator[Path]:
    """An empty folder that then takes the place of `path`, whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(store.PARTIAL, ".", path.parent) as scratch:
        (folder := Path(scratch, path.name)).mkdir()
        yield folder
        new, old = _digests(folder), (record_of(results(), path) or {}).get("files", {})
        is_edited = not _digests(path).items() <= (old.items() | new.items())
        record(results(), path, files=new, **about)
        if is_edited and new == old:
            log.warning("%s is up to date, and is left with your changes in it.", path)
            return
        if is_edited:
            kept = new_folder("edited") / path.relative_to(results())
            kept.parent.mkdir()
            path.rename(kept)
            log.warning("%s may hold changes of yours, so it was moved to %s.", path, kept)
        shutil.rmtree(path, ignore_errors=True)
        folder.rename(path)
